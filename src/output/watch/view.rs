//! What the live view shows and has selected, and how keys change that.

use std::cmp::Reverse;
use std::ops::Range;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::DiagnosisPage;
use crate::model::cluster::names::GroupId;
use crate::model::lag::order::Order;
use crate::model::lag::watch::{Reading, WatchState, WatchedGroup};
use crate::output::prose::Prose;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Worst,
    Lag,
    Name,
}

impl Sort {
    fn next(self) -> Self {
        match self {
            Self::Worst => Self::Lag,
            Self::Lag => Self::Name,
            Self::Name => Self::Worst,
        }
    }

    pub fn of_partitions(self) -> Order {
        match self {
            Self::Worst => Order::TimeLag,
            Self::Lag => Order::Lag,
            Self::Name => Order::Name,
        }
    }
}

pub(super) enum Mode {
    Lists,
    /// The lists are shown, and keys go to the filter.
    Filtering,
    Diagnosis(OpenDiagnosis),
}

pub(super) struct OpenDiagnosis {
    pub group: GroupId,
    pub asked: Instant,
    /// It is `None` while the group is being sampled.
    pub prose: Option<Prose>,
    pub cursor: Cursor,
}

/// What a key asks of the loop.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Request {
    Quit,
    Diagnose(GroupId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pane {
    Groups,
    Partitions,
}

/// The selected row of a list, and the first one on screen.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub selected: usize,
    top: usize,
    height: usize,
}

impl Cursor {
    /// Scrolls so that the selected row is on screen, and returns the rows to draw.
    pub fn scroll(&mut self, rows: usize, height: usize) -> Range<usize> {
        self.height = height.max(1);
        self.selected = self.selected.min(rows.saturating_sub(1));
        let lowest = (self.selected + 1).saturating_sub(self.height);
        self.top = self
            .top
            .min(rows.saturating_sub(self.height))
            .clamp(lowest, self.selected);
        self.top..rows.min(self.top + self.height)
    }

    /// Scrolls a text, in which the selected line is the first on screen.
    pub fn page(&mut self, lines: usize, height: usize) -> Range<usize> {
        self.height = height.max(1);
        self.selected = self.selected.min(lines.saturating_sub(self.height));
        self.selected..lines.min(self.selected + self.height)
    }

    /// Returns the row to which the key moves. It may lie past the end, until the next frame.
    fn target(&self, key: KeyCode) -> Option<usize> {
        Some(match key {
            KeyCode::Up | KeyCode::Char('k') => self.selected.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.selected.saturating_add(1),
            KeyCode::PageUp => self.selected.saturating_sub(self.height),
            KeyCode::PageDown | KeyCode::Char(' ') => self.selected.saturating_add(self.height),
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            _ => return None,
        })
    }
}

pub(super) struct View {
    pub watch: WatchState,
    pub interval: Duration,
    pub colour: bool,
    pub mode: Mode,
    pub sort: Sort,
    /// Only the groups whose names hold this text, in any letter case, are listed.
    pub filter: String,
    pub pane: Pane,
    /// The groups as they are listed.
    pub order: Vec<GroupId>,
    pub groups: Cursor,
    pub partitions: Cursor,
    /// Until the user picks a group, the selection stays at the top, and so on the worst.
    has_picked: bool,
}

impl View {
    pub fn new(watch: WatchState, interval: Duration, colour: bool) -> Self {
        let pane = if watch.groups.len() == 1 {
            Pane::Partitions
        } else {
            Pane::Groups
        };
        let mut view = Self {
            watch,
            interval,
            colour,
            mode: Mode::Lists,
            sort: Sort::Worst,
            filter: String::new(),
            pane,
            order: Vec::new(),
            groups: Cursor::default(),
            partitions: Cursor::default(),
            has_picked: false,
        };
        view.arrange();
        view
    }

    pub fn update(&mut self, reading: Reading) {
        self.watch.update(reading);
        self.arrange();
    }

    /// Drops a page that the user has stopped waiting for.
    pub fn show(&mut self, page: DiagnosisPage) {
        if let Mode::Diagnosis(open) = &mut self.mode
            && open.group == page.group
        {
            open.prose = Some(page.prose);
        }
    }

