use proptest::prelude::*;

use super::*;
use crate::model::cluster::error::Operation;
use crate::model::cluster::names::Offset;
use crate::model::exit::Exit;
use crate::model::group::{CommittedOffset, State};
use crate::model::history::decode::{Committed, CoordinatorRecord, Generation};
use crate::model::history::{Coverage, Recorder};
use crate::model::testing::{
    ago, backlog, group, logs, member, member_metadata, record_aged, seeded, tp,
};

/// A partition of topic `t` over a window of ten seconds.
#[derive(Clone, Copy)]
struct Part {
    owner: Option<usize>,
    lag: i64,
    produced: i64,
    consumed: i64,
    /// In milliseconds, as is the phase.
    commit_every: i64,
    phase: i64,
}

const KEEPING_UP: Part = Part {
    owner: Some(0),
    lag: 0,
    produced: 100,
    consumed: 100,
    commit_every: 1000,
    phase: 0,
};
const STUCK: Part = Part {
    lag: 5000,
    consumed: 0,
    ..KEEPING_UP
};

fn owned_by(owner: usize, part: Part) -> Part {
    Part {
        owner: Some(owner),
        ..part
    }
}

fn observe(members: usize, parts: &[Part]) -> Observation {
    const START: i64 = 100_000_000;
    let sample = |time: i64| {
        let mut group = group(&[]);
        group.state = if members == 0 {
            State::Empty
        } else {
            State::Stable
        };
        group.members = (0..members)
            .map(|number| member(&format!("m{number}"), &[]))
            .collect();
        let mut ranges = Vec::new();
        for (partition, part) in (0..).zip(parts) {
            let last_commit = time - (time + part.phase) % part.commit_every;
            group.commits.insert(
                tp("t", partition),
                CommittedOffset::bare(Offset(START + last_commit * part.consumed / 1000)),
            );
            part.owner
                .inspect(|&owner| group.members[owner].assignment.push(tp("t", partition)));
            ranges.push(0..START + part.lag + time * part.produced / 1000);
        }
        let snapshot = Snapshot {
            groups: vec![group],
            logs: logs(&[("t", &ranges)]),
            ..Snapshot::default()
        };
        Sample {
            elapsed: Duration::from_millis(time as u64),
            snapshot,
        }
    };
    let mut observation = Observation {
        samples: (0..=25).map(|step| sample(step * 400)).collect(),
        ..Default::default()
    };
    observation.backlog = backlog(&observation.latest().lag()[0].rows, record_aged(3000));
    observation
}

/// With entries that were written so many seconds ago.
fn remembering(
    mut observation: Observation,
    entries: impl IntoIterator<Item = (i64, CoordinatorRecord)>,
) -> Observation {
    let mut recorder = Recorder::new(ago(3600));
    entries
        .into_iter()
        .for_each(|(age, entry)| recorder.record(ago(age), Ok(entry)));
    observation
        .histories
        .insert("g".into(), Ok(recorder.finish(Coverage::default())));
    observation
}

/// Five commits on partition 0, of which the last was `age` seconds ago.
fn commits(every: i64, age: i64) -> impl Iterator<Item = (i64, CoordinatorRecord)> {
    let commit = |number| {
        CoordinatorRecord::OffsetCommit(
            tp("t", 0),
            Some(Committed {
                offset: Offset(number),
                has_leader_epoch: true,
            }),
        )
    };
    (0..5).map(move |number| (age + (4 - number) * every, commit(number)))
}

fn generations(every: i64, last: i64, rosters: &[&str]) -> Vec<(i64, CoordinatorRecord)> {
    let entry = |(number, resolved): (i32, &&str)| {
        let members = resolved.split_whitespace().map(member_metadata).collect();
        (
            last + (rosters.len() as i64 - number as i64) * every,
            CoordinatorRecord::Generation(Some(Generation { number, members })),
        )
    };
    (1..).zip(rosters).map(entry).collect()
}

fn found(observation: &Observation) -> Vec<String> {
    let findings = observation.diagnoses().remove(0).findings;
    findings
        .iter()
        .map(|finding| format!("{} {}", finding.severity.name(), finding.code.name()))
        .collect()
}

