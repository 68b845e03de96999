//! `kcg list`.

use std::time::Duration;

use anyhow::Result;

use super::Context;
use super::selection_args::TopicFlags;
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::group::selection::{Names, Pattern, Selection};
use crate::model::group::{GroupType, State};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::Order;
use crate::model::time::parse_positive_duration;
use crate::output::groups::ListReport;
use crate::output::java;

/// List groups with their type and state
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  kcg list --lag --topic orders
  kcg list --sort time-lag --exclude 'old-*'
  kcg list --state empty --match 'order-*'")]
pub struct List {
    /// Only groups in these states, such as stable,empty
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',', num_args = 0..=1)]
    pub states: Option<Vec<State>>,

    /// Only groups of these types: classic, consumer (KIP-848), streams or share
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', num_args = 0..=1)]
    pub types: Option<Vec<GroupType>>,

    /// Only groups whose names match a glob such as 'orders-*' (repeatable)
    #[arg(long = "match", value_name = "GLOB")]
    pub patterns: Vec<Pattern>,

    /// Leave out the groups whose names match a glob (repeatable)
    #[arg(long = "exclude", value_name = "GLOB")]
    pub excluded: Vec<Pattern>,

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Only groups that have had no member and no commit for this long, such as 3d
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration)]
    pub idle: Option<Duration>,

    /// Add members and total lag, and put the largest lag first
    #[arg(long)]
    pub lag: bool,

    /// Add members, total lag and the age of the oldest unconsumed record, and put the oldest first
    #[arg(long)]
    pub time_lag: bool,

    /// The order of the groups; lag implies --lag, and time-lag implies --time-lag
    #[arg(long, value_enum, value_name = "KEY")]
    pub sort: Option<Order>,
}

impl List {
    fn order(&self) -> Order {
        match self.sort {
            Some(order) => order,
            None if self.lag => Order::Lag,
            None if self.time_lag => Order::TimeLag,
            None => Order::Name,
        }
    }

    pub fn run(self, context: &Context) -> Result<Exit> {
        let order = self.order();
        let with_time_lag = self.time_lag || order == Order::TimeLag;
        let with_lag = self.lag || order == Order::Lag || with_time_lag;
        let with_type = self.types.is_some();
        let with_state = self.states.is_some();
        let names = if self.patterns.is_empty() {
            Names::All
        } else {
            Names::Matching(self.patterns)
        };
        let mut types = self.types.unwrap_or_default();
        if types.is_empty() {
            types = context.style.group_types();
        }
        let mut admin = context.admin()?;
        let mut snapshot = admin.snapshot(&Query {
            selection: Selection {
                names,
                excluded: self.excluded,
                types,
            },
            states: self.states.unwrap_or_default(),
            filter: self.topics.filter(),
            depth: if with_lag { Depth::Lag } else { Depth::Outline },
        })?;
        let mut idle = None;
        if let Some(period) = self.idle {
            let found = idle.insert(admin.idle_groups(&snapshot.groups, period)?);
            snapshot.groups.retain(|group| found.still_holds(group));
            snapshot.gaps.append(&mut found.gaps);
        }
        let mut lag = if with_lag { snapshot.lag() } else { Vec::new() };
        let backlog = if with_time_lag {
            Some(admin.backlog(&snapshot.logs, &lag)?)
        } else {
            None
        };
        let backlog = backlog.as_ref();
        order.sort(&mut lag, backlog);
        let report = ListReport {
            snapshot: &snapshot,
            lag: if with_lag { Some(&lag) } else { None },
            backlog,
            idle: idle.as_ref(),
            to_person: context.ui.shows_table_to_person(),
        };
        context.show_either(&report, || java::list(&snapshot, with_type, with_state))?;
        let has_holes = backlog.is_some_and(Backlog::has_holes);
        Ok(snapshot.completeness(&lag).with_holes_if(has_holes).exit())
    }
}
