//! The words for records that wait at a commit which does not move.

use std::time::Duration;

use super::wording::{Wording, briefly, name_of};
use crate::model::cluster::names::{counted, first_few};
use crate::model::diagnosis::Pace;
use crate::model::diagnosis::evidence::{OwnerState, OwnerWait, Silence, Stall, Waits};
use crate::model::group::Group;
use crate::model::time::{show_age, show_duration};

const OWNERS_SHOWN: usize = 3;

pub fn stalled(stall: &Stall, group: &Group) -> Wording {
    let waits = &stall.waits;
    let longest = waits.by_owner[0].partitions[0].to_string();
    let mut wording = describe(waits, group).run(&["peek", "--topic", &longest]);
    if let Some(window) = stall.window_to_confirm {
        wording.summary = format!("unconfirmed, {}", wording.summary);
        wording = wording.next(format!(
            "A consumer that is behind and seldom commits looks the same; --window {} tells them \
             apart.",
            show_duration(window)
        ));
    }
    if stall.rests_at_one {
        wording.summary = format!("lag of exactly 1, on {}", wording.summary);
        wording = wording.next(
            "A lag that rests at exactly 1 is also what a client leaves that commits the last offset \
             it read instead of the next one; then nothing is waiting, and its code needs a + 1.",
        );
    }
    match waits.owner_state {
        OwnerState::Left | OwnerState::MaybeGone => advise_on_static_members(wording, waits),
        OwnerState::Silent => wording.next(
            "The consumer is blocked, or retries a record that it cannot process. Look at its log \
             or take a thread dump, and at the record that is next.",
        ),
        OwnerState::PassingOver if waits.by_owner[0].owner.is_none() => wording.next(
            "The group's other partitions advance. The consumer that this one is assigned to has \
             stopped, has paused it, or keeps retrying one record. Look at its log.",
        ),
        OwnerState::PassingOver => wording.next(
            "The consumer is alive, so it has paused the partition or keeps retrying one record. \
             Look at the record that is next, and for its offset in the consumer's log.",
        ),
        OwnerState::Backlogged => wording.next(
            "The partition is paused, or has waited this long for its turn. If its commit moves \
             later, lower max.partition.fetch.bytes so that turns are shorter, and add capacity.",
        ),
        OwnerState::Unassigned => wording
            .next(
                "Check the members' subscriptions and their assignor. A consumer notices new \
                 partitions only every metadata.max.age.ms.",
            )
            .run(&["members", "--verbose"]),
        OwnerState::Sharing => wording.next(
            "A member keeps renewing its lock on the record that is next, or the members have \
             stopped polling. Look at that record and at their logs.",
        ),
    }
}

pub fn waiting(
    waits: &Waits,
    window_to_try: Duration,
    may_be_stall: bool,
    group: &Group,
) -> Wording {
    let wording = describe(waits, group);
    match waits.owner_state {
        OwnerState::Unassigned => wording
            .next(
                "That is usual during a rebalance. If it lasts, check the members' subscriptions.",
            )
            .run(&["members", "--verbose"]),
        OwnerState::Backlogged => wording
            .next(
                "They are probably waiting for their turn, since a consumer finishes what it has \
                 fetched of one partition first.",
            )
            .run(&["watch"]),
        OwnerState::Sharing => wording
            .next(
                "A member may hold a record for group.share.record.lock.duration.ms at each \
                 delivery.",
            )
            .run(&["watch"]),
        owner_state => {
            let wording = advise_longer_window(wording, "stuck", window_to_try);
            let may_be_gone = owner_state == OwnerState::MaybeGone && may_be_stall;
            if may_be_gone || owner_state == OwnerState::Left {
                return advise_on_static_members(wording, waits);
            }
            wording
        }
    }
}

