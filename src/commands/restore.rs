//! `kcg restore`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Context;
use super::change_args::{ChangeFlags, Print, carry_out};
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::ChangeRequest;
use crate::model::backup::{Backup, format};
use crate::model::change::{Change, restore};
use crate::model::cluster::names::first_few;
use crate::model::exit::{Exit, ExitError};
use crate::model::group::GroupType;
use crate::model::group::selection::{Names, Selection, TopicFilter};
use crate::small_file;

/// Bring groups back to the offsets in a backup; a preview unless --execute is given
///
/// It covers every group in the file unless some are chosen, and creates those that are missing. On
/// the topic that was saved, offsets come back exactly. On another cluster or a recreated topic, each
/// goes to where its saved record is, and a row whose record is not there is refused.
#[derive(clap::Args)]
#[command(
    mut_group("GroupFlags", |groups| groups.required(false)),
    mut_arg("types", |types| types.help("Only groups that were saved with these types: classic, consumer, streams or share")),
    after_help = "Examples:
  kcg backup old-report > report.json
  kcg restore report.json
  kcg backup old-report | kcg --profile prod restore - --execute"
)]
pub struct Restore {
    /// A file that `kcg backup` wrote; - is standard input
    file: PathBuf,

    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// The topics are replicas that keep their offsets, so use the saved numbers as they are
    #[arg(long)]
    same_offsets: bool,

    #[command(flatten)]
    flags: ChangeFlags,
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut backup = read_backup(&self.file)?;
        keep_groups(&mut backup, &self.groups.selection_or_all())?;
        keep_partitions(&mut backup, &self.topics.filter())?;
        // Kafka has no way to create a group without committing an offset.
        let restorable = backup
            .groups
            .iter()
            .filter(|(_, saved)| !saved.offsets.is_empty());
        let selection = Selection::named(restorable.map(|(id, _)| id.clone()));

        let mut admin = context.admin()?;
        let change = Change::Restore(restore::Restore {
            is_same_cluster: backup.cluster.is_same(&admin.cluster()?),
            same_offsets: self.same_offsets,
            backup,
        });
        let request = ChangeRequest {
            create: true,
            ..self
                .flags
                .request(change, selection, TopicFilter::default())
        };
        carry_out(context, admin, &request, Print::Report)
    }
}

fn read_backup(path: &Path) -> Result<Backup> {
    let is_stdin = path == Path::new("-");
    if is_stdin && io::stdin().is_terminal() {
        let hint = "pipe `kcg backup` into it, or name a file";
        bail!(Exit::Usage.because("- is a terminal").with_hint(hint));
    }
    let name = if is_stdin {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    };
    let Some(bytes) = small_file::read_input(path, format::MAX_BYTES)? else {
        bail!(Exit::Usage.because(format!("{name} is over the limit of 1 GiB")));
    };
    match format::decode(&bytes) {
        Ok(backup) => Ok(backup),
        Err(error) => bail!(error.about(&name)),
    }
}

fn keep_groups(backup: &mut Backup, selection: &Selection) -> Result<(), ExitError> {
    let held = first_few(backup.groups.keys().map(|group| format!("'{group}'")));
    let not_found = |cause: String| {
        let error = Exit::NotFound.because(cause);
        if held.is_empty() {
            error
        } else {
            error.with_hint(format!("it holds {held}"))
        }
    };
    backup.groups.retain(|group, saved| {
        let saved_type = saved.group_type.unwrap_or(GroupType::Classic);
        selection.includes(group)
            && (selection.types.is_empty() || selection.types.contains(&saved_type))
    });
    backup.omissions.retain(|omission| match &omission.group {
        Some(group) => selection.includes(group),
        None => !selection.is_named(),
    });
    let of_that_type = if selection.types.is_empty() {
        ""
    } else {
        " of that type"
    };
    if let Names::Exactly(names) = &selection.names {
        for name in names
            .iter()
            .filter(|name| !backup.groups.contains_key(name))
        {
            let mut omissions = backup.omissions.iter();
            if !omissions.any(|omission| omission.group.as_ref() == Some(name)) {
                return Err(not_found(format!(
                    "the backup has no group '{name}'{of_that_type}"
                )));
            }
        }
    }
    if backup.groups.is_empty() && backup.omissions.is_empty() {
        return Err(not_found("no group in the backup is selected".into()));
    }
    Ok(())
}

fn keep_partitions(backup: &mut Backup, filter: &TopicFilter) -> Result<(), ExitError> {
    if filter.is_unfiltered() {
        return Ok(());
    }
    for group in backup.groups.values_mut() {
        group.offsets.retain(|tp, _| filter.admits(tp));
    }
    backup.groups.retain(|_, group| !group.offsets.is_empty());
    for topic in filter.topics() {
        if !backup.offsets().any(|(tp, _)| tp.topic == *topic) {
            let cause = format!("the backup has no selected offset on topic '{topic}'");
            return Err(Exit::NotFound.because(cause));
        }
    }
    Ok(())
}
