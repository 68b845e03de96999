//! Reads a few of the records that a group has yet to consume.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Admin;
use crate::kafka::ReadTimeout;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::lag::LagRow;
use crate::model::lag::backlog::Position;
use crate::model::record::peek::{KeyCounts, Peek};
use crate::model::record::{Next, Spans};

const KEYS_SAMPLED: i64 = 10_000;

impl Admin {
    /// Reads up to `count` committed records from `start`, or else from the position of each row.
    pub fn peek(
        &mut self,
        logs: &Logs,
        rows: &[LagRow],
        start: Option<Offset>,
        count: usize,
    ) -> Result<Peek> {
        let mut spans = Spans::new();
        for row in rows {
            if let Some(position) = Position::of(row)
                && let Some(end) = row.log_end()
            {
                spans.insert(position.tp, start.unwrap_or(position.offset)..end);
            }
        }
        let mut records = BTreeMap::<_, Vec<_>>::new();
        let timeout = ReadTimeout::Until(self.deadline());
        let reading = self.read_committed(timeout, logs, spans, |tp, record| {
            let kept = records.entry(tp.clone()).or_default();
            kept.push(record.copy());
            if kept.len() < count {
                Next::Record
            } else {
                Next::Done
            }
        })?;
        let is_short = |tp: &TopicPartition| records.get(tp).map_or(0, Vec::len) < count;
        let mut held_back: Vec<_> = reading
            .held_back
            .into_iter()
            .map(|held| held.tp)
            .filter(is_short)
            .collect();
        held_back.sort();
        Ok(Peek {
            records,
            held_back,
            unreadable: reading.unfinished,
        })
    }

    /// Counts the keys of the newest records of a partition.
    pub fn keys(
        &mut self,
        logs: &Logs,
        tp: &TopicPartition,
    ) -> Result<Result<KeyCounts, KafkaError>> {
        let log = match logs.range(tp) {
            Ok(log) => log,
            Err(error) => return Ok(Err(error)),
        };
        let start = log.start.max(Offset(log.end.0 - KEYS_SAMPLED));
        let spans = [(tp.clone(), start..log.end)];
        let mut counts = KeyCounts::default();
        let timeout = ReadTimeout::Until(self.deadline());
        let mut reading = self.read_committed(timeout, logs, spans.into(), |_, record| {
            counts.add(record.key);
            Next::Record
        })?;
        Ok(reading.unfinished.remove(tp).map_or(Ok(counts), Err))
    }
}
