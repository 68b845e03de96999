//! `reconcile`: one row for each partition, and the verdict.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, counted, first_few};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::Status;
use crate::model::record::reconcile::{CountGap, PartitionCount, Reconciliation, Window};
use crate::model::time::show_instant;

pub struct ReconcileReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    pub window: &'a Window,
    /// There is one for each group, in the same order.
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

    fn of_partition(partition: &PartitionCount) -> Self {
        if !partition.is_known() {
            return Self::new(None, None, false);
        }
        Self::new(
            Some(partition.records),
            Some(partition.passed),
            partition.gap.is_none(),
        )
    }

    fn of_group(count: &Reconciliation) -> Self {
        Self::new(
            count.sum(|partition| partition.records),
            count.sum(|partition| partition.passed),
            count.is_complete(),
        )
    }
}

impl ReconcileReport<'_> {
    fn each(&self) -> impl Iterator<Item = (&GroupId, &Reconciliation)> {
        self.groups.iter().map(|lag| &lag.group.id).zip(self.counts)
    }

    fn verdict(&self, group: &GroupId, count: &Reconciliation) -> Vec<Note> {
        if count.partitions.is_empty() {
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
        let mut notes = vec![summary];
        if let (Some(processed), Some(missing)) = (count.processed, count.missing()) {
            notes.push(if missing > 0 {
                Note::Error(format!(
                    "only {processed} were processed: the group committed past {at_least}{} that it never \
                     processed; `kcg reset-offsets --to-datetime` replays the window",
                    counted(missing, "record")
                ))
            } else if processed > passed {
                Note::Info(format!(
                    "{processed} were processed, {} more than that. Records that are processed twice can hide a \
                     loss.",
                    processed - passed
                ))
            } else {
                Note::Info("As many were processed.".into())
            });
        }
        notes
    }
}

fn gap_warnings(count: &Reconciliation) -> impl Iterator<Item = Note> {
    let mut by_gap = BTreeMap::<_, Vec<_>>::new();
    for partition in &count.partitions {
        if let Some(gap) = partition.gap {
            by_gap.entry(gap).or_default().push(&partition.tp);
        }
    }
    by_gap.into_iter().map(|(gap, partitions)| {
        let partitions = first_few(partitions);
        Note::Warning(format!("the count is incomplete on {partitions}: {gap}"))
    })
}

impl fmt::Display for CountGap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retention => "retention has deleted records that may have been in the window",
            Self::OpenTransaction => "an open transaction hides the rest of the window",
            Self::Unstamped => "some records have no timestamp",
            Self::Unreadable(error) => return error.fmt(f),
        })
    }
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
            for partition in &count.partitions {
                let Numbers {
                    records,
                    passed,
                    pending,
                    complete,
                } = Numbers::of_partition(partition);
                let complete = if complete {
                    Cell::from("yes")
                } else {
                    Cell::from("no").toned(Tone::Bad)
                };
                push!(table; group, &partition.tp.topic, partition.tp.partition, partition.commit);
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
            let partitions = count.partitions.iter().map(|partition| PartitionJson {
                tp: &partition.tp,
                current_offset: partition.commit,
                numbers: Numbers::of_partition(partition),
                error: partition.gap.map(|gap| gap.to_string()),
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
            .flat_map(|(group, count)| gap_warnings(count).chain(self.verdict(group, count)));
        [
            notes::of_statuses(self.groups, |status| status == Status::Ahead),
            Vec::from_iter(notes::of_share_groups(self.groups)),
            notes::of_undescribed(self.snapshot),
            of_counts.collect(),
            notes::of_failures(&self.snapshot.failures, &self.snapshot.gaps),
        ]
        .concat()
    }
}
