//! Records that wait at a commit which does not move. Each partition is judged by itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::evidence::{Evidence, OwnerState, OwnerWait, Stall, Waits};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::{
    Assignment, ObservedGroup, Partition, topic_partitions, total_backlog,
};
use super::pace::{LONG_STALL, Pace, SHORTEST_STALL};
use crate::model::cluster::names::TopicPartition;
use crate::model::group::Member;

/// With fewer offsets produced in the window, their rate is a guess.
const ENOUGH_FOR_A_RATE: i64 = 20;

/// The partitions of one owner on which records have waited throughout the window.
struct Wait<'p, 'a> {
    owner: Option<&'a Member>,
    owner_state: OwnerState,
    /// The one that has waited longest is first.
    partitions: Vec<&'p Partition<'a>>,
    length: Duration,
    pace: Pace,
    is_stall: bool,
}

pub fn stalls(observed: &ObservedGroup, findings: &mut Findings) {
    if observed.group.has_unknown_owners() {
        return;
    }
    let group_pace = Pace::of_group(observed);
    let mut stalls = BTreeMap::<_, Vec<_>>::new();
    let mut undecided = BTreeMap::<_, Vec<_>>::new();
    for assignment in observed.assignments() {
        for wait in waits(observed, &assignment, group_pace, findings) {
            if wait.is_stall {
                stalls.entry(wait.owner_state).or_default().push(wait);
            } else {
                undecided.entry(wait.owner_state).or_default().push(wait);
            }
        }
    }
    for mut waits in stalls.into_values() {
        waits.sort_by_key(|wait| Reverse(wait.length));
        for partition in waits.iter().flat_map(|wait| &wait.partitions) {
            findings.explain(partition);
        }
        findings.push(stalled(observed, &waits));
    }
    for mut waits in undecided.into_values() {
        waits.sort_by_key(|wait| Reverse(wait.length));
        findings.push(inconclusive(&waits));
    }
}

fn waits<'p, 'a>(
    observed: &ObservedGroup,
    assignment: &Assignment<'p, 'a>,
    group_pace: Pace,
    findings: &Findings,
) -> Vec<Wait<'p, 'a>> {
    // The owner's other partitions show how it is doing, even those that `--topic` leaves out.
    let owned: Vec<_> = match assignment.owner {
        Some(owner) => owner.assignment.iter().collect(),
        None => observed.group.commits.keys().collect(),
    };
    let mut pace = Pace::of(observed, owned.iter().copied()).or(group_pace);
    if pace.usual_pause.is_none() && owned.iter().any(|tp| observed.sampled.has_moved(tp)) {
        // The owner committed once in the window, and could have moved its other commits then.
        pace.usual_pause = Some(observed.window());
    }
    let work = Work::of(observed, &owned, pace);

    let mut lengths = Vec::new();
    for &partition in &assignment.partitions {
        let is_waiting = partition.has_waited && !partition.moved && partition.row.commit.is_some();
        if is_waiting && !findings.explains(partition) {
            lengths.push((wait_length(observed, partition, pace), partition));
        }
    }
    lengths.sort_by_key(|&(length, _)| Reverse(length));

    let mut waits: Vec<Wait> = Vec::new();
    for (mut length, partition) in lengths {
        let owner_state = owner_state(observed, assignment.owner, &work, length);
        if owner_state == OwnerState::Backlogged && observed.commit_history().is_none() {
            // All of this owner's records are old, so their age says nothing of when it last came by.
            length = length.min(observed.window());
        }
        let is_stall = match owner_state {
            OwnerState::Left => length >= SHORTEST_STALL,
            OwnerState::Backlogged => length >= pace.limit().max(LONG_STALL),
            OwnerState::Unassigned => {
                let sampled = observed.sampled;
                length >= pace.limit() && sampled.was_always_stable && sampled.kept_its_members()
            }
            // A record may be locked five times for 30 s before the broker gives up on it.
            OwnerState::Sharing => length >= LONG_STALL / 2,
            _ => length >= pace.limit(),
        };
        match waits.last_mut() {
            Some(wait) if wait.owner_state == owner_state && wait.is_stall == is_stall => {
                wait.partitions.push(partition);
            }
            _ => waits.push(Wait {
                owner: assignment.owner,
                owner_state,
                partitions: vec![partition],
                length,
                pace,
                is_stall,
            }),
        }
    }
    waits
}

/// What an owner has been doing lately, over all its partitions.
#[derive(Default)]
struct Work {
    advances: bool,
    /// Whether it still sends commits, even if they repeat an offset.
    commits: bool,
    /// How old the next record was, at most, when it last advanced on a partition.
    oldest_record: Duration,
}

