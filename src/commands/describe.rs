use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::group::snapshot::sort_by_lag;
use crate::model::lag::backlog::Backlog;
use crate::output::java;
use crate::output::lag::LagReport;
use crate::output::rollup::{RollupReport, Unit};

/// Show each partition's committed offset, log end, lag and owner
///
/// LAG is LOG-END-OFFSET minus CURRENT-OFFSET. It counts offsets, not records: compaction and
/// transaction markers leave fewer records than that. What is unknown is shown as '-'.
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  kcg describe order-worker --time-lag
  kcg describe --all-groups --by topic --sort lag
  kcg describe order-worker --topic orders:0,1 -o json")]
pub struct Describe {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Sum the lag for each group, topic or member
    #[arg(long, value_enum, value_name = "UNIT")]
    pub by: Option<Unit>,

    /// The order of the rows
    #[arg(long, value_enum, default_value_t, value_name = "KEY")]
    pub sort: Order,

    /// Add the age of the first record that the group has not consumed
    #[arg(long)]
    pub time_lag: bool,

    /// Add the log start, the commit's leader epoch and each row's status
    #[arg(short, long, conflicts_with = "by")]
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    #[default]
    Name,
    Lag,
}

impl Describe {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        let mut admin = context.admin()?;
        let snapshot = &super::unless_empty(admin.snapshot(&query)?, &query)?;
        let by_lag = self.sort == Order::Lag;
        let verbose = self.verbose;
        let mut groups = snapshot.lag();
        if by_lag {
            sort_by_lag(&mut groups);
        }
        let groups = &groups;
        let backlog = if self.time_lag {
            Some(admin.backlog(&snapshot.logs, groups)?)
        } else {
            None
        };
        let backlog = backlog.as_ref();
        let report = LagReport {
            snapshot,
            groups,
            backlog,
            by_lag,
            verbose,
        };
        match self.by {
            Some(unit) => context.ui.show(&RollupReport {
                snapshot,
                groups,
                backlog,
                unit,
                to_person: context.ui.shows_table_to_person(),
                by_lag,
            })?,
            None => context.show_either(&report, || java::offsets(snapshot, groups, verbose))?,
        }
        let has_holes = backlog.is_some_and(Backlog::has_holes);
        Ok(snapshot
            .completeness(groups)
            .with_holes_if(has_holes)
            .exit())
    }
}
