//! `reconcile`: one row for each partition, and the verdict.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, counted, first_few};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::Status;
use crate::model::record::reconcile::{Reconciliation, Tally, Window};
use crate::model::time::show_instant;

pub struct ReconcileReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    pub window: &'a Window,
    /// One for each group.
    pub counts: &'a [Reconciliation],
}

#[derive(Serialize)]
struct Numbers {
    records: Option<i64>,
    passed: Option<i64>,
    pending: Option<i64>,
    complete: bool,
}

impl Numbers {
    fn new(records: Option<i64>, passed: Option<i64>, complete: bool) -> Self {
        Self {
            records,
            passed,
            pending: records
                .zip(passed)
                .map(|(records, passed)| records - passed),
            complete,
        }
    }

    fn of_partition(tally: &Tally) -> Self {
        let known = |count| tally.is_known().then_some(count);
        Self::new(
            known(tally.records),
            known(tally.passed),
            tally.doubt.is_none(),
        )
    }

    fn of_group(count: &Reconciliation) -> Self {
        Self::new(
            count.sum(|tally| tally.records),
            count.sum(|tally| tally.passed),
            count.is_complete(),
        )
    }
}

impl ReconcileReport<'_> {
    fn each(&self) -> impl Iterator<Item = (&GroupId, &Reconciliation)> {
        self.groups.iter().map(|lag| &lag.group.id).zip(self.counts)
    }

    fn verdict(&self, group: &GroupId, count: &Reconciliation) -> Vec<Note> {
        if count.tallies.is_empty() {
            return vec![Note::Error(format!(
                "group '{group}' has no commits or assignments, so no topic to count"
            ))];
        }
        let Numbers {
            records: Some(records),
            passed: Some(passed),
            complete,
            ..
        } = Numbers::of_group(count)
        else {
            return Vec::new();
        };
        let at_least = if complete { "" } else { "at least " };
        let summary = Note::Info(format!(
            "From {} to {}: {at_least}{}, and group '{group}' has moved past {at_least}{passed}.",
            show_instant(self.window.start),
            show_instant(self.window.end),
            counted(records, "record"),
        ));
        let comparison = count.processed.zip(count.missing()).map(|(processed, missing)| match missing {
            1.. => Note::Error(format!(
                "only {processed} were processed: the group committed past {at_least}{} that it never \
                 processed; `kcg reset-offsets --to-datetime` replays the window",
                counted(missing, "record")
            )),
            _ if processed > passed => Note::Info(format!(
                "{processed} were processed, {} more than that. Records that are processed twice can hide a \
                 loss.",
                processed - passed
            )),
            _ => Note::Info("As many were processed.".into()),
        });
        [summary].into_iter().chain(comparison).collect()
    }
}

fn doubts(count: &Reconciliation) -> impl Iterator<Item = Note> {
    let mut by_doubt = BTreeMap::<_, Vec<_>>::new();
    for tally in &count.tallies {
        tally
            .doubt
            .inspect(|&doubt| by_doubt.entry(doubt).or_default().push(&tally.tp));
    }
    by_doubt.into_iter().map(|(doubt, places)| {
        Note::Warning(format!(
            "the count is incomplete on {}: {doubt}",
            first_few(places)
        ))
    })
}

impl Report for ReconcileReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&[
            "GROUP",
            "TOPIC",
            "PARTITION",
            "CURRENT-OFFSET",
            "RECORDS",
            "PASSED",
            "PENDING",
            "COMPLETE",
        ]);
        for (group, count) in self.each() {
            for tally in &count.tallies {
                let Numbers {
                    records,
                    passed,
                    pending,
                    complete,
                } = Numbers::of_partition(tally);
                let complete = if complete {
                    Cell::from("yes")
                } else {
                    Cell::from("no").toned(Tone::Bad)
                };
                push!(table; group, &tally.tp.topic, tally.tp.partition, tally.commit);
                push!(table; records, passed, pending, complete);
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a> {
            group: &'a GroupId,
            from: Timestamp,
            to: Timestamp,
            #[serde(flatten)]
            numbers: Numbers,
            processed: Option<i64>,
            missing: Option<i64>,
            partitions: Vec<PartitionJson<'a>>,
        }
        #[derive(Serialize)]
        struct PartitionJson<'a> {
            #[serde(flatten)]
            tp: &'a TopicPartition,
            current_offset: Option<Offset>,
            #[serde(flatten)]
            numbers: Numbers,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<String>,
        }
        let groups = self.each().map(|(group, count)| {
            let partitions = count.tallies.iter().map(|tally| PartitionJson {
                tp: &tally.tp,
                current_offset: tally.commit,
                numbers: Numbers::of_partition(tally),
                error: tally.doubt.map(|doubt| doubt.to_string()),
            });
            GroupJson {
                group,
                from: self.window.start,
                to: self.window.end,
                numbers: Numbers::of_group(count),
                processed: count.processed,
                missing: count.missing(),
                partitions: partitions.collect(),
            }
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        let of_counts = self
            .each()
            .flat_map(|(group, count)| doubts(count).chain(self.verdict(group, count)));
        [
            notes::of_statuses(self.groups, |status| status == Status::Ahead),
            notes::of_undescribed(self.snapshot),
            of_counts.collect(),
            notes::of_failures(&self.snapshot.failures, &self.snapshot.gaps),
        ]
        .concat()
    }
}
