//! Named settings files in the user's configuration directory.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::UsageError;

const SUFFIX: &str = ".properties";

fn directory() -> Result<PathBuf> {
    let base =
        etcetera::choose_base_strategy().context("cannot find the home directory; set HOME")?;
    Ok(base.config_dir().join("kcg"))
}

/// The names that `--profile` accepts.
pub fn profile_names() -> Vec<String> {
    let entries = directory()
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let files = entries.flat_map(|entry| entry.file_name().into_string());
    let mut names: Vec<String> = files
        .filter_map(|file| Some(file.strip_suffix(SUFFIX)?.to_owned()))
        .collect();
    names.sort();
    names
}

pub fn file(name: &str) -> Result<PathBuf> {
    if name.contains('/') || name.ends_with(SUFFIX) {
        Err(UsageError(format!(
            "the profile {name:?} looks like a path; pass a file with --command-config"
        )))?;
    }
    let file = directory()?.join(format!("{name}{SUFFIX}"));
    if !file.exists() {
        let names = profile_names();
        let others = if names.is_empty() {
            String::new()
        } else {
            format!(", or use one of: {}", names.join(", "))
        };
        Err(UsageError(format!(
            "there is no profile {name:?}; create {}{others}",
            file.display()
        )))?;
    }
    Ok(file)
}