impl Work {
    fn of(observed: &ObservedGroup, owned: &[&TopicPartition], pace: Pace) -> Self {
        let is_recent = |ago: Duration| pace.usual_pause.is_some() && ago < pace.limit();
        let mut work = Self::default();
        for tp in owned {
            let history = observed.commits_on(tp);
            work.commits |=
                history.is_some_and(|history| is_recent(observed.ago(history.committed_at)));
            let since_advance = match history.map(|history| observed.ago(history.moved_at)) {
                _ if observed.sampled.has_moved(tp) => Duration::ZERO,
                Some(ago) if is_recent(ago) => ago,
                _ => continue,
            };
            work.advances = true;
            let Some(partition) = observed.partition(tp) else {
                continue;
            };
            let age = match partition.age {
                Some(age) => age.saturating_sub(since_advance),
                None if partition.lag_matters => Duration::MAX,
                None => Duration::ZERO,
            };
            work.oldest_record = work.oldest_record.max(age);
        }
        work
    }
}

fn owner_state(
    observed: &ObservedGroup,
    owner: Option<&Member>,
    work: &Work,
    wait: Duration,
) -> OwnerState {
    if observed.group.is_share() {
        OwnerState::Sharing
    } else if owner.is_none() && !observed.has_no_owners() {
        OwnerState::Unassigned
    } else if owner.is_some_and(Member::has_left) {
        OwnerState::Left
    } else if work.advances && work.oldest_record >= SHORTEST_STALL.max(wait) / 2 {
        OwnerState::Backlogged
    } else if work.advances && wait >= SHORTEST_STALL {
        OwnerState::PassingOver
    } else if !work.advances && !work.commits && owner.is_some_and(is_static) {
        OwnerState::MaybeGone
    } else {
        OwnerState::Silent
    }
}

fn is_static(member: &Member) -> bool {
    member.instance_id.is_some()
}

/// Returns for how long the partition's owner has had its next record to read, without moving the
/// commit.
fn wait_length(observed: &ObservedGroup, partition: &Partition, pace: Pace) -> Duration {
    let watched = observed.window();
    let mut length = watched;
    if let Some(age) = partition.age {
        if let Some(history) = observed.commit_history() {
            let moved_at = partition.history.map(|commits| commits.moved_at);
            length = age.min(observed.ago(moved_at.unwrap_or(history.since)));
        } else if watched >= SHORTEST_STALL || pace.usual_pause.is_some_and(|p| watched >= p * 2) {
            // Without a history only the record's age can tell, once the window has missed a commit.
            length = age.min(time_to_fill(partition, watched));
        }
    }
    let tenure = partition.row.owner.and_then(|owner| observed.tenure(owner));
    length.max(watched).min(tenure.unwrap_or(Duration::MAX))
}

/// Producers may stamp records with the time of an old event. At the rate of the window, the lag
/// cannot have taken much longer than this to build up.
fn time_to_fill(partition: &Partition, window: Duration) -> Duration {
    if partition.produced < ENOUGH_FOR_A_RATE {
        return Duration::MAX;
    }
    let windows = partition.backlog as f64 / partition.produced as f64;
    Duration::try_from_secs_f64(window.as_secs_f64() * windows * 1.5).unwrap_or(Duration::MAX)
}

fn evidence_of(waits: &[Wait]) -> Waits {
    let by_owner = waits.iter().map(|wait| OwnerWait {
        owner: wait.owner.cloned(),
        partitions: topic_partitions(&wait.partitions),
        lag: total_backlog(wait.partitions.iter().copied()),
        length: wait.length,
        pace: wait.pace,
    });
    Waits {
        owner_state: waits[0].owner_state,
        by_owner: by_owner.collect(),
    }
}

/// The waits share their owners' state, and the longest is first.
fn stalled(observed: &ObservedGroup, waits: &[Wait]) -> Finding {
    let longest = &waits[0];
    let mut partitions = waits.iter().flat_map(|wait| &wait.partitions);
    let rests_at_one = partitions.all(|partition| partition.backlog == 1)
        && observed
            .partitions
            .iter()
            .all(|other| other.backlog > 0 || !other.moved);
    // With no commit of the owner seen, in a history or in the window, the wait rests on a record's age
    // alone. That is as high for a member that is behind and commits less than once a window, and the
    // pace of the other members says nothing of a slow one.
    let sure_window = Pace::default().window_to_try();
    let may_be_slow = matches!(
        longest.owner_state,
        OwnerState::Silent | OwnerState::MaybeGone
    ) && observed.commit_history().is_none()
        && observed.window() < sure_window;
    let window_to_confirm = may_be_slow.then_some(sure_window);
    let is_certain = !rests_at_one && longest.owner_state != OwnerState::Backlogged;
    let severity = Severity::critical_if(is_certain && longest.length >= LONG_STALL);
    let stall = Stall {
        waits: evidence_of(waits),
        rests_at_one,
        window_to_confirm,
    };
    Finding::new(severity, Evidence::Stalled(stall))
}

fn inconclusive(waits: &[Wait]) -> Finding {
    let paces = waits.iter().map(|wait| wait.pace);
    let slowest = paces.max_by_key(|pace| pace.limit()).unwrap_or_default();
    let evidence = Evidence::Waiting {
        waits: evidence_of(waits),
        window_to_try: slowest.window_to_try(),
    };
    let mut finding = Finding::new(Severity::Info, evidence);
    finding.may_hide_worse = waits.iter().any(|wait| !wait.pace.explains(wait.length));
    finding
}
