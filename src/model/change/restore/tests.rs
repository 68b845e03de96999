use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::model::backup::SavedGroup;
use crate::model::cluster::logs::TopicId;
use crate::model::group::GroupType;
use crate::model::record::{Next, Record, RecordMetadata};
use crate::model::testing::{ago, cluster, group, logs, seeded, tp};

/// The id that `logs` gives every topic.
const SAME_ID: [u8; 16] = [1; 16];
const OTHER_ID: [u8; 16] = [2; 16];
/// A few records of this size make a search seek again.
const LARGE: usize = 20_000;

/// A record of a made-up log.
#[derive(Clone, Debug)]
struct Stored {
    offset: i64,
    second: i64,
    key: u8,
    size: usize,
}

impl Stored {
    fn with<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&Record {
            metadata: RecordMetadata {
                offset: Offset(self.offset),
                time: Some(ago(-self.second)),
            },
            key: Some(&[self.key]),
            value: Some(&[0; LARGE][..self.size]),
            headers: &Vec::new,
        })
    }
}

fn restore_of(offsets: Vec<SavedOffset>, topic_id: [u8; 16]) -> Restore {
    let group = |(number, saved)| {
        let saved = SavedGroup {
            group_type: None,
            offsets: BTreeMap::from([(tp("t", 0), saved)]),
        };
        (GroupId::from(format!("g{number:03}").as_str()), saved)
    };
    Restore {
        backup: Backup {
            time: ago(0),
            cluster: cluster(),
            topic_ids: BTreeMap::from([("t".into(), TopicId::new(topic_id).unwrap())]),
            groups: offsets.into_iter().enumerate().map(group).collect(),
            omissions: Vec::new(),
        },
        is_same_cluster: true,
        same_offsets: false,
    }
}

fn saved_at(offset: i64, source: &[Stored]) -> SavedOffset {
    let next = source.iter().find(|stored| stored.offset >= offset);
    SavedOffset {
        commit: CommittedOffset {
            offset: Offset(offset),
            metadata: "m".into(),
            leader_epoch: Some(4),
        },
        anchor: match (next, source.last()) {
            (Some(next), _) => next.with(Anchor::next),
            (None, Some(last)) => last.with(Anchor::last),
            (None, None) => Anchor::LogStart,
        },
    }
}

/// Answers a search as a broker would, and returns how many records it read.
fn run(search: &mut Search, log: &[Stored]) -> usize {
    let mut read = 0;
    while let Some(time) = search.next_time() {
        let Some(sought) = log.iter().find(|stored| ago(-stored.second) >= time) else {
            search.end(Ok(()));
            break;
        };
        let start = search.resume(Offset(sought.offset));
        for stored in log.iter().filter(|stored| stored.offset >= start.0) {
            read += 1;
            if stored.with(|record| search.visit(record)) == Next::Done {
                break;
            }
        }
        if !search.wants_to_seek() {
            search.end(Ok(()));
        }
    }
    read
}

/// Returns the one step of each group, none of which has a commit yet.
fn steps(restore: &Restore, log: &[Stored]) -> Vec<Step> {
    let start = log.first().map_or(0, |first| first.offset);
    let end = log.last().map_or(0, |last| last.offset + 1);
    let logs = logs(&[("t", std::slice::from_ref(&(start..end)))]);
    let empty_group = |id: &GroupId| Group {
        id: id.clone(),
        ..group(&[])
    };
    let groups: Vec<_> = restore.backup.groups.keys().map(empty_group).collect();
    let mut searches = restore.searches(&groups, &logs);
    for search in searches.values_mut() {
        run(search, log);
    }
    let plans = groups
        .iter()
        .map(|group| restore.plan(group, &logs, &searches));
    plans.flat_map(|plan| plan.steps).collect()
}

fn in_order(offsets: std::ops::Range<i64>, size: usize) -> Vec<Stored> {
    let stored = |(second, offset)| Stored {
        offset,
        second,
        key: 0,
        size,
    };
    (0..).zip(offsets).map(stored).collect()
}

#[test]
fn only_the_saved_topic_gets_the_leader_epoch_and_only_equal_offsets_the_metadata() {
    let source = in_order(0..10, 1);
    let target = in_order(3..13, 1);
    for (topic_id, is_same_cluster, same_offsets, expected) in [
        (SAME_ID, true, false, (5, "m", Some(4))),
        (SAME_ID, true, true, (5, "m", Some(4))),
        (OTHER_ID, true, false, (8, "", None)),
        (SAME_ID, false, false, (8, "", None)),
        (OTHER_ID, false, true, (5, "m", None)),
    ] {
        let restore = Restore {
            is_same_cluster,
            same_offsets,
            ..restore_of(vec![saved_at(5, &source)], topic_id)
        };
        let new = steps(&restore, &target).remove(0).new.unwrap();
        assert_eq!((new.offset.0, &*new.metadata, new.leader_epoch), expected);
    }
}

#[test]
fn a_row_that_cannot_be_placed_fails_and_writes_nothing() {
    let log = in_order(0..10, 1);
    let unanchored = SavedOffset {
        anchor: Anchor::Unreadable("denied".into()),
        ..saved_at(5, &log)
    };
    for (saved, topic_id, refusal) in [
        (saved_at(11, &log), SAME_ID, Refusal::BeyondLogEnd),
        (unanchored, OTHER_ID, Refusal::NoSavedRecord),
        (
            saved_at(5, &in_order(0..10, 2)),
            OTHER_ID,
            Refusal::RecordNotFound,
        ),
    ] {
        let step = steps(&restore_of(vec![saved], topic_id), &log).remove(0);
        assert_eq!(step.outcome, Outcome::Refused(refusal));
        assert!(step.is_change() && !step.is_pending());
    }
}

