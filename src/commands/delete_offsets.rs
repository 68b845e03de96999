use anyhow::Result;

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use super::selection_args::{GroupFlags, TopicFlags};
use crate::model::change::Change;
use crate::model::exit::Exit;

/// Delete an inactive group's offsets on some topics or partitions
///
/// For named groups it acts at once. --match and --all-groups need --dry-run or --execute. The
/// offsets are saved first, and `kcg undo` brings them back.
#[derive(clap::Args)]
#[command(
    mut_arg("topics", |topics| topics.required(true)),
    after_help = "Examples:
  kcg delete-offsets --match 'old-*' --topic orders --dry-run
  kcg delete-offsets old-report --topic orders:0,2"
)]
pub struct DeleteOffsets {
    #[command(flatten)]
    pub groups: GroupFlags,

    #[command(flatten)]
    pub topics: TopicFlags,

    #[command(flatten)]
    pub flags: ChangeFlags,
}

impl DeleteOffsets {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let request = self.flags.deletion(
            Change::DeleteOffsets,
            self.groups.selection(),
            self.topics.filter(),
        )?;
        carry_out(context, context.admin()?, &request, Print::Report)
    }
}
