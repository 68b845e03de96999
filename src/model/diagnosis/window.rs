//! What changed while groups were sampled.
//!
//! Only the latest snapshot is kept whole. Thirty snapshots of thousands of groups would take
//! hundreds of megabytes, and most of what they hold does not change.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use litemap::LiteMap;

use crate::model::cluster::logs::LogRange;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::snapshot::Snapshot;
use crate::model::group::{Group, State};
use crate::model::lag::trend::MembershipChange;

/// The number of a sample, counted from 0.
pub type SampleIndex = usize;

pub struct Window {
    /// When each sample was taken, counted from the first.
    times: Vec<Duration>,
    latest: Snapshot,
    logs: HashMap<TopicPartition, Series<LogRange>>,
    groups: HashMap<GroupId, SampledGroup>,
}

/// A value when it was first seen, and at each sample that changed it.
pub struct Series<T>(Vec<(SampleIndex, T)>);

/// One group's part of a window.
pub struct SampledGroup {
    pub first_sample: SampleIndex,
    pub commits: LiteMap<TopicPartition, Series<Offset>>,
    /// The members that joined within the window, by id.
    pub joined_at: HashMap<String, SampleIndex>,
    pub joins: usize,
    pub departures: usize,
    /// How many members left that had joined within the window.
    pub brief_stays: usize,
    has_unseen_rejoin: bool,
    pub last_with_members: Option<SampleIndex>,
    pub was_always_stable: bool,
    pub was_always_rebalancing: bool,
    /// The last assignor that was named. A classic group names none while it rebalances.
    pub assignor: Option<String>,
}

impl Window {
    pub fn new(first: Snapshot) -> Self {
        let mut window = Self {
            times: Vec::new(),
            latest: Snapshot::default(),
            logs: HashMap::new(),
            groups: HashMap::new(),
        };
        window.push(Duration::ZERO, first);
        window
    }

    pub fn push(&mut self, elapsed: Duration, snapshot: Snapshot) {
        let sample = self.times.len();
        self.times.push(elapsed);
        for (tp, range) in &snapshot.logs.ranges {
            let Ok(range) = *range else { continue };
            match self.logs.get_mut(tp) {
                Some(series) => series.push(sample, range),
                None => _ = self.logs.insert(tp.clone(), Series::new(sample, range)),
            }
        }
        for group in &snapshot.groups {
            self.groups
                .entry(group.id.clone())
                .or_insert_with(|| SampledGroup::new(sample))
                .push(sample, self.latest.group(&group.id), group);
        }
        self.latest = snapshot;
    }

    pub fn latest(&self) -> &Snapshot {
        &self.latest
    }

    /// The group must be from the latest snapshot.
    pub fn group(&self, group: &Group) -> &SampledGroup {
        &self.groups[&group.id]
    }

    pub fn samples_from(&self, first: SampleIndex) -> Range<SampleIndex> {
        first..self.times.len()
    }

    pub fn between(&self, earlier: SampleIndex, later: SampleIndex) -> Duration {
        self.times[later] - self.times[earlier]
    }

    /// Returns the time from a sample to the end of the window.
    pub fn since(&self, sample: SampleIndex) -> Duration {
        self.between(sample, self.times.len() - 1)
    }

    pub fn log_at(&self, tp: &TopicPartition, sample: SampleIndex) -> Option<LogRange> {
        self.logs.get(tp)?.at(sample)
    }
}

impl<T: Copy + PartialEq> Series<T> {
    fn new(sample: SampleIndex, value: T) -> Self {
        Self(vec![(sample, value)])
    }

    fn push(&mut self, sample: SampleIndex, value: T) {
        if self.at(sample) != Some(value) {
            self.0.push((sample, value));
        }
    }

    /// Returns `None` for a sample from before the value was first seen.
    pub fn at(&self, sample: SampleIndex) -> Option<T> {
        let known = self.0.partition_point(|&(since, _)| since <= sample);
        Some(self.0[known.checked_sub(1)?].1)
    }
}

impl SampledGroup {
    fn new(first_sample: SampleIndex) -> Self {
        Self {
            first_sample,
            commits: LiteMap::new(),
            joined_at: HashMap::new(),
            joins: 0,
            departures: 0,
            brief_stays: 0,
            has_unseen_rejoin: false,
            last_with_members: None,
            was_always_stable: true,
            was_always_rebalancing: true,
            assignor: None,
        }
    }

    fn push(&mut self, sample: SampleIndex, before: Option<&Group>, group: &Group) {
        for (tp, commit) in group.commits.iter() {
            match self.commits.get_mut(tp) {
                Some(series) => series.push(sample, commit.offset),
                None => {
                    self.commits
                        .insert(tp.clone(), Series::new(sample, commit.offset));
                }
            }
        }
        if let Some(before) = before {
            self.note_membership(sample, before, group);
        }
        self.was_always_stable &= group.state == State::Stable;
        self.was_always_rebalancing &= group.state.is_rebalancing();
        if !group.members.is_empty() {
            self.last_with_members = Some(sample);
            if group.assignor.is_some() {
                self.assignor.clone_from(&group.assignor);
            }
        }
    }

    fn note_membership(&mut self, sample: SampleIndex, before: &Group, after: &Group) {
        let change = MembershipChange::between(before, after);
        // A KIP-848 member that is evicted may be back under the same id before the next sample.
        // Its leaving and its joining each raise the group's epoch.
        if let (Some(earlier), Some(later)) = (before.epochs, after.epochs)
            && later.group >= earlier.group.saturating_add(2)
            && change.joined.is_empty()
            && change.left.is_empty()
        {
            self.brief_stays += usize::from(self.has_unseen_rejoin);
            self.has_unseen_rejoin = true;
            self.joins += 1;
            self.departures += 1;
        }
        self.joins += change.joined.len();
        self.departures += change.left.len();
        for member in change.left {
            if self.joined_at.remove(&member.id).is_some() {
                self.brief_stays += 1;
            }
        }
        for member in change.joined {
            self.joined_at.insert(member.id, sample);
        }
    }

    pub fn commit_at(&self, tp: &TopicPartition, sample: SampleIndex) -> Option<Offset> {
        self.commits.get(tp)?.at(sample)
    }

    /// Returns the samples that showed a new commit on the partition.
    pub fn moves(&self, tp: &TopicPartition) -> impl Iterator<Item = SampleIndex> {
        let changes = self.commits.get(tp).map_or(&[][..], |series| &series.0);
        changes
            .iter()
            .map(|&(sample, _)| sample)
            .filter(|&sample| sample > self.first_sample)
    }

    pub fn has_moved(&self, tp: &TopicPartition) -> bool {
        self.moves(tp).next().is_some()
    }

    /// The sample after the last one with members may still show a leaving member's commit.
    pub fn moves_without_members(&self, tp: &TopicPartition) -> usize {
        let first_empty = self
            .last_with_members
            .map_or(self.first_sample, |last| last + 1);
        self.moves(tp)
            .filter(|&sample| sample > first_empty)
            .count()
    }

    pub fn kept_its_members(&self) -> bool {
        self.joins + self.departures == 0
    }
}
