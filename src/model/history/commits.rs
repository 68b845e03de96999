//! The recent commits on one partition, which show how often and how far its consumer commits.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::cluster::names::Offset;
use crate::model::time::elapsed;

/// How many of the latest pauses and steps are kept.
const REMEMBERED: usize = 9;
/// Fewer commits than this do not show what is usual.
const ENOUGH_COMMITS: usize = 3;
const SMALLEST_JUMP: i64 = 1000;
/// A step is a jump if it is this many times the largest recent step.
const JUMP_FACTOR: i64 = 20;

#[derive(Clone, Debug)]
pub struct CommitHistory {
    pub offset: Offset,
    pub committed_at: Timestamp,
    /// This differs from `committed_at` because some consumers commit the same offset while stuck.
    pub moved_at: Timestamp,
    pauses: VecDeque<Duration>,
    steps: VecDeque<i64>,
}

impl CommitHistory {
    pub fn new(offset: Offset, time: Timestamp) -> Self {
        Self {
            offset,
            committed_at: time,
            moved_at: time,
            pauses: VecDeque::new(),
            steps: VecDeque::new(),
        }
    }

    /// Returns the median time between commits.
    pub fn commit_interval(&self) -> Option<Duration> {
        if self.pauses.len() < ENOUGH_COMMITS {
            return None;
        }
        let mut pauses = Vec::from(self.pauses.clone());
        pauses.sort();
        Some(pauses[pauses.len() / 2])
    }

    /// Whether a step is far more than this consumer has been reading between commits.
    pub fn is_jump(&self, step: i64) -> bool {
        let is_much_smaller = |&usual: &i64| step / JUMP_FACTOR > usual;
        step >= SMALLEST_JUMP
            && self.steps.len() >= ENOUGH_COMMITS
            && self.steps.iter().all(is_much_smaller)
    }

    pub fn record(&mut self, offset: Offset, time: Timestamp) {
        remember(&mut self.pauses, elapsed(self.committed_at, time));
        if offset > self.offset {
            remember(&mut self.steps, self.offset.distance_to(offset));
        }
        if offset != self.offset {
            self.moved_at = time;
        }
        self.offset = offset;
        self.committed_at = time;
    }
}

fn remember<T>(recent: &mut VecDeque<T>, value: T) {
    if recent.len() == REMEMBERED {
        recent.pop_front();
    }
    recent.push_back(value);
}
