//! Groups without members: stopped ones, jobs between runs, and consumers that never join.

use std::time::Duration;

use jiff::Timestamp;

use super::evidence::{Evidence, Schedule, Silence, Stopped};
use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition, total_backlog};
use super::pace::{Pace, SHORTEST_STALL};
use crate::model::history::{CommitHistory, Run};
use crate::model::lag::Status;
use crate::model::time::elapsed;

/// Commits that are closer together than this are one operation of a tool, or a burst.
const SHORTEST_COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// Kafka does not record why members leave. A job differs from a consumer that crashes or is
/// evicted in that it reads all that it finds, and then stays away for a while.
pub fn schedule(observed: &ObservedGroup) -> Option<Schedule> {
    let runs = &observed.current_history()?.runs;
    let mut breaks = Vec::new();
    for (run, next) in runs.iter().zip(runs.iter().skip(1)) {
        let pause = elapsed(run.ended?, next.began);
        if is_break_of_a_job(run, pause) {
            breaks.push(pause);
        }
    }
    let mut finished = runs.iter().rev().filter(|run| run.ended.is_some());
    let last = finished.next()?;
    finished.next()?;
    if breaks.len() * 2 < runs.len() {
        return None;
    }
    let since_start = observed.ago(last.began);
    let was_drained = |partition: &Partition| match partition.age {
        Some(age) => age <= since_start,
        None => partition.backlog <= 1,
    };
    if !observed.partitions.iter().all(was_drained) {
        return None;
    }
    let longest_break = breaks.into_iter().max()?;
    let current = runs.back()?;
    if current.ended.is_none() && observed.ago(current.began) > longest_break * 2 {
        return None;
    }
    Some(Schedule {
        longest_break,
        current_break: current
            .ended
            .map_or(Duration::ZERO, |end| observed.ago(end)),
    })
}

fn is_overdue(schedule: Schedule) -> bool {
    schedule.current_break > schedule.longest_break * 3 / 2 + SHORTEST_STALL
}

fn is_break_of_a_job(run: &Run, pause: Duration) -> bool {
    let length = elapsed(run.began, run.ended.unwrap_or(run.began));
    let may_be_eviction = run.max_poll_interval.is_some_and(|limit| length >= limit);
    if may_be_eviction {
        pause >= length * 2
    } else {
        pause >= SHORTEST_COMMIT_INTERVAL.max(length / 2)
    }
}

pub fn no_consumers(observed: &ObservedGroup, schedule: Option<Schedule>, findings: &mut Findings) {
    let group = observed.group;
    if !group.state.is_memberless() || findings.is_in_storm {
        return;
    }
    let mut partitions: Vec<_> = observed.partitions.iter().collect();
    if observed.uses_manual_assignment {
        // Such consumers show only by their commits. If those do not move, that is a stall.
        let now = observed.observation.backlog.read_at;
        let is_committing = |tp| {
            let history = observed.commits_on(tp);
            observed.sampled.has_moved(tp)
                || history.is_some_and(|commits| commits.is_being_repeated(now))
        };
        if group.commits.keys().any(is_committing) {
            return;
        }
        // They have nothing to commit while a transaction holds them back.
        partitions.retain(|partition| !findings.explains(partition));
        if findings.has(Code::OpenTransaction) && total_backlog(partitions.iter().copied()) == 0 {
            return;
        }
    }
    let lag = total_backlog(partitions.iter().copied());
    let finding = match schedule {
        Some(schedule) if !is_overdue(schedule) => {
            Finding::new(Severity::Info, Evidence::BetweenRuns { schedule, lag })
        }
        _ if lag == 0 => stopped(observed, schedule, lag),
        _ => just_left(observed)
            .or_else(|| slow_manual_consumer(observed))
            .unwrap_or_else(|| stopped(observed, schedule, lag)),
    };
    findings.push(finding);
    for partition in partitions {
        // Whoever starts the consumers still needs to hear of a partition without a commit.
        if partition.row.status() != Status::NoCommit {
            findings.explain(partition);
        }
    }
}

/// A restart of a group's only consumer leaves it Empty for a moment.
fn just_left(observed: &ObservedGroup) -> Option<Finding> {
    let window = &observed.observation.window;
    let away = window.since(observed.sampled.last_with_members?);
    if away >= SHORTEST_STALL || stopped_for(observed) >= SHORTEST_STALL * 2 {
        return None;
    }
    Some(Finding::new(
        Severity::Info,
        Evidence::LastMemberJustLeft(away),
    ))
}

/// Flink commits only at checkpoints, which may be minutes apart.
fn slow_manual_consumer(observed: &ObservedGroup) -> Option<Finding> {
    if !observed.uses_manual_assignment {
        return None;
    }
    let mut pace = Pace::of_group(observed);
    let silence = match observed.commit_history() {
        Some(history) => {
            if pace.usual_pause.is_none() {
                let histories = observed.partitions.iter().filter_map(|p| p.history);
                let pause = histories.filter_map(CommitHistory::latest_pause).min()?;
                if pause < SHORTEST_COMMIT_INTERVAL || pause > pace.limit() {
                    return None;
                }
                pace.usual_pause = Some(pause);
            }
            Silence::SinceLastCommit(observed.ago(history.last_commit?))
        }
        None => Silence::SinceOldestUnreadRecord(oldest_record(observed)?),
    };
    if silence.length() >= pace.limit() {
        return None;
    }
    let evidence = Evidence::SilentManualConsumer { silence, pace };
    let mut finding = Finding::new(Severity::Info, evidence);
    finding.may_hide_worse = !pace.explains(silence.length());
    Some(finding)
}

fn stopped(observed: &ObservedGroup, schedule: Option<Schedule>, lag: i64) -> Finding {
    let severity = if lag > 0 {
        Severity::Critical
    } else {
        Severity::Info
    };
    let stopped = Stopped {
        lag,
        since_commit: since_last_commit(observed),
        evicted_after: eviction_limit(observed),
        schedule,
    };
    Finding::new(severity, Evidence::Stopped(stopped))
}

fn since_last_commit(observed: &ObservedGroup) -> Option<Duration> {
    Some(observed.ago(observed.commit_history()?.last_commit?))
}

/// A blocked consumer is evicted after max.poll.interval.ms, and its process lives on. Returns that
/// setting if the group's last member left that way.
fn eviction_limit(observed: &ObservedGroup) -> Option<Duration> {
    let history = observed.commit_history()?;
    let run = history.runs.back()?;
    let ended = run.ended?;
    let limit = run.max_poll_interval?;
    let behind_at_end = oldest_record(observed)?.saturating_sub(observed.ago(ended));
    let moves = history.commits.values().map(|commits| commits.moved_at);
    let last_move = moves.fold(run.began, Timestamp::max);
    let stood_still = behind_at_end.min(elapsed(last_move, ended));
    // The last auto-commit follows the last poll by a few seconds.
    if stood_still >= limit * 3 / 4 {
        Some(limit)
    } else {
        None
    }
}

fn oldest_record(observed: &ObservedGroup) -> Option<Duration> {
    let committed = observed
        .partitions
        .iter()
        .filter(|p| p.row.commit.is_some());
    committed.filter_map(|partition| partition.age).max()
}

/// A tool may have committed for a group long after its consumers stopped, so the age of its oldest
/// unread record counts too.
pub fn stopped_for(observed: &ObservedGroup) -> Duration {
    since_last_commit(observed)
        .max(oldest_record(observed))
        .unwrap_or_default()
}
