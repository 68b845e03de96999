//! Moving a group to a cluster whose topics hold the same records at other offsets.

use std::collections::BTreeSet;
use std::ops::Range;

use lab::{BaseRecord, Kafka, Release, StoredCommit, TopicSpec, wait_until};

use super::{SECOND, with_profiles};
use crate::support::Case;

const MOVE: &str = "kcg --profile old backup @g | kcg --profile new restore - --settle 0s";
/// 2020-09-13T12:26:40Z.
const EPOCH: i64 = 1_600_000_000_000;

/// The timestamp of a record, from its number.
type Clock = fn(i64) -> i64;
const IN_ORDER: Clock = |number| EPOCH + number * 1000;
const EQUAL: Clock = |_| EPOCH;
const OUT_OF_ORDER: Clock = |number| EPOCH + (number * 7 % 10) * 1000;

/// Appends records whose values are the topic's name and their numbers. Keys repeat after 15.
fn produce(kafka: &Kafka, topic: &str, numbers: Range<i64>, clock: Clock) {
    let texts: Vec<_> = numbers
        .map(|number| {
            (
                (number % 15).to_string(),
                format!("{topic}/{number}"),
                number,
            )
        })
        .collect();
    kafka.produce_records(texts.iter().map(|(key, value, number)| {
        BaseRecord::to(topic)
            .partition(0)
            .key(key.as_bytes())
            .payload(value.as_bytes())
            .timestamp(clock(*number))
    }));
}

/// Makes a topic whose log starts at offset 100, as one does that a replicator has just begun to fill.
fn shifted_topic(topic: &str) {
    SECOND.topic(topic, &[0]);
    SECOND.produce_timed(topic, &[vec![Some(1); 100]]);
    SECOND.delete_records(topic, 0, 100);
}

/// Returns the first values that Apache's console consumer gets as a member of the group.
fn consumed_by_java(case: &Case, count: usize) -> BTreeSet<String> {
    let class = "org.apache.kafka.tools.consumer.ConsoleConsumer";
    let line = format!(
        "--bootstrap-server {} --group @g --include '@.*' --max-messages {count} --timeout-ms 60000 \
         --isolation-level read_committed",
        SECOND.bootstrap()
    );
    let java = Release::newest().command(&["-XX:TieredStopAtLevel=1"], class);
    let run = case.finish(&mut case.prepare(java, &line)).exits(0);
    run.rows().into_iter().collect()
}

#[test]
fn a_java_consumer_resumes_on_the_copy_without_missing_a_record() {
    let case = Case::shared();
    let (old, new) = (case.kafka, &*SECOND);
    let mut expected = BTreeSet::new();
    let mut expect = |topic: &str, numbers: Range<i64>| {
        expected.extend(numbers.map(|number| format!("{topic}/{number}")));
    };
    for (name, clock, commit) in [
        ("@in-order", IN_ORDER, 12),
        ("@equal", EQUAL, 12),
        ("@out-of-order", OUT_OF_ORDER, 13),
        ("@caught-up", OUT_OF_ORDER, 20),
    ] {
        let topic = &case.name(name);
        old.topic(topic, &[0]);
        produce(old, topic, 0..20, clock);
        old.commit_annotated(&case.name("@g"), topic, 0, commit, b"of the old log");
        shifted_topic(topic);
        // The copy has two records that came after the backup.
        produce(new, topic, 0..22, clock);
        expect(name, commit..22);
    }

    // The commits are at an aborted transaction, which has a record after it in one topic only.
    for (name, end) in [("@aborted", 6), ("@aborted-last", 3)] {
        let topic = &case.name(name);
        old.topic(topic, &[0]);
        produce(old, topic, 0..3, IN_ORDER);
        old.transactor(topic).begin(40, Some(EPOCH)).abort();
        produce(old, topic, 3..end, IN_ORDER);
        case.commit("@g", name, &[3]);
        shifted_topic(topic);
        produce(new, topic, 0..6, IN_ORDER);
        expect(name, 3..6);
    }

    // The commit is inside an open transaction, where only a read_uncommitted consumer gets.
    let topic = &case.name("@open");
    old.topic(topic, &[0]);
    produce(old, topic, 0..3, IN_ORDER);
    let open = old.transactor(topic);
    open.begin(4, Some(EPOCH));
    case.commit("@g", "@open", &[5]);
    shifted_topic(topic);
    produce(new, topic, 0..5, IN_ORDER);
    expect("@open", 3..5);

    let topic = &case.name("@empty");
    old.topic(topic, &[0]);
    case.commit("@g", "@empty", &[0]);
    shifted_topic(topic);
    produce(new, topic, 0..2, IN_ORDER);
    expect("@empty", 0..2);

    let preview = with_profiles(&case, MOVE)
        .exits(0)
        .says("This is another cluster");
    let rows = preview.rows();
    assert!(rows[0].contains("NEW-OFFSET CHANGE SAVED-OFFSET RECORD-TIME"));
    let row = "@g @in-order 0 - 112 - 12 2020-09-13T12:26:52.000Z -";
    assert!(rows.contains(&row.to_owned()), "{rows:#?}");
    assert!(!new.has_group(&case.name("@g")));

    with_profiles(&case, &format!("{MOVE} --execute")).exits(0);
    open.abort();
    let bare = StoredCommit {
        offset: 112,
        metadata: String::new(),
        leader_epoch: None,
    };
    assert_eq!(
        new.commits(&case.name("@g"))[&case.name("@equal")][&0],
        bare
    );
    assert_eq!(consumed_by_java(&case, expected.len()), expected);
}

