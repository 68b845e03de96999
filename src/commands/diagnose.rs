use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Admin, Depth, Query};
use crate::model::diagnosis::Severity;
use crate::model::exit::Exit;
use crate::model::group::snapshot::Snapshot;
use crate::model::time::parse_positive_duration;
use crate::output::diagnosis::DiagnosisReport;
use crate::output::{Format, triage};

const DEFAULT_WINDOW: &str = "10s";

/// Say why a group is behind, or which groups need attention
///
/// It samples for --window, and reads the last hour of history if it may read __consumer_offsets.
/// One group gets its findings, worst first, with the evidence and the next step. Several get a
/// line each if they have a warning or worse. Without a group it looks at all groups.
#[derive(clap::Args)]
#[command(mut_group("GroupFlags", |flags| flags.required(false)))]
#[command(after_help = "Examples:
  kcg diagnose --window 5s
  kcg diagnose order-worker
  kcg diagnose order-worker --window 2s --keys -o json")]
pub struct Diagnose {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// How long to sample; it should hold at least two of the consumers' commits
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_WINDOW, value_parser = parse_positive_duration)]
    window: Duration,

    /// Count the keys of the newest 10,000 offsets of each hot partition
    #[arg(long)]
    keys: bool,

    /// Show every finding of every group, and not a line for each group
    #[arg(short, long)]
    verbose: bool,

    /// Exit 5 on a finding this severe or worse, and 6 if one cannot be ruled out
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
}

impl Diagnose {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let query = Query::new(
            self.groups.selection_or_all(),
            self.topics.filter(),
            Depth::Lag,
        );
        let mut admin = context.admin()?;
        let first = super::unless_empty(admin.snapshot(&query)?, &query)?;
        let mut options = Options {
            window: self.window,
            count_keys: self.keys,
        };
        if first.groups.is_empty() {
            options.window = Duration::ZERO;
        }
        diagnose(&mut admin, &query, first, options, |report| {
            let DiagnosisReport {
                observation,
                diagnoses,
                keys,
                ..
            } = report;
            let snapshot = super::unless_empty(observation.latest(), &query)?;
            let is_of_several = snapshot.groups.len() + snapshot.failures.len() > 1;
            // The keys that --keys counts are part of a finding's evidence.
            let wants_findings = self.verbose || self.keys;
            if is_of_several && !wants_findings && context.ui.format() == Format::Table {
                triage::show(&context.ui, report)?;
            } else {
                context.ui.show(report)?;
            }
            if let Some(severity) = self.fail_on
                && diagnoses
                    .iter()
                    .any(|diagnosis| diagnosis.reaches(severity))
            {
                return Ok(Exit::CheckNotMet);
            }
            let completeness = observation.completeness(diagnoses, self.fail_on.is_some());
            Ok(completeness
                .with_holes_if(keys.values().any(Result::is_err))
                .exit())
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Options {
    window: Duration,
    count_keys: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            window: parse_positive_duration(DEFAULT_WINDOW).expect("the default is a duration"),
            count_keys: false,
        }
    }
}

/// Observes the groups from the snapshot `first` on, and lends their report to `show`. The live
/// view of `watch` diagnoses through this too, so that both say the same.
pub(super) fn diagnose<T>(
    admin: &mut Admin,
    query: &Query,
    first: Snapshot,
    options: Options,
    show: impl FnOnce(&DiagnosisReport) -> Result<T>,
) -> Result<T> {
    let observation = admin.observe(query, first, options.window)?;
    let diagnoses = observation.diagnoses();
    let mut keys = BTreeMap::new();
    if options.count_keys {
        let findings = diagnoses.iter().flat_map(|diagnosis| &diagnosis.findings);
        for tp in findings.filter_map(|finding| finding.hot_partition()) {
            if !keys.contains_key(tp) {
                keys.insert(tp, admin.keys(&observation.latest().logs, tp)?);
            }
        }
    }
    show(&DiagnosisReport {
        observation: &observation,
        diagnoses: &diagnoses,
        keys: &keys,
        connection: admin.settings().connection_words(),
    })
}
