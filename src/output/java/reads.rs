//! `--list`, and the three views of `--describe`.

use super::table::{Column, JavaTable};
use super::{Block, GROUP, PARTITION, Page, TOPIC};
use crate::model::cluster::names::{TopicPartition, partition_list};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, GroupType};
use crate::model::lag::Status;
use crate::output::lag::push_position;
use crate::output::notes::{self, Note};
use crate::output::table::{Cell, push};

const CONSUMER_ID: Column = Column::at_least("CONSUMER-ID", 15);
const HOST: Column = Column::at_least("HOST", 15);
const STATE: Column = Column::fixed("STATE", 20);

pub fn list(snapshot: &Snapshot, with_type: bool, with_state: bool) -> Page {
    let mut page = Page::default();
    if with_type || with_state {
        let table = list_table(&snapshot.groups, with_type, with_state);
        page.blocks.push(Block::Table(table));
    } else {
        for group in &snapshot.groups {
            page.line(group.id.as_str());
        }
    }
    // An error line among bare names would be taken for a group.
    page.notes = notes::of_failures(&snapshot.failures, &snapshot.gaps);
    page
}

fn list_table(groups: &[Group], with_type: bool, with_state: bool) -> JavaTable {
    let mut columns = vec![GROUP.with_margin(10)];
    if with_type {
        columns.push(Column::fixed("TYPE", 20));
    }
    if with_state {
        columns.push(STATE);
    }
    let mut table = JavaTable::new(columns);
    for group in groups {
        push!(table; &group.id);
        if with_type {
            let name = match group.group_type {
                Some(GroupType::Classic) => "Classic",
                Some(GroupType::Consumer) => "Consumer",
                Some(GroupType::Streams) => "Streams",
                Some(GroupType::Share) => "Share",
                None => "Unknown",
            };
            push!(table; name);
        }
        if with_state {
            push!(table; group.state);
        }
    }
    table
}

pub fn offsets(snapshot: &Snapshot, groups: &[GroupLag], verbose: bool) -> Page {
    let tables = groups.iter().map(|lag| offsets_table(lag, verbose));
    let mut page = describe(snapshot, tables.filter(|table| !table.cells.is_empty()));
    page.notes.extend(notes::of_statuses(groups, |status| {
        status != Status::NoCommit
    }));
    page
}

fn offsets_table(lag: &GroupLag, verbose: bool) -> JavaTable {
    let mut columns = vec![GROUP, TOPIC, PARTITION];
    if verbose {
        columns.push(Column::fixed("LEADER-EPOCH", 15));
    }
    columns.extend([
        Column::fixed("CURRENT-OFFSET", 15),
        Column::fixed("LOG-END-OFFSET", 15),
        Column::fixed("LAG", 15),
        CONSUMER_ID,
        HOST,
        Column::unpadded("CLIENT-ID"),
    ]);
    let mut table = JavaTable::new(columns);
    for row in &lag.rows {
        if row.commit.is_none() && row.owner.is_none() {
            continue;
        }
        // The Java tool repeats the whole row for each further member that is assigned the partition.
        let other_owners = row.other_owners.iter().copied().map(Some);
        for owner in [row.owner].into_iter().chain(other_owners) {
            push!(table; &lag.group.id, &row.tp.topic, row.tp.partition);
            if verbose {
                push!(table; row.commit.and_then(|commit| commit.leader_epoch));
            }
            push_position(&mut table.cells, row, owner);
        }
    }
    table
}

pub fn members(snapshot: &Snapshot, verbose: bool) -> Page {
    let groups = snapshot.groups.iter();
    describe(snapshot, groups.map(|group| members_table(group, verbose)))
}