    pub fn selected(&self) -> Option<&GroupId> {
        self.order.get(self.groups.selected)
    }

    pub fn group_count(&self) -> usize {
        self.watch.groups.len() + self.watch.snapshot.failures.len()
    }

    /// A picked group stays selected when the order changes, and its place does while it is gone.
    fn arrange(&mut self) {
        let selected = self.selected().cloned();
        let groups = &self.watch.groups;
        let failures = self.watch.snapshot.failures.iter();
        let wanted = self.filter.to_lowercase();
        self.order = groups
            .keys()
            .chain(failures.map(|failure| &failure.group))
            .filter(|group| group.as_str().to_lowercase().contains(&wanted))
            .cloned()
            .collect();
        self.order.sort();
        match self.sort {
            Sort::Worst => self
                .order
                .sort_by_cached_key(|group| Reverse(groups.get(group).map(WatchedGroup::urgency))),
            Sort::Lag => self.order.sort_by_cached_key(|group| {
                Reverse(groups.get(group).map(|watched| watched.total.lag))
            }),
            Sort::Name => {}
        }
        let mut place = 0;
        if self.has_picked {
            let found = self
                .order
                .iter()
                .position(|group| Some(group) == selected.as_ref());
            place = found.unwrap_or(self.groups.selected);
        }
        self.select(place);
    }

    fn select(&mut self, place: usize) {
        self.groups.selected = place.min(self.order.len().saturating_sub(1));
        self.watch.focus_on(self.order.get(self.groups.selected));
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return match key.code {
                KeyCode::Char('c') => Some(Request::Quit),
                _ => None,
            };
        }
        match (&mut self.mode, key.code) {
            (Mode::Filtering, key) => self.press_in_filter(key),
            (_, KeyCode::Char('q')) => return Some(Request::Quit),
            (Mode::Lists, key) => return self.press_in_lists(key),
            (Mode::Diagnosis(_), KeyCode::Esc | KeyCode::Enter) => self.mode = Mode::Lists,
            (Mode::Diagnosis(OpenDiagnosis { cursor, .. }), key) => {
                cursor.selected = cursor.target(key).unwrap_or(cursor.selected);
            }
        }
        None
    }

    fn press_in_filter(&mut self, key: KeyCode) {
        match key {
            KeyCode::Enter => self.mode = Mode::Lists,
            KeyCode::Esc => {
                self.filter.clear();
                self.mode = Mode::Lists;
            }
            KeyCode::Backspace => {
                self.filter.pop();
            }
            KeyCode::Char(character) => {
                self.filter.push(character);
                self.has_picked = false;
            }
            _ => self.move_selection(key),
        }
        self.arrange();
    }

    fn press_in_lists(&mut self, key: KeyCode) -> Option<Request> {
        match key {
            KeyCode::Esc if self.filter.is_empty() => return Some(Request::Quit),
            KeyCode::Esc => {
                self.filter.clear();
                self.arrange();
            }
            KeyCode::Char('/') => {
                self.mode = Mode::Filtering;
                self.pane = Pane::Groups;
            }
            KeyCode::Char('s') => {
                self.sort = self.sort.next();
                self.arrange();
            }
            KeyCode::Tab | KeyCode::BackTab => {
                self.has_picked = true;
                self.pane = match self.pane {
                    Pane::Groups => Pane::Partitions,
                    Pane::Partitions => Pane::Groups,
                };
            }
            KeyCode::Enter => {
                let group = self.selected()?.clone();
                self.has_picked = true;
                self.mode = Mode::Diagnosis(OpenDiagnosis {
                    group: group.clone(),
                    asked: Instant::now(),
                    prose: None,
                    cursor: Cursor::default(),
                });
                return Some(Request::Diagnose(group));
            }
            _ => self.move_selection(key),
        }
        None
    }

    fn move_selection(&mut self, key: KeyCode) {
        if self.pane == Pane::Partitions {
            self.partitions.selected = self
                .partitions
                .target(key)
                .unwrap_or(self.partitions.selected);
        } else if let Some(place) = self.groups.target(key) {
            self.has_picked = true;
            self.partitions = Cursor::default();
            self.select(place);
        }
    }
}
