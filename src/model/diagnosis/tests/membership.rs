use super::*;
use crate::model::group::GroupEpochs;

/// The memberships follow each other 150 s apart, and the last is so many seconds old.
fn spaced(memberships: &[&str], last: i64) -> Vec<Entry> {
    let ages = (0..memberships.len() as i64)
        .rev()
        .map(|steps| last + steps * 150);
    generations(&ages.zip(memberships.iter().copied()).collect::<Vec<_>>())
}

const STORM: &[&str] = &["a b", "b", "b c", "b", "b d", "b", "b m0"];

#[test]
fn a_storm_is_told_from_a_deployment() {
    let cases: [(&[&str], i64, &[&str]); 4] = [
        (STORM, 200, &["warning rebalancing"]),
        (STORM, 2500, &["info rebalancing"]),
        (&["a", "a b", "a b c", "a b c d"], 200, &[]),
        (
            &["a b c", "b c", "b c d", "c d", "c d e", "d e", "d e f"],
            200,
            &[],
        ),
    ];
    for (memberships, last, expected) in cases {
        let observation = observe(1, &[KEEPING_UP]).remembering(spaced(memberships, last));
        assert_eq!(observation.found(), expected, "{memberships:?}");
    }
}

#[test]
fn the_window_alone_tells_a_storm_from_a_deployment() {
    let storm = observe_with(3, &[KEEPING_UP], |time, snapshot| {
        snapshot.groups[0].members[0].id = format!("try-{}", time / 4000);
    });
    assert_eq!(storm.found()[0], "warning rebalancing");

    let under_one_id = observe_with(1, &[KEEPING_UP], |time, snapshot| {
        let epoch = (time / 4000 * 2) as i32;
        snapshot.groups[0].epochs = Some(GroupEpochs {
            group: epoch,
            target_assignment: epoch,
        });
    });
    assert_eq!(under_one_id.found(), ["warning rebalancing"]);

    let deployment = observe_with(3, &[KEEPING_UP], |time, snapshot| {
        for member in snapshot.groups[0]
            .members
            .iter_mut()
            .take(time as usize / 3000)
        {
            member.id += "-new";
        }
        snapshot.groups[0].state = State::Reconciling;
    });
    assert_eq!(deployment.found(), ["info rebalancing"]);
}

#[test]
fn a_storm_hides_the_stall_and_the_empty_group_that_it_causes() {
    let history = || [spaced(STORM, 140), commits(0, 5, 1100)].concat();
    let stuck = Part::stuck_for(1100);
    for observation in [observe(1, &[stuck]), observe(0, &[stuck.unowned()])] {
        assert_eq!(
            observation.remembering(history()).found(),
            ["critical rebalancing"]
        );
    }
}

#[test]
fn a_group_that_never_settles_is_rebalancing() {
    let observation = observe_group(1, &[Part::stuck_for(60).unowned()], |group| {
        group.state = State::PreparingRebalance;
    });
    assert_eq!(observation.found(), ["warning rebalancing"]);
}

#[test]
fn an_eager_assignor_matters_from_two_members() {
    for (members, expected) in [(1, &[][..]), (2, &["info eager-assignor"])] {
        let parts = [KEEPING_UP, KEEPING_UP.owned_by(members - 1)];
        let observation = observe_group(members, &parts, |group| {
            group.assignor = Some("range".into())
        });
        assert_eq!(observation.found(), expected);
    }
}

#[test]
fn a_group_without_members_has_no_consumers_unless_it_commits() {
    let simple = |part: Part| observe_group(0, &[part.unowned()], |group| group.simple = true);
    let stopped = |seconds| simple(Part::stuck_for(seconds));
    assert_eq!(simple(KEEPING_UP).found(), NOTHING);
    for (seconds, expected) in [(40, "info inconclusive"), (400, "critical no-consumers")] {
        assert_eq!(stopped(seconds).found(), [expected]);
        let history = commits(0, 60, seconds);
        assert_eq!(stopped(seconds).remembering(history).found(), [expected]);
    }
    let only_reset = stopped(40).remembering([commit(40, 0, START)]);
    assert_eq!(only_reset.found(), ["critical no-consumers"]);

    let drained = Part {
        produced: 0,
        ..Part::stuck_for(10).unowned()
    };
    assert_eq!(observe(0, &[drained]).found(), ["info no-consumers"]);
}

