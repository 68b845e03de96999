//! `kcg backup`.

use anyhow::{Result, bail};

use super::selection_args::{GroupFlags, TopicFlags};
use super::{Context, unless_empty};
use crate::admin::{Depth, Query};
use crate::model::exit::{Completeness, Exit};
use crate::output::{Format, backup};

/// Print the offsets of groups as JSON that `kcg restore` reads
///
/// It works while the groups are running. Each offset is saved with its metadata, its leader epoch, and
/// the timestamp and a hash of the record there, so that it can be found again on another cluster.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg backup --all-groups > groups.json
  kcg backup order-worker --topic orders")]
pub struct Backup {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,
}

impl Backup {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if context.ui.format() == Format::Csv {
            let hint = "`kcg reset-offsets --to-current --export` prints CSV";
            bail!(Exit::Usage.because("a backup is JSON").with_hint(hint));
        }
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        let mut admin = context.admin()?;
        let snapshot = unless_empty(admin.snapshot(&query)?, &query)?;
        if snapshot.exit(&[]) == Exit::NotFound {
            context.ui.notes(backup::failures(&snapshot));
            return Ok(Exit::NotFound);
        }
        let backup = admin.backup(&snapshot)?;
        context.ui.show_backup(&backup)?;
        let completeness = Completeness::default().with_holes_if(!backup.is_complete());
        Ok(completeness.exit())
    }
}
