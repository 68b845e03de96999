//! `kcg describe`.

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::Order;
use crate::output::java;
use crate::output::lag::LagReport;
use crate::output::rollup::{RollupReport, Unit};

/// Show each partition's committed offset, log end, lag and owner
///
/// LAG is LOG-END-OFFSET minus CURRENT-OFFSET. It counts offsets, not records: compaction and
/// transaction markers leave fewer records than that. What is unknown is shown as '-'.
/// With --topic and no group, it shows every group on that topic.
#[derive(clap::Args, Default)]
#[command(
    override_usage = "kcg describe [OPTIONS] <GROUP|--match GLOB|--all-groups|--topic TOPIC>",
    mut_group("GroupFlags", |flags| flags.required(false)),
    group(
        clap::ArgGroup::new("scope")
            .args(["names", "groups", "patterns", "all_groups", "topics"])
            .required(true)
            .multiple(true)
    )
)]
#[command(after_help = "Examples:
  kcg describe order-worker --time-lag
  kcg describe --topic orders --by group --sort time-lag
  kcg describe order-worker --topic orders:0,1 -o json")]
pub struct Describe {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Sum the lag for each group, topic or member
    #[arg(long, value_enum, value_name = "UNIT")]
    pub by: Option<Unit>,

    /// The order of the rows; time-lag implies --time-lag
    #[arg(long, value_enum, default_value_t, value_name = "KEY")]
    pub sort: Order,

    /// Add the age of the first record that the group has not consumed
    #[arg(long)]
    pub time_lag: bool,

    /// Add the log start, the commit's leader epoch and each row's status
    #[arg(short, long, conflicts_with = "by")]
    pub verbose: bool,
}

impl Describe {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let query = Query::new(
            self.groups.selection_or_all(),
            self.topics.filter(),
            Depth::Lag,
        );
        let mut admin = context.admin()?;
        let snapshot = &super::unless_empty(admin.snapshot(&query)?, &query)?;
        let order = self.sort;
        let to_person = context.ui.shows_table_to_person();
        let verbose = self.verbose;
        let mut groups = snapshot.lag();
        let backlog = if self.time_lag || order == Order::TimeLag {
            Some(admin.backlog(&snapshot.logs, &groups)?)
        } else {
            None
        };
        let backlog = backlog.as_ref();
        order.sort(&mut groups, backlog);
        let groups = &groups;
        let report = LagReport {
            snapshot,
            groups,
            backlog,
            order,
            verbose,
            plain_words: context.ui.fits_to_terminal(),
        };
        match self.by {
            Some(unit) => context.ui.show(&RollupReport {
                snapshot,
                groups,
                backlog,
                unit,
                to_person,
                order,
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
