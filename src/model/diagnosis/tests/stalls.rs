use super::*;
use crate::model::exit::Exit;

#[test]
fn a_silent_member_is_stalled_only_once_its_pace_is_broken() {
    let cases = [
        (40, None, "info inconclusive", Exit::Partial),
        (40, Some(60), "info inconclusive", Exit::Done),
        (150, Some(60), "info inconclusive", Exit::Partial),
        (40, Some(5), "warning stalled", Exit::Done),
        (900, Some(5), "critical stalled", Exit::Done),
        (150, None, "warning stalled", Exit::Done),
        (900, None, "critical stalled", Exit::Done),
    ];
    for (seconds, pause, expected, exit) in cases {
        let mut observation = observe(1, &[Part::stuck_for(seconds)]);
        if let Some(pause) = pause {
            observation = observation.remembering(commits(0, pause, seconds));
        }
        assert_eq!(observation.found(), [expected], "{seconds} {pause:?}");
        let completeness = observation.completeness(&observation.diagnoses(), true);
        assert_eq!(completeness.exit(), exit, "{seconds} {pause:?}");
    }
}

#[test]
fn a_stall_that_rests_on_a_records_age_alone_is_unconfirmed() {
    let stuck = || observe(1, &[Part::stuck_for(900)]);
    assert_eq!(stuck().summary(), "unconfirmed, t:0, for 15m");
    stuck().says("--window 2m tells them apart");
    assert_eq!(
        stuck().remembering(commits(0, 5, 900)).summary(),
        "t:0, for 15m"
    );
    let beside_a_committing_member = observe(2, &[Part::stuck_for(900), KEEPING_UP.owned_by(1)]);
    assert!(
        beside_a_committing_member
            .summary()
            .starts_with("unconfirmed")
    );
    let beside_its_own_commits = observe(1, &[Part::stuck_for(900), KEEPING_UP]);
    assert_eq!(beside_its_own_commits.summary(), "t:0, for 15m");
}

#[test]
fn a_paused_partition_is_stalled_and_nothing_else_whatever_the_client_commits() {
    for pause in [1, 5, 8] {
        let busy = KEEPING_UP.committing_every(pause);
        let paused = || observe(1, &[busy, Part::stuck_for(300), busy, busy]);
        let history = [commits(0, pause, 1), commits(1, pause, 300)].concat();
        let repeats = (1..300)
            .step_by(pause as usize)
            .map(|age| commit(age, 1, START));
        for observation in [
            paused(),
            paused().remembering(history.clone()),
            paused().remembering(history.into_iter().chain(repeats)),
        ] {
            assert_eq!(observation.found(), ["critical stalled"]);
            observation.says("waited 5m on t:1, with");
            observation.says("paused the partition");
        }
    }
}

#[test]
fn a_paused_partition_is_no_lack_of_capacity_even_before_it_is_a_stall() {
    let parts = [KEEPING_UP.committing_every(5), Part::stuck_for(14)];
    let observation =
        observe(1, &parts).remembering([commits(0, 5, 0), commits(1, 5, 14)].concat());
    assert_eq!(observation.found(), ["info inconclusive"]);
}

#[test]
fn a_partition_that_waits_its_turn_is_not_stalled_for_five_minutes() {
    let slow = |waited| {
        observe(1, &[Part::behind(900, 120), Part::stuck_for(900)])
            .remembering([commits(0, 1, 1), commits(1, 1, waited)].concat())
    };
    assert_eq!(
        slow(100).found(),
        ["warning falling-behind", "info inconclusive"]
    );
    assert_eq!(slow(400).found()[0], "warning stalled");
    let backfill = observe(1, &[Part::behind(900, 300), Part::stuck_for(900)]);
    assert_eq!(backfill.found(), ["info inconclusive", "info catching-up"]);
}

