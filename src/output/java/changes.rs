//! `--reset-offsets`, `--delete` and `--delete-offsets`.

use super::table::{Column, JavaTable};
use super::{ERRORS, GROUP, PARTITION, Page, TOPIC};
use crate::model::change::Change;
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Remark, Step};
use crate::model::change::report::ChangeReport;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::State;
use crate::model::group::error::{Activity, GroupError, GroupErrorKind};
use crate::output::change::ChangeView;
use crate::output::notes::Note;
use crate::output::table::push;

const NOT_EMPTY: &str = "The group is not empty.";
const NO_SUCH_GROUP: &str = "The group id does not exist.";

pub fn change(view: &ChangeView) -> Page {
    let mut page = Page::default();
    match view.change {
        Change::DeleteGroup => delete(&mut page, view.report),
        Change::DeleteOffsets => delete_offsets(&mut page, view.report),
        Change::Reset(_) | Change::Undo(_) | Change::Restore(_) => reset(&mut page, view.report),
    }
    for gap in &view.report.gaps {
        page.fail(&gap.to_string());
    }
    page.notes.extend(view.summary());
    page
}

/// A partition as Java's `TopicPartition` prints itself.
fn dashed(tp: &TopicPartition) -> String {
    format!("{}-{}", tp.topic, tp.partition)
}

fn reset(page: &mut Page, report: &ChangeReport) {
    for failure @ GroupError { group, kind } in &report.failures {
        match kind {
            GroupErrorKind::Active(activity) => {
                // A simple group that is committing has no state of its own to show.
                let state = if let Activity::Joined { state, .. } = activity {
                    *state
                } else {
                    State::Stable
                };
                page.paragraph(format!(
                    "Error: Assignments can only be reset if the group '{group}' is inactive, but the current state is {state}."
                ));
                page.explain(failure);
            }
            GroupErrorKind::NotInFile => {
                page.paragraph(format!("Error: No reset plan for group {group} found."))
            }
            GroupErrorKind::Partition(tp, KafkaError::NoLeader) => {
                page.fail(&format!("The partitions \"{}\" have no leader", dashed(tp)))
            }
            GroupErrorKind::Partition(tp, error) if error.is_absence() => {
                page.fail(&format!("The partitions \"{}\" do not exist", dashed(tp)))
            }
            _ => page.fail_group(failure),
        }
    }
    let mut table = JavaTable::new(vec![
        GROUP,
        TOPIC,
        PARTITION,
        Column::unpadded("NEW-OFFSET"),
    ]);
    let mut refused = Vec::new();
    for plan in &report.plans {
        for step in &plan.steps {
            remark(page, step);
            match (step.outcome.error(), step.new_offset()) {
                (Some(_), _) => refused.push(dashed(&step.tp)),
                (None, Some(offset)) => {
                    push!(table; &plan.group, &step.tp.topic, step.tp.partition, offset)
                }
                (None, None) => {}
            }
        }
    }
    if !refused.is_empty() {
        page.fail(&format!(
            "Failed altering group offsets for the following partitions: [{}]",
            refused.join(", ")
        ));
    }
    page.table(table);
}

fn remark(page: &mut Page, step: &Step) {
    let Some(remark) = step.remark else { return };
    let TopicPartition { topic, partition } = &step.tp;
    let clamped = |asked, beyond| {
        let tp = dashed(&step.tp);
        let new = step.new_offset().map_or(asked, |offset| offset.0);
        format!(
            "New offset ({asked}) is {beyond} offset for topic partition {tp}. Value will be set to {new}"
        )
    };
    let note = match remark {
        Remark::NoRecordSince { log_is_empty } => {
            let why = if log_is_empty {
                "is empty"
            } else {
                "has no record at or after that time"
            };
            return page.paragraph(format!(
                "Warn: Partition {partition} from topic {topic} {why}. Falling back to latest known offset."
            ));
        }
        Remark::ClampedToEnd { asked } => clamped(asked, "higher than latest"),
        Remark::ClampedToStart { asked } => clamped(asked, "lower than earliest"),
        _ => format!("{}: {remark}.", step.tp),
    };
    page.notes.push(Note::Info(note));
}

fn delete(page: &mut Page, report: &ChangeReport) {
    let not_empty = format!("{ERRORS}.GroupNotEmptyException: {NOT_EMPTY}");
    let mut failed: Vec<(&GroupId, String)> = Vec::new();
    for failure in &report.failures {
        let reason = match failure.kind {
            GroupErrorKind::Active(_) => not_empty.clone(),
            GroupErrorKind::NotFound { .. } => {
                format!("{ERRORS}.GroupIdNotFoundException: {NO_SUCH_GROUP}")
            }
            _ => failure.to_string(),
        };
        page.explain(failure);
        failed.push((&failure.group, reason));
    }
    let mut deleted = Vec::new();
    for plan in &report.plans {
        match plan.deletion.and_then(Outcome::error) {
            None => deleted.push(format!("'{}'", plan.group)),
            Some(_) if plan.deletion == Some(Outcome::Failed(KafkaError::GroupActive)) => {
                failed.push((&plan.group, not_empty.clone()))
            }
            Some(error) => failed.push((&plan.group, error)),
        }
    }
    let deleted = deleted.join(", ");
    if !failed.is_empty() {
        page.paragraph("Error: Deletion of some consumer groups failed:");
    }
    for (group, reason) in &failed {
        page.line(format!(
            "* Group '{group}' could not be deleted due to: {reason}"
        ));
    }
    if report.attempted_writes() && failed.is_empty() {
        page.line(format!(
            "Deletion of requested consumer groups ({deleted}) was successful."
        ));
    } else if report.attempted_writes() && !deleted.is_empty() {
        page.paragraph(format!(
            "These consumer groups were deleted successfully: {deleted}"
        ));
    } else if !deleted.is_empty() {
        page.line(format!(
            "Dry run: these consumer groups would be deleted: {deleted}"
        ));
    }
}

fn delete_offsets(page: &mut Page, report: &ChangeReport) {
    for failure in &report.failures {
        match failure.kind {
            GroupErrorKind::Active(_) => page.paragraph(format!("Error: {NOT_EMPTY}")),
            GroupErrorKind::NotFound { .. } => page.paragraph(format!("Error: {NO_SUCH_GROUP}")),
            _ => page.fail(&failure.to_string()),
        }
        page.explain(failure);
    }
    for plan in &report.plans {
        if plan.outcomes().any(|outcome| outcome.error().is_some()) {
            page.paragraph(
                "Error: Encountered some partition-level error, see the follow-up details.",
            );
        } else if report.attempted_writes() {
            page.line(format!(
                "Request succeeded for deleting offsets from group {}.",
                plan.group
            ));
        }
        let mut table = JavaTable::new(vec![TOPIC, PARTITION, Column::fixed("STATUS", 15)]);
        for step in &plan.steps {
            let status = match step.outcome.error() {
                Some(error) => format!("Error: {error}"),
                None if report.attempted_writes() => "Successful".into(),
                None => "Planned".into(),
            };
            push!(table; &step.tp.topic, step.tp.partition, status);
        }
        page.table(table);
    }
}
