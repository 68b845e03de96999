//! Rows and columns, written for a terminal, a pipe or a spreadsheet.

mod column;
mod fit;
pub mod shorten;
pub mod widths;

use std::borrow::Cow;
use std::io::{self, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub use fit::Screen;

use super::text::{is_plain_ascii, printable};
use crate::model::cluster::names::{GroupId, Offset, Topic};
use crate::model::group::State;
use crate::model::time::show_age;
use widths::COLUMN_GAP;

/// A cell that is wider than this does not widen its column, so one huge name lengthens only its own
/// row. Every topic name fits.
pub const MAX_COLUMN_WIDTH: usize = 255;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

pub struct Cell<'a> {
    value: Value<'a>,
    tone: Tone,
}

enum Value<'a> {
    Text(Cow<'a, str>),
    Number(i64),
    Quantity(String),
    Unknown,
}

impl Cell<'_> {
    pub const UNKNOWN: Self = Self {
        value: Value::Unknown,
        tone: Tone::Plain,
    };

    /// A number with a sign or a unit, such as `≥180` or `5m3s`. It is aligned as a number and never cut.
    pub fn quantity(text: String) -> Self {
        Self {
            value: Value::Quantity(text),
            tone: Tone::Plain,
        }
    }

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
    Cow<'a, str> => |text| Value::Text(text);
    String => |text| Value::Text(text.into());
    &'a GroupId => |group| Value::Text(group.as_str().into());
    &'a Topic => |topic| Value::Text(topic.as_str().into());
    i64 => |number| Value::Number(number);
    i32 => |number| Value::Number(number.into());
    usize => |count| Value::Number(count as i64);
    Duration => |age| Value::Quantity(show_age(age));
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

/// Cells fill the table row by row. Their text shares one buffer, since there may be a million of them.
pub struct Table {
    headers: Vec<&'static str>,
    text: String,
    slots: Vec<Slot>,
    /// The lengths of the few cells that are too long for their slots, in order.
    long_lengths: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// `u8::MAX` means that the length is the next of `long_lengths`.
    length: u8,
    kind: Kind,
    tone: Tone,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Number,
    Unknown,
    Header,
}

/// A cell as the writers read it back from a table.
pub(super) struct StoredCell<'a> {
    pub column: usize,
    text: &'a str,
    kind: Kind,
    tone: Tone,
}

impl<'a> StoredCell<'a> {
    /// The text is never empty, since an empty cell would shift the fields that awk sees.
    pub fn shown(&self) -> Cow<'a, str> {
        if self.text.is_empty() {
            return "\"\"".into();
        }
        printable(self.text)
    }

    fn style(&self) -> Style {
        if self.kind == Kind::Header {
            return Style::new().bold();
        }
        self.tone.style()
    }
}

/// How space-aligned columns look.
#[derive(Clone, Copy)]
struct Look {
    numbers_on_the_right: bool,
    colour: bool,
}

