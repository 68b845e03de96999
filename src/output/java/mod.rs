//! The tables and phrases of kafka-consumer-groups.sh, which runbooks and scripts match on.

mod changes;
mod reads;
mod table;

use std::io::{self, Write};

use anyhow::Result;

pub use changes::change;
pub use reads::{list, members, offsets, state};

use super::notes::Note;
use super::text::printable;
use super::ui::Ui;
use crate::model::cluster::error::KafkaError;
use crate::model::group::error::{GroupError, GroupErrorKind};
use table::{Column, JavaTable};

const ERRORS: &str = "org.apache.kafka.common.errors";

const GROUP: Column = Column::at_least("GROUP", 15);
const TOPIC: Column = Column::at_least("TOPIC", 15);
const PARTITION: Column = Column::fixed("PARTITION", 10);

impl Ui {
    pub fn show_page(&self, page: Page) -> Result<()> {
        let printed = self.print(|out| page.write(out, self.header()));
        self.notes(page.notes);
        printed
    }

    /// Prints the error that ended the command on stdout, where the Java tool prints it.
    pub fn show_java_error(&self, message: String) {
        let mut page = Page::default();
        page.fail(&message);
        if self.try_print(|out| page.write(out, true)).is_err() {
            self.notes([Note::Error(message)]);
        }
    }
}

/// All that one command prints.
#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
    notes: Vec<Note>,
}

enum Block {
    Line(String),
    Table(JavaTable),
}

impl Page {
    fn line(&mut self, line: impl Into<String>) {
        self.blocks.push(Block::Line(line.into()));
    }

    fn paragraph(&mut self, line: impl Into<String>) {
        self.line("");
        self.line(line);
    }

    fn table(&mut self, table: JavaTable) {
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
        match failure.kind {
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

    /// Adds what the Java tool's phrase leaves out. It goes to stderr, which scripts do not parse.
    fn explain(&mut self, failure: &GroupError) {
        self.notes.push(Note::Info(format!("Note: {failure}")));
    }

    fn write(&self, out: &mut impl Write, header: bool) -> io::Result<()> {
        for block in &self.blocks {
            match block {
                Block::Line(line) => writeln!(out, "{}", printable(line))?,
                Block::Table(table) => table.write(out, header)?,
            }
        }
        Ok(())
    }
}
