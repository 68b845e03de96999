//! Members that come and go.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::evidence::{ChurnSign, Evidence, Rebalancing, RepeatLeaver};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::ObservedGroup;
use super::pace::{LONG_STALL, Pace};
use crate::model::group::{GroupType, Member};
use crate::model::history::{History, MemberMetadata};
use crate::model::time::elapsed;

/// Leaving this often is a sign of trouble. Two deployments in an hour make each client leave twice.
const REPEATEDLY: usize = 3;
/// A storm is taken to be over after this long, or after three of its cycles if that is longer.
const CALM: Duration = Duration::from_mins(15);
/// An ordinary rebalance can fill a window shorter than this.
const TIME_TO_SETTLE: Duration = Duration::from_secs(5);

/// How bad the coming and going is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Churn {
    /// A deployment would look like this.
    Slight,
    /// There was a storm a short while ago.
    Recent,
    /// A storm goes on, and accounts for the group's lag.
    Storm,
}

struct Sign {
    churn: Churn,
    evidence: ChurnSign,
}

pub fn rebalancing(observed: &ObservedGroup, findings: &mut Findings) {
    // The members of a share group go on reading while others come and go.
    if observed.group.is_share() {
        return;
    }
    let signs = [
        recorded_churn(observed),
        sampled_churn(observed),
        unsettled(observed),
    ];
    let signs: Vec<_> = signs.into_iter().flatten().collect();
    let Some(churn) = signs.iter().map(|sign| sign.churn).max() else {
        return;
    };
    let mut severity = Severity::warning_if(churn > Churn::Slight);
    let mut without_progress = None;
    if churn == Churn::Storm {
        findings.is_in_storm = true;
        explain_by_storm(observed, findings);
        if let Some(wait) = time_without_progress(observed)
            && wait >= Pace::of_group(observed).limit()
        {
            severity = Severity::critical_if(wait >= LONG_STALL);
            without_progress = Some(wait);
        }
    }
    let rebalancing = Rebalancing {
        worst: signs.iter().take_while(|sign| sign.churn < churn).count(),
        signs: signs.into_iter().map(|sign| sign.evidence).collect(),
        without_progress,
    };
    let mut finding = Finding::new(severity, Evidence::Rebalancing(rebalancing));
    // Without a history, one departure may be a deployment or one cycle of a slow storm.
    finding.may_hide_worse = severity == Severity::Info
        && observed.current_history().is_none()
        && observed.sampled.departures > 0;
    findings.push(finding);
}

/// A storm does not explain a partition that stands still while its owner, which has outlasted the
/// window, moves others.
fn explain_by_storm(observed: &ObservedGroup, findings: &mut Findings) {
    for assignment in observed.assignments() {
        let joined_at = &observed.sampled.joined_at;
        let is_working = assignment
            .owner
            .is_some_and(|owner| !joined_at.contains_key(&owner.id))
            && assignment
                .partitions
                .iter()
                .any(|partition| partition.moved);
        for partition in assignment.partitions {
            if partition.moved || !is_working {
                findings.explain(partition);
            }
        }
    }
}

/// Returns for how long the group has had a record to read and has moved no commit.
fn time_without_progress(observed: &ObservedGroup) -> Option<Duration> {
    let history = observed.commit_history()?;
    let (first_rebalance, _) = history.rebalances().next()?;
    let moves = history.commits.values().map(|commits| commits.moved_at);
    let since = moves.fold(first_rebalance, Timestamp::max);
    let ages = observed
        .partitions
        .iter()
        .filter_map(|partition| partition.age);
    Some(observed.ago(since).min(ages.max()?))
}

/// How often one client has left, under all the member ids that it has had.
#[derive(Clone, Copy)]
struct Departures<'a> {
    member: &'a MemberMetadata,
    departures: usize,
    first_left: Timestamp,
    last_left: Timestamp,
}

/// Finds the client that left most often. A member that joins is taken for the last to leave with its
/// client id and host, so that a rolling restart of clients that share those counts once for each.
fn most_frequent_leaver(history: &History) -> Option<Departures<'_>> {
    let mut away = HashMap::<_, Vec<Departures>>::new();
    let mut back = HashMap::<_, Departures>::new();
    let mut worst: Option<Departures> = None;
    for (time, rebalance) in history.rebalances() {
        for member in &rebalance.left {
            let so_far = back.remove(&member.consumer_id);
            let (departures, first_left) = so_far.map_or((1, time), |client| {
                (client.departures + 1, client.first_left)
            });
            let client = Departures {
                member,
                departures,
                first_left,
                last_left: time,
            };
            worst = worst
                .into_iter()
                .chain([client])
                .max_by_key(|client| client.departures);
            away.entry((&member.client_id, &member.host))
                .or_default()
                .push(client);
        }
        for member in &rebalance.joined {
            let client = away
                .get_mut(&(&member.client_id, &member.host))
                .and_then(Vec::pop);
            back.extend(client.map(|client| (&member.consumer_id, client)));
        }
    }
    worst
}

