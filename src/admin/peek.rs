//! Samples of the records that a group has before it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Admin;
use crate::kafka::{Patience, Purpose};
use crate::model::backlog::Position;
use crate::model::fault::Fault;
use crate::model::lag::LagRow;
use crate::model::logs::Logs;
use crate::model::names::{Offset, TopicPartition};
use crate::model::record::Next;
use crate::model::sample::{KeyCounts, Peek};

const KEYS_SAMPLED: i64 = 10_000;

impl Admin {
    /// Up to `count` committed records from the position of each row.
    pub fn peek(&mut self, logs: &Logs, rows: &[LagRow], count: usize) -> Result<Peek> {
        let spans =
            rows.iter().filter_map(|row| Some((row.at.clone(), Position::of(row)?.offset..row.log_end()?)));
        let mut records = BTreeMap::<_, Vec<_>>::new();
        let patience = Patience::Until(self.deadline());
        let reading =
            self.read_committed(Purpose::Glance, patience, logs, spans.collect(), |at, record| {
                let kept = records.entry(at.clone()).or_default();
                kept.push(record.copy());
                if kept.len() < count { Next::Record } else { Next::Stop }
            })?;
        let is_short = |at: &TopicPartition| records.get(at).map_or(0, Vec::len) < count;
        let mut held_back: Vec<_> =
            reading.held_back.into_iter().map(|held| held.at).filter(is_short).collect();
        held_back.sort();
        Ok(Peek { records, held_back, unreadable: reading.unfinished })
    }

    /// The keys of the newest records of a partition.
    pub fn keys(&mut self, logs: &Logs, at: &TopicPartition) -> Result<Result<KeyCounts, Fault>> {
        let log = match logs.range(at) {
            Ok(log) => log,
            Err(fault) => return Ok(Err(fault)),
        };
        let spans = [(at.clone(), log.start.max(Offset(log.end.0 - KEYS_SAMPLED))..log.end)];
        let (mut counts, patience) = (KeyCounts::default(), Patience::Until(self.deadline()));
        let mut reading = self.read_committed(Purpose::Scan, patience, logs, spans.into(), |_, record| {
            counts.add(record.key);
            Next::Record
        })?;
        Ok(reading.unfinished.remove(at).map_or(Ok(counts), Err))
    }
}
