//! The rules on records that no consumer is working on.

use std::time::Duration;

use super::subject::{GroupSample, ObservedGroup, SLOW_COMMIT_INTERVAL};
use super::{Code, Finding, Severity};
use crate::model::cluster::names::{TopicPartition, counted, first_few};
use crate::model::group::Member;
use crate::model::lag::backlog::Unread;
use crate::model::lag::trend::find;
use crate::model::lag::{LagRow, by_owner};
use crate::model::time::{elapsed, show_age, show_duration};

/// However often a member has committed, one slow batch may take this long.
const SHORTEST_STALL: Duration = Duration::from_secs(10);
/// The default of max.poll.interval.ms.
const LONG_STALL: Duration = Duration::from_mins(5);

pub fn findings(subject: &ObservedGroup) -> Vec<Finding> {
    if subject.group.state.is_memberless() {
        return no_consumers(subject).into_iter().collect();
    }
    let waiting = by_owner(
        subject
            .current_rows()
            .filter(|row| has_waited(subject, row)),
    );
    let silences = waiting
        .into_values()
        .filter_map(|rows| Silence::of(subject, rows[0].owner?, rows));
    let (stuck, undecided): (Vec<_>, Vec<_>) =
        silences.partition(|silence| silence.length >= silence.interval.limit());
    [stalled(&stuck), inconclusive(&undecided), unowned(subject)]
        .into_iter()
        .flatten()
        .collect()
}

/// Whether a record was there to be read throughout the window.
fn has_waited(subject: &ObservedGroup, row: &LagRow) -> bool {
    let at_first = find(&subject.first().rows, row)
        .and_then(LagRow::lag)
        .unwrap_or(0);
    match subject.unread(row) {
        Unread::Record(_) => at_first > 0,
        // A single offset is what a transaction marker leaves.
        Unread::Unreadable(_) => at_first > 1,
        Unread::Nothing | Unread::HeldBack(_) => false,
    }
}

/// The usual time between commits, where the history shows one.
#[derive(Clone, Copy)]
struct CommitInterval(Option<Duration>);

impl CommitInterval {
    fn of<'a>(
        subject: &ObservedGroup,
        partitions: impl IntoIterator<Item = &'a TopicPartition>,
    ) -> Self {
        Self(
            partitions
                .into_iter()
                .filter_map(|tp| subject.commits_on(tp)?.commit_interval())
                .min(),
        )
    }

    /// Returns how long a member must go without moving a commit to count as stalled.
    fn limit(self) -> Duration {
        self.0.map_or(SLOW_COMMIT_INTERVAL * 2, |commit_interval| {
            SHORTEST_STALL.max(commit_interval * 3)
        })
    }

    fn explains(self, silence: Duration) -> bool {
        self.0
            .is_some_and(|commit_interval| silence <= commit_interval * 3 / 2)
    }

    fn window_to_try(self) -> String {
        show_duration(Duration::from_secs(self.limit().as_secs_f64().ceil() as u64))
    }

    fn remark(self) -> String {
        self.0
            .map(|commit_interval| {
                format!("; commits usually come every {}", show_age(commit_interval))
            })
            .unwrap_or_default()
    }
}

/// A member that has records to read, and has moved none of its commits.
struct Silence<'a> {
    member: &'a Member,
    rows: Vec<&'a LagRow<'a>>,
    length: Duration,
    interval: CommitInterval,
}

impl<'a> Silence<'a> {
    fn of(subject: &ObservedGroup, member: &'a Member, rows: Vec<&'a LagRow<'a>>) -> Option<Self> {
        if member.assignment.iter().any(|tp| subject.moved(tp)) {
            return None;
        }
        let own = CommitInterval::of(subject, &member.assignment);
        let interval = CommitInterval(
            own.0
                .or_else(|| CommitInterval::of(subject, subject.group.commits.keys()).0),
        );
        let is_present = |seen: &&GroupSample| {
            seen.lag
                .group
                .members
                .iter()
                .any(|other| other.id == member.id)
        };
        let seen_since = subject
            .series
            .iter()
            .rev()
            .take_while(is_present)
            .last()?
            .elapsed;
        let watched = subject.window() - (seen_since - subject.series[0].elapsed);
        let length = watched.max(recorded_silence(subject, member, &rows).unwrap_or_default());
        Some(Self {
            member,
            rows,
            length,
            interval,
        })
    }

    fn evidence(&self) -> String {
        let lag = self
            .rows
            .iter()
            .filter_map(|row| row.lag())
            .fold(0, i64::saturating_add);
        format!(
            "{} has not moved a commit for {}, with a lag of {lag} on {}{}",
            self.member,
            show_age(self.length),
            first_few(self.rows.iter().map(|row| &row.tp)),
            self.interval.remark()
        )
    }
}

