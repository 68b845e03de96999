use anyhow::Result;

use super::Context;
use super::selecting::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::snapshot::sort_by_lag;
use crate::output::java;
use crate::output::lag::LagReport;
use crate::output::rollup::{RollupReport, Unit};

/// Show each partition's committed offset, log end, lag and owner
///
/// LAG is LOG-END-OFFSET minus CURRENT-OFFSET. It counts offsets, not records: compaction and
/// transaction markers leave fewer records than that. What is unknown is shown as '-'.
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  kcg describe order-worker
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
        let snapshot =
            &context.snapshot(&Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag))?;
        let (mut groups, by_lag, verbose) = (snapshot.lag(), self.sort == Order::Lag, self.verbose);
        if by_lag {
            sort_by_lag(&mut groups);
        }
        let groups = &groups;
        match self.by {
            Some(unit) => context.ui.show(&RollupReport { snapshot, groups, unit, by_lag })?,
            None => {
                let report = LagReport { snapshot, groups, by_lag, verbose };
                context.ui.show_either(&report, || java::offsets(snapshot, groups, verbose))?;
            }
        }
        Ok(snapshot.exit(groups))
    }
}
