use std::ops::Range;

use proptest::prelude::*;

use super::*;
use crate::model::change::journal::Entry;
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::Remark;
use crate::model::change::reset::GivenOffsets;
use crate::model::cluster::names::Offset;
use crate::model::group::{CommittedOffset, State};
use crate::model::testing::{ago, cluster, filter, group, logs, seeded, tp};

const TOPICS: [&str; 3] = ["a", "b", "c"];
const PARTITIONS: i32 = 3;

#[derive(Debug)]
struct World {
    group: Group,
    logs: Logs,
    lookups: Lookups,
    filter: TopicFilter,
    named: bool,
    change: Change,
}

impl World {
    fn plan(&self) -> Result<Plan, GroupErrorKind> {
        let planner = Planner {
            change: &self.change,
            filter: &self.filter,
            groups_were_named: self.named,
            spares_repartition_topics: true,
        };
        planner.plan(&self.group, &self.logs, &self.lookups)
    }
}

fn any_partition() -> impl Strategy<Value = TopicPartition> {
    (0..TOPICS.len(), 0..PARTITIONS).prop_map(|(topic, partition)| tp(TOPICS[topic], partition))
}

fn any_number() -> impl Strategy<Value = i64> {
    prop_oneof![-300..300_i64, Just(i64::MAX), Just(i64::MIN)]
}

fn any_change() -> impl Strategy<Value = Change> {
    let given = prop::collection::btree_map(any_partition(), (0..300_i64).prop_map(Offset), 0..6)
        .prop_map(|offsets| Target::Given {
            source: Source::File,
            offsets: GivenOffsets::ForAnyGroup(offsets),
        });
    let target = prop_oneof![
        Just(Target::Earliest),
        Just(Target::Latest),
        Just(Target::Current),
        Just(Target::Time(jiff::Timestamp::UNIX_EPOCH)),
        any_number().prop_map(Target::Offset),
        any_number().prop_map(Target::Shift),
        given,
    ];
    prop_oneof![6 => target.prop_map(Change::Reset), 1 => Just(Change::DeleteOffsets), 1 => Just(Change::DeleteGroup)]
}

fn any_world() -> impl Strategy<Value = World> {
    let commit = (0..300_i64, "[a-z\0]{0,3}", prop::option::of(0..5)).prop_map(
        |(offset, metadata, leader_epoch)| CommittedOffset {
            offset: Offset(offset),
            metadata: metadata.into(),
            leader_epoch,
        },
    );
    let commits = prop::collection::btree_map(any_partition(), commit, 0..7);
    let range = (0..100_i64, 0..100_i64).prop_map(|(start, length)| start..start + length);
    let ranges = prop::collection::vec(range, TOPICS.len() * PARTITIONS as usize);
    let choices = prop::sample::subsequence(vec!["a", "a:1", "b:0,2", "c"], 0..3);
    (commits, ranges, choices, any::<bool>(), any_change()).prop_map(
        |(commits, ranges, choices, named, change)| {
            let topics: Vec<(&str, &[Range<i64>])> = TOPICS
                .into_iter()
                .zip(ranges.chunks(PARTITIONS as usize))
                .collect();
            let logs = logs(&topics);
            let first_record = |tp| {
                logs.range(tp)
                    .map(|log| (!log.is_empty()).then_some(log.start))
            };
            let at_time = logs
                .ranges
                .keys()
                .map(|tp| (tp.clone(), first_record(tp)))
                .collect();
            let state = if commits.is_empty() {
                State::Dead
            } else {
                State::Empty
            };
            let filter = if matches!(change, Change::DeleteGroup) {
                filter(&[])
            } else {
                filter(&choices)
            };
            let group = Group {
                commits: commits.into_iter().collect(),
                state,
                ..group(&[])
            };
            World {
                group,
                logs,
                lookups: Lookups {
                    at_time,
                    ..Lookups::default()
                },
                filter,
                named,
                change,
            }
        },
    )
}

/// The group as a broker would hold it after the first `writes` of the plan.
fn applied(group: &Group, plan: &Plan, writes: usize) -> Group {
    let mut group = group.clone();
    if plan.deletion.is_some() && writes > 0 {
        return Group::new(group.id, State::Dead);
    }
    for step in plan
        .steps
        .iter()
        .filter(|step| step.is_pending())
        .take(writes)
    {
        group.state = State::Empty;
        match &step.new {
            Some(commit) => group.commits.insert(step.tp.clone(), commit.clone()),
            None => group.commits.remove(&step.tp),
        };
    }
    group
}

fn undo_of(plan: Plan, logs: &Logs) -> Undo {
    let entry = Entry::new(ago(0), cluster(), String::new(), &[plan], &logs.topics);
    Undo::of("id".parse().unwrap(), entry)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_reset_moves_offsets_only_to_within_the_log(world in any_world()) {
        for step in world.plan().iter().flat_map(Plan::changes) {
            if let Change::Reset(_) = world.change {
                prop_assert!(world.logs.range(&step.tp).unwrap().contains(step.new_offset().unwrap()));
                prop_assert_ne!(step.old_offset(), step.new_offset());
                prop_assert_eq!(&step.new, &step.new_offset().map(CommittedOffset::bare));
            }
        }
    }

    #[test]
    fn the_scope_never_widens(world in any_world()) {
        for step in world.plan().iter().flat_map(|plan| &plan.steps) {
            prop_assert!(world.filter.admits(&step.tp));
            let asked_for = match &world.change {
                Change::Reset(Target::Given { offsets, .. }) => {
                    prop_assert!(offsets.of(&world.group.id).unwrap().contains_key(&step.tp));
                    true
                }
                _ => !world.filter.is_unfiltered(),
            };
            prop_assert!(world.group.has_commit_on(&step.tp.topic) || (world.named && asked_for));
        }
    }

    #[test]
    fn undo_restores_the_start_however_far_the_writes_got(world in any_world(), writes in 0..12_usize) {
        let Ok(plan) = world.plan() else { return Ok(()) };
        let changed = applied(&world.group, &plan, writes);
        let undo = undo_of(plan, &world.logs).plan(&changed, &world.logs);
        prop_assert!(undo.deletion.is_none());
        prop_assert_eq!(&applied(&changed, &undo, usize::MAX).commits, &world.group.commits);
    }
}

