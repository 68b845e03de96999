use anyhow::{Result, ensure};

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use crate::admin::{ChangeRequest, Journal};
use crate::model::change::Change;
use crate::model::change::journal::EntryId;
use crate::model::exit::Exit;
use crate::model::group::selection::{Selection, TopicFilter};
use crate::output::journal::JournalReport;

/// List past changes, or put back the offsets that one of them overwrote
///
/// It restores offsets exactly, with their metadata, and removes commits that the change added. It
/// previews unless --execute is given, refuses active groups, and can itself be undone.
#[derive(clap::Args)]
#[command(
    mut_arg("execute", |execute| execute.requires("id")),
    after_help = "Examples:
  kcg undo
  kcg undo 20270131-093000-k7Qx2b
  kcg undo 20270131-093000-k7Qx2b --execute"
)]
pub struct Undo {
    /// The change to take back; without it, the journal is listed
    id: Option<EntryId>,

    #[command(flatten)]
    flags: ChangeFlags,
}

impl Undo {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let journal = Journal::locate()?;
        let Some(id) = self.id else {
            let entries = journal.entries()?;
            context.ui.show(&JournalReport {
                directory: journal.directory(),
                entries: &entries,
            })?;
            return Ok(Exit::of_all(entries.iter().map(|listed| {
                if listed.entry.is_ok() {
                    Exit::Done
                } else {
                    Exit::Failed
                }
            })));
        };
        let entry = journal.open(&id)?;
        let mut admin = context.admin()?;
        let cluster = admin.cluster()?;
        ensure!(
            entry.cluster.is_same(&cluster),
            "entry {id} is of another cluster: it changed {}, and this is {cluster}; connect to that one",
            entry.cluster
        );
        let selection = Selection::Named(
            entry
                .groups
                .iter()
                .map(|record| record.group.clone())
                .collect(),
        );
        let records = entry
            .groups
            .into_iter()
            .map(|record| (record.group.clone(), record))
            .collect();
        let request = self.flags.request(
            Change::Undo { id, records },
            selection,
            TopicFilter::default(),
        );
        carry_out(
            context,
            admin,
            &ChangeRequest {
                create: true,
                ..request
            },
            Print::Report,
        )
    }
}
