use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Admin, Depth, Query};
use crate::config;
use crate::model::exit::{Completeness, Exit};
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
        let sampler = Sampler::start(context, query, self.interval)?;
        // A mistake shows in the first reading. What fails later is the cluster, and may pass.
        let first = sampler.wait()?;
        let state = WatchState::new(Reading {
            taken: first.taken,
            time: first.time,
            result: Ok(first.snapshot?),
        });
        if state.groups.is_empty() {
            context.ui.notes(Lines::failures(&state));
            return Ok(exit_of(&state));
        }
        if self.count.is_none() && context.ui.shows_table_to_person() {
            show_live(&context.ui, state, self.interval, || sampler.poll())?;
            return Ok(Exit::Done);
        }
        let mut lines = Lines::new(&context.ui);
        follow(state, &sampler, self.count, |state| lines.print(state))
    }
}

/// Prints readings until there have been `count`, or until `print` finds that nobody reads them.
fn follow(
    mut state: WatchState,
    sampler: &Sampler,
    count: Option<NonZeroUsize>,
    mut print: impl FnMut(&WatchState) -> Result<ControlFlow<()>>,
) -> Result<Exit> {
    let mut completeness = Completeness::default();
    for printed in 1.. {
        completeness = completeness.and([exit_of(&state)]);
        if print(&state)?.is_break() || count == NonZeroUsize::new(printed) {
            break;
        }
        state.update(sampler.wait()?.into_reading());
    }
    Ok(completeness.exit())
}

fn exit_of(state: &WatchState) -> Exit {
    if state.error.is_some() {
        Exit::Failed
    } else {
        state.snapshot.exit(&state.snapshot.lag())
    }
}

struct Attempt {
    taken: Instant,
    time: Timestamp,
    snapshot: Result<Snapshot>,
}

impl Attempt {
    fn into_reading(self) -> Reading {
        Reading {
            taken: self.taken,
            time: self.time,
            result: self.snapshot.map_err(|error| format!("{error:#}")),
        }
    }
}

/// Takes snapshots on a thread of its own, so that a silent broker does not freeze the keys.
struct Sampler(Receiver<Attempt>);

impl Sampler {
    const DIED: &str = "the thread that reads the cluster has died";

    fn start(context: &Context, query: Query, interval: Duration) -> Result<Self> {
        let settings = config::resolve(&context.connection)?;
        let timeout = context.timeout;
        let (sender, attempts) = mpsc::sync_channel(0);
        std::thread::Builder::new().spawn(move || {
            let mut admin = Admin::new(settings, timeout, Rc::new(Silent));
            loop {
                let began = Instant::now();
                let snapshot = admin
                    .snapshot(&query)
                    .and_then(|snapshot| super::unless_empty(snapshot, &query));
                let attempt = Attempt {
                    taken: Instant::now(),
                    time: Timestamp::now(),
                    snapshot,
                };
                if sender.send(attempt).is_err() {
                    return;
                }
                std::thread::sleep(interval.saturating_sub(began.elapsed()));
            }
        })?;
        Ok(Self(attempts))
    }

    fn wait(&self) -> Result<Attempt> {
        self.0.recv().map_err(|_| anyhow!(Self::DIED))
    }

    fn poll(&self) -> Result<Option<Reading>> {
        match self.0.try_recv() {
            Ok(attempt) => Ok(Some(attempt.into_reading())),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(anyhow!(Self::DIED)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampler_that_has_died_is_an_error() {
        let (sender, attempts) = mpsc::channel();
        let sampler = Sampler(attempts);
        assert!(sampler.poll().unwrap().is_none());
        drop(sender);
        assert!(sampler.poll().is_err());

        let follow = |count| {
            let state = WatchState::new(Reading {
                taken: Instant::now(),
                time: Timestamp::UNIX_EPOCH,
                result: Ok(Snapshot::default()),
            });
            follow(state, &sampler, NonZeroUsize::new(count), |_| {
                Ok(ControlFlow::Continue(()))
            })
        };
        assert_eq!(follow(1).unwrap(), Exit::Done);
        for count in [0, 2] {
            assert_eq!(follow(count).unwrap_err().to_string(), Sampler::DIED);
        }
    }
}
