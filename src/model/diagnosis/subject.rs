//! One group's part of an observation, and the measures that several rules share.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Observation;
use crate::model::cluster::names::{Topic, TopicPartition};
use crate::model::group::snapshot::GroupLag;
use crate::model::group::{Group, State};
use crate::model::history::{CommitHistory, History};
use crate::model::lag::LagRow;
use crate::model::lag::backlog::Unread;
use crate::model::lag::trend::{Movement, find};

/// Fewer offsets than this are not worth a conclusion.
pub const SIGNIFICANT: i64 = 100;
/// How far behind the producers a consumer that keeps up may be at the moment that it commits.
const IN_FLIGHT: Duration = Duration::from_secs(3);
/// Kafka Connect's commit interval, the longest of the common defaults.
pub const SLOW_COMMIT_INTERVAL: Duration = Duration::from_secs(60);

pub struct GroupSample<'a> {
    pub elapsed: Duration,
    pub lag: GroupLag<'a>,
}

pub struct ObservedGroup<'a> {
    pub observation: &'a Observation,
    /// The group as it was at the end of the window.
    pub group: &'a Group,
    /// The samples that hold the group. The last sample of the observation is always among them.
    pub series: Vec<GroupSample<'a>>,
    pub history: Option<&'a History>,
    /// Topics with commits that the members no longer read.
    pub abandoned: BTreeSet<Topic>,
}

impl<'a> ObservedGroup<'a> {
    pub fn new(observation: &'a Observation, group: &'a Group) -> Self {
        let series = observation.samples.iter().filter_map(|sample| {
            Some(GroupSample {
                elapsed: sample.elapsed,
                lag: sample.snapshot.lag_of(sample.snapshot.group(&group.id)?),
            })
        });
        let history = observation
            .histories
            .get(&group.id)
            .and_then(|history| history.as_ref().ok());
        let mut subject = Self {
            observation,
            group,
            series: series.collect(),
            history,
            abandoned: BTreeSet::new(),
        };
        subject.abandoned = subject.abandoned_topics();
        subject
    }

    fn abandoned_topics(&self) -> BTreeSet<Topic> {
        let members = self.series.iter().flat_map(|seen| &seen.lag.group.members);
        let read: BTreeSet<_> = members
            .flat_map(|member| &member.assignment)
            .map(|tp| &tp.topic)
            .collect();
        if self.group.state != State::Stable || read.is_empty() {
            return BTreeSet::new();
        }
        let moving: BTreeSet<_> = self
            .group
            .commits
            .keys()
            .filter(|tp| self.moved(tp))
            .map(|tp| &tp.topic)
            .collect();
        let topics = self.rows().iter().map(|row| &row.tp.topic);
        topics
            .filter(|topic| !read.contains(topic) && !moving.contains(topic))
            .cloned()
            .collect()
    }

    pub fn first(&self) -> &GroupLag<'a> {
        &self.series[0].lag
    }

    pub fn rows(&self) -> &[LagRow<'a>] {
        &self.series[self.series.len() - 1].lag.rows
    }

    /// The rows of the topics that the group still reads.
    pub fn current_rows(&self) -> impl Iterator<Item = &LagRow<'a>> {
        self.rows()
            .iter()
            .filter(|row| !self.abandoned.contains(&row.tp.topic))
    }

    pub fn window(&self) -> Duration {
        self.series[self.series.len() - 1].elapsed - self.series[0].elapsed
    }

    /// Whether the commit on a partition changed within the window.
    pub fn moved(&self, tp: &TopicPartition) -> bool {
        let offset = |group: &Group| group.commits.get(tp).map(|commit| commit.offset);
        self.series
            .iter()
            .any(|seen| offset(seen.lag.group) != offset(self.group))
    }

    pub fn unread(&self, row: &LagRow) -> Unread {
        self.observation.backlog.of(row)
    }

    /// Returns the lag of a row, or 0 if it holds only transaction markers and aborted records.
    pub fn backlog(&self, row: &LagRow) -> i64 {
        row.lag()
            .filter(|_| self.unread(row) != Unread::Nothing)
            .unwrap_or(0)
            .max(0)
    }

    pub fn backlog_of<'r>(&self, rows: impl IntoIterator<Item = &'r LagRow<'r>>) -> i64 {
        rows.into_iter()
            .map(|row| self.backlog(row))
            .fold(0, i64::saturating_add)
    }

    /// Returns the history, unless an open transaction hides its latest commits.
    pub fn commit_history(&self) -> Option<&'a History> {
        self.history
            .filter(|history| history.coverage.hidden_after.is_none())
    }

    pub fn commits_on(&self, tp: &TopicPartition) -> Option<&'a CommitHistory> {
        self.commit_history()?.commits.get(tp)
    }

    /// Whether a row's lowest lag in the window is more than what is produced between two commits.
    pub fn lag_matters(&self, row: &LagRow) -> bool {
        let lags = self
            .series
            .iter()
            .filter_map(|seen| find(&seen.lag.rows, row)?.lag());
        let lowest = lags.fold(self.backlog(row), i64::min);
        if lowest < SIGNIFICANT {
            return false;
        }
        let commit_interval = self
            .commits_on(&row.tp)
            .and_then(CommitHistory::commit_interval);
        let age = self.observation.backlog.time_lag(row).ok();
        let explained = match commit_interval {
            _ if self.moved(&row.tp) => IN_FLIGHT + self.window() / self.series.len() as u32,
            Some(commit_interval) if age.is_some_and(|age| age < commit_interval * 2) => {
                return false;
            }
            Some(commit_interval) => commit_interval * 2 + IN_FLIGHT,
            None => SLOW_COMMIT_INTERVAL + IN_FLIGHT,
        };
        let produced =
            Movement::between(&self.first().rows, [row]).map_or(0, |moved| moved.produced);
        lowest as f64 * self.window().as_secs_f64() >= produced as f64 * explained.as_secs_f64()
    }
}

pub fn percent(part: i64, whole: i64) -> String {
    format!("{:.0}%", part as f64 * 100.0 / whole as f64)
}
