use anyhow::{Result, bail};

use super::Context;
use super::selection_args::GroupFlags;
use crate::admin::{Depth, Query, ScanLimit};
use crate::model::exit::Exit;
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
            Depth::Outline,
        );
        let mut admin = context.admin()?;
        let mut snapshot = super::unless_empty(admin.snapshot(&query)?, &query)?;

        let is_missing =
            |failure: &&GroupError| matches!(failure.problem, GroupErrorKind::NotFound { .. });
        let missing = snapshot
            .failures
            .iter()
            .filter(is_missing)
            .map(|failure| &failure.group);
        let names: Vec<_> = snapshot
            .groups
            .iter()
            .map(|group| &group.id)
            .chain(missing)
            .collect();
        let mut histories = admin.histories(&names, since, ScanLimit::Whole)?;
        // A group that is missing now was not mistyped if it has a past.
        snapshot.failures.retain(|failure| {
            let has_past =
                matches!(histories.get(&failure.group), Some(Ok(history)) if !history.events.is_empty());
            if !has_past {
                histories.remove(&failure.group);
            }
            !has_past
        });
        let report = TimelineReport {
            snapshot: &snapshot,
            histories: &histories,
            now: clock.now,
        };
        context.ui.show(&report)?;

        let read = histories.values().map(|history| match history {
            Ok(history) if history.is_whole() => Exit::Done,
            Ok(_) => Exit::Partial,
            Err(_) => Exit::Failed,
        });
        let unlisted = snapshot.gaps.iter().map(|_| Exit::Partial);
        Ok(Exit::of_all(
            read.chain(snapshot.failures.iter().map(GroupError::exit))
                .chain(unlisted),
        ))
    }
}
