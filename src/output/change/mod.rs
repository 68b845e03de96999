//! A change: its plan, and what became of it.

mod group_types;
mod restore;
mod summary;
mod wording;

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

pub use group_types::other_types_left;

use super::json::{self, Streamed};
use super::notes::{self, Note};
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::change::Change;
use crate::model::change::journal::EntryId;
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Plan, Step};
use crate::model::change::report::{ChangeReport, Ending};
use crate::model::cluster::names::{Cluster, GroupId, Offset, Topic};
use crate::model::group::error::{GroupError, GroupErrorKind};
use crate::model::time::show_instant;

pub struct ChangeView<'a> {
    pub change: &'a Change,
    pub report: &'a ChangeReport,
    /// The command that takes the change back, if it was journalled.
    pub undo_command: Option<String>,
}

fn outcome_cell(outcome: Outcome) -> Cell<'static> {
    Cell::from(outcome.name()).toned(match outcome {
        Outcome::Planned | Outcome::Unchanged => Tone::Plain,
        Outcome::Done => Tone::Good,
        _ => Tone::Bad,
    })
}

fn explanation(step: &Step) -> Option<String> {
    match (step.outcome.error(), step.remark) {
        (Some(error), Some(remark)) => Some(format!("{error}; {remark}")),
        (Some(error), None) => Some(error),
        (None, remark) => remark.map(|remark| remark.to_string()),
    }
}

fn topic_list(plan: &Plan) -> Option<String> {
    let mut topics: Vec<_> = plan
        .steps
        .iter()
        .map(|step| step.tp.topic.as_str())
        .collect();
    topics.dedup();
    if topics.is_empty() {
        None
    } else {
        Some(topics.join(","))
    }
}

impl ChangeView<'_> {
    fn group_table(&self) -> Table {
        let deletions = || {
            self.report
                .plans
                .iter()
                .filter_map(|plan| Some((plan, plan.deletion?)))
        };
        let attempted = self.report.attempted_writes();
        let explained = deletions().any(|(_, outcome)| outcome.error().is_some());
        let mut table = Table::new(&["GROUP", "#OFFSETS"])
            .and_if(self.report.idle.is_some(), &["LAST-ACTIVE", "TOPICS"])
            .and_if(attempted, &["RESULT"])
            .and_if(explained, &["NOTE"]);
        for (plan, outcome) in deletions() {
            push!(table; &plan.group, plan.steps.len());
            if let Some(idle) = &self.report.idle {
                push!(table; idle.last_active(&plan.group).map(show_instant), topic_list(plan));
            }
            if attempted {
                push!(table; outcome_cell(outcome));
            }
            if explained {
                push!(table; outcome.error());
            }
        }
        table
    }

    fn partition_table(&self) -> Table {
        let attempted = self.report.attempted_writes();
        let explained = self.report.steps().any(|step| explanation(step).is_some());
        let by_record = self.report.steps().any(Step::is_restored_by_record);
        let mut table = Table::new(&[
            "GROUP",
            "TOPIC",
            "PARTITION",
            "CURRENT-OFFSET",
            "NEW-OFFSET",
            "CHANGE",
        ])
        .and_if(by_record, &["SAVED-OFFSET", "RECORD-TIME"])
        .and_if(attempted, &["RESULT"])
        .and_if(explained, &["NOTE"]);
        for plan in &self.report.plans {
            for step in &plan.steps {
                let tone = if step.distance() > Some(0) {
                    Tone::Warning
                } else {
                    Tone::Plain
                };
                push!(table; &plan.group, &step.tp.topic, step.tp.partition);
                push!(table; step.old_offset(), step.new_offset(), Cell::from(step.distance()).toned(tone));
                if by_record {
                    let time = step.origin.and_then(|origin| origin.record_time);
                    push!(table; step.origin.map(|origin| origin.offset), time.map(|time| format!("{time:.3}")));
                }
                if attempted {
                    push!(table; outcome_cell(step.outcome));
                }
                if explained {
                    push!(table; explanation(step));
                }
            }
        }
        table
    }

    /// Returns all the notes except the errors of whole groups, which the Java spelling words its own way.
    pub(super) fn summary(&self) -> Vec<Note> {
        summary::of(self)
    }
}

