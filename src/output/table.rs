//! Rows and columns, written for a terminal, a pipe or a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};
use std::time::Duration;

use comfy_table::{Attribute, CellAlignment, Color};
use unicode_width::UnicodeWidthStr;

use super::text::{is_plain_ascii, printable};
use crate::model::cluster::names::{GroupId, Offset, Topic};
use crate::model::group::State;
use crate::model::time::show_age;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn paint(self, cell: comfy_table::Cell) -> comfy_table::Cell {
        match self {
            Self::Plain => cell,
            Self::Good => cell.fg(Color::DarkGreen),
            Self::Warning => cell.fg(Color::DarkYellow),
            Self::Bad => cell.fg(Color::DarkRed),
        }
    }
}

pub fn borderless(colour: bool) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .force_no_tty()
        .style_text_only();
    if colour {
        table.enforce_styling();
    }
    table
}

pub struct Cell<'a> {
    value: Value<'a>,
    tone: Tone,
}

enum Value<'a> {
    Text(Cow<'a, str>),
    Number(i64),
    Unknown,
}

impl Cell<'_> {
    pub const UNKNOWN: Self = Self {
        value: Value::Unknown,
        tone: Tone::Plain,
    };

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn lag(lag: Option<i64>) -> Self {
        Self::from(lag).toned(match lag {
            None => Tone::Plain,
            Some(0) => Tone::Good,
            Some(1..) => Tone::Warning,
            Some(_) => Tone::Bad,
        })
    }
}

macro_rules! cells_from {
    ($($from:ty => |$name:ident| $value:expr;)*) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from($name: $from) -> Self {
                Self { value: $value, tone: Tone::Plain }
            }
        }
    )*};
}

cells_from! {
    &'a str => |text| Value::Text(text.into());
    &'a String => |text| Value::Text(text.into());
    String => |text| Value::Text(text.into());
    &'a GroupId => |group| Value::Text(group.as_str().into());
    &'a Topic => |topic| Value::Text(topic.as_str().into());
    i64 => |number| Value::Number(number);
    i32 => |number| Value::Number(number.into());
    usize => |count| Value::Number(count as i64);
    Duration => |age| Value::Text(show_age(age).into());
    Offset => |offset| Value::Number(offset.0);
}

impl From<State> for Cell<'_> {
    fn from(state: State) -> Self {
        Self::from(state.name()).toned(match state {
            State::Stable => Tone::Good,
            State::Empty => Tone::Plain,
            State::Dead | State::Unknown => Tone::Bad,
            _ => Tone::Warning,
        })
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::UNKNOWN, Into::into)
    }
}

/// Appends cells of any types to a table.
macro_rules! push {
    ($table:expr; $($cell:expr),+ $(,)?) => {{
        $($table.push($cell.into());)+
    }};
}
pub(super) use push;

/// Cells fill it row by row. Their text shares one buffer, since there may be a million of them.
pub struct Table {
    headers: Vec<&'static str>,
    text: String,
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    length: u32,
    kind: Kind,
    tone: Tone,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Number,
    Unknown,
}

