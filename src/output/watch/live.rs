//! The live view's loop: the terminal, the keys and what is selected.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::draw::draw;
use crate::model::cluster::names::GroupId;
use crate::model::lag::watch::{Reading, WatchState};
use crate::output::ui::Ui;

const KEY_PATIENCE: Duration = Duration::from_millis(50);
/// The age of the reading on screen is kept this fresh.
const REDRAW: Duration = Duration::from_secs(1);

/// Runs until the user ends it. `next` gives a new reading if there is one, and does not wait.
pub fn show_live(
    ui: &Ui,
    board: WatchState,
    interval: Duration,
    next: impl FnMut() -> Option<Reading>,
) -> Result<()> {
    // Dying of a signal would leave the terminal raw.
    let ended = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, ended.clone())?;
    }
    let view = View::new(board, interval, ui.colour());
    let shown = ratatui::try_init().and_then(|mut terminal| view.run(&mut terminal, &ended, next));
    let restored = ratatui::try_restore();
    shown
        .and(restored)
        .context("cannot use the terminal; --count prints lines instead")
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
    /// The rows to draw, which hold the selected one.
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
    pub board: WatchState,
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
    fn new(board: WatchState, interval: Duration, colour: bool) -> Self {
        let pane = if board.groups.len() == 1 {
            Pane::Partitions
        } else {
            Pane::Groups
        };
        let (groups, partitions) = Default::default();
        let mut view = Self {
            board,
            interval,
            colour,
            by_lag: true,
            pane,
            order: Vec::new(),
            groups,
            partitions,
        };
        view.arrange();
        view
    }

    fn run(
        mut self,
        terminal: &mut DefaultTerminal,
        ended: &AtomicBool,
        mut next: impl FnMut() -> Option<Reading>,
    ) -> std::io::Result<()> {
        let mut drawn: Option<Instant> = None;
        while !ended.load(Ordering::Relaxed) {
            if let Some(reading) = next() {
                self.board.update(reading);
                self.arrange();
                drawn = None;
            }
            if drawn.is_none_or(|drawn| drawn.elapsed() >= REDRAW) {
                terminal.draw(|frame| draw(frame, &mut self))?;
                drawn = Some(Instant::now());
            }
            if event::poll(KEY_PATIENCE)? {
                drawn = None;
                if let Event::Key(key) = event::read()?
                    && self.press(key).is_break()
                {
                    break;
                }
            }
        }
        Ok(())
    }

    pub fn selected(&self) -> Option<&GroupId> {
        self.order.get(self.groups.selected)
    }

    /// The selection stays with its group when the order changes, and its place while the group is gone.
    fn arrange(&mut self) {
        let selected = self.selected().cloned();
        let failed = self
            .board
            .snapshot
            .failures
            .iter()
            .map(|failure| &failure.group);
        self.order = self.board.groups.keys().chain(failed).cloned().collect();
        self.order.sort();
        if self.by_lag {
            self.order.sort_by_cached_key(|group| {
                Reverse(self.board.groups.get(group).and_then(|watched| watched.lag))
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
        self.board.focus_on(self.order.get(self.groups.selected));
    }

    fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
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

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::model::group::Group;
    use crate::model::group::snapshot::Snapshot;
    use crate::model::testing::{ago, group, logs};

    fn view() -> View {
        let named = |number: i64| Group {
            id: format!("g{number:03}\x1b").as_str().into(),
            ..group(&[("t", 0, number)])
        };
        let logs = logs(&[("t", &vec![0..500; 60])]);
        let snapshot = Snapshot {
            groups: (0..100).map(named).collect(),
            logs,
            ..Snapshot::default()
        };
        View::new(
            WatchState::new(Reading {
                taken: Instant::now(),
                time: ago(0),
                result: Ok(snapshot),
            }),
            REDRAW,
            true,
        )
    }

    fn screen(view: &mut View, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| draw(frame, view)).unwrap();
        terminal.backend().to_string()
    }

    #[test]
    fn both_lists_scroll_to_their_end() {
        let mut view = view();
        assert!(!screen(&mut view, 80, 24).contains("g099"));
        for key in [KeyCode::End, KeyCode::Tab, KeyCode::End] {
            assert!(view.press(key.into()).is_continue());
        }
        let screen = screen(&mut view, 80, 24);
        assert!(
            screen.contains(r"g099\u{1b}")
                && screen.contains("of 60)")
                && screen.contains(" 59 ")
                && !screen.contains("g000"),
            "{screen}"
        );
        assert!(view.press(KeyCode::Char('q').into()).is_break());
    }

    #[test]
    fn any_size_can_be_drawn() {
        let mut view = view();
        for (width, height) in [(1, 1), (20, 3), (200, 2), (79, 9), (400, 200)] {
            assert_eq!(
                screen(&mut view, width, height).contains("g000"),
                height > 3,
                "{width}x{height}"
            );
        }
    }
}
