//! The CSV of `--export` and `--from-file`: `[group,]topic,partition,offset`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::model::change::reset::{GivenOffsets, Offsets};
use crate::model::cluster::names::{GroupId, Offset, TopicPartition, counted};

const SEPARATORS: [u8; 4] = *b",;\t|";
const SHAPES: &str = "a row is topic,partition,offset or group,topic,partition,offset";

/// Reads the file as exported, or as a spreadsheet or an editor saved it. An error names the line.
pub fn parse(text: &str) -> Result<GivenOffsets, String> {
    let mut columns = None;
    let mut found = BTreeMap::<Option<GroupId>, BTreeMap<TopicPartition, (Offset, usize)>>::new();
    for line in lines(text, separator(text)) {
        let line = line?;
        let located = |reason| format!("line {}: {reason}", line.number);
        if line.fields.is_empty() || (line.text.starts_with('#') && !line.ends_like_data()) {
            continue;
        }
        if let Some(named) = Columns::named_by(&line) {
            columns = Some(named.map_err(located)?);
            continue;
        }
        if found.is_empty() && line.is_heading() {
            continue;
        }
        let columns = match columns {
            Some(columns) => columns,
            None => *columns.insert(Columns::counted_in(&line).map_err(located)?),
        };
        let Row { group, tp, offset } = columns.read(&line).map_err(located)?;
        let &mut (first, first_line) = found
            .entry(group)
            .or_default()
            .entry(tp.clone())
            .or_insert((offset, line.number));
        if first != offset {
            return Err(located(format!(
                "{tp} is given offset {offset}, but line {first_line} gave it {first}"
            )));
        }
    }
    let offsets = |rows: BTreeMap<_, _>| {
        rows.into_iter()
            .map(|(tp, (offset, _))| (tp, offset))
            .collect::<Offsets>()
    };
    match found.remove(&None) {
        Some(rows) if found.is_empty() => Ok(GivenOffsets::ForAnyGroup(offsets(rows))),
        Some(_) => Err("some rows name a group and others do not".into()),
        None if found.is_empty() => Err(format!("it holds no offsets; {SHAPES}")),
        None => {
            let named = found
                .into_iter()
                .filter_map(|(group, rows)| Some((group?, offsets(rows))));
            Ok(GivenOffsets::PerGroup(named.collect()))
        }
    }
}

/// The separator under which most of the first lines look like data, and else a comma.
fn separator(text: &str) -> u8 {
    let score = |&separator: &u8| {
        let sample = lines(text, separator)
            .flatten()
            .filter(|line| !line.fields.is_empty())
            .take(100);
        sample
            .map(|line| usize::from(line.fields.len() > 1) + 2 * usize::from(line.ends_like_data()))
            .sum::<usize>()
    };
    SEPARATORS
        .into_iter()
        .rev()
        .max_by_key(score)
        .unwrap_or(b',')
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    /// Trimmed, and without the empty ones that spreadsheets add at the end.
    fields: Vec<String>,
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Result<Line<'_>, String>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let (mut counted_to, mut number) = (0, 1);
    std::iter::from_fn(move || {
        let from = reader.position().byte() as usize;
        match reader.read_record(&mut record) {
            Ok(true) => {}
            Ok(false) => return None,
            Err(error) => return Some(Err(error.to_string())),
        }
        // The reader's own line number is that of the first blank line before a record.
        let raw = &text[from..reader.position().byte() as usize];
        let line = raw.trim_start_matches(['\r', '\n']);
        let start = from + raw.len() - line.len();
        number += text[counted_to..start].matches('\n').count();
        counted_to = start;

        let mut fields: Vec<_> = record
            .iter()
            .map(|field| unpadded(field).to_owned())
            .collect();
        if line.starts_with('"') && fields.len() > 3 {
            // Spaces inside the quotes are part of a group's name.
            fields[0] = record[0].to_owned();
        }
        fields.truncate(
            fields
                .iter()
                .rposition(|field| !field.is_empty())
                .map_or(0, |last| last + 1),
        );
        Some(Ok(Line {
            number,
            text: line,
            fields,
        }))
    })
}

/// The CSV reader leaves the quotes on a field that begins with a space.
fn unpadded(field: &str) -> &str {
    let trimmed = field.trim();
    let unquoted = trimmed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    unquoted
        .filter(|_| field.starts_with(' '))
        .unwrap_or(trimmed)
}

impl Line<'_> {
    /// The columns that hold a value. A group may be named "", which an export puts in quotes.
    fn filled(&self) -> impl Iterator<Item = usize> {
        let is_empty_name = |index| index == 0 && self.text.starts_with("\"\"");
        (0..self.fields.len())
            .filter(move |&index| !self.fields[index].is_empty() || is_empty_name(index))
    }

    fn ends_like_data(&self) -> bool {
        self.fields.len() >= 3
            && self
                .fields
                .iter()
                .rev()
                .take(2)
                .all(|field| field.parse::<i64>().is_ok())
    }

    /// Whether a line above the data is a title or a header. A damaged row must never pass for one.
    fn is_heading(&self) -> bool {
        let cells = self
            .text
            .split(|c: char| u8::try_from(c).is_ok_and(|byte| SEPARATORS.contains(&byte)));
        let holds_a_number = cells
            .skip(1)
            .any(|cell| cell.trim().trim_matches('"').parse::<f64>().is_ok());
        let words: Vec<_> = self.text.split_whitespace().collect();
        let is_spaced_row = matches!(words.len(), 3 | 4)
            && words
                .iter()
                .rev()
                .take(2)
                .all(|word| word.parse::<i64>().is_ok());
        let mistyped_number = |field: &String| {
            field.contains(|c: char| c.is_ascii_digit()) && !field.contains([' ', ':'])
        };
        let is_mistyped_row = matches!(self.fields.len(), 3 | 4)
            && self.fields.iter().rev().take(2).any(mistyped_number);
        !(holds_a_number || is_spaced_row || is_mistyped_row)
    }
}