impl Table {
    pub fn new(headers: &[&'static str]) -> Self {
        Self {
            headers: headers.to_vec(),
            text: String::new(),
            slots: Vec::new(),
        }
    }

    /// Adds columns on the right, before any cell is pushed.
    pub fn and_if(mut self, wanted: bool, headers: &[&'static str]) -> Self {
        self.headers.extend(headers.iter().filter(|_| wanted));
        self
    }

    pub fn push(&mut self, cell: Cell) {
        let mut digits = itoa::Buffer::new();
        let (text, kind) = match &cell.value {
            Value::Text(text) => (&**text, Kind::Text),
            Value::Number(number) => (digits.format(*number), Kind::Number),
            Value::Unknown => ("-", Kind::Unknown),
        };
        self.text.push_str(text);
        self.slots.push(Slot {
            length: text.len() as u32,
            kind,
            tone: cell.tone,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The header, if wanted, and then every cell, each with its column.
    fn cells(&self, header: bool) -> impl Iterator<Item = (usize, (&str, Slot))> {
        debug_assert_eq!(
            self.slots.len() % self.headers.len(),
            0,
            "the last row is whole"
        );
        let title = Slot {
            length: 0,
            kind: Kind::Text,
            tone: Tone::Plain,
        };
        let titles = self
            .headers
            .iter()
            .filter(move |_| header)
            .map(move |&text| (text, title));
        let mut rest = self.text.as_str();
        let body = self.slots.iter().map(move |&slot| {
            let text;
            (text, rest) = rest.split_at(slot.length as usize);
            (text, slot)
        });
        (0..self.headers.len()).cycle().zip(titles.chain(body))
    }

    /// Space-aligned, with no cell empty, wrapped or cut. comfy-table is thirty times slower.
    pub fn write_aligned(&self, out: &mut impl Write, header: bool) -> io::Result<()> {
        self.write_continued(out, header, &mut Vec::new())
    }

    /// Aligned with earlier tables, whose column widths it widens as needed.
    pub fn write_continued(
        &self,
        out: &mut impl Write,
        header: bool,
        widths: &mut Vec<usize>,
    ) -> io::Result<()> {
        const GAP: usize = 2;
        let plain = is_plain_ascii(&self.text);
        let shown = |text| match text {
            "" => (Cow::from("\"\""), 2),
            _ if plain => (text.into(), text.len()),
            _ => {
                let text = printable(text);
                let width = text.width();
                (text, width)
            }
        };
        widths.resize(self.headers.len(), 0);
        for (column, (text, _)) in self.cells(header) {
            widths[column] = widths[column].max(shown(text).1);
        }
        let mut line = Vec::new();
        for (column, (text, _)) in self.cells(header) {
            let (text, width) = shown(text);
            line.extend_from_slice(text.as_bytes());
            if column + 1 < widths.len() {
                line.resize(line.len() + widths[column] - width + GAP, b' ');
            } else {
                line.push(b'\n');
                out.write_all(&line)?;
                line.clear();
            }
        }
        Ok(())
    }

    /// For a person: numbers to the right, and colour.
    pub fn write_styled(&self, out: &mut impl Write, header: bool, colour: bool) -> io::Result<()> {
        let mut table = borderless(colour);
        let mut numeric = vec![false; self.headers.len()];
        let mut row = Vec::new();
        for (column, (text, slot)) in self.cells(false) {
            numeric[column] |= slot.kind == Kind::Number;
            let cell = comfy_table::Cell::new(if text.is_empty() {
                "\"\"".into()
            } else {
                printable(text)
            });
            row.push(slot.tone.paint(cell));
            if row.len() == self.headers.len() {
                table.add_row(std::mem::take(&mut row));
            }
        }
        if header {
            table.set_header(
                self.headers
                    .iter()
                    .map(|title| comfy_table::Cell::new(title).add_attribute(Attribute::Bold)),
            );
        }
        for (column, numeric) in table.column_iter_mut().zip(numeric) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if numeric {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table
            .lines()
            .try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }

    /// An unknown value is an empty field.
    pub fn write_csv(
        &self,
        out: &mut impl Write,
        header: bool,
        to_terminal: bool,
    ) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let mut record = csv::ByteRecord::new();
        for (column, (text, slot)) in self.cells(header) {
            let mut field = if to_terminal {
                printable(text)
            } else {
                text.into()
            };
            match slot.kind {
                Kind::Unknown => field = "".into(),
                // A spreadsheet would run it as a formula.
                Kind::Text
                    if text
                        .trim_start_matches(' ')
                        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n']) =>
                {
                    field = format!("'{field}").into();
                }
                _ => {}
            }
            record.push_field(field.as_bytes());
            if column + 1 == self.headers.len() {
                writer
                    .write_byte_record(&record)
                    .map_err(|error| match error.into_kind() {
                        csv::ErrorKind::Io(error) => error,
                        other => io::Error::other(format!("{other:?}")),
                    })?;
                record.clear();
            }
        }
        writer.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn awkward() -> Table {
        let mut table = Table::new(&["NAME", "LAG"]);
        push!(table; "订单", -40_i64, "", None::<i64>, "=a,\n", 7_i64);
        table
    }

    fn written(write: impl Fn(&mut Vec<u8>) -> io::Result<()>) -> String {
        let mut out = Vec::new();
        write(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_pipe_gets_aligned_cells_that_are_never_empty() {
        let expected = "NAME   LAG\n订单   -40\n\"\"     -\n=a,\\n  7\n";
        assert_eq!(written(|out| awkward().write_aligned(out, true)), expected);
    }

    #[test]
    fn a_terminal_gets_numbers_on_the_right() {
        let expected = "NAME   LAG\n订单   -40\n\"\"       -\n=a,\\n    7\n";
        assert_eq!(
            written(|out| awkward().write_styled(out, true, false)),
            expected
        );
    }

    #[test]
    fn csv_defuses_text_but_not_numbers() {
        assert_eq!(
            written(|out| awkward().write_csv(out, false, false)),
            "订单,-40\n,\n\"'=a,\n\",7\n"
        );
    }
}
