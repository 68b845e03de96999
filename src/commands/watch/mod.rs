//! `kcg watch`.

mod diagnoser;
mod sampler;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Depth, Query};
use crate::config;
use crate::model::cluster::names::GroupId;
use crate::model::exit::{Completeness, Exit};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::watch::{Reading, WatchState};
use crate::model::time::parse_positive_duration;
use crate::output::watch::{DiagnosisPage, Lines, Source, show_live};
use diagnoser::Diagnoser;
use sampler::{Job, Sampler};

/// Follow lag, rates and members as they change
///
/// Without a group, it follows all of them. On a terminal it is a live view with the worst group
/// first: / filters, Enter diagnoses the selected group, and q quits. In a pipe, or with --count,
/// it prints one line or JSON object for each group and interval. It carries on while brokers
/// restart.
#[derive(clap::Args)]
#[command(mut_group("GroupFlags", |flags| flags.required(false)))]
#[command(after_help = "Examples:
  kcg watch
  kcg watch billing --count 3 --time-lag
  kcg watch --exclude 'old-*' --interval 1s --count 5 -o json")]
pub struct Watch {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// The time from one reading to the next
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_positive_duration)]
    interval: Duration,

    /// Print this many readings and stop
    #[arg(short = 'n', long, value_name = "N", value_parser = super::parse_count)]
    count: Option<NonZeroUsize>,

    /// Add the time lag to each printed line (--verbose does the same); the live view always has it
    #[arg(long, alias = "verbose")]
    time_lag: bool,
}

impl Watch {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let is_live = self.count.is_none() && context.ui.shows_table_to_person();
        let job = Job {
            settings: config::resolve(&context.connection)?,
            timeout: context.timeout,
            query: Query::new(
                self.groups.selection_or_all(),
                self.topics.filter(),
                Depth::Lag,
            ),
            interval: self.interval,
            with_time_lag: is_live || self.time_lag,
        };
        let sampler = Sampler::start(job.clone())?;
        let state = WatchState::new(sampler.first()?);
        if state.groups.is_empty() {
            context.ui.notes(Lines::failures(&state));
            return Ok(exit_of(&state));
        }
        if is_live {
            let mut threads = Threads {
                sampler,
                diagnoser: Diagnoser::start(job)?,
            };
            show_live(&context.ui, state, self.interval, &mut threads)?;
            return Ok(Exit::Done);
        }
        let mut lines = Lines::new(&context.ui);
        follow(state, &sampler, self.count, |state| lines.print(state))
    }
}

struct Threads {
    sampler: Sampler,
    diagnoser: Diagnoser,
}

impl Source for Threads {
    fn next_reading(&mut self) -> Result<Option<Reading>> {
        self.sampler.poll()
    }

    fn start_diagnosis(&mut self, group: GroupId) {
        self.diagnoser.ask(group);
    }

    fn next_diagnosis(&mut self) -> Result<Option<DiagnosisPage>> {
        self.diagnoser.poll()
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
        state.update(sampler.wait()?);
    }
    Ok(completeness.exit())
}

fn exit_of(state: &WatchState) -> Exit {
    if state.error.is_some() {
        return Exit::Failed;
    }
    let has_holes = state.backlog.as_ref().is_some_and(Backlog::has_holes);
    let completeness = state.snapshot.completeness(&state.snapshot.lag());
    completeness.with_holes_if(has_holes).exit()
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Instant;

    use jiff::Timestamp;

    use super::*;
    use crate::model::group::snapshot::Snapshot;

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
                backlog: None,
            });
            follow(state, &sampler, NonZeroUsize::new(count), |_| {
                Ok(ControlFlow::Continue(()))
            })
        };
        assert_eq!(follow(1).unwrap(), Exit::Done);
        for count in [0, 2] {
            assert_eq!(follow(count).unwrap_err().to_string(), sampler::DIED);
        }
    }
}