impl Table {
    pub fn new(headers: &[&'static str]) -> Self {
        Self {
            headers: headers.to_vec(),
            text: String::new(),
            slots: Vec::new(),
            long_lengths: Vec::new(),
        }
    }

    /// Adds columns on the right, before any cell is pushed.
    pub fn and_if(mut self, wanted: bool, headers: &[&'static str]) -> Self {
        if wanted {
            self.headers.extend(headers);
        }
        self
    }

    pub fn push(&mut self, cell: Cell) {
        let mut digits = itoa::Buffer::new();
        let (text, kind) = match &cell.value {
            Value::Text(text) => (&**text, Kind::Text),
            Value::Number(number) => (digits.format(*number), Kind::Number),
            Value::Quantity(text) => (&**text, Kind::Number),
            Value::Unknown => ("-", Kind::Unknown),
        };
        self.text.push_str(text);
        let length = text.len().try_into().unwrap_or(u8::MAX);
        if length == u8::MAX {
            self.long_lengths.push(text.len());
        }
        self.slots.push(Slot {
            length,
            kind,
            tone: cell.tone,
        });
    }

    /// Fills the rest of the row with unknown cells.
    pub fn end_row(&mut self) {
        while !self.slots.len().is_multiple_of(self.headers.len()) {
            self.push(Cell::UNKNOWN);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The header, if it is wanted, and then every cell, row by row.
    pub(super) fn cells(&self, header: bool) -> impl Iterator<Item = StoredCell<'_>> {
        debug_assert_eq!(
            self.slots.len() % self.headers.len(),
            0,
            "the last row is whole"
        );
        let titles = if header { &self.headers[..] } else { &[] };
        let titles = titles.iter().enumerate().map(|(column, text)| StoredCell {
            column,
            text,
            kind: Kind::Header,
            tone: Tone::Plain,
        });
        let columns = (0..self.headers.len()).cycle();
        let mut long_lengths = self.long_lengths.iter();
        let mut rest = self.text.as_str();
        let body = columns.zip(&self.slots).map(move |(column, slot)| {
            let length = match slot.length {
                u8::MAX => *long_lengths.next().expect("push has noted the length"),
                short => short.into(),
            };
            let text;
            (text, rest) = rest.split_at(length);
            StoredCell {
                column,
                text,
                kind: slot.kind,
                tone: slot.tone,
            }
        });
        titles.chain(body)
    }

    /// Writes for a pipe: every cell starts at its column, and none is empty, wrapped or cut.
    pub fn write_aligned(&self, out: &mut impl Write, header: bool) -> io::Result<()> {
        self.write_continued(out, header, &mut Vec::new())
    }

    /// Writes for a pipe, aligned with earlier tables. It widens their `widths` as needed.
    pub fn write_continued(
        &self,
        out: &mut impl Write,
        header: bool,
        widths: &mut Vec<usize>,
    ) -> io::Result<()> {
        let look = Look {
            numbers_on_the_right: false,
            colour: false,
        };
        self.write_columns(out, header, widths, look)
    }

    /// Writes the columns of a pipe for a person. [`Screen`] writes them fitted to a terminal.
    pub fn write_styled(&self, out: &mut impl Write, header: bool, colour: bool) -> io::Result<()> {
        let look = Look {
            numbers_on_the_right: true,
            colour,
        };
        self.write_columns(out, header, &mut Vec::new(), look)
    }

    fn write_columns(
        &self,
        out: &mut impl Write,
        header: bool,
        widths: &mut Vec<usize>,
        look: Look,
    ) -> io::Result<()> {
        // One check of the whole table saves two of each cell, which shows on a million cells.
        let is_ascii = is_plain_ascii(&self.text);
        let width_of = |cell: &StoredCell| {
            if is_ascii && !cell.text.is_empty() {
                cell.text.len()
            } else {
                cell.shown().width()
            }
        };

        widths.resize(self.headers.len(), 0);
        let mut right_aligned = vec![false; self.headers.len()];
        for cell in self.cells(header) {
            let width = width_of(&cell);
            if width <= MAX_COLUMN_WIDTH {
                widths[cell.column] = widths[cell.column].max(width);
            }
            right_aligned[cell.column] |= look.numbers_on_the_right && cell.kind == Kind::Number;
        }

        let mut line = Vec::new();
        for cell in self.cells(header) {
            let mut padding = widths[cell.column].saturating_sub(width_of(&cell));
            if right_aligned[cell.column] {
                line.resize(line.len() + padding, b' ');
                padding = 0;
            }
            if look.colour {
                let style = cell.style();
                write!(line, "{style}{}{style:#}", cell.shown())?;
            } else if is_ascii && !cell.text.is_empty() {
                line.extend_from_slice(cell.text.as_bytes());
            } else {
                line.extend_from_slice(cell.shown().as_bytes());
            }
            if cell.column + 1 < self.headers.len() {
                line.resize(line.len() + padding + COLUMN_GAP, b' ');
            } else {
                line.push(b'\n');
                out.write_all(&line)?;
                line.clear();
            }
        }
        Ok(())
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
        for cell in self.cells(header) {
            let text = if to_terminal {
                printable(cell.text)
            } else {
                cell.text.into()
            };
            match cell.kind {
                Kind::Unknown => record.push_field(b""),
                Kind::Text if is_formula(cell.text) => {
                    record.push_field(format!("'{text}").as_bytes());
                }
                _ => record.push_field(text.as_bytes()),
            }
            if cell.column + 1 == self.headers.len() {
                writer.write_byte_record(&record).map_err(io_error)?;
                record.clear();
            }
        }
        writer.flush()
    }
}

/// Whether a spreadsheet would run the text instead of showing it.
fn is_formula(text: &str) -> bool {
    text.trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

/// The csv crate's own conversion hides the kind of an I/O error, and with it a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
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
    fn colour_wraps_the_text_and_not_the_padding() {
        let mut table = Table::new(&["LAG", "X"]);
        push!(table; Cell::lag(Some(0)), "x");
        assert_eq!(
            written(|out| table.write_styled(out, true, true)),
            "\x1b[1mLAG\x1b[0m  \x1b[1mX\x1b[0m\n  \x1b[32m0\x1b[0m  x\n"
        );
    }

    #[test]
    fn a_huge_name_lengthens_only_its_own_row() {
        let huge = "g".repeat(30_000);
        let mut table = Table::new(&["GROUP", "LAG"]);
        push!(table; "billing", 100_i64, &huge, 200_i64);
        let expected = format!("GROUP    LAG\nbilling  100\n{huge}  200\n");
        assert_eq!(written(|out| table.write_aligned(out, true)), expected);
        assert_eq!(
            written(|out| table.write_styled(out, true, false)),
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
