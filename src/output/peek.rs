//! `peek`: one row for each record.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::Serialize;

use super::json;
use super::notes::{self, Note};
use super::table::{Table, push};
use super::text::shortened;
use super::ui::Report;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, first_few};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::Status;
use crate::model::record::peek::Peek;
use crate::model::record::{Header, RecordCopy};

/// A terminal is shown this many characters of a key, the headers or a value.
const SHOWN: usize = 120;

pub struct PeekReport<'a> {
    pub snapshot: &'a Snapshot,
    pub groups: &'a [GroupLag<'a>],
    /// There is one for each group, in the same order.
    pub peeks: &'a [Peek],
    pub shorten: bool,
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
        let fit = |text: Cow<str>| shortened(&text, if self.shorten { SHOWN } else { usize::MAX });
        for (lag, peek) in self.groups.iter().zip(self.peeks) {
            for (tp, record) in records(peek) {
                push!(table; &lag.group.id, &tp.topic, tp.partition, record.stamp.offset);
                push!(table; record.stamp.time.map(|time| format!("{time:.3}")));
                push!(table; text(&record.key).map(fit), headers_text(&record.headers).map(fit));
                push!(table; text(&record.value).map(fit));
            }
        }
        table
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
            if !uncommitted.is_empty() {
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
                && lag.rows.iter().all(|row| row.log.is_ok())
            {
                notes.push(Note::Info(format!(
                    "Group '{group}' has no record left to read."
                )));
            }
        }
        notes.extend(notes::of_statuses(self.groups, |status| {
            status != Status::NoCommit
        }));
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
            offset: record.stamp.offset,
            timestamp: record.stamp.time,
            key: text(&record.key),
            key_base64: base64(&record.key),
            headers: record.headers.iter().map(header).collect(),
            value: text(&record.value),
            value_base64: base64(&record.value),
        }
    }
}
