//! Headings with labelled paragraphs, for a result that is read rather than scanned.

use std::io::{self, Write};

use anstyle::Style;

use super::table::Tone;
use super::text::printable;

/// Longer lines are hard to read, however wide the terminal.
const MAX_WIDTH: u16 = 110;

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

    /// The text is never wrapped, so that it can be pasted.
    pub fn verbatim(&mut self, label: &'static str, text: String) {
        self.0.push(Block::Verbatim(label, text));
    }

    /// Without a width, each paragraph is one line.
    pub fn write(&self, out: &mut impl Write, width: Option<u16>, colour: bool) -> io::Result<()> {
        for (index, block) in self.0.iter().enumerate() {
            match (block, width) {
                (Block::Heading(text, tone), _) => {
                    if index > 0 {
                        writeln!(out)?;
                    }
                    let style = if colour {
                        tone.style().bold()
                    } else {
                        Style::new()
                    };
                    writeln!(out, "{style}{}{style:#}", printable(text))?;
                }
                (Block::Paragraph(label, text), Some(width)) => {
                    let label = format!("  {label:5} ");
                    let indent = " ".repeat(label.len());
                    let options = textwrap::Options::new(width.min(MAX_WIDTH).into())
                        .initial_indent(&label)
                        .subsequent_indent(&indent)
                        // Names and flags hold hyphens, and must stay on one line.
                        .word_splitter(textwrap::WordSplitter::NoHyphenation);
                    writeln!(out, "{}", textwrap::fill(&printable(text), options))?;
                }
                (Block::Paragraph(label, text) | Block::Verbatim(label, text), _) => {
                    writeln!(out, "  {label:5} {}", printable(text))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_wraps_under_its_label_and_a_command_does_not() {
        let mut prose = Prose::default();
        prose.heading("stalled".into(), Tone::Bad);
        prose.paragraph("Why", "the group order-worker has not moved".into());
        prose.verbatim("Next", "kcg peek order-worker --topic orders".into());
        let mut out = Vec::new();
        prose.write(&mut out, Some(26), false).unwrap();
        let expected = "stalled
  Why   the group
        order-worker has
        not moved
  Next  kcg peek order-worker --topic orders
";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
