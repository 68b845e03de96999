//! `describe`: one row for each partition.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::json::{self, Seconds, Streamed};
use super::lag_metrics;
use super::notes::{self, Note};
use super::prometheus::Metrics;
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, Topic, counted, first_few};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{GroupType, Member, State};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::Order;
use crate::model::lag::{LagRow, Status, Total};

pub struct LagReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    /// It is read only for `--time-lag`.
    pub backlog: Option<&'a Backlog>,
    /// The table ranks rows across groups.
    pub order: Order,
    pub verbose: bool,
    /// Whether statuses are shown in a person's words, and not as the names that scripts know.
    pub plain_words: bool,
}

impl Report for LagReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "TOPIC", "PARTITION"])
            .and_if(true, POSITION_HEADERS)
            .and_if(self.backlog.is_some(), &["TIME-LAG"])
            .and_if(
                self.verbose,
                &["LOG-START-OFFSET", "LEADER-EPOCH", "STATUS"],
            );
        let by_name = self
            .groups
            .iter()
            .flat_map(|lag| lag.rows.iter().map(|row| (&lag.group.id, row)));
        let rows: Box<dyn Iterator<Item = _>> = if self.order == Order::Name {
            Box::new(by_name)
        } else {
            let mut rows: Vec<_> = by_name.collect();
            rows.sort_by_cached_key(|&(_, row)| self.order.key([row], self.backlog));
            Box::new(rows.into_iter())
        };
        for (group, row) in rows {
            push!(table; group, &row.tp.topic, row.tp.partition);
            push_position(&mut table, row, row.owner);
            if let Some(backlog) = self.backlog {
                push!(table; backlog.time_lag(row).ok());
            }
            if self.verbose {
                let tone = if matches!(row.status(), Status::Ok | Status::NoCommit) {
                    Tone::Plain
                } else {
                    Tone::Bad
                };
                let epoch = row.commit.and_then(|commit| commit.leader_epoch);
                let status = if self.plain_words {
                    show_status(row.status())
                } else {
                    row.status().name()
                };
                push!(table; row.log_start(), epoch, Cell::from(status).toned(tone));
            }
            // The numbers stand in one row only, so that a sum of the column counts them once.
            for &owner in &row.other_owners {
                push!(table; group, &row.tp.topic, row.tp.partition);
                push!(table; Cell::UNKNOWN, Cell::UNKNOWN, Cell::UNKNOWN);
                push_owner(&mut table, Some(owner));
                table.end_row();
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a, P> {
            #[serde(flatten)]
            summary: SummaryJson<'a>,
            partitions: P,
        }
        let groups = self.groups.iter().map(|lag| GroupJson {
            summary: SummaryJson::of(lag).timed(self.backlog, lag),
            partitions: Streamed(|| {
                lag.rows
                    .iter()
                    .map(|row| PartitionJson::of(row, self.backlog))
            }),
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn metrics(&self) -> Option<Metrics> {
        Some(lag_metrics::of(self.snapshot, self.groups, self.backlog))
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = notes::of_states(self.snapshot);
        if let [only] = self.groups
            && only.rows.is_empty()
        {
            notes.push(Note::Info(format!(
                "Consumer group '{}' has no commits or assignments.",
                only.group.id
            )));
        }
        notes.extend(self.groups.iter().filter_map(duplicate_owner_warning));
        notes.extend(time_lag_warnings(self.backlog, self.groups));
        notes.extend(notes::of_snapshot(self.snapshot, self.groups));
        notes
    }

    fn total(&self) -> Option<String> {
        Some(total_line(self.groups))
    }
}

pub(super) fn show_status(status: Status) -> &'static str {
    match status {
        Status::NoCommit => "no commit",
        Status::Expired => "below log start",
        Status::Ahead => "past log end",
        _ => status.name(),
    }
}

/// The columns that `push_position` fills.
const POSITION_HEADERS: &[&str] = &[
    "CURRENT-OFFSET",
    "LOG-END-OFFSET",
    "LAG",
    "CONSUMER-ID",
    "HOST",
    "CLIENT-ID",
];

pub(super) fn push_position(table: &mut Table, row: &LagRow, owner: Option<&Member>) {
    push!(table; row.offset(), row.log_end(), Cell::lag(row.lag()));
    push_owner(table, owner);
}

fn push_owner(table: &mut Table, owner: Option<&Member>) {
    push!(table; owner.map(|owner| &owner.id), owner.map(|owner| &owner.host), owner.map(|owner| &owner.client_id));
}

fn duplicate_owner_warning(lag: &GroupLag) -> Option<Note> {
    let contested = lag.rows.iter().filter(|row| !row.other_owners.is_empty());
    let partitions = first_few(contested.map(|row| &row.tp));
    if partitions.is_empty() {
        return None;
    }
    Some(Note::Warning(format!(
        "group '{}' has assigned {partitions} to more than one member; the lag is counted once",
        lag.group.id
    )))
}

/// Says why a time lag is unknown, unless the row's status already does.
pub(super) fn time_lag_warnings(backlog: Option<&Backlog>, groups: &[GroupLag]) -> Vec<Note> {
    let Some(backlog) = backlog else {
        return Vec::new();
    };
    let mut by_reason = BTreeMap::<_, BTreeSet<_>>::new();
    for row in groups.iter().flat_map(|lag| &lag.rows) {
        if row.log.is_ok()
            && let Err(reason) = backlog.age(backlog.of(row))
        {
            by_reason.entry(reason).or_default().insert(&row.tp);
        }
    }
    let note = |(reason, partitions)| {
        Note::Warning(format!(
            "the time lag is unknown ({reason}): {}",
            first_few(partitions)
        ))
    };
    by_reason.into_iter().map(note).collect()
}

pub(super) fn total_line(groups: &[GroupLag]) -> String {
    let total = Total::of(groups.iter().flat_map(|lag| &lag.rows));
    let partitions = counted(total.partition_count, "partition");
    match (total.lag, total.uncounted) {
        (None, _) => format!("Total lag: unknown on {partitions}"),
        (Some(lag), 0) => format!("Total lag: {} on {partitions}", counted(lag, "offset")),
        (Some(lag), uncounted) => {
            format!(
                "Total lag: at least {} on {partitions}, unknown on {uncounted}",
                counted(lag, "offset")
            )
        }
    }
}

#[derive(Serialize)]
pub(super) struct SummaryJson<'a> {
    group: &'a GroupId,
    state: State,
    r#type: Option<GroupType>,
    lag: Option<i64>,
    complete: bool,
    /// The key is absent without `--time-lag`, and null if the time lag is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    time_lag_seconds: Option<Option<Seconds>>,
}

impl<'a> SummaryJson<'a> {
    pub fn of(lag: &GroupLag<'a>) -> Self {
        let group = lag.group;
        Self {
            group: &group.id,
            state: group.state,
            r#type: group.group_type,
            lag: lag.total().lag,
            complete: lag.is_complete(),
            time_lag_seconds: None,
        }
    }

    pub fn timed(self, backlog: Option<&Backlog>, lag: &GroupLag) -> Self {
        Self {
            time_lag_seconds: backlog.map(|backlog| backlog.greatest(&lag.rows).map(Seconds)),
            ..self
        }
    }
}

#[derive(Serialize)]
struct PartitionJson<'a> {
    topic: &'a Topic,
    partition: i32,
    current_offset: Option<Offset>,
    log_start_offset: Option<Offset>,
    log_end_offset: Option<Offset>,
    lag: Option<i64>,
    status: &'static str,
    consumer_id: Option<&'a str>,
    host: Option<&'a str>,
    client_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_owners: Vec<OwnerJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<KafkaError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_lag_seconds: Option<Option<Seconds>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_lag_error: Option<String>,
}

