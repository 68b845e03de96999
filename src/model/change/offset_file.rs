//! The CSV of `--export` and `--from-file`: `[group,]topic,partition,offset`.

mod columns;
mod lines;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use crate::model::change::reset::{GivenOffsets, Offsets};
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use columns::{Columns, Row, SHAPES};
use lines::{BYTE_ORDER_MARK, Line, Lines, Separator};

/// How many lines are looked at to tell what kind of file it is.
const SAMPLE_LINES: usize = 1000;
/// A file with more is some other data, and a broker should not be asked about each of its names.
const MAX_TOPICS: usize = 100_000;

/// Reads the file as it was exported, or as a spreadsheet, an editor or another tool saved it.
/// An error names the line.
pub fn parse(text: &str) -> Result<GivenOffsets, String> {
    read_rows(text).map_err(|error| match other_format(text) {
        Some(format) => format!(
            "it is {format}; {SHAPES}, as `kcg reset-offsets --to-current --export` writes them"
        ),
        None => error,
    })
}

/// The offset of a partition, and the line that first gave it.
struct Entry {
    offset: Offset,
    line_number: usize,
}

fn read_rows(text: &str) -> Result<GivenOffsets, String> {
    let mut columns = None;
    let mut last_title = None;
    let mut topics = HashSet::<Topic>::new();
    let mut groups = BTreeMap::<Option<GroupId>, BTreeMap<TopicPartition, Entry>>::new();
    for line in Lines::new(text, find_separator(text)) {
        let line = line?;
        let at_line = |cause| format!("line {}: {cause}", line.number);
        if line.is_blank() || line.is_comment() {
            continue;
        }
        if let Some(named) = Columns::named_by(&line) {
            columns = Some(named.map_err(at_line)?);
            continue;
        }
        if groups.is_empty() && line.is_title() {
            last_title = Some(line);
            continue;
        }
        let columns = match columns {
            Some(columns) => columns,
            None => *columns.insert(Columns::counted_in(&line).map_err(at_line)?),
        };
        let Row {
            group,
            mut tp,
            offset,
        } = columns.read(&line).map_err(at_line)?;
        // The rows of a topic share one copy of its name.
        match topics.get(&tp.topic) {
            Some(known) => tp.topic = known.clone(),
            None if topics.len() < MAX_TOPICS => _ = topics.insert(tp.topic.clone()),
            None => {
                return Err(at_line(
                    "the file is over the limit of 100,000 topics".into(),
                ));
            }
        }
        let entry = Entry {
            offset,
            line_number: line.number,
        };
        let entries = groups.entry(group).or_default();
        let first = entries.entry(tp.clone()).or_insert(entry);
        if first.offset != offset {
            return Err(at_line(format!(
                "{tp} is given offset {offset}, but line {} gave it {}",
                first.line_number, first.offset
            )));
        }
    }

    let groups_and_topics = groups.keys().flatten().map(GroupId::as_str);
    let mut names = groups_and_topics.chain(topics.iter().map(Topic::as_str));
    if let Some(title) = last_title
        && let Some(name) = names.find(|name| title.may_be_a_row_of(name))
    {
        return Err(format!(
            "line {}: it may be a damaged row of '{name}'; if it is a title, start it with '# '",
            title.number
        ));
    }

    let group_count = groups.len();
    let mut named = BTreeMap::new();
    for (group, entries) in groups {
        let entries = entries.into_iter();
        let offsets: Offsets = entries.map(|(tp, entry)| (tp, entry.offset)).collect();
        match group {
            Some(group) => _ = named.insert(group, offsets),
            None if group_count == 1 => return Ok(GivenOffsets::ForAnyGroup(offsets)),
            None => return Err("some rows name a group and others do not".into()),
        }
    }
    if named.is_empty() {
        return Err(format!("it holds no offsets; {SHAPES}"));
    }
    Ok(GivenOffsets::PerGroup(named))
}

/// The separator under which most of the first lines are sound rows or headers. If none is, it is
/// the first that splits a line into enough columns, so that the error is about the right value.
fn find_separator(text: &str) -> Separator {
    let is_sound = |line: &Line| line.ends_like_a_row() || Columns::named_by(line).is_some();
    let mut best = Separator::COMMA;
    let mut best_score = 0;
    for separator in Separator::ALL {
        let mut sound_lines = 0;
        let mut any_wide_enough = false;
        for line in Lines::new(text, separator)
            .take(SAMPLE_LINES)
            .map_while(Result::ok)
        {
            sound_lines += usize::from(is_sound(&line));
            any_wide_enough |= line.column_count >= 3;
        }
        let score = 2 * sound_lines + usize::from(any_wide_enough);
        if score > best_score {
            best = separator;
            best_score = score;
        }
    }
    best
}

/// Names what users save by mistake for a backup, so that the error is not about one of its lines.
fn other_format(text: &str) -> Option<&'static str> {
    if let Some(rest) = text.trim_start().strip_prefix(['{', '['])
        && rest.trim_start().starts_with(['"', '{', '[', '}', ']'])
    {
        return Some("JSON");
    }
    let mut lines = text.lines().take(SAMPLE_LINES);
    let header = lines.find(|line| line.contains("CURRENT-OFFSET"))?;
    if header.contains("LOG-END-OFFSET") {
        Some("the table that `describe` prints")
    } else if header.contains("NEW-OFFSET") {
        Some("the table that a reset prints, with both old and new offsets")
    } else {
        None
    }
}

/// Appends one row as the Java tool would export it.
pub fn push_row(csv: &mut String, group: Option<&GroupId>, tp: &TopicPartition, offset: Offset) {
    if let Some(group) = group {
        push_name(csv, group.as_str());
    }
    push_name(csv, tp.topic.as_str());
    let _ = writeln!(csv, "{},{offset}", tp.partition);
}

fn push_name(csv: &mut String, name: &str) {
    // The Java tool's CSV writer quotes more than it must: any long name, and any character below `-`.
    let java_quotes =
        name.is_empty() || name.encode_utf16().count() > 24 || name.contains(|c| c < '-');
    // Without quotes, a name with a no-break space at its end would be read as another group's.
    let would_be_trimmed = name.trim() != name || name.starts_with(BYTE_ORDER_MARK);
    if java_quotes || would_be_trimmed {
        let _ = write!(csv, "\"{}\",", name.replace('"', "\"\""));
    } else {
        let _ = write!(csv, "{name},");
    }
}

#[cfg(test)]
mod tests;
