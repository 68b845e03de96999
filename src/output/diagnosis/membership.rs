//! The words for groups without members, and for members that come and go.

use std::time::Duration;

use super::wording::Wording;
use crate::model::cluster::names::counted;
use crate::model::diagnosis::evidence::{ChurnSign, Rebalancing, RepeatLeaver, Schedule, Stopped};
use crate::model::group::Group;
use crate::model::time::show_age;

const EVICTIONS: &str = "A member is evicted when it does not poll in time, and then reads the same \
    records again. Keep max.poll.records × time per record < max.poll.interval.ms. If the members \
    restart instead, find out why, and give each a group.instance.id (static membership) so that a \
    restart does not rebalance.";
const UNSETTLED: &str = "A rebalance waits for every member: for a busy one until its next poll, up \
    to max.poll.interval.ms, and for a dead one until its session ends. Look for the one that is late.";

pub fn between_runs(schedule: Schedule, lag: i64) -> Wording {
    Wording::new("a job between runs")
        .seen(format!(
            "The group looks like a job between runs. The last one read all that it found and ended \
             {} ago, breaks have lasted up to {}, and the next one has {} to read.",
            show_age(schedule.current_break),
            show_age(schedule.longest_break),
            counted(lag, "offset")
        ))
        .next("Nothing needs doing if it is meant to run that way.")
        .run(&["timeline"])
}

pub fn just_left(away: Duration) -> Wording {
    let away = show_age(away);
    Wording::new("the last member has just left")
        .seen(format!("The last member left within the past {away}."))
        .next("That is usual during a restart. Run this again to see whether it is back.")
        .run(&["diagnose"])
}

pub fn stopped(stopped: &Stopped, group: &Group) -> Wording {
    let mut wording = Wording::new("the group is Empty");
    if stopped.lag > 0 {
        let offsets = counted(stopped.lag, "offset");
        wording = wording
            .seen(format!("The group has no members, and {offsets} to read."))
            .next(match stopped.schedule {
                Some(_) => "Start its consumers.",
                None => "Start its consumers, unless they are a job that is between runs.",
            });
    } else {
        wording = wording
            .seen("The group has no members, and is not known to have anything to read.")
            .next("If it should be running, start its consumers.");
    }
    if let Some(age) = stopped.since_commit.map(show_age) {
        wording.summary = format!("last commit {age} ago");
        wording = wording.seen(format!("Its last commit was {age} ago."));
    }
    if let Some(limit) = stopped.evicted_after {
        wording.summary = format!("probably evicted, {}", wording.summary);
        wording = wording
            .seen(format!(
                "Before its last member left, records had waited about as long as its \
                 max.poll.interval.ms ({}), so it was probably evicted.",
                limit.as_millis()
            ))
            .next(
                "If one is still running, it is blocked: take a thread dump before you restart it.",
            );
    }
    if let Some(schedule) = stopped.schedule {
        wording = wording.seen(format!(
            "It has run as a job, with breaks of up to {}.",
            show_age(schedule.longest_break)
        ));
    }
    if group.is_share() {
        return wording.run(&["timeline"]);
    }
    wording = wording.next(
        "An inactive group loses its offsets after offsets.retention.minutes, 7 days by default.",
    );
    if group.simple || stopped.since_commit.is_none() {
        wording =
            wording.next("If they use manual assignment and seldom commit, try a longer --window.");
    }
    wording.run(&["timeline"])
}

pub fn rebalancing(rebalancing: &Rebalancing) -> Wording {
    let signs: Vec<_> = rebalancing.signs.iter().map(churn_sign).collect();
    let worst = &signs[rebalancing.worst];
    let mut wording = Wording::new(&worst.summary).next(&worst.advice);
    for sign in &signs {
        wording = wording.seen(&sign.evidence);
    }
    if let Some(wait) = rebalancing.without_progress {
        wording = wording
            .seen(format!("No commit has moved for {}.", show_age(wait)))
            .next("If each new member fails on the same record, `kcg peek` shows it.");
    }
    wording.run(&["timeline"])
}

fn churn_sign(sign: &ChurnSign) -> Wording {
    match sign {
        ChurnSign::Recorded {
            rebalances,
            departures,
            repeat_leaver,
        } => {
            let rebalances = counted(*rebalances, "rebalance");
            let departures = counted(*departures, "departure");
            let mut wording = Wording::new(format!("{departures} in an hour"))
                .seen(format!("{rebalances} in the last hour, with {departures}."));
            if let Some(client) = repeat_leaver {
                wording.summary = format!("every {}", show_age(client.cycle));
                wording = wording.seen(leaver_sentence(client));
            }
            wording.next(EVICTIONS)
        }
        ChurnSign::Sampled {
            joins,
            departures,
            window,
        } => {
            let window = show_age(*window);
            let members = counted(*joins, "member");
            Wording::new(format!("{departures} left in {window}, {joins} joined"))
                .seen(format!(
                    "Within {window}, {members} joined and {departures} left."
                ))
                .next(EVICTIONS)
        }
        ChurnSign::RebalancingNow(state) => Wording::new(format!("now {state}"))
            .seen(format!("The group is now {state}."))
            .next(UNSETTLED),
        ChurnSign::NeverSettled { state, window } => {
            let window = show_age(*window);
            Wording::new(format!("{state}, for all of {window}"))
                .seen(format!(
                    "The group did not settle within {window}: it is {state}."
                ))
                .next(UNSETTLED)
        }
    }
}

fn leaver_sentence(client: &RepeatLeaver) -> String {
    let mut sentence = format!(
        "Client {} left {} times, about every {}, last {} ago",
        client.member,
        client.departures,
        show_age(client.cycle),
        show_age(client.since_last),
    );
    if let Some(limit) = client.member.max_poll_interval {
        sentence += &format!("; its max.poll.interval.ms is {}", limit.as_millis());
    }
    sentence + "."
}

pub fn eager_assignor(assignor: &str) -> Wording {
    Wording::new(assignor)
        .seen(format!(
            "With the {assignor} assignor, every member gives up all its partitions at each rebalance."
        ))
        .next(
            "Use cooperative-sticky as partition.assignment.strategy, or on Kafka 4 the KIP-848 \
             protocol (group.protocol=consumer), so that only the partitions that move are paused.",
        )
}
