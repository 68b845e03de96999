//! `members`: one row for each member, idle ones included.

use std::collections::HashMap;

use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, push};
use super::ui::Report;
use crate::model::cluster::names::{GroupId, TopicPartition, partition_list};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, GroupType, State};
use crate::model::lag::totals_by_owner;

pub struct MembersReport<'a> {
    pub snapshot: &'a Snapshot,
    /// One for each group with `--verbose`, and else none.
    pub lag: &'a [GroupLag<'a>],
    pub verbose: bool,
}

#[derive(Serialize)]
struct MemberRow<'a> {
    consumer_id: &'a str,
    host: &'a str,
    client_id: &'a str,
    group_instance_id: Option<&'a str>,
    partition_count: usize,
    assignment: Vec<TopicPartition>,
    target_assignment: Option<Vec<TopicPartition>>,
    /// Absent unless lag was asked for, and then perhaps unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    lag: Option<Option<i64>>,
}

impl MembersReport<'_> {
    fn groups(&self) -> impl Iterator<Item = (&Group, Vec<MemberRow<'_>>)> {
        let narrowed = |all: &Vec<TopicPartition>| -> Vec<_> {
            all.iter()
                .filter(|tp| self.snapshot.filter.admits(tp))
                .cloned()
                .collect()
        };
        self.snapshot
            .groups
            .iter()
            .enumerate()
            .map(move |(index, group)| {
                let totals = self
                    .lag
                    .get(index)
                    .map_or_else(HashMap::new, |lag| totals_by_owner(&lag.rows));
                let rows = group.members.iter().map(|member| {
                    let assignment = narrowed(&member.assignment);
                    MemberRow {
                        consumer_id: &member.id,
                        host: &member.host,
                        client_id: &member.client_id,
                        group_instance_id: member.instance_id.as_deref(),
                        partition_count: assignment.len(),
                        assignment,
                        target_assignment: member.target_assignment.as_ref().map(narrowed),
                        lag: self.verbose.then(|| {
                            totals
                                .get(&Some(member.id.as_str()))
                                .and_then(|total| total.lag)
                        }),
                    }
                });
                (group, rows.collect())
            })
    }
}

pub(super) fn assignment_cell(partitions: Option<&Vec<TopicPartition>>) -> Cell<'static> {
    partitions
        .filter(|partitions| !partitions.is_empty())
        .map(|partitions| partition_list(partitions))
        .into()
}

impl Report for MembersReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "CONSUMER-ID", "HOST", "CLIENT-ID", "#PARTITIONS"])
            .and_if(
                self.verbose,
                &[
                    "GROUP-INSTANCE-ID",
                    "ASSIGNMENT",
                    "TARGET-ASSIGNMENT",
                    "LAG",
                ],
            );
        for (group, rows) in self.groups() {
            for row in rows {
                push!(table; &group.id, row.consumer_id, row.host, row.client_id, row.partition_count);
                if let Some(lag) = row.lag {
                    let [current, target] = [Some(&row.assignment), row.target_assignment.as_ref()]
                        .map(assignment_cell);
                    push!(table; row.group_instance_id, current, target, Cell::lag(lag));
                }
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a> {
            group: &'a GroupId,
            state: State,
            r#type: Option<GroupType>,
            members: Option<Vec<MemberRow<'a>>>,
        }
        let groups = self.groups().map(|(group, rows)| GroupJson {
            group: &group.id,
            state: group.state,
            r#type: group.group_type,
            members: group.undescribed.is_none().then_some(rows),
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        [
            notes::of_states(self.snapshot),
            notes::of_snapshot(self.snapshot, self.lag),
        ]
        .concat()
    }
}
