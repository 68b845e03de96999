//! One file for each subcommand: its arguments, a question to the admin layer, and a report.

pub mod changing;
pub mod delete;
pub mod delete_offsets;
pub mod describe;
pub mod list;
pub mod members;
pub mod reset_offsets;
pub mod selecting;
pub mod state;
pub mod undo;

use std::time::Duration;

use anyhow::Result;

use crate::admin::{Admin, Query};
use crate::config::{self, ConnectionFlags};
use crate::model::exit::Exit;
use crate::model::snapshot::Snapshot;
use crate::output::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    List(list::List),
    Describe(describe::Describe),
    Members(members::Members),
    State(state::State),
    ResetOffsets(reset_offsets::ResetOffsets),
    Delete(delete::Delete),
    DeleteOffsets(delete_offsets::DeleteOffsets),
    Undo(undo::Undo),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::List(command) => command.run(context),
            Self::Describe(command) => command.run(context),
            Self::Members(command) => command.run(context),
            Self::State(command) => command.run(context),
            Self::ResetOffsets(command) => command.run(context),
            Self::Delete(command) => command.run(context),
            Self::DeleteOffsets(command) => command.run(context),
            Self::Undo(command) => command.run(context),
        }
    }
}

/// What the global flags decide.
pub struct Context {
    pub ui: Ui,
    pub connection: ConnectionFlags,
    pub timeout: Duration,
}

impl Context {
    fn admin(&self) -> Result<Admin> {
        Ok(Admin::new(config::resolve(&self.connection)?, self.timeout, self.ui.progress()))
    }

    /// For a command to which a pattern that matches nothing is an error.
    fn snapshot(&self, query: &Query) -> Result<Snapshot> {
        let snapshot = self.admin()?.snapshot(query)?;
        match snapshot.is_empty() {
            true => Err(Exit::NotFound.because(query.selection.nothing_found(&query.filter)).into()),
            false => Ok(snapshot),
        }
    }
}
