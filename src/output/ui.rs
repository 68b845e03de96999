//! The owner of stdout and stderr.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::{ColorChoice, ValueEnum};
use serde::Serialize;

use super::json;
use super::notes::Note;
use super::progress::Stderr;
use super::prometheus::Metrics;
use super::prose::Prose;
use super::table::{Screen, Table};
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

    /// Show whole names and the columns of a pipe, even if they do not fit the terminal
    #[arg(long, global = true)]
    wide: bool,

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
    Prometheus,
}

/// The result of a command, in each of the forms that it can take.
pub trait Report {
    fn table(&self) -> Table;

    fn json(&self) -> impl Serialize;

    fn notes(&self) -> Vec<Note>;

    /// `Command::has_metrics` names the commands whose reports have them, so that the others
    /// refuse `-o prometheus` before they change anything.
    fn metrics(&self) -> Option<Metrics> {
        None
    }

    /// Paragraphs that replace a table that would be hard to read. CSV still has the table.
    fn prose(&self) -> Option<Prose> {
        None
    }

    /// A last line, printed only on a terminal because a script would take it for a row.
    fn total(&self) -> Option<String> {
        None
    }
}

pub type Stdout = BufWriter<StdoutLock<'static>>;

pub struct Ui {
    flags: OutputFlags,
    stderr: Rc<Stderr>,
    to_terminal: bool,
}

impl Ui {
    pub fn new(flags: OutputFlags) -> Self {
        Self {
            flags,
            stderr: Rc::default(),
            to_terminal: io::stdout().is_terminal(),
        }
    }

    pub fn progress(&self) -> Rc<dyn Progress> {
        self.stderr.clone()
    }

    pub fn format(&self) -> Format {
        self.flags.format
    }

    pub fn shows_table_to_person(&self) -> bool {
        self.to_terminal && self.flags.format == Format::Table
    }

    pub fn to_terminal(&self) -> bool {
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
            Format::Table => self.write_table(out, report),
            Format::Prometheus => report
                .metrics()
                .unwrap_or_default()
                .write(out, self.to_terminal),
        });
        self.notes(report.notes());
        printed
    }

    fn write_table(&self, out: &mut Stdout, report: &impl Report) -> io::Result<()> {
        if let Some(prose) = report.prose() {
            return prose.write(out, self.terminal_width(), self.colour());
        }
        let table = report.table();
        self.write_rows(out, &table)?;
        if self.to_terminal
            && self.header()
            && !table.is_empty()
            && let Some(total) = report.total()
        {
            writeln!(out, "\n{total}")?;
        }
        Ok(())
    }

    pub(super) fn write_rows(&self, out: &mut Stdout, table: &Table) -> io::Result<()> {
        if table.is_empty() {
            return Ok(());
        }
        if !self.to_terminal && !self.colour() {
            return table.write_aligned(out, self.header());
        }
        match self.screen() {
            Some(mut screen) => screen.write(out, table),
            None => table.write_styled(out, self.header(), self.colour()),
        }
    }

    /// Whether the result is to be fitted to a terminal.
    pub fn fits_to_terminal(&self) -> bool {
        self.shows_table_to_person() && !self.flags.wide
    }

    pub(super) fn screen(&self) -> Option<Screen> {
        if !self.fits_to_terminal() {
            return None;
        }
        let width = self.terminal_width().unwrap_or(u16::MAX);
        Some(Screen::new(width.into(), self.colour(), self.header()))
    }

    pub fn terminal_width(&self) -> Option<u16> {
        if !self.to_terminal {
            return None;
        }
        // A terminal whose size was never set, as in some containers, reports 0 columns.
        match ratatui::crossterm::terminal::size() {
            Ok((columns @ 1.., _)) => Some(columns),
            _ => None,
        }
    }

    /// A closed pipe is no error here: `head` closes it once it has read enough.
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
        for note in notes {
            self.stderr.line(&note.to_string());
        }
    }
}
