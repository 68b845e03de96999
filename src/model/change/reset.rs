//! Where a reset takes each partition.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;

use crate::model::change::plan::{Remark, Step};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, LogRange, Logs};
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::{CommittedOffset, Group};

#[derive(Clone, Debug)]
pub enum Target {
    Earliest,
    Latest,
    Offset(i64),
    Shift(i64),
    Time(Timestamp),
    Current,
    Given {
        source: Source,
        offsets: GivenOffsets,
    },
}

#[derive(Clone, Debug)]
pub enum Source {
    File,
    Group(GroupId),
}

pub type Offsets = BTreeMap<TopicPartition, Offset>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GivenOffsets {
    ForAnyGroup(Offsets),
    PerGroup(BTreeMap<GroupId, Offsets>),
}

impl GivenOffsets {
    pub fn of(&self, group: &GroupId) -> Option<&Offsets> {
        match self {
            Self::ForAnyGroup(offsets) => Some(offsets),
            Self::PerGroup(groups) => groups.get(group),
        }
    }
}

/// For each partition, the first offset at or after the target's time, if there is one.
pub type OffsetsAtTime = ByPartition<Option<Offset>>;

impl Target {
    pub fn step(
        &self,
        group: &Group,
        tp: TopicPartition,
        logs: &Logs,
        at_time: &OffsetsAtTime,
    ) -> Result<Step, KafkaError> {
        let old = group.commits.get(&tp);
        let log = || logs.range(&tp);
        let (offset, remark) = match (self, old) {
            (Self::Shift(_) | Self::Current, None) => {
                return Ok(Step::unchanged(group, tp, Remark::NoCommit));
            }
            (Self::Current, Some(old)) => (old.offset, None),
            (Self::Shift(by), Some(old)) => clamp(old.offset.0.saturating_add(*by), log()?),
            (Self::Earliest, _) => (log()?.start, None),
            (Self::Latest, _) => (log()?.end, None),
            (Self::Offset(asked), _) => clamp(*asked, log()?),
            (Self::Given { offsets, .. }, _) => {
                let given = offsets.of(&group.id).and_then(|offsets| offsets.get(&tp));
                clamp(given.ok_or(KafkaError::NoSuchPartition)?.0, log()?)
            }
            (Self::Time(_), _) => {
                let found = at_time.get(&tp).ok_or(KafkaError::NoAnswer(None))?;
                match (*found)? {
                    Some(offset) => (offset, None),
                    None => {
                        let log = log()?;
                        let log_is_empty = log.is_empty();
                        (log.end, Some(Remark::NoRecordSince { log_is_empty }))
                    }
                }
            }
        };
        // Metadata and the leader epoch describe one offset, so they are kept only if it stays.
        let new = match old {
            Some(old) if old.offset == offset => old.clone(),
            _ => CommittedOffset::bare(offset),
        };
        let mut step = Step::new(group, tp, Some(new), remark);
        if !matches!(self, Self::Current) {
            let log = logs.range(&step.tp)?;
            step.redeliver_acknowledged(group, log);
        }
        Ok(step)
    }
}

fn clamp(asked: i64, log: LogRange) -> (Offset, Option<Remark>) {
    match Offset(asked) {
        offset if offset > log.end => (log.end, Some(Remark::ClampedToEnd { asked })),
        offset if offset < log.start => (log.start, Some(Remark::ClampedToStart { asked })),
        offset => (offset, None),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => f.write_str("--to-earliest"),
            Self::Latest => f.write_str("--to-latest"),
            Self::Offset(offset) => write!(f, "--to-offset {offset}"),
            Self::Shift(by) => write!(f, "--shift-by {by}"),
            Self::Time(instant) => write!(f, "--to-datetime {instant:.3}"),
            Self::Current => f.write_str("--to-current"),
            Self::Given {
                source: Source::File,
                ..
            } => f.write_str("--from-file"),
            Self::Given {
                source: Source::Group(group),
                ..
            } => write!(f, "--from-group {group}"),
        }
    }
}
