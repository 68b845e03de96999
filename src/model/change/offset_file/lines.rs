//! Splits an offset file into lines and fields, and tells titles and comments from rows.
//!
//! A damaged row must never pass for a title or a comment, since the rest of the file would then be
//! written without it.

use csv_core::ReadRecordResult;

use crate::model::cluster::names::Topic;

/// Twice the longest group name that Kafka's protocol can carry.
const MAX_LINE_BYTES: usize = 64 << 10;
/// A spreadsheet has at most this many columns.
const MAX_COLUMNS: usize = 16_384;
pub const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Separator(u8);

impl Separator {
    pub const COMMA: Self = Self(b',');
    /// As in the files of `rpk group seek`. A run of spaces counts as one.
    const SPACE: Self = Self(b' ');
    /// These are in order of preference. kafka-get-offsets.sh prints colons.
    pub const ALL: [Self; 6] = [
        Self::COMMA,
        Self(b';'),
        Self(b'\t'),
        Self(b'|'),
        Self(b':'),
        Self::SPACE,
    ];
}

/// One CSV record, which a quoted line break may spread over several lines of the file.
pub struct Line<'a> {
    pub number: usize,
    text: &'a str,
    separator: Separator,
    /// Trimmed, and without the empty ones that spreadsheets add at the end.
    pub fields: Vec<String>,
    /// It counts those empty fields too.
    pub column_count: usize,
}

/// The buffers never grow, so a file of nothing but commas costs no memory.
pub struct Lines<'a> {
    reader: csv_core::Reader,
    separator: Separator,
    rest: &'a str,
    /// The number of the line on which `rest` starts.
    number: usize,
    unquoted: Vec<u8>,
    field_ends: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, separator: Separator) -> Self {
        Self {
            reader: csv_core::ReaderBuilder::new()
                .delimiter(separator.0)
                .build(),
            separator,
            rest: text,
            number: 1,
            unquoted: vec![0; MAX_LINE_BYTES],
            field_ends: vec![0; MAX_COLUMNS],
        }
    }

    /// Moves past that many bytes, counting their line ends, and returns them.
    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        for (index, line_end) in passed.match_indices(['\r', '\n']) {
            if line_end == "\n" || !self.rest[index..].starts_with("\r\n") {
                self.number += 1;
            }
        }
        self.rest = rest;
        passed
    }

    fn fields(&self, text: &str, count: usize) -> Vec<String> {
        let mut fields = Vec::new();
        let mut start = 0;
        for (column, &end) in self.field_ends[..count].iter().enumerate() {
            let raw = String::from_utf8_lossy(&self.unquoted[start..end]);
            start = end;
            // Spaces inside the quotes of the first of four fields are part of a group's name.
            let is_quoted_group = column == 0 && count > 3 && text.starts_with('"');
            let field = if is_quoted_group { &raw } else { trimmed(&raw) };
            if field.is_empty() {
                continue;
            }
            if self.separator != Separator::SPACE {
                fields.resize(column, String::new());
            }
            fields.push(field.to_owned());
        }
        fields
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Result<Line<'a>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        // Files that were joined with `cat` keep their byte order marks, at the start of any line.
        let line_start = self.rest.trim_start_matches(['\r', '\n', BYTE_ORDER_MARK]);
        self.advance(self.rest.len() - line_start.len());
        if self.rest.is_empty() {
            return None;
        }
        let number = self.number;
        let (mut result, length, written, mut count) = self.reader.read_record(
            self.rest.as_bytes(),
            &mut self.unquoted,
            &mut self.field_ends,
        );
        if result == ReadRecordResult::InputEmpty {
            // The last line has no line end. Empty input tells the reader that the file is over.
            let more;
            (result, _, _, more) = self.reader.read_record(
                &[],
                &mut self.unquoted[written..],
                &mut self.field_ends[count..],
            );
            count += more;
        }
        if let ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull = result {
            self.rest = "";
            return Some(Err(format!(
                "line {number}: it is over the limit of 64 KiB or {MAX_COLUMNS} columns"
            )));
        }
        let text = self.advance(length).trim_end_matches(['\r', '\n']);
        let fields = self.fields(text, count);
        Some(Ok(Line {
            number,
            text,
            separator: self.separator,
            column_count: count,
            fields,
        }))
    }
}

