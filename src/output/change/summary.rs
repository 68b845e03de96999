//! The lines under a change that say what it amounts to, and whether anything was written.

use std::collections::BTreeMap;

use super::ChangeView;
use crate::model::change::Change;
use crate::model::change::outcome::{ChangeReport, Ending, Outcome};
use crate::model::change::plan::{Plan, Remark, Step};
use crate::model::change::reset::Target;
use crate::model::cluster::names::{counted, first_few};
use crate::model::time::show_duration;
use crate::output::Note;

pub fn of(view: &ChangeView) -> Vec<Note> {
    let report = view.report;
    let mut notes = troubles(report);
    let mut say = |sentence: String| notes.push(Note::Info(sentence));
    if let Change::Reset(Target::Time(instant)) = view.change {
        say(format!(
            "The target is the first record at or after {instant:.3}."
        ));
    }
    let moved_since = report
        .steps()
        .filter(|step| matches!(step.remark, Some(Remark::MovedSince { .. })))
        .count();
    if moved_since > 0 {
        say(format!(
            "Something has committed on {} since that change; undoing it overwrites that too.",
            counted(moved_since, "partition")
        ));
    }
    match report
        .watched
        .filter(|_| !matches!(report.ending, Ending::Refused { .. }))
    {
        Some(settle) if settle.is_zero() => {
            say("Simple groups were not watched for running consumers (--settle 0s).".into())
        }
        Some(settle) => say(format!(
            "Simple groups were watched for commits for {}. This cannot prove that no consumer is running.",
            show_duration(settle)
        )),
        None => {}
    }

    let cluster = &report.cluster;
    let counts = |outcome| effects(&report.plans, outcome);
    match report.ending {
        Ending::Copied => {}
        Ending::Refused { idle_groups: 0 } => say("Nothing was written.".into()),
        Ending::Refused { idle_groups } => {
            say(format!(
                "Nothing was written. --skip-active would go on with {}.",
                counted(idle_groups, "idle group")
            ));
        }
        Ending::Previewed | Ending::Executed
            if report.plans.is_empty() && !report.failures.is_empty() => {}
        Ending::Previewed => say(match counts(Outcome::Planned) {
            Some(effects) => {
                format!(
                    "Dry run on {cluster}. Planned: {effects}. Nothing was written; add --execute to do it."
                )
            }
            None => "Nothing to change, and nothing was written.".into(),
        }),
        Ending::Executed | Ending::Interrupted => {
            if report.ending == Ending::Interrupted {
                say("Interrupted by a signal; each row shows its result.".into());
            }
            let in_doubt = report
                .plans
                .iter()
                .flat_map(Plan::outcomes)
                .any(|outcome| matches!(outcome, Outcome::Unknown(_) | Outcome::Overwritten));
            let done = counts(Outcome::Done);
            say(match &done {
                Some(effects) => format!("Written and verified: {effects}."),
                None if in_doubt => "No write could be verified.".into(),
                None => "Nothing was written.".into(),
            });
            if done.is_some() || in_doubt {
                say(match &view.undo_command {
                    Some(command) => format!("To undo: {command}"),
                    None => "No offsets were saved, so there is nothing for `kcg undo`.".into(),
                });
            }
        }
    }
    notes
}

/// One error for each way in which writes went wrong.
fn troubles(report: &ChangeReport) -> Vec<Note> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for plan in &report.plans {
        let mut add = |outcome: Outcome, place: &dyn Fn() -> String| {
            outcome
                .trouble()
                .inspect(|trouble| places.entry(trouble.to_string()).or_default().push(place()));
        };
        match plan.deletion {
            Some(outcome) => add(outcome, &|| format!("group '{}'", plan.group)),
            None => plan
                .changes()
                .for_each(|step| add(step.outcome, &|| format!("{} of '{}'", step.tp, plan.group))),
        }
    }
    places
        .into_iter()
        .map(|(trouble, places)| Note::Error(format!("{trouble}: {}", first_few(places))))
        .collect()
}

/// What the writes with this outcome do, unless there are none.
fn effects(plans: &[Plan], outcome: Outcome) -> Option<String> {
    let steps = || {
        plans
            .iter()
            .flat_map(Plan::changes)
            .filter(|step| step.outcome == outcome)
    };
    let count = |kind: fn(&Step) -> bool| steps().filter(|step| kind(step)).count();
    let total = |sign: i64| {
        steps()
            .filter_map(Step::distance)
            .map(|distance| (distance * sign).max(0))
            .fold(0, i64::saturating_add)
    };
    let created: Vec<_> = plans
        .iter()
        .filter(|plan| plan.creates_group() && plan.outcomes().any(|each| each == outcome))
        .collect();
    let deleted = plans
        .iter()
        .filter(|plan| plan.deletion == Some(outcome))
        .count();
    let moved = count(|step| step.distance().is_some());
    let added = count(|step| step.old.is_none());
    let removed = count(|step| step.new.is_none());

    let movement = format!(
        "{} moved ({} replayed, {} skipped)",
        counted(moved, "commit"),
        counted(total(-1), "offset"),
        total(1)
    );
    let names = first_few(created.iter().map(|plan| format!("'{}'", plan.group)));
    let parts = [
        (
            created.len(),
            format!("{} created ({names})", counted(created.len(), "group")),
        ),
        (deleted, format!("{} deleted", counted(deleted, "group"))),
        (moved, movement),
        (added, format!("{} added", counted(added, "commit"))),
        (removed, format!("{} removed", counted(removed, "commit"))),
    ];
    let parts: Vec<_> = parts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(_, part)| part)
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
