//! Decides which groups are in use. Nothing else can make a [`Cleared`].

use super::commit_watch::CommitWatch;
use crate::model::change::plan::Plan;
use crate::model::group::Group;
use crate::model::group::error::{GroupError, GroupErrorKind};

/// A group as it was just read, and what is to be done to it.
pub struct Candidate {
    pub group: Group,
    pub plan: Result<Plan, GroupErrorKind>,
}

impl Candidate {
    pub fn would_change(&self) -> bool {
        self.plan.as_ref().is_ok_and(Plan::has_pending_write)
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
