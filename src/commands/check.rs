use std::time::{Duration, Instant};

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Admin, CommitWatch, ConnectError, Depth, Query};
use crate::model::check::{Condition, Evidence, Judgement};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::State;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Backlog;
use crate::model::time::{parse_duration, parse_positive_duration};
use crate::output::check::{self, CheckReport, Waiting};

/// The last attempt of a wait gets at least this long.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(3);

/// Test conditions on groups: once, until they hold, or for a while
///
/// It exits 0 if every condition holds for every selected group, 5 if not, and 1 only if it never
/// reached the cluster. What is missing or unknown never passes. Transaction markers and aborted
/// records at the end of a log do not count as lag; an open transaction does.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg check order-worker --max-lag 1000 --max-partition-lag 900
  kcg check billing --state stable --min-members 1 --for 2s --wait 1m
  kcg check order-worker --inactive --wait 2m")]
#[command(group(clap::ArgGroup::new("Repeating").args(["wait", "hold_for"]).multiple(true)))]
pub struct Check {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// Keep trying for this long, even while the cluster or the group is not there
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<Duration>,

    /// Pass only if the conditions hold at every reading for this long; with --wait, a failure
    /// restarts the clock
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    hold_for: Option<Duration>,

    /// The pause between the readings of --wait and --for
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "500ms",
        requires = "Repeating"
    )]
    #[arg(value_parser = parse_positive_duration)]
    interval: Duration,

    /// How long --inactive watches for the commits of consumers with manual assignment; 0s skips it
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "6s",
        requires = "inactive"
    )]
    #[arg(value_parser = parse_duration)]
    settle: Duration,

    #[command(flatten)]
    conditions: ConditionFlags,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(next_help_heading = "Conditions")]
struct ConditionFlags {
    /// Each group's total lag is at most N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    max_lag: Option<i64>,

    /// No partition's lag is more than N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    max_partition_lag: Option<i64>,

    /// No partition's first unconsumed record is older than this
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_time_lag: Option<Duration>,

    /// The group is in one of these states, such as stable,empty
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,

    /// No consumer is using the group
    #[arg(long, conflicts_with = "min_members")]
    inactive: bool,

    /// The group has at least N members
    #[arg(long, value_name = "N")]
    min_members: Option<usize>,
}

impl ConditionFlags {
    fn list(self) -> Vec<Condition> {
        let mut conditions = Vec::new();
        conditions.extend(self.max_lag.map(Condition::MaxLag));
        conditions.extend(self.max_partition_lag.map(Condition::MaxPartitionLag));
        conditions.extend(self.max_time_lag.map(Condition::MaxTimeLag));
        if !self.states.is_empty() {
            conditions.push(Condition::State(self.states));
        }
        if self.inactive {
            conditions.push(Condition::Inactive);
        }
        conditions.extend(self.min_members.map(Condition::MinMembers));
        conditions
    }
}

impl Check {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let conditions = self.conditions.list();
        let depth = if conditions.iter().any(Condition::is_about_lag) {
            Depth::Lag
        } else {
            Depth::Commits
        };
        let query = Query::new(self.groups.selection(), self.topics.filter(), depth);
        let mut checker = Checker {
            admin: context.admin()?,
            query,
            conditions,
            settle: self.settle,
            reached_cluster: false,
            streak: None,
        };
        let began = Instant::now();
        let time_left = || {
            self.wait
                .unwrap_or_default()
                .saturating_sub(began.elapsed())
        };
        let hold_for = self.hold_for.unwrap_or_default();
        let mut waiting = Waiting::default();
        loop {
            if self.wait.is_some() {
                checker
                    .admin
                    .hurry(time_left().max(hold_for).max(SHORTEST_ATTEMPT));
            }
            let held_before = checker.streak.as_ref().map(|streak| streak.began.elapsed());
            let attempt = checker.attempt(context);
            let pause = time_left().min(self.interval);
            let may_retry = !pause.is_zero();
            let judgements = match attempt {
                Ok(judgements) => judgements,
                Err(error)
                    if checker.reached_cluster || (may_retry && error.is::<ConnectError>()) =>
                {
                    let why = format!("{error:#}");
                    vec![Judgement::unknown(None, &checker.conditions, &why)]
                }
                Err(error) => return Err(error),
            };
            let report = CheckReport {
                judgements: &judgements,
                waited: self.wait.map(|_| began.elapsed()),
                held: held_before,
            };
            if let Some(streak) = &checker.streak {
                // A streak that began before the end of --wait may run on past it.
                let remaining = hold_for.saturating_sub(streak.length);
                if remaining.is_zero() {
                    context.ui.show(&report)?;
                    return Ok(Exit::Done);
                }
                if held_before.is_none() {
                    context.ui.notes(waiting.holding_note(hold_for));
                }
                std::thread::sleep(remaining.min(self.interval));
                continue;
            }
            if !may_retry {
                context.ui.show(&report)?;
                return Ok(Exit::CheckNotMet);
            }
            context.ui.notes(waiting.note(&judgements));
            std::thread::sleep(pause);
        }
    }
}

