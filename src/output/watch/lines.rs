//! One line or JSON object for each group and reading.

use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;

use super::{outlook_name, show_outlook};
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, Member, State};
use crate::model::lag::Total;
use crate::model::lag::order::TimeLag;
use crate::model::lag::trend::Outlook;
use crate::model::lag::watch::{WatchState, WatchedGroup};
use crate::model::time::show_instant;
use crate::output::json::{self, Seconds};
use crate::output::lag::time_lag_warnings;
use crate::output::notes::{self, Note};
use crate::output::table::{Cell, Screen, Table, push};
use crate::output::total;
use crate::output::ui::{Format, Stdout, Ui};

pub struct Lines<'a> {
    ui: &'a Ui,
    header_due: bool,
    /// Columns only ever widen, so that the readings line up.
    widths: Vec<usize>,
    /// It is set if the lines are fitted to a terminal.
    screen: Option<Screen>,
    /// The notes on the previous reading, which are not printed again.
    said: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    time: Timestamp,
    group: &'a GroupId,
    state: Option<State>,
    members: Option<usize>,
    lag: Option<i64>,
    #[serde(skip)]
    total: Total,
    complete: bool,
    produce_rate: Option<f64>,
    consume_rate: Option<f64>,
    #[serde(skip)]
    outlook: Option<Outlook>,
    catch_up_seconds: Option<Seconds>,
    joined: Option<Vec<&'a str>>,
    left: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    time_lag: TimeLag,
    /// The key is absent without `--time-lag`, and null if the time lag is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    time_lag_seconds: Option<Option<Seconds>>,
}

impl<'a> Line<'a> {
    fn failed(time: Timestamp, group: &'a GroupId, error: String) -> Self {
        Self {
            time,
            group,
            state: None,
            members: None,
            lag: None,
            total: Total::default(),
            complete: false,
            produce_rate: None,
            consume_rate: None,
            outlook: None,
            catch_up_seconds: None,
            joined: None,
            left: None,
            error: Some(error),
            time_lag: TimeLag::default(),
            time_lag_seconds: None,
        }
    }

    fn of(time: Timestamp, group: &'a Group, watched: &'a WatchedGroup) -> Self {
        let rates = watched.series.rates();
        let outlook = watched.series.outlook();
        let ids =
            |members: &'a [Member]| Some(members.iter().map(|member| member.id.as_str()).collect());
        let tenths = |rate: f64| (rate * 10.0).round() / 10.0;
        Self {
            time,
            group: &group.id,
            state: Some(group.state),
            members: group.member_count(),
            lag: watched.total.lag,
            total: watched.total,
            complete: watched.complete,
            produce_rate: rates.map(|rates| tenths(rates.produced)),
            consume_rate: rates.map(|rates| tenths(rates.consumed)),
            outlook,
            catch_up_seconds: match outlook {
                Some(Outlook::CaughtUp) => Some(Seconds(Duration::ZERO)),
                Some(Outlook::CatchingUp(time)) => Some(Seconds(time)),
                _ => None,
            },
            joined: ids(&watched.membership_change.joined),
            left: ids(&watched.membership_change.left),
            error: None,
            time_lag: watched.time_lag,
            time_lag_seconds: None,
        }
    }

    /// After a failed reading, each group of the previous reading gets a line with the error.
    fn all(watch: &'a WatchState) -> impl Iterator<Item = Self> {
        let WatchState {
            snapshot,
            time,
            error,
            ..
        } = watch;
        let read = snapshot.groups.iter().map(move |group| match error {
            None => Self::of(*time, group, &watch.groups[&group.id]),
            Some(error) => Self::failed(*time, &group.id, error.clone()),
        });
        let failed = snapshot.failures.iter().map(|failure| {
            Self::failed(
                *time,
                &failure.group,
                error.clone().unwrap_or_else(|| failure.to_string()),
            )
        });
        read.chain(failed).map(|mut line| {
            if watch.backlog.is_some() {
                line.time_lag_seconds = Some(line.time_lag.exact().map(Seconds));
            }
            line
        })
    }
}

impl<'a> Lines<'a> {
    pub fn new(ui: &'a Ui) -> Self {
        Self {
            ui,
            header_due: ui.header(),
            widths: Vec::new(),
            screen: ui.screen(),
            said: Vec::new(),
        }
    }

