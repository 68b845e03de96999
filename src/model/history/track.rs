//! The commits on one partition: their rhythm, and the moves that break it.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::cluster::names::Offset;
use crate::model::time::elapsed;

const REMEMBERED: usize = 9;
/// Fewer commits than this show no habit.
const HABIT: usize = 3;
const SMALLEST_LEAP: i64 = 1000;
/// How many times the largest recent step a leap is.
const LEAP: i64 = 20;

#[derive(Clone, Debug)]
pub struct Track {
    pub offset: Offset,
    pub committed_at: Timestamp,
    /// Some consumers go on committing the same offset while they are stuck.
    pub moved_at: Timestamp,
    pauses: VecDeque<Duration>,
    steps: VecDeque<i64>,
}

impl Track {
    pub fn new(offset: Offset, time: Timestamp) -> Self {
        Self {
            offset,
            committed_at: time,
            moved_at: time,
            pauses: VecDeque::new(),
            steps: VecDeque::new(),
        }
    }

    /// The usual time between commits.
    pub fn cadence(&self) -> Option<Duration> {
        let mut pauses = Vec::from(self.pauses.clone());
        pauses.sort();
        (pauses.len() >= HABIT).then(|| pauses[pauses.len() / 2])
    }

    /// Whether a step is far more than this consumer has been reading between commits.
    pub fn is_leap(&self, step: i64) -> bool {
        let is_dwarfed = |&usual: &i64| step / LEAP > usual;
        step >= SMALLEST_LEAP && self.steps.len() >= HABIT && self.steps.iter().all(is_dwarfed)
    }

    pub fn record(&mut self, offset: Offset, time: Timestamp) {
        remember(&mut self.pauses, elapsed(self.committed_at, time));
        if offset > self.offset {
            remember(&mut self.steps, self.offset.distance_to(offset));
        }
        if offset != self.offset {
            self.moved_at = time;
        }
        (self.offset, self.committed_at) = (offset, time);
    }
}

fn remember<T>(recent: &mut VecDeque<T>, value: T) {
    if recent.len() == REMEMBERED {
        recent.pop_front();
    }
    recent.push_back(value);
}
