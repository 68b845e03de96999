//! One group's part of an observation, and the measures that several rules share.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;

use super::window::{SampleIndex, SampledGroup};
use super::{Observation, StableEnds};
use crate::model::cluster::names::{Offset, Topic, TopicPartition};
use crate::model::group::snapshot::GroupLag;
use crate::model::group::{Group, Member};
use crate::model::history::{CommitHistory, History, SLOW_COMMIT_INTERVAL};
use crate::model::lag::LagRow;
use crate::model::lag::backlog::NextRecord;
use crate::model::time::elapsed;

/// Fewer offsets than this are not worth a conclusion.
pub const SIGNIFICANT: i64 = 100;
/// How far behind the producers a consumer that keeps up may be at the moment that it commits.
const IN_FLIGHT: Duration = Duration::from_secs(3);

pub struct ObservedGroup<'a> {
    pub observation: &'a Observation,
    /// The group as it was at the end of the window.
    pub group: &'a Group,
    pub sampled: &'a SampledGroup,
    pub history: Option<&'a History>,
    pub uses_manual_assignment: bool,
    /// The partitions of the topics that the group still reads, sorted.
    pub partitions: Vec<Partition<'a>>,
    /// The partitions of topics that have commits, and that no member reads any more.
    pub abandoned: Vec<Partition<'a>>,
    /// When each member last joined, as far as the history tells.
    joined_at: HashMap<&'a str, Timestamp>,
    /// The history does not tell who joined up to this time.
    joins_unknown_until: Option<Timestamp>,
}

pub struct Partition<'a> {
    pub row: &'a LagRow<'a>,
    pub history: Option<&'a CommitHistory>,
    /// The lag, or 0 if it holds only transaction markers and aborted records.
    pub backlog: i64,
    /// The age of the next unread record, if there is one and it could be read.
    pub age: Option<Duration>,
    /// Whether the next unread record was already there when the window began.
    pub has_waited: bool,
    /// Whether the commit changed within the window.
    pub moved: bool,
    /// How many offsets the log gained within the window.
    pub produced: i64,
    /// Whether the lowest lag in the window is more than what is produced between two commits.
    pub lag_matters: bool,
}

/// The partitions that one member owns, or those that no member owns.
pub struct Assignment<'p, 'a> {
    pub owner: Option<&'a Member>,
    pub partitions: Vec<&'p Partition<'a>>,
}

impl<'a> Partition<'a> {
    pub fn tp(&self) -> &'a TopicPartition {
        &self.row.tp
    }

    pub fn owner_id(&self) -> Option<&'a str> {
        self.row.owner.map(|owner| owner.id.as_str())
    }
}

impl<'a> ObservedGroup<'a> {
    pub fn new(observation: &'a Observation, lag: &'a GroupLag<'a>) -> Self {
        let mut observed = Self {
            observation,
            group: lag.group,
            sampled: observation.window.group(lag.group),
            history: observation.history_of(lag.group),
            uses_manual_assignment: observation.uses_manual_assignment(lag.group),
            partitions: Vec::new(),
            abandoned: Vec::new(),
            joined_at: HashMap::new(),
            joins_unknown_until: None,
        };
        for (time, rebalance) in observed.history.into_iter().flat_map(History::rebalances) {
            if !rebalance.compared {
                observed.joins_unknown_until = Some(time);
            }
            for member in &rebalance.joined {
                observed.joined_at.insert(&member.consumer_id, time);
            }
        }
        let partitions: Vec<_> = lag.rows.iter().map(|row| observed.measure(row)).collect();
        let abandoned = observed.abandoned_topics(&partitions);
        (observed.abandoned, observed.partitions) = partitions
            .into_iter()
            .partition(|partition| abandoned.contains(&partition.tp().topic));
        observed
    }

