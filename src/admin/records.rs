//! Questions that only the records themselves can answer.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Deadline, Isolation, ReadTimeout, Unfinished};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, Logs};
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::group::snapshot::GroupLag;
use crate::model::lag::backlog::{Backlog, NextRecord, Position};
use crate::model::record::{Next, Record, Spans};

/// Where a read of committed records fell short.
#[derive(Default)]
pub(super) struct Reading {
    pub unfinished: Unfinished,
    /// Where open transactions cut spans short.
    pub held_back: Vec<Position>,
}

impl Admin {
    /// Finds the first record that each of these rows has not consumed.
    pub fn backlog(&mut self, logs: &Logs, groups: &[GroupLag]) -> Result<Backlog> {
        let rows = groups.iter().flat_map(|lag| &lag.rows);
        self.first_records(logs, rows.filter_map(Position::of))
    }

    /// Finds the first record at or after each position, and before the log end in `logs`.
    pub fn first_records(
        &mut self,
        logs: &Logs,
        positions: impl IntoIterator<Item = Position>,
    ) -> Result<Backlog> {
        let deadline = self.deadline();
        let mut first = HashMap::new();
        let mut log_ends = ByPartition::new();
        let mut behind = BTreeSet::new();
        for position in positions {
            match logs.range(&position.tp) {
                Ok(log) if position.offset < log.end => {
                    log_ends.insert(position.tp.clone(), Ok(log.end));
                    behind.insert(position);
                }
                Ok(_) => _ = first.insert(position, NextRecord::Nothing),
                Err(error) => _ = first.insert(position, NextRecord::Unreadable(error)),
            }
        }
        let stable_ends =
            self.stable_ends_by(logs, log_ends.keys().cloned().collect(), deadline)?;
        let committed = self.read_first_records(
            logs,
            Isolation::ReadCommitted,
            behind.iter().cloned(),
            &stable_ends,
            deadline,
            |record| record.metadata,
        )?;

        // What follows the other positions lies in or behind an open transaction, if there is one.
        let past_stable_end = |position: &Position| Position {
            tp: position.tp.clone(),
            offset: position
                .offset
                .max(stable_ends[&position.tp].unwrap_or(position.offset)),
        };
        let others = behind
            .iter()
            .filter(|position| !committed.contains_key(position));
        let held_back = self.read_first_records(
            logs,
            Isolation::ReadUncommitted,
            others.map(past_stable_end),
            &log_ends,
            deadline,
            |record| record.metadata,
        )?;
        for position in behind {
            let next_record = if let Some(found) = committed.get(&position) {
                found.map(NextRecord::Record)
            } else if let Some(found) = held_back.get(&past_stable_end(&position)) {
                found.map(NextRecord::HeldBack)
            } else {
                Ok(NextRecord::Nothing)
            };
            first.insert(position, next_record.unwrap_or_else(NextRecord::Unreadable));
        }
        Ok(Backlog {
            first,
            read_at: Timestamp::now(),
        })
    }

    /// Returns what `keep` makes of the first record at or after each position, and leaves out the
    /// positions that no record follows. Each partition is passed over once, however many groups
    /// are on it.
    pub(super) fn read_first_records<T>(
        &mut self,
        logs: &Logs,
        isolation: Isolation,
        positions: impl Iterator<Item = Position>,
        ends: &ByPartition<Offset>,
        deadline: Deadline,
        keep: impl Fn(&Record) -> T,
    ) -> Result<HashMap<Position, Result<T, KafkaError>>> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for Position { tp, offset } in positions {
            wanted.entry(tp).or_default().insert(offset);
        }
        let mut spans = Spans::new();
        for (tp, offsets) in &wanted {
            if let (Some(&start), Ok(end)) = (offsets.first(), ends[tp]) {
                spans.insert(tp.clone(), start..end);
            }
        }
        let mut found = HashMap::new();
        let visit = |tp: &TopicPartition, record: &Record| {
            let Some(offsets) = wanted.get_mut(tp) else {
                return Next::Done;
            };
            for offset in offsets.extract_if(..=record.metadata.offset, |_| true) {
                found.insert(
                    Position {
                        tp: tp.clone(),
                        offset,
                    },
                    Ok(keep(record)),
                );
            }
            offsets
                .first()
                .map_or(Next::Done, |&offset| Next::SkipTo(offset))
        };
        let timeout = ReadTimeout::Until(deadline);
        let unfinished = self.client(deadline)?.read_records(
            &mut logs.topics.clone(),
            &spans,
            isolation,
            timeout,
            visit,
        );
        for (tp, offsets) in wanted {
            let Some(error) = ends[&tp].err().or(unfinished.get(&tp).copied()) else {
                continue;
            };
            for offset in offsets {
                found.insert(
                    Position {
                        tp: tp.clone(),
                        offset,
                    },
                    Err(error),
                );
            }
        }
        Ok(found)
    }

    /// Where committed records end on each partition, but no later than its log end in `logs`.
    pub fn stable_ends(
        &mut self,
        logs: &Logs,
        partitions: Vec<TopicPartition>,
    ) -> Result<ByPartition<Offset>> {
        self.stable_ends_by(logs, partitions, self.deadline())
    }

    fn stable_ends_by(
        &mut self,
        logs: &Logs,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> Result<ByPartition<Offset>> {
        let client = self.client(deadline)?;
        let mut ends = client.stable_ends(&mut logs.topics.clone(), partitions, deadline);
        for (tp, end) in &mut ends {
            *end = logs.range(tp).and_then(|log| Ok(log.end.min((*end)?)));
        }
        Ok(ends)
    }

    /// The first offset stamped at or after `time` on each partition, or else its log end in `logs`.
    pub fn offsets_since(
        &mut self,
        time: Timestamp,
        logs: &Logs,
        partitions: Vec<TopicPartition>,
    ) -> Result<ByPartition<Offset>> {
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        let mut offsets = ByPartition::new();
        for (tp, found) in client.offsets_at(time, &mut logs.topics.clone(), partitions, deadline) {
            let offset = logs
                .range(&tp)
                .and_then(|log| Ok(log.end.min(found?.unwrap_or(log.end))));
            offsets.insert(tp, offset);
        }
        Ok(offsets)
    }

    /// Visits the records of the spans that a `read_committed` consumer would get.
    pub(super) fn read_committed(
        &mut self,
        timeout: ReadTimeout,
        logs: &Logs,
        mut spans: Spans,
        visit: impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Result<Reading> {
        spans.retain(|_, span| !span.is_empty());
        let mut reading = Reading::default();
        for (tp, stable) in self.stable_ends(logs, spans.keys().cloned().collect())? {
            let Some(span) = spans.get_mut(&tp) else {
                continue;
            };
            match stable {
                Ok(stable) if stable < span.end => {
                    span.end = stable;
                    reading.held_back.push(Position { tp, offset: stable });
                }
                Ok(_) => {}
                Err(error) => {
                    span.end = span.start;
                    reading.unfinished.insert(tp, error);
                }
            }
        }
        let client = self.client(self.deadline())?;
        let unfinished = client.read_records(
            &mut logs.topics.clone(),
            &spans,
            Isolation::ReadCommitted,
            timeout,
            visit,
        );
        reading.unfinished.extend(unfinished);
        Ok(reading)
    }
}
