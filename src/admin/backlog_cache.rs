//! Reads time lags again and again without fetching the same records each time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Admin;
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::backlog::{Backlog, NextRecord, Position};

/// Compaction can remove the record at a position, so records are fetched afresh this often.
const LIFETIME: Duration = Duration::from_secs(60);

pub struct BacklogCache {
    /// The first record at each position of the previous reading.
    records: HashMap<Position, NextRecord>,
    cleared_at: Instant,
}

impl BacklogCache {
    pub fn read(&mut self, admin: &mut Admin, snapshot: &Snapshot) -> Result<Backlog> {
        if self.cleared_at.elapsed() > LIFETIME {
            self.records.clear();
            self.cleared_at = Instant::now();
        }
        let mut known = Vec::new();
        let mut wanted = Vec::new();
        for lag in snapshot.lag() {
            for position in lag.rows.iter().filter_map(Position::of) {
                let log = snapshot.logs.range(&position.tp);
                if !log.is_ok_and(|log| position.offset < log.end) {
                    continue;
                }
                if let Some(&record) = self.records.get(&position) {
                    known.push((position, record));
                } else {
                    wanted.push(position);
                }
            }
        }
        let mut backlog = admin.first_records(&snapshot.logs, wanted)?;
        backlog.first.extend(known);

        self.records.clear();
        for (position, &next_record) in &backlog.first {
            if let NextRecord::Record(_) = next_record {
                self.records.insert(position.clone(), next_record);
            }
        }
        Ok(backlog)
    }
}

impl Default for BacklogCache {
    fn default() -> Self {
        Self {
            records: HashMap::new(),
            cleared_at: Instant::now(),
        }
    }
}
