//! Headings with labelled paragraphs, for a result that is read rather than scanned.

use std::io::{self, Write};

use anstyle::Style;

use super::table::Tone;
use super::text::printable;

/// Longer lines are hard to read, however wide the terminal.
const MAX_WIDTH: u16 = 110;
const MIN_LABEL_WIDTH: usize = 5;

#[derive(Default)]
pub struct Prose(Vec<Block>);

#[derive(Default)]
pub struct ProseLine {
    pub text: String,
    /// It is set on the lines of a heading.
    pub heading: Option<Tone>,
}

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
    pub fn lines(&self, width: Option<u16>) -> Vec<ProseLine> {
        let label_lengths = self.0.iter().map(|block| match block {
            Block::Heading(..) => 0,
            Block::Paragraph(label, _) | Block::Verbatim(label, _) => label.len(),
        });
        let label_width = label_lengths.fold(MIN_LABEL_WIDTH, usize::max);
        let margin = |label: &str| format!("  {label:label_width$} ");
        let mut lines = Vec::new();
        for block in &self.0 {
            let mut heading = None;
            let texts = match block {
                Block::Heading(text, tone) => {
                    if !lines.is_empty() {
                        lines.push(ProseLine::default());
                    }
                    heading = Some(*tone);
                    wrap("", text, width)
                }
                Block::Paragraph(label, text) => wrap(&margin(label), text, width),
                Block::Verbatim(label, text) => wrap(&margin(label), text, None),
            };
            lines.extend(texts.into_iter().map(|text| ProseLine { text, heading }));
        }
        lines
    }

    pub fn write(&self, out: &mut impl Write, width: Option<u16>, colour: bool) -> io::Result<()> {
        for ProseLine { text, heading } in self.lines(width) {
            let style = match heading {
                Some(tone) if colour => tone.style().bold(),
                _ => Style::new(),
            };
            writeln!(out, "{style}{text}{style:#}")?;
        }
        Ok(())
    }
}

fn wrap(margin: &str, text: &str, width: Option<u16>) -> Vec<String> {
    let text = printable(text);
    let Some(width) = width else {
        return vec![format!("{margin}{text}")];
    };
    let indent = " ".repeat(margin.len());
    let options = textwrap::Options::new(width.min(MAX_WIDTH).into())
        .initial_indent(margin)
        .subsequent_indent(&indent)
        // Names and flags hold hyphens, and must stay on one line.
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(&text, options);
    lines.into_iter().map(String::from).collect()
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
