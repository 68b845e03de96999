//! Headings with labelled paragraphs, for a result that is read rather than scanned.

use std::io::{self, Write};

use comfy_table::{Attribute, Cell, ColumnConstraint, ContentArrangement, Table};

use super::table::{Tone, borderless};
use super::text::printable;

/// Longer lines are hard to read, however wide the terminal.
const WIDEST: u16 = 110;

#[derive(Default)]
pub struct Prose(Vec<Block>);

enum Block {
    Heading(String, Tone),
    Paragraph(&'static str, String),
    Verbatim(&'static str, String),
}

impl Prose {
    pub fn heading(&mut self, text: String, tone: Tone) {
        self.0.push(Block::Heading(text, tone));
    }

    pub fn paragraph(&mut self, label: &'static str, text: String) {
        self.0.push(Block::Paragraph(label, text));
    }

    /// Never wrapped, so that it can be pasted.
    pub fn verbatim(&mut self, label: &'static str, text: String) {
        self.0.push(Block::Verbatim(label, text));
    }

    /// Without a width, each paragraph is one line.
    pub fn write(&self, out: &mut impl Write, width: Option<u16>, colour: bool) -> io::Result<()> {
        for (index, block) in self.0.iter().enumerate() {
            match (block, width) {
                (Block::Heading(text, tone), _) => {
                    let heading = tone
                        .paint(Cell::new(printable(text)))
                        .add_attribute(Attribute::Bold);
                    let gap = if index == 0 { "" } else { "\n" };
                    writeln!(out, "{gap}{}", one_row([heading], colour).trim_fmt())?;
                }
                (Block::Paragraph(label, text), Some(width)) => {
                    writeln!(
                        out,
                        "{}",
                        wrapped(label, text, width.min(WIDEST)).trim_fmt()
                    )?;
                }
                (Block::Paragraph(label, text) | Block::Verbatim(label, text), _) => {
                    writeln!(out, "  {label:5} {}", printable(text))?;
                }
            }
        }
        Ok(())
    }
}

fn wrapped(label: &str, text: &str, width: u16) -> Table {
    let mut table = one_row(
        [format!("  {label:5} "), printable(text).into()].map(Cell::new),
        false,
    );
    table
        .set_width(width)
        .set_content_arrangement(ContentArrangement::Dynamic);
    table.set_constraints([ColumnConstraint::ContentWidth]);
    table
}

fn one_row<const N: usize>(cells: [Cell; N], colour: bool) -> Table {
    let mut table = borderless(colour);
    table
        .add_row(cells)
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 0)));
    table
}
