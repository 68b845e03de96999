//! `undo` without an id: one row for each journal entry.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::json::Streamed;
use super::notes::Note;
use super::table::{Table, push};
use super::ui::Report;
use crate::model::change::journal::{Entry, EntryId, ListedEntry};
use crate::model::cluster::names::{Cluster, GroupId};

pub struct JournalReport<'a> {
    pub directory: &'a Path,
    pub entries: &'a [ListedEntry],
    /// JSON names every group of an entry, so it opens each entry again while it is printed.
    pub open: &'a dyn Fn(&EntryId) -> anyhow::Result<Entry>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum EntryJson<'a> {
    Whole {
        id: &'a EntryId,
        time: Timestamp,
        cluster: Cluster,
        action: String,
        groups: Vec<GroupId>,
        partition_count: usize,
    },
    Damaged {
        id: &'a EntryId,
        error: String,
    },
}

impl JournalReport<'_> {
    fn entry_json<'a>(&self, id: &'a EntryId) -> EntryJson<'a> {
        match (self.open)(id) {
            Ok(entry) => EntryJson::Whole {
                id,
                partition_count: entry.restorable_count(),
                time: entry.time,
                cluster: entry.cluster,
                action: entry.action,
                groups: entry
                    .groups
                    .into_iter()
                    .map(|record| record.group)
                    .collect(),
            },
            Err(error) => EntryJson::Damaged {
                id,
                error: format!("{error:#}"),
            },
        }
    }
}

impl Report for JournalReport<'_> {
    fn table(&self) -> Table {
        let mut table = Table::new(&["ID", "TIME", "CLUSTER", "#OFFSETS", "GROUPS", "ACTION"]);
        for ListedEntry { id, summary } in self.entries {
            if let Ok(entry) = summary {
                push!(table; id.to_string(), format!("{:.0}", entry.time), entry.cluster.bootstrap.first());
                push!(table; entry.restorable_count, &entry.first_groups, &entry.action);
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct JournalJson<E> {
            entries: E,
        }
        JournalJson {
            entries: Streamed(|| {
                self.entries
                    .iter()
                    .map(|listed| self.entry_json(&listed.id))
            }),
        }
    }

    fn notes(&self) -> Vec<Note> {
        if self.entries.is_empty() {
            let directory = self.directory.display();
            return vec![Note::Info(format!("The journal in {directory} is empty."))];
        }
        self.entries
            .iter()
            .filter_map(|listed| listed.summary.as_ref().err().cloned())
            .map(Note::Error)
            .collect()
    }
}
