//! The directory that holds the journal, the locks and the list of cleared groups.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

pub fn locate() -> Result<PathBuf> {
    if let Some(directory) = std::env::var_os("KCG_STATE_DIR")
        && !directory.is_empty()
    {
        return Ok(directory.into());
    }
    let base = etcetera::choose_base_strategy().context("there is no home directory")?;
    let state = base.state_dir().unwrap_or_else(|| base.data_dir());
    Ok(state.join("kcg"))
}

/// A new directory outlasts a power cut only if its parent is synced, so this syncs each such parent.
pub fn create_synced(directory: &Path) -> io::Result<()> {
    let missing = directory
        .ancestors()
        .take_while(|path| !path.exists())
        .count();
    fs::create_dir_all(directory)?;
    for parent in directory.canonicalize()?.ancestors().skip(1).take(missing) {
        File::open(parent)?.sync_all()?;
    }
    Ok(())
}

/// Every run of one build gets the same hash, so it can stand for a name in this directory.
pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
