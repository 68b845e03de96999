use anyhow::{Result, bail};

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use crate::admin::{ChangeRequest, Journal};
use crate::model::change::Change;
use crate::model::change::journal::EntryId;
use crate::model::change::undo;
use crate::model::exit::{Completeness, Exit};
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
            return list(context, &journal);
        };
        let entry = journal.open(&id)?;
        let mut admin = context.admin()?;
        let cluster = admin.cluster()?;
        if !entry.cluster.is_same(&cluster) {
            let cause = format!(
                "entry {id} is of another cluster: it changed {}, and this is {cluster}",
                entry.cluster
            );
            bail!(Exit::Failed.because(cause).with_hint("connect to that one"));
        }
        let undo = undo::Undo::of(id, entry);
        let selection = Selection::named(undo.groups.keys().cloned());
        let request = ChangeRequest {
            create: true,
            ..self
                .flags
                .request(Change::Undo(undo), selection, TopicFilter::default())
        };
        carry_out(context, admin, &request, Print::Report)
    }
}

fn list(context: &Context, journal: &Journal) -> Result<Exit> {
    let entries = journal.list()?;
    context.ui.show(&JournalReport {
        directory: journal.directory(),
        entries: &entries,
        open: &|id| journal.open(id),
    })?;
    let exits = entries.iter().map(|listed| match listed.summary {
        Ok(_) => Exit::Done,
        Err(_) => Exit::Failed,
    });
    Ok(Completeness::of(exits).exit())
}
