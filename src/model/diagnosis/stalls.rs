//! Records that wait at a commit which does not move. Each partition is judged by itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{Assignment, ObservedGroup, Partition, briefly, total_backlog};
use super::pace::{LONG_STALL, Pace, SHORTEST_STALL};
use crate::model::cluster::names::{TopicPartition, counted, first_few};
use crate::model::group::Member;
use crate::model::time::show_age;

/// With fewer offsets produced in the window, their rate is a guess.
const ENOUGH_FOR_A_RATE: i64 = 20;
const OWNERS_SHOWN: usize = 3;

/// What the owner of a waiting partition is doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OwnerState {
    /// It is a static member that has told the coordinator that it closed.
    Left,
    /// It is a static member that commits nothing, so it may have been stopped.
    MaybeGone,
    Silent,
    /// It is reading newer records on other partitions.
    PassingOver,
    /// It is reading records that are as old on other partitions. A consumer that is behind works
    /// through what it has fetched of one partition before it turns to the next.
    Backlogged,
    /// The group has members, and none of them is assigned the partition.
    Unassigned,
    /// The members of a share group acknowledge records one by one.
    Sharing,
}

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
        findings.push(inconclusive(observed, &waits));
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

impl Wait<'_, '_> {
    fn sentence(&self, observed: &ObservedGroup) -> String {
        let mut partitions: Vec<_> = self.partitions.iter().map(|p| p.tp()).collect();
        partitions.sort();
        let waited = format!(
            "Records have waited {} on {}, with a lag of {}{}.",
            show_age(self.length),
            first_few(partitions),
            total_backlog(self.partitions.iter().copied()),
            self.pace.remark()
        );
        let Some(owner) = self.owner else {
            return match self.owner_state {
                OwnerState::Unassigned => format!("{waited} No member is assigned there."),
                OwnerState::Sharing => format!("{waited} The start offset has not moved."),
                _ => format!("{waited} The commit has not moved."),
            };
        };
        let doing = match self.owner_state {
            OwnerState::Left => "has closed",
            OwnerState::PassingOver => "is getting on with its other partitions",
            OwnerState::Backlogged => "is behind on its other partitions too",
            _ => "has not moved the commit",
        };
        format!("{waited} The owner, {}, {doing}.", observed.name_of(owner))
    }
}

fn evidence(observed: &ObservedGroup, waits: &[Wait]) -> String {
    let mut sentences: Vec<_> = waits
        .iter()
        .take(OWNERS_SHOWN)
        .map(|wait| wait.sentence(observed))
        .collect();
    if waits.len() > OWNERS_SHOWN {
        let others = counted(waits.len() - OWNERS_SHOWN, "other member");
        sentences.push(format!("The same goes for {others}."));
    }
    sentences.join(" ")
}

fn summary(waits: &[Wait]) -> String {
    let partitions = waits.iter().flat_map(|wait| &wait.partitions);
    let partitions: Vec<_> = partitions.map(|partition| partition.tp()).collect();
    let length = show_age(waits[0].length);
    let members = counted(waits.len(), "static member");
    match waits[0].owner_state {
        OwnerState::Left => format!("{members}, closed, for {length}"),
        OwnerState::MaybeGone => format!("{members}, maybe gone, for {length}"),
        _ => format!("{}, for {length}", briefly(partitions.into_iter())),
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
    let is_certain = !rests_at_one && longest.owner_state != OwnerState::Backlogged;
    let severity = Severity::critical_if(is_certain && longest.length >= LONG_STALL);
    let mut finding = Finding::new(Code::Stalled, severity, summary(waits))
        .seen(evidence(observed, waits))
        .run(&["peek", "--topic", &longest.partitions[0].tp().to_string()]);
    if rests_at_one {
        finding.summary = format!("lag of exactly 1, on {}", finding.summary);
        finding = finding.next(
            "A lag that rests at exactly 1 is also what a client leaves that commits the last offset \
             it read instead of the next one; then nothing is waiting, and its code needs a + 1.",
        );
    }
    match longest.owner_state {
        OwnerState::Left | OwnerState::MaybeGone => advise_on_static_members(finding, waits),
        OwnerState::Silent if observed.commit_history().is_none() => {
            finding.next(BLOCKED).next(format!(
                "A consumer that is behind and seldom commits looks the same; --window {} tells them apart.",
                Pace::default().window_to_try()
            ))
        }
        OwnerState::Silent => finding.next(BLOCKED),
        OwnerState::PassingOver => finding.next(
            "The consumer is alive, so it has paused the partition or keeps retrying one record. \
             Look at the record that is next, and for its offset in the consumer's log.",
        ),
        OwnerState::Backlogged => finding.next(
            "The partition is paused, or has waited this long for its turn. If its commit moves \
             later, lower max.partition.fetch.bytes so that turns are shorter, and add capacity.",
        ),
        OwnerState::Unassigned => finding
            .next("Check the members' subscriptions and their assignor. A consumer notices new partitions only every metadata.max.age.ms.")
            .run(&["members", "--verbose"]),
        OwnerState::Sharing => finding.next(
            "A member keeps renewing its lock on the record that is next, or the members have \
             stopped polling. Look at that record and at their logs.",
        ),
    }
}

const BLOCKED: &str = "The consumer is blocked, or retries a record that it cannot process. Look at \
    its log or take a thread dump, and at the record that is next.";

fn advise_on_static_members(finding: Finding, waits: &[Wait]) -> Finding {
    let state = if waits[0].owner_state == OwnerState::Left {
        "A static member keeps its partitions until its session ends."
    } else {
        "A static member that was stopped keeps its partitions until its session ends, so the owner may \
         be gone. If it is running, it is blocked: take a thread dump."
    };
    let finding = finding.next(state);
    let mut command = vec!["evict"];
    for owner in waits.iter().filter_map(|wait| wait.owner) {
        if let Some(instance_id) = &owner.instance_id
            && owner.can_be_evicted()
        {
            command.extend(["--member", instance_id]);
        }
    }
    if command.len() == 1 {
        return finding.next("Start the stopped ones again.");
    }
    finding
        .next("Start the stopped ones again, or evict them so that other members take over.")
        .run(&command)
}

fn inconclusive(observed: &ObservedGroup, waits: &[Wait]) -> Finding {
    let paces = waits.iter().map(|wait| wait.pace);
    let slowest = paces.max_by_key(|pace| pace.limit()).unwrap_or_default();
    let window = slowest.window_to_try();
    let mut finding = Finding::inconclusive(summary(waits)).seen(evidence(observed, waits));
    finding.may_hide_worse = waits.iter().any(|wait| !wait.pace.explains(wait.length));
    match waits[0].owner_state {
        OwnerState::Unassigned => finding
            .next("That is usual during a rebalance. If it lasts, check the members' subscriptions.")
            .run(&["members", "--verbose"]),
        OwnerState::Backlogged => finding
            .next("They are probably waiting for their turn, since a consumer finishes what it has fetched of one partition first.")
            .run(&["watch"]),
        OwnerState::Sharing => finding
            .next("A member may hold a record for group.share.record.lock.duration.ms at each delivery.")
            .run(&["watch"]),
        owner_state => {
            let may_be_gone = owner_state == OwnerState::MaybeGone && finding.may_hide_worse;
            let finding = finding
                .next(format!(
                    "That is too short to tell a slow committer from a stuck one. Try --window {window}."
                ))
                .run(&["diagnose", "--window", &window]);
            if may_be_gone || owner_state == OwnerState::Left {
                return advise_on_static_members(finding, waits);
            }
            finding
        }
    }
}
