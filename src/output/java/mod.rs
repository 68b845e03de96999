//! The tables and phrases of kafka-consumer-groups.sh, which runbooks and scripts match on.

mod changes;
mod reads;

use std::io::{self, Write};

pub use changes::change;
pub use reads::{list, members, offsets, state};

use super::notes::Note;
use super::table::Table;
use super::text::printable;
use crate::model::cluster::error::KafkaError;
use crate::model::group::error::{GroupError, GroupErrorKind};

const ERRORS: &str = "org.apache.kafka.common.errors";

/// All that one command prints.
#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
    pub(super) notes: Vec<Note>,
}

enum Block {
    Line(String),
    Table(Table),
}

impl Page {
    pub(super) fn failed(reason: &str) -> Self {
        let mut page = Self::default();
        page.fail(reason);
        page
    }

    fn line(&mut self, line: impl Into<String>) {
        self.blocks.push(Block::Line(line.into()));
    }

    fn paragraph(&mut self, line: impl Into<String>) {
        self.line("");
        self.line(line);
    }

    fn table(&mut self, table: Table) {
        self.line("");
        self.blocks.push(Block::Table(table));
    }

    fn fail(&mut self, reason: &str) {
        self.paragraph(format!(
            "Error: Executing consumer group command failed due to {reason}"
        ));
    }

    fn fail_group(&mut self, failure: &GroupError) {
        let group = &failure.group;
        match failure.problem {
            GroupErrorKind::NotFound { .. } => {
                self.fail(&format!(
                    "{ERRORS}.GroupIdNotFoundException: Group {group} not found."
                ));
                self.explain(failure);
            }
            GroupErrorKind::Unreadable(KafkaError::GroupDenied(_)) => {
                self.fail(&format!("{ERRORS}.GroupAuthorizationException: {failure}"))
            }
            _ => self.fail(&failure.to_string()),
        }
    }

    /// Adds what the Java tool's phrase leaves out, where scripts do not look.
    fn explain(&mut self, failure: &GroupError) {
        self.notes.push(Note::Info(format!("Note: {failure}")));
    }

    pub(super) fn write(&self, out: &mut impl Write, header: bool) -> io::Result<()> {
        self.blocks.iter().try_for_each(|block| match block {
            Block::Line(line) => writeln!(out, "{}", printable(line)),
            Block::Table(table) => table.write_aligned(out, header),
        })
    }
}