#[test]
fn an_offset_of_minus_one_is_restored_with_its_metadata() {
    let logs = logs(&[("t", &[0..100, 0..100])]);
    let unset = CommittedOffset {
        metadata: "note".into(),
        ..CommittedOffset::bare(Offset(-1))
    };
    let mut before = group(&[("t", 1, 10)]);
    before.unset_offsets.insert(tp("t", 0), unset.clone());
    for (change, touches_it) in [
        (Change::DeleteGroup, true),
        (Change::DeleteOffsets, true),
        (Change::Reset(Target::Latest), true),
        (Change::Reset(Target::Shift(1)), false),
        (Change::Reset(Target::Current), false),
    ] {
        let planner = Planner {
            change: &change,
            filter: &filter(&[]),
            groups_were_named: true,
            spares_repartition_topics: true,
        };
        let plan = planner.plan(&before, &logs, &Lookups::default()).unwrap();
        assert_eq!(plan.steps[0].old_offset(), None, "{change}");
        assert_eq!(plan.steps[0].is_change(), touches_it, "{change}");
        if touches_it {
            let undo = undo_of(plan, &logs).plan(&group(&[]), &logs);
            assert_eq!(undo.steps[0].new.as_ref(), Some(&unset), "{change}");
            assert_eq!(undo.steps[0].remark, None, "{change}");
        }
    }
}

#[test]
fn undo_goes_by_the_outcome_of_each_write() {
    let logs = logs(&[("t", &[0..100, 0..0])]);
    let moved_since = Remark::MovedSince {
        left_at: Some(Offset(0)),
    };
    let silent = KafkaError::NoAnswer(None);
    let cases = [
        (Outcome::Done, Some(moved_since)),
        (Outcome::Overwritten, Some(moved_since)),
        (
            Outcome::Unknown(silent),
            Some(Remark::MovedAfterUnknownWrite),
        ),
        (Outcome::Planned, Some(Remark::MovedAfterUnknownWrite)),
        (Outcome::Failed(KafkaError::NotSent), None),
        (Outcome::Failed(KafkaError::GroupActive), None),
        (Outcome::Refused(outcome::Refusal::TopicRecreated), None),
    ];
    for (outcome, remark_if_restored) in cases {
        let before = group(&[("t", 0, 10)]);
        let to_start = Some(CommittedOffset::bare(Offset(0)));
        let mut plan = Plan::new(
            &before,
            vec![Step::new(&before, tp("t", 0), to_start, None)],
        );
        plan.set_pending_outcomes(outcome);
        let steps = undo_of(plan, &logs)
            .plan(&group(&[("t", 0, 80)]), &logs)
            .steps;
        let restored = steps.first().map(|step| (step.new_offset(), step.remark));
        let expected = remark_if_restored.map(|remark| (Some(Offset(10)), Some(remark)));
        assert_eq!(restored, expected, "{outcome:?}");
    }
}

#[test]
fn each_target_lands_where_it_says() {
    let group = group(&[("t", 0, 100)]);
    let logs = logs(&[("t", &[20..200, 5..9])]);
    let at_time = OffsetsAtTime::from([(tp("t", 0), Ok(Some(Offset(70)))), (tp("t", 1), Ok(None))]);
    let lookups = Lookups {
        at_time,
        ..Lookups::default()
    };
    let to_start = |asked| Some(Remark::ClampedToStart { asked });
    let to_end = |asked| Some(Remark::ClampedToEnd { asked });
    let left_alone = (None, Some(Remark::NoCommit));
    let cases = [
        (Target::Earliest, [(Some(20), None), (Some(5), None)]),
        (Target::Latest, [(Some(200), None), (Some(9), None)]),
        (
            Target::Offset(10),
            [(Some(20), to_start(10)), (Some(9), to_end(10))],
        ),
        (Target::Shift(-50), [(Some(50), None), left_alone]),
        (
            Target::Shift(i64::MAX),
            [(Some(200), to_end(i64::MAX)), left_alone],
        ),
        (Target::Current, [(Some(100), None), left_alone]),
        (
            Target::Time(jiff::Timestamp::UNIX_EPOCH),
            [
                (Some(70), None),
                (
                    Some(9),
                    Some(Remark::NoRecordSince {
                        log_is_empty: false,
                    }),
                ),
            ],
        ),
    ];
    for (target, expected) in cases {
        let change = Change::Reset(target);
        let planner = Planner {
            change: &change,
            filter: &filter(&[]),
            groups_were_named: true,
            spares_repartition_topics: true,
        };
        let steps = planner.plan(&group, &logs, &lookups).unwrap().steps;
        let landed: Vec<_> = steps
            .iter()
            .map(|step| (step.new_offset().map(|offset| offset.0), step.remark))
            .collect();
        assert_eq!(landed, expected, "{change}");
    }
}
