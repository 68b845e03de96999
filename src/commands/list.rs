use anyhow::Result;

use super::Context;
use super::selection_args::TopicFlags;
use crate::admin::{Depth, Query};
use crate::model::exit::Exit;
use crate::model::group::selection::{Names, Pattern, Selection};
use crate::model::group::snapshot::sort_by_lag;
use crate::model::group::{GroupType, State};
use crate::output::groups::ListReport;
use crate::output::java;

/// List groups with their type and state
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  kcg list
  kcg list --lag --topic orders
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

    #[command(flatten)]
    pub topics: TopicFlags,

    /// Add members and total lag, and put the largest lag first
    #[arg(long)]
    pub lag: bool,
}

impl List {
    pub fn run(self, context: &Context) -> Result<Exit> {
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
        let snapshot = context.admin()?.snapshot(&Query {
            selection: Selection { names, types },
            states: self.states.unwrap_or_default(),
            filter: self.topics.filter(),
            depth: if self.lag { Depth::Lag } else { Depth::Outline },
        })?;
        let mut lag = if self.lag { snapshot.lag() } else { Vec::new() };
        sort_by_lag(&mut lag);
        let report = ListReport {
            snapshot: &snapshot,
            lag: self.lag.then_some(&lag),
            to_person: context.ui.shows_table_to_person(),
        };
        context.show_either(&report, || java::list(&snapshot, with_type, with_state))?;
        Ok(snapshot.exit(&lag))
    }
}
