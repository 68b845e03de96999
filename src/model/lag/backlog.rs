//! What lies at a group's position: the first record that it has not consumed, and its age.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::lag::{LagRow, Status};
use crate::model::record::RecordMetadata;

/// Clocks differ by this much without anything being wrong.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub tp: TopicPartition,
    pub offset: Offset,
}

impl Position {
    /// Returns where reading would resume. Without a commit that is the log start, the earliest it could be.
    pub fn of(row: &LagRow) -> Option<Self> {
        let start = row.log_start()?;
        Some(Self {
            tp: row.tp.clone(),
            offset: row.offset().map_or(start, |offset| offset.max(start)),
        })
    }
}

/// The first record at or after a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextRecord {
    /// The log ends here, or only transaction markers and aborted records follow.
    Nothing,
    Record(RecordMetadata),
    /// An open transaction keeps it from `read_committed` consumers.
    HeldBack(RecordMetadata),
    Unreadable(KafkaError),
}

/// Why a partition has no time lag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoAge {
    Row(Status),
    Unreadable(KafkaError),
    Unstamped,
    StampedInFuture,
}

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    pub first: HashMap<Position, NextRecord>,
    pub read_at: Timestamp,
}

impl Backlog {
    pub fn next_record(&self, position: &Position) -> NextRecord {
        self.first
            .get(position)
            .copied()
            .unwrap_or(NextRecord::Unreadable(KafkaError::NoAnswer(None)))
    }

    pub fn of(&self, row: &LagRow) -> NextRecord {
        match (row.log, Position::of(row)) {
            // A share group may have acknowledged everything above its start offset.
            (Ok(_), _) if row.lag() == Some(0) => NextRecord::Nothing,
            (Ok(log), Some(position)) if position.offset < log.end => self.next_record(&position),
            (Err(error), _) => NextRecord::Unreadable(error),
            _ => NextRecord::Nothing,
        }
    }

    pub fn age(&self, next_record: NextRecord) -> Result<Duration, NoAge> {
        match next_record {
            NextRecord::Nothing => Ok(Duration::ZERO),
            NextRecord::Unreadable(error) => Err(NoAge::Unreadable(error)),
            NextRecord::Record(metadata) | NextRecord::HeldBack(metadata) => {
                let age = self
                    .read_at
                    .duration_since(metadata.time.ok_or(NoAge::Unstamped)?);
                if age.is_negative() && age.unsigned_abs() > CLOCK_SKEW {
                    return Err(NoAge::StampedInFuture);
                }
                // A record is never younger than 1 ms, because a time lag of zero means caught up.
                Ok(Duration::from_millis(age.as_millis().max(1) as u64))
            }
        }
    }

    pub fn time_lag(&self, row: &LagRow) -> Result<Duration, NoAge> {
        match row.status() {
            Status::Ok | Status::Expired => self.age(self.of(row)),
            status => Err(NoAge::Row(status)),
        }
    }

    /// Returns the greatest time lag of the rows, unless one that may hold records has none.
    pub fn greatest<'a, 'b: 'a>(
        &self,
        rows: impl IntoIterator<Item = &'a LagRow<'b>>,
    ) -> Option<Duration> {
        let mut ages = rows
            .into_iter()
            .filter(|row| !self.is_unused(row))
            .map(|row| self.time_lag(row).ok());
        let first = ages.next()??;
        ages.try_fold(first, |greatest, age| Some(greatest.max(age?)))
    }

    /// Whether the partition has neither a commit nor a record.
    pub fn is_unused(&self, row: &LagRow) -> bool {
        row.status() == Status::NoCommit && self.of(row) == NextRecord::Nothing
    }

    pub fn has_holes(&self) -> bool {
        self.first
            .values()
            .any(|next_record| matches!(next_record, NextRecord::Unreadable(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::lag::rows;
    use crate::model::testing::{backlog, filter, group, logs, record_aged};

    #[test]
    fn each_kind_of_row_has_an_age_or_a_reason() {
        let unstamped = NextRecord::Record(RecordMetadata {
            offset: Offset(5),
            time: None,
        });
        let seconds = |seconds| Ok(Duration::from_secs(seconds));
        let cases = [
            (Some(5), record_aged(60), seconds(60)),
            (Some(0), record_aged(60), seconds(60)),
            (Some(9), NextRecord::Nothing, seconds(0)),
            (Some(10), record_aged(60), seconds(0)),
            (Some(5), record_aged(-2), Ok(Duration::from_millis(1))),
            (Some(5), record_aged(-60), Err(NoAge::StampedInFuture)),
            (Some(5), unstamped, Err(NoAge::Unstamped)),
            (
                Some(50),
                NextRecord::Nothing,
                Err(NoAge::Row(Status::Ahead)),
            ),
            (None, record_aged(60), Err(NoAge::Row(Status::NoCommit))),
        ];
        for (commit, next_record, expected) in cases {
            let mut commits = vec![("t", 1, 0)];
            commits.extend(commit.map(|offset| ("t", 0, offset)));
            let group = group(&commits);
            let rows = rows(&group, &logs(&[("t", &[2..10, 0..0, 0..0])]), &filter(&[]));
            let backlog = backlog(&rows, next_record);
            assert_eq!(
                backlog.time_lag(&rows[0]),
                expected,
                "{commit:?} {next_record:?}"
            );
            assert_eq!(
                backlog.greatest(&rows),
                expected.ok(),
                "{commit:?} {next_record:?}"
            );
        }
    }
}
