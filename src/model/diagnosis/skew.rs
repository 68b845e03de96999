//! Work that is spread unevenly over partitions or members.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::subject::{ObservedGroup, SIGNIFICANT, percent};
use super::{Code, Finding, Severity};
use crate::model::cluster::names::{counted, first_few};
use crate::model::group::State;
use crate::model::lag::LagRow;

const HOT_SHARE_OF_LAG: f64 = 0.5;
const HOT_SHARE_OF_TRAFFIC: f64 = 0.3;
/// A hot partition has this many times its fair share, since a third is nothing special among three.
const WELL_ABOVE: f64 = 1.5;
/// The share of the lag that a few members must hold to be said to carry it.
const MOST: f64 = 0.8;

struct Load<'a> {
    row: &'a LagRow<'a>,
    lag: i64,
    matters: bool,
}

pub fn findings(subject: &ObservedGroup) -> Vec<Finding> {
    let loads: Vec<_> = subject
        .current_rows()
        .map(|row| Load {
            row,
            lag: subject.backlog(row),
            matters: subject.lag_matters(row),
        })
        .collect();
    let total = loads
        .iter()
        .map(|load| load.lag)
        .fold(0, i64::saturating_add);
    let mut findings = hot_partitions(subject, &loads, total);
    findings.extend(uneven_assignment(subject, &loads, total));
    findings.extend(idle_members(subject, &loads));
    findings
}

fn stands_out(part: i64, whole: i64, among: usize, share: f64) -> bool {
    whole >= SIGNIFICANT && part as f64 > whole as f64 * share.max(WELL_ABOVE / among as f64)
}

fn hot_partitions(subject: &ObservedGroup, loads: &[Load], total_lag: i64) -> Vec<Finding> {
    let traffic = |load: &Load| subject.observation.traffic.get(&load.row.tp)?.ok();
    // Of two partitions that lag alike, one is always just over half.
    let has_no_rival = |lag: i64| {
        loads
            .iter()
            .filter(|other| other.lag as f64 * WELL_ABOVE > lag as f64)
            .count()
            == 1
    };
    let mut findings = Vec::new();
    for topic in loads.chunk_by(|a, b| a.row.tp.topic == b.row.tp.topic) {
        let total_traffic: Option<i64> = topic.iter().map(traffic).sum();
        for load in topic {
            let is_hot = load.matters
                && stands_out(load.lag, total_lag, loads.len(), HOT_SHARE_OF_LAG)
                && has_no_rival(load.lag);
            let of_lag = is_hot.then(|| {
                format!(
                    "holds {} of the lag ({} of {total_lag})",
                    percent(load.lag, total_lag),
                    load.lag
                )
            });
            let of_traffic = traffic(load).zip(total_traffic).and_then(|(part, whole)| {
                stands_out(part, whole, topic.len(), HOT_SHARE_OF_TRAFFIC).then(|| {
                    let (share, fair) = (percent(part, whole), percent(1, topic.len() as i64));
                    format!(
                        "took {share} of the topic's traffic in the last hour, where a fair share is {fair}"
                    )
                })
            });
            let shares = of_lag
                .into_iter()
                .chain(of_traffic)
                .reduce(|lag, traffic| format!("{lag} and {traffic}"));
            findings.extend(shares.map(|shares| hot_partition(load, &shares)));
        }
    }
    findings
}

fn hot_partition(Load { row, matters, .. }: &Load, shares: &str) -> Finding {
    let owner = row
        .owner
        .map(|owner| format!(" Its owner is {owner}."))
        .unwrap_or_default();
    let advice = "More consumers will not help, since one member reads a partition. If a few keys dominate \
        it, spread them with a finer key or a salt; if not, look at its owner and at the record that is \
        next.";
    let severity = if *matters {
        Severity::Warning
    } else {
        Severity::Info
    };
    let finding = Finding::new(
        Code::HotPartition,
        severity,
        format!("{} {shares}.{owner}", row.tp),
        advice,
    );
    Finding {
        partition: Some(row.tp.clone()),
        ..finding.with_command(&["diagnose", "--keys"])
    }
}

fn uneven_assignment(subject: &ObservedGroup, loads: &[Load], total: i64) -> Option<Finding> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for load in loads {
        load.row
            .owner
            .inspect(|owner| by_owner.entry(&owner.id).or_default().push(load));
    }
    let lag_of = |loads: &[&Load]| {
        loads
            .iter()
            .map(|load| load.lag)
            .fold(0, i64::saturating_add)
    };
    let mut owners: Vec<_> = by_owner.into_values().collect();
    owners.sort_by_key(|owned| Reverse(lag_of(owned)));
    let members = subject.group.members.len();
    let few = owners
        .iter()
        .take((members / 3).max(1))
        .filter(|owned| owned.iter().any(|load| load.matters));
    let carried: Vec<_> = few.clone().flatten().copied().collect();
    let is_most = |lag: i64| lag as f64 >= total as f64 * MOST;
    // No assignment can split a single partition.
    if members < 2
        || carried.is_empty()
        || !is_most(lag_of(&carried))
        || carried.iter().any(|load| is_most(load.lag))
    {
        return None;
    }
    let carrier = |owned: &Vec<&Load>| {
        Some(format!(
            "{} has {} on {}",
            owned[0].row.owner?,
            lag_of(owned),
            counted(owned.len(), "partition")
        ))
    };
    let evidence = format!(
        "{} of the lag is on {} of {members} members: {}.",
        percent(lag_of(&carried), total),
        few.clone().count(),
        first_few(few.filter_map(carrier))
    );
    let advice = "If they own more partitions than the others, change the assignor: range gives the first \
        members the extra partitions of every topic. If they own as many, compare their hosts and logs with \
        the others'.";
    Some(
        Finding::new(Code::UnevenAssignment, Severity::Warning, evidence, advice)
            .with_command(&["members", "--verbose"]),
    )
}

fn idle_members(subject: &ObservedGroup, loads: &[Load]) -> Option<Finding> {
    let members = &subject.group.members;
    let idle = members
        .iter()
        .filter(|member| member.assignment.is_empty())
        .count();
    if idle == 0 || subject.group.state != State::Stable {
        return None;
    }
    let partitions = counted(
        members
            .iter()
            .map(|member| member.assignment.len())
            .sum::<usize>(),
        "partition",
    );
    let verb = if idle == 1 { "owns" } else { "own" };
    let evidence = format!(
        "{idle} of {} {verb} no partition; the group shares {partitions}.",
        counted(members.len(), "member")
    );
    let advice = "Idle members are only standbys, and adding more changes nothing. To read faster, add \
        partitions or make each member faster.";
    let severity = if loads.iter().any(|load| load.matters) {
        Severity::Warning
    } else {
        Severity::Info
    };
    Some(Finding::new(Code::IdleMembers, severity, evidence, advice).with_command(&["members"]))
}