fn members_table(group: &Group, verbose: bool) -> JavaTable {
    let members = &group.members;
    let any_static = members.iter().any(|member| member.instance_id.is_some());
    let any_with = |upgraded| {
        members
            .iter()
            .any(|member| member.upgraded == Some(upgraded))
    };
    let is_migrating = any_with(true) && any_with(false);

    let mut columns = vec![GROUP, CONSUMER_ID];
    if any_static {
        columns.push(Column::at_least("GROUP-INSTANCE-ID", 17));
    }
    columns.extend([HOST, Column::at_least("CLIENT-ID", 15)]);
    let partition_count = Column::fixed("#PARTITIONS", 15);
    if verbose {
        columns.extend([
            partition_count,
            Column::fixed("CURRENT-EPOCH", 15),
            Column::at_least("CURRENT-ASSIGNMENT", 20).without_limit(),
            Column::fixed("TARGET-EPOCH", 15),
            Column::at_least("TARGET-ASSIGNMENT", 20).without_limit(),
        ]);
        if is_migrating {
            columns.push(Column::unpadded("UPGRADED"));
        }
    } else {
        // The Java tool prints the space before the verbose columns even without them.
        columns.push(partition_count.with_margin(1));
    }

    let mut table = JavaTable::new(columns);
    for member in members {
        push!(table; &group.id, &member.id);
        if any_static {
            push!(table; member.instance_id.as_ref());
        }
        push!(table; &member.host, &member.client_id, member.assignment.len());
        if verbose {
            let target = member.target_assignment.as_deref().unwrap_or_default();
            push!(table; member.epoch, assignment_cell(&member.assignment));
            push!(table; group.epochs.map(|epochs| epochs.target_assignment), assignment_cell(target));
            if is_migrating {
                push!(table; member.upgraded.map(|upgraded| upgraded.to_string()));
            }
        }
    }
    table
}

/// The Java tool sorts the topics with their colons, so `orders-eu:0` comes before `orders:0`.
fn assignment_cell(partitions: &[TopicPartition]) -> Cell<'static> {
    if partitions.is_empty() {
        return Cell::UNKNOWN;
    }
    let mut topics: Vec<_> = partitions
        .chunk_by(|a, b| a.topic == b.topic)
        .map(partition_list)
        .collect();
    topics.sort();
    topics.join(";").into()
}

pub fn state(snapshot: &Snapshot, verbose: bool) -> Page {
    let groups = snapshot.groups.iter();
    describe(snapshot, groups.map(|group| state_table(group, verbose)))
}

fn state_table(group: &Group, verbose: bool) -> JavaTable {
    let mut columns = vec![
        GROUP,
        Column::at_least("COORDINATOR (ID)", 25),
        Column::fixed("ASSIGNMENT-STRATEGY", 20),
        STATE,
    ];
    if verbose {
        columns.extend([
            Column::fixed("GROUP-EPOCH", 15),
            Column::fixed("TARGET-ASSIGNMENT-EPOCH", 25),
        ]);
    }
    columns.push(Column::unpadded("#MEMBERS"));

    let mut table = JavaTable::new(columns);
    let coordinator = group
        .coordinator
        .as_ref()
        .map(|broker| format!("{}  ({})", broker.address(), broker.id));
    push!(table; &group.id, coordinator, group.assignor.as_ref(), group.state);
    if verbose {
        push!(table; group.epochs.map(|epochs| epochs.group));
        push!(table; group.epochs.map(|epochs| epochs.target_assignment));
    }
    push!(table; group.member_count());
    table
}

/// One table for each group, with the notices and errors that all three views share.
fn describe(snapshot: &Snapshot, tables: impl Iterator<Item = JavaTable>) -> Page {
    let mut page = Page::default();
    for table in tables {
        page.table(table);
    }
    for Group { id, state, .. } in &snapshot.groups {
        let notice = if state.is_memberless() {
            Note::Info(format!("Consumer group '{id}' has no active members."))
        } else if state.is_rebalancing() {
            Note::Warning(format!("Consumer group '{id}' is rebalancing."))
        } else {
            continue;
        };
        page.notes.extend([Note::Info(String::new()), notice]);
    }
    page.notes.extend(notes::of_undescribed(snapshot));
    for failure in &snapshot.failures {
        page.fail_group(failure);
    }
    for gap in &snapshot.gaps {
        page.fail(&gap.to_string());
    }
    page
}
