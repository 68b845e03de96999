//! Decides which groups are in use. Nothing else can make a [`Cleared`].

use std::collections::HashMap;
use std::time::Duration;

use super::Admin;
use crate::kafka::Deadline;
use crate::model::change::plan::Plan;
use crate::model::cluster::names::GroupId;
use crate::model::group::error::{Activity, GroupError, GroupErrorKind};
use crate::model::group::{CommittedOffsets, Group};
use crate::model::time::show_duration;

const PROGRESS_TICK: Duration = Duration::from_millis(100);

/// The watch for consumers that assign their partitions manually. They leave their group Empty while
/// they run, and the coordinator does not protect them, so only their commits give them away.
#[derive(Default)]
pub struct CommitWatch {
    /// The commits of each group when the watch began, or `None` if nothing was watched.
    earlier: Option<HashMap<GroupId, CommittedOffsets>>,
}

impl CommitWatch {
    pub fn is_needed_for(group: &Group) -> bool {
        group.simple && group.exists()
    }

    fn starting_from<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let commits = groups
            .into_iter()
            .map(|group| (group.id.clone(), group.commits.clone()));
        Self {
            earlier: Some(commits.collect()),
        }
    }

    /// Returns the evidence that a group, as it was read after the watch, is in use.
    pub fn activity(&self, group: &Group) -> Option<Activity> {
        if let Some(joined) = Activity::joined(group) {
            return Some(joined);
        }
        match self.earlier.as_ref()?.get(&group.id) {
            Some(commits) => Activity::committing(group, commits),
            // A group that was not there before has made all of its commits during the watch.
            None => Activity::committing(group, &CommittedOffsets::new()),
        }
    }
}

impl Admin {
    /// Remembers the commits of the groups and waits for `settle`. The caller then reads them again.
    pub fn watch_commits<'a>(
        &self,
        groups: impl IntoIterator<Item = &'a Group>,
        settle: Duration,
    ) -> CommitWatch {
        let watch = CommitWatch::starting_from(groups);
        let task = format!(
            "Watching {} for consumers that assign partitions by hand",
            show_duration(settle)
        );
        self.pause(&task, settle);
        watch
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

/// A group as it was just read, and what is to be done to it.
pub struct Candidate {
    pub group: Group,
    pub plan: Result<Plan, GroupErrorKind>,
}

impl Candidate {
    pub fn needs_watching(&self) -> bool {
        CommitWatch::is_needed_for(&self.group)
            && self.plan.as_ref().is_ok_and(Plan::has_pending_write)
    }
}

/// Plans whose groups showed no sign of use.
pub struct Cleared(Vec<Plan>);

impl Cleared {
    pub fn plans(&self) -> &[Plan] {
        &self.0
    }

    pub fn plans_mut(&mut self) -> &mut [Plan] {
        &mut self.0
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.0
    }
}

pub struct Clearance {
    pub cleared: Cleared,
    /// The plans of active groups, which may be shown but not carried out.
    pub withheld: Vec<Plan>,
    pub failures: Vec<GroupError>,
}

pub fn judge(candidates: Vec<Candidate>, watch: &CommitWatch) -> Clearance {
    let mut clearance = Clearance {
        cleared: Cleared(Vec::new()),
        withheld: Vec::new(),
        failures: Vec::new(),
    };
    for Candidate { group, plan } in candidates {
        let kind = match (watch.activity(&group), plan) {
            (None, Ok(plan)) => {
                clearance.cleared.0.push(plan);
                continue;
            }
            (None, Err(kind)) => kind,
            (Some(activity), plan) => {
                clearance.withheld.extend(plan);
                GroupErrorKind::Active(activity)
            }
        };
        clearance.failures.push(GroupError {
            group: group.id,
            kind,
        });
    }
    clearance
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::error::KafkaError;
    use crate::model::group::State;
    use crate::model::testing::{group, member};

    fn clears(group: Group, watch: &CommitWatch) -> bool {
        let plan = Ok(Plan::new(&group, Vec::new()));
        let clearance = judge(vec![Candidate { group, plan }], watch);
        clearance.failures.is_empty()
    }

    #[test]
    fn only_a_group_known_to_be_idle_is_cleared() {
        use State::*;
        let unwatched = &CommitWatch::default();
        for state in [
            Stable,
            PreparingRebalance,
            CompletingRebalance,
            Reconciling,
            Unknown,
            Empty,
            Dead,
        ] {
            let group = Group {
                state,
                ..group(&[])
            };
            assert_eq!(
                clears(group, unwatched),
                matches!(state, Empty | Dead),
                "{state}"
            );
        }
        let mut joined = group(&[]);
        joined.members.push(member("m", &[]));
        assert!(!clears(joined, unwatched));
        let mut undescribed = group(&[]);
        undescribed.undescribed = Some(KafkaError::UnreadableAssignment);
        assert!(!clears(undescribed, unwatched));
    }

    #[test]
    fn a_commit_during_the_watch_refuses_the_group() {
        let watch = &CommitWatch::starting_from([&group(&[("t", 0, 5)])]);
        assert!(clears(group(&[("t", 0, 5)]), watch));
        assert!(!clears(group(&[("t", 0, 6)]), watch));
        assert!(!clears(group(&[("t", 0, 5), ("u", 0, 0)]), watch));
        let mut newcomer = group(&[("t", 0, 5)]);
        newcomer.id = "new".into();
        assert!(!clears(newcomer, watch));
    }
}