#[test]
fn a_member_is_not_blamed_for_what_it_could_not_have_done() {
    let stuck = |age| {
        observe(
            1,
            &[Part {
                age,
                ..Part::stuck_for(900)
            }],
        )
    };
    let history = || commits(0, 5, 900);
    let only_markers = stuck(900).with_next_record(|_| NextRecord::Nothing);
    assert_eq!(only_markers.remembering(history()).found(), NOTHING);

    let mut was_uncommitted = stuck(900).remembering(history());
    let open = &mut was_uncommitted.transactions.open_at_first;
    open.insert(tp("t", 0), Offset(START));
    assert_eq!(was_uncommitted.found(), NOTHING);

    let has_just_joined = [history(), generations(&[(11, "m0")])].concat();
    let old_event_times = Part {
        age: 86_400,
        ..Part::stuck_for(40)
    };
    for observation in [
        stuck(11).remembering(history()),
        stuck(900).remembering(has_just_joined),
        observe(1, &[old_event_times]),
    ] {
        assert_eq!(observation.found(), ["info inconclusive"]);
    }
}

#[test]
fn a_pause_is_usual_if_the_consumer_keeps_making_it() {
    // One consumer repeats its commit every second, and the other commits each record of a burst.
    let repeating = (0..200).map(|age| commit(age, 0, START - (age + 5) / 45 * 100));
    let bursts = (0..4).flat_map(|burst| (0..20).rev().map(move |record| (burst, record)));
    let bursting =
        bursts.map(|(burst, record)| commit(40 + burst * 45, 0, START - burst * 20 - record));
    for history in [repeating.collect::<Vec<_>>(), bursting.collect()] {
        let observation = observe(1, &[Part::stuck_for(40)]).remembering(history);
        assert_eq!(observation.found(), ["info inconclusive"]);
        assert!(!observation.diagnoses()[0].is_inconclusive());
    }
}

#[test]
fn a_lag_of_exactly_one_may_be_the_clients_arithmetic() {
    let resting = Part {
        lag: 1,
        produced: 0,
        ..Part::stuck_for(900)
    };
    let observation = observe(1, &[resting; 3]).remembering(commits(0, 5, 900));
    assert_eq!(observation.found(), ["warning stalled"]);
    observation.says("commits the last offset it read");
    observation.says("is blocked");
}

#[test]
fn silent_static_members_may_be_gone() {
    let parts = [Part::stuck_for(30), Part::stuck_for(30).owned_by(1)];
    let of_static_members = |epoch| {
        observe_group(2, &parts, |group| {
            for member in &mut group.members {
                member.instance_id = Some(format!("pod-{}", member.id));
                member.epoch = epoch;
            }
        })
    };
    let classic = of_static_members(None).remembering(commits(0, 5, 30));
    assert_eq!(classic.found(), ["warning stalled"]);
    classic.says("may be gone");
    classic.says("evict --member pod-m0 --member pod-m1");

    let without_history = of_static_members(None);
    assert_eq!(without_history.found(), ["info inconclusive"]);
    without_history.says("evict --member pod-m0");
}

#[test]
fn a_static_member_that_has_closed_needs_no_history() {
    let closed = observe_group(1, &[Part::stuck_for(30)], |group| {
        group.members[0].instance_id = Some("pod".into());
        group.members[0].epoch = Some(-2);
        group.state = State::Reconciling;
    });
    assert_eq!(closed.found(), ["warning stalled"]);
    closed.says("has closed");
}

#[test]
fn a_partition_stalls_without_an_owner_too() {
    let unassigned = observe(1, &[KEEPING_UP, Part::stuck_for(60).unowned()]);
    assert_eq!(unassigned.found(), ["warning stalled"]);
    unassigned.says("No member is assigned");

    let parts = [KEEPING_UP.unowned(), Part::stuck_for(60).unowned()];
    let manual = observe_group(0, &parts, |group| group.simple = true);
    assert_eq!(manual.found(), ["warning stalled"]);
    manual.says("has stopped");
}

#[test]
fn two_owners_of_a_partition_explain_its_commits() {
    let parts = [Part::stuck_for(900), KEEPING_UP.owned_by(1)];
    let observation = observe_group(2, &parts, |group| {
        group.members[1].assignment.insert(0, tp("t", 0));
    });
    assert_eq!(observation.found(), ["warning duplicate-owner"]);
    observation.says("t:0 is assigned to m0 (client client on /10.0.0.7) and m1");
}