#[test]
fn manual_assignment_is_recognised_in_a_group_that_once_had_members() {
    let emptied = || generations(&[(2000, "m0"), (1000, "")]);
    assert_eq!(observe(0, &[KEEPING_UP.unowned()]).found(), NOTHING);

    let silent = || observe(0, &[Part::stuck_for(40).unowned()]);
    let checkpoints = silent().remembering([emptied(), commits(0, 60, 40)].concat());
    assert_eq!(checkpoints.found(), ["info inconclusive"]);
    let reset = silent().remembering([emptied(), vec![commit(40, 0, START)]].concat());
    assert_eq!(reset.found(), ["critical no-consumers"]);
    let members_commits = [generations(&[(2000, "m0"), (39, "")]), commits(0, 60, 40)];
    assert_eq!(
        silent().remembering(members_commits.concat()).found(),
        ["critical no-consumers"]
    );
}

#[test]
fn a_reset_within_the_window_is_no_consumer() {
    let shifted = |leader_epoch| {
        observe_with(0, &[Part::stuck_for(400).unowned()], |time, snapshot| {
            if time >= 3000 {
                let commit = snapshot.groups[0].commits.get_mut(&tp("t", 0)).unwrap();
                commit.offset.0 += 1;
                commit.leader_epoch = leader_epoch;
            }
        })
    };
    assert_eq!(shifted(None).found(), ["critical no-consumers"]);
    let undone = shifted(Some(0)).remembering([commit(7, 0, START + 1)]);
    assert_eq!(undone.found(), ["critical no-consumers"]);
    assert_eq!(shifted(Some(0)).found(), ["info inconclusive"]);
}

#[test]
fn a_consumer_with_manual_assignment_that_only_repeats_its_commit_is_stalled() {
    for simple in [true, false] {
        let repeating_until = |last: i64| {
            let repeats = (last..200).step_by(5).map(|age| commit(age, 0, START));
            let stuck = [Part::stuck_for(200).unowned()];
            observe_group(0, &stuck, |group| group.simple = simple)
                .remembering(repeats)
                .found()
        };
        assert_eq!(repeating_until(2), ["warning stalled"]);
        assert_eq!(repeating_until(30), ["critical no-consumers"]);
    }
}

#[test]
fn a_last_member_that_stood_still_until_it_left_was_probably_evicted() {
    let left_after = |seconds: i64| {
        let history = [
            generations(&[(3000, "a"), (60, "")]),
            commits(0, 5, 60 + seconds),
        ];
        observe(0, &[Part::stuck_for(60 + seconds).unowned()]).remembering(history.concat())
    };
    assert_eq!(left_after(296).found(), ["critical no-consumers"]);
    left_after(296).says("it was probably evicted");
    assert_eq!(left_after(2).summary(), "last commit 1m2s ago");
}

#[test]
fn a_partition_without_a_commit_is_a_warning_only_while_records_arrive() {
    for (traffic, expected) in [(0, "info no-commit"), (50, "warning no-commit")] {
        let mut observation = observe_group(1, &[KEEPING_UP, Part::stuck_for(7200)], |group| {
            group.commits.remove(&tp("t", 1));
        });
        observation.traffic.insert(tp("t", 0), Ok(50));
        observation.traffic.insert(tp("t", 1), Ok(traffic));
        assert_eq!(observation.found(), [expected]);
    }
}

#[test]
fn a_job_between_runs_is_told_from_a_crash_loop_and_an_overdue_job() {
    let job = |length: i64, cycle: i64, last_ended: i64, record_age: i64| {
        let mut memberships = Vec::new();
        for (earlier, id) in [(3, "a"), (2, "b"), (1, "c"), (0, "d")] {
            let ended = last_ended + earlier * cycle;
            memberships.extend([(ended + length, id), (ended, "")]);
        }
        observe(0, &[Part::stuck_for(record_age).unowned()])
            .remembering(generations(&memberships))
            .found()
    };
    assert_eq!(job(30, 600, 400, 400), ["info no-consumers"]);
    assert_eq!(job(30, 300, 700, 700), ["critical no-consumers"]);
    // These runs never get past one record, and the next ones last until an eviction.
    assert_eq!(job(5, 60, 30, 250), ["warning rebalancing"]);
    assert_eq!(job(300, 500, 30, 40)[0], "warning rebalancing");
}

#[test]
fn a_group_that_stopped_minutes_ago_ranks_above_one_that_is_long_dead() {
    let stopped = |seconds| {
        observe(0, &[Part::stuck_for(seconds).unowned()]).remembering([commit(seconds, 0, START)])
    };
    let worst_first = [
        observe(1, &[Part::stuck_for(900)]),
        stopped(300),
        stopped(7200),
        stopped(3 * 86_400),
        observe(1, &[Part::behind(600, 50)]),
        observe(1, &[Part::behind(60, 50)]),
    ];
    let ranks = worst_first.map(|observation| observation.diagnoses()[0].triage_order());
    assert!(ranks.is_sorted_by(|a, b| a < b));
}
