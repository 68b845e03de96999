//! The journal on disk. Each change has a file of its own, so that runs never share one.

mod format;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::state_dir;
use crate::model::change::journal::{Entry, EntryId, EntrySummary, ListedEntry};
use crate::model::exit::Exit;

const EXTENSION: &str = "json";

pub struct Journal {
    directory: PathBuf,
}

impl Journal {
    pub fn locate() -> Result<Self> {
        Ok(Self {
            directory: state_dir::locate()?.join("journal"),
        })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// When this returns, the entry is whole and will outlast a power cut.
    pub fn append(&self, entry: &Entry) -> Result<EntryId> {
        self.create_file(entry)
            .with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    /// Whenever kcg stops, the file holds either the old entry or the new one, whole.
    pub fn replace(&self, id: &EntryId, entry: &Entry) -> Result<()> {
        let path = self.path_of(id);
        self.replace_file(&path, entry)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn create_file(&self, entry: &Entry) -> Result<EntryId> {
        state_dir::create_synced(&self.directory)?;
        let temporary = self.write_temporary(entry)?;
        let path = temporary.path().with_extension(EXTENSION);
        temporary.persist_noclobber(&path)?;
        File::open(&self.directory)?.sync_all()?;
        id_of(&path).context("the file's name is not an id")
    }

    fn replace_file(&self, path: &Path, entry: &Entry) -> Result<()> {
        self.write_temporary(entry)?.persist(path)?;
        Ok(File::open(&self.directory)?.sync_all()?)
    }

    /// The file's stem, which is the entry's time and some random letters, can serve as an id.
    fn write_temporary(&self, entry: &Entry) -> Result<NamedTempFile> {
        let mut file = tempfile::Builder::new()
            .prefix(&entry.time.strftime("%Y%m%d-%H%M%S-").to_string())
            .suffix(".part")
            .tempfile_in(&self.directory)?;
        file.write_all(&format::encode(entry)?)?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    fn path_of(&self, id: &EntryId) -> PathBuf {
        self.directory.join(format!("{id}.{EXTENSION}"))
    }

    pub fn open(&self, id: &EntryId) -> Result<Entry> {
        let path = self.path_of(id);
        let entry = match fs::read(&path) {
            Ok(bytes) => format::decode(&bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let cause = format!("there is no entry {id} in {}", self.directory.display());
                bail!(
                    Exit::NotFound
                        .because(cause)
                        .with_hint("`kcg undo` lists them")
                );
            }
            Err(error) => Err(error.into()),
        };
        entry.with_context(|| format!("cannot read {}", path.display()))
    }

    /// Returns the ids of all entries, sorted, without opening any.
    pub fn ids(&self) -> Result<Vec<EntryId>> {
        let unreadable = || format!("cannot read {}", self.directory.display());
        let files = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.with_context(unreadable)?,
        };
        let mut ids = Vec::new();
        for file in files {
            ids.extend(id_of(&file.with_context(unreadable)?.path()));
        }
        ids.sort();
        Ok(ids)
    }

    /// Lists the oldest entry first, and a damaged one with its error. It holds one entry at a time.
    pub fn list(&self) -> Result<Vec<ListedEntry>> {
        let mut entries = Vec::new();
        for id in self.ids()? {
            let summary = match self.open(&id) {
                Ok(entry) => Ok(EntrySummary::from(entry)),
                Err(error) => Err(format!("{error:#}")),
            };
            entries.push(ListedEntry { id, summary });
        }
        entries.sort_by_cached_key(|listed| {
            let time = listed.summary.as_ref().ok().map(|summary| summary.time);
            (time, listed.id.clone())
        });
        Ok(entries)
    }
}

fn id_of(path: &Path) -> Option<EntryId> {
    if path.extension()? != EXTENSION {
        return None;
    }
    path.file_stem()?.to_str()?.parse().ok()
}
