//! What the rules find.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::evidence::Evidence;
use super::observed_group::Partition;
use crate::model::cluster::names::TopicPartition;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn warning_if(condition: bool) -> Self {
        if condition { Self::Warning } else { Self::Info }
    }

    pub(super) fn critical_if(condition: bool) -> Self {
        if condition {
            Self::Critical
        } else {
            Self::Warning
        }
    }
}

/// The codes are declared in the order of triage: whether the numbers can be trusted, whether data
/// is being lost, what stops the group, and then what slows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Unavailable,
    RecordsLost,
    CommitAhead,
    RetentionRisk,
    DuplicateOwner,
    OpenTransaction,
    Stalled,
    NoConsumers,
    Rebalancing,
    NoCommit,
    HotPartition,
    UnevenAssignment,
    IdleMembers,
    FallingBehind,
    AbandonedTopic,
    Inconclusive,
    SteadyLag,
    CatchingUp,
    EagerAssignor,
}

impl Code {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn of(evidence: &Evidence) -> Self {
        match evidence {
            Evidence::NotReady | Evidence::MembersUnknown(_) | Evidence::LagUnknown(_) => {
                Self::Unavailable
            }
            Evidence::RecordsLost(_) => Self::RecordsLost,
            Evidence::CommitAhead(_) => Self::CommitAhead,
            Evidence::RetentionRisk(_) => Self::RetentionRisk,
            Evidence::DuplicateOwner { .. } => Self::DuplicateOwner,
            Evidence::OpenTransaction { .. } | Evidence::PendingCommit(_) => Self::OpenTransaction,
            Evidence::Stalled(_) => Self::Stalled,
            Evidence::BetweenRuns { .. } | Evidence::Stopped(_) => Self::NoConsumers,
            Evidence::Rebalancing(_) => Self::Rebalancing,
            Evidence::NoCommitsOrAssignments | Evidence::NoCommit(_) => Self::NoCommit,
            Evidence::HotPartition(_) => Self::HotPartition,
            Evidence::UnevenAssignment(_) => Self::UnevenAssignment,
            Evidence::IdleMembers { .. } => Self::IdleMembers,
            Evidence::FallingBehind { .. } => Self::FallingBehind,
            Evidence::AbandonedTopics { .. } => Self::AbandonedTopic,
            Evidence::Waiting { .. }
            | Evidence::LastMemberJustLeft(_)
            | Evidence::SilentManualConsumer { .. }
            | Evidence::RateUnmeasured { .. } => Self::Inconclusive,
            Evidence::SteadyLag(_) => Self::SteadyLag,
            Evidence::CatchingUp { .. } => Self::CatchingUp,
            Evidence::EagerAssignor(_) => Self::EagerAssignor,
        }
    }
}

pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub evidence: Evidence,
    /// Whether a worse finding could not be ruled out, so that `--fail-on` must not pass.
    pub may_hide_worse: bool,
}

impl Finding {
    pub fn new(severity: Severity, evidence: Evidence) -> Self {
        let code = Code::of(&evidence);
        Self {
            code,
            severity,
            evidence,
            may_hide_worse: code == Code::Inconclusive,
        }
    }

    /// Returns the partition whose keys `--keys` counts.
    pub fn hot_partition(&self) -> Option<&TopicPartition> {
        match &self.evidence {
            Evidence::HotPartition(hot) => Some(&hot.tp),
            _ => None,
        }
    }
}

/// The findings on one group so far, and the partitions whose lag they account for.
#[derive(Default)]
pub struct Findings {
    list: Vec<Finding>,
    explained: HashSet<TopicPartition>,
    /// Whether the members come and go so fast that the group's state at one moment means nothing.
    pub is_in_storm: bool,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        self.list.push(finding);
    }

    pub fn has(&self, code: Code) -> bool {
        self.list.iter().any(|finding| finding.code == code)
    }

    pub fn explain(&mut self, partition: &Partition) {
        self.explained.insert(partition.tp().clone());
    }

    pub fn explains(&self, partition: &Partition) -> bool {
        self.explained.contains(partition.tp())
    }

    pub fn worst_first(mut self) -> Vec<Finding> {
        self.list
            .sort_by_key(|finding| (Reverse(finding.severity), finding.code));
        self.list
    }
}
