use anyhow::{Result, bail};

use super::Context;
use super::selection_args::GroupFlags;
use crate::admin::{Depth, Query, ScanLimit};
use crate::model::exit::{Completeness, Exit};
use crate::model::group::error::{GroupError, GroupErrorKind};
use crate::model::group::selection::TopicFilter;
use crate::output::timeline::TimelineReport;

/// Show the rebalances, rewinds, jumps and deletions that a group has been through
///
/// It reads the group's partition of __consumer_offsets, and so needs the Read permission on that
/// topic. A deleted group can be asked for by name until compaction removes its records.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg timeline billing
  kcg timeline order-worker --since 1d -o json")]
pub struct Timeline {
    #[command(flatten)]
    groups: GroupFlags,

    /// How far back to go: a time ago such as 2h, or 2027-01-31T09:30:00Z
    #[arg(long, value_name = "TIME", default_value = "1h")]
    since: String,
}

impl Timeline {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let clock = super::clock();
        let since = super::instant(&clock, "--since", &self.since)?;
        if since > clock.now {
            bail!(Exit::Usage.because(format!("--since ({since}) is in the future")));
        }
        let query = Query::new(
            self.groups.selection(),
            TopicFilter::default(),
            Depth::Commits,
        );
        let mut admin = context.admin()?;
        let mut snapshot = super::unless_empty(admin.snapshot(&query)?, &query)?;

        let mut names: Vec<_> = snapshot.groups.iter().map(|group| &group.id).collect();
        for failure in &snapshot.failures {
            if matches!(failure.kind, GroupErrorKind::NotFound { .. }) {
                names.push(&failure.group);
            }
        }
        let mut histories = admin.histories(&names, &snapshot, since, ScanLimit::Whole)?;
        // A group that is missing now was not mistyped if it has a past.
        snapshot.failures.retain(|failure| {
            !matches!(histories.get(&failure.group), Some(Ok(history)) if !history.events.is_empty())
        });
        for failure in &snapshot.failures {
            histories.remove(&failure.group);
        }
        let report = TimelineReport {
            snapshot: &snapshot,
            histories: &histories,
            now: clock.now,
        };
        context.ui.show(&report)?;

        let exits = histories.values().map(|history| match history {
            Ok(_) => Exit::Done,
            Err(_) => Exit::Failed,
        });
        let completeness = Completeness::of(exits)
            .and(snapshot.failures.iter().map(GroupError::exit))
            .with_holes_if(!snapshot.gaps.is_empty())
            .with_holes_if(
                histories
                    .values()
                    .flatten()
                    .any(|history| !history.is_whole()),
            );
        Ok(completeness.exit())
    }
}
