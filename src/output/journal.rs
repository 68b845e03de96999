//! `undo` without an id: one row for each journal entry.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::notes::Note;
use super::table::{Table, push};
use super::ui::Report;
use crate::model::change::journal::{Entry, EntryId, ListedEntry};
use crate::model::cluster::names::{Cluster, GroupId, first_few};

pub struct JournalReport<'a> {
    pub directory: &'a Path,
    pub entries: &'a [ListedEntry],
}

fn partition_count(entry: &Entry) -> usize {
    entry
        .groups
        .iter()
        .map(|record| record.partitions.len())
        .sum()
}

impl Report for JournalReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["ID", "TIME", "CLUSTER", "#OFFSETS", "GROUPS", "ACTION"]);
        for ListedEntry { id, entry } in self.entries {
            if let Ok(entry) = entry {
                let groups = first_few(entry.groups.iter().map(|record| &record.group));
                push!(table; id.to_string(), format!("{:.0}", entry.time), entry.cluster.bootstrap.first());
                push!(table; partition_count(entry), groups, &entry.action);
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct JournalJson<'a> {
            entries: Vec<EntryJson<'a>>,
        }
        #[derive(Serialize)]
        #[serde(untagged)]
        enum EntryJson<'a> {
            Whole {
                id: &'a EntryId,
                time: Timestamp,
                cluster: &'a Cluster,
                action: &'a str,
                groups: Vec<&'a GroupId>,
                partition_count: usize,
            },
            Damaged {
                id: &'a EntryId,
                error: &'a str,
            },
        }
        let entries = self
            .entries
            .iter()
            .map(|ListedEntry { id, entry }| match entry {
                Ok(entry) => EntryJson::Whole {
                    id,
                    time: entry.time,
                    cluster: &entry.cluster,
                    action: &entry.action,
                    groups: entry.groups.iter().map(|record| &record.group).collect(),
                    partition_count: partition_count(entry),
                },
                Err(error) => EntryJson::Damaged { id, error },
            });
        JournalJson {
            entries: entries.collect(),
        }
    }

    fn notes(&self) -> Vec<Note> {
        let empty = self.entries.is_empty().then(|| {
            Note::Info(format!(
                "The journal in {} is empty.",
                self.directory.display()
            ))
        });
        self.entries
            .iter()
            .filter_map(|listed| listed.entry.as_ref().err().cloned())
            .map(Note::Error)
            .chain(empty)
            .collect()
    }
}
