use super::decode::{Committed, CoordinatorRecord, Generation};
use super::recorder::EVENTS_KEPT;
use super::*;
use crate::model::testing::{ago, member_metadata, tp};

fn commit(offset: i64, has_leader_epoch: bool) -> CoordinatorRecord {
    CoordinatorRecord::OffsetCommit(
        tp("t", 0),
        Some(Committed {
            offset: Offset(offset),
            has_leader_epoch,
        }),
    )
}

fn generation(number: i32, members: &[&str]) -> CoordinatorRecord {
    CoordinatorRecord::Generation(Some(Generation {
        number,
        members: members.iter().map(|id| member_metadata(id)).collect(),
    }))
}

fn joins(id: &str) -> CoordinatorRecord {
    CoordinatorRecord::Member(GroupType::Consumer, id.into(), Some(member_metadata(id)))
}

/// Each batch is written a second after the one before, and the first `earlier` precede the period.
fn history(earlier: i64, batches: impl IntoIterator<Item = Vec<CoordinatorRecord>>) -> History {
    let mut recorder = Recorder::new(ago(-earlier));
    for (second, batch) in (0..).zip(batches) {
        batch
            .into_iter()
            .for_each(|entry| recorder.record(ago(-second), Ok(entry)));
    }
    recorder.finish(Coverage::default())
}

fn told(history: &History) -> Vec<String> {
    let ids = |members: &[MemberMetadata]| {
        members
            .iter()
            .map(|member| member.consumer_id.as_str())
            .collect::<String>()
    };
    let tell = |event: &Event| match &event.kind {
        EventKind::Rebalance(change) if !change.compared => "?".into(),
        EventKind::Rebalance(change) => format!("+{} -{}", ids(&change.joined), ids(&change.left)),
        EventKind::Rewind(moved) => format!("rewind {}", moved.to),
        EventKind::Jump(moved) => format!("jump {}", moved.to),
        EventKind::OffsetsDeleted { partitions } => format!("deleted {}", partitions.len()),
        EventKind::GroupDeleted => "gone".into(),
        EventKind::ProtocolChanged { to } => to.name().into(),
    };
    history.events.iter().map(tell).collect()
}

#[test]
fn generations_are_compared_with_the_one_before_even_outside_the_period() {
    let batches = || {
        [
            generation(7, &["a", "b"]),
            generation(8, &["b", "c"]),
            generation(9, &[]),
        ]
        .map(|entry| vec![entry])
    };
    assert_eq!(told(&history(1, batches())), ["+c -a", "+ -bc"]);
    assert_eq!(told(&history(0, batches())), ["?", "+c -a", "+ -bc"]);
}

#[test]
fn a_kip_848_member_is_seen_to_leave_and_return_under_one_id() {
    let leaves = CoordinatorRecord::Member(GroupType::Consumer, "a".into(), None);
    let epoch = |number| CoordinatorRecord::Epoch(GroupType::Consumer, Some(number));
    let batches = [
        vec![joins("a"), epoch(1)],
        vec![joins("a")],
        vec![leaves, epoch(2), joins("a"), epoch(3)],
    ];
    assert_eq!(told(&history(0, batches)), ["+a -", "+ -a", "+a -"]);
}

#[test]
fn a_change_of_protocol_is_not_a_deletion() {
    let converted = [
        vec![generation(1, &["a"])],
        vec![
            CoordinatorRecord::Generation(None),
            joins("a"),
            joins("b"),
            CoordinatorRecord::Epoch(GroupType::Consumer, Some(2)),
        ],
    ];
    assert_eq!(told(&history(1, converted)), ["consumer", "+b -"]);
    let deleted = vec![
        CoordinatorRecord::OffsetCommit(tp("t", 1), None),
        CoordinatorRecord::OffsetCommit(tp("t", 0), None),
        CoordinatorRecord::Generation(None),
    ];
    assert_eq!(
        told(&history(0, [deleted, vec![joins("a")]])),
        ["deleted 2", "gone", "+a -"]
    );
}

#[test]
fn only_moves_that_are_not_consumption_are_told() {
    type Words<'a> = &'a [&'a str];
    let cases: [(Option<Words>, bool, &[i64], Words); 7] = [
        (Some(&["a"]), false, &[0, 10, 5000, 9000], &[]),
        (Some(&["a"]), true, &[0, 10, 20, 30, 9000], &["jump 9000"]),
        (Some(&["a"]), true, &[0, 10, 4], &["rewind 4"]),
        (
            Some(&[]),
            true,
            &[0, 10, 10, 20, 3],
            &["jump 10", "jump 20", "rewind 3"],
        ),
        (None, false, &[0, 10], &["jump 10"]),
        (None, false, &[0, 10, 20, 30, 40, 50], &[]),
        (None, true, &[0, 10], &[]),
    ];
    for (members, has_leader_epoch, offsets, expected) in cases {
        let resolved = members
            .map(|members| generation(1, members))
            .into_iter()
            .collect();
        let commits = offsets
            .iter()
            .map(|&offset| vec![commit(offset, has_leader_epoch)]);
        assert_eq!(
            told(&history(1, [resolved].into_iter().chain(commits))),
            expected,
            "{members:?} {offsets:?}"
        );
    }
}

#[test]
fn nothing_is_compared_with_a_baseline_that_was_cut_short() {
    let mut recorder = Recorder::new(ago(10));
    [generation(2, &["a"]), commit(500, true)]
        .into_iter()
        .for_each(|entry| recorder.record(ago(99), Ok(entry)));
    recorder.forget();
    [commit(5, true), generation(9, &["b"])]
        .into_iter()
        .for_each(|entry| recorder.record(ago(5), Ok(entry)));
    assert_eq!(told(&recorder.finish(Coverage::default())), ["?"]);
}

#[test]
fn only_the_newest_events_are_kept() {
    let history = history(
        0,
        (1..=EVENTS_KEPT as i32 + 5).map(|number| vec![generation(number, &["a"])]),
    );
    assert_eq!(
        (history.events.len(), history.dropped, history.is_whole()),
        (EVENTS_KEPT, 5, false)
    );
    assert_eq!(history.rebalances().next().unwrap().1.generation, Some(6));
}
