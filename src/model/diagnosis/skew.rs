//! Work that is spread unevenly over partitions or members.

use std::cmp::Reverse;

use super::capacity::{Load, Loads, total_rates};
use super::evidence::{Evidence, Fraction, HotPartition, LaggingMember, Period, UnevenAssignment};
use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition, SIGNIFICANT, total_backlog};
use crate::model::group::State;

/// A partition with this share of its topic's traffic is worth a remark even without lag.
const REMARKABLE_SHARE: f64 = 0.3;
/// A hot partition has this many times its fair share, since a third is nothing special among three.
const WELL_ABOVE: f64 = 1.5;
const HOT_PARTITIONS_SHOWN: usize = 3;
/// The share of the lag that a few members must hold to be said to carry it.
const MOST: f64 = 0.8;

/// A partition that takes well above its fair share of its topic's traffic.
struct BusyPartition<'p, 'a> {
    partition: &'p Partition<'a>,
    traffic: Fraction,
    period: Period,
    partitions_in_topic: usize,
    causes_lag: bool,
}

/// A lag that gathers on one partition is no sign of a hot key unless the traffic does too.
pub fn hot_partitions(observed: &ObservedGroup, loads: &Loads, findings: &mut Findings) {
    if observed.group.is_share() {
        return;
    }
    let mut busy = Vec::new();
    for topic in observed
        .partitions
        .chunk_by(|a, b| a.tp().topic == b.tp().topic)
    {
        busy.extend(busy_partitions(observed, topic, loads));
    }
    // A stalled partition is not hot as well. An inactive group's traffic is still worth knowing.
    if !findings.has(Code::NoConsumers) {
        busy.retain(|busy| !findings.explains(busy.partition));
    }
    busy.sort_by_key(|busy| Reverse((busy.causes_lag, busy.partition.backlog)));

    let total = total_backlog(&observed.partitions);
    for busy in busy.into_iter().take(HOT_PARTITIONS_SHOWN) {
        let partition = busy.partition;
        let mut hot = HotPartition {
            tp: partition.tp().clone(),
            traffic: busy.traffic,
            period: busy.period,
            partitions_in_topic: busy.partitions_in_topic,
            lag: None,
            owner: partition.row.owner.cloned(),
            rates: None,
        };
        if partition.lag_matters {
            hot.lag = Some(Fraction {
                part: partition.backlog,
                whole: total,
            });
        }
        if busy.causes_lag {
            let load = &loads[&partition.owner_id()];
            hot.rates = total_rates(&[load]);
            explain(load, findings);
        }
        let severity = Severity::warning_if(busy.causes_lag);
        findings.push(Finding::new(severity, Evidence::HotPartition(hot.into())));
    }
}

fn explain(load: &Load, findings: &mut Findings) {
    for partition in &load.partitions {
        findings.explain(partition);
    }
}

fn is_well_above_fair(part: i64, whole: i64, among: usize) -> bool {
    whole >= SIGNIFICANT && part as f64 * among as f64 > whole as f64 * WELL_ABOVE
}

fn busy_partitions<'p, 'a>(
    observed: &ObservedGroup,
    topic: &'p [Partition<'a>],
    loads: &Loads,
) -> Vec<BusyPartition<'p, 'a>> {
    let in_the_hour =
        |partition: &Partition| observed.observation.traffic.get(partition.tp())?.ok();
    let hour_total: Option<i64> = topic.iter().map(in_the_hour).sum();
    let window_total: i64 = topic.iter().map(|partition| partition.produced).sum();
    let topic_lag = total_backlog(topic);
    let lagging = topic
        .iter()
        .filter(|partition| partition.lag_matters)
        .count();

    let mut busy = Vec::new();
    for partition in topic {
        // A key that turned hot minutes ago stands out only in the window.
        let (part, whole, period) = if let (Some(part), Some(whole)) =
            (in_the_hour(partition), hour_total)
            && is_well_above_fair(part, whole, topic.len())
        {
            (part, whole, Period::LastHour)
        } else if is_well_above_fair(partition.produced, window_total, topic.len()) {
            (partition.produced, window_total, Period::Window)
        } else {
            continue;
        };
        let mut causes_lag = false;
        if let Some(load) = loads.get(&partition.owner_id()) {
            // If most of the other members' partitions lag as well, the whole group is too slow.
            let is_of_topic = |other: &&&Partition| other.tp().topic == partition.tp().topic;
            let own: Vec<_> = load.partitions.iter().filter(is_of_topic).collect();
            let lagging_elsewhere = lagging - own.iter().filter(|own| own.lag_matters).count();
            let holds_most = partition.backlog as f64 >= topic_lag as f64 * MOST;
            causes_lag = partition.lag_matters
                && !load.recovers_soon()
                && is_well_above_fair(partition.backlog, topic_lag, topic.len())
                && (holds_most || lagging_elsewhere * 2 <= topic.len() - own.len());
        }
        if causes_lag || part as f64 > whole as f64 * REMARKABLE_SHARE {
            busy.push(BusyPartition {
                partition,
                traffic: Fraction { part, whole },
                period,
                partitions_in_topic: topic.len(),
                causes_lag,
            });
        }
    }
    busy
}

