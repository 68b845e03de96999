//! `timeline`: one row for each event, and the last commit.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Cell, Table, Tone, push};
use super::ui::Report;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic, counted, first_few, partition_list};
use crate::model::group::GroupType;
use crate::model::group::snapshot::Snapshot;
use crate::model::history::{
    Coverage, Event, EventKind, Histories, History, Move, Participant, Rebalance,
};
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

fn rebalanced(
    Rebalance {
        r#type,
        generation,
        member_count,
        joined,
        left,
        compared,
    }: &Rebalance,
) -> String {
    let unit = if *r#type == GroupType::Classic {
        "generation"
    } else {
        "epoch"
    };
    let who = |verb, members: &[Participant]| {
        (!members.is_empty()).then(|| format!("{verb}: {}", first_few(members)))
    };
    let parts = [
        generation.map(|number| format!("{unit} {number}")),
        member_count.map(|count| counted(count, "member")),
        who("left", left),
        who("joined", joined),
        (!compared).then(|| "the members before it are unknown".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn moved_by(
    Move {
        tp,
        from,
        to,
        while_empty,
    }: &Move,
    direction: &str,
) -> String {
    let distance = counted(from.distance_to(*to).unsigned_abs(), "offset");
    format!(
        "{tp} from {from} to {to}, {distance} {direction}{}",
        if *while_empty { ", with no member" } else { "" }
    )
}

fn unreadable(group: &GroupId, error: KafkaError) -> String {
    format!(
        "cannot read the history of group '{group}' from {}: {error}",
        Topic::OFFSETS
    )
}

fn caveats(history: &History) -> Vec<String> {
    let Coverage {
        lacks_baseline,
        thinned_until,
        hidden_after,
    } = history.coverage;
    let caveats = [
        thinned_until.map(|until| {
            format!(
                "compaction may have thinned the history up to {}: offsets are missing from {}, though \
                 transactions also leave such gaps",
                show_instant(until),
                Topic::OFFSETS
            )
        }),
        lacks_baseline.then(|| {
            "what came before the period was too long to read, so a partition's first move in it is not \
             seen; an earlier --since shows it"
                .into()
        }),
        hidden_after.map(|time| {
            format!(
                "an open transaction hides what happened after \
            {}",
                show_instant(time)
            )
        }),
        (history.dropped > 0)
            .then(|| format!("{} left out; use a later --since", counted(history.dropped, "older event"))),
        (history.malformed > 0)
            .then(|| format!("{} could not be decoded", counted(history.malformed, "record"))),
    ];
    caveats.into_iter().flatten().collect()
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
            for Line {
                time,
                event,
                tone,
                detail,
            } in lines
            {
                push!(table; group, show_instant(time), Cell::from(event).toned(tone), detail);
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
            Unread {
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
                caveats: caveats(history),
                events: &history.events,
            },
            Err(error) => GroupJson::Unread {
                group,
                error: unreadable(group, *error),
            },
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        let alone = self.histories.len() == 1;
        let of_group = |(group, history): (&GroupId, &Result<History, KafkaError>)| match history {
            Err(error) => vec![Note::Error(unreadable(group, *error))],
            Ok(history) => {
                let calm = (alone && history.events.is_empty()).then(|| {
                    Note::Info(format!(
                        "No rebalance, rewind, jump or deletion since {}.",
                        show_instant(history.since)
                    ))
                });
                let warning = |caveat| {
                    Note::Warning(if alone {
                        caveat
                    } else {
                        format!("group '{group}': {caveat}")
                    })
                };
                calm.into_iter()
                    .chain(caveats(history).into_iter().map(warning))
                    .collect()
            }
        };
        let of_groups = self.histories.iter().flat_map(of_group);
        of_groups
            .chain(notes::of_failures(
                &self.snapshot.failures,
                &self.snapshot.gaps,
            ))
            .collect()
    }
}
