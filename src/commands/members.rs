use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::output::java;
use crate::output::members::MembersReport;

/// Show who is in a group, idle members included
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg members billing
  kcg members billing --verbose")]
pub struct Members {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Add each member's static id, assignment, target assignment, lag, epochs and Streams tasks
    #[arg(short, long)]
    pub verbose: bool,
}

impl Members {
    pub fn run(self, context: &Context) -> Result<Exit> {
        // The Java tool's table has no lag, so an offline partition is none of its concern.
        let with_lag = self.verbose && !context.prints_java();
        let depth = if with_lag { Depth::Lag } else { Depth::Members };
        let snapshot = context.snapshot(&Query::new(
            self.groups.selection(),
            self.topics.filter(),
            depth,
        ))?;
        let mut lag = if with_lag { snapshot.lag() } else { Vec::new() };
        for lag in &mut lag {
            lag.rows.retain(|row| row.owner.is_some());
        }
        let report = MembersReport {
            snapshot: &snapshot,
            lag: &lag,
            verbose: self.verbose,
            to_person: context.ui.shows_table_to_person(),
        };
        context.show_either(&report, || java::members(&snapshot, self.verbose))?;
        Ok(snapshot.exit(&lag))
    }
}
