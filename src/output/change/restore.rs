//! The lines under a restore that say where its offsets come from, and what it leaves undone.

use std::collections::BTreeSet;

use crate::model::change::outcome::{Outcome, Refusal};
use crate::model::change::plan::Method;
use crate::model::change::plan::Step;
use crate::model::change::report::ChangeReport;
use crate::model::change::restore::Restore;
use crate::model::cluster::names::{counted, first_few};
use crate::model::time::show_instant;
use crate::output::Note;

pub fn notes(restore: &Restore, report: &ChangeReport) -> Vec<Note> {
    let backup = &restore.backup;
    let time = show_instant(backup.time);
    let mut notes = vec![Note::Info(if restore.is_same_cluster {
        format!("The backup was made on this cluster at {time}.")
    } else {
        format!("The backup was made on {} at {time}.", backup.cluster)
    })];
    notes.extend(of_methods(restore, report));

    let empty: Vec<_> = backup
        .groups
        .iter()
        .filter(|(_, saved)| saved.offsets.is_empty())
        .map(|(group, _)| format!("'{group}'"))
        .collect();
    if !empty.is_empty() {
        notes.push(Note::Info(format!(
            "Leaving out {} that had no offsets: {}.",
            counted(empty.len(), "group"),
            first_few(empty)
        )));
    }

    let is_not_found = |step: &Step| step.outcome == Outcome::Refused(Refusal::RecordNotFound);
    if report.steps().any(is_not_found) {
        notes.push(Note::Info(
            "If the copy of a topic is still behind or has an open transaction, restore again later. \
             Compaction or retention may also have removed a record, or the copy may not keep timestamps."
                .into(),
        ));
    }
    let is_left_without_commit = |step: &&Step| {
        let is_absent = matches!(step.outcome, Outcome::Failed(error) if error.is_absence());
        step.outcome.error().is_some() && step.old_offset().is_none() && !is_absent
    };
    let uncommitted = report.steps().filter(is_left_without_commit).count();
    if uncommitted > 0 {
        notes.push(Note::Warning(format!(
            "this leaves {} without a commit, where a consumer would start from its auto.offset.reset \
             and may skip records",
            counted(uncommitted, "partition")
        )));
    }
    notes
}

fn of_methods(restore: &Restore, report: &ChangeReport) -> Vec<Note> {
    let topics_by = |method: Method| -> BTreeSet<_> {
        let is_by_method = |step: &&Step| {
            step.new.is_some() && step.origin.is_some_and(|origin| origin.method == method)
        };
        let steps = report.steps().filter(is_by_method);
        steps.map(|step| &step.tp.topic).collect()
    };
    let mut notes = Vec::new();
    let by_record = topics_by(Method::ByRecord);
    if !by_record.is_empty() {
        let reason = if !restore.is_same_cluster {
            "This is another cluster"
        } else if restore.backup.topic_ids.is_empty() {
            "The backup has no topic ids to show that the topics are the same"
        } else {
            "Topics have been recreated since"
        };
        notes.push(Note::Info(format!(
            "{reason}, so offsets on {} go to where their saved records are, without metadata.",
            first_few(by_record)
        )));
    }
    let same_offsets = topics_by(Method::SameOffsets);
    if !same_offsets.is_empty() {
        notes.push(Note::Info(format!(
            "Offsets on {} are used as they are (--same-offsets), without leader epochs. No record was compared.",
            first_few(same_offsets)
        )));
    }
    notes
}
