use anyhow::Result;

use super::Context;
use super::selection_args::GroupFlags;
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::group::selection::TopicFilter;
use crate::output::groups::StateReport;
use crate::output::java;

/// Show a group's coordinator, type, assignor, state and member count
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg state billing
  kcg state --all-groups -o csv")]
pub struct State {
    #[command(flatten)]
    pub groups: GroupFlags,

    /// Add the group epoch and the target assignment epoch, which classic groups lack
    #[arg(short, long)]
    pub verbose: bool,
}

impl State {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let snapshot = context.snapshot(&Query::new(
            self.groups.selection(),
            TopicFilter::default(),
            Depth::State,
        ))?;
        context.show_either(
            &StateReport {
                snapshot: &snapshot,
                verbose: self.verbose,
            },
            || java::state(&snapshot, self.verbose),
        )?;
        Ok(snapshot.exit(&[]))
    }
}
