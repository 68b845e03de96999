//! One file for each subcommand: its arguments, a question to the admin layer, and a report.

pub mod change_args;
pub mod check;
pub mod delete;
pub mod delete_offsets;
pub mod describe;
pub mod diagnose;
pub mod list;
pub mod members;
pub mod peek;
pub mod reconcile;
pub mod reset_offsets;
pub mod selection_args;
pub mod state;
pub mod timeline;
pub mod undo;
pub mod watch;

use std::borrow::Borrow;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::admin::{Admin, Query};
use crate::config::{self, ConnectionFlags};
use crate::model::exit::Exit;
use crate::model::group::snapshot::Snapshot;
use crate::model::time::Clock;
use crate::output::{Format, Ui};

/// Defining every subcommand would take a twentieth of a short run, so parsing defines only the one
/// that it meets. Help needs them all, each defined before the global flags are added to it.
macro_rules! commands {
    ($($variant:ident($arguments:ty),)*) => {
        #[derive(clap::Subcommand)]
        #[command(defer = true)]
        pub enum Command {
            $($variant($arguments),)*
        }

        #[derive(clap::Subcommand)]
        pub enum FullyDefined {
            $($variant($arguments),)*
        }
    };
}

commands! {
    List(list::List),
    Describe(describe::Describe),
    Members(members::Members),
    State(state::State),
    ResetOffsets(reset_offsets::ResetOffsets),
    Delete(delete::Delete),
    DeleteOffsets(delete_offsets::DeleteOffsets),
    Undo(undo::Undo),
    Check(check::Check),
    Diagnose(diagnose::Diagnose),
    Watch(watch::Watch),
    Timeline(timeline::Timeline),
    Peek(peek::Peek),
    Reconcile(reconcile::Reconcile),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let gives_metrics = matches!(&self, Self::Describe(describe) if describe.by.is_none());
        if context.ui.format() == Format::Prometheus && !gives_metrics {
            bail!(Exit::Usage.because(
                "-o prometheus is only for `kcg describe` without --by; use table, json or csv"
            ));
        }
        match self {
            Self::List(command) => command.run(context),
            Self::Describe(command) => command.run(context),
            Self::Members(command) => command.run(context),
            Self::State(command) => command.run(context),
            Self::ResetOffsets(command) => command.run(context),
            Self::Delete(command) => command.run(context),
            Self::DeleteOffsets(command) => command.run(context),
            Self::Undo(command) => command.run(context),
            Self::Check(command) => command.run(context),
            Self::Diagnose(command) => command.run(context),
            Self::Watch(command) => command.run(context),
            Self::Timeline(command) => command.run(context),
            Self::Peek(command) => command.run(context),
            Self::Reconcile(command) => command.run(context),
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
        Ok(Admin::new(
            config::resolve(&self.connection)?,
            self.timeout,
            self.ui.progress(),
        ))
    }

    fn snapshot(&self, query: &Query) -> Result<Snapshot> {
        unless_empty(self.admin()?.snapshot(query)?, query)
    }
}

/// For a command to which a pattern that matches nothing is an error.
fn unless_empty<S: Borrow<Snapshot>>(snapshot: S, query: &Query) -> Result<S> {
    match snapshot.borrow().is_empty() {
        true => Err(Exit::NotFound
            .because(query.selection.nothing_found(&query.filter))
            .into()),
        false => Ok(snapshot),
    }
}

fn clock() -> Clock {
    Clock {
        now: Timestamp::now(),
        local_zone: TimeZone::system(),
    }
}

fn instant(clock: &Clock, flag: &str, text: &str) -> Result<Timestamp> {
    Ok(clock
        .parse_instant(text)
        .map_err(|mistake| Exit::Usage.because(format!("{flag}: {mistake}")))?)
}