/// Where each value stands in a line.
#[derive(Clone, Copy)]
struct Columns {
    group: Option<usize>,
    topic: usize,
    partition: usize,
    offset: usize,
    /// How many columns the header names, of which any others are ignored.
    named: Option<usize>,
}

struct Row {
    group: Option<GroupId>,
    tp: TopicPartition,
    offset: Offset,
}

impl Columns {
    /// `None` unless the line is a header.
    fn named_by(line: &Line) -> Option<Result<Self, String>> {
        if line.ends_like_data() {
            return None;
        }
        let names: Vec<_> = line
            .fields
            .iter()
            .map(|field| field.to_lowercase())
            .collect();
        let containing = |word| {
            (0..names.len())
                .filter(|&index| names[index].contains(word))
                .collect::<Vec<_>>()
        };
        let (&topic, &partition) = (
            containing("topic").first()?,
            containing("partition").first()?,
        );
        if topic == partition || names.iter().any(|name| name.parse::<f64>().is_ok()) {
            return None;
        }
        let group = containing("group").first().copied();
        Some(match containing("offset")[..] {
            [offset] => Ok(Self {
                group,
                topic,
                partition,
                offset,
                named: Some(names.len()),
            }),
            _ => Err(format!(
                "the header must have exactly one offset column; {SHAPES}"
            )),
        })
    }

    /// From the first row of a file without a header. A spreadsheet may have empty columns among them.
    fn counted_in(line: &Line) -> Result<Self, String> {
        let is_number = |index: usize| line.fields[index].parse::<i64>().is_ok();
        let columns = |group, topic, partition, offset| {
            Ok(Self {
                group,
                topic,
                partition,
                offset,
                named: None,
            })
        };
        match line.filled().collect::<Vec<_>>()[..] {
            [_, second, third] if !is_number(second) && is_number(third) => Err(format!(
                "the offset is missing, or '{}' is meant as the partition and is not a whole number; {SHAPES}",
                line.fields[second]
            )),
            [topic, partition, offset] => columns(None, topic, partition, offset),
            [group, topic, partition, offset] => columns(Some(group), topic, partition, offset),
            [_, _] if line.fields.len() == 2 => columns(None, 0, 1, 2),
            ref filled => Err(format!(
                "it has {}; {SHAPES}",
                counted(filled.len(), "value")
            )),
        }
    }

    fn read(self, line: &Line) -> Result<Row, String> {
        let known = [
            self.group,
            Some(self.topic),
            Some(self.partition),
            Some(self.offset),
        ];
        let is_stray = |&index: &usize| {
            self.named
                .map_or(!known.contains(&Some(index)), |count| index >= count)
        };
        if let Some(index) = line.filled().find(is_stray) {
            return Err(format!(
                "column {} holds '{}', where earlier lines have nothing",
                index + 1,
                line.fields[index]
            ));
        }
        let field = |index: usize, what: &str| {
            let value = line
                .filled()
                .find(|&filled| filled == index)
                .map(|index| &line.fields[index]);
            value.ok_or_else(|| format!("the {what} is missing; {SHAPES}"))
        };
        let number = |index, what| {
            let value = field(index, what)?;
            let whole = value.parse::<i64>().ok().filter(|&number| number >= 0);
            whole.ok_or_else(|| {
                format!("the {what} '{value}' is not a whole number of 0 or more in plain digits")
            })
        };
        let offset = Offset(number(self.offset, "offset")?);
        let partition = number(self.partition, "partition")?
            .try_into()
            .map_err(|_| "the partition is too large")?;
        let tp = TopicPartition {
            topic: field(self.topic, "topic")?.parse()?,
            partition,
        };
        let group = self
            .group
            .map(|index| field(index, "group").map(|name| name.as_str().into()))
            .transpose()?;
        Ok(Row { group, tp, offset })
    }
}

/// Appends one row exactly as the Java tool would export it.
pub fn push_row(csv: &mut String, group: Option<&GroupId>, tp: &TopicPartition, offset: Offset) {
    for name in group
        .map(GroupId::as_str)
        .into_iter()
        .chain([tp.topic.as_str()])
    {
        let quoted =
            name.is_empty() || name.encode_utf16().count() > 24 || name.contains(|c| c < '-');
        let _ = if quoted {
            write!(csv, "\"{}\",", name.replace('"', "\"\""))
        } else {
            write!(csv, "{name},")
        };
    }
    let _ = writeln!(csv, "{},{offset}", tp.partition);
}

#[cfg(test)]
mod tests;
