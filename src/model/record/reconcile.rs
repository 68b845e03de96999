//! The records of a time window, against a group's commits and an application's own count.

use std::fmt;
use std::ops::Range;

use jiff::Timestamp;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::LogRange;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::exit::Exit;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Unread;
use crate::model::record::Stamp;

pub type Window = Range<Timestamp>;

/// One partition's committed records within the window.
#[derive(Debug)]
pub struct Tally {
    pub tp: TopicPartition,
    pub commit: Option<Offset>,
    pub records: i64,
    /// Those below the commit.
    pub passed: i64,
    pub doubt: Option<Doubt>,
}

/// Why the window may have held more than was counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Retention,
    OpenTransaction,
    Unstamped,
    Unreadable(KafkaError),
}

impl Doubt {
    /// Deleted records are known to be older than the window only if a surviving one is too.
    pub fn of_log_start(log: LogRange, oldest: Unread, window: &Window) -> Option<Self> {
        let doubt = Self::unless(oldest, Self::Retention, |time| time < window.start);
        doubt.filter(|_| log.start > Offset(0))
    }

    pub fn of_open_transaction(first: Unread, window: &Window) -> Option<Self> {
        Self::unless(first, Self::OpenTransaction, |time| time >= window.end)
    }

    fn unless(record: Unread, doubt: Self, clears: impl Fn(Timestamp) -> bool) -> Option<Self> {
        match record {
            Unread::Unreadable(error) => Some(Self::Unreadable(error)),
            Unread::Record(stamp) | Unread::HeldBack(stamp) if stamp.time.is_some_and(&clears) => {
                None
            }
            _ => Some(doubt),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retention => "retention has deleted records that may have been in the window",
            Self::OpenTransaction => "an open transaction hides the rest of the window",
            Self::Unstamped => "some records have no timestamp",
            Self::Unreadable(error) => return error.fmt(f),
        })
    }
}

impl Tally {
    pub fn count(&mut self, record: Stamp, window: &Window) {
        match record.time {
            Some(time) if window.contains(&time) => {
                self.records += 1;
                self.passed += i64::from(self.commit.is_some_and(|commit| record.offset < commit));
            }
            Some(_) => {}
            None => self.doubt = self.doubt.max(Some(Doubt::Unstamped)),
        }
    }

    /// A read that failed counted only some, so its numbers are not shown.
    pub fn is_known(&self) -> bool {
        !matches!(self.doubt, Some(Doubt::Unreadable(_)))
    }
}

pub struct Reconciliation {
    pub tallies: Vec<Tally>,
    /// How many records the application says that it processed.
    pub processed: Option<i64>,
}

impl Reconciliation {
    /// Unknown unless at least one partition was counted.
    pub fn sum(&self, of: impl Fn(&Tally) -> i64) -> Option<i64> {
        self.tallies
            .iter()
            .filter(|tally| tally.is_known())
            .map(of)
            .reduce(i64::saturating_add)
    }

    pub fn is_complete(&self) -> bool {
        !self.tallies.is_empty() && self.tallies.iter().all(|tally| tally.doubt.is_none())
    }

    /// Records that the group has moved past and the application has not seen. An incomplete count
    /// can prove that there are some, but not that there are none.
    pub fn missing(&self) -> Option<i64> {
        let missing = (self.sum(|tally| tally.passed)? - self.processed?).max(0);
        (missing > 0 || self.is_complete()).then_some(missing)
    }
}

/// Takes one count for each of the groups. A shortfall is exit 5 only if everything was counted.
pub fn exit(snapshot: &Snapshot, groups: &[GroupLag], counts: &[Reconciliation]) -> Exit {
    let counted = counts.iter().map(|count| {
        if count.tallies.is_empty() {
            Exit::NotFound
        } else if count.missing() > Some(0) {
            Exit::CheckNotMet
        } else {
            Exit::Done
        }
    });
    let mut tallies = counts.iter().flat_map(|count| &count.tallies);
    snapshot
        .completeness_with(counted, groups)
        .with_holes_if(tallies.any(|tally| tally.doubt.is_some()))
        .exit()
}
