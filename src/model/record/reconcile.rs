//! The records of a time window, against a group's commits and an application's own count.

use std::ops::Range;

use jiff::Timestamp;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::LogRange;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::exit::Exit;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::NextRecord;
use crate::model::record::RecordMetadata;

pub type Window = Range<Timestamp>;

/// One partition's committed records within the window.
#[derive(Debug)]
pub struct PartitionCount {
    pub tp: TopicPartition,
    pub commit: Option<Offset>,
    pub records: i64,
    /// How many of the records are below the commit.
    pub passed: i64,
    pub gap: Option<CountGap>,
}

/// Why the window may have held more than was counted. Of several reasons, the last here is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CountGap {
    Retention,
    OpenTransaction,
    Unstamped,
    Unreadable(KafkaError),
}

impl CountGap {
    /// Deleted records are known to be older than the window only if a surviving one is too.
    pub fn of_log_start(log: LogRange, oldest: NextRecord, window: &Window) -> Option<Self> {
        if log.start == Offset(0) {
            return None;
        }
        match timestamp(oldest) {
            Ok(Some(time)) if time < window.start => None,
            Ok(_) => Some(Self::Retention),
            Err(error) => Some(Self::Unreadable(error)),
        }
    }

    /// An open transaction hides nothing of the window if its first record is later.
    pub fn of_open_transaction(first: NextRecord, window: &Window) -> Option<Self> {
        match timestamp(first) {
            Ok(Some(time)) if time >= window.end => None,
            Ok(_) => Some(Self::OpenTransaction),
            Err(error) => Some(Self::Unreadable(error)),
        }
    }
}

fn timestamp(record: NextRecord) -> Result<Option<Timestamp>, KafkaError> {
    match record {
        NextRecord::Record(metadata) | NextRecord::HeldBack(metadata) => Ok(metadata.time),
        NextRecord::Nothing => Ok(None),
        NextRecord::Unreadable(error) => Err(error),
    }
}

impl PartitionCount {
    pub fn add(&mut self, record: RecordMetadata, window: &Window) {
        match record.time {
            Some(time) if window.contains(&time) => {
                self.records += 1;
                self.passed += i64::from(self.commit.is_some_and(|commit| record.offset < commit));
            }
            Some(_) => {}
            None => self.add_gap(Some(CountGap::Unstamped)),
        }
    }

    pub fn add_gap(&mut self, gap: Option<CountGap>) {
        self.gap = self.gap.max(gap);
    }

    /// A read that failed counted only some, so its numbers are not shown.
    pub fn is_known(&self) -> bool {
        !matches!(self.gap, Some(CountGap::Unreadable(_)))
    }
}

pub struct Reconciliation {
    pub partitions: Vec<PartitionCount>,
    /// How many records the application says that it processed.
    pub processed: Option<i64>,
}

impl Reconciliation {
    /// Returns `None` unless at least one partition was counted.
    pub fn sum(&self, of: impl Fn(&PartitionCount) -> i64) -> Option<i64> {
        self.partitions
            .iter()
            .filter(|partition| partition.is_known())
            .map(of)
            .reduce(i64::saturating_add)
    }

    pub fn is_complete(&self) -> bool {
        !self.partitions.is_empty()
            && self
                .partitions
                .iter()
                .all(|partition| partition.gap.is_none())
    }

    /// Counts the records that the group has moved past and the application has not seen. An
    /// incomplete count can prove that there are some, but not that there are none.
    pub fn missing(&self) -> Option<i64> {
        let missing = (self.sum(|partition| partition.passed)? - self.processed?).max(0);
        if missing > 0 || self.is_complete() {
            Some(missing)
        } else {
            None
        }
    }
}

/// Takes one count for each of the groups. A shortfall is exit 5 only if everything was counted.
pub fn exit(snapshot: &Snapshot, groups: &[GroupLag], counts: &[Reconciliation]) -> Exit {
    let counted = counts.iter().map(|count| {
        if count.partitions.is_empty() {
            Exit::NotFound
        } else if count.missing() > Some(0) {
            Exit::CheckNotMet
        } else {
            Exit::Done
        }
    });
    let mut partitions = counts.iter().flat_map(|count| &count.partitions);
    snapshot
        .completeness_with(counted, groups)
        .with_holes_if(partitions.any(|partition| partition.gap.is_some()))
        .exit()
}
