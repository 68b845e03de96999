//! Decides which groups may be changed. Nothing else can make a [`Cleared`].

use std::collections::HashMap;

use crate::model::change::plan::Plan;
use crate::model::cluster::names::GroupId;
use crate::model::group::error::{Activity, GroupError, GroupErrorKind};
use crate::model::group::{CommittedOffsets, Group};

/// A group as it was just read, and what is to be done to it.
pub struct Candidate {
    pub group: Group,
    pub plan: Result<Plan, GroupErrorKind>,
}

impl Candidate {
    /// Consumers that assign partitions by hand leave their group Empty while they run, and the
    /// broker does not protect them. Only their commits give them away.
    pub fn needs_watching(&self) -> bool {
        self.group.simple
            && self.group.exists()
            && self.plan.as_ref().is_ok_and(Plan::changes_anything)
    }
}

/// Plans whose groups showed no sign of use.
pub struct Cleared(Vec<Plan>);

impl Cleared {
    pub fn plans(&self) -> &[Plan] {
        &self.0
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.0
    }
}

pub struct Verdict {
    pub cleared: Cleared,
    /// The plans of active groups, which may be shown but not carried out.
    pub withheld: Vec<Plan>,
    pub failures: Vec<GroupError>,
}

/// The commits of each group before the watch.
pub struct Earlier(HashMap<GroupId, CommittedOffsets>);

impl Earlier {
    pub fn of(candidates: Vec<Candidate>) -> Self {
        Self(
            candidates
                .into_iter()
                .map(|Candidate { group, .. }| (group.id, group.commits))
                .collect(),
        )
    }

    /// A group that was not there before has gained all of its commits since.
    fn activity(&self, group: &Group) -> Option<Activity> {
        Activity::committing(
            group,
            self.0.get(&group.id).unwrap_or(&CommittedOffsets::new()),
        )
    }
}

pub fn judge(candidates: Vec<Candidate>, earlier: Option<&Earlier>) -> Verdict {
    let mut verdict = Verdict {
        cleared: Cleared(Vec::new()),
        withheld: Vec::new(),
        failures: Vec::new(),
    };
    for Candidate { group, plan } in candidates {
        let problem = match (
            Activity::joined(&group).or_else(|| earlier?.activity(&group)),
            plan,
        ) {
            (None, Ok(plan)) => {
                verdict.cleared.0.push(plan);
                continue;
            }
            (None, Err(problem)) => problem,
            (Some(activity), plan) => {
                verdict.withheld.extend(plan);
                GroupErrorKind::Active(activity)
            }
        };
        verdict.failures.push(GroupError {
            group: group.id,
            problem,
        });
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::error::KafkaError;
    use crate::model::group::State;
    use crate::model::testing::{group, member};

    fn candidate(group: Group) -> Vec<Candidate> {
        vec![Candidate {
            plan: Ok(Plan::new(&group, Vec::new())),
            group,
        }]
    }

    fn clears(group: Group, earlier: Option<&Earlier>) -> bool {
        judge(candidate(group), earlier).failures.is_empty()
    }

    #[test]
    fn only_a_group_known_to_be_idle_is_cleared() {
        use State::*;
        for state in [
            Stable,
            PreparingRebalance,
            CompletingRebalance,
            Reconciling,
            Unknown,
            Empty,
            Dead,
        ] {
            assert_eq!(
                clears(
                    Group {
                        state,
                        ..group(&[])
                    },
                    None
                ),
                matches!(state, Empty | Dead),
                "{state}"
            );
        }
        assert!(!clears(
            Group {
                members: vec![member("m", &[])],
                ..group(&[])
            },
            None
        ));
        assert!(!clears(
            Group {
                undescribed: Some(KafkaError::UnreadableAssignment),
                ..group(&[])
            },
            None
        ));
    }

    #[test]
    fn a_commit_during_the_watch_refuses_the_group() {
        let earlier = Earlier::of(candidate(group(&[("t", 0, 5)])));
        assert!(clears(group(&[("t", 0, 5)]), Some(&earlier)));
        assert!(!clears(group(&[("t", 0, 6)]), Some(&earlier)));
        assert!(!clears(group(&[("t", 0, 5), ("u", 0, 0)]), Some(&earlier)));
    }
}