/// How long the member has been in the group, with a record to read, without moving a commit.
fn recorded_silence(
    subject: &ObservedGroup,
    member: &Member,
    rows: &[&LagRow],
) -> Option<Duration> {
    let (history, backlog) = (subject.commit_history()?, &subject.observation.backlog);
    let moved = member
        .assignment
        .iter()
        .filter_map(|tp| subject.commits_on(tp))
        .map(|commits_on| commits_on.moved_at)
        .max();
    let joined = history.rebalances().rfind(|(_, rebalance)| {
        !rebalance.compared
            || rebalance
                .joined
                .iter()
                .any(|joined| joined.consumer_id == member.id)
    });
    let since = moved
        .unwrap_or(history.since)
        .max(joined.map(|(time, _)| time).unwrap_or_default());
    let oldest_record = rows
        .iter()
        .filter_map(|row| backlog.time_lag(row).ok())
        .max()?;
    Some(elapsed(since, backlog.read_at).min(oldest_record))
}

fn evidence(silences: &[Silence]) -> String {
    const SHOWN: usize = 3;
    let sentences = silences
        .iter()
        .take(SHOWN)
        .map(|silence| format!("{}.", silence.evidence()));
    let more = silences.len().checked_sub(SHOWN).filter(|&more| more > 0);
    let more = more.map(|more| format!("The same goes for {}.", counted(more, "other member")));
    sentences.chain(more).collect::<Vec<_>>().join(" ")
}

fn stalled(silences: &[Silence]) -> Option<Finding> {
    let longest = silences.iter().max_by_key(|silence| silence.length)?;
    let severity = if longest.length >= LONG_STALL {
        Severity::Critical
    } else {
        Severity::Warning
    };
    let advice = "It is blocked, or retries a record that it cannot process. Look at its log or take a \
        thread dump, and at the record that is next.";
    let finding = Finding::new(Code::Stalled, severity, evidence(silences), advice);
    Some(finding.with_command(&["peek", "--topic", &longest.rows[0].tp.to_string()]))
}

fn inconclusive(silences: &[Silence]) -> Option<Finding> {
    let slowest = silences
        .iter()
        .map(|silence| silence.interval)
        .max_by_key(|interval| interval.limit())?;
    let may_hide_worse = silences
        .iter()
        .any(|silence| !silence.interval.explains(silence.length));
    Some(Finding {
        may_hide_worse,
        ..undecided(evidence(silences), slowest)
    })
}

fn undecided(evidence: String, interval: CommitInterval) -> Finding {
    let window = interval.window_to_try();
    let advice = format!(
        "That is too short to tell a slow committer from a stuck one. Try --window {window}."
    );
    let finding = Finding::new(Code::Inconclusive, Severity::Info, evidence, advice);
    Finding {
        may_hide_worse: true,
        ..finding.with_command(&["diagnose", "--window", &window])
    }
}

/// Partitions have no owner during a rebalance, or until the members have noticed that they are new.
fn unowned(subject: &ObservedGroup) -> Option<Finding> {
    let is_orphan =
        |row: &&LagRow| row.owner.is_none() && has_waited(subject, row) && !subject.moved(&row.tp);
    let places = first_few(subject.current_rows().filter(is_orphan).map(|row| &row.tp));
    (!places.is_empty() && !subject.group.has_unknown_owners()).then(|| {
        let evidence =
            format!("Records waited on {places}, which no member owned at the end of the window.");
        let advice =
            "That is usual during a rebalance. If it lasts, check the members' subscriptions.";
        let finding = Finding::new(Code::Inconclusive, Severity::Info, evidence, advice);
        Finding {
            may_hide_worse: true,
            ..finding.with_command(&["members", "--verbose"])
        }
    })
}

fn no_consumers(subject: &ObservedGroup) -> Option<Finding> {
    let group = subject.group;
    // Consumers that assign partitions by hand show only by their commits.
    if group.simple && group.commits.keys().any(|tp| subject.moved(tp)) {
        return None;
    }
    let backlog = &subject.observation.backlog;
    let silence = subject
        .commit_history()
        .and_then(|history| Some(elapsed(history.last_commit?, backlog.read_at)));
    let interval = CommitInterval::of(subject, group.commits.keys());
    if let Some(silence) = silence
        .filter(|&silence| group.simple && interval.0.is_some() && silence < interval.limit())
    {
        let evidence = format!(
            "The group has no members, as when consumers assign partitions by hand, and last committed {} \
             ago{}.",
            show_age(silence),
            interval.remark()
        );
        return Some(Finding {
            may_hide_worse: !interval.explains(silence),
            ..undecided(evidence, interval)
        });
    }
    let lag = subject.backlog_of(subject.rows());
    let waiting = if lag > 0 {
        format!(", and {} to read", counted(lag, "offset"))
    } else {
        String::new()
    };
    let last_commit =
        silence.map(|silence| format!(" Its last commit was {} ago.", show_age(silence)));
    let evidence = format!(
        "The group has no members{waiting}.{}",
        last_commit.unwrap_or_default()
    );
    let by_hand = " If they assign partitions by hand and seldom commit, try a longer --window.";
    let advice = format!(
        "Start its consumers. An inactive group loses its offsets after offsets.retention.minutes, 7 days \
         by default.{}",
        if group.simple { by_hand } else { "" }
    );
    let severity = if lag > 0 {
        Severity::Critical
    } else {
        Severity::Warning
    };
    Some(Finding::new(Code::NoConsumers, severity, evidence, advice).with_command(&["timeline"]))
}
