//! `describe --time-lag` and `-o prometheus`, and what `check` makes of the same logs.

use lab::{BaseRecord, Denied, TopicSpec, wait_for};
use serde_json::json;

use super::{aged_topic, first_group, minutes_ago};
use crate::support::Case;

/// In minutes, rounded down to tens, on each partition of each group.
fn ages(case: &Case, groups: &str) -> Vec<Option<u64>> {
    let json = case
        .run(&format!("describe {groups} --time-lag -o json"))
        .exits(0)
        .within(20)
        .json();
    let partitions = json["groups"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|group| group["partitions"].as_array().unwrap());
    partitions
        .map(|row| {
            row["time_lag_seconds"]
                .as_f64()
                .map(|seconds| (seconds / 600.0) as u64 * 10)
        })
        .collect()
}

#[test]
fn time_lag_is_the_age_of_the_first_unconsumed_record() {
    let case = Case::shared();
    aged_topic(&case, &[vec![300; 2000], vec![120, 60]].concat());
    for (group, offset) in [
        ("@a", 3),
        ("@b", 4),
        ("@c", 2000),
        ("@d", 2001),
        ("@e", 2002),
    ] {
        case.commit(group, "@t", &[offset]);
    }
    assert_eq!(
        ages(&case, "--match '@*'"),
        [300, 300, 120, 60, 0].map(Some)
    );
    assert_eq!(
        case.run("describe @e --time-lag")
            .exits(0)
            .column("TIME-LAG"),
        ["0s"]
    );
    assert!(
        case.run("describe @c --by group --time-lag")
            .exits(0)
            .column("TIME-LAG")[0]
            .starts_with("2h")
    );
    case.run("check @c --max-time-lag 3h").exits(0);
    case.run("check @c --max-time-lag 90m")
        .exits(5)
        .prints("on @t:0");
    assert_eq!(case.offsets("@c", "@t"), [2000]);
    assert!(!case.has_group("kcg-placeholder"));
}

#[test]
fn markers_and_aborted_records_are_caught_up_but_an_open_transaction_is_not() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    let producer = case.kafka.transactor(&case.name("@t"));
    producer.begin(5, None).commit();
    case.idle_group("@g", "@t", &[5]);
    let drained = |lag: &str| {
        let run = case.run("describe @g --time-lag").exits(0);
        assert_eq!([run.column("LAG"), run.column("TIME-LAG")], [[lag], ["0s"]]);
        case.run("check @g --max-lag 0 --max-partition-lag 0 --max-time-lag 0s")
            .exits(0);
    };
    drained("1");
    producer.begin(3, None).abort();
    drained("5");

    producer.begin(4, minutes_ago(30));
    case.commit("@inside", "@t", &[12]);
    assert_eq!(case.run("describe @g").column("LOG-END-OFFSET"), ["14"]);
    assert_eq!(ages(&case, "@g @inside"), [Some(30), Some(30)]);
    case.run("check @g --max-lag 0")
        .exits(5)
        .within(20)
        .prints("9 (a transaction is open on @t:0)");
    case.run("peek @g")
        .exits(0)
        .within(20)
        .says("an open transaction holds back further records on @t:0");
    producer.abort();
    drained("10");
}

#[test]
fn a_compacted_topic_is_aged_by_the_next_record_that_exists() {
    let case = Case::shared();
    let topic = case.name("@t");
    let settings = [
        ("cleanup.policy", "compact"),
        ("segment.ms", "60000"),
        ("min.cleanable.dirty.ratio", "0"),
    ];
    case.kafka.create_topic(
        &topic,
        TopicSpec {
            replicas: vec![vec![0]],
            settings: &settings,
        },
    );
    // Each batch is stamped a segment later than the one before, and so begins a new one.
    for (key, age, count) in [("a", 300, 10), ("a", 200, 1), ("b", 100, 1)] {
        let record = |_| BaseRecord {
            timestamp: minutes_ago(age),
            ..BaseRecord::to(&topic)
                .key(key.as_bytes())
                .payload(&b"v"[..])
        };
        case.kafka.produce_records((0..count).map(record));
    }
    case.commit("@g", "@t", &[2]);
    wait_for("compaction", || {
        (case.run("peek @g -n 1").column("OFFSET") == ["10"]).then_some(())
    });
    assert_eq!(ages(&case, "@g"), [Some(200)]);
    assert_eq!(case.run("describe @g").column("LAG"), ["10"]);
    assert_eq!(
        case.run("reconcile @g --from 250m").column("RECORDS"),
        ["2"]
    );
    case.run("describe --help")
        .prints("counts offsets, not records");
}

