//! Counts the records of a time window.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::ReadTimeout;
use crate::model::cluster::logs::Logs;
use crate::model::lag::LagRow;
use crate::model::lag::backlog::Position;
use crate::model::record::reconcile::{CountGap, PartitionCount, Window};
use crate::model::record::{Next, Spans};

impl Admin {
    /// Returns one count for each row. Timestamps need not be in order, so it reads from the window's
    /// first record to the log end, or to the first record stamped at or after `stop_at`.
    pub fn count_records(
        &mut self,
        logs: &Logs,
        rows: &[LagRow],
        window: &Window,
        stop_at: Option<Timestamp>,
    ) -> Result<Vec<PartitionCount>> {
        let partitions = || rows.iter().map(|row| row.tp.clone()).collect();
        let starts = self.offsets_since(window.start, logs, partitions())?;
        let stops = match stop_at {
            Some(time) => Some(self.offsets_since(time, logs, partitions())?),
            None => None,
        };
        let mut counts = BTreeMap::new();
        let mut spans = Spans::new();
        for row in rows {
            let mut count = PartitionCount {
                tp: row.tp.clone(),
                commit: row.offset(),
                records: 0,
                passed: 0,
                gap: None,
            };
            let end = match &stops {
                Some(stops) => stops[&row.tp],
                None => row.log.map(|log| log.end),
            };
            match (starts[&row.tp], end) {
                (Ok(start), Ok(end)) => {
                    spans.insert(row.tp.clone(), start..end);
                }
                (Err(error), _) | (_, Err(error)) => count.gap = Some(CountGap::Unreadable(error)),
            }
            counts.insert(&row.tp, count);
        }
        let timeout = ReadTimeout::WhileMoving(self.timeout);
        let reading = self.read_committed(timeout, logs, spans, |tp, record| {
            if let Some(count) = counts.get_mut(tp) {
                count.add(record.metadata, window);
            }
            Next::Record
        })?;

        // The records at the edges of what could be read tell whether the window reaches beyond them.
        let trimmed_starts = rows
            .iter()
            .filter_map(log_start)
            .filter(|start| start.offset.0 > 0);
        let edges = self.first_records(
            logs,
            trimmed_starts.chain(reading.held_back.iter().cloned()),
        )?;
        for held in &reading.held_back {
            if let Some(count) = counts.get_mut(&held.tp) {
                count.add_gap(CountGap::of_open_transaction(
                    edges.next_record(held),
                    window,
                ));
            }
        }
        for (row, count) in rows.iter().zip(counts.values_mut()) {
            if let (Ok(log), Some(start)) = (row.log, log_start(row)) {
                count.add_gap(CountGap::of_log_start(
                    log,
                    edges.next_record(&start),
                    window,
                ));
            }
            if let Some(&error) = reading.unfinished.get(&row.tp) {
                count.add_gap(Some(CountGap::Unreadable(error)));
            }
        }
        Ok(counts.into_values().collect())
    }
}

fn log_start(row: &LagRow) -> Option<Position> {
    Some(Position {
        tp: row.tp.clone(),
        offset: row.log_start()?,
    })
}
