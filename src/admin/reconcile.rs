//! Counts the records of a time window.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Purpose, ReadTimeout};
use crate::model::cluster::logs::Logs;
use crate::model::lag::LagRow;
use crate::model::lag::backlog::Position;
use crate::model::record::reconcile::{Doubt, Tally, Window};
use crate::model::record::{Next, Spans};

impl Admin {
    /// Timestamps need not be in order, so it reads from the window's first record to the log end,
    /// or to the first record stamped at or after `stop_at`.
    pub fn tally(
        &mut self,
        logs: &Logs,
        rows: &[LagRow],
        window: &Window,
        stop_at: Option<Timestamp>,
    ) -> Result<Vec<Tally>> {
        let partitions = || rows.iter().map(|row| row.tp.clone()).collect();
        let starts = self.offsets_since(window.start, logs, partitions())?;
        let stops = stop_at
            .map(|time| self.offsets_since(time, logs, partitions()))
            .transpose()?;
        let (mut tallies, mut spans) = (BTreeMap::new(), Spans::new());
        for LagRow {
            tp, commit, log, ..
        } in rows
        {
            let end = stops
                .as_ref()
                .map_or(log.map(|log| log.end), |stops| stops[tp]);
            let span = starts[tp].and_then(|start| Ok(start..end?));
            let doubt = span
                .map(|span| spans.insert(tp.clone(), span))
                .err()
                .map(Doubt::Unreadable);
            let commit = commit.map(|commit| commit.offset);
            tallies.insert(
                tp,
                Tally {
                    tp: tp.clone(),
                    commit,
                    records: 0,
                    passed: 0,
                    doubt,
                },
            );
        }
        let patience = ReadTimeout::WhileMoving(self.timeout);
        let reading = self.read_committed(Purpose::Scan, patience, logs, spans, |tp, record| {
            tallies
                .get_mut(tp)
                .into_iter()
                .for_each(|tally| tally.count(record.stamp, window));
            Next::Record
        })?;

        let log_start = |row: &LagRow| {
            Some(Position {
                tp: row.tp.clone(),
                offset: row.log_start()?,
            })
        };
        let trimmed = rows
            .iter()
            .filter_map(log_start)
            .filter(|start| start.offset.0 > 0);
        let edges = self.first_records(logs, trimmed.chain(reading.held_back.iter().cloned()))?;
        let held_back: BTreeMap<_, _> = reading
            .held_back
            .iter()
            .map(|held| (&held.tp, edges.unread(held)))
            .collect();
        for (row, tally) in rows.iter().zip(tallies.values_mut()) {
            let doubts = [
                tally.doubt,
                log_start(row).and_then(|start| {
                    Doubt::of_log_start(row.log.ok()?, edges.unread(&start), window)
                }),
                held_back
                    .get(&row.tp)
                    .and_then(|&first| Doubt::of_open_transaction(first, window)),
                reading
                    .unfinished
                    .get(&row.tp)
                    .copied()
                    .map(Doubt::Unreadable),
            ];
            tally.doubt = doubts.into_iter().max().flatten();
        }
        Ok(tallies.into_values().collect())
    }
}
