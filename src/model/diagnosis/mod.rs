//! Why a group is behind: rules from an observation to findings.

mod capacity;
mod churn;
mod commits;
mod skew;
mod stalls;
mod subject;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::Serialize;

use super::exit::Completeness;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::ByPartition;
use crate::model::cluster::names::TopicPartition;
use crate::model::group::Group;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::history::{Histories, History, HistoryError};
use crate::model::lag::backlog::{Backlog, Unread};
use subject::ObservedGroup;

/// How far back traffic and rebalances are looked at.
pub const RECENT: Duration = Duration::from_hours(1);

pub struct Sample {
    /// The time since the first sample.
    pub elapsed: Duration,
    pub snapshot: Snapshot,
}

/// Everything that was read for a diagnosis.
#[derive(Default)]
pub struct Observation {
    /// The oldest sample is first, and there is always at least one.
    pub samples: Vec<Sample>,
    /// The first unread records, as of the last sample.
    pub backlog: Backlog,
    /// The first record of each transaction that stayed open throughout.
    pub open_transactions: HashMap<TopicPartition, Unread>,
    /// How many offsets each partition has gained within [`RECENT`].
    pub traffic: ByPartition<i64>,
    pub histories: Histories,
    /// The partitions whose lag is known, but whose records, transactions or traffic are not.
    pub unreadable: BTreeMap<TopicPartition, KafkaError>,
}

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
}

/// The codes are declared in the order of triage: whether the numbers can be trusted, one partition or all, ownership and
/// churn, and then capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Unavailable,
    RecordsLost,
    CommitAhead,
    NoCommit,
    HotPartition,
    OpenTransaction,
    NoConsumers,
    AbandonedTopic,
    Rebalancing,
    Stalled,
    Inconclusive,
    UnevenAssignment,
    IdleMembers,
    EagerAssignor,
    FallingBehind,
    SteadyLag,
    CatchingUp,
}

impl Code {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub evidence: String,
    pub advice: String,
    /// A kcg subcommand and its flags, to be run on the same group.
    pub command: Vec<String>,
    /// The one partition that it is about, if there is one.
    pub partition: Option<TopicPartition>,
    /// Whether a worse finding could not be ruled out, so that `--fail-on` must not pass.
    pub may_hide_worse: bool,
}

impl Finding {
    fn new(code: Code, severity: Severity, evidence: String, advice: impl Into<String>) -> Self {
        let advice = advice.into();
        Self {
            code,
            severity,
            evidence,
            advice,
            command: Vec::new(),
            partition: None,
            may_hide_worse: false,
        }
    }

    fn with_command(self, command: &[&str]) -> Self {
        Self {
            command: command.iter().map(|&word| word.into()).collect(),
            ..self
        }
    }
}

pub struct Diagnosis<'a> {
    /// The lag at the end of the window.
    pub lag: GroupLag<'a>,
    pub window: Duration,
    /// The worst finding is first.
    pub findings: Vec<Finding>,
    /// Why the group's history could not be read.
    pub history_error: Option<HistoryError>,
}

impl Observation {
    pub fn latest(&self) -> &Snapshot {
        &self
            .samples
            .last()
            .expect("an observation has a sample")
            .snapshot
    }

    pub fn diagnoses(&self) -> Vec<Diagnosis<'_>> {
        self.latest()
            .groups
            .iter()
            .map(|group| self.diagnose(group))
            .collect()
    }

    fn diagnose<'a>(&'a self, group: &'a Group) -> Diagnosis<'a> {
        let subject = ObservedGroup::new(self, group);
        let rules = [
            commits::findings,
            skew::findings,
            churn::findings,
            stalls::findings,
            capacity::findings,
        ];
        let mut findings: Vec<_> = rules.into_iter().flat_map(|rule| rule(&subject)).collect();
        findings.sort_by_key(|finding| (Reverse(finding.severity), finding.code));
        let history_error = self
            .histories
            .get(&group.id)
            .and_then(|history| history.as_ref().err().copied());
        Diagnosis {
            lag: self.latest().lag_of(group),
            window: subject.window(),
            findings,
            history_error,
        }
    }

    /// Judges the report. What only helps to find causes is a hole only for a gate, which must not
    /// pass while a question is open.
    pub fn completeness(&self, diagnoses: &[Diagnosis], is_gate: bool) -> Completeness {
        let completeness = self.latest().completeness(&self.latest().lag());
        if !is_gate {
            return completeness;
        }
        let mut findings = diagnoses.iter().flat_map(|diagnosis| &diagnosis.findings);
        let mut histories = self.histories.values();
        completeness
            .with_holes_if(findings.any(|finding| finding.may_hide_worse))
            .with_holes_if(histories.any(|history| !history.as_ref().is_ok_and(History::is_whole)))
            .with_holes_if(!self.unreadable.is_empty())
    }
}

impl Diagnosis<'_> {
    pub fn reaches(&self, severity: Severity) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity >= severity)
    }
}