fn recorded_churn(observed: &ObservedGroup) -> Option<Sign> {
    let history = observed.history?;
    let client = most_frequent_leaver(history)?;
    let mut rebalances = 0;
    let mut departures = 0;
    let mut most_members = None;
    let mut departure_times = Vec::new();
    for (time, rebalance) in history.rebalances() {
        rebalances += 1;
        departures += rebalance.left.len();
        most_members = most_members.max(rebalance.member_count);
        if !rebalance.left.is_empty() {
            departure_times.push(time);
        }
    }
    // Clients that crash and come back on other hosts cannot be followed one by one.
    let is_replaced_often = most_members.is_some_and(|most| departures >= REPEATEDLY * most.max(2));
    if client.departures < 2 && !is_replaced_often {
        return None;
    }

    let last_departure = *departure_times.last()?;
    let mut cycle = elapsed(departure_times[0], last_departure) / departure_times.len() as u32;
    let mut repeat_leaver = None;
    if client.departures > 1 {
        cycle = elapsed(client.first_left, client.last_left) / (client.departures - 1) as u32;
        repeat_leaver = Some(RepeatLeaver {
            member: client.member.clone(),
            departures: client.departures,
            cycle,
            since_last: observed.ago(client.last_left),
        });
    }
    let quiet = observed.ago(last_departure);
    let churn = if client.departures < REPEATEDLY && !is_replaced_often {
        Churn::Slight
    } else if quiet <= cycle * 2 + TIME_TO_SETTLE {
        Churn::Storm
    } else if quiet < CALM.max(cycle * 3) {
        Churn::Recent
    } else {
        Churn::Slight
    };
    Some(Sign {
        churn,
        evidence: ChurnSign::Recorded {
            rebalances,
            departures,
            repeat_leaver,
        },
    })
}

/// A deployment replaces each member once. In a storm, a member that has just joined leaves again,
/// or one leaves while the records that it failed on go on waiting.
fn sampled_churn(observed: &ObservedGroup) -> Option<Sign> {
    let sampled = observed.sampled;
    if sampled.kept_its_members() {
        return None;
    }
    let is_repeating = sampled.brief_stays >= 1 && sampled.departures >= 2;
    let limit = Pace::default().limit();
    let partitions = || observed.partitions.iter();
    let is_stuck = observed.current_history().is_none()
        && sampled.departures >= 1
        && !partitions().any(|partition| partition.moved)
        && partitions().any(|partition| partition.has_waited && partition.age >= Some(limit));
    Some(Sign {
        churn: if is_repeating || is_stuck {
            Churn::Storm
        } else {
            Churn::Slight
        },
        evidence: ChurnSign::Sampled {
            joins: sampled.joins,
            departures: sampled.departures,
            window: observed.window(),
        },
    })
}

fn unsettled(observed: &ObservedGroup) -> Option<Sign> {
    let state = observed.group.state;
    // A KIP-848 group reconciles for as long as a static member is away, which is a stall.
    if !state.is_rebalancing() || observed.group.members.iter().any(Member::has_left) {
        return None;
    }
    let sampled = observed.sampled;
    let mut sign = Sign {
        churn: Churn::Slight,
        evidence: ChurnSign::RebalancingNow(state),
    };
    if sampled.was_always_rebalancing {
        let window = observed.window();
        sign.evidence = ChurnSign::NeverSettled { state, window };
        // A large group reconciles all through a rolling deployment, and reads on meanwhile.
        let is_deploying = !sampled.kept_its_members()
            && observed.partitions.iter().any(|partition| partition.moved);
        if window >= TIME_TO_SETTLE && !is_deploying {
            sign.churn = Churn::Storm;
        }
    }
    Some(sign)
}

pub fn eager_assignor(observed: &ObservedGroup, findings: &mut Findings) {
    let group = observed.group;
    // A member that is alone has nobody to give its partitions to.
    if group.members.len() < 2 || !matches!(group.group_type, Some(GroupType::Classic) | None) {
        return;
    }
    let Some(assignor @ ("range" | "roundrobin" | "sticky")) = observed.sampled.assignor.as_deref()
    else {
        return;
    };
    let evidence = Evidence::EagerAssignor(assignor.into());
    findings.push(Finding::new(Severity::Info, evidence));
}
