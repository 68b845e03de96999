//! What the JSON of all commands has in common.

use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;

use super::text::is_unsafe;
use crate::model::cluster::names::GroupId;
use crate::model::group::error::{GroupError, ListingGap};

/// Writes one line to a pipe, and indented text to a terminal.
pub fn write(out: &mut impl Write, value: &impl Serialize, to_terminal: bool) -> io::Result<()> {
    if !to_terminal {
        serde_json::to_writer(&mut *out, value)?;
        return writeln!(out);
    }
    // JSON escapes only the ASCII controls, and a terminal acts on others too.
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c != '\n' && is_unsafe(c) {
            write!(out, "\\u{:04x}", u32::from(c))
        } else {
            write!(out, "{c}")
        }?;
    }
    writeln!(out)
}

/// Serialises as a number of seconds, to the millisecond.
#[derive(Clone, Copy)]
pub struct Seconds(pub Duration);

impl Serialize for Seconds {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_millis() as f64 / 1000.0)
    }
}

/// Serialises as an array without being collected first.
pub struct Streamed<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

#[derive(Serialize)]
pub struct Groups<'a, T> {
    groups: Vec<Entry<'a, T>>,
    /// Why groups may be missing from the list.
    errors: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a, T> {
    Answered(T),
    Failed { group: &'a GroupId, error: String },
}

/// The answered groups in their order, and then the failed ones.
pub fn groups<'a, T>(
    answered: impl IntoIterator<Item = T>,
    failures: impl IntoIterator<Item = &'a GroupError>,
    gaps: &[ListingGap],
) -> Groups<'a, T> {
    let failed = failures.into_iter().map(|failure| Entry::Failed {
        group: &failure.group,
        error: failure.to_string(),
    });
    Groups {
        groups: answered
            .into_iter()
            .map(Entry::Answered)
            .chain(failed)
            .collect(),
        errors: gaps.iter().map(ToString::to_string).collect(),
    }
}
