use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Admin, Depth, Query};
use crate::config;
use crate::model::exit::Exit;
use crate::model::group::snapshot::Snapshot;
use crate::model::lag::watch::{Reading, WatchState};
use crate::model::progress::Silent;
use crate::model::time::parse_positive_duration;
use crate::output::watch::{Lines, show_live};

/// Follow lag, rates and members as they change
///
/// On a terminal it is a live view, which q ends. In a pipe, or with --count, it prints one line
/// or JSON object for each group and interval. It carries on while brokers restart.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg watch billing --count 3
  kcg watch --all-groups --interval 1s --count 5 -o json")]
pub struct Watch {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// The time from one reading to the next
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_positive_duration)]
    interval: Duration,

    /// Print this many readings and stop
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<NonZeroUsize>,
}

impl Watch {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let query = Query::new(self.groups.selection(), self.topics.filter(), Depth::Lag);
        let attempts = sample(context, query, self.interval)?;
        // A mistake shows in the first reading. What fails later is the cluster, and may pass.
        let first = attempts.recv().context("the sampling thread has ended")?;
        let mut board = WatchState::new(Reading {
            taken: first.taken,
            time: first.time,
            result: Ok(first.snapshot?),
        });
        if board.groups.is_empty() {
            context.ui.notes(Lines::failures(&board));
            return Ok(exit_of(&board));
        }
        if self.count.is_none() && context.ui.shows_table_to_person() {
            show_live(&context.ui, board, self.interval, || {
                attempts.try_recv().ok().map(Attempt::reading)
            })?;
            return Ok(Exit::Done);
        }
        let (mut lines, mut exit) = (Lines::new(&context.ui), exit_of(&board));
        let mut later = attempts
            .iter()
            .take(self.count.map_or(usize::MAX, |count| count.get() - 1));
        while lines.print(&board)?.is_continue()
            && let Some(attempt) = later.next()
        {
            board.update(attempt.reading());
            exit = Exit::of_all([exit, exit_of(&board)]);
        }
        Ok(exit)
    }
}

fn exit_of(board: &WatchState) -> Exit {
    if board.error.is_some() {
        Exit::Failed
    } else {
        board.snapshot.exit(&board.snapshot.lag())
    }
}

struct Attempt {
    taken: Instant,
    time: Timestamp,
    snapshot: Result<Snapshot>,
}

impl Attempt {
    fn reading(self) -> Reading {
        Reading {
            taken: self.taken,
            time: self.time,
            result: self.snapshot.map_err(|error| format!("{error:#}")),
        }
    }
}

/// On a thread of its own, so that a silent broker does not freeze the keys.
fn sample(context: &Context, query: Query, interval: Duration) -> Result<Receiver<Attempt>> {
    let (settings, timeout) = (config::resolve(&context.connection)?, context.timeout);
    let (sender, attempts) = mpsc::sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        let mut admin = Admin::new(settings, timeout, Rc::new(Silent));
        loop {
            let began = Instant::now();
            let snapshot = admin
                .snapshot(&query)
                .and_then(|snapshot| super::unless_empty(snapshot, &query));
            if sender
                .send(Attempt {
                    taken: Instant::now(),
                    time: Timestamp::now(),
                    snapshot,
                })
                .is_err()
            {
                return;
            }
            Admin::release_free_memory();
            std::thread::sleep(interval.saturating_sub(began.elapsed()));
        }
    })?;
    Ok(attempts)
}
