//! Watches groups for a while, and gathers what a diagnosis needs besides.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{Admin, Query, ScanLimit};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::TopicPartition;
use crate::model::diagnosis::{Observation, RECENT, Sample};
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::backlog::{Position, Unread};
use crate::model::lag::trend::Trend;
use crate::model::time::show_duration;

const STEPS: u32 = Trend::STEPS as u32;
const SHORTEST_STEP: Duration = Duration::from_millis(100);
const WORTH_ANNOUNCING: Duration = Duration::from_secs(3);

impl Admin {
    /// The snapshot `first` must have been taken just now, because it begins the window.
    pub fn observe(
        &mut self,
        query: &Query,
        first: Snapshot,
        window: Duration,
    ) -> Result<Observation> {
        let began = Instant::now();
        let mut observation = Observation::default();
        let open_at_first = self.open_transactions(&first.logs, &mut observation.unreadable)?;
        observation.samples = self.sample(query, first, began, window)?;

        let latest = &observation.samples[observation.samples.len() - 1].snapshot;
        let logs = &latest.logs;
        let open_at_last = self.open_transactions(logs, &mut observation.unreadable)?;
        observation.backlog = self.backlog(logs, &latest.lag())?;
        let still_open = self.first_records(logs, &open_at_first & &open_at_last)?;
        for (position, unread) in observation.backlog.first.iter().chain(&still_open.first) {
            if let Unread::Unreadable(error) = unread {
                observation.unreadable.insert(position.tp.clone(), *error);
            }
        }
        for (position, first) in still_open.first {
            observation.open_transactions.insert(position.tp, first);
        }

        let since = Timestamp::now() - RECENT;
        for (tp, start) in self.offsets_since(since, logs, readable_partitions(logs))? {
            let added = start.and_then(|start| Ok(start.distance_to(logs.range(&tp)?.end)));
            if let Err(error) = added {
                observation.unreadable.insert(tp.clone(), error);
            }
            observation.traffic.insert(tp, added);
        }
        let groups: Vec<_> = latest.groups.iter().map(|group| &group.id).collect();
        observation.histories = self.histories(&groups, latest, since, ScanLimit::Bounded)?;
        Ok(observation)
    }

    /// A reading that fails is left out, unless it was to be the last.
    fn sample(
        &mut self,
        query: &Query,
        first: Snapshot,
        began: Instant,
        window: Duration,
    ) -> Result<Vec<Sample>> {
        if window >= WORTH_ANNOUNCING {
            self.progress
                .announce(&format!("Sampling for {}.", show_duration(window)));
        }
        let step = (window / STEPS).max(SHORTEST_STEP);
        let mut elapsed = Duration::ZERO;
        let mut samples = vec![Sample {
            elapsed,
            snapshot: first,
        }];
        while elapsed < window {
            std::thread::sleep(step.min(window.saturating_sub(began.elapsed())));
            let snapshot = self.snapshot(query);
            elapsed = began.elapsed();
            match snapshot {
                Ok(snapshot) => samples.push(Sample { elapsed, snapshot }),
                Err(error) if elapsed >= window => return Err(error),
                Err(_) => {}
            }
        }
        Ok(samples)
    }

    /// Returns the last stable offset of each partition on which a transaction is open.
    fn open_transactions(
        &mut self,
        logs: &Logs,
        unreadable: &mut BTreeMap<TopicPartition, KafkaError>,
    ) -> Result<BTreeSet<Position>> {
        let mut open = BTreeSet::new();
        for (tp, stable_end) in self.stable_ends(logs, readable_partitions(logs))? {
            match stable_end {
                Ok(offset) if logs.range(&tp).is_ok_and(|log| offset < log.end) => {
                    open.insert(Position { tp, offset });
                }
                Ok(_) => {}
                Err(error) => {
                    unreadable.insert(tp, error);
                }
            }
        }
        Ok(open)
    }
}

/// The other partitions are reported as unavailable, and need no second complaint.
fn readable_partitions(logs: &Logs) -> Vec<TopicPartition> {
    let readable = logs.ranges.iter().filter(|(_, range)| range.is_ok());
    readable.map(|(tp, _)| tp.clone()).collect()
}
