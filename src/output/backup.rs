//! `backup`, and the words for why a backup cannot be read.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, bail};

use super::notes::{self, FAILURES_SHOWN, Note};
use super::{Ui, json};
use crate::model::backup::Backup;
use crate::model::backup::anchor::Anchor;
use crate::model::backup::format::{self, FormatError};
use crate::model::cluster::names::{Offset, counted, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::snapshot::Snapshot;

impl Ui {
    /// It fails on a closed pipe, because a backup that is cut short must not look whole.
    pub fn show_backup(&self, backup: &Backup) -> Result<()> {
        let mut bytes = Vec::new();
        json::write(&mut bytes, &format::encode(backup), self.to_terminal())?;
        if bytes.len() as u64 > format::MAX_BYTES {
            let cause = "the backup would be over 1 GiB, which is the most that restore reads";
            bail!(
                Exit::Failed
                    .because(cause)
                    .with_hint("split it with --match")
            );
        }
        self.try_print(|out| out.write_all(&bytes))
            .context("the backup is incomplete: cannot write to standard output")?;
        self.notes(summary(backup));
        Ok(())
    }
}

pub fn failures(snapshot: &Snapshot) -> Vec<Note> {
    notes::of_failures(&snapshot.failures, &snapshot.gaps)
}

fn summary(backup: &Backup) -> Vec<Note> {
    let mut notes = Vec::new();
    for omission in backup.omissions.iter().take(FAILURES_SHOWN) {
        notes.push(Note::Error(omission.error.clone()));
    }
    if backup.omissions.len() > FAILURES_SHOWN {
        let count = backup.omissions.len();
        notes.push(Note::Error(format!("the backup lists all {count} errors")));
    }

    let mut unreadable = BTreeMap::<_, Vec<_>>::new();
    let mut unanchored = Vec::new();
    for (id, group) in &backup.groups {
        for (tp, saved) in &group.offsets {
            let place = || format!("{tp} of '{id}'");
            match &saved.anchor {
                Anchor::Unreadable(error) => unreadable.entry(error).or_default().push(place()),
                Anchor::None if saved.commit.offset >= Offset(0) => unanchored.push(place()),
                _ => {}
            }
        }
    }
    let without_record = |places: Vec<String>, cause: &str| {
        format!(
            "no record was saved with {} ({cause}), so a restore to another cluster would refuse: {}",
            counted(places.len(), "offset"),
            first_few(places)
        )
    };
    for (error, places) in unreadable {
        notes.push(Note::Error(without_record(places, error)));
    }
    if !unanchored.is_empty() {
        let cause = "beyond the log end, or at a record without a timestamp";
        notes.push(Note::Warning(without_record(unanchored, cause)));
    }

    let saved = format!(
        "{} of {} on {}",
        counted(backup.offsets().count(), "offset"),
        counted(backup.groups.len(), "group"),
        backup.cluster
    );
    notes.push(Note::Info(if backup.is_complete() {
        format!("Backed up {saved}.")
    } else {
        format!("The backup is incomplete, and says so. It holds {saved}.")
    }));
    notes
}

impl FormatError {
    /// `file` is what to call the input.
    pub fn about(&self, file: &str) -> ExitError {
        let refuse = |cause: &str| Exit::Usage.because(format!("{file} {cause}"));
        match self {
            Self::Empty => refuse("is empty").with_hint("see whether `kcg backup` failed"),
            Self::NotJson(line) => refuse(&format!("is not a backup: it begins with '{line}'"))
                .with_hint(
                    "a backup is the JSON that `kcg backup` prints, with nothing before it; \
                     for CSV, use `kcg reset-offsets --from-file`",
                ),
            Self::OtherJson => refuse("is JSON, but not a backup").with_hint(
                "a backup is what `kcg backup` prints, and has \"format\":\"kcg-backup\"",
            ),
            Self::Truncated => refuse("is truncated: it ends in the middle of the backup"),
            Self::Damaged(cause) => refuse(&format!("is damaged: {cause}")),
            Self::NewerVersion(version) => {
                refuse(&format!("has format {version}, which needs a newer kcg"))
            }
            Self::UnknownGroupType(name) => refuse(&format!(
                "holds a group of type '{name}', which needs a newer kcg"
            )),
        }
    }
}
