//! Remembers, between runs, the offsets that groups had when the guard last cleared them.
//!
//! That spares `--execute` the watch for commits that its preview has just made, and keeps one run's
//! writes from looking like a consumer's to the next. The file is only a cache: without it, or
//! without an entry, a group is watched again.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::state_dir::{self, hash};
use crate::model::cluster::names::{Cluster, GroupId};
use crate::model::group::{CommittedOffsets, Group};
use crate::model::time::elapsed;

const LIFETIME: Duration = Duration::from_mins(15);

pub(super) struct ClearedGroups {
    path: Option<PathBuf>,
    /// The watch that this run asks for.
    settle: Duration,
    /// The key is the hash of a group's name.
    entries: HashMap<u64, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    time: Timestamp,
    settle: Duration,
    offsets_hash: u64,
}

impl ClearedGroups {
    pub fn load(cluster: &Cluster, settle: Duration) -> Self {
        let name = format!("cleared/{:016x}.json", hash(&cluster.id));
        let path = state_dir::locate().ok().map(|state| state.join(name));
        let bytes = path.as_ref().and_then(|path| std::fs::read(path).ok());
        let mut entries: HashMap<u64, Entry> =
            serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
        let now = Timestamp::now();
        entries.retain(|_, entry| entry.time <= now && elapsed(entry.time, now) < LIFETIME);
        Self {
            path,
            settle,
            entries,
        }
    }

    /// Returns when the group was cleared, if it still has those offsets and the watch was no shorter.
    pub fn cleared_at(&self, group: &Group) -> Option<Timestamp> {
        let entry = self.entries.get(&hash(&group.id))?;
        let still_holds =
            entry.settle >= self.settle && entry.offsets_hash == offsets_hash(&group.commits);
        still_holds.then_some(entry.time)
    }

    pub fn save<'a>(
        mut self,
        groups: impl IntoIterator<Item = (&'a GroupId, &'a CommittedOffsets)>,
    ) {
        let time = Timestamp::now();
        for (id, commits) in groups {
            let entry = Entry {
                time,
                settle: self.settle,
                offsets_hash: offsets_hash(commits),
            };
            self.entries.insert(hash(id), entry);
        }
        // A failure costs the next run a watch, and `--no-backup` has to work without a state directory.
        let _ = self.write();
    }

    fn write(&self) -> Result<()> {
        let path = self.path.as_ref().context("there is no state directory")?;
        let directory = path.parent().expect("the file is in a directory");
        state_dir::create_synced(directory)?;
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(&serde_json::to_vec(&self.entries)?)?;
        file.persist(path)?;
        Ok(())
    }
}

/// Offsets of -1 are left out, because a [`Group`] keeps them apart and a read-back does not.
fn offsets_hash(commits: &CommittedOffsets) -> u64 {
    let offsets = commits.iter().map(|(tp, commit)| (tp, commit.offset.0));
    hash(&Vec::from_iter(offsets.filter(|&(_, offset)| offset >= 0)))
}
