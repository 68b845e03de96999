//! The columns of the live view's two lists.

use ratatui::style::{Color, Stylize};
use ratatui::text::Line;

use super::list::{Cells, Column, Priority, line_or_dash};
use super::show_outlook;
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, State};
use crate::model::lag::trend::{Outlook, Rates, show_rate};
use crate::model::lag::urgency::Condition;
use crate::model::lag::watch::{Series, WatchState, WatchedGroup};
use crate::model::lag::{LagRow, Status};
use crate::model::time::show_age;
use crate::output::lag::show_status;
use crate::output::table::shorten::Owner;
use crate::output::text::printable;

/// A column of numbers is at least this wide, so that it does not jump about as they change.
const NUMBER_WIDTH: usize = 6;
const OUTLOOK_WIDTH: usize = "not moving".len();

fn names<'a>(title: &'static str, names: impl Iterator<Item = &'a str>) -> Column<'static> {
    Column {
        title,
        priority: Priority::Always,
        cells: Cells::Names(names.map(|name| printable(name).into()).collect()),
    }
}

fn words(
    title: &'static str,
    width: usize,
    lines: impl Iterator<Item = Line<'static>>,
) -> Column<'static> {
    Column {
        title,
        priority: Priority::Always,
        cells: Cells::Values {
            lines: lines.collect(),
            width,
            is_right_aligned: false,
        },
    }
}

fn numbers(
    title: &'static str,
    priority: Priority,
    lines: impl Iterator<Item = Line<'static>>,
) -> Column<'static> {
    Column {
        title,
        priority,
        cells: Cells::Values {
            lines: lines.collect(),
            width: NUMBER_WIDTH,
            is_right_aligned: true,
        },
    }
}

fn trend_columns<'a>(series: &[Option<&'a Series>]) -> [Column<'a>; 3] {
    let rates = |rate_of: fn(Rates) -> f64| {
        let rates = series.iter().map(|series| series.and_then(Series::rates));
        rates.map(move |rates| line_or_dash(rates.map(rate_of).map(show_rate)))
    };
    let lags = series
        .iter()
        .map(|series| series.map(|series| &series.lags));
    [
        Column {
            title: "LAG-TREND",
            priority: Priority::Sparkline,
            cells: Cells::Sparklines(lags.collect()),
        },
        numbers("PRODUCED", Priority::Rates, rates(|rates| rates.produced)),
        numbers("CONSUMED", Priority::Rates, rates(|rates| rates.consumed)),
    ]
}

fn outlook_line(series: Option<&Series>) -> Line<'static> {
    let outlook = series.and_then(Series::outlook);
    line_or_dash(outlook.map(show_outlook)).fg(match outlook {
        Some(Outlook::CaughtUp | Outlook::CatchingUp(_)) => Color::Green,
        Some(Outlook::FallingBehind) => Color::Red,
        _ => Color::Reset,
    })
}

fn state_line(group: Option<&Group>) -> Line<'static> {
    match group.map(|group| group.state) {
        Some(State::Stable) => line_or_dash(Some(State::Stable)).green(),
        Some(state) if state.is_rebalancing() => Line::from("Rebalancing").yellow(),
        Some(state) => line_or_dash(Some(state)),
        None => Line::from("error").red(),
    }
}

fn at_least(is_partial: bool) -> &'static str {
    if is_partial { "≥" } else { "" }
}

fn lag_line(watched: &WatchedGroup) -> Line<'static> {
    let sign = at_least(!watched.complete);
    line_or_dash(watched.total.lag.map(|lag| format!("{sign}{lag}")))
}

fn time_lag_line(watched: &WatchedGroup) -> Line<'static> {
    let sign = at_least(watched.time_lag.is_partial);
    let age = watched.time_lag.oldest;
    let line = line_or_dash(age.map(|age| format!("{sign}{}", show_age(age))));
    line.fg(match watched.urgency().condition {
        Condition::Worsening => Color::Red,
        Condition::Behind | Condition::Recovering => Color::Yellow,
        Condition::Abandoned | Condition::Fine => Color::Reset,
    })
}

pub fn of_groups<'a>(watch: &'a WatchState, ids: &[GroupId]) -> Vec<Column<'a>> {
    let groups = || ids.iter().map(|id| watch.snapshot.group(id));
    let watched = || ids.iter().map(|id| watch.groups.get(id));
    let lines = |line: fn(&WatchedGroup) -> Line<'static>| {
        watched().map(move |watched| watched.map_or("-".into(), line))
    };
    let series: Vec<_> = watched().map(|watched| Some(&watched?.series)).collect();
    let members = groups().map(|group| line_or_dash(group.and_then(Group::member_count)));
    let mut columns = vec![
        names("GROUP", ids.iter().map(GroupId::as_str)),
        words("STATE", 0, groups().map(state_line)),
        numbers("MEMBERS", Priority::Always, members),
        numbers("TIME-LAG", Priority::Always, lines(time_lag_line)),
        numbers("LAG", Priority::Always, lines(lag_line)),
    ];
    columns.extend(trend_columns(&series));
    columns.push(words(
        "CATCH-UP",
        OUTLOOK_WIDTH,
        series.into_iter().map(outlook_line),
    ));
    columns
}

pub fn of_partitions<'a>(watch: &'a WatchState, rows: &[LagRow<'a>]) -> Vec<Column<'a>> {
    let series: Vec<_> = rows
        .iter()
        .map(|row| watch.partitions.get(&row.tp))
        .collect();
    let owners = rows.iter().map(|row| {
        row.owner.map(|member| Owner {
            group: "",
            consumer_id: &member.id,
            host: &member.host,
            client_id: &member.client_id,
        })
    });
    let lines = |line: fn(&LagRow) -> Line<'static>| rows.iter().map(line);
    let time_lags = rows.iter().map(|row| {
        let age = watch
            .backlog
            .as_ref()
            .and_then(|backlog| backlog.time_lag(row).ok());
        line_or_dash(age.map(show_age))
    });
    let outlooks = rows
        .iter()
        .zip(&series)
        .map(|(row, &series)| match row.status() {
            Status::Ok => outlook_line(series),
            Status::NoCommit => Line::from(show_status(Status::NoCommit)),
            status => Line::from(show_status(status)).red(),
        });
    let mut columns = vec![
        names("TOPIC", rows.iter().map(|row| row.tp.topic.as_str())),
        numbers(
            "PARTITION",
            Priority::Always,
            lines(|row| line_or_dash(Some(row.tp.partition))),
        ),
        Column {
            title: "OWNER",
            priority: Priority::Always,
            cells: Cells::Owners(owners.collect()),
        },
        numbers(
            "CURRENT-OFFSET",
            Priority::Offsets,
            lines(|row| line_or_dash(row.offset())),
        ),
        numbers(
            "LOG-END-OFFSET",
            Priority::Offsets,
            lines(|row| line_or_dash(row.log_end())),
        ),
        numbers("TIME-LAG", Priority::Always, time_lags),
        numbers(
            "LAG",
            Priority::Always,
            lines(|row| line_or_dash(row.lag())),
        ),
    ];
    columns.extend(trend_columns(&series));
    columns.push(words("CATCH-UP", OUTLOOK_WIDTH, outlooks));
    columns
}