#[test]
fn a_search_that_is_cut_short_keeps_its_finds_and_does_not_call_the_rest_missing() {
    let log = in_order(0..10, 1);
    let [early, late] = [0, 9].map(|index: usize| log[index].with(Fingerprint::of).unwrap());
    let mut search = Search::new([early, late].into());
    log[0].with(|record| search.visit(record));
    search.end(Err(KafkaError::NoAnswer(None)));
    assert_eq!(offset_of(early, Some(&search)), Ok(Offset(0)));
    let timed_out = Outcome::Refused(Refusal::SearchTimedOut);
    assert_eq!(offset_of(late, Some(&search)), Err(timed_out));
}

#[test]
fn a_share_group_at_its_saved_start_offset_is_written_if_it_has_acknowledged_records_since() {
    let saved = SavedOffset {
        commit: CommittedOffset::bare(Offset(4)),
        anchor: Anchor::None,
    };
    let restore = restore_of(vec![saved], SAME_ID);
    let logs = logs(&[("t", std::slice::from_ref(&(0..10)))]);
    for (lag, outcome) in [(6, Outcome::Unchanged), (1, Outcome::Planned)] {
        let share = Group {
            id: "g000".into(),
            group_type: Some(GroupType::Share),
            share_lags: [(tp("t", 0), lag)].into_iter().collect(),
            ..group(&[("t", 0, 4)])
        };
        let plan = restore.plan(&share, &logs, &Searches::new());
        assert_eq!(plan.steps[0].outcome, outcome);
    }
}

#[test]
fn a_search_seeks_over_the_records_between_groups() {
    let log = in_order(0..1000, LARGE);
    let wanted = [10, 500, 990].map(|index: usize| log[index].with(Fingerprint::of).unwrap());
    let mut search = Search::new(wanted.into());
    assert!(run(&mut search, &log) < 20);
    let found = wanted.map(|record| search.offset_of(record).unwrap().unwrap().0);
    assert_eq!(found, [10, 500, 990]);
}

/// What a copy did with one record of the source.
#[derive(Clone, Debug)]
struct Copying {
    /// Markers and aborted records take up offsets before it, in the source and in the copy.
    source_gap: i64,
    target_gap: i64,
    second: i64,
    size: usize,
    is_compacted_away: bool,
    /// The replicator restarted after this record, and sent this many again.
    repeats: usize,
}

fn any_copying() -> impl Strategy<Value = Copying> {
    let size = prop_oneof![Just(1), Just(LARGE)];
    let repeats = prop_oneof![9 => Just(0), 1 => 1..4_usize];
    (
        0..3_i64,
        0..3_i64,
        0..6_i64,
        size,
        prop::bool::weighted(0.15),
        repeats,
    )
        .prop_map(
            |(source_gap, target_gap, second, size, is_compacted_away, repeats)| Copying {
                source_gap,
                target_gap,
                second,
                size,
                is_compacted_away,
                repeats,
            },
        )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_group_that_is_restored_by_record_misses_nothing_or_is_refused(
        copyings in vec(any_copying(), 0..30),
        copied in 0..40_usize,
        commits in vec(0..70_i64, 1..5),
        drift in 0..3_i64,
        has_identical_records: bool,
    ) {
        let mut source = Vec::new();
        let mut offset = 0;
        for (index, copying) in (0..).zip(&copyings) {
            offset += copying.source_gap + 1;
            source.push(Stored {
                offset,
                second: copying.second + drift * i64::from(index),
                key: if has_identical_records { 0 } else { index },
                size: copying.size,
            });
        }
        // A copy that has lost the first of two identical records is the documented exception.
        let is_kept = |index: &usize| has_identical_records || !copyings[*index].is_compacted_away;
        let mut target = Vec::new();
        let mut first_copies = BTreeMap::new();
        let mut offset = 1000;
        for (index, copying) in copyings.iter().enumerate().take(copied) {
            let again = (index + 1).saturating_sub(copying.repeats)..index + 1;
            for index in [index].into_iter().chain(again).filter(is_kept) {
                offset += copying.target_gap + 1;
                first_copies.entry(index).or_insert(offset);
                target.push(Stored { offset, ..source[index].clone() });
            }
        }

        let saved = commits.iter().map(|&commit| saved_at(commit, &source));
        let steps = steps(&restore_of(saved.collect(), OTHER_ID), &target);
        for (commit, step) in commits.into_iter().zip(steps) {
            let consumed = source.partition_point(|stored| stored.offset < commit);
            let anchor = consumed.min(source.len().saturating_sub(1));
            let Some(Offset(restored)) = step.new_offset() else {
                prop_assert_eq!(step.outcome, Outcome::Refused(Refusal::RecordNotFound));
                prop_assert!(!first_copies.contains_key(&anchor));
                continue;
            };
            for (_, &unconsumed) in first_copies.range(consumed..) {
                prop_assert!(restored <= unconsumed);
            }
            if !has_identical_records && !source.is_empty() {
                let is_caught_up = consumed == source.len();
                prop_assert_eq!(restored, first_copies[&anchor] + i64::from(is_caught_up));
            }
        }
    }
}
