//! Watches groups for a while, and gathers what a diagnosis needs besides.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{Admin, Query, ScanLimit};
use crate::model::diagnosis::{Observation, RECENT, Sample};
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::backlog::Position;
use crate::model::lag::trend::Trend;
use crate::model::time::show_duration;

const STEPS: u32 = Trend::STEPS as u32;
const SHORTEST_STEP: Duration = Duration::from_millis(100);
const WORTH_ANNOUNCING: Duration = Duration::from_secs(3);

impl Admin {
    /// `first` was taken just now, and begins the window.
    pub fn observe(
        &mut self,
        query: &Query,
        first: Snapshot,
        window: Duration,
    ) -> Result<Observation> {
        let began = Instant::now();
        let open_at_first = self.open_transactions(&first)?;
        let mut observation = Observation::default();
        observation.samples.push(Sample {
            elapsed: Duration::ZERO,
            snapshot: first,
        });
        if window >= WORTH_ANNOUNCING {
            self.progress
                .announce(&format!("Sampling for {}.", show_duration(window)));
        }
        let step = (window / STEPS).max(SHORTEST_STEP);
        while observation
            .samples
            .last()
            .is_some_and(|last| last.elapsed < window)
        {
            std::thread::sleep(step.min(window.saturating_sub(began.elapsed())));
            match self.snapshot(query) {
                Ok(snapshot) => observation.samples.push(Sample {
                    elapsed: began.elapsed(),
                    snapshot,
                }),
                Err(error) if began.elapsed() >= window => return Err(error),
                Err(_) => {}
            }
        }

        let latest = observation.latest();
        let (logs, since) = (&latest.logs, Timestamp::now() - RECENT);
        let still_open = &open_at_first & &self.open_transactions(latest)?;
        let backlog = self.backlog(logs, &latest.lag())?;
        let open_transactions = self.first_records(logs, still_open)?.first;
        let starts = self.offsets_since(since, logs, logs.ranges.keys().cloned().collect())?;
        let traffic = starts.into_iter().map(|(tp, start)| {
            let added = logs
                .range(&tp)
                .and_then(|log| Ok(start?.distance_to(log.end)));
            (tp, added)
        });
        let groups: Vec<_> = latest.groups.iter().map(|group| &group.id).collect();
        Ok(Observation {
            backlog,
            open_transactions: open_transactions
                .into_iter()
                .map(|(position, first)| (position.tp, first))
                .collect(),
            traffic: traffic.collect(),
            histories: self.histories(&groups, since, ScanLimit::Bounded)?,
            ..observation
        })
    }

    /// Where the oldest open transaction begins, on each partition that has one.
    fn open_transactions(&mut self, snapshot: &Snapshot) -> Result<BTreeSet<Position>> {
        let logs = &snapshot.logs;
        let ends = self.stable_ends(logs, logs.ranges.keys().cloned().collect())?;
        let open = ends.into_iter().filter_map(|(tp, end)| {
            let offset = end
                .ok()
                .filter(|&end| logs.range(&tp).is_ok_and(|log| end < log.end))?;
            Some(Position { tp, offset })
        });
        Ok(open.collect())
    }
}
