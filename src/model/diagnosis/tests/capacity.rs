use proptest::prelude::*;

use super::*;
use crate::model::testing::seeded;

#[test]
fn capacity_is_judged_by_the_rates() {
    let cases = [
        (Part::behind(60, 50), "warning falling-behind"),
        (Part::behind(60, 100), "info steady-lag"),
        (Part::behind(60, 200), "info catching-up"),
        (
            Part::behind(60, 50).committing_every(8),
            "info inconclusive",
        ),
    ];
    for (part, expected) in cases {
        assert_eq!(observe(1, &[part]).found(), [expected]);
    }
    observe(1, &[Part::behind(60, 200).committing_every(2)]).says("in about 50s");
    // A fast member does not make up for a slow one.
    let mixed = [Part::behind(60, 50), Part::behind(60, 200).owned_by(1)];
    assert_eq!(observe(2, &mixed).found(), ["warning falling-behind"]);
}

#[test]
fn the_advice_counts_the_members_that_would_keep_up() {
    let slow =
        |consumed| [0, 0, 0, 1, 1, 1].map(|owner| Part::behind(60, consumed).owned_by(owner));
    observe(2, &slow(55)).says("2 members on 6 partitions; about 4 would keep up.");
    observe(2, &slow(21)).says("about 10 would keep up, but a partition has only one reader");
}

#[test]
fn the_history_gives_the_rate_of_a_consumer_that_seldom_commits() {
    let observation = observe(1, &[Part::stuck_for(600)]).remembering(commits(0, 25, 20));
    assert_eq!(observation.found()[0], "warning falling-behind");
    observation.says("produced at 100/s and consumed at 4.0/s");
}

#[test]
fn lag_is_blamed_on_a_key_only_if_the_traffic_is_uneven() {
    let slow = |owner| Part::behind(90, 50).owned_by(owner);
    let fine = |owner| KEEPING_UP.owned_by(owner);
    let hot = |owner| Part {
        produced: 900,
        lag: 90_000,
        ..slow(owner)
    };
    let quiet = |owner| Part {
        lag: 50_000,
        age: 500,
        ..slow(owner)
    };
    let cases: [(usize, &[Part], &[&str]); 8] = [
        (3, &[hot(0), fine(1), fine(2)], &["warning hot-partition"]),
        (1, &[hot(0), slow(0), slow(0)], &["warning hot-partition"]),
        (
            3,
            &[slow(0), fine(1), fine(2)],
            &["warning uneven-assignment"],
        ),
        (
            2,
            &[slow(0), slow(0), fine(1), fine(1)],
            &["warning uneven-assignment"],
        ),
        (
            2,
            &[slow(0), slow(1), fine(0), fine(1)],
            &["warning falling-behind"],
        ),
        (
            4,
            &[hot(0), quiet(1), quiet(2), quiet(3)],
            &["warning falling-behind", "info hot-partition"],
        ),
        (
            3,
            &[slow(0), slow(1)],
            &["warning idle-members", "warning falling-behind"],
        ),
        (3, &[fine(0), fine(1)], &["info idle-members"]),
    ];
    for (number, (members, parts, expected)) in cases.into_iter().enumerate() {
        assert_eq!(observe(members, parts).found(), expected, "case {number}");
    }
}

#[test]
fn a_member_that_clears_its_backlog_after_a_restart_is_no_trouble() {
    let parts = [Part::behind(30, 200), KEEPING_UP.owned_by(1)];
    assert_eq!(
        observe(3, &parts).found(),
        ["info idle-members", "info catching-up"]
    );
}

#[test]
fn a_burst_that_waits_for_a_slow_committer_is_no_hot_key() {
    let burst = Part {
        produced: 0,
        ..Part::stuck_for(50)
    };
    let mut observation = observe(
        1,
        &[burst, Part { lag: 0, ..burst }, Part { lag: 0, ..burst }],
    );
    observation.traffic.insert(tp("t", 0), Ok(burst.lag));
    assert_eq!(
        observation.found(),
        ["info hot-partition", "info inconclusive"]
    );
}

#[test]
fn traffic_is_hot_only_well_above_a_fair_share() {
    let cases: [(&[i64], &[&str]); 4] = [
        (&[350, 330, 320], &[]),
        (&[6, 1, 1], &[]),
        (&[350, 130, 130, 130, 130, 130], &["info hot-partition"]),
        (&[900], &[]),
    ];
    for (traffic, expected) in cases {
        let mut observation = observe(1, &vec![KEEPING_UP; traffic.len()]);
        for (partition, &added) in (0..).zip(traffic) {
            observation.traffic.insert(tp("t", partition), Ok(added));
        }
        assert_eq!(observation.found(), expected, "{traffic:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_group_that_keeps_up_gets_no_warning(
        commit_every in 100..=60_000_i64,
        partitions in proptest::collection::vec((1..20_000_i64, 0..3_usize), 1..7),
        phases in proptest::array::uniform3(0..60_000_i64),
        has_history: bool,
    ) {
        let mut parts = Vec::new();
        let mut history = Vec::new();
        for (partition, &(rate, owner)) in (0..).zip(&partitions) {
            let phase = phases[owner];
            let since_commit = (10_000 + phase) % commit_every / 1000;
            parts.push(Part {
                owner: Some(owner),
                lag: rate / 2,
                produced: rate,
                consumed: rate,
                commit_every,
                phase,
                age: since_commit + 1,
            });
            history.extend(commits(partition, commit_every / 1000, since_commit));
        }
        let mut observation = observe(3, &parts);
        if has_history {
            observation = observation.remembering(history);
        }
        let found = observation.found();
        prop_assert!(found.iter().all(|finding| finding.starts_with("info ")), "{found:?}");
    }
}
