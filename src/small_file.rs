//! Reads the small files that settings, keys and tokens come from.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;

const LIMIT: u64 = 1 << 20;

/// Reads a whole file or pipe. The limit stops a mistaken path, such as a log's or a device's, from
/// filling the memory.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= LIMIT,
        "{} is over 1 MiB, too large for settings or keys; check the path",
        path.display()
    );
    Ok(bytes)
}

/// Reads a file as UTF-8, with or without a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(UTF_8.decode(&read(path)?).0.into_owned())
}
