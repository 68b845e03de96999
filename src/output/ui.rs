//! The owner of stdout and stderr.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::{ColorChoice, ValueEnum};
use serde::Serialize;

use super::lag::LagReport;
use super::notes::Note;
use super::progress::Stderr;
use super::prose::Prose;
use super::table::Table;
use super::{java, json, prometheus};
use crate::model::exit::Exit;
use crate::model::progress::Progress;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How to print the result; prometheus is for describe
    #[arg(
        short = 'o',
        long = "output",
        global = true,
        value_enum,
        default_value_t,
        value_name = "FORMAT"
    )]
    format: Format,

    /// Leave out the header of a table or CSV
    #[arg(long, global = true)]
    no_header: bool,

    /// When to use colour; auto honours NO_COLOR
    #[arg(long, global = true, value_enum, default_value_t, value_name = "WHEN")]
    color: ColorChoice,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    // Only `describe` has it, which `Command::run` sees to.
    Prometheus,
}

/// How the command line was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CliStyle {
    Native,
    /// As for kafka-consumer-groups.sh. With `--export`, stdout holds nothing but the CSV.
    Java {
        export: bool,
    },
}

/// The result of a command, in each of the forms that it can take.
pub trait Report {
    fn table(&self) -> Table;

    fn json(&self) -> impl Serialize;

    fn notes(&self) -> Vec<Note>;

    /// What stands in for the table where that would be hard to read. CSV still has the table.
    fn prose(&self) -> Option<Prose> {
        None
    }

    /// A last line for a person, which would trip a script.
    fn total(&self) -> Option<String> {
        None
    }
}

pub type Stdout = BufWriter<StdoutLock<'static>>;

pub struct Ui {
    flags: OutputFlags,
    style: CliStyle,
    stderr: Rc<Stderr>,
    to_terminal: bool,
}

impl Ui {
    pub fn new(flags: OutputFlags, style: CliStyle) -> Self {
        Self {
            flags,
            style,
            stderr: Rc::default(),
            to_terminal: io::stdout().is_terminal(),
        }
    }

    pub fn progress(&self) -> Rc<dyn Progress> {
        self.stderr.clone()
    }

    pub fn style(&self) -> CliStyle {
        self.style
    }

    /// `-o json` and `-o csv` are the same in both spellings.
    pub fn prints_java(&self) -> bool {
        self.style != CliStyle::Native && self.flags.format == Format::Table
    }

    pub fn format(&self) -> Format {
        self.flags.format
    }

    pub fn shows_table_to_person(&self) -> bool {
        self.to_terminal && self.flags.format == Format::Table
    }

    pub(super) fn to_terminal(&self) -> bool {
        self.to_terminal
    }

    pub(super) fn header(&self) -> bool {
        !self.flags.no_header
    }

    pub(super) fn colour(&self) -> bool {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        match self.flags.color {
            ColorChoice::Auto => {
                self.to_terminal
                    && set("NO_COLOR").is_none()
                    && set("TERM").is_none_or(|term| term != "dumb")
            }
            choice => choice == ColorChoice::Always,
        }
    }

    pub fn show(&self, report: &impl Report) -> Result<()> {
        let printed = self.print(|out| match self.flags.format {
            Format::Json => json::write(out, &report.json(), self.to_terminal),
            Format::Csv => report
                .table()
                .write_csv(out, self.header(), self.to_terminal),
            Format::Table | Format::Prometheus => self.write_table(out, report),
        });
        self.notes(report.notes());
        printed
    }

    pub fn show_metrics(&self, report: &LagReport) -> Result<()> {
        let printed = self.print(|out| prometheus::write(out, report, self.to_terminal));
        self.notes(report.notes());
        printed
    }

    /// Shows the page instead of the report where a script expects the Java tool's output.
    pub fn show_either(
        &self,
        report: &impl Report,
        page: impl FnOnce() -> java::Page,
    ) -> Result<()> {
        if !self.prints_java() {
            return self.show(report);
        }
        let page = page();
        let printed = self.print(|out| page.write(out, self.header()));
        self.notes(page.notes);
        printed
    }

    fn write_table(&self, out: &mut Stdout, report: &impl Report) -> io::Result<()> {
        if let Some(prose) = report.prose() {
            let size = self
                .to_terminal
                .then(ratatui::crossterm::terminal::size)
                .and_then(Result::ok);
            return prose.write(
                out,
                size.map(|(columns, _)| columns)
                    .filter(|&columns| columns > 0),
                self.colour(),
            );
        }
        let table = report.table();
        if table.is_empty() {
            Ok(())
        } else if self.to_terminal || self.colour() {
            table.write_styled(out, self.header(), self.colour())?;
            report
                .total()
                .filter(|_| self.to_terminal && self.header())
                .map_or(Ok(()), |total| writeln!(out, "\n{total}"))
        } else {
            table.write_aligned(out, self.header())
        }
    }

    /// A reader that has seen enough is no error.
    pub fn print(&self, write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> Result<()> {
        match self.try_print(write) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            printed => printed.context("cannot write to standard output"),
        }
    }

    pub(super) fn try_print(
        &self,
        write: impl FnOnce(&mut Stdout) -> io::Result<()>,
    ) -> io::Result<()> {
        self.stderr.idle();
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        write(&mut out).and_then(|()| out.flush())
    }

    pub fn notes(&self, notes: impl IntoIterator<Item = Note>) {
        notes
            .into_iter()
            .for_each(|note| self.stderr.line(&note.to_string()));
    }

    /// The error that ended the command.
    pub fn failure(&self, message: String, exit: Exit) {
        let on_stdout = self.prints_java()
            && self.style != CliStyle::Java { export: true }
            && exit != Exit::Usage;
        if !on_stdout
            || self
                .try_print(|out| java::Page::failed(&message).write(out, true))
                .is_err()
        {
            self.notes([Note::Error(message)]);
        }
    }
}