    pub fn failures(watch: &WatchState) -> Vec<Note> {
        notes::of_failures(&watch.snapshot.failures, &watch.snapshot.gaps)
    }

    /// Returns `Break` once the pipe is closed.
    pub fn print(&mut self, watch: &WatchState) -> Result<ControlFlow<()>> {
        match self.ui.try_print(|out| self.write(out, watch)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return Ok(ControlFlow::Break(()));
            }
            printed => printed.context("cannot write to standard output")?,
        }
        let notes = match &watch.error {
            Some(error) => vec![Note::Error(error.clone())],
            None => {
                let lag = watch.snapshot.lag();
                [
                    time_lag_warnings(watch.backlog.as_ref(), &lag),
                    notes::of_snapshot(&watch.snapshot, &lag),
                ]
                .concat()
            }
        };
        let said = std::mem::replace(&mut self.said, notes.iter().map(Note::to_string).collect());
        self.ui.notes(
            notes
                .into_iter()
                .filter(|note| !said.contains(&note.to_string())),
        );
        Ok(ControlFlow::Continue(()))
    }

    fn write(&mut self, out: &mut Stdout, watch: &WatchState) -> io::Result<()> {
        if let Some(screen) = &mut self.screen {
            return screen.write(out, &narrow_table(watch));
        }
        let header = std::mem::take(&mut self.header_due);
        let to_terminal = self.ui.to_terminal();
        let to_person = self.ui.shows_table_to_person();
        match self.ui.format() {
            Format::Json => {
                for line in Line::all(watch) {
                    json::write(out, &line, to_terminal)?;
                }
                Ok(())
            }
            Format::Csv => table(watch, to_person).write_csv(out, header, to_terminal),
            _ => table(watch, to_person).write_continued(out, header, &mut self.widths),
        }
    }
}

fn table(watch: &WatchState, to_person: bool) -> Table {
    let mut table = Table::new(&[
        "TIME",
        "GROUP",
        "STATE",
        "#MEMBERS",
        "LAG",
        "PRODUCED/S",
        "CONSUMED/S",
        "CATCH-UP",
        "JOINED",
        "LEFT",
    ])
    .and_if(watch.backlog.is_some(), &["TIME-LAG"]);
    for line in Line::all(watch) {
        push!(table; show_instant(line.time), line.group, line.state, line.members);
        push!(table; total::cell(line.lag, &line.total, to_person));
        push!(table; rate_cell(line.produce_rate), rate_cell(line.consume_rate), line.outlook.map(outlook_name));
        push!(table; line.joined.map(|ids| ids.len()), line.left.map(|ids| ids.len()));
        if watch.backlog.is_some() {
            push!(table; total::time_lag_cell(line.time_lag, to_person));
        }
    }
    table
}

/// The same for 80 columns: the time has no date, and joins and leaves stand beside the member count.
fn narrow_table(watch: &WatchState) -> Table {
    let mut table = Table::new(&["UTC", "GROUP", "STATE", "#MEMBERS"])
        .and_if(watch.backlog.is_some(), &["TIME-LAG"])
        .and_if(true, &["LAG", "PRODUCED/S", "CONSUMED/S", "CATCH-UP"]);
    for line in Line::all(watch) {
        let mut members = line.members.map_or("-".into(), |count| count.to_string());
        for (sign, ids) in [('+', &line.joined), ('-', &line.left)] {
            if let Some(ids @ [_, ..]) = ids.as_deref() {
                members += &format!(" {sign}{}", ids.len());
            }
        }
        push!(table; line.time.strftime("%T").to_string(), line.group, line.state, Cell::quantity(members));
        if watch.backlog.is_some() {
            push!(table; total::time_lag_cell(line.time_lag, true));
        }
        push!(table; total::cell(line.lag, &line.total, true));
        push!(table; rate_cell(line.produce_rate), rate_cell(line.consume_rate), line.outlook.map(show_outlook));
    }
    table
}

fn rate_cell(rate: Option<f64>) -> Cell<'static> {
    rate.map(|rate| Cell::quantity(format!("{rate:.1}"))).into()
}