pub fn uneven_assignment(observed: &ObservedGroup, loads: &Loads, findings: &mut Findings) {
    if loads.is_empty() || observed.has_no_owners() {
        return;
    }
    let unexplained: Vec<_> = observed
        .partitions
        .iter()
        .filter(|p| !findings.explains(p))
        .collect();
    let total = total_backlog(unexplained.iter().copied());
    let mut owners: Vec<_> = unexplained.iter().filter_map(|p| p.owner_id()).collect();
    owners.sort_unstable();
    owners.dedup();

    let mut lagging_members: Vec<_> = loads.values().collect();
    lagging_members.retain(|load| {
        let first = load.partitions[0];
        first.row.owner.is_some()
            && load.advances
            && !load.recovers_soon()
            && !findings.explains(first)
    });
    lagging_members.sort_by_key(|load| Reverse(load.lag));
    lagging_members.truncate((owners.len() / 3).max(1));
    let carried = lagging_members
        .iter()
        .map(|load| load.lag)
        .fold(0, i64::saturating_add);
    if owners.len() < 2 || lagging_members.is_empty() || (carried as f64) < total as f64 * MOST {
        return;
    }
    // No assignment can split the only partition of a topic.
    let partitions = lagging_members.iter().flat_map(|load| &load.partitions);
    if let Some(heaviest) = partitions.max_by_key(|partition| partition.backlog)
        && heaviest.backlog as f64 >= total as f64 * MOST
        && unexplained
            .iter()
            .filter(|other| other.tp().topic == heaviest.tp().topic)
            .count()
            == 1
    {
        return;
    }

    let owned: usize = lagging_members
        .iter()
        .map(|load| load.partitions.len())
        .sum();
    let each_of_theirs = owned as f64 / lagging_members.len() as f64;
    let each_of_others =
        (unexplained.len() - owned) as f64 / (owners.len() - lagging_members.len()) as f64;
    let each = lagging_members.iter().filter_map(|load| {
        Some(LaggingMember {
            member: load.partitions[0].row.owner?.clone(),
            lag: load.lag,
            partitions: load.partitions.len(),
        })
    });
    let evidence = Evidence::UnevenAssignment(UnevenAssignment {
        lagging_members: each.collect(),
        lag: Fraction {
            part: carried,
            whole: total,
        },
        members: owners.len(),
        partitions: unexplained.len(),
        lagging_own_more: each_of_theirs > each_of_others,
        rates: total_rates(&lagging_members),
    });
    findings.push(Finding::new(Severity::Warning, evidence));
    for load in lagging_members {
        explain(load, findings);
    }
}

pub fn idle_members(observed: &ObservedGroup, loads: &Loads, findings: &mut Findings) {
    let group = observed.group;
    if group.state != State::Stable || group.is_share() || group.has_unknown_owners() {
        return;
    }
    let members = &group.members;
    let idle = members
        .iter()
        .filter(|member| member.assignment.is_empty())
        .count();
    if idle == 0 || idle == members.len() {
        return;
    }
    // Standbys are a mistake only where more capacity is needed.
    let is_needed = |load: &Load| {
        let is_explained = findings.explains(load.partitions[0]);
        (load.advances || is_explained) && load.catches_up_in().is_none()
    };
    let severity = Severity::warning_if(loads.values().any(is_needed));
    let evidence = Evidence::IdleMembers {
        idle,
        members: members.len(),
        partitions: members.iter().map(|member| member.assignment.len()).sum(),
    };
    findings.push(Finding::new(severity, evidence));
}
