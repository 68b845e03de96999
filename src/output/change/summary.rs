//! The lines under a change that say what it amounts to, and whether anything was written.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{ChangeView, group_types, restore};
use crate::model::change::Change;
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Plan, Remark, Step};
use crate::model::change::report::{ChangeReport, Ending};
use crate::model::change::reset::Target;
use crate::model::change::undo::Undo;
use crate::model::cluster::names::{counted, first_few};
use crate::model::exit::Exit;
use crate::model::time::show_duration;
use crate::output::Note;

pub fn of(view: &ChangeView) -> Vec<Note> {
    let report = view.report;
    let mut notes = write_errors(report);
    match view.change {
        Change::Reset(Target::Time(instant)) => notes.push(Note::Info(format!(
            "The target is the first record at or after {instant:.3}."
        ))),
        Change::Undo(undo) => notes.extend(of_undo(undo, report)),
        Change::Restore(restore) => notes.extend(restore::notes(restore, report)),
        _ => {}
    }
    notes.extend(group_types::notes(view.change, report));
    if let Some(settle) = report.watched
        && !matches!(report.ending, Ending::Refused { .. })
    {
        notes.push(Note::Info(of_watch(settle)));
    }
    if let Some(error) = &report.journal_error {
        notes.push(Note::Warning(format!(
            "the results could not be added to the journal, so an undo would restore the failed rows too: {error}"
        )));
    }
    notes.extend(of_ending(view).into_iter().map(Note::Info));
    notes
}

/// Returns one error for each way in which writes went wrong.
fn write_errors(report: &ChangeReport) -> Vec<Note> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for plan in &report.plans {
        if let Some(deletion) = plan.deletion {
            if let Some(error) = deletion.error() {
                let place = format!("group '{}'", plan.group);
                places.entry(error).or_default().push(place);
            }
            continue;
        }
        for step in plan.changes() {
            if let Some(error) = step.outcome.error() {
                let place = format!("{} of '{}'", step.tp, plan.group);
                places.entry(error).or_default().push(place);
            }
        }
    }
    places
        .into_iter()
        .map(|(error, places)| Note::Error(format!("{error}: {}", first_few(places))))
        .collect()
}

fn of_undo(undo: &Undo, report: &ChangeReport) -> Vec<Note> {
    let mut notes = Vec::new();
    if !undo.failed_writes.is_empty() {
        notes.push(Note::Info(format!(
            "Leaving alone {} that the change failed to write, of {}.",
            counted(undo.failed_writes.values().sum::<usize>(), "partition"),
            first_few(undo.failed_writes.keys().map(|group| format!("'{group}'")))
        )));
    }
    let uncertain = undo
        .partitions()
        .filter(|record| record.is_uncertain())
        .count();
    if uncertain > 0 {
        notes.push(Note::Warning(format!(
            "the journal does not know whether the change was applied on {}, so undo restores them all",
            counted(uncertain, "partition")
        )));
    }
    let without_id = undo.topics_without_id();
    if !without_id.is_empty() {
        notes.push(Note::Warning(format!(
            "the journal has no topic id for {}, so kcg cannot tell whether a topic has been recreated since",
            first_few(without_id)
        )));
    }
    let has_moved = |step: &&Step| {
        matches!(
            step.remark,
            Some(Remark::MovedSince { .. } | Remark::MovedAfterUnknownWrite)
        ) && step.outcome.error().is_none()
    };
    let moved = report.steps().filter(has_moved).count();
    if moved > 0 {
        notes.push(Note::Info(format!(
            "Something has committed on {} since that change; undoing it overwrites that too.",
            counted(moved, "partition")
        )));
    }
    let created: Vec<_> = report
        .plans
        .iter()
        .filter(|plan| plan.group_exists && !undo.groups[&plan.group].existed)
        .map(|plan| format!("'{}'", plan.group))
        .collect();
    if !created.is_empty() {
        notes.push(Note::Info(format!(
            "That change created {}. Undo removes only the offsets that it added, and \
             `kcg delete` removes a group.",
            first_few(created)
        )));
    }
    notes
}

fn of_watch(settle: Duration) -> String {
    if settle.is_zero() {
        return "Consumers with manual assignment do not show as members, and their commits were not watched for (--settle 0s).".into();
    }
    format!(
        "Consumers with manual assignment do not show as members, so kcg watched for their commits for {} (--settle). \
         This cannot prove that no consumer is running.",
        show_duration(settle)
    )
}