struct Checker {
    admin: Admin,
    query: Query,
    conditions: Vec<Condition>,
    settle: Duration,
    reached_cluster: bool,
    /// It is set if the conditions held at the latest reading.
    streak: Option<Streak>,
}

/// Readings in a row at which every condition held.
struct Streak {
    began: Instant,
    /// The time from the end of the first reading to the start of the latest.
    length: Duration,
    /// It runs for the whole streak, so that no commit falls between two watches.
    watch: CommitWatch,
    latest: Snapshot,
}

impl Checker {
    fn attempt(&mut self, context: &Context) -> Result<Vec<Judgement>> {
        match self.streak.take() {
            Some(streak) => self.continue_streak(streak),
            None => self.begin_streak(context),
        }
    }

    fn begin_streak(&mut self, context: &Context) -> Result<Vec<Judgement>> {
        let mut snapshot = self.snapshot()?;
        let mut watch = CommitWatch::default();
        let mut judgements = self.judge(&snapshot, None, &watch)?;
        let watches_commits = self.conditions.contains(&Condition::Inactive)
            && !self.settle.is_zero()
            && judgements.iter().all(Judgement::is_met);
        let groups = Vec::from_iter(&snapshot.groups);
        if watches_commits && self.admin.needs_watch(&groups, self.settle)? {
            context.ui.notes([check::watching_commits(self.settle)]);
            watch = self.admin.watch_commits(&groups, self.settle)?;
            snapshot = self.snapshot()?;
            self.admin
                .end_watch(&mut watch, &Vec::from_iter(&snapshot.groups))?;
            judgements = self.judge(&snapshot, None, &watch)?;
        } else if watches_commits {
            watch = self.admin.begin_watch(&groups, self.settle)?;
        }
        if judgements.iter().all(Judgement::is_met) {
            self.streak = Some(Streak {
                began: Instant::now(),
                length: Duration::ZERO,
                watch,
                latest: snapshot,
            });
        }
        Ok(judgements)
    }

    fn continue_streak(&mut self, mut streak: Streak) -> Result<Vec<Judgement>> {
        let length = streak.began.elapsed();
        let snapshot = self.snapshot()?;
        self.admin
            .update_watch(&mut streak.watch, &Vec::from_iter(&snapshot.groups))?;
        let judgements = self.judge(&snapshot, Some(&streak.latest), &streak.watch)?;
        if judgements.iter().all(Judgement::is_met) {
            self.streak = Some(Streak {
                length,
                latest: snapshot,
                ..streak
            });
        }
        Ok(judgements)
    }

    fn snapshot(&mut self) -> Result<Snapshot> {
        let snapshot = self.admin.snapshot(&self.query);
        // An ExitError, such as that of a missing topic, is drawn from an answer of the cluster.
        self.reached_cluster |= match &snapshot {
            Ok(_) => true,
            Err(error) => error.is::<ExitError>(),
        };
        super::unless_empty(snapshot?, &self.query)
    }

    fn judge(
        &mut self,
        snapshot: &Snapshot,
        previous: Option<&Snapshot>,
        watch: &CommitWatch,
    ) -> Result<Vec<Judgement>> {
        let conditions = &self.conditions;
        let mut required_topics = Vec::new();
        if self.query.selection.is_named() {
            required_topics.extend(self.query.filter.topics());
        }
        let needs_start_offsets = !self.query.selection.is_bare_pattern();
        let judge = |lag: &GroupLag, backlog: &Backlog| {
            let evidence = Evidence {
                lag,
                backlog,
                topics: &required_topics,
                needs_start_offsets,
                activity: watch.activity(lag.group),
                previous: previous.and_then(|snapshot| snapshot.group(&lag.group.id)),
            };
            let verdicts = conditions
                .iter()
                .map(|condition| condition.judge(&evidence));
            Judgement {
                group: Some(lag.group.id.clone()),
                verdicts: verdicts.collect(),
            }
        };
        // Records are read only where offsets alone do not pass, since that takes another permission.
        let needs_records = |lag: &GroupLag| {
            let verdicts = judge(lag, &Backlog::default()).verdicts;
            verdicts
                .iter()
                .any(|verdict| !verdict.met && verdict.condition.is_about_lag())
        };
        let lagging: Vec<_> = snapshot.lag().into_iter().filter(needs_records).collect();
        let backlog = self.admin.backlog(&snapshot.logs, &lagging)?;

        let mut judgements = Vec::new();
        for group in &snapshot.groups {
            judgements.push(judge(&snapshot.lag_of(group), &backlog));
        }
        for failure in &snapshot.failures {
            let group = Some(failure.group.clone());
            judgements.push(Judgement::unknown(group, conditions, &failure.to_string()));
        }
        for gap in &snapshot.gaps {
            judgements.push(Judgement::unknown(None, conditions, &gap.to_string()));
        }
        Ok(judgements)
    }
}
