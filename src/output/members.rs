//! `members`: one row for each member, idle ones included.

use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, push};
use super::total;
use super::ui::Report;
use crate::model::cluster::names::{GroupId, TopicPartition, partition_list};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::streams::{TaskId, Tasks};
use crate::model::group::{Group, GroupType, State};
use crate::model::lag::{Total, totals_by_owner};

pub struct MembersReport<'a> {
    pub snapshot: &'a Snapshot,
    /// With `--verbose` there is one for each group, and otherwise none.
    pub lag: &'a [GroupLag<'a>],
    pub verbose: bool,
    pub to_person: bool,
}

#[derive(Serialize)]
struct MemberRow<'a> {
    consumer_id: &'a str,
    host: &'a str,
    client_id: &'a str,
    group_instance_id: Option<&'a str>,
    partition_count: Option<usize>,
    assignment: Option<Vec<TopicPartition>>,
    target_assignment: Option<Vec<TopicPartition>>,
    member_epoch: Option<i32>,
    target_epoch: Option<i32>,
    /// Only a member of a streams group has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<&'a Tasks>,
    /// This is absent unless lag was asked for, and even then it may be unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    lag: Option<Option<i64>>,
    #[serde(skip)]
    total: Total,
}

impl MembersReport<'_> {
    fn groups(&self) -> impl Iterator<Item = (&Group, Vec<MemberRow<'_>>)> {
        let groups = self.snapshot.groups.iter().enumerate();
        groups.map(|(index, group)| (group, self.rows(group, self.lag.get(index))))
    }

    fn rows<'a>(&self, group: &'a Group, lag: Option<&GroupLag>) -> Vec<MemberRow<'a>> {
        let selected = |partitions: &Vec<TopicPartition>| -> Vec<_> {
            partitions
                .iter()
                .filter(|tp| self.snapshot.filter.admits(tp))
                .cloned()
                .collect()
        };
        let totals = lag.map(|lag| totals_by_owner(&lag.rows));
        let mut rows = Vec::new();
        for member in &group.members {
            let assignment = if member.has_unreadable_assignment {
                None
            } else {
                Some(selected(&member.assignment))
            };
            rows.push(MemberRow {
                consumer_id: &member.id,
                host: &member.host,
                client_id: &member.client_id,
                group_instance_id: member.instance_id.as_deref(),
                partition_count: assignment.as_ref().map(Vec::len),
                assignment,
                target_assignment: member.target_assignment.as_ref().map(selected),
                member_epoch: member.epoch,
                target_epoch: group.epochs.map(|epochs| epochs.target_assignment),
                tasks: member.tasks.as_ref(),
                lag: totals
                    .as_ref()
                    .map(|totals| totals.get(&Some(member.id.as_str()))?.lag),
                total: totals
                    .as_ref()
                    .and_then(|totals| totals.get(&Some(member.id.as_str())).copied())
                    .unwrap_or_default(),
            });
        }
        rows
    }
}

pub(super) fn assignment_cell(partitions: Option<&Vec<TopicPartition>>) -> Cell<'static> {
    partitions
        .filter(|partitions| !partitions.is_empty())
        .map(|partitions| partition_list(partitions))
        .into()
}

fn tasks_cell(tasks: Option<&Vec<TaskId>>) -> Cell<'static> {
    let names: Vec<_> = tasks.into_iter().flatten().map(TaskId::to_string).collect();
    Some(names.join(",")).filter(|list| !list.is_empty()).into()
}

impl Report for MembersReport<'_> {
    fn table(&self) -> Table {
        let mut members = self.snapshot.groups.iter().flat_map(|group| &group.members);
        let with_tasks = self.verbose && members.any(|member| member.tasks.is_some());
        let mut table = Table::new(&["GROUP", "CONSUMER-ID", "HOST", "CLIENT-ID", "#PARTITIONS"])
            .and_if(
                self.verbose,
                &[
                    "GROUP-INSTANCE-ID",
                    "ASSIGNMENT",
                    "TARGET-ASSIGNMENT",
                    "LAG",
                    "CURRENT-EPOCH",
                    "TARGET-EPOCH",
                ],
            )
            .and_if(
                with_tasks,
                &["ACTIVE-TASKS", "STANDBY-TASKS", "WARMUP-TASKS"],
            );
        for (group, rows) in self.groups() {
            for row in rows {
                push!(table; &group.id, row.consumer_id, row.host, row.client_id, row.partition_count);
                if let Some(lag) = row.lag {
                    let lag = total::cell(lag, &row.total, self.to_person);
                    let [current, target] =
                        [row.assignment.as_ref(), row.target_assignment.as_ref()]
                            .map(assignment_cell);
                    push!(table; row.group_instance_id, current, target, lag, row.member_epoch, row.target_epoch);
                }
                if with_tasks {
                    push!(table; tasks_cell(row.tasks.map(|tasks| &tasks.active)));
                    push!(table; tasks_cell(row.tasks.map(|tasks| &tasks.standby)));
                    push!(table; tasks_cell(row.tasks.map(|tasks| &tasks.warmup)));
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
