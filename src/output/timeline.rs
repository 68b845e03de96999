//! `timeline`: one row for each event, and the last commit.

use std::collections::VecDeque;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::cluster::names::{GroupId, Topic, counted, first_few, partition_list};
use crate::model::group::snapshot::Snapshot;
use crate::model::group::{Group, GroupType};
use crate::model::history::{Event, EventKind, Histories, History, HistoryError, Move, Rebalance};
use crate::model::time::{elapsed, show_age, show_instant};

pub struct TimelineReport<'a> {
    pub snapshot: &'a Snapshot,
    pub histories: &'a Histories,
    pub now: Timestamp,
}

struct Line {
    time: Timestamp,
    event: &'static str,
    tone: Tone,
    detail: String,
}

impl Line {
    fn of(Event { time, kind }: &Event) -> Self {
        let (event, tone, detail) = match kind {
            EventKind::Rebalance(rebalance) => (
                "rebalance",
                if rebalance.left.is_empty() {
                    Tone::Plain
                } else {
                    Tone::Warning
                },
                rebalanced(rebalance),
            ),
            EventKind::Rewind(moved) => ("rewind", Tone::Warning, moved_by(moved, "back")),
            EventKind::Jump(moved) => ("jump", Tone::Bad, moved_by(moved, "ahead")),
            EventKind::OffsetsDeleted { partitions } => {
                ("offsets-deleted", Tone::Bad, partition_list(partitions))
            }
            EventKind::GroupDeleted => ("group-deleted", Tone::Bad, "deleted or expired".into()),
            EventKind::ProtocolChanged { to } => {
                ("protocol-changed", Tone::Plain, format!("to {}", to.name()))
            }
        };
        Self {
            time: *time,
            event,
            tone,
            detail,
        }
    }
}

fn rebalanced(rebalance: &Rebalance) -> String {
    let mut parts = Vec::new();
    if let Some(number) = rebalance.generation {
        if rebalance.r#type == GroupType::Classic {
            parts.push(format!("generation {number}"));
        } else {
            parts.push(format!("epoch {number}"));
        }
    }
    if let Some(count) = rebalance.member_count {
        parts.push(counted(count, "member"));
    }
    if !rebalance.left.is_empty() {
        parts.push(format!("left: {}", first_few(&rebalance.left)));
    }
    if !rebalance.joined.is_empty() {
        parts.push(format!("joined: {}", first_few(&rebalance.joined)));
    }
    if !rebalance.compared {
        parts.push("the members before it are unknown".into());
    }
    parts.join("; ")
}

fn moved_by(moved: &Move, direction: &str) -> String {
    let Move { tp, from, to, .. } = moved;
    let distance = counted(from.distance_to(*to).unsigned_abs(), "offset");
    let members = if moved.while_empty {
        ", with no member"
    } else {
        ""
    };
    format!("{tp} from {from} to {to}, {distance} {direction}{members}")
}

impl fmt::Display for HistoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kafka(error) => error.fmt(f),
            Self::NotInPartition(partition) => write!(
                f,
                "the group has commits, but no record of it was found in partition {partition}, where \
                 Apache Kafka would keep it"
            ),
        }
    }
}

fn unreadable(group: &GroupId, error: HistoryError) -> String {
    format!(
        "cannot read the history of group '{group}' from {}: {error}",
        Topic::OFFSETS
    )
}

fn caveats(history: &History, group: Option<&Group>) -> Vec<String> {
    let mut caveats = Vec::new();
    if group.is_some_and(Group::is_share) {
        caveats.push(format!(
            "a share group's start offsets are not kept in {}, so its rewinds and jumps are not shown",
            Topic::OFFSETS
        ));
    }
    if let Some(until) = history.coverage.thinned_until {
        caveats.push(format!(
            "compaction may have thinned the history up to {}: offsets are missing from {}, though \
             transactions also leave such gaps",
            show_instant(until),
            Topic::OFFSETS
        ));
    }
    if history.coverage.lacks_baseline {
        caveats.push(
            "what came before the period was too long to read, so a partition's first move in it is not \
             seen; an earlier --since shows it"
                .into(),
        );
    }
    if let Some(time) = history.coverage.hidden_after {
        let time = show_instant(time);
        caveats.push(format!(
            "an open transaction hides what happened after {time}"
        ));
    }
    if history.dropped > 0 {
        let events = counted(history.dropped, "older event");
        caveats.push(format!("{events} left out; use a later --since"));
    }
    if history.malformed > 0 {
        let records = counted(history.malformed, "record");
        caveats.push(format!("{records} could not be decoded"));
    }
    caveats
}

impl Report for TimelineReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "TIME", "EVENT", "DETAIL"]);
        for (group, history) in self.histories {
            let Ok(history) = history else { continue };
            let last_commit = history.last_commit.map(|time| {
                let detail = format!("{} ago", show_age(elapsed(time, self.now)));
                Line {
                    time,
                    event: "last-commit",
                    tone: Tone::Plain,
                    detail,
                }
            });
            let mut lines: Vec<_> = history
                .events
                .iter()
                .map(Line::of)
                .chain(last_commit)
                .collect();
            lines.sort_by_key(|line| line.time);
            for line in lines {
                push!(table; group, show_instant(line.time), Cell::from(line.event).toned(line.tone), line.detail);
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum GroupJson<'a> {
            Read {
                group: &'a GroupId,
                since: Timestamp,
                last_commit: Option<Timestamp>,
                thinned_until: Option<Timestamp>,
                caveats: Vec<String>,
                events: &'a VecDeque<Event>,
            },
            Unreadable {
                group: &'a GroupId,
                error: String,
            },
        }
        let groups = self.histories.iter().map(|(group, history)| match history {
            Ok(history) => GroupJson::Read {
                group,
                since: history.since,
                last_commit: history.last_commit,
                thinned_until: history.coverage.thinned_until,
                caveats: caveats(history, self.snapshot.group(group)),
                events: &history.events,
            },
            Err(error) => GroupJson::Unreadable {
                group,
                error: unreadable(group, *error),
            },
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        let is_only_group = self.histories.len() == 1;
        let mut notes = Vec::new();
        for (group, history) in self.histories {
            let history = match history {
                Ok(history) => history,
                Err(error) => {
                    notes.push(Note::Error(unreadable(group, *error)));
                    continue;
                }
            };
            if is_only_group && history.events.is_empty() {
                notes.push(Note::Info(format!(
                    "No rebalance, rewind, jump or deletion since {}.",
                    show_instant(history.since)
                )));
            }
            for caveat in caveats(history, self.snapshot.group(group)) {
                if is_only_group {
                    notes.push(Note::Warning(caveat));
                } else {
                    notes.push(Note::Warning(format!("group '{group}': {caveat}")));
                }
            }
        }
        notes.extend(notes::of_failures(
            &self.snapshot.failures,
            &self.snapshot.gaps,
        ));
        notes
    }
}
