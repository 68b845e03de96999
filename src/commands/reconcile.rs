use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::record::reconcile::{self, Reconciliation};
use crate::model::time::{parse_duration, show_instant};
use crate::output::reconcile::ReconcileReport;

/// Count the records of a time window that a group has moved past
///
/// A lag of 0 does not prove that records were processed, since auto-commit runs ahead of the
/// work. This reads the window's committed records, and compares those below the group's commits
/// with the application's own count. It exits 5 if that falls short, and 6 if part of the window
/// could not be counted.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg reconcile order-worker --from 2h --to now
  kcg reconcile order-worker --topic orders --from 1d --processed 5000")]
pub struct Reconcile {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// The first instant of the window: 2027-01-31T09:30:00Z, or a time ago such as 2h
    #[arg(long, value_name = "TIME")]
    from: String,

    /// The first instant after the window
    #[arg(long, value_name = "TIME", default_value = "now")]
    to: String,

    /// How many records with timestamps in the window the application says that it processed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    processed: Option<i64>,

    /// Stop at the first record stamped this long after the window, not at the log end
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_lateness: Option<Duration>,
}

impl Reconcile {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let clock = super::clock();
        let from = super::instant(&clock, "--from", &self.from)?;
        let to = super::instant(&clock, "--to", &self.to)?;
        let window = &(from..to);
        if window.is_empty() {
            let from = show_instant(from);
            let to = show_instant(to);
            bail!(Exit::Usage.because(format!("--from ({from}) must be before --to ({to})")));
        }
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        if self.processed.is_some() && !query.selection.names_one_group() {
            bail!(
                Exit::Usage
                    .because("--processed is one application's count")
                    .with_hint("name one group")
            );
        }
        let stop_at = self
            .max_lateness
            .map(|late| window.end.checked_add(late).unwrap_or(Timestamp::MAX));
        let mut admin = context.admin()?;
        let snapshot = &super::unless_empty(admin.snapshot(&query)?, &query)?;
        let groups = &snapshot.lag();
        let mut counts = Vec::new();
        for lag in groups {
            let partitions = admin.count_records(&snapshot.logs, &lag.rows, window, stop_at)?;
            counts.push(Reconciliation {
                partitions,
                processed: self.processed,
            });
        }
        context.ui.show(&ReconcileReport {
            snapshot,
            groups,
            window,
            counts: &counts,
        })?;
        Ok(reconcile::exit(snapshot, groups, &counts))
    }
}
