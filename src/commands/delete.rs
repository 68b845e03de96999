use anyhow::Result;

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use super::selection_args::GroupFlags;
use crate::model::change::Change;
use crate::model::exit::Exit;
use crate::model::group::selection::TopicFilter;

/// Delete inactive groups with all their offsets
///
/// Named groups go at once. --match and --all-groups need --dry-run or --execute. The offsets are
/// saved first, and `kcg undo` brings them back.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg delete --match 'old-*' --dry-run
  kcg delete old-report")]
pub struct Delete {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub flags: ChangeFlags,
}

impl Delete {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let request = self.flags.deletion(
            Change::DeleteGroup,
            self.groups.selection(),
            TopicFilter::default(),
        )?;
        carry_out(context, context.admin()?, &request, Print::Report)
    }
}
