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
use subject::Subject;

/// How far back traffic and rebalances are looked at.
pub const RECENT: Duration = Duration::from_hours(1);

pub struct Sample {
    /// Since the first one.
    pub elapsed: Duration,
    pub snapshot: Snapshot,
}

/// Everything that was read for a diagnosis.
#[derive(Default)]
pub struct Observation {
    /// In order, and never empty.
    pub samples: Vec<Sample>,
    /// As of the last sample.
    pub backlog: Backlog,
    /// The first record of each transaction that stayed open throughout.
    pub open_transactions: HashMap<TopicPartition, Unread>,
    /// The offsets that were added recently.
    pub traffic: ByPartition<i64>,
    pub histories: Histories,
    /// The partitions whose lag is known, but whose records, transactions or traffic are not.
    pub unreadable: BTreeMap<TopicPartition, KafkaError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

/// In the order of triage: whether the numbers can be trusted, one partition or all, ownership and
/// churn, and then capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
        match self {
            Self::Unavailable => "unavailable",
            Self::RecordsLost => "records-lost",
            Self::CommitAhead => "commit-ahead",
            Self::NoCommit => "no-commit",
            Self::HotPartition => "hot-partition",
            Self::OpenTransaction => "open-transaction",
            Self::NoConsumers => "no-consumers",
            Self::AbandonedTopic => "abandoned-topic",
            Self::Rebalancing => "rebalancing",
            Self::Stalled => "stalled",
            Self::Inconclusive => "inconclusive",
            Self::UnevenAssignment => "uneven-assignment",
            Self::IdleMembers => "idle-members",
            Self::EagerAssignor => "eager-assignor",
            Self::FallingBehind => "falling-behind",
            Self::SteadyLag => "steady-lag",
            Self::CatchingUp => "catching-up",
        }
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
    /// Whether something worse could be hiding behind it.
    pub leaves_doubt: bool,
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
            leaves_doubt: false,
        }
    }

    fn then(self, command: &[&str]) -> Self {
        Self {
            command: command.iter().map(|&word| word.into()).collect(),
            ..self
        }
    }
}

pub struct Diagnosis<'a> {
    /// At the end of the window.
    pub lag: GroupLag<'a>,
    pub window: Duration,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// Why the offsets topic was of no help.
    pub no_history: Option<HistoryError>,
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
        let subject = Subject::new(self, group);
        let rules = [
            commits::findings,
            skew::findings,
            churn::findings,
            stalls::findings,
            capacity::findings,
        ];
        let mut findings: Vec<_> = rules.into_iter().flat_map(|rule| rule(&subject)).collect();
        findings.sort_by_key(|finding| (Reverse(finding.severity), finding.code));
        let no_history = self
            .histories
            .get(&group.id)
            .and_then(|history| history.as_ref().err().copied());
        Diagnosis {
            lag: self.latest().lag_of(group),
            window: subject.window(),
            findings,
            no_history,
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
            .with_holes_if(findings.any(|finding| finding.leaves_doubt))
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