#[test]
fn capacity_is_judged_by_the_rates() {
    let behind = |consumed, commit_every| Part {
        lag: 6000,
        consumed,
        commit_every,
        ..KEEPING_UP
    };
    let cases = [
        (behind(50, 1000), "warning falling-behind"),
        (behind(100, 1000), "info steady-lag"),
        (behind(200, 1000), "info catching-up"),
        (behind(50, 8000), "info inconclusive"),
    ];
    for (part, expected) in cases {
        assert_eq!(found(&observe(1, &[part])), [expected]);
    }
    assert!(
        observe(1, &[behind(200, 2000)]).diagnoses()[0].findings[0]
            .evidence
            .contains("in about 50s")
    );
    // A fast member does not make up for a slow one.
    assert_eq!(
        found(&observe(
            2,
            &[behind(50, 1000), owned_by(1, behind(200, 1000))]
        )),
        ["warning falling-behind"]
    );
}

#[test]
fn lag_is_blamed_on_a_partition_or_on_members() {
    let lagging = |owner, lag| Part {
        owner: Some(owner),
        lag,
        ..KEEPING_UP
    };
    let cases: [(usize, &[Part], &[&str]); 5] = [
        (
            3,
            &[lagging(0, 9000), lagging(1, 500), lagging(2, 500)],
            &["warning hot-partition"],
        ),
        (2, &[lagging(0, 5100), lagging(1, 4900)], &[]),
        (
            2,
            &[
                lagging(0, 5100),
                lagging(0, 4900),
                lagging(1, 0),
                lagging(1, 0),
            ],
            &["warning uneven-assignment"],
        ),
        (
            2,
            &[
                lagging(0, 5000),
                lagging(1, 5000),
                lagging(0, 0),
                lagging(1, 0),
            ],
            &[],
        ),
        (
            3,
            &[lagging(0, 5000), lagging(1, 5000)],
            &["warning idle-members"],
        ),
    ];
    for (members, parts, expected) in cases {
        assert_eq!(
            found(&observe(members, parts)),
            [expected, &["info steady-lag"]].concat()
        );
    }
}

#[test]
fn small_lags_count_towards_the_whole() {
    let lagging = |lag| Part {
        lag,
        produced: 0,
        consumed: 0,
        ..KEEPING_UP
    };
    let parts = [vec![lagging(110)], vec![lagging(90); 9]].concat();
    assert_eq!(found(&observe(1, &parts)), ["info inconclusive"]);
}

#[test]
fn traffic_is_hot_only_well_above_a_fair_share() {
    let cases: [(&[i64], bool); 4] = [
        (&[350, 330, 320], false),
        (&[6, 1, 1], false),
        (&[350, 130, 130, 130, 130, 130], true),
        (&[900], false),
    ];
    for (traffic, hot) in cases {
        let mut observation = observe(1, &vec![KEEPING_UP; traffic.len()]);
        observation.traffic = (0..)
            .zip(traffic)
            .map(|(partition, &added)| (tp("t", partition), Ok(added)))
            .collect();
        assert_eq!(
            found(&observation),
            &["info hot-partition"][..usize::from(hot)],
            "{traffic:?}"
        );
    }
}

#[test]
fn what_could_not_be_read_fails_a_gate_and_only_a_gate() {
    let denied = KafkaError::TopicDenied(Operation::Read);
    let mut hidden = History::default();
    hidden.coverage.hidden_after = Some(ago(60));
    let mut observations = Vec::new();
    for history in [
        Err(denied.into()),
        Err(HistoryError::NotInPartition(0)),
        Ok(hidden),
    ] {
        let mut observation = observe(1, &[KEEPING_UP]);
        observation.histories.insert("g".into(), history);
        observations.push(observation);
    }
    let mut unreadable = observe(1, &[KEEPING_UP]);
    let exit = |observation: &Observation, is_gate| {
        observation
            .completeness(&observation.diagnoses(), is_gate)
            .exit()
    };
    assert_eq!(exit(&unreadable, true), Exit::Done);
    unreadable.unreadable.insert(tp("t", 0), denied);
    observations.push(unreadable);
    for observation in &observations {
        assert_eq!(exit(observation, false), Exit::Done);
        assert_eq!(exit(observation, true), Exit::Partial);
    }
}