impl Report for ChangeView<'_> {
    fn table(&self) -> Table {
        if matches!(self.change, Change::DeleteGroup) {
            self.group_table()
        } else {
            self.partition_table()
        }
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct ChangeJson<'a, G> {
            action: String,
            cluster: &'a Cluster,
            executed: bool,
            undo_id: &'a Option<EntryId>,
            #[serde(flatten)]
            groups: G,
        }
        #[derive(Serialize)]
        struct GroupJson<'a, P> {
            group: &'a GroupId,
            creates_group: bool,
            deletes_group: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            last_active: Option<Timestamp>,
            result: &'static str,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<String>,
            partitions: P,
        }
        let report = self.report;
        // A refused preview has both a plan and a failure for an active group.
        let mut failures: HashMap<_, _> = report
            .failures
            .iter()
            .map(|failure| (&failure.group, failure))
            .collect();
        let groups = report.plans.iter().map(|plan| {
            let refusal = failures.remove(&plan.group).map(ToString::to_string);
            let error = plan.outcomes().find_map(Outcome::error);
            GroupJson {
                group: &plan.group,
                creates_group: plan.creates_group(),
                deletes_group: plan.deletion.is_some(),
                last_active: report
                    .idle
                    .as_ref()
                    .and_then(|idle| idle.last_active(&plan.group)),
                result: if refusal.is_some() {
                    "refused"
                } else {
                    group_result(plan)
                },
                error: refusal.or(error),
                partitions: Streamed(|| plan.steps.iter().map(StepJson::of)),
            }
        });
        let groups: Vec<_> = groups.collect();
        let unplanned = report
            .failures
            .iter()
            .filter(|failure| failures.contains_key(&failure.group));
        ChangeJson {
            action: self.change.to_string(),
            cluster: &report.cluster,
            executed: report.attempted_writes(),
            undo_id: &report.undo_id,
            groups: json::groups(groups, unplanned, &report.gaps),
        }
    }

    fn notes(&self) -> Vec<Note> {
        let word = |failure: &GroupError| match (self.change, &failure.kind) {
            (Change::Reset(_), GroupErrorKind::NotFound { .. }) => {
                format!("{failure} (--create makes a new group)")
            }
            _ => failure.to_string(),
        };
        let were_skipped = !matches!(self.report.ending, Ending::Refused { .. });
        let mut failures = self.report.failures.clone();
        let active = notes::take_active_groups(&mut failures, were_skipped);
        [
            Vec::from_iter(active),
            notes::of_failures_worded(&failures, &self.report.gaps, word),
            self.summary(),
        ]
        .concat()
    }
}

fn group_result(plan: &Plan) -> &'static str {
    let names = plan.outcomes().map(Outcome::name);
    names
        .reduce(|a, b| if a == b { a } else { "partial" })
        .unwrap_or(Outcome::Unchanged.name())
}

#[derive(Serialize)]
struct StepJson<'a> {
    topic: &'a Topic,
    partition: i32,
    current_offset: Option<Offset>,
    new_offset: Option<Offset>,
    change: Option<i64>,
    #[serde(flatten)]
    origin: Option<OriginJson>,
    result: &'static str,
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct OriginJson {
    saved_offset: Offset,
    record_time: Option<Timestamp>,
}

impl<'a> StepJson<'a> {
    fn of(step: &'a Step) -> Self {
        Self {
            topic: &step.tp.topic,
            partition: step.tp.partition,
            current_offset: step.old_offset(),
            new_offset: step.new_offset(),
            change: step.distance(),
            origin: step.origin.map(|origin| OriginJson {
                saved_offset: origin.offset,
                record_time: origin.record_time,
            }),
            result: step.outcome.name(),
            note: step.remark.map(|remark| remark.to_string()),
            error: step.outcome.error(),
        }
    }
}
