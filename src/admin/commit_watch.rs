//! The guard's watch for consumers with manual assignment. They leave their group Empty while they
//! run, and the coordinator does not protect them, so only their commits give them away.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use super::cleared_groups::ClearedGroups;
use super::offsets_topic::{ScanEnds, ScanStart};
use crate::kafka::{Deadline, ReadTimeout};
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::error::Activity;
use crate::model::group::{CommittedOffsets, Group};
use crate::model::history::decode::Key;
use crate::model::history::recent_commits::RecentCommits;
use crate::model::time::show_duration;

/// How far to look back, in multiples of `--settle`. A running consumer has a commit in the first
/// period, but one that sends no leader epoch takes three commits to tell from a tool.
const LOOK_BACKS: [u32; 2] = [1, 3];
const PROGRESS_TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct CommitWatch {
    /// The commits of each group when the watch began, or `None` if nothing was watched.
    earlier: Option<HashMap<GroupId, CommittedOffsets>>,
    updated_at: Timestamp,
    settle: Duration,
    /// Where the offsets topic ended at `updated_at`.
    scanned: ScanEnds,
    /// The partitions for which the offsets topic has a commit from during the watch. A consumer
    /// that is caught up repeats its offsets, which OffsetFetch does not show.
    recorded: HashMap<GroupId, Vec<TopicPartition>>,
}

impl CommitWatch {
    /// Remembers the commits of the groups, for [`CommitWatch::activity`] to compare with.
    pub(super) fn starting_from<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let commits = groups
            .into_iter()
            .map(|group| (group.id.clone(), group.commits.clone()));
        Self {
            earlier: Some(commits.collect()),
            updated_at: Timestamp::now(),
            ..Self::default()
        }
    }

    /// Returns the evidence that a group, as it was read after the watch, is in use.
    pub fn activity(&self, group: &Group) -> Option<Activity> {
        if let Some(joined) = Activity::joined(group) {
            return Some(joined);
        }
        let moved = match self.earlier.as_ref()?.get(&group.id) {
            Some(commits) => Activity::committing(group, commits),
            // A group that was not there before has made all of its commits during the watch.
            None => Activity::committing(group, &CommittedOffsets::new()),
        };
        let recorded = self.recorded.get(&group.id).cloned();
        moved.or(recorded.map(Activity::Committing))
    }
}

impl Admin {
    /// Whether a consumer with manual assignment may be using any of these groups without members.
    pub fn needs_watch(&mut self, groups: &[&Group], settle: Duration) -> Result<bool> {
        // Only members can move a share group's offsets.
        let mut groups = groups.to_vec();
        groups.retain(|group| group.exists() && !group.is_share());
        if groups.iter().any(|group| group.simple) {
            return Ok(true);
        }
        if groups.is_empty() || settle.is_zero() {
            return Ok(false);
        }
        let cleared = ClearedGroups::load(&self.cluster()?, settle);
        // The guard has already judged the commits from before it last cleared a group, and they are
        // often kcg's own.
        let cleared_at = |group: &Group| cleared.cleared_at(group);
        for multiple in LOOK_BACKS {
            let start = ScanStart::Last(settle * multiple);
            // A look back that takes longer than the watch would save nothing.
            let recent = self.recent_commits(&groups, start, cleared_at, settle)?;
            let mut undecided = Vec::new();
            for group in groups {
                match recent.get(&group.id) {
                    None if cleared_at(group).is_none() => return Ok(true),
                    Some(commits) if commits.may_be_from_a_consumer() => return Ok(true),
                    Some(commits) if commits.may_have_earlier_commits() => undecided.push(group),
                    _ => {}
                }
            }
            if undecided.is_empty() {
                break;
            }
            groups = undecided;
        }
        Ok(false)
    }

    /// Notes where the groups stand, for [`Admin::update_watch`] to compare with.
    pub fn begin_watch(&mut self, groups: &[&Group], settle: Duration) -> Result<CommitWatch> {
        let mut watch = CommitWatch {
            settle,
            ..CommitWatch::starting_from(groups.iter().copied())
        };
        self.commits_since_last_scan(&mut watch, groups)?;
        Ok(watch)
    }

