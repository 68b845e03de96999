//! Why a group is behind: rules from an observation to findings.
//!
//! The rules run from causes to symptoms. Each marks the partitions that its finding explains, and
//! the later ones leave those alone.

mod capacity;
mod churn;
mod commits;
pub mod evidence;
mod finding;
mod inactivity;
mod observation;
mod observed_group;
mod pace;
mod retention;
mod skew;
mod stalls;
mod transactions;
mod window;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

pub use finding::{Code, Finding, Severity};
pub use observation::{Observation, PendingCommits, StableEnds, unfinished_partitions};
pub use pace::Pace;
pub use window::Window;

use crate::model::group::Group;
use crate::model::group::snapshot::GroupLag;
use crate::model::history::HistoryError;
use finding::Findings;
use observed_group::ObservedGroup;

/// How far back traffic and rebalances are looked at.
pub const RECENT: Duration = Duration::from_hours(1);
/// A group that has had no consumers for this long is not tonight's incident.
const DORMANT: Duration = Duration::from_hours(24);

/// These rules rest on commits, or on each partition having one owner.
pub const NOT_FOR_SHARE_GROUPS: [Code; 6] = [
    Code::DuplicateOwner,
    Code::Rebalancing,
    Code::NoCommit,
    Code::HotPartition,
    Code::UnevenAssignment,
    Code::IdleMembers,
];

pub struct Diagnosis<'a> {
    /// The lag at the end of the window.
    pub lag: GroupLag<'a>,
    /// The age of the oldest unread record, unless that of some partition is unknown.
    pub time_lag: Option<Duration>,
    pub window: Duration,
    /// The worst finding is first.
    pub findings: Vec<Finding>,
    /// Why the group's history could not be read.
    pub history_error: Option<HistoryError>,
    /// For how long a group without consumers seems to have had none.
    stopped_for: Option<Duration>,
}

impl Observation {
    /// The diagnoses are in the order of the groups' names.
    pub fn diagnoses(&self) -> Vec<Diagnosis<'_>> {
        let groups = self.latest().groups.iter();
        groups.map(|group| self.diagnose(group)).collect()
    }

    fn diagnose<'a>(&'a self, group: &'a Group) -> Diagnosis<'a> {
        let lag = self.latest().lag_of(group);
        let observed = ObservedGroup::new(self, &lag);
        let schedule = inactivity::schedule(&observed);
        let mut findings = Findings::default();

        commits::unavailable(&observed, &mut findings);
        retention::records_lost(&observed, &mut findings);
        retention::retention_risk(&observed, &mut findings);
        commits::commit_ahead(&observed, &mut findings);
        commits::abandoned_topics(&observed, &mut findings);
        commits::duplicate_owners(&observed, &mut findings);
        transactions::pending_commits(&observed, &mut findings);
        transactions::open_transactions(&observed, &mut findings);
        // The members of a scheduled job are meant to come and go.
        if schedule.is_none() {
            churn::rebalancing(&observed, &mut findings);
        }
        inactivity::no_consumers(&observed, schedule, &mut findings);
        stalls::stalls(&observed, &mut findings);
        commits::no_commit(&observed, &mut findings);
        let loads = capacity::lagging_owners(&observed, &findings);
        skew::hot_partitions(&observed, &loads, &mut findings);
        skew::uneven_assignment(&observed, &loads, &mut findings);
        skew::idle_members(&observed, &loads, &mut findings);
        capacity::outlook(&observed, &loads, &mut findings);
        churn::eager_assignor(&observed, &mut findings);

        let mut stopped_for = None;
        if findings.has(Code::NoConsumers) {
            stopped_for = Some(inactivity::stopped_for(&observed));
        }
        let history = self.histories.get(&group.id);
        Diagnosis {
            time_lag: self.backlog.greatest(&lag.rows),
            window: observed.window(),
            findings: findings.worst_first(),
            history_error: history.and_then(|history| history.as_ref().err().copied()),
            stopped_for,
            lag,
        }
    }
}

impl Diagnosis<'_> {
    pub fn reaches(&self, severity: Severity) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity >= severity)
    }

    /// Whether something worse than the findings could not be ruled out.
    pub fn is_inconclusive(&self) -> bool {
        self.findings.iter().any(|finding| finding.may_hide_worse)
    }

    /// Sorts the group that needs attention most to the front: by severity, then by cause, and then
    /// the one that stopped last or is furthest behind. Dormant groups are the last of their severity.
    pub fn triage_order(&self) -> impl Ord + use<> {
        let first = self.findings.first();
        (
            Reverse(first.map(|finding| finding.severity)),
            self.stopped_for >= Some(DORMANT),
            first.map(|finding| finding.code),
            self.stopped_for,
            Reverse(self.time_lag),
            Reverse(self.lag.total().lag),
        )
    }
}
