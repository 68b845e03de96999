//! One file for each subcommand: its arguments, a question to the admin layer, and a report.

pub mod backup;
pub mod change_args;
pub mod check;
mod cli_style;
pub mod delete;
pub mod delete_offsets;
pub mod describe;
pub mod diagnose;
pub mod evict;
pub mod list;
pub mod members;
pub mod peek;
pub mod reconcile;
pub mod reset_offsets;
pub mod restore;
pub mod selection_args;
pub mod state;
pub mod timeline;
pub mod undo;
pub mod watch;

use std::borrow::Borrow;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use cli_style::CliStyle;

use crate::admin::{Admin, Query};
use crate::config::{self, ConnectionFlags};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::snapshot::Snapshot;
use crate::model::time::Clock;
use crate::output::{Format, Note, Report, Ui, errors, java};

// The aliases are hidden, because completion offers only one name for each command and would pick theirs.
#[derive(clap::Subcommand)]
pub enum Command {
    List(list::List),
    #[command(alias = "lag")]
    Describe(describe::Describe),
    Members(members::Members),
    State(state::State),
    #[command(alias = "reset")]
    ResetOffsets(reset_offsets::ResetOffsets),
    Delete(delete::Delete),
    DeleteOffsets(delete_offsets::DeleteOffsets),
    Undo(undo::Undo),
    Backup(backup::Backup),
    Restore(restore::Restore),
    Evict(evict::Evict),
    Check(check::Check),
    Diagnose(diagnose::Diagnose),
    #[command(alias = "top")]
    Watch(watch::Watch),
    Timeline(timeline::Timeline),
    Peek(peek::Peek),
    Reconcile(reconcile::Reconcile),
}

impl Command {
    /// Runs the command, and prints the error that ends it, if one does.
    pub fn run(self, context: &Context) -> Exit {
        let exports = matches!(&self, Self::ResetOffsets(reset) if reset.export);
        let error = match self.dispatch(context) {
            Ok(exit) => return exit,
            Err(error) => error,
        };
        let exit = match error.downcast_ref::<ExitError>() {
            Some(error) => error.exit,
            None => Exit::Failed,
        };
        let message = format!("{error:#}");
        // An error on the stdout of an export would be saved as the backup.
        if context.prints_java() && !exports && exit != Exit::Usage {
            context.ui.show_java_error(message);
        } else {
            context.ui.notes([Note::Error(message)]);
        }
        exit
    }

    fn has_metrics(&self) -> bool {
        matches!(self, Self::Describe(describe) if describe.by.is_none())
    }

    fn dispatch(self, context: &Context) -> Result<Exit> {
        if context.ui.format() == Format::Prometheus && !self.has_metrics() {
            bail!(
                Exit::Usage
                    .because("-o prometheus is only for `kcg describe` without --by")
                    .with_hint("use table, json or csv")
            );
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
            Self::Backup(command) => command.run(context),
            Self::Restore(command) => command.run(context),
            Self::Evict(command) => command.run(context),
            Self::Check(command) => command.run(context),
            Self::Diagnose(command) => command.run(context),
            Self::Watch(command) => command.run(context),
            Self::Timeline(command) => command.run(context),
            Self::Peek(command) => command.run(context),
            Self::Reconcile(command) => command.run(context),
        }
    }
}

/// What the global flags and the spelling decide.
pub struct Context {
    pub style: CliStyle,
    pub ui: Ui,
    pub connection: ConnectionFlags,
    pub timeout: Duration,
}

impl Context {
    /// Every format but the table is the same in both spellings.
    fn prints_java(&self) -> bool {
        self.style.has_java_tables() && self.ui.format() == Format::Table
    }

    /// Shows the page instead of the report where a script expects the Java tool's output.
    fn show_either(&self, report: &impl Report, page: impl FnOnce() -> java::Page) -> Result<()> {
        if self.prints_java() {
            self.ui.show_page(page())
        } else {
            self.ui.show(report)
        }
    }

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

/// Fails if a pattern matched no group.
fn unless_empty<S: Borrow<Snapshot>>(snapshot: S, query: &Query) -> Result<S> {
    if snapshot.borrow().is_empty() {
        bail!(errors::no_group_found(&query.selection, &query.filter));
    }
    Ok(snapshot)
}

fn clock() -> Clock {
    Clock {
        now: Timestamp::now(),
        local_zone: TimeZone::system(),
    }
}

/// Reads the value of a flag that is a time.
fn instant(clock: &Clock, flag: &str, text: &str) -> Result<Timestamp> {
    Ok(clock
        .parse_instant(text)
        .map_err(|mistake| Exit::Usage.because(format!("{flag}: {mistake}")))?)
}

fn parse_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .map_err(|_| "it must be a whole number from 1 up")
}
