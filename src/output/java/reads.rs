//! `--list`, and the three views of `--describe`.

use super::{Block, Page};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, GroupType};
use crate::model::lag::Status;
use crate::output::lag::{POSITION_HEADERS, push_position};
use crate::output::members::assignment_cell;
use crate::output::notes::{self, Note};
use crate::output::table::{Cell, Table, push};

/// librdkafka does not pass on group or member epochs.
const EPOCH: Cell = Cell::UNKNOWN;

pub fn list(snapshot: &Snapshot, with_type: bool, with_state: bool) -> Page {
    let mut page = Page::default();
    if with_type || with_state {
        let mut table = Table::new(&["GROUP"])
            .and_if(with_type, &["TYPE"])
            .and_if(with_state, &["STATE"]);
        for group in &snapshot.groups {
            push!(table; &group.id);
            if with_type {
                push!(table; group.group_type.map_or("Unknown", |protocol| if protocol == GroupType::Classic { "Classic" } else { "Consumer" }));
            }
            if with_state {
                push!(table; group.state);
            }
        }
        page.blocks.push(Block::Table(table));
    } else {
        snapshot
            .groups
            .iter()
            .for_each(|group| page.line(group.id.as_str()));
    }
    // An error line among bare names would be taken for a group.
    page.notes = notes::of_failures(&snapshot.failures, &snapshot.gaps);
    page
}

pub fn offsets(snapshot: &Snapshot, groups: &[GroupLag], verbose: bool) -> Page {
    let tables = groups.iter().map(|lag| {
        let mut table = Table::new(&["GROUP", "TOPIC", "PARTITION"])
            .and_if(verbose, &["LEADER-EPOCH"])
            .and_if(true, POSITION_HEADERS);
        for row in lag
            .rows
            .iter()
            .filter(|row| row.commit.is_some() || row.owner.is_some())
        {
            push!(table; &lag.group.id, &row.tp.topic, row.tp.partition);
            if verbose {
                push!(table; row.commit.and_then(|commit| commit.leader_epoch));
            }
            push_position(&mut table, row);
        }
        table
    });
    let mut page = described(snapshot, tables.filter(|table| !table.is_empty()));
    page.notes.extend(notes::of_statuses(groups, |status| {
        status != Status::NoCommit
    }));
    page
}

pub fn members(snapshot: &Snapshot, verbose: bool) -> Page {
    let table = |group: &Group| {
        let any_static = group
            .members
            .iter()
            .any(|member| member.instance_id.is_some());
        let mut table = Table::new(&["GROUP", "CONSUMER-ID"])
            .and_if(any_static, &["GROUP-INSTANCE-ID"])
            .and_if(true, &["HOST", "CLIENT-ID", "#PARTITIONS"])
            .and_if(
                verbose,
                &[
                    "CURRENT-EPOCH",
                    "CURRENT-ASSIGNMENT",
                    "TARGET-EPOCH",
                    "TARGET-ASSIGNMENT",
                ],
            );
        for member in &group.members {
            push!(table; &group.id, &member.id);
            if any_static {
                push!(table; member.instance_id.as_ref());
            }
            push!(table; &member.host, &member.client_id, member.assignment.len());
            if verbose {
                let [current, target] =
                    [Some(&member.assignment), member.target_assignment.as_ref()]
                        .map(assignment_cell);
                push!(table; EPOCH, current, EPOCH, target);
            }
        }
        table
    };
    described(snapshot, snapshot.groups.iter().map(table))
}

pub fn state(snapshot: &Snapshot, verbose: bool) -> Page {
    let table = |group: &Group| {
        let mut table = Table::new(&["GROUP", "COORDINATOR (ID)", "ASSIGNMENT-STRATEGY", "STATE"])
            .and_if(verbose, &["GROUP-EPOCH", "TARGET-ASSIGNMENT-EPOCH"])
            .and_if(true, &["#MEMBERS"]);
        let coordinator = group
            .coordinator
            .as_ref()
            .map(|broker| format!("{}  ({})", broker.address(), broker.id));
        push!(table; &group.id, coordinator, group.assignor.as_ref(), group.state);
        if verbose {
            push!(table; EPOCH, EPOCH);
        }
        push!(table; group.member_count());
        table
    };
    described(snapshot, snapshot.groups.iter().map(table))
}

fn described(snapshot: &Snapshot, tables: impl Iterator<Item = Table>) -> Page {
    let mut page = Page::default();
    tables.for_each(|table| page.table(table));
    for Group { id, state, .. } in &snapshot.groups {
        let notice = match state {
            _ if state.is_memberless() => {
                Note::Info(format!("Consumer group '{id}' has no active members."))
            }
            _ if state.is_rebalancing() => {
                Note::Warning(format!("Consumer group '{id}' is rebalancing."))
            }
            _ => continue,
        };
        page.notes.extend([Note::Info(String::new()), notice]);
    }
    page.notes.extend(notes::of_undescribed(snapshot));
    snapshot
        .failures
        .iter()
        .for_each(|failure| page.fail_group(failure));
    snapshot
        .gaps
        .iter()
        .for_each(|gap| page.fail(&gap.to_string()));
    page
}