#[test]
fn a_silent_member_is_stalled_only_once_its_rhythm_is_broken() {
    let exit = |observation: &Observation| {
        let diagnoses = observation.diagnoses();
        if diagnoses[0].reaches(Severity::Warning) {
            return Exit::CheckNotMet;
        }
        observation.completeness(&diagnoses, true).exit()
    };
    let cases = [
        (None, "info inconclusive", Exit::Partial),
        (Some(commits(60, 40)), "info inconclusive", Exit::Done),
        (Some(commits(60, 150)), "info inconclusive", Exit::Partial),
        (Some(commits(5, 40)), "warning stalled", Exit::CheckNotMet),
        (Some(commits(5, 900)), "critical stalled", Exit::CheckNotMet),
    ];
    for (history, expected, code) in cases {
        let observation = history.into_iter().fold(observe(1, &[STUCK]), remembering);
        assert_eq!(
            (found(&observation), exit(&observation)),
            (vec![expected.to_owned()], code)
        );
    }
}

#[test]
fn a_member_is_not_blamed_for_what_it_could_not_have_done() {
    let is_stalled = |observation| {
        found(&observation)
            .iter()
            .any(|finding| finding.ends_with("stalled"))
    };
    let stuck = || remembering(observe(1, &[STUCK]), commits(5, 900));
    let before = |unread| Observation {
        backlog: backlog(&stuck().latest().lag()[0].rows, unread),
        ..stuck()
    };
    assert!(is_stalled(remembering(
        observe(2, &[STUCK, owned_by(1, KEEPING_UP)]),
        commits(5, 900)
    )));
    assert!(!is_stalled(remembering(
        observe(1, &[STUCK, KEEPING_UP]),
        commits(5, 900)
    )));
    assert!(!is_stalled(before(Unread::Nothing)));
    assert!(!is_stalled(before(record_aged(11))));
    assert!(!is_stalled(remembering(
        observe(1, &[STUCK]),
        commits(5, 900).chain(generations(1, 11, &["m0"]))
    )));
}

#[test]
fn a_storm_is_told_from_a_deployment() {
    let storm = ["a b", "b", "b c", "b", "b d", "b", "b e"];
    let cases: [(&[&str], i64, &[&str]); 4] = [
        (&storm, 200, &["warning rebalancing"]),
        (&storm, 2500, &["info rebalancing"]),
        (&["a", "a b", "a b c", "a b c d"], 200, &[]),
        (
            &["a b c", "b c", "b c d", "c d", "c d e", "d e", "d e f"],
            200,
            &[],
        ),
    ];
    for (rosters, last, expected) in cases {
        assert_eq!(
            found(&remembering(
                observe(1, &[KEEPING_UP]),
                generations(150, last, rosters)
            )),
            expected,
            "{rosters:?}"
        );
    }
}

#[test]
fn a_group_that_never_settles_is_rebalancing() {
    let mut observation = observe(1, &[KEEPING_UP]);
    observation
        .samples
        .iter_mut()
        .for_each(|sample| sample.snapshot.groups[0].state = State::PreparingRebalance);
    assert_eq!(found(&observation), ["warning rebalancing"]);
}

#[test]
fn a_group_without_members_has_no_consumers_unless_it_commits() {
    let simple = |part| {
        let mut observation = observe(
            0,
            &[Part {
                owner: None,
                ..part
            }],
        );
        observation
            .samples
            .iter_mut()
            .for_each(|sample| sample.snapshot.groups[0].simple = true);
        observation
    };
    assert_eq!(found(&simple(STUCK)), ["critical no-consumers"]);
    assert_eq!(found(&simple(KEEPING_UP)), [""; 0]);
    assert_eq!(
        found(&remembering(simple(STUCK), commits(60, 40))),
        ["info inconclusive"]
    );
    assert_eq!(
        found(&remembering(simple(STUCK), commits(60, 400))),
        ["critical no-consumers"]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_group_that_keeps_up_gets_no_warning(
        commit_every in 100..=60_000_i64,
        members in proptest::collection::vec((1..20_000_i64, 0..60_000_i64), 1..5),
    ) {
        let part = |(owner, &(rate, phase)): (usize, &(i64, i64))| {
            Part { owner: Some(owner), lag: rate / 2, produced: rate, consumed: rate, commit_every, phase }
        };
        let parts: Vec<_> = members.iter().enumerate().map(part).collect();
        let found = found(&observe(parts.len(), &parts));
        prop_assert!(found.iter().all(|finding| finding == "info inconclusive"), "{found:?}");
    }
}
