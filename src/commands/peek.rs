use std::num::NonZeroUsize;

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::output::peek::PeekReport;

/// Show the next records that a group would read
///
/// It reads as a read_committed consumer does, without joining the group or committing. A consumer
/// that is stuck is on the first record after its commit, or within one batch of it. -o json has
/// the exact bytes in base64.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg peek order-worker
  kcg peek order-worker --topic orders:1 --count 10 -o json")]
pub struct Peek {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// How many records to show from each partition
    #[arg(short = 'n', long, value_name = "N", default_value = "3")]
    count: NonZeroUsize,
}

impl Peek {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        let mut admin = context.admin()?;
        let snapshot = &super::unless_empty(admin.snapshot(&query)?, &query)?;
        let groups = &snapshot.lag();
        let peeks = groups
            .iter()
            .map(|lag| admin.peek(&snapshot.logs, &lag.rows, self.count.get()));
        let peeks = &peeks.collect::<Result<Vec<_>>>()?;
        context.ui.show(&PeekReport {
            snapshot,
            groups,
            peeks,
            shorten: context.ui.shows_table_to_person(),
        })?;
        let unreadable = peeks.iter().any(|peek| !peek.unreadable.is_empty());
        Ok(snapshot
            .completeness(groups)
            .with_holes_if(unreadable)
            .exit())
    }
}
