//! A progress line on a terminal, for work that lasts.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::text::printable;
use crate::model::progress::Progress;

/// Work that ends sooner shows no progress, which would only flicker.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Stderr {
    busy_since: Cell<Option<Instant>>,
    bar: RefCell<Option<ProgressBar>>,
}

impl Stderr {
    /// There is nowhere to report that stderr failed, and it must not change the exit code.
    pub fn line(&self, line: &str) {
        self.clear();
        let _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
    }

    fn clear(&self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Progress for Stderr {
    fn working(&self, task: &str, done: usize, total: usize) {
        let busy_since = self.busy_since.get().unwrap_or_else(Instant::now);
        self.busy_since.set(Some(busy_since));
        if busy_since.elapsed() < PROGRESS_DELAY || !io::stderr().is_terminal() {
            return;
        }
        let mut bar = self.bar.borrow_mut();
        let bar = bar.get_or_insert_with(|| {
            let template = if total > 2 {
                "{spinner} {msg} {bar:20} {pos}/{len}"
            } else {
                "{spinner} {msg}"
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            ProgressBar::new(total as u64)
                .with_style(style)
                .with_message(task.to_owned())
        });
        bar.set_position(done as u64);
        bar.tick();
    }

    fn idle(&self) {
        self.busy_since.set(None);
        self.clear();
    }

    fn announce(&self, message: &str) {
        self.line(message);
    }
}
