//! `peek`: one row for each record, or one record's value.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::peek_blocks;
use super::prose::Prose;
use super::table::{Table, push};
use super::ui::Report;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::Status;
use crate::model::record::peek::Peek;
use crate::model::record::{Header, RecordCopy};

pub struct PeekReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    /// There is one for each group, in the same order.
    pub peeks: &'a [Peek],
    /// The offset that was asked for in place of the commit.
    pub start: Option<Offset>,
    pub as_blocks: bool,
    pub now: Timestamp,
}

impl PeekReport<'_> {
    /// Returns the value for `--raw`. A decoder cannot tell which record it got, so this never guesses.
    pub fn only_value(&self) -> Result<&[u8], ExitError> {
        let mut found: Vec<_> = self.peeks.iter().flat_map(records).collect();
        found.dedup_by_key(|(tp, record)| (*tp, record.metadata.offset));
        let (tp, record) = match found[..] {
            [] => return Err(Exit::NotFound.because("there is no record to write")),
            [only] => only,
            [(first, _), ..] => {
                let partitions = first_few(found.iter().map(|(tp, _)| tp));
                return Err(Exit::Usage
                    .because(format!(
                        "--raw writes one value, but records wait on {partitions}"
                    ))
                    .with_hint(format!(
                        "choose one group and partition, as in --topic {first}"
                    )));
            }
        };
        let offset = record.metadata.offset;
        if let Some(start) = self.start
            && start != offset
        {
            return Err(Exit::NotFound
                .because(format!(
                    "{tp} has no record at offset {start}: it is a transaction marker, or was aborted or compacted"
                ))
                .with_hint(format!("the next one is at --offset {offset}")));
        }
        record.value.as_deref().ok_or_else(|| {
            Exit::NotFound.because(format!(
                "the record at offset {offset} of {tp} is a tombstone, and has no value"
            ))
        })
    }
}

fn records(peek: &Peek) -> impl Iterator<Item = (&TopicPartition, &RecordCopy)> {
    peek.records
        .iter()
        .flat_map(|(tp, records)| records.iter().map(move |record| (tp, record)))
}

fn text(bytes: &Option<Vec<u8>>) -> Option<Cow<'_, str>> {
    bytes.as_deref().map(String::from_utf8_lossy)
}

fn headers_text(headers: &[Header]) -> Option<Cow<'_, str>> {
    if headers.is_empty() {
        return None;
    }
    let pairs: Vec<_> = headers
        .iter()
        .map(|Header { name, value }| match text(value) {
            Some(value) => format!("{name}={value}"),
            None => name.clone(),
        })
        .collect();
    Some(pairs.join(",").into())
}

fn base64(bytes: &Option<Vec<u8>>) -> Option<String> {
    bytes.as_ref().map(|bytes| STANDARD.encode(bytes))
}