/// The CSV reader leaves the quotes on a field that begins with a space.
fn trimmed(field: &str) -> &str {
    let trimmed = field.trim();
    if field.starts_with(' ')
        && let Some(rest) = trimmed.strip_prefix('"')
        && let Some(unquoted) = rest.strip_suffix('"')
    {
        return unquoted;
    }
    trimmed
}

/// pandas writes `1200.0` once a column has had a gap. `12.000` may mean twelve thousand, so no
/// other fraction is read.
pub fn whole_number(field: &str) -> Option<i64> {
    field.strip_suffix(".0").unwrap_or(field).parse().ok()
}

fn is_phrase(field: &str) -> bool {
    field.trim().contains(' ')
}

/// Whether a spreadsheet printed this instead of a value: `#N/A`, `#REF!`, or German `#NV`.
fn is_spreadsheet_error(word: &str) -> bool {
    word.starts_with('#') && word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
}

impl Line<'_> {
    pub fn is_blank(&self) -> bool {
        self.fields.is_empty()
    }

    /// The columns that hold a value. A group may be named "", which an export puts in quotes.
    pub fn filled_columns(&self) -> impl Iterator<Item = usize> {
        let is_empty_name = |column| column == 0 && self.text.starts_with("\"\"");
        (0..self.fields.len())
            .filter(move |&column| !self.fields[column].is_empty() || is_empty_name(column))
    }

    /// Whether the line ends in a name and two numbers.
    pub fn ends_like_a_row(&self) -> bool {
        matches!(&self.fields[..], [.., _, partition, offset]
            if whole_number(partition).is_some() && whole_number(offset).is_some())
    }

    pub fn is_comment(&self) -> bool {
        if self.text.starts_with("# ") {
            return !self.ends_like_a_row() && !self.hides_lines();
        }
        self.text.starts_with('#') && self.is_title()
    }

    /// Whether the line is prose, and no row with any of its values damaged or missing.
    pub fn is_title(&self) -> bool {
        // Excel reads `sep=;` on the first line as the separator.
        if self.text.starts_with("sep=") && self.text.len() == 5 {
            return true;
        }
        if self.hides_lines() || self.is_row_with_another_separator() {
            return false;
        }
        if self.separator == Separator::SPACE {
            let mut after_first = self.fields.iter().skip(1).take(3);
            if after_first.any(|word| whole_number(word).is_some()) {
                return false;
            }
            return match &self.fields[..] {
                [word] => !is_spreadsheet_error(word),
                words => !matches!(words.len(), 3 | 4),
            };
        }
        // Every row has a topic, and a topic's name has no space.
        match &self.fields[..] {
            [word] if self.column_count == 1 && !is_phrase(word) => !is_spreadsheet_error(word),
            [_, rest] if self.column_count == 2 => is_phrase(rest),
            fields => fields
                .iter()
                .all(|field| field.is_empty() || is_phrase(field)),
        }
    }

    /// Whether a title is the name alone, or goes on from it with what could have been a partition.
    pub fn may_be_a_row_of(&self, name: &str) -> bool {
        let Some(rest) = self.text.trim_start_matches([' ', '"']).strip_prefix(name) else {
            return false;
        };
        if name.is_empty() || rest.starts_with(char::is_alphanumeric) {
            return false;
        }
        let mut words = rest.split(|c: char| !c.is_alphanumeric());
        let next_word = words.find(|word| !word.is_empty()).unwrap_or_default();
        next_word.len() <= 1 || whole_number(next_word).is_some()
    }

    /// A quote that is never closed takes in the rows below it.
    fn hides_lines(&self) -> bool {
        self.text.contains(['\r', '\n'])
    }

    fn is_row_with_another_separator(&self) -> bool {
        for separator in Separator::ALL {
            let text = self.text.trim_matches(['"', char::from(self.separator.0)]);
            let mut cells: Vec<_> = text.split(char::from(separator.0)).map(str::trim).collect();
            if separator == Separator::SPACE {
                cells.retain(|cell| !cell.is_empty());
            }
            if let [topic, partition, _] | [_, topic, partition, _] = cells[..]
                && topic.parse::<Topic>().is_ok()
                && (whole_number(partition).is_some() || is_spreadsheet_error(partition))
                // `Saved 4 January` has a number in the same place as `orders 0 ninety`.
                && (separator != Separator::SPACE
                    || !cells[cells.len() - 1].starts_with(char::is_alphabetic))
            {
                return true;
            }
        }
        false
    }
}