#[test]
fn a_row_is_refused_until_the_copy_has_committed_its_record() {
    let case = Case::shared();
    let topic = &case.name("@t");
    case.topic("@t", &[0]);
    case.kafka.transactor(topic).begin(1, Some(EPOCH)).commit();
    case.idle_group("@g", "@t", &[2]);
    case.topic("@ready", &[0]);
    produce(case.kafka, &case.name("@ready"), 0..5, IN_ORDER);
    case.commit("@g", "@ready", &[2]);
    shifted_topic(&case.name("@ready"));
    produce(&SECOND, &case.name("@ready"), 0..5, IN_ORDER);
    let offsets = |name| SECOND.offsets(&case.name("@g"), &case.name(name));
    let execute = || with_profiles(&case, &format!("{MOVE} --execute"));
    let is_refused = || {
        execute()
            .exits(6)
            .says("the saved record is not in this partition: @t:0 of '@g'")
            .says("this leaves 1 partition without a commit");
        assert_eq!([offsets("@ready"), offsets("@t")], [vec![102], vec![]]);
    };

    shifted_topic(topic);
    // Other records with the saved timestamp and later ones must not pass for it.
    produce(&SECOND, topic, 0..3, IN_ORDER);
    is_refused();
    let replicator = SECOND.transactor(topic);
    replicator.begin(1, Some(EPOCH)).abort();
    replicator.begin(1, Some(EPOCH));
    is_refused();
    replicator.commit();
    execute().exits(0);
    assert_eq!(offsets("@t"), [106]);
}

#[test]
fn compaction_refuses_only_the_groups_whose_record_it_removed() {
    let case = Case::shared();
    let topic = &case.name("@t");
    case.topic("@t", &[0]);
    produce(case.kafka, topic, 0..20, IN_ORDER);
    case.idle_group("@g", "@t", &[8]);
    case.idle_group("@early", "@t", &[2]);
    SECOND.create_topic(
        topic,
        TopicSpec {
            replicas: vec![vec![0]],
            settings: &[
                ("cleanup.policy", "compact"),
                ("min.cleanable.dirty.ratio", "0"),
                ("segment.ms", "600000"),
            ],
        },
    );
    produce(&SECOND, topic, 100..103, EQUAL);
    produce(&SECOND, topic, 0..20, IN_ORDER);
    // A much later record rolls the segment, and the cleaner then removes all before record 5.
    produce(&SECOND, topic, 1005..1006, IN_ORDER);
    let first_record =
        "kcg --profile new reset-offsets @probe --create -t @t --to-datetime 2020-01-01";
    wait_until("compaction", || {
        with_profiles(&case, first_record).column("NEW-OFFSET") == ["8"]
    });

    let both = "kcg --profile old backup @g @early | kcg --profile new restore - --execute";
    with_profiles(&case, both)
        .exits(6)
        .says("the saved record is not in this partition: @t:0 of '@early'");
    assert_eq!(SECOND.offsets(&case.name("@g"), topic), [11]);
    assert!(!SECOND.has_group(&case.name("@early")));

    // A commit in a gap that compaction left is at the next record that survived.
    SECOND.commit(&case.name("@back"), topic, &[4]);
    let back = "kcg --profile new backup @back | kcg --profile old restore - --execute";
    with_profiles(&case, back).exits(0);
    assert_eq!(case.offsets("@back", "@t"), [5]);
}

#[test]
fn many_groups_are_found_in_one_long_partition() {
    let case = Case::shared();
    let topic = &case.name("@t");
    case.topic("@t", &[0]);
    produce(case.kafka, topic, 0..30_000, IN_ORDER);
    shifted_topic(topic);
    produce(&SECOND, topic, 0..30_000, IN_ORDER);
    let commits = [0, 1, 40, 9_000, 9_001, 21_000, 29_999, 30_000];
    for commit in commits {
        case.commit(&format!("@g{commit:05}"), "@t", &[commit]);
    }
    let all = "kcg --profile old backup --match '@*' | kcg --profile new restore -";
    assert_eq!(
        with_profiles(&case, all).exits(0).column("NEW-OFFSET"),
        commits.map(|commit| (commit + 100).to_string())
    );
}

#[test]
fn same_offsets_keeps_the_numbers_and_metadata_but_no_leader_epoch() {
    let case = Case::shared();
    let (group, topic) = (&case.name("@g"), &case.name("@t"));
    case.topic("@t", &[10, 10]);
    SECOND.topic(topic, &[10, 3]);
    for partition in [0, 1] {
        case.kafka
            .commit_annotated(group, topic, partition, 7, b"kept");
    }
    with_profiles(&case, &format!("{MOVE} --same-offsets --execute"))
        .exits(6)
        .says("the saved offset is beyond the log end: @t:1");
    let expected = StoredCommit {
        offset: 7,
        metadata: "kept".into(),
        leader_epoch: None,
    };
    assert_eq!(SECOND.commits(group)[topic], [(0, expected)].into());
}

#[test]
fn a_commit_below_the_log_start_needs_a_copy_with_all_that_the_source_still_has() {
    let case = Case::shared();
    for (name, first_copied) in [("@whole", 0), ("@late", 20)] {
        let topic = &case.name(name);
        case.kafka.topic(topic, &[0]);
        produce(case.kafka, topic, 0..30, IN_ORDER);
        case.commit("@g", name, &[5]);
        case.kafka.delete_records(topic, 0, 10);
        shifted_topic(topic);
        produce(&SECOND, topic, first_copied..30, IN_ORDER);
    }
    with_profiles(&case, &format!("{MOVE} --execute"))
        .exits(6)
        .says("the saved record is not in this partition");
    let restored = |topic| SECOND.offsets(&case.name("@g"), &case.name(topic));
    assert_eq!((restored("@whole"), restored("@late")), (vec![100], vec![]));
}