    /// Begins a watch and waits for `settle`. The caller then reads the groups again, and calls
    /// [`Admin::end_watch`].
    pub fn watch_commits(&mut self, groups: &[&Group], settle: Duration) -> Result<CommitWatch> {
        let watch = self.begin_watch(groups, settle)?;
        let task = format!(
            "Watching {} for consumers with manual assignment",
            show_duration(settle)
        );
        self.pause(&task, settle);
        Ok(watch)
    }

    /// Adds what the offsets topic shows, and takes out what other runs of kcg wrote meanwhile.
    pub fn update_watch(&mut self, watch: &mut CommitWatch, groups: &[&Group]) -> Result<()> {
        if watch.earlier.is_none() {
            return Ok(());
        }
        let since = std::mem::replace(&mut watch.updated_at, Timestamp::now());
        let cleared = ClearedGroups::load(&self.cluster()?, watch.settle);
        let recent = self.commits_since_last_scan(watch, groups)?;
        for &group in groups {
            if cleared.cleared_at(group) > Some(since) {
                let earlier = watch.earlier.get_or_insert_default();
                earlier.insert(group.id.clone(), group.commits.clone());
            } else if let Some(partitions) = recent.get(&group.id).map(RecentCommits::partitions)
                && !partitions.is_empty()
            {
                watch.recorded.insert(group.id.clone(), partitions);
            }
        }
        Ok(())
    }

    /// Updates the watch, and remembers the groups that it has cleared.
    pub fn end_watch(&mut self, watch: &mut CommitWatch, groups: &[&Group]) -> Result<()> {
        self.update_watch(watch, groups)?;
        let cleared = ClearedGroups::load(&self.cluster()?, watch.settle);
        let unused = groups
            .iter()
            .filter(|group| watch.activity(group).is_none());
        cleared.save(unused.map(|group| (&group.id, &group.commits)));
        // If the watch goes on, its own entries must not pass for those of another run.
        watch.updated_at = Timestamp::now();
        Ok(())
    }

    /// The first call finds nothing, and only notes where the offsets topic ends.
    fn commits_since_last_scan<'a>(
        &mut self,
        watch: &mut CommitWatch,
        groups: &[&'a Group],
    ) -> Result<HashMap<&'a GroupId, RecentCommits>> {
        let start = ScanStart::Resume(&mut watch.scanned);
        self.recent_commits(groups, start, |_| None, self.timeout)
    }

    /// Leaves out the groups whose records cannot be read within `timeout`.
    fn recent_commits<'a>(
        &mut self,
        groups: &[&'a Group],
        start: ScanStart,
        counts_after: impl Fn(&Group) -> Option<Timestamp>,
        timeout: Duration,
    ) -> Result<HashMap<&'a GroupId, RecentCommits>> {
        let mut by_name = HashMap::new();
        for group in groups {
            let commits = RecentCommits::default();
            by_name.insert(group.id.as_str(), (counts_after(group), commits));
        }
        let ids: Vec<_> = groups.iter().map(|group| &group.id).collect();
        let timeout = ReadTimeout::Until(self.deadline().at_most(timeout));
        let outcomes = self.scan_offsets_topic(&ids, start, timeout, |record| {
            if let Some(key) = record.key.and_then(Key::read)
                && let Some((counts_after, commits)) = by_name.get_mut(key.group)
                && record.metadata.time > *counts_after
            {
                commits.record(&key.entry(record.value));
            }
        })?;
        let mut recent = HashMap::new();
        for (id, outcome) in ids.into_iter().zip(outcomes) {
            if let (Ok(()), Some((_, commits))) = (outcome, by_name.remove(id.as_str())) {
                recent.insert(id, commits);
            }
        }
        Ok(recent)
    }

    /// Shows `task` as the work in progress meanwhile.
    pub(super) fn pause(&self, task: &str, duration: Duration) {
        let end = Deadline::after(duration);
        while !end.has_passed() {
            self.progress.working(task, 0, 0);
            std::thread::sleep(end.remaining().min(PROGRESS_TICK));
        }
        self.progress.idle();
    }
}
