//! The words for work that is spread unevenly, and for whether the consumers gain on the producers.

use std::time::Duration;

use super::wording::{Wording, name_of};
use crate::model::cluster::names::{counted, first_few};
use crate::model::diagnosis::evidence::{
    Fraction, HotPartition, Period, Rates, Staffing, UnevenAssignment,
};
use crate::model::group::Group;
use crate::model::lag::trend::show_rate;
use crate::model::time::{show_age, show_duration};

pub fn hot_partition(hot: &HotPartition, group: &Group) -> Wording {
    let tp = &hot.tp;
    let share = percent(hot.traffic);
    let fair = percent(Fraction {
        part: 1,
        whole: hot.partitions_in_topic as i64,
    });
    let period = match hot.period {
        Period::LastHour => "in the last hour",
        Period::Window => "in the window",
    };
    let traffic =
        format!("took {share} of the topic's traffic {period}, where a fair share is {fair}");
    let sentence = match hot.lag {
        Some(lag) => format!(
            "{tp} holds {} of the lag ({} of {}) and {traffic}.",
            percent(lag),
            lag.part,
            lag.whole
        ),
        None => format!("{tp} {traffic}."),
    };
    let mut wording = Wording::new(format!("{tp}, {share} of the traffic")).seen(sentence);
    if let Some(owner) = &hot.owner {
        wording = wording.seen(format!("Its owner is {}.", name_of(owner, group)));
    }
    if let Some(rates) = hot.rates {
        wording = wording.seen(rates_sentence(rates));
    }
    wording
        .next(
            "More consumers will not help, since one member reads a partition. If a few keys \
             dominate it, spread them with a finer key or a salt.",
        )
        .run(&["diagnose", "--keys"])
}

pub fn uneven_assignment(uneven: &UnevenAssignment, group: &Group) -> Wording {
    let lagging_members = &uneven.lagging_members;
    let each = lagging_members.iter().map(|lagging| {
        let name = name_of(&lagging.member, group);
        let partitions = counted(lagging.partitions, "partition");
        format!("{name} has {} on {partitions}", lagging.lag)
    });
    let share = percent(uneven.lag);
    let members = format!("{} of {} members", lagging_members.len(), uneven.members);
    let mut wording = Wording::new(format!("{members}, {share} of the lag"))
        .seen(format!(
            "{share} of the lag is on {members}: {}.",
            first_few(each)
        ))
        .run(&["members", "--verbose"]);
    if let Some(rates) = uneven.rates {
        wording = wording.seen(rates_sentence(rates));
    }
    if uneven.lagging_own_more {
        let owned: usize = lagging_members
            .iter()
            .map(|lagging| lagging.partitions)
            .sum();
        wording.next(format!(
            "They own {owned} of the {} partitions. Choose a number of members that divides the \
             partitions, or another assignor: range gives the first members the extra partitions \
             of every topic.",
            uneven.partitions
        ))
    } else {
        wording.next(
            "They own no more partitions than the others, so they are slower or their records cost \
             more. Compare their hosts and logs with the others'.",
        )
    }
}

pub fn idle_members(idle: usize, members: usize, partitions: usize) -> Wording {
    let verb = if idle == 1 { "owns" } else { "own" };
    let summary = format!("{idle} of {}", counted(members, "member"));
    Wording::new(&summary)
        .seen(format!(
            "{summary} {verb} no partition; the group shares {}.",
            counted(partitions, "partition")
        ))
        .next(
            "Idle members are only standbys, and adding more changes nothing. To read faster, \
             add partitions or make each member faster.",
        )
        .run(&["members"])
}

pub fn falling_behind(rates: Rates, staffing: Option<Staffing>) -> Wording {
    let summary = format!(
        "{} in vs {} out",
        show_rate(rates.produced),
        show_rate(rates.consumed)
    );
    let wording = Wording::new(summary)
        .seen(rates_sentence(rates))
        .next("At these rates it never catches up.")
        .run(&["watch"]);
    let Some(staffing) = staffing else {
        return wording.next("Add consumers, or make each record cheaper.");
    };
    let estimate = format!(
        "It has {} on {}; about {} would keep up",
        counted(staffing.working, "member"),
        counted(staffing.partitions, "partition"),
        staffing.needed
    );
    if staffing.needed <= staffing.partitions {
        wording.next(format!("{estimate}."))
    } else {
        wording.next(format!(
            "{estimate}, but a partition has only one reader. Add partitions too, or make each \
             record cheaper."
        ))
    }
}

pub fn unmeasured(window: Duration, window_to_try: Duration) -> Wording {
    let longer = show_duration(window_to_try);
    Wording::new("too few commits to measure a rate")
        .seen(format!(
            "The group lags, and committed too seldom within {} to measure its rate.",
            show_age(window)
        ))
        .next(format!("Try --window {longer}."))
        .run(&["diagnose", "--window", &longer])
}

pub fn steady_lag(rates: Rates) -> Wording {
    Wording::new("keeps pace but does not gain")
        .seen(rates_sentence(rates))
        .next(
            "The consumers keep pace but do not gain. Add capacity to clear the backlog, or use a \
             longer --window to see a slow drift.",
        )
        .run(&["watch"])
}

pub fn catching_up(rates: Rates, time: Duration) -> Wording {
    let time = show_age(time);
    Wording::new(format!("in about {time}"))
        .seen(rates_sentence(rates))
        .seen(format!(
            "At these rates the group catches up in about {time}."
        ))
        .next("Nothing needs doing if that is soon enough.")
        .run(&["watch"])
}

fn rates_sentence(rates: Rates) -> String {
    format!(
        "On {} with a lag of {}, offsets are produced at {} and consumed at {}.",
        counted(rates.partitions, "partition"),
        rates.lag,
        show_rate(rates.produced),
        show_rate(rates.consumed)
    )
}

fn percent(share: Fraction) -> String {
    format!("{:.0}%", share.part as f64 * 100.0 / share.whole as f64)
}
