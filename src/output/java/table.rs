//! Tables padded as the Java tool's `printf` formats pad them.

use std::io::{self, Write};

use crate::output::table::{Cell, MAX_COLUMN_WIDTH, Table};

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    min_width: usize,
    /// The column grows to its widest cell, leaving out any that is wider than this.
    max_width: usize,
    /// Spaces that follow the padded cell, besides the one between columns.
    margin: usize,
}

impl Column {
    /// A longer cell pushes the rest of its row to the right.
    pub const fn fixed(title: &'static str, width: usize) -> Self {
        Self {
            title,
            min_width: width,
            max_width: width,
            margin: 0,
        }
    }

    pub const fn unpadded(title: &'static str) -> Self {
        Self::fixed(title, 0)
    }

    pub const fn at_least(title: &'static str, width: usize) -> Self {
        Self {
            max_width: MAX_COLUMN_WIDTH,
            ..Self::fixed(title, width)
        }
    }

    /// For a column whose cells are long in ordinary use, and not only for a freak name.
    pub const fn without_limit(self) -> Self {
        Self {
            max_width: usize::MAX,
            ..self
        }
    }

    pub const fn with_margin(self, margin: usize) -> Self {
        Self { margin, ..self }
    }
}

pub struct JavaTable {
    columns: Vec<Column>,
    pub cells: Table,
}

impl JavaTable {
    pub fn new(columns: Vec<Column>) -> Self {
        let titles: Vec<_> = columns.iter().map(|column| column.title).collect();
        Self {
            columns,
            cells: Table::new(&titles),
        }
    }

    pub fn push(&mut self, cell: Cell) {
        self.cells.push(cell);
    }

    pub fn write(&self, out: &mut impl Write, header: bool) -> io::Result<()> {
        let mut widths: Vec<_> = self.columns.iter().map(|column| column.min_width).collect();
        for cell in self.cells.cells(false) {
            let length = java_length(&cell.shown());
            if length <= self.columns[cell.column].max_width {
                widths[cell.column] = widths[cell.column].max(length);
            }
        }

        let mut line = Vec::new();
        for cell in self.cells.cells(header) {
            let text = cell.shown();
            let width = widths[cell.column] + self.columns[cell.column].margin;
            line.extend_from_slice(text.as_bytes());
            line.resize(line.len() + width.saturating_sub(java_length(&text)), b' ');
            if cell.column + 1 < self.columns.len() {
                line.push(b' ');
            } else {
                line.push(b'\n');
                out.write_all(&line)?;
                line.clear();
            }
        }
        Ok(())
    }
}

/// Java pads by UTF-16 code units, however wide the characters are on the screen.
fn java_length(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.encode_utf16().count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::table::push;

    fn written(names: &[&str]) -> String {
        let mut table = JavaTable::new(vec![Column::at_least("G", 3), Column::fixed("N", 2)]);
        for &name in names {
            push!(table; name, 1_i64);
        }
        let mut out = Vec::new();
        table.write(&mut out, true).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn padding_counts_utf_16_units_and_covers_the_last_column() {
        assert_eq!(written(&["订单", "😀😀"]), "G    N \n订单   1 \n😀😀 1 \n");
    }

    #[test]
    fn a_huge_name_lengthens_only_its_own_row() {
        let huge = "g".repeat(30_000);
        assert_eq!(
            written(&["a", &huge]),
            format!("G   N \na   1 \n{huge} 1 \n")
        );
    }
}
