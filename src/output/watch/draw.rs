//! One frame of the live view.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Max};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table, Wrap};
use unicode_width::UnicodeWidthStr;

use super::show_outlook;
use super::view::{Cursor, Pane, View};
use crate::model::cluster::names::{GroupId, counted};
use crate::model::group::{Member, State};
use crate::model::lag::trend::{Outlook, show_rate};
use crate::model::lag::watch::{MembershipEvent, Series};
use crate::model::lag::{LagRow, Status};
use crate::model::time::show_age;
use crate::output::text::printable;

/// From this width there is room for offsets, and a longer sparkline.
const WIDE: u16 = 160;
const CHANGES_SHOWN: usize = 4;
/// How many lines the title and the header of a list take.
const LIST_CHROME: u16 = 2;

pub(super) fn draw(frame: &mut Frame, view: &mut View) {
    let screen = frame.area();
    let error = first_error(view);
    let changes = if screen.height >= 16 {
        changes(&view.watch.changes)
    } else {
        Vec::new()
    };
    let groups_height =
        (view.order.len() as u16).clamp(1, (screen.height * 2 / 5).max(1)) + LIST_CHROME;
    let [status, warning, groups, partitions, members, keys] = Layout::vertical([
        Length(1),
        Length(if error.is_some() { 2 } else { 0 }),
        Length(groups_height),
        Fill(1),
        Length(if changes.is_empty() {
            0
        } else {
            changes.len() as u16 + 1
        }),
        Length(1),
    ])
    .areas(screen);

    frame.render_widget(status_line(view), status);
    frame.render_widget(
        Paragraph::new(error.unwrap_or_default())
            .red()
            .wrap(Wrap { trim: true }),
        warning,
    );
    draw_groups(frame, groups, view);
    draw_partitions(frame, partitions, view);
    frame.render_widget(
        Paragraph::new(changes).block(titled("Members (UTC)".into())),
        members,
    );
    let sort = if view.by_lag { "name" } else { "lag" };
    frame.render_widget(
        format!("q quit   ↑↓ PgUp PgDn scroll   Tab other list   s sort by {sort}").dim(),
        keys,
    );
    if !view.colour {
        frame.buffer_mut().set_style(screen, Color::Reset);
    }
}

fn status_line(view: &View) -> Line<'static> {
    let age = view.watch.taken.elapsed();
    let line = format!(
        "kcg watch: {}, every {}",
        counted(view.order.len(), "group"),
        show_age(view.interval)
    );
    let is_stale = view.watch.error.is_some()
        || age > view.interval.saturating_mul(2) + Duration::from_secs(1);
    let mut line = Line::from(line.bold());
    if is_stale {
        line.push_span(format!("  STALE: read {} ago", show_age(age)).red().bold());
    }
    line
}

fn first_error(view: &View) -> Option<String> {
    let snapshot = &view.watch.snapshot;
    let error = match (&view.watch.error, snapshot.gaps.first()) {
        (Some(error), _) => error.clone(),
        (None, Some(gap)) => gap.to_string(),
        (None, None) => snapshot.failures.first()?.to_string(),
    };
    Some(printable(&error).into())
}

/// Returns the newest few changes, newest first.
fn changes(events: &VecDeque<MembershipEvent>) -> Vec<Line<'static>> {
    let lines = events.iter().rev().flat_map(|event| {
        let change = &event.membership_change;
        let joined = change
            .joined
            .iter()
            .map(|member| change_line(event, "joined:", member).green());
        let left = change
            .left
            .iter()
            .map(|member| change_line(event, "left:", member).yellow());
        joined.chain(left)
    });
    lines.take(CHANGES_SHOWN).collect()
}

fn change_line(event: &MembershipEvent, verb: &str, member: &Member) -> Line<'static> {
    let time = event.time.strftime("%T");
    line_or_dash(Some(format!(
        "{time} {} {verb} {} on {} ({})",
        event.group, member.client_id, member.host, member.id
    )))
}

fn titled(title: String) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("{} ", printable(&title)).not_dim())
}