    fn measure(&self, row: &'a LagRow<'a>) -> Partition<'a> {
        let Observation {
            backlog, window, ..
        } = self.observation;
        let mut partition = Partition {
            row,
            history: self.commits_on(&row.tp),
            backlog: 0,
            age: None,
            has_waited: self.observation.has_waited(self.group, row),
            moved: self.sampled.has_moved(&row.tp),
            produced: 0,
            lag_matters: false,
        };
        if let (Some(first), Some(end)) = (
            window.log_at(&row.tp, self.sampled.first_sample),
            row.log_end(),
        ) {
            partition.produced = first.end.distance_to(end).max(0);
        }
        let next_record = backlog.of(row);
        if next_record != NextRecord::Nothing {
            partition.backlog = row.lag().unwrap_or(0).max(0);
            partition.age = backlog.age(next_record).ok();
        }
        partition.lag_matters = self.lag_matters(&partition);
        partition
    }

    fn lag_matters(&self, partition: &Partition) -> bool {
        if partition.backlog < SIGNIFICANT || self.has_reached_a_transaction(partition) {
            return false;
        }
        let lags = self
            .samples()
            .filter_map(|sample| self.lag_at(partition, sample));
        let lowest = lags.fold(partition.backlog, i64::min);
        let explained = if partition.moved {
            IN_FLIGHT + self.window() / self.samples().len() as u32
        } else if let Some(history) = partition.history
            && let Some(pause) = history.usual_pause()
        {
            // A commit may cover only what had arrived by the time of the commit before.
            let since_commit = self.ago(history.moved_at);
            if partition
                .age
                .is_some_and(|age| age < pause + since_commit.min(pause))
            {
                return false;
            }
            pause + since_commit.saturating_sub(self.window()).min(pause) + IN_FLIGHT
        } else {
            // Traffic comes in bursts, so a young backlog may only be waiting for a slow committer.
            let has_never_advanced = partition
                .history
                .is_some_and(|history| history.advances().is_empty());
            let is_young = partition
                .age
                .is_some_and(|age| age < SLOW_COMMIT_INTERVAL * 2);
            if is_young && !has_never_advanced {
                return false;
            }
            SLOW_COMMIT_INTERVAL + IN_FLIGHT
        };
        lowest >= SIGNIFICANT
            && lowest as f64 * self.window().as_secs_f64()
                >= partition.produced as f64 * explained.as_secs_f64()
    }

    /// Whether the group had read about all that a `read_committed` consumer could, at either end of
    /// the window.
    fn has_reached_a_transaction(&self, partition: &Partition) -> bool {
        let tp = partition.tp();
        let transactions = &self.observation.transactions;
        let has_reached = |commit: Option<Offset>, open: &StableEnds| match (commit, open.get(tp)) {
            (Some(commit), Some(&end)) => (0..SIGNIFICANT).contains(&commit.distance_to(end)),
            _ => false,
        };
        let first_commit = self.sampled.commit_at(tp, self.sampled.first_sample);
        has_reached(first_commit, &transactions.open_at_first)
            || has_reached(partition.row.offset(), &transactions.open_at_last)
    }

    fn lag_at(&self, partition: &Partition, sample: SampleIndex) -> Option<i64> {
        let log = self.observation.window.log_at(partition.tp(), sample)?;
        let commit = self.sampled.commit_at(partition.tp(), sample)?;
        Some(commit.distance_to(log.end))
    }

    fn abandoned_topics(&self, partitions: &[Partition<'a>]) -> BTreeSet<&'a Topic> {
        let assignments = self.group.members.iter().map(|member| &member.assignment);
        let mut read: BTreeSet<_> = assignments.flatten().map(|tp| &tp.topic).collect();
        // A topic loses its owners for a moment when the members that subscribe to it restart.
        let has_settled = self.sampled.was_always_stable && self.sampled.departures == 0;
        if !has_settled || read.is_empty() || self.group.has_unknown_owners() {
            return BTreeSet::new();
        }
        let moving = partitions.iter().filter(|partition| partition.moved);
        read.extend(moving.map(|partition| &partition.tp().topic));
        let topics = partitions.iter().map(|partition| &partition.tp().topic);
        topics.filter(|topic| !read.contains(topic)).collect()
    }

    /// Returns `None` for a partition that is abandoned, or that `--topic` leaves out.
    pub fn partition(&self, tp: &TopicPartition) -> Option<&Partition<'a>> {
        let found = self
            .partitions
            .binary_search_by(|partition| partition.tp().cmp(tp));
        Some(&self.partitions[found.ok()?])
    }

    /// The samples since the group was first seen.
    pub fn samples(&self) -> std::ops::Range<SampleIndex> {
        let window = &self.observation.window;
        window.samples_from(self.sampled.first_sample)
    }

    pub fn window(&self) -> Duration {
        self.observation.window.since(self.sampled.first_sample)
    }

    /// Returns how long before the end of the window something happened.
    pub fn ago(&self, time: Timestamp) -> Duration {
        elapsed(time, self.observation.backlog.read_at)
    }

    /// Returns the history, unless an open transaction hides its latest part.
    pub fn current_history(&self) -> Option<&'a History> {
        self.history
            .filter(|history| history.coverage.hidden_after.is_none())
    }

    /// Returns the history if it shows the group's progress. A share group keeps that elsewhere.
    pub fn commit_history(&self) -> Option<&'a History> {
        if self.group.is_share() {
            return None;
        }
        self.current_history()
    }

    pub fn commits_on(&self, tp: &TopicPartition) -> Option<&'a CommitHistory> {
        self.commit_history()?.commits.get(tp)
    }

    /// Returns for how long a member has been in the group, or `None` if it joined before all that
    /// is known.
    pub fn tenure(&self, member: &Member) -> Option<Duration> {
        if let Some(&sample) = self.sampled.joined_at.get(&member.id) {
            return Some(self.observation.window.since(sample));
        }
        let recorded = self.joined_at.get(member.id.as_str()).copied();
        let joined = recorded.max(self.joins_unknown_until)?;
        Some(self.ago(joined).max(self.window()))
    }

    pub fn assignments(&self) -> Vec<Assignment<'_, 'a>> {
        let mut by_owner = BTreeMap::new();
        for partition in &self.partitions {
            by_owner
                .entry(partition.owner_id())
                .or_insert_with(|| Assignment {
                    owner: partition.row.owner,
                    partitions: Vec::new(),
                })
                .partitions
                .push(partition);
        }
        by_owner.into_values().collect()
    }

    /// Whether the group's consumers work without being assigned partitions of their own.
    pub fn has_no_owners(&self) -> bool {
        self.uses_manual_assignment || self.group.is_share()
    }
}

pub fn total_backlog<'p, 'a: 'p>(partitions: impl IntoIterator<Item = &'p Partition<'a>>) -> i64 {
    partitions
        .into_iter()
        .map(|partition| partition.backlog)
        .fold(0, i64::saturating_add)
}

pub fn topic_partitions(partitions: &[&Partition]) -> Vec<TopicPartition> {
    partitions
        .iter()
        .map(|partition| partition.tp().clone())
        .collect()
}
