//! What the live view shows and has selected, and how keys change that.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::time::Duration;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::model::cluster::names::GroupId;
use crate::model::lag::watch::{Reading, WatchState};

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
    pub fn scroll(&mut self, rows: usize, height: usize) -> std::ops::Range<usize> {
        self.height = height.max(1);
        self.selected = self.selected.min(rows.saturating_sub(1));
        let lowest = (self.selected + 1).saturating_sub(self.height);
        self.top = self
            .top
            .min(rows.saturating_sub(self.height))
            .clamp(lowest, self.selected);
        self.top..rows.min(self.top + self.height)
    }
}

pub(super) struct View {
    pub watch: WatchState,
    pub interval: Duration,
    pub colour: bool,
    pub by_lag: bool,
    pub pane: Pane,
    /// The groups as they are listed.
    pub order: Vec<GroupId>,
    pub groups: Cursor,
    pub partitions: Cursor,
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
            by_lag: true,
            pane,
            order: Vec::new(),
            groups: Cursor::default(),
            partitions: Cursor::default(),
        };
        view.arrange();
        view
    }

    pub fn update(&mut self, reading: Reading) {
        self.watch.update(reading);
        self.arrange();
    }

    pub fn selected(&self) -> Option<&GroupId> {
        self.order.get(self.groups.selected)
    }

    /// The selection stays with its group when the order changes, and its place while the group is gone.
    fn arrange(&mut self) {
        let selected = self.selected().cloned();
        let failed = self
            .watch
            .snapshot
            .failures
            .iter()
            .map(|failure| &failure.group);
        self.order = self.watch.groups.keys().chain(failed).cloned().collect();
        self.order.sort();
        if self.by_lag {
            self.order.sort_by_cached_key(|group| {
                Reverse(
                    self.watch
                        .groups
                        .get(group)
                        .and_then(|watched| watched.total.lag),
                )
            });
        }
        let place = self
            .order
            .iter()
            .position(|group| Some(group) == selected.as_ref());
        self.select(place.unwrap_or(self.groups.selected));
    }

    fn select(&mut self, place: usize) {
        self.groups.selected = place.min(self.order.len().saturating_sub(1));
        self.watch.focus_on(self.order.get(self.groups.selected));
    }

    pub fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        let Cursor {
            selected, height, ..
        } = if self.pane == Pane::Groups {
            self.groups
        } else {
            self.partitions
        };
        let place = match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return ControlFlow::Break(()),
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return ControlFlow::Break(());
            }
            KeyCode::Up | KeyCode::Char('k') => selected.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => selected.saturating_add(1),
            KeyCode::PageUp => selected.saturating_sub(height),
            KeyCode::PageDown | KeyCode::Char(' ') => selected.saturating_add(height),
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            KeyCode::Tab | KeyCode::BackTab | KeyCode::Enter => {
                self.pane = if self.pane == Pane::Groups {
                    Pane::Partitions
                } else {
                    Pane::Groups
                };
                return ControlFlow::Continue(());
            }
            KeyCode::Char('s') => {
                self.by_lag = !self.by_lag;
                self.arrange();
                return ControlFlow::Continue(());
            }
            _ => return ControlFlow::Continue(()),
        };
        match self.pane {
            Pane::Groups => self.select(place),
            Pane::Partitions => self.partitions.selected = place,
        }
        ControlFlow::Continue(())
    }
}
