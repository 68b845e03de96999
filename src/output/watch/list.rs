//! A list of the live view, whose columns are chosen and sized by their text.

use std::collections::VecDeque;

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Row, Table};
use unicode_width::UnicodeWidthStr;

use crate::output::table::shorten::{self, Owner};
use crate::output::table::widths::{self, COLUMN_GAP, Need};
use crate::output::text::printable;

const MIN_NAME_WIDTH: usize = 10;
/// Rates are shown only if they leave each column of names this much, and a sparkline twice as much.
const AMPLE_NAME_WIDTH: usize = 24;
/// A sparkline spans at least this many offsets, so that a lag that wobbles by one looks flat.
const MIN_SPARKLINE_RANGE: f64 = 20.0;
const MIN_SPARKLINE_WIDTH: usize = 10;
const MAX_SPARKLINE_WIDTH: usize = 30;

/// The order in which columns are added while there is room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Always,
    Rates,
    Sparkline,
    Offsets,
}

pub struct Column<'a> {
    pub title: &'static str,
    pub priority: Priority,
    pub cells: Cells<'a>,
}

/// The cells of the rows that are on screen.
pub enum Cells<'a> {
    Names(Vec<String>),
    Owners(Vec<Option<Owner<'a>>>),
    /// They are never cut. The column is at least `width` wide, so that it does not jump about.
    Values {
        lines: Vec<Line<'static>>,
        width: usize,
        is_right_aligned: bool,
    },
    Sparklines(Vec<Option<&'a VecDeque<Option<i64>>>>),
}

impl Column<'_> {
    fn need(&self) -> Need {
        let lines = self.lines(match self.cells {
            Cells::Sparklines(_) => 0,
            _ => usize::MAX,
        });
        let whole = lines
            .iter()
            .map(Line::width)
            .fold(self.title.width(), usize::max);
        match self.cells {
            Cells::Names(_) | Cells::Owners(_) => Need::between(MIN_NAME_WIDTH, whole),
            Cells::Values { width, .. } => Need::exactly(whole.max(width)),
            Cells::Sparklines(_) => Need::exactly(MIN_SPARKLINE_WIDTH),
        }
    }

    fn aligned(&self, line: Line<'static>) -> Line<'static> {
        match self.cells {
            Cells::Values {
                is_right_aligned: true,
                ..
            } => line.right_aligned(),
            _ => line,
        }
    }

    fn lines(&self, width: usize) -> Vec<Line<'static>> {
        match &self.cells {
            Cells::Names(names) => {
                let short = shorten::names(&names.iter().map(String::as_str).collect(), width);
                let line = |name: &String| match short.get(name.as_str()) {
                    Some(short) => Line::from(short.clone()),
                    None => Line::from(shorten::in_the_middle(name, width)),
                };
                names.iter().map(line).collect()
            }
            Cells::Owners(owners) => {
                let labels = shorten::owners(&owners.iter().flatten().copied().collect(), width);
                let line = |owner: &Option<Owner>| line_or_dash(owner.map(|owner| &labels[&owner]));
                owners.iter().map(line).collect()
            }
            Cells::Values { lines, .. } => lines
                .iter()
                .map(|line| self.aligned(line.clone()))
                .collect(),
            Cells::Sparklines(series) => {
                let line = |lags: &Option<&_>| match lags {
                    Some(lags) => Line::from(sparkline(lags, width)).cyan(),
                    None => Line::default(),
                };
                series.iter().map(line).collect()
            }
        }
    }
}

pub fn line_or_dash(value: Option<impl ToString>) -> Line<'static> {
    match value {
        Some(value) => printable(&value.to_string()).into_owned().into(),
        None => "-".into(),
    }
}

/// Draws bars that run from the least lag shown to the greatest, with a blank where the lag was unknown.
fn sparkline(lags: &VecDeque<Option<i64>>, width: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let shown = lags.range(lags.len().saturating_sub(width)..);
    let known = shown.clone().flatten().map(|&lag| lag as f64);
    let bottom = known.clone().fold(f64::MAX, f64::min);
    let top = known.fold(f64::MIN, f64::max);
    let bar = |lag: i64| {
        BARS[((lag as f64 - bottom) / (top - bottom).max(MIN_SPARKLINE_RANGE) * 7.0).round()
            as usize]
    };
    shown.map(|lag| lag.map_or(' ', bar)).collect()
}

/// Leaves out the optional columns that would squeeze the names.
fn choose(columns: &mut Vec<Column>, screen: usize) {
    let mut shown = vec![Priority::Always];
    for optional in [Priority::Rates, Priority::Sparkline, Priority::Offsets] {
        shown.push(optional);
        let candidates = columns
            .iter()
            .filter(|column| shown.contains(&column.priority));
        let ample = candidates.map(Column::need).map(|need| match optional {
            Priority::Offsets => need.whole,
            Priority::Sparkline => need.whole.min(2 * AMPLE_NAME_WIDTH),
            _ => need.whole.min(AMPLE_NAME_WIDTH).max(need.least),
        });
        if widths::line_width(ample) > screen {
            shown.pop();
        }
    }
    columns.retain(|column| shown.contains(&column.priority));
}

pub fn titled(title: &str) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("{} ", printable(title)).not_dim())
}

pub struct List<'a> {
    pub title: String,
    pub columns: Vec<Column<'a>>,
    /// The selected one of the rows on screen.
    pub selected: usize,
    pub is_focused: bool,
}

impl List<'_> {
    pub fn draw(mut self, frame: &mut Frame, area: Rect) {
        let screen = usize::from(area.width);
        choose(&mut self.columns, screen);
        let needs: Vec<_> = self.columns.iter().map(Column::need).collect();
        let mut widths = widths::share(&needs, screen);
        // On a screen too narrow even for that, whole columns go, since a cut number would mislead.
        while widths.len() > 1 && widths::line_width(widths.iter().copied()) > screen {
            widths.pop();
        }
        let spare = screen.saturating_sub(widths::line_width(widths.iter().copied()));
        let mut header = Vec::new();
        let mut rows: Vec<Vec<Line>> = Vec::new();
        for (column, width) in self.columns.iter().zip(&mut widths) {
            if column.priority == Priority::Sparkline {
                *width = (*width + spare).min(MAX_SPARKLINE_WIDTH);
            }
            header.push(column.aligned(column.title.into()));
            let lines = column.lines(*width);
            rows.resize(lines.len(), Vec::new());
            for (row, line) in rows.iter_mut().zip(lines) {
                row.push(line);
            }
        }
        let rows = rows.into_iter().enumerate().map(|(index, lines)| {
            if index != self.selected {
                Row::new(lines)
            } else if self.is_focused {
                // Reversed colours would turn the bar into a row of coloured blocks.
                Row::new(lines.into_iter().map(|line| line.fg(Color::Reset))).reversed()
            } else {
                Row::new(lines).bold()
            }
        });
        let widths = widths.iter().map(|&width| Constraint::Length(width as u16));
        let table = Table::new(rows, widths)
            .column_spacing(COLUMN_GAP as u16)
            .header(Row::new(header).bold());
        frame.render_widget(table.block(titled(&self.title)), area);
    }
}
