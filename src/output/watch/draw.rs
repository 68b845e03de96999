//! One frame of the live view.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::list::{List, line_or_dash, titled};
use super::rows;
use super::view::{Mode, Pane, Sort, View};
use crate::model::cluster::names::counted;
use crate::model::group::Member;
use crate::model::lag::backlog::NextRecord;
use crate::model::lag::watch::MembershipEvent;
use crate::model::time::show_age;
use crate::output::table::Tone;
use crate::output::text::printable;

const CHANGES_SHOWN: usize = 4;
/// A lower screen has no room for the members that came and went.
const MIN_HEIGHT_FOR_CHANGES: u16 = 16;
/// How many lines the title and the header of a list take.
const LIST_CHROME: u16 = 2;

pub(super) fn draw(frame: &mut Frame, view: &mut View) {
    let screen = frame.area();
    let [status, body, keys] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(screen);
    frame.render_widget(status_line(view), status);
    if matches!(view.mode, Mode::Diagnosis(_)) {
        draw_diagnosis(frame, body, view);
    } else {
        draw_lists(frame, body, view);
    }
    frame.render_widget(key_line(view), keys);
    if !view.colour {
        frame.buffer_mut().set_style(screen, Color::Reset);
    }
}

fn draw_lists(frame: &mut Frame, area: Rect, view: &mut View) {
    let problem = first_problem(view);
    let problem_height = problem.as_ref().map_or(0, |line| {
        if line.width() > area.width.into() {
            2
        } else {
            1
        }
    });
    let mut changes = changes(&view.watch.changes);
    if area.height < MIN_HEIGHT_FOR_CHANGES {
        changes.clear();
    }
    let changes_height = if changes.is_empty() {
        0
    } else {
        changes.len() as u16 + 1
    };
    // The split does not follow the selected group's size, so that the lists stay still.
    let most_groups = usize::from(area.height / 2).max(1);
    let groups_height = view.order.len().clamp(1, most_groups) as u16 + LIST_CHROME;
    let [warning, groups, partitions, members] = Layout::vertical([
        Length(problem_height),
        Length(groups_height),
        Fill(1),
        Length(changes_height),
    ])
    .areas(area);

    let problem = Paragraph::new(problem.unwrap_or_default());
    frame.render_widget(problem.wrap(Wrap { trim: true }), warning);
    draw_groups(frame, groups, view);
    draw_partitions(frame, partitions, view);
    let changes = Paragraph::new(changes).block(titled("Members (UTC)"));
    frame.render_widget(changes, members);
}

fn key_line(view: &View) -> Line<'static> {
    let keys = match view.mode {
        Mode::Filtering => {
            let mut line = Line::from(format!("/{}█", printable(&view.filter)));
            line.push_span("   Enter keep   Esc clear".dim());
            return line;
        }
        Mode::Diagnosis(_) => "Esc back   ↑↓ scroll   q quit",
        Mode::Lists if view.filter.is_empty() => {
            "Enter diagnose   / filter   s sort   Tab other list   ↑↓ move   q quit"
        }
        Mode::Lists => {
            "Enter diagnose   Esc clear filter   s sort   Tab other list   ↑↓ move   q quit"
        }
    };
    Line::from(keys).dim()
}

