//! The journal on disk: one file for each change, so that runs never share or rewrite a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::model::change::journal::{Entry, EntryId, FORMAT_VERSION, ListedEntry};
use crate::model::exit::Exit;

const EXTENSION: &str = "json";

pub struct Journal {
    directory: PathBuf,
}

impl Journal {
    pub fn locate() -> Result<Self> {
        let state =
            match std::env::var_os("KCG_STATE_DIR").filter(|directory| !directory.is_empty()) {
                Some(directory) => directory.into(),
                None => {
                    let base =
                        etcetera::choose_base_strategy().context("there is no home directory")?;
                    base.state_dir()
                        .unwrap_or_else(|| base.data_dir())
                        .join("kcg")
                }
            };
        Ok(Self {
            directory: state.join("journal"),
        })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// When this returns, the entry is whole and will outlast a power cut.
    pub fn append(&self, entry: &Entry) -> Result<EntryId> {
        self.store(entry)
            .with_context(|| format!("cannot write to {}", self.directory.display()))
    }

    fn store(&self, entry: &Entry) -> Result<EntryId> {
        let new_directories = self
            .directory
            .ancestors()
            .take_while(|directory| !directory.exists())
            .count();
        fs::create_dir_all(&self.directory)?;
        let prefix = entry.time.strftime("%Y%m%d-%H%M%S-").to_string();
        let mut draft = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".part")
            .tempfile_in(&self.directory)?;
        draft.write_all(&serde_json::to_vec(entry)?)?;
        draft.as_file().sync_all()?;
        let path = draft.path().with_extension(EXTENSION);
        draft.persist_noclobber(&path)?;
        for directory in self
            .directory
            .canonicalize()?
            .ancestors()
            .take(new_directories + 1)
        {
            File::open(directory)?.sync_all()?;
        }
        id_of(&path).context("the file's name is not an id")
    }

    pub fn open(&self, id: &EntryId) -> Result<Entry> {
        let path = self.directory.join(format!("{id}.{EXTENSION}"));
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let place = self.directory.display();
                Err(Exit::NotFound
                    .because(format!(
                        "there is no entry {id} in {place}; `kcg undo` lists them"
                    ))
                    .into())
            }
            bytes => decode(bytes).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Oldest first. A damaged entry is listed with its error.
    pub fn entries(&self) -> Result<Vec<ListedEntry>> {
        let files = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let files = files.with_context(|| format!("cannot read {}", self.directory.display()))?;
        let ids = files.iter().filter_map(|file| id_of(&file.path()));
        let mut entries: Vec<_> = ids
            .map(|id| ListedEntry {
                entry: self.open(&id).map_err(|error| format!("{error:#}")),
                id,
            })
            .collect();
        entries.sort_by_cached_key(|listed| {
            (
                listed.entry.as_ref().ok().map(|entry| entry.time),
                listed.id.clone(),
            )
        });
        Ok(entries)
    }
}

fn id_of(path: &Path) -> Option<EntryId> {
    path.file_stem()
        .filter(|_| path.extension().is_some_and(|found| found == EXTENSION))?
        .to_str()?
        .parse()
        .ok()
}

fn decode(bytes: io::Result<Vec<u8>>) -> Result<Entry> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = bytes?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let Versioned { version } = serde_json::from_str(&text).context("it is damaged")?;
    ensure!(
        version == FORMAT_VERSION,
        "it has format {version}, which needs a newer kcg"
    );
    serde_json::from_str(&text).context("it is damaged")
}
