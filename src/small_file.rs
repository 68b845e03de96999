//! Reads files whole, up to a limit: settings, keys and tokens, offset files and backups.

use std::fs::File;
use std::io::{self, Read};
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

/// Reads a file that the command line names, where `-` is standard input. Returns `None` if it has
/// more than `limit` bytes.
pub fn read_input(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        if path.metadata().is_ok_and(|file| file.len() > limit) {
            return Ok(None);
        }
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    let length = read.with_context(|| format!("cannot read {}", path.display()))?;
    if length as u64 > limit {
        return Ok(None);
    }
    Ok(Some(bytes))
}