struct Column {
    title: &'static str,
    width: Constraint,
    numeric: bool,
}

impl Column {
    fn text(title: &'static str, width: Constraint) -> Self {
        Self {
            title,
            width,
            numeric: false,
        }
    }

    fn number(title: &'static str, width: u16) -> Self {
        Self {
            title,
            width: Length(width),
            numeric: true,
        }
    }

    fn cell<'a>(&self, line: Line<'a>) -> Cell<'a> {
        if self.numeric {
            line.right_aligned()
        } else {
            line
        }
        .into()
    }
}

/// A list of which only the rows on screen are built, since there may be thousands.
struct List<'a> {
    title: String,
    columns: Vec<Column>,
    length: usize,
    cursor: &'a mut Cursor,
    focused: bool,
}

impl List<'_> {
    fn draw(self, frame: &mut Frame, area: Rect, lines: impl Fn(usize) -> Vec<Line<'static>>) {
        let shown = self
            .cursor
            .scroll(self.length, area.height.saturating_sub(LIST_CHROME).into());
        let place = format!(" ({}–{} of {})", shown.start + 1, shown.end, self.length);
        let title = if shown.len() < self.length {
            self.title + &place
        } else {
            self.title
        };
        let rows = shown.map(|index| {
            let row = Row::new(
                self.columns
                    .iter()
                    .zip(lines(index))
                    .map(|(column, line)| column.cell(line)),
            );
            if index != self.cursor.selected {
                row
            } else if self.focused {
                row.reversed()
            } else {
                row.bold()
            }
        });
        let header = Row::new(
            self.columns
                .iter()
                .map(|column| column.cell(column.title.into())),
        )
        .bold();
        let table = Table::new(rows, self.columns.iter().map(|column| column.width));
        frame.render_widget(table.header(header).block(titled(title)), area);
    }
}

/// Names take what the other columns leave, but on a wide screen stay close to their numbers.
fn name_width<'a>(area: Rect, names: impl Iterator<Item = &'a str>) -> Constraint {
    let longest = names
        .map(|name| printable(name).width())
        .fold(12, usize::max);
    if area.width >= WIDE {
        Max(longest.min(area.width.into()) as u16)
    } else {
        Fill(1)
    }
}

fn spark_width(area: Rect) -> u16 {
    if area.width >= WIDE { 30 } else { 10 }
}

fn trend_columns(area: Rect) -> [Column; 5] {
    [
        Column::number("LAG", 11),
        Column::text("TREND", Length(spark_width(area))),
        Column::number("IN", 8),
        Column::number("OUT", 8),
        Column::number("CATCH-UP", 8),
    ]
}

fn line_or_dash(value: Option<impl ToString>) -> Line<'static> {
    value.map_or("-".into(), |value| {
        printable(&value.to_string()).into_owned().into()
    })
}

fn trend_lines(lag: Line<'static>, series: Option<&Series>, area: Rect) -> [Line<'static>; 5] {
    let rates = series.and_then(Series::rates);
    let outlook = series.and_then(Series::outlook);
    let colour = match outlook {
        Some(Outlook::CaughtUp | Outlook::CatchingUp(_)) => Color::Green,
        Some(Outlook::FallingBehind) => Color::Red,
        _ => Color::Reset,
    };
    [
        lag,
        Line::from(
            series
                .map(|series| sparkline(&series.lags, spark_width(area).into()))
                .unwrap_or_default(),
        )
        .cyan(),
        line_or_dash(rates.map(|rates| show_rate(rates.produced))),
        line_or_dash(rates.map(|rates| show_rate(rates.consumed))),
        line_or_dash(outlook.map(show_outlook)).fg(colour),
    ]
}

/// Draws bars that run from the least lag shown to the greatest, with a blank where the lag was unknown.
fn sparkline(lags: &VecDeque<Option<i64>>, width: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let shown = lags.range(lags.len().saturating_sub(width)..);
    let known = shown.clone().flatten().map(|&lag| lag as f64);
    let bottom = known.clone().fold(f64::MAX, f64::min);
    let top = known.fold(f64::MIN, f64::max);
    let bar =
        |lag: i64| BARS[((lag as f64 - bottom) / (top - bottom).max(1.0) * 7.0).round() as usize];
    shown.map(|lag| lag.map_or(' ', bar)).collect()
}

