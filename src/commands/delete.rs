use std::time::Duration;

use anyhow::{Result, bail};

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use super::selection_args::GroupFlags;
use crate::admin::ChangeRequest;
use crate::model::change::Change;
use crate::model::exit::Exit;
use crate::model::group::selection::TopicFilter;
use crate::model::time::parse_positive_duration;

/// Delete inactive groups with all their offsets
///
/// Named groups go at once. --match, --all-groups and --idle need --dry-run or --execute. The offsets are
/// saved first, and `kcg undo` brings them back.
#[derive(clap::Args)]
#[command(
    mut_group("GroupFlags", |groups| groups.arg("idle")),
    after_help = "Examples:
  kcg delete --match 'old-*' --dry-run
  kcg delete --idle 3d --dry-run
  kcg delete old-report"
)]
pub struct Delete {
    #[command(flatten)]
    pub groups: GroupFlags,

    /// The groups that have had no member and no commit for this long, such as 3d; --match narrows them
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration, conflicts_with_all = ["names", "groups", "wait"])]
    pub idle: Option<Duration>,

    #[command(flatten)]
    pub flags: ChangeFlags,
}

impl Delete {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.idle.is_some() && !self.flags.dry_run && !self.flags.execute {
            bail!(Exit::Usage.because("--idle needs --dry-run to see what would go, or --execute"));
        }
        let selection = match self.idle {
            Some(_) => self.groups.selection_or_all(),
            None => self.groups.selection(),
        };
        let request = ChangeRequest {
            idle: self.idle,
            ..self
                .flags
                .deletion(Change::DeleteGroup, selection, TopicFilter::default())?
        };
        carry_out(context, context.admin()?, &request, Print::Report)
    }
}
