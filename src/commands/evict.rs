use std::time::Duration;

use anyhow::{Result, bail};

use super::Context;
use crate::admin::{Depth, EvictionRequest, Query};
use crate::model::cluster::names::GroupId;
use crate::model::exit::{Exit, ExitError};
use crate::model::group::error::{GroupError, GroupErrorKind};
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::time::parse_positive_duration;
use crate::output::{Note, evict};

/// Remove stopped static members from a group; a preview unless --execute is given
///
/// A stopped static member keeps its group active until its session times out. Without --member,
/// only members that have told the coordinator that they left are removed, which only those on the
/// KIP-848 protocol do. A named member is refused if its commits move during --settle, and the exit
/// code is 3 as well if it joins again within --settle. No offset is written.
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("which").required(true)),
    override_usage = "kcg evict [OPTIONS] <GROUP>",
    after_help = "Examples:
  kcg evict order-worker
  kcg evict order-worker --execute"
)]
pub struct Evict {
    /// The group, by its exact name
    #[arg(value_name = "GROUP", group = "which")]
    name: Option<GroupId>,

    /// The same as a flag; write --group=-x for a name that starts with a dash
    #[arg(short, long, value_name = "GROUP", group = "which")]
    group: Option<GroupId>,

    /// A static member that you have stopped, by its group.instance.id (repeatable)
    #[arg(long = "member", value_name = "INSTANCE-ID")]
    instance_ids: Vec<String>,

    /// Show who would be removed, and change nothing
    #[arg(long, conflicts_with = "execute")]
    dry_run: bool,

    /// Remove the members
    #[arg(long)]
    execute: bool,

    /// How long to watch a named member, both before and after its removal
    #[arg(long, value_name = "DURATION", default_value = "6s", value_parser = parse_positive_duration)]
    settle: Duration,
}

impl Evict {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let selection = Selection::named(self.name.into_iter().chain(self.group));
        let mut admin = context.admin()?;
        let mut snapshot = admin.snapshot(&Query::new(
            selection,
            TopicFilter::default(),
            Depth::Commits,
        ))?;
        if let Some(failure) = snapshot.failures.pop() {
            bail!(ExitError::from(failure));
        }
        let group = snapshot.groups.remove(0);
        if let Some(error) = group.undescribed {
            bail!(ExitError::from(GroupError {
                group: group.id,
                kind: GroupErrorKind::Unreadable(error),
            }));
        }

        let request = EvictionRequest {
            instance_ids: self.instance_ids.into_iter().collect(),
            settle: self.settle,
            execute: self.execute,
        };
        let report = admin
            .evict(&group, &request)?
            .map_err(|error| evict::error(&group, &error))?;
        match context.ui.show(&report) {
            Ok(()) => Ok(report.exit()),
            // A plain failure would suggest that nobody was removed.
            Err(error) if report.executed => {
                context.ui.notes([Note::Error(format!("{error:#}"))]);
                Ok(Exit::Partial)
            }
            Err(error) => Err(error),
        }
    }
}