#[test]
fn an_expired_commit_has_an_age_and_an_unknown_age_says_why() {
    let case = Case::shared();
    case.topic("@t", &[0; 4]);
    let records = [
        vec![minutes_ago(90), minutes_ago(40)],
        vec![None],
        vec![minutes_ago(-30)],
        vec![None],
    ];
    case.kafka.produce_timed(&case.name("@t"), &records);
    case.kafka.delete_records(&case.name("@t"), 0, 1);
    case.commit("@g", "@t", &[0, 50, 0]);
    assert_eq!(ages(&case, "@g"), [Some(40), None, None, None]);

    let group = first_group(
        &case
            .run("describe @g --time-lag -o json")
            .says("timestamp is in the future): @t:2"),
    );
    let reasons: Vec<_> = (1..4)
        .map(|row| group["partitions"][row]["time_lag_error"].as_str().unwrap())
        .collect();
    assert_eq!(
        reasons,
        [
            "the commit is ahead of the log end",
            "the next record's timestamp is in the future",
            "there is no commit"
        ]
    );
    assert_eq!(group["time_lag_seconds"], json!(null));
    case.run("check @g --topic @t:2 --max-time-lag 1d")
        .exits(5)
        .prints("unknown: @t:2");
}

#[test]
fn without_the_read_permission_offsets_still_count_and_nothing_passes_unseen() {
    let case = Case::shared().with_orders();
    case.kafka.deny(Denied::TopicRead, &case.name("@orders"));
    let denied = "missing ACL: Read on the topic";
    let run = case
        .run("describe @worker --time-lag")
        .exits(6)
        .within(20)
        .says(denied);
    assert_eq!(
        [run.column("LAG"), run.column("TIME-LAG")],
        [["10", "800", "0"], ["-", "-", "0s"]]
    );
    case.run("check @worker --max-lag 810").exits(0);
    case.run("check @worker --max-time-lag 1d --wait 1s")
        .exits(5)
        .within(20)
        .prints(denied);
    case.run("peek @worker").exits(6).says(denied);
    assert_eq!(
        case.run("reconcile @worker --from 1h --processed 0")
            .exits(6)
            .says(denied)
            .column("RECORDS"),
        ["-"; 3]
    );
    case.run("diagnose @worker --window 200ms --keys")
        .exits(6)
        .prints("Its keys cannot be read");
}

#[test]
fn prometheus_gets_the_exporters_names_and_no_sample_for_the_unknown() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10]);
    case.commit("@a\"b\\c\nd", "@t", &[4, 50]);
    let run = case.run("describe --match '@*' -o prometheus").exits(0);
    let samples: Vec<_> = run
        .stdout
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    let expected = [
        r#"kafka_consumergroup_current_offset{consumergroup="@a\"b\\c\nd",partition="0",topic="@t"} 4"#,
        r#"kafka_consumergroup_current_offset{consumergroup="@a\"b\\c\nd",partition="1",topic="@t"} 50"#,
        r#"kafka_consumergroup_lag{consumergroup="@a\"b\\c\nd",partition="0",topic="@t"} 6"#,
        r#"kafka_consumergroup_lag{consumergroup="@a\"b\\c\nd",partition="1",topic="@t"} -40"#,
        r#"kafka_consumergroup_lag_sum{consumergroup="@a\"b\\c\nd",topic="@t"} 6"#,
        r#"kafka_consumergroup_members{consumergroup="@a\"b\\c\nd"} 0"#,
        r#"kafka_topic_partition_current_offset{partition="0",topic="@t"} 10"#,
        r#"kafka_topic_partition_current_offset{partition="1",topic="@t"} 10"#,
        r#"kafka_topic_partition_current_offset{partition="2",topic="@t"} 10"#,
        r#"kafka_topic_partition_oldest_offset{partition="0",topic="@t"} 0"#,
        r#"kafka_topic_partition_oldest_offset{partition="1",topic="@t"} 0"#,
        r#"kafka_topic_partition_oldest_offset{partition="2",topic="@t"} 0"#,
        r#"kcg_consumergroup_state{consumergroup="@a\"b\\c\nd",state="Empty"} 1"#,
        r#"kcg_consumergroup_type{consumergroup="@a\"b\\c\nd",type="classic"} 1"#,
        r#"kcg_consumergroup_uncounted_partitions{consumergroup="@a\"b\\c\nd",topic="@t"} 2"#,
        "kcg_describe_errors 0",
    ];
    assert_eq!(samples, expected);
    case.run("describe --match '@*' --time-lag -o prometheus")
        .exits(0)
        .prints("kcg_consumergroup_time_lag_seconds{");
}

#[test]
fn prometheus_is_refused_elsewhere_before_anything_is_written() {
    let case = Case::shared().with_orders();
    for command in [
        "list",
        "describe @worker --by topic",
        "delete @worker",
        "--delete --group @worker",
    ] {
        case.run(&format!("{command} -o prometheus"))
            .fails_with(2, "only for `kcg describe`");
    }
    assert!(case.has_group("@worker"));
}