fn of_ending(view: &ChangeView) -> Vec<String> {
    let report = view.report;
    let every_group_failed = report.plans.is_empty() && !report.failures.is_empty();
    match report.ending {
        Ending::Copied => Vec::new(),
        Ending::Refused { idle_groups: 0 } => vec!["Nothing was written.".into()],
        Ending::Refused { idle_groups } => vec![format!(
            "Nothing was written. --skip-active would go on with {}.",
            counted(idle_groups, "idle group")
        )],
        Ending::Previewed | Ending::Executed if every_group_failed => Vec::new(),
        Ending::Previewed => match effects(&report.plans, Outcome::Planned) {
            Some(effects) => vec![format!(
                "Dry run on {}. Planned: {effects}. Nothing was written; add --execute to do it.",
                report.cluster
            )],
            None if report.completeness().exit() != Exit::Done => {
                vec!["Nothing was written.".into()]
            }
            None if report.idle.is_some() => {
                vec!["No group has been idle for that long, and nothing was written.".into()]
            }
            None => vec!["Nothing to change, and nothing was written.".into()],
        },
        Ending::Executed | Ending::Interrupted => of_writes(view),
    }
}

fn of_writes(view: &ChangeView) -> Vec<String> {
    let report = view.report;
    let mut sentences = Vec::new();
    if report.ending == Ending::Interrupted {
        sentences.push("Interrupted by a signal; each row shows its result.".into());
    }
    match effects(&report.plans, Outcome::Done) {
        Some(effects) => sentences.push(format!("Written and verified: {effects}.")),
        None if report.has_unverified_write() => {
            sentences.push("No write could be verified.".into())
        }
        None => {
            sentences.push("Nothing was written.".into());
            return sentences;
        }
    }
    sentences.push(match &view.undo_command {
        Some(command) => format!("To undo: {command}"),
        None => "No offsets were saved, so there is nothing for `kcg undo`.".into(),
    });
    sentences
}

/// What a set of steps does to commits.
#[derive(Default)]
struct CommitCounts {
    moved: usize,
    added: usize,
    removed: usize,
    replayed_offsets: i64,
    skipped_offsets: i64,
}

impl CommitCounts {
    fn add(&mut self, step: &Step) {
        if let Some(distance) = step.distance() {
            self.moved += 1;
            self.replayed_offsets = self.replayed_offsets.saturating_sub(distance.min(0));
            self.skipped_offsets = self.skipped_offsets.saturating_add(distance.max(0));
        } else if step.new.is_none() || step.old_offset().is_some() {
            self.removed += 1;
        } else {
            self.added += 1;
        }
    }
}

/// Says what the writes with this outcome do. Returns `None` if there are none.
fn effects(plans: &[Plan], outcome: Outcome) -> Option<String> {
    let mut created = Vec::new();
    let mut deleted = 0_usize;
    let mut commits = CommitCounts::default();
    for plan in plans {
        if plan.creates_group() && plan.outcomes().any(|each| each == outcome) {
            created.push(format!("'{}'", plan.group));
        }
        if plan.deletion == Some(outcome) {
            deleted += 1;
        }
        for step in plan.changes().filter(|step| step.outcome == outcome) {
            commits.add(step);
        }
    }

    let mut parts = Vec::new();
    if !created.is_empty() {
        let count = counted(created.len(), "group");
        parts.push(format!("{count} created ({})", first_few(created)));
    }
    if deleted > 0 {
        parts.push(format!("{} deleted", counted(deleted, "group")));
    }
    if commits.moved > 0 {
        parts.push(format!(
            "{} moved ({} replayed, {} skipped)",
            counted(commits.moved, "commit"),
            counted(commits.replayed_offsets, "offset"),
            commits.skipped_offsets
        ));
    }
    if commits.added > 0 {
        parts.push(format!("{} added", counted(commits.added, "commit")));
    }
    if commits.removed > 0 {
        parts.push(format!("{} removed", counted(commits.removed, "commit")));
    }
    if parts.is_empty() {
        None
    } else {
        Some(parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::error::KafkaError;
    use crate::model::testing::{cluster, group, tp};

    #[test]
    fn a_write_that_may_have_landed_is_unknown_and_has_the_undo_line() {
        let group = group(&[("t", 0, 10)]);
        let removal = Plan::new(&group, vec![Step::new(&group, tp("t", 0), None, None)]);
        for mut plan in [removal.clone(), removal.deleting_the_group()] {
            plan.set_pending_outcomes(Outcome::of(Err(KafkaError::Disconnected), Ok(false)));
            let report = &ChangeReport {
                cluster: cluster(),
                ending: Ending::Executed,
                plans: vec![plan],
                failures: Vec::new(),
                gaps: Vec::new(),
                other_types_left: 0,
                watched: None,
                idle: None,
                undo_id: None,
                journal_error: None,
            };
            let view = ChangeView {
                change: &Change::DeleteOffsets,
                report,
                undo_command: Some("kcg undo id".into()),
            };
            let lines: Vec<_> = of(&view).iter().map(Note::to_string).collect();
            assert!(lines[0].starts_with("Error: outcome unknown"), "{lines:?}");
            assert_eq!(
                lines[1..],
                ["No write could be verified.", "To undo: kcg undo id"]
            );
            assert_eq!(report.completeness().exit(), Exit::Partial);
        }
    }
}
