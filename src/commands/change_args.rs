//! What every command that changes a group has in common.

use std::time::Duration;

use anyhow::{Result, bail};

use super::Context;
use crate::admin::{Admin, ChangeRequest, Mode};
use crate::model::change::Change;
use crate::model::exit::Exit;
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::time::parse_duration;
use crate::output::change::{self, ChangeView};
use crate::output::{Note, command_line, errors, java};

#[derive(clap::Args)]
#[command(next_help_heading = "Safety")]
pub struct ChangeFlags {
    /// Show what would change, and write nothing
    #[arg(long, conflicts_with = "execute")]
    pub dry_run: bool,

    /// Make the change
    #[arg(long)]
    pub execute: bool,

    /// Leave active groups out, instead of refusing the whole command
    #[arg(long)]
    pub skip_active: bool,

    /// Wait up to this long for active groups to become inactive, such as 2m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub wait: Option<Duration>,

    /// How long to watch first for the commits of consumers with manual assignment, which never
    /// show as members; 0s skips it
    #[arg(long, value_name = "DURATION", default_value = "6s", value_parser = parse_duration)]
    pub settle: Duration,

    /// Do not save the old offsets, which rules out undo
    #[arg(long)]
    pub no_backup: bool,
}

impl ChangeFlags {
    /// Makes a request that is a preview unless --execute was given.
    pub fn request(
        &self,
        change: Change,
        selection: Selection,
        filter: TopicFilter,
    ) -> ChangeRequest {
        ChangeRequest {
            change,
            selection,
            filter,
            idle: None,
            mode: if self.execute {
                Mode::Execute
            } else {
                Mode::Preview
            },
            create: false,
            clamp: false,
            spares_repartition_topics: true,
            skip_active: self.skip_active,
            settle: self.settle,
            wait: self.wait.unwrap_or_default(),
            uses_journal: !self.no_backup,
        }
    }

    /// Makes a request that deletes named groups at once. A pattern needs --dry-run or --execute.
    pub fn deletion(
        &self,
        change: Change,
        selection: Selection,
        filter: TopicFilter,
    ) -> Result<ChangeRequest> {
        if !selection.is_named() && !self.dry_run && !self.execute {
            bail!(Exit::Usage.because(
                "--match and --all-groups need --dry-run to see what would go, or --execute"
            ));
        }
        let mode = if self.dry_run {
            Mode::Preview
        } else {
            Mode::Execute
        };
        Ok(ChangeRequest {
            mode,
            ..self.request(change, selection, filter)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Print {
    Report,
    /// The CSV has a group column unless the command line names exactly one group.
    Export {
        with_groups: bool,
    },
}

pub fn carry_out(
    context: &Context,
    mut admin: Admin,
    request: &ChangeRequest,
    print: Print,
) -> Result<Exit> {
    let ChangeRequest {
        change,
        selection,
        filter,
        ..
    } = request;
    let report = admin.change(request)?;
    if report.found_nothing()
        && !matches!(
            change,
            Change::DeleteGroup | Change::Undo(_) | Change::Restore(_)
        )
    {
        context.ui.notes(change::other_types_left(&report));
        bail!(errors::no_group_found(selection, filter));
    }
    let undo_command = report.undo_id.as_ref().map(|id| {
        let mut words = vec!["kcg".into()];
        words.extend(admin.settings().connection_words());
        words.extend(["undo".into(), id.to_string(), "--execute".into()]);
        command_line(words)
    });
    let view = ChangeView {
        change,
        report: &report,
        undo_command,
    };
    let printed = match print {
        Print::Report => context.show_either(&view, || java::change(&view)),
        Print::Export { with_groups } => context.ui.export(&view, with_groups),
    };
    match printed {
        Ok(()) => Ok(report.completeness().exit()),
        // A plain failure would suggest that nothing was written.
        Err(error) if report.attempted_writes() => {
            context.ui.notes([Note::Error(format!("{error:#}"))]);
            Ok(report.completeness().and([Exit::Failed]).exit())
        }
        Err(error) => Err(error),
    }
}
