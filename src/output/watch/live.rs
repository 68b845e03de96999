//! The live view's loop, which owns the terminal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::DiagnosisPage;
use super::draw::draw;
use super::view::{Request, View};
use crate::model::cluster::names::GroupId;
use crate::model::lag::watch::{Reading, WatchState};
use crate::output::ui::Ui;

const KEY_POLL: Duration = Duration::from_millis(50);
/// The screen shows the age of its reading, so it is redrawn this often even if nothing happens.
const REDRAW: Duration = Duration::from_secs(1);
const NO_TERMINAL: &str = "cannot use the terminal; --count prints lines instead";

/// The cluster as the live view sees it. No method waits, so that a silent broker does not freeze the keys.
pub trait Source {
    fn next_reading(&mut self) -> Result<Option<Reading>>;

    fn start_diagnosis(&mut self, group: GroupId);

    fn next_diagnosis(&mut self) -> Result<Option<DiagnosisPage>>;
}

/// Runs until the user ends it.
pub fn show_live(
    ui: &Ui,
    state: WatchState,
    interval: Duration,
    source: &mut impl Source,
) -> Result<()> {
    // Dying of a signal would leave the terminal in raw mode.
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    let shown = run(View::new(state, interval, ui.colour()), &signalled, source);
    let restored = ratatui::try_restore().context(NO_TERMINAL);
    shown.and(restored)
}

fn run(mut view: View, signalled: &AtomicBool, source: &mut impl Source) -> Result<()> {
    let mut terminal = ratatui::try_init().context(NO_TERMINAL)?;
    let mut drawn: Option<Instant> = None;
    while !signalled.load(Ordering::Relaxed) {
        if let Some(reading) = source.next_reading()? {
            view.update(reading);
            drawn = None;
        }
        if let Some(page) = source.next_diagnosis()? {
            view.show(page);
            drawn = None;
        }
        if drawn.is_none_or(|drawn| drawn.elapsed() >= REDRAW) {
            terminal
                .draw(|frame| draw(frame, &mut view))
                .context(NO_TERMINAL)?;
            drawn = Some(Instant::now());
        }
        if event::poll(KEY_POLL).context(NO_TERMINAL)? {
            drawn = None;
            if let Event::Key(key) = event::read().context(NO_TERMINAL)? {
                match view.press(key) {
                    Some(Request::Quit) => break,
                    Some(Request::Diagnose(group)) => source.start_diagnosis(group),
                    None => {}
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;
    use ratatui::crossterm::event::{KeyCode, KeyEvent};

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
                backlog: None,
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
            assert_eq!(view.press(key.into()), None);
        }
        let screen = screen(&mut view, 80, 24);
        assert!(
            screen.contains(r"g099\u{1b}")
                && screen.contains("of 60)")
                && screen.contains(" 59 ")
                && !screen.contains("g000"),
            "{screen}"
        );
        assert_eq!(view.press(KeyCode::Char('q').into()), Some(Request::Quit));
    }

    #[test]
    fn a_filter_takes_every_letter_and_enter_diagnoses_what_it_leaves() {
        let mut view = view();
        let mut press = |keys: &str| {
            let mut request = None;
            for key in keys.chars() {
                request = view.press(KeyEvent::from(match key {
                    '\n' => KeyCode::Enter,
                    '\x1b' => KeyCode::Esc,
                    '\x08' => KeyCode::Backspace,
                    _ => KeyCode::Char(key),
                }));
            }
            (request, screen(&mut view, 80, 24))
        };
        let (request, screen) = press("/q\n\n");
        assert!(
            request.is_none() && screen.contains("No groups with 'q'"),
            "{screen}"
        );
        let (_, screen) = press("/\x08G04\n");
        assert!(
            screen.contains("g049") && !screen.contains("g000"),
            "{screen}"
        );
        let (request, screen) = press("j\n");
        assert_eq!(request, Some(Request::Diagnose("g041\x1b".into())));
        assert!(screen.contains("Diagnosis of g041"), "{screen}");
        let (request, screen) = press("\x1b\x1b");
        assert!(request.is_none() && screen.contains("of 100)"), "{screen}");
        assert_eq!(press("\x1b").0, Some(Request::Quit));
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
