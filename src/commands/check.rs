use std::time::{Duration, Instant};

use anyhow::Result;

use super::Context;
use super::selection_args::{GroupFlags, TopicFlags};
use crate::admin::{Admin, ConnectError, Depth, Query};
use crate::model::check::{Condition, Evidence, Judgement};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::State;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Backlog;
use crate::model::time::{parse_duration, parse_positive_duration, show_duration};
use crate::output::check::{CheckReport, Waiting};

/// The last attempt of a wait gets at least this long.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(3);

/// Test conditions on groups, once or until they hold
///
/// It exits 0 if every condition holds for every selected group, 5 if not, and 1 only if it never
/// reached the cluster. What is missing or unknown never passes. Transaction markers and aborted
/// records at the end of a log do not count as lag; an open transaction does.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg check order-worker --max-lag 1000 --max-partition-lag 900
  kcg check billing --state stable --min-members 1 --wait 1m
  kcg check order-worker --inactive --wait 2m")]
pub struct Check {
    #[command(flatten)]
    groups: GroupFlags,

    #[command(flatten)]
    topics: TopicFlags,

    /// Keep trying for this long, even while the cluster or the group is not there
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<Duration>,

    /// The pause between the tries of --wait
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "500ms",
        requires = "wait"
    )]
    #[arg(value_parser = parse_positive_duration)]
    interval: Duration,

    /// How long --inactive watches the commits of a group that no consumer ever joined; 0s skips it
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
        let given = [
            self.max_lag.map(Condition::MaxLag),
            self.max_partition_lag.map(Condition::MaxPartitionLag),
            self.max_time_lag.map(Condition::MaxTimeLag),
            (!self.states.is_empty()).then_some(Condition::State(self.states)),
            self.inactive.then_some(Condition::Inactive),
            self.min_members.map(Condition::MinMembers),
        ];
        given.into_iter().flatten().collect()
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
            reached: false,
        };
        let (began, mut waiting) = (Instant::now(), Waiting::default());
        let time_left = || self.wait.map(|wait| wait.saturating_sub(began.elapsed()));
        loop {
            time_left().inspect(|&left| checker.admin.hurry(left.max(SHORTEST_ATTEMPT)));
            let attempt = checker.attempt(context);
            let pause = time_left()
                .filter(|left| !left.is_zero())
                .map(|left| left.min(self.interval));
            let judgements = match attempt {
                Ok(judgements) => judgements,
                Err(error)
                    if checker.reached || (error.is::<ConnectError>() && pause.is_some()) =>
                {
                    checker.all_unknown(&format!("{error:#}"))
                }
                Err(error) => return Err(error),
            };
            let report = CheckReport {
                judgements: &judgements,
                waited: self.wait.map(|_| began.elapsed()),
            };
            let Some(pause) = pause.filter(|_| !report.is_met()) else {
                context.ui.show(&report)?;
                return Ok(if report.is_met() {
                    Exit::Done
                } else {
                    Exit::CheckNotMet
                });
            };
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
    /// Whether the cluster has ever answered.
    reached: bool,
}

impl Checker {
    fn attempt(&mut self, context: &Context) -> Result<Vec<Judgement>> {
        let snapshot = self.snapshot()?;
        let judgements = self.judge(&snapshot, None)?;
        let may_hide_consumers = self.conditions.contains(&Condition::Inactive)
            && snapshot.groups.iter().any(|group| group.simple)
            && judgements.iter().all(Judgement::is_met);
        if !may_hide_consumers || self.settle.is_zero() {
            return Ok(judgements);
        }
        context.ui.progress().announce(&format!(
            "Watching commits for {}: consumers that assign partitions by hand do not join their group.",
            show_duration(self.settle)
        ));
        std::thread::sleep(self.settle);
        let later = self.snapshot()?;
        self.judge(&later, Some(&snapshot))
    }

    fn snapshot(&mut self) -> Result<Snapshot> {
        let snapshot = self.admin.snapshot(&self.query);
        self.reached |= snapshot
            .as_ref()
            .err()
            .is_none_or(anyhow::Error::is::<ExitError>);
        super::unless_empty(snapshot?, &self.query)
    }

    fn judge(&mut self, snapshot: &Snapshot, earlier: Option<&Snapshot>) -> Result<Vec<Judgement>> {
        let (conditions, named) = (&self.conditions, self.query.selection.is_named());
        let topics: Vec<_> = self.query.filter.topics().filter(|_| named).collect();
        let judge = |lag: &GroupLag, backlog: &Backlog| {
            let earlier = earlier.and_then(|earlier| earlier.group(&lag.group.id));
            let evidence = Evidence {
                lag,
                backlog,
                topics: &topics,
                earlier,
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
        let is_doubtful = |lag: &GroupLag| {
            let verdicts = judge(lag, &Backlog::default()).verdicts;
            verdicts
                .iter()
                .any(|verdict| !verdict.met && verdict.condition.is_about_lag())
        };
        let doubtful: Vec<_> = snapshot.lag().into_iter().filter(is_doubtful).collect();
        let backlog = self.admin.backlog(&snapshot.logs, &doubtful)?;

        let judged = snapshot
            .groups
            .iter()
            .map(|group| judge(&snapshot.lag_of(group), &backlog));
        let failed = (snapshot.failures.iter()).map(|failure| {
            Judgement::unknown(
                Some(failure.group.clone()),
                conditions,
                &failure.to_string(),
            )
        });
        let unlisted = snapshot
            .gaps
            .iter()
            .map(|gap| Judgement::unknown(None, conditions, &gap.to_string()));
        Ok(judged.chain(failed).chain(unlisted).collect())
    }

    fn all_unknown(&self, why: &str) -> Vec<Judgement> {
        vec![Judgement::unknown(None, &self.conditions, why)]
    }
}
