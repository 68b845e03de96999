//! Watches groups for a while, and gathers what a diagnosis needs besides.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::offsets_topic::OffsetsTopic;
use super::{Admin, Query, ScanLimit};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::diagnosis::{
    Observation, PendingCommits, RECENT, StableEnds, Window, unfinished_partitions,
};
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::backlog::NextRecord;
use crate::model::lag::trend::Trend;
use crate::model::time::show_duration;

const STEPS: u32 = Trend::STEPS as u32;
const SHORTEST_STEP: Duration = Duration::from_millis(100);
const WORTH_ANNOUNCING: Duration = Duration::from_secs(3);

type Unreadable = BTreeMap<TopicPartition, KafkaError>;
/// Each group's partitions are sorted.
type PartitionsByGroup = BTreeMap<GroupId, Vec<TopicPartition>>;

impl Admin {
    /// The snapshot `first` must have been taken just now, because it begins the window.
    pub fn observe(
        &mut self,
        query: &Query,
        first: Snapshot,
        length: Duration,
    ) -> Result<Observation> {
        let began = Instant::now();
        let mut unreadable = Unreadable::new();
        let open_at_first = self.open_stable_ends(&first.logs, &mut unreadable)?;
        let pending =
            self.pending_commits(&unfinished_partitions(&first.lag()), &mut unreadable)?;

        let mut observation = Observation::new(self.sample(query, first, began, length)?);
        observation.transactions.open_at_first = open_at_first;
        observation.unreadable = unreadable;
        self.read_logs(&mut observation)?;
        let latest = observation.window.latest();
        let groups: Vec<_> = latest.groups.iter().map(|group| &group.id).collect();
        let since = Timestamp::now() - RECENT;
        observation.histories = self.histories(&groups, latest, since, ScanLimit::Bounded)?;
        self.confirm_pending_commits(&mut observation, pending)?;
        self.read_settings_and_holders(&mut observation)?;
        Ok(observation)
    }

    /// A reading that fails is left out, unless it was to be the last.
    fn sample(
        &mut self,
        query: &Query,
        first: Snapshot,
        began: Instant,
        length: Duration,
    ) -> Result<Window> {
        if length >= WORTH_ANNOUNCING {
            self.progress
                .announce(&format!("Sampling for {}.", show_duration(length)));
        }
        let step = (length / STEPS).max(SHORTEST_STEP);
        let mut window = Window::new(first);
        let mut elapsed = Duration::ZERO;
        while elapsed < length {
            std::thread::sleep(step.min(length.saturating_sub(began.elapsed())));
            let snapshot = self.snapshot(query);
            elapsed = began.elapsed();
            match snapshot {
                Ok(snapshot) => window.push(elapsed, snapshot),
                Err(error) if elapsed >= length => return Err(error),
                Err(_) => {}
            }
        }
        Ok(window)
    }

    /// Reads the open transactions, the next unread records and the last hour's traffic.
    fn read_logs(&mut self, observation: &mut Observation) -> Result<()> {
        let latest = observation.window.latest();
        let logs = &latest.logs;
        let unreadable = &mut observation.unreadable;
        observation.transactions.open_at_last = self.open_stable_ends(logs, unreadable)?;

        observation.backlog = self.backlog(logs, &latest.lag())?;
        for (position, next_record) in &observation.backlog.first {
            if let NextRecord::Unreadable(error) = next_record {
                unreadable.insert(position.tp.clone(), *error);
            }
        }

        let since = Timestamp::now() - RECENT;
        for (tp, start) in self.offsets_since(since, logs, readable_partitions(logs))? {
            let added = start.and_then(|start| Ok(start.distance_to(logs.range(&tp)?.end)));
            if let Err(error) = added {
                unreadable.insert(tp.clone(), error);
            }
            observation.traffic.insert(tp, added);
        }
        Ok(())
    }

    fn open_stable_ends(&mut self, logs: &Logs, unreadable: &mut Unreadable) -> Result<StableEnds> {
        let mut open = StableEnds::new();
        for (tp, stable_end) in self.stable_ends(logs, readable_partitions(logs))? {
            match stable_end {
                Ok(offset) if logs.range(&tp).is_ok_and(|log| offset < log.end) => {
                    open.insert(tp, offset);
                }
                Ok(_) => {}
                Err(error) => {
                    unreadable.insert(tp, error);
                }
            }
        }
        Ok(open)
    }