impl Report for PeekReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&[
            "GROUP",
            "TOPIC",
            "PARTITION",
            "OFFSET",
            "TIMESTAMP",
            "KEY",
            "HEADERS",
            "VALUE",
        ]);
        for (lag, peek) in self.groups.iter().zip(self.peeks) {
            for (tp, record) in records(peek) {
                push!(table; &lag.group.id, &tp.topic, tp.partition, record.metadata.offset);
                push!(table; record.metadata.time.map(|time| format!("{time:.3}")));
                push!(table; text(&record.key), headers_text(&record.headers));
                push!(table; text(&record.value));
            }
        }
        table
    }

    fn prose(&self) -> Option<Prose> {
        if !self.as_blocks {
            return None;
        }
        let mut prose = Prose::default();
        for (lag, peek) in self.groups.iter().zip(self.peeks) {
            let group = if self.groups.len() > 1 {
                Some(&lag.group.id)
            } else {
                None
            };
            for (tp, record) in records(peek) {
                peek_blocks::add(&mut prose, group, tp, record, self.now);
            }
        }
        Some(prose)
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a> {
            group: &'a GroupId,
            records: Vec<RecordJson<'a>>,
            unreadable: Vec<UnreadableJson<'a>>,
        }
        #[derive(Serialize)]
        struct UnreadableJson<'a> {
            #[serde(flatten)]
            tp: &'a TopicPartition,
            error: KafkaError,
        }
        let groups = self.groups.iter().zip(self.peeks).map(|(lag, peek)| {
            let unavailable = lag
                .rows
                .iter()
                .filter_map(|row| Some((&row.tp, row.log.as_ref().err()?)));
            GroupJson {
                group: &lag.group.id,
                records: records(peek)
                    .map(|(tp, record)| RecordJson::of(tp, record))
                    .collect(),
                unreadable: unavailable
                    .chain(&peek.unreadable)
                    .map(|(tp, &error)| UnreadableJson { tp, error })
                    .collect(),
            }
        });
        json::groups(groups, &self.snapshot.failures, &self.snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for (lag, peek) in self.groups.iter().zip(self.peeks) {
            let group = &lag.group.id;
            let uncommitted = lag
                .rows
                .iter()
                .filter(|row| matches!(row.status(), Status::NoCommit | Status::Expired));
            let uncommitted = first_few(
                uncommitted
                    .map(|row| &row.tp)
                    .filter(|tp| peek.records.contains_key(tp)),
            );
            if !uncommitted.is_empty() && self.start.is_none() {
                notes.push(Note::Info(format!(
                    "Group '{group}' has no usable commit on {uncommitted}. These are the earliest records there; \
                     auto.offset.reset decides where it starts."
                )));
            }
            if !peek.held_back.is_empty() {
                let places = first_few(&peek.held_back);
                notes.push(Note::Warning(format!(
                    "an open transaction holds back further records on {places}"
                )));
            }
            if !peek.unreadable.is_empty() {
                let places = first_few(
                    peek.unreadable
                        .iter()
                        .map(|(tp, error)| format!("{tp} ({error})")),
                );
                notes.push(Note::Error(format!("cannot read {places}")));
            } else if peek.records.is_empty()
                && peek.held_back.is_empty()
                && lag
                    .rows
                    .iter()
                    .all(|row| row.log.is_ok() && row.status() != Status::Ahead)
            {
                notes.push(Note::Info(match self.start {
                    Some(start) => format!("There is no record at or after offset {start}."),
                    None => format!("Group '{group}' has no record left to read."),
                }));
            }
        }
        notes.extend(notes::of_statuses(self.groups, |status| {
            status != Status::NoCommit
        }));
        notes.extend(notes::of_share_groups(self.groups));
        notes.extend(notes::of_undescribed(self.snapshot));
        notes.extend(notes::of_failures(
            &self.snapshot.failures,
            &self.snapshot.gaps,
        ));
        notes
    }
}

#[derive(Serialize)]
struct RecordJson<'a> {
    #[serde(flatten)]
    tp: &'a TopicPartition,
    offset: Offset,
    timestamp: Option<Timestamp>,
    key: Option<Cow<'a, str>>,
    key_base64: Option<String>,
    headers: Vec<HeaderJson<'a>>,
    value: Option<Cow<'a, str>>,
    value_base64: Option<String>,
}

#[derive(Serialize)]
struct HeaderJson<'a> {
    name: &'a str,
    value: Option<Cow<'a, str>>,
    value_base64: Option<String>,
}

impl<'a> RecordJson<'a> {
    fn of(tp: &'a TopicPartition, record: &'a RecordCopy) -> Self {
        let header = |Header { name, value }: &'a Header| HeaderJson {
            name,
            value: text(value),
            value_base64: base64(value),
        };
        Self {
            tp,
            offset: record.metadata.offset,
            timestamp: record.metadata.time,
            key: text(&record.key),
            key_base64: base64(&record.key),
            headers: record.headers.iter().map(header).collect(),
            value: text(&record.value),
            value_base64: base64(&record.value),
        }
    }
}
