//! Questions that only the records themselves can answer.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Deadline, Purpose, ReadTimeout, Reader, Unfinished};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, Logs};
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::group::snapshot::GroupLag;
use crate::model::lag::backlog::{Backlog, Position, Unread};
use crate::model::record::{Next, Record, Spans, Stamp};

impl Admin {
    /// The first record that each of these rows has not consumed.
    pub fn backlog(&mut self, logs: &Logs, groups: &[GroupLag]) -> Result<Backlog> {
        self.first_records(
            logs,
            groups
                .iter()
                .flat_map(|lag| &lag.rows)
                .filter_map(Position::of),
        )
    }

    /// The first record at or after each position, and before the log end in `logs`.
    pub fn first_records(
        &mut self,
        logs: &Logs,
        positions: impl IntoIterator<Item = Position>,
    ) -> Result<Backlog> {
        let (deadline, mut first) = (self.deadline(), HashMap::new());
        let mut ends = BTreeMap::new();
        let mut open = BTreeSet::new();
        for position in positions {
            match logs.range(&position.tp) {
                Ok(log) if position.offset < log.end => {
                    ends.insert(position.tp.clone(), log.end);
                    open.insert(position);
                }
                Ok(_) => _ = first.insert(position, Unread::Nothing),
                Err(error) => _ = first.insert(position, Unread::Unreadable(error)),
            }
        }
        let stable = self.stable_ends_by(logs, ends.keys().cloned().collect(), deadline)?;
        let stable_end = |tp: &TopicPartition| stable[tp];
        let committed = self.read_first_records(
            Purpose::FirstRecord,
            open.iter().cloned(),
            stable_end,
            deadline,
        )?;

        // What is left lies in or behind an open transaction, if there is one.
        let beyond = |position: &Position| Position {
            offset: stable_end(&position.tp)
                .map_or(position.offset, |stable| stable.max(position.offset)),
            ..position.clone()
        };
        let left = open
            .iter()
            .filter(|position| !committed.contains_key(position))
            .map(beyond);
        let held = self.read_first_records(
            Purpose::FirstUncommittedRecord,
            left,
            |tp| Ok(ends[tp]),
            deadline,
        )?;
        for position in open {
            let found = committed
                .get(&position)
                .map(|found| found.map(Unread::Record));
            let found = found.or_else(|| {
                held.get(&beyond(&position))
                    .map(|found| found.map(Unread::HeldBack))
            });
            first.insert(
                position,
                found.map_or(Unread::Nothing, |found| {
                    found.unwrap_or_else(Unread::Unreadable)
                }),
            );
        }
        Ok(Backlog {
            first,
            read_at: Timestamp::now(),
        })
    }

    /// Positions that no record follows are left out. Each partition is passed over once, however
    /// many groups are on it.
    fn read_first_records(
        &mut self,
        purpose: Purpose,
        positions: impl Iterator<Item = Position>,
        end: impl Fn(&TopicPartition) -> Result<Offset, KafkaError>,
        deadline: Deadline,
    ) -> Result<HashMap<Position, Result<Stamp, KafkaError>>> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        positions
            .for_each(|Position { tp, offset }| _ = wanted.entry(tp).or_default().insert(offset));
        let spans = wanted
            .iter()
            .filter_map(|(tp, offsets)| Some((tp.clone(), *offsets.first()?..end(tp).ok()?)));
        let mut found = HashMap::new();
        let unfinished = self.read(
            purpose,
            &spans.collect(),
            ReadTimeout::Until(deadline),
            |tp, record| {
                let Some(offsets) = wanted.get_mut(tp) else {
                    return Next::Done;
                };
                for offset in offsets.extract_if(..=record.stamp.offset, |_| true) {
                    found.insert(
                        Position {
                            tp: tp.clone(),
                            offset,
                        },
                        Ok(record.stamp),
                    );
                }
                offsets
                    .first()
                    .map_or(Next::Done, |&offset| Next::SkipTo(offset))
            },
        )?;
        for (tp, offsets) in wanted {
            if let Some(error) = end(&tp).err().or(unfinished.get(&tp).copied()) {
                found.extend(offsets.into_iter().map(|offset| {
                    (
                        Position {
                            tp: tp.clone(),
                            offset,
                        },
                        Err(error),
                    )
                }));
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
        let mut ends =
            self.client(deadline)?
                .stable_ends(&mut logs.topics.clone(), partitions, deadline);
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
        let found =
            self.client(deadline)?
                .offsets_at(time, &mut logs.topics.clone(), partitions, deadline);
        let bounded = found.into_iter().map(|(tp, found)| {
            let offset = logs
                .range(&tp)
                .and_then(|log| Ok(found?.map_or(log.end, |offset| offset.min(log.end))));
            (tp, offset)
        });
        Ok(bounded.collect())
    }

    /// Visits the committed records of the spans. A scan goes on for as long as records keep coming.
    pub(super) fn read_committed(
        &mut self,
        purpose: Purpose,
        patience: ReadTimeout,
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
        reading
            .unfinished
            .extend(self.read(purpose, &spans, patience, visit)?);
        Ok(reading)
    }

    fn read(
        &mut self,
        purpose: Purpose,
        spans: &Spans,
        patience: ReadTimeout,
        visit: impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Result<Unfinished> {
        if spans.values().all(|span| span.is_empty()) {
            return Ok(Unfinished::new());
        }
        let mut reader = self
            .readers
            .remove(&purpose)
            .map_or_else(|| Reader::new(&self.settings, purpose), Ok)?;
        let unfinished = reader.read(spans, patience, &*self.progress, visit);
        // librdkafka reports a refusal only once, so a reader that has failed would next time just wait.
        if unfinished.is_empty() {
            self.readers.insert(purpose, reader);
        }
        Ok(unfinished)
    }
}

/// Where a read of committed records fell short.
#[derive(Default)]
pub(super) struct Reading {
    pub unfinished: Unfinished,
    /// Where open transactions cut spans short.
    pub held_back: Vec<Position>,
}