pub fn silent_manual_consumer(silence: Silence, pace: Pace) -> Wording {
    let sign = match silence {
        Silence::SinceLastCommit(_) => "last committed",
        Silence::SinceOldestUnreadRecord(_) => "its oldest unread record is from",
    };
    let wording = Wording::new("no members, and no commit in the window").seen(format!(
        "The group has no members, as with manual assignment, and {sign} {} ago{}.",
        show_age(silence.length()),
        pace_clause(pace)
    ));
    advise_longer_window(wording, "stopped", pace.window_to_try())
}

/// Gives the summary and the evidence, which are the same whether or not the waits are a stall.
fn describe(waits: &Waits, group: &Group) -> Wording {
    let Waits {
        owner_state,
        by_owner,
    } = waits;
    let static_members = counted(by_owner.len(), "static member");
    let subject = match owner_state {
        OwnerState::Left => format!("{static_members}, closed"),
        OwnerState::MaybeGone => format!("{static_members}, maybe gone"),
        _ => briefly(by_owner.iter().flat_map(|wait| &wait.partitions)),
    };
    let mut wording = Wording::new(format!("{subject}, for {}", show_age(by_owner[0].length)));
    for wait in by_owner.iter().take(OWNERS_SHOWN) {
        wording = wording
            .seen(wait_sentence(wait))
            .seen(owner_sentence(wait, *owner_state, group));
    }
    if by_owner.len() > OWNERS_SHOWN {
        let others = counted(by_owner.len() - OWNERS_SHOWN, "other member");
        wording = wording.seen(format!("The same goes for {others}."));
    }
    wording
}

fn wait_sentence(wait: &OwnerWait) -> String {
    let mut partitions: Vec<_> = wait.partitions.iter().collect();
    partitions.sort();
    format!(
        "Records have waited {} on {}, with a lag of {}{}.",
        show_age(wait.length),
        first_few(partitions),
        wait.lag,
        pace_clause(wait.pace)
    )
}

fn owner_sentence(wait: &OwnerWait, state: OwnerState, group: &Group) -> String {
    let Some(owner) = &wait.owner else {
        let sentence = match state {
            OwnerState::Unassigned => "No member is assigned there.",
            OwnerState::Sharing => "The start offset has not moved.",
            _ => "The commit has not moved.",
        };
        return sentence.into();
    };
    let doing = match state {
        OwnerState::Left => "has closed",
        OwnerState::PassingOver => "is getting on with its other partitions",
        OwnerState::Backlogged => "is behind on its other partitions too",
        _ => "has not moved the commit",
    };
    format!("The owner, {}, {doing}.", name_of(owner, group))
}

/// Returns a clause for the end of a sentence, or nothing.
fn pace_clause(pace: Pace) -> String {
    match pace.usual_pause {
        Some(pause) => format!("; commits usually come every {}", show_age(pause)),
        None => String::new(),
    }
}

fn advise_longer_window(wording: Wording, suspicion: &str, window: Duration) -> Wording {
    let window = show_duration(window);
    wording
        .next(format!(
            "That is too short to tell a slow committer from a {suspicion} one. Try --window {window}."
        ))
        .run(&["diagnose", "--window", &window])
}

fn advise_on_static_members(wording: Wording, waits: &Waits) -> Wording {
    let state = if waits.owner_state == OwnerState::Left {
        "A static member keeps its partitions until its session ends."
    } else {
        "A static member that was stopped keeps its partitions until its session ends, so the owner may \
         be gone. If it is running, it is blocked: take a thread dump."
    };
    let wording = wording.next(state);
    let mut command = vec!["evict"];
    for owner in waits.by_owner.iter().filter_map(|wait| wait.owner.as_ref()) {
        if let Some(instance_id) = &owner.instance_id
            && owner.can_be_evicted()
        {
            command.extend(["--member", instance_id]);
        }
    }
    if command.len() == 1 {
        return wording.next("Start the stopped ones again.");
    }
    wording
        .next("Start the stopped ones again, or evict them so that other members take over.")
        .run(&command)
}
