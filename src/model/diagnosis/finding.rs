//! What the rules find.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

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
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// The gist for a line of the triage, which drops clauses from its end to fit.
    pub summary: String,
    pub evidence: String,
    pub advice: String,
    /// A kcg subcommand and its flags, to be run on the same group.
    pub command: Vec<String>,
    /// The partition whose keys `--keys` counts.
    pub hot_partition: Option<TopicPartition>,
    /// Whether a worse finding could not be ruled out, so that `--fail-on` must not pass.
    pub may_hide_worse: bool,
}

impl Finding {
    pub fn new(code: Code, severity: Severity, summary: impl Into<String>) -> Self {
        Self {
            code,
            severity,
            summary: summary.into(),
            evidence: String::new(),
            advice: String::new(),
            command: Vec::new(),
            hot_partition: None,
            may_hide_worse: false,
        }
    }

    pub(super) fn inconclusive(summary: impl Into<String>) -> Self {
        Self {
            may_hide_worse: true,
            ..Self::new(Code::Inconclusive, Severity::Info, summary)
        }
    }

    /// Adds sentences to the evidence.
    pub(super) fn seen(mut self, sentences: impl AsRef<str>) -> Self {
        append(&mut self.evidence, sentences.as_ref());
        self
    }

    /// Adds sentences to the advice.
    pub(super) fn next(mut self, sentences: impl AsRef<str>) -> Self {
        append(&mut self.advice, sentences.as_ref());
        self
    }

    pub(super) fn run(mut self, command: &[&str]) -> Self {
        self.command = command.iter().map(|&word| word.into()).collect();
        self
    }
}

fn append(text: &mut String, sentences: &str) {
    if !text.is_empty() && !sentences.is_empty() {
        text.push(' ');
    }
    text.push_str(sentences);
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