fn draw_groups(frame: &mut Frame, area: Rect, view: &mut View) {
    let View {
        watch,
        order,
        groups: cursor,
        pane,
        ..
    } = view;
    let wide = area.width >= WIDE;
    let mut columns = vec![
        Column::text("GROUP", name_width(area, order.iter().map(GroupId::as_str))),
        Column::text("STATE", Length(if wide { 19 } else { 7 })),
        Column::number(
            if wide { "MEMBERS" } else { "MEM" },
            if wide { 7 } else { 3 },
        ),
    ];
    columns.extend(trend_columns(area));
    let lines = |id: &GroupId| {
        let group = watch.snapshot.group(id);
        let watched = watch.groups.get(id);
        let state = match group.map(|group| group.state) {
            Some(State::Stable) => line_or_dash(Some(State::Stable)).green(),
            Some(state) if state.is_rebalancing() => {
                line_or_dash(Some(if wide { state.name() } else { "Rebal." })).yellow()
            }
            state => line_or_dash(state),
        };
        let lag = watched.and_then(|watched| {
            Some(format!(
                "{}{}",
                if watched.complete { "" } else { "≥" },
                watched.total.lag?
            ))
        });
        let mut lines = vec![
            line_or_dash(Some(id)),
            state,
            line_or_dash(group.and_then(|group| group.member_count())),
        ];
        lines.extend(trend_lines(
            line_or_dash(lag),
            watched.map(|watched| &watched.series),
            area,
        ));
        lines
    };
    let list = List {
        title: "Groups".into(),
        columns,
        length: order.len(),
        cursor,
        focused: *pane == Pane::Groups,
    };
    list.draw(frame, area, |index| lines(&order[index]));
}

fn draw_partitions(frame: &mut Frame, area: Rect, view: &mut View) {
    let Some(id) = view.selected().cloned() else {
        return;
    };
    let View {
        watch,
        partitions: cursor,
        pane,
        by_lag,
        ..
    } = view;
    let mut rows = watch
        .snapshot
        .group(&id)
        .map(|group| watch.snapshot.lag_of(group).rows)
        .unwrap_or_default();
    if *by_lag {
        rows.sort_by_key(|row| Reverse(row.lag()));
    }
    let wide = area.width >= WIDE;
    let mut columns = vec![
        Column::text(
            "TOPIC",
            name_width(area, rows.iter().map(|row| row.tp.topic.as_str())),
        ),
        Column::number("PART", 4),
        Column::text("OWNER", Length(if wide { 28 } else { 10 })),
    ];
    if wide {
        columns.extend([
            Column::number("CURRENT-OFFSET", 14),
            Column::number("LOG-END-OFFSET", 14),
        ]);
    }
    columns.extend(trend_columns(area));
    let lines = |row: &LagRow| {
        let owner = row.owner.map(|owner| {
            if wide {
                format!("{} on {}", owner.client_id, owner.host)
            } else {
                owner.client_id.clone()
            }
        });
        let mut lines = vec![
            line_or_dash(Some(&row.tp.topic)),
            line_or_dash(Some(row.tp.partition)),
            line_or_dash(owner),
        ];
        if wide {
            lines.extend([line_or_dash(row.offset()), line_or_dash(row.log_end())]);
        }
        let mut trend = trend_lines(line_or_dash(row.lag()), watch.partitions.get(&row.tp), area);
        if row.status() != Status::Ok {
            trend[1] = Line::from(row.status().name()).red();
        }
        lines.extend(trend);
        lines
    };
    List {
        title: format!("Partitions of {id}"),
        columns,
        length: rows.len(),
        cursor,
        focused: *pane == Pane::Partitions,
    }
    .draw(frame, area, |index| lines(&rows[index]));
}
