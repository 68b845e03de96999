//! What a change does, and does not do, to share groups and Streams apps.

use crate::model::change::Change;
use crate::model::change::plan::Plan;
use crate::model::change::report::{ChangeReport, Ending};
use crate::model::cluster::names::{GroupId, counted, first_few};
use crate::model::group::GroupType;
use crate::output::Note;

pub fn other_types_left(report: &ChangeReport) -> Option<Note> {
    if report.other_types_left == 0 {
        return None;
    }
    Some(Note::Info(format!(
        "Left out {}; a pattern covers them only with --type streams or --type share.",
        counted(report.other_types_left, "streams or share group")
    )))
}

pub fn notes(change: &Change, report: &ChangeReport) -> Vec<Note> {
    let mut sentences = Vec::new();
    if report.ending != Ending::Copied {
        sentences.extend(of_share_groups(change, report));
        sentences.extend(of_streams_apps(change, report));
        sentences.extend(of_lost_types(change, report));
    }
    let notes = sentences.into_iter().map(Note::Info);
    notes.chain(other_types_left(report)).collect()
}

/// Names the groups that the change writes to and that are `wanted`, if there are any.
fn changed_groups(report: &ChangeReport, wanted: impl Fn(&Plan) -> bool) -> Option<String> {
    let mut groups: Vec<&GroupId> = Vec::new();
    for plan in &report.plans {
        if wanted(plan) && plan.outcomes().next().is_some() {
            groups.push(&plan.group);
        }
    }
    if groups.is_empty() {
        return None;
    }
    Some(first_few(groups.iter().map(|group| format!("'{group}'"))))
}

fn of_share_groups(change: &Change, report: &ChangeReport) -> Option<String> {
    let groups = changed_groups(report, |plan| plan.group_type == Some(GroupType::Share))?;
    Some(match change {
        Change::DeleteGroup | Change::DeleteOffsets => format!(
            "Only a share group's start offsets can be saved, so after an undo, acknowledged records \
             above them are delivered again: {groups}."
        ),
        _ => format!(
            "Only a share group's start offsets can be set, so acknowledged records above the new \
             ones are delivered again: {groups}."
        ),
    })
}

fn of_streams_apps(change: &Change, report: &ChangeReport) -> Vec<String> {
    let mut sentences = Vec::new();
    let spared: Vec<_> = report
        .plans
        .iter()
        .flat_map(|plan| &plan.spared_topics)
        .collect();
    if !spared.is_empty() {
        sentences.push(format!(
            "Left alone {}, which only --topic selects: {}.",
            counted(spared.len(), "repartition topic"),
            first_few(spared)
        ));
    }
    // An undo brings the offsets back in line with the state.
    if !matches!(change, Change::Undo(_))
        && let Some(groups) = changed_groups(report, |plan| plan.is_streams_app)
    {
        sentences.push(format!(
            "The state stores and internal topics of a Streams app are not reset, so it applies \
             replayed records to its present state: {groups}."
        ));
    }
    sentences
}

/// OffsetCommit can create only a classic group.
fn of_lost_types(change: &Change, report: &ChangeReport) -> Vec<String> {
    let mut sentences = Vec::new();
    let command = match change {
        Change::Restore(_) => "Restore",
        _ => "Undo",
    };
    for lost in [GroupType::Consumer, GroupType::Streams] {
        let groups = match change {
            Change::DeleteGroup => changed_groups(report, |plan| {
                plan.group_type == Some(lost) && !plan.steps.is_empty()
            }),
            Change::Undo(_) | Change::Restore(_) => changed_groups(report, |plan| {
                plan.creates_group() && change.saved_type(&plan.group) == Some(lost)
            }),
            _ => None,
        };
        if let Some(groups) = groups {
            sentences.push(format!(
                "{command} brings a deleted group of type {lost} back as a classic one, which regains its \
                 type and keeps its offsets when a member joins: {groups}."
            ));
        }
    }
    sentences
}