    /// Returns those of the partitions whose commit is part of an open transaction.
    fn pending_commits(
        &mut self,
        asked: &PartitionsByGroup,
        unreadable: &mut Unreadable,
    ) -> Result<PartitionsByGroup> {
        let deadline = self.deadline();
        let mut pending = PartitionsByGroup::new();
        for (group, answer) in self.client(deadline)?.pending_commits(asked, deadline) {
            match answer {
                Ok(partitions) if !partitions.is_empty() => _ = pending.insert(group, partitions),
                // A broker without `require_stable` makes no consumer wait for a pending commit.
                Ok(_) | Err(KafkaError::NoSuchGroup | KafkaError::Unsupported) => {}
                Err(error) => unreadable.extend(asked[&group].iter().map(|tp| (tp.clone(), error))),
            }
        }
        Ok(pending)
    }

    /// A transactional consumer often has a commit pending. It is the same one as at the start of
    /// the window only if the commit has not moved since.
    fn confirm_pending_commits(
        &mut self,
        observation: &mut Observation,
        mut pending: PartitionsByGroup,
    ) -> Result<()> {
        let window = &observation.window;
        pending.retain(|id, partitions| {
            let Some(group) = window.latest().group(id) else {
                return false;
            };
            partitions.retain(|tp| !window.group(group).has_moved(tp));
            !partitions.is_empty()
        });
        let pending = self.pending_commits(&pending, &mut observation.unreadable)?;
        if pending.is_empty() {
            return Ok(());
        }
        let deadline = self.deadline();
        let offsets_topic = OffsetsTopic::describe(self.client(deadline)?, deadline);
        for (group, partitions) in pending {
            // A history that could be read shows both the permission and that the hash is Kafka's.
            let stored_in = match (&offsets_topic, observation.histories.get(&group)) {
                (Ok(topic), Some(Ok(_))) => Some(topic.partition_of(&group)),
                _ => None,
            };
            let commits = PendingCommits {
                partitions,
                stored_in,
            };
            observation
                .transactions
                .pending_commits
                .insert(group, commits);
        }
        Ok(())
    }

    /// These take permissions of their own, so they are asked for only where they can matter.
    fn read_settings_and_holders(&mut self, observation: &mut Observation) -> Result<()> {
        let groups = observation.window.latest().lag();
        let mut waiting = observation.partitions_with_waiting_records(&groups);
        let partitions = observation.blocking_partitions(&groups);

        let deadline = self.deadline();
        let client = self.client(deadline)?;
        let topics = waiting.iter().map(|tp| tp.topic.clone()).collect();
        observation.retention = client.retention(topics, deadline);
        waiting.retain(|tp| {
            observation.retention[&tp.topic].is_ok_and(|limits| limits.size.is_some())
        });
        observation.log_sizes =
            client.log_sizes(&observation.latest().logs.topics, waiting, deadline);

        let names = partitions.iter().map(|tp| tp.topic.clone()).collect();
        let leaders = client.topics(names, deadline);
        let mut by_partition = client.open_transactions(&leaders, partitions, deadline);
        for (tp, transactions) in &mut by_partition {
            // Only the oldest transaction of a data partition holds its readers back.
            if let Ok(transactions) = transactions
                && tp.topic.as_str() != Topic::OFFSETS
            {
                transactions.truncate(1);
            }
        }
        let transactions = by_partition.values().flatten().flatten();
        let producers = transactions.map(|open| open.producer).collect();
        observation.transactions.ids = client.transactional_ids(producers, deadline);
        observation.transactions.by_partition = by_partition;
        Ok(())
    }
}

/// The other partitions are reported as unavailable, and need no second complaint.
fn readable_partitions(logs: &Logs) -> Vec<TopicPartition> {
    let readable = logs.ranges.iter().filter(|(_, range)| range.is_ok());
    readable.map(|(tp, _)| tp.clone()).collect()
}
