//! The recent commits on one partition, which show how often and how far its consumer commits.
//!
//! Java consumers commit on a timer even if their offset has not changed, and librdkafka does not.
//! What is said of a consumer's pace therefore rests on the commits that moved the offset.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::cluster::names::Offset;
use crate::model::time::elapsed;

/// How many of the latest pauses and advances are kept.
const REMEMBERED: usize = 8;
/// Fewer commits than this do not show what is usual.
const ENOUGH_COMMITS: usize = 3;
const SMALLEST_JUMP: i64 = 1000;
/// A step is a jump if it is this many times the largest recent step.
const JUMP_FACTOR: i64 = 20;
/// Kafka Connect's commit interval, the longest of the common defaults.
pub const SLOW_COMMIT_INTERVAL: Duration = Duration::from_secs(60);
/// A commit on a timer may come this much late, as it waits for the consumer's next poll.
const LATE_COMMIT: Duration = Duration::from_secs(3);
/// A longer pause is an outage or a quiet topic, however often it recurs.
const LONGEST_HABIT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub struct CommitHistory {
    pub offset: Offset,
    pub committed_at: Timestamp,
    /// This differs from `committed_at` because some consumers commit the same offset while stuck.
    pub moved_at: Timestamp,
    /// The times between the latest commits, whether or not they moved the offset.
    pauses: VecDeque<Duration>,
    advances: VecDeque<Advance>,
    /// The two longest times between advances, up to [`LONGEST_HABIT`], the longer one first.
    longest_pauses: [Duration; 2],
}

/// A commit that moved the offset forward.
#[derive(Clone, Copy, Debug)]
pub struct Advance {
    pub time: Timestamp,
    pub offsets: i64,
}

impl CommitHistory {
    pub fn new(offset: Offset, time: Timestamp) -> Self {
        Self {
            offset,
            committed_at: time,
            moved_at: time,
            pauses: VecDeque::new(),
            advances: VecDeque::new(),
            longest_pauses: [Duration::ZERO; 2],
        }
    }

    /// Returns the median time from one advance to the next, once there are enough commits to tell.
    pub fn usual_pause(&self) -> Option<Duration> {
        if self.pauses.len() < ENOUGH_COMMITS {
            return None;
        }
        let between_commits = median(self.pauses.iter().copied())?;
        let neighbours = self.advances.iter().zip(self.advances.iter().skip(1));
        let between_advances = median(neighbours.map(|(a, b)| elapsed(a.time, b.time)));
        // A consumer that commits often and advances seldom is more likely on a quiet topic than slow.
        let longest = between_commits.max(SLOW_COMMIT_INTERVAL);
        Some(between_advances.map_or(between_commits, |pause| pause.min(longest)))
    }

    /// Returns the longest pause that the consumer has made twice. One that works in bursts makes
    /// such pauses between many short ones.
    pub fn recurring_pause(&self) -> Duration {
        self.longest_pauses[1]
    }

    pub fn latest_pause(&self) -> Option<Duration> {
        self.pauses.back().copied()
    }

    /// Whether a consumer is still repeating the offset on a timer, and so is alive.
    pub fn is_being_repeated(&self, now: Timestamp) -> bool {
        let Some(pause) = self.latest_pause() else {
            return false;
        };
        self.committed_at > self.moved_at
            && self.pauses.len() >= ENOUGH_COMMITS
            && pause <= SLOW_COMMIT_INTERVAL * 2
            && elapsed(self.committed_at, now) <= pause * 2 + LATE_COMMIT
    }

    /// Returns the latest advances, oldest first.
    pub fn advances(&self) -> &VecDeque<Advance> {
        &self.advances
    }

    /// Returns the time up to which advances may have been forgotten.
    pub fn forgotten_until(&self) -> Option<Timestamp> {
        if self.advances.len() < REMEMBERED {
            return None;
        }
        Some(self.advances[0].time)
    }

    /// Whether a step is far more than this consumer has been reading between commits.
    pub fn is_jump(&self, step: i64) -> bool {
        let is_much_smaller = |usual: &Advance| step / JUMP_FACTOR > usual.offsets;
        step >= SMALLEST_JUMP
            && self.advances.len() >= ENOUGH_COMMITS
            && self.advances.iter().all(is_much_smaller)
    }

    pub fn record(&mut self, offset: Offset, time: Timestamp) {
        remember(&mut self.pauses, elapsed(self.committed_at, time));
        if offset > self.offset {
            let pause = elapsed(self.moved_at, time);
            if pause > self.longest_pauses[1] && pause <= LONGEST_HABIT {
                let longest = self.longest_pauses[0];
                self.longest_pauses = [longest.max(pause), longest.min(pause)];
            }
            let offsets = self.offset.distance_to(offset);
            remember(&mut self.advances, Advance { time, offsets });
        }
        if offset != self.offset {
            self.moved_at = time;
        }
        self.offset = offset;
        self.committed_at = time;
    }
}

fn median(pauses: impl Iterator<Item = Duration>) -> Option<Duration> {
    let mut pauses: Vec<_> = pauses.collect();
    pauses.sort();
    pauses.get(pauses.len() / 2).copied()
}

fn remember<T>(recent: &mut VecDeque<T>, value: T) {
    if recent.len() == REMEMBERED {
        recent.pop_front();
    }
    recent.push_back(value);
}