fn status_line(view: &View) -> Line<'static> {
    let age = view.watch.taken.elapsed();
    let line = format!(
        "kcg watch: {}, every {}",
        counted(view.group_count(), "group"),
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

/// Returns the error that matters most: that of the reading, then that of the selected group.
fn first_problem(view: &View) -> Option<Line<'static>> {
    let snapshot = &view.watch.snapshot;
    let mut failures = snapshot.failures.iter();
    let of_selected = failures.find(|failure| Some(&failure.group) == view.selected());
    let error = if let Some(error) = &view.watch.error {
        Some(error.clone())
    } else if let Some(failure) = of_selected {
        Some(failure.to_string())
    } else if let Some(gap) = snapshot.gaps.first() {
        Some(gap.to_string())
    } else {
        snapshot.failures.first().map(ToString::to_string)
    };
    if error.is_some() {
        return Some(line_or_dash(error).red());
    }
    let records = view.watch.backlog.as_ref()?.first.iter();
    let unreadable = records.filter_map(|(position, next_record)| match next_record {
        NextRecord::Unreadable(error) => Some((&position.tp.topic, error)),
        _ => None,
    });
    let (topic, error) = unreadable.min()?;
    Some(line_or_dash(Some(format!("The time lag on {topic} is unknown: {error}"))).yellow())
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

/// Adds which rows are on screen, if not all are.
fn with_place(title: String, shown: &Range<usize>, length: usize) -> String {
    if shown.len() == length {
        return title;
    }
    format!("{title} ({}–{} of {length})", shown.start + 1, shown.end)
}

fn list_height(area: Rect) -> usize {
    area.height.saturating_sub(LIST_CHROME).into()
}

fn draw_groups(frame: &mut Frame, area: Rect, view: &mut View) {
    let shown = view.groups.scroll(view.order.len(), list_height(area));
    let mut title = String::from(if view.order.is_empty() {
        "No groups"
    } else {
        "Groups"
    });
    if !view.filter.is_empty() {
        title += &format!(" with '{}'", view.filter);
    }
    title += match view.sort {
        _ if view.order.len() < 2 => "",
        Sort::Worst => ", worst first",
        Sort::Lag => ", by lag",
        Sort::Name => ", by name",
    };
    let list = List {
        title: with_place(title, &shown, view.order.len()),
        selected: view.groups.selected - shown.start,
        columns: rows::of_groups(&view.watch, &view.order[shown]),
        is_focused: view.pane == Pane::Groups,
    };
    list.draw(frame, area);
}

fn draw_partitions(frame: &mut Frame, area: Rect, view: &mut View) {
    let watch = &view.watch;
    let Some(group) = view.selected().and_then(|id| watch.snapshot.group(id)) else {
        return;
    };
    let mut rows = watch.snapshot.lag_of(group).rows;
    let order = view.sort.of_partitions();
    rows.sort_by_cached_key(|row| order.key([row], watch.backlog.as_ref()));
    let shown = view.partitions.scroll(rows.len(), list_height(area));
    let list = List {
        title: with_place(format!("Partitions of {}", group.id), &shown, rows.len()),
        selected: view.partitions.selected - shown.start,
        columns: rows::of_partitions(watch, &rows[shown]),
        is_focused: view.pane == Pane::Partitions,
    };
    list.draw(frame, area);
}

fn draw_diagnosis(frame: &mut Frame, area: Rect, view: &mut View) {
    let Mode::Diagnosis(diagnosis) = &mut view.mode else {
        return;
    };
    let title = format!("Diagnosis of {}", diagnosis.group);
    let Some(prose) = &diagnosis.prose else {
        let waited = diagnosis.asked.elapsed().as_secs();
        let text = format!("Sampling the group, which takes about ten seconds… {waited}s");
        frame.render_widget(Paragraph::new(text).block(titled(&title)), area);
        return;
    };
    let mut lines = Vec::new();
    for line in prose.lines(Some(area.width)) {
        // A command is not wrapped in prose, and a terminal would not wrap it here.
        for part in textwrap::core::Word::from(&line.text).break_apart(area.width.max(1).into()) {
            let part = Line::from(part.word.to_owned());
            lines.push(match line.heading {
                None => part,
                Some(Tone::Plain) => part.bold(),
                Some(Tone::Good) => part.bold().green(),
                Some(Tone::Warning) => part.bold().yellow(),
                Some(Tone::Bad) => part.bold().red(),
            });
        }
        if line.text.is_empty() {
            lines.push(Line::default());
        }
    }
    let shown = diagnosis
        .cursor
        .page(lines.len(), area.height.saturating_sub(1).into());
    let title = with_place(title, &shown, lines.len());
    frame.render_widget(Paragraph::new(&lines[shown]).block(titled(&title)), area);
}