#[derive(Serialize)]
struct OwnerJson<'a> {
    consumer_id: &'a str,
    host: &'a str,
    client_id: &'a str,
}

impl<'a> OwnerJson<'a> {
    fn of(owner: &&'a Member) -> Self {
        Self {
            consumer_id: &owner.id,
            host: &owner.host,
            client_id: &owner.client_id,
        }
    }
}

impl<'a> PartitionJson<'a> {
    fn of(row: &'a LagRow, backlog: Option<&Backlog>) -> Self {
        let time_lag = backlog.map(|backlog| backlog.time_lag(row));
        Self {
            topic: &row.tp.topic,
            partition: row.tp.partition,
            current_offset: row.offset(),
            log_start_offset: row.log_start(),
            log_end_offset: row.log_end(),
            lag: row.lag(),
            status: row.status().name(),
            consumer_id: row.owner.map(|owner| owner.id.as_str()),
            host: row.owner.map(|owner| owner.host.as_str()),
            client_id: row.owner.map(|owner| owner.client_id.as_str()),
            other_owners: row.other_owners.iter().map(OwnerJson::of).collect(),
            error: row.log.err(),
            time_lag_seconds: time_lag.map(|age| age.ok().map(Seconds)),
            time_lag_error: time_lag
                .and_then(Result::err)
                .map(|reason| reason.to_string()),
        }
    }
}
