//! Members that come and go.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::subject::ObservedGroup;
use super::{Code, Finding, Severity};
use crate::model::cluster::names::counted;
use crate::model::group::GroupType;
use crate::model::history::{History, MemberMetadata};
use crate::model::lag::trend::MembershipChange;
use crate::model::time::{elapsed, show_age};

/// Leaving this often is a sign of trouble. Two deployments in an hour make each client leave twice.
const REPEATEDLY: usize = 3;
/// A storm is taken to be over after this long, or after three of its cycles if that is longer.
const CALM: Duration = Duration::from_mins(15);
/// An ordinary rebalance can fill a window shorter than this.
const TIME_TO_SETTLE: Duration = Duration::from_secs(5);

const ADVICE: &str = "A member is evicted when it does not poll in time, and then reads the same records \
    again. Keep max.poll.records × time per record < max.poll.interval.ms. If the members restart instead, \
    find out why, and give each a group.instance.id (static membership) so that a restart does not \
    rebalance.";

pub fn findings(subject: &ObservedGroup) -> Vec<Finding> {
    rebalancing(subject)
        .into_iter()
        .chain(eager_assignor(subject))
        .collect()
}

struct ChurnSign {
    severity: Severity,
    evidence: String,
}

fn rebalancing(subject: &ObservedGroup) -> Option<Finding> {
    let now = subject.observation.backlog.read_at;
    let recorded = subject
        .history
        .and_then(|history| recorded_churn(history, now));
    let signs: Vec<_> = [recorded, seen_churn(subject), unsettled(subject)]
        .into_iter()
        .flatten()
        .collect();
    let severity = signs.iter().map(|sign| sign.severity).max()?;
    let evidence: Vec<_> = signs.into_iter().map(|sign| sign.evidence).collect();
    Some(
        Finding::new(Code::Rebalancing, severity, evidence.join(" "), ADVICE)
            .with_command(&["timeline"]),
    )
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

fn recorded_churn(history: &History, now: Timestamp) -> Option<ChurnSign> {
    let Departures {
        member,
        departures,
        first_left,
        last_left,
    } = most_frequent_leaver(history)?;
    let rebalances = || history.rebalances().map(|(_, rebalance)| rebalance);
    let all_departures: usize = rebalances().map(|rebalance| rebalance.left.len()).sum();
    let most_members = rebalances()
        .filter_map(|rebalance| rebalance.member_count)
        .max();
    // Clients that crash and come back on other hosts cannot be followed one by one.
    let is_replaced_often =
        most_members.is_some_and(|most| all_departures >= REPEATEDLY * most.max(2));
    if departures < 2 && !is_replaced_often {
        return None;
    }
    let mut evidence = format!(
        "{} in the last hour, with {}.",
        counted(rebalances().count(), "rebalance"),
        counted(all_departures, "departure")
    );
    let mut calm = CALM;
    if departures > 1 {
        let cycle = elapsed(first_left, last_left) / (departures - 1) as u32;
        calm = calm.max(cycle * 3);
        let budget = member
            .max_poll_interval
            .map(|limit| format!("; its max.poll.interval.ms is {}", limit.as_millis()));
        evidence += &format!(
            " Client {member} left {departures} times, about every {}, last {} ago{}.",
            show_age(cycle),
            show_age(elapsed(last_left, now)),
            budget.unwrap_or_default()
        );
    }
    let (latest, _) = history
        .rebalances()
        .rfind(|(_, rebalance)| !rebalance.left.is_empty())?;
    let goes_on = (departures >= REPEATEDLY || is_replaced_often) && elapsed(latest, now) < calm;
    Some(ChurnSign {
        severity: if goes_on {
            Severity::Warning
        } else {
            Severity::Info
        },
        evidence,
    })
}

fn seen_churn(subject: &ObservedGroup) -> Option<ChurnSign> {
    let changes = subject
        .series
        .windows(2)
        .map(|pair| MembershipChange::between(pair[0].lag.group, pair[1].lag.group));
    let (joined, left) = changes.fold((0, 0), |(joined, left), membership_change| {
        (
            joined + membership_change.joined.len(),
            left + membership_change.left.len(),
        )
    });
    (joined + left > 0).then(|| ChurnSign {
        severity: if joined.min(left) >= 2 {
            Severity::Warning
        } else {
            Severity::Info
        },
        evidence: format!(
            "Within {}, {} joined and {left} left.",
            show_age(subject.window()),
            counted(joined, "member")
        ),
    })
}

fn unsettled(subject: &ObservedGroup) -> Option<ChurnSign> {
    let (state, window) = (subject.group.state, subject.window());
    let throughout = subject
        .series
        .iter()
        .all(|seen| seen.lag.group.state.is_rebalancing());
    state.is_rebalancing().then(|| match throughout {
        true => ChurnSign {
            severity: if window >= TIME_TO_SETTLE {
                Severity::Warning
            } else {
                Severity::Info
            },
            evidence: format!(
                "The group did not settle within {}: it is {state}.",
                show_age(window)
            ),
        },
        false => ChurnSign {
            severity: Severity::Info,
            evidence: format!("The group is now {state}."),
        },
    })
}

fn eager_assignor(subject: &ObservedGroup) -> Option<Finding> {
    // A group that is rebalancing names no assignor.
    let mut groups = subject.series.iter().rev().map(|seen| seen.lag.group);
    let group = groups.find(|group| group.assignor.is_some() && !group.members.is_empty())?;
    let assignor = group
        .assignor
        .as_deref()
        .filter(|name| matches!(*name, "range" | "roundrobin" | "sticky"))?;
    (group.group_type != Some(GroupType::Consumer)).then(|| {
        let evidence = format!(
            "With the {assignor} assignor, every member gives up all its partitions at \
            each rebalance."
        );
        let advice = "Use cooperative-sticky as partition.assignment.strategy, or on Kafka 4 the KIP-848 \
            protocol (group.protocol=consumer), so that only the partitions that move are paused.";
        Finding::new(Code::EagerAssignor, Severity::Info, evidence, advice)
    })
}
