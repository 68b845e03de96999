//! Named settings files in the user's configuration directory.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::model::exit::Exit;

const SUFFIX: &str = ".properties";

fn directory() -> Result<PathBuf> {
    let base =
        etcetera::choose_base_strategy().context("cannot find the home directory; set HOME")?;
    Ok(base.config_dir().join("kcg"))
}

/// The names that `--profile` accepts.
pub fn profile_names() -> Vec<String> {
    let Ok(directory) = directory() else {
        return Vec::new();
    };
    let Ok(entries) = fs::read_dir(directory) else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for entry in entries.flatten() {
        if let Some(file) = entry.file_name().to_str()
            && let Some(name) = file.strip_suffix(SUFFIX)
        {
            names.push(name.to_owned());
        }
    }
    names.sort();
    names
}

pub fn file(name: &str) -> Result<PathBuf> {
    if name.contains('/') || name.ends_with(SUFFIX) {
        let error = Exit::Usage.because(format!("the profile {name:?} looks like a path"));
        return Err(error.with_hint("pass a file with --command-config").into());
    }
    let file = directory()?.join(format!("{name}{SUFFIX}"));
    if !file.exists() {
        let mut hint = format!("create {}", file.display());
        let names = profile_names();
        if !names.is_empty() {
            hint += &format!(", or use one of: {}", names.join(", "));
        }
        let error = Exit::Usage.because(format!("there is no profile {name:?}"));
        return Err(error.with_hint(hint).into());
    }
    Ok(file)
}
