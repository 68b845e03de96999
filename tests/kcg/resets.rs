//! Where `reset-offsets` goes, and what it refuses.

use jiff::{SignedDuration, Timestamp};
use lab::{Denied, StoredCommit};
use serde_json::json;

use crate::support::Case;

#[test]
fn a_preview_shows_the_plan_and_execute_carries_it_out() {
    let case = Case::shared().with_orders();
    let reset = "reset-offsets @worker --topic @orders --to-offset 100";
    let preview = case
        .run(reset)
        .exits(0)
        .says("2 commits moved (100 offsets replayed, 10 skipped). Nothing was written");
    let expected = [
        "GROUP TOPIC PARTITION CURRENT-OFFSET NEW-OFFSET CHANGE",
        "@worker @orders 0 90 100 10",
        "@worker @orders 1 200 100 -100",
        "@worker @orders 2 100 100 0",
    ];
    assert_eq!(preview.rows(), expected);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    let cluster = format!(
        "Changing cluster {} at {}.",
        case.kafka.cluster_id(),
        case.kafka.bootstrap()
    );
    let json = case
        .run(&format!("{reset} --execute -o json"))
        .exits(0)
        .says(&cluster)
        .says("Written and verified")
        .json();
    assert_eq!(case.offsets("@worker", "@orders"), [100, 100, 100]);
    assert!(json["executed"] == true && json["undo_id"].is_string());
    let moved = json!({"topic": "@orders", "partition": 1, "current_offset": 200, "new_offset": 100, "change": -100,
        "result": "done", "note": null});
    assert_eq!(json["groups"][0]["partitions"][1], moved);

    let again = case
        .run(&format!("{reset} --execute -o json"))
        .exits(0)
        .json();
    assert_eq!(
        (&again["undo_id"], &again["groups"][0]["result"]),
        (&json!(null), &json!("unchanged"))
    );
}

#[test]
fn each_target_moves_the_commits_there() {
    let case = Case::shared();
    case.topic("@t", &[200]);
    case.kafka.delete_records(&case.name("@t"), 0, 10);
    case.idle_group("@g", "@t", &[100]);
    let cases = [
        ("--to-earliest", 10, ""),
        ("--to-latest", 200, ""),
        ("--to-current", 100, ""),
        ("--to-offset 11", 11, ""),
        ("--to-offset 1", 10, "clamped to the log start from 1"),
        (
            "--to-offset 2000 --clamp",
            200,
            "clamped to the log end from 2000",
        ),
        ("--shift-by 50", 150, ""),
        ("--shift-by -50", 50, ""),
        (
            "--shift-by 9223372036854775807 --clamp",
            200,
            "clamped to the log end",
        ),
        (
            "--shift-by -9223372036854775807 --clamp",
            10,
            "clamped to the log start",
        ),
        (
            "--to-datetime 2999-01-01 --clamp",
            200,
            "no record at or after that time",
        ),
    ];
    for (target, expected, note) in cases {
        case.commit("@g", "@t", &[100]);
        case.run(&format!("reset-offsets @g --all-topics {target} --execute"))
            .exits(0)
            .prints(note);
        assert_eq!(case.offsets("@g", "@t"), [expected], "{target}");
    }
}

#[test]
fn a_typo_cannot_skip_the_backlog() {
    let case = Case::shared().with_orders();
    let tomorrow = Timestamp::now() + SignedDuration::from_hours(24);
    let cases = [
        ("--to-offset 1000", "beyond the end of @orders:0 (100)"),
        ("--shift-by 11", "add --clamp"),
        ("--to-offset -1", "cannot be negative"),
        (&format!("--to-datetime {tomorrow}"), "is in the future"),
        ("--by-duration -PT1H", "is in the future"),
        (
            "--to-datetime 1798761600",
            "is a bare number (as an epoch it would be 2027-01-01T00:00:00Z)",
        ),
        ("--to-datetime 01/02/2027", "write 2027-01-31T09:30:00Z"),
        ("--by-duration 5", "write a number with a unit"),
    ];
    for (target, reason) in cases {
        case.run(&format!(
            "reset-offsets @worker --all-topics {target} --execute"
        ))
        .fails_with(2, reason);
    }
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn times_find_the_first_record_since() {
    let case = Case::shared();
    let minute = |count: i64| {
        Some(
            "2020-03-01T00:00:00Z"
                .parse::<Timestamp>()
                .unwrap()
                .as_millisecond()
                + count * 60_000,
        )
    };
    let hours_ago = |hours: i64| Some(Timestamp::now().as_millisecond() - hours * 3_600_000);
    case.topic("@t", &[0, 0]);
    let busy = (0..600)
        .map(minute)
        .chain([hours_ago(3), hours_ago(1)])
        .collect();
    case.kafka
        .produce_timed(&case.name("@t"), &[busy, vec![minute(0); 4]]);
    case.idle_group("@g", "@t", &[1, 1]);

    let reset = |target: &str| case.command(&format!("reset-offsets @g --all-topics {target}"));
    let cases = [
        ("--to-datetime 2020-03-01T01:00:00.000", "60"),
        ("--to-datetime '2020-03-01 06:00:00+05:30'", "30"),
        ("--to-datetime 2020-03-01T06:00:00.000+0530", "30"),
        ("--to-datetime 2020-03-02", "600"),
        ("--to-datetime 2h", "601"),
        ("--by-duration PT4H", "600"),
    ];
    for (target, expected) in cases {
        let run = case
            .finish(&mut reset(target))
            .exits(0)
            .says("The target is the first record at or after 20");
        assert_eq!(run.column("NEW-OFFSET"), [expected, "4"], "{target}");
        assert!(run.rows()[2].ends_with("log end: no record at or after that time"));
    }
    assert_eq!(
        case.finish(&mut reset("--to-datetime 1969-12-31T23:59:59.999"))
            .column("NEW-OFFSET"),
        ["0", "0"]
    );
    assert_eq!(
        case.finish(&mut reset("--to-datetime 2020-03-02 --export"))
            .exits(0)
            .stdout,
        "@t,0,600\n@t,1,4\n\n"
    );

    let zoneless = "--to-datetime 2020-03-01T06:00:00";
    let in_india = case.finish(reset(zoneless).env("TZ", "IST-5:30"));
    in_india.fails_with(2, "write 2020-03-01T06:00:00Z or 2020-03-01T06:00:00+05:30");
    let mut java = case.command(&format!(
        "--reset-offsets --group @g --all-topics {zoneless} --export"
    ));
    case.finish(java.env("TZ", "IST-5:30"))
        .exits(0)
        .prints("@t,0,360\n");
}

#[test]
fn partitions_without_a_commit_are_in_scope_but_never_shifted() {
    let case = Case::shared();
    case.topic("@t", &[10, 10]);
    case.idle_group("@g", "@t", &[5]);
    for target in ["--shift-by -1", "--to-current"] {
        case.run(&format!("reset-offsets @g --all-topics {target} --execute"))
            .exits(0)
            .prints("left alone: no commit");
        assert_eq!(case.offsets("@g", "@t"), [4]);
    }
    case.run("reset-offsets @g --all-topics --to-latest --execute")
        .exits(0)
        .says("1 commit added");
    assert_eq!(case.offsets("@g", "@t"), [10, 10]);
}

#[test]
fn only_an_offset_that_moves_loses_its_metadata() {
    let case = Case::shared().with_orders();
    let group = case.name("@worker");
    let topic = case.name("@orders");
    case.kafka.commit_annotated(&group, &topic, 0, 90, b"moves");
    case.kafka
        .commit_annotated(&group, &topic, 2, 100, b"stays");
    case.run("reset-offsets @worker --all-topics --to-latest --execute")
        .exits(0);
    let commits = &case.kafka.commits(&group)[&topic];
    assert_eq!(
        commits[&0],
        StoredCommit {
            offset: 100,
            metadata: String::new(),
            leader_epoch: None
        }
    );
    assert_eq!(
        commits[&2],
        StoredCommit {
            offset: 100,
            metadata: "stays".into(),
            leader_epoch: Some(0)
        }
    );
}

#[test]
fn nothing_missing_is_created_unless_asked() {
    let case = Case::shared().with_orders();
    let reset = |words: &str| case.run(&format!("reset-offsets {words} --to-earliest --execute"));
    reset("@wroker --all-topics").fails_with(4, "did you mean '@worker'");
    reset("@wroker --topic @orders").fails_with(4, "not found");
    reset("@wroker --all-topics --create").fails_with(4, "has nothing on the selected partitions");
    reset("@worker --topic @ordres").fails_with(4, "topic '@ordres' does not exist");
    reset("@worker --topic @orders:0,9").fails_with(4, "partition @orders:9 does not exist");
    reset("--match '@none*' --all-topics").fails_with(4, "found no consumer group");
    assert!(
        !case.has_group("@wroker") && !case.kafka.topic_names().contains(&case.name("@ordres"))
    );
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    reset("@new --topic @orders --create")
        .exits(0)
        .says("1 group created ('@new')");
    assert_eq!(case.offsets("@new", "@orders"), [0, 0, 0]);
}

#[test]
fn a_pattern_plants_no_offsets_in_unrelated_groups() {
    let case = Case::shared().with_orders();
    case.topic("@other", &[5]);
    case.idle_group("@unrelated", "@other", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@unrelated"), &case.name("@other"), &[0]);
    let run = case
        .run("reset-offsets --match '@*' --topic @orders --topic @orders:1 --to-earliest --execute")
        .exits(0);
    assert_eq!(run.column("GROUP"), ["@worker"; 3]);
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
    assert_eq!(case.offsets("@unrelated", "@orders"), [0; 0]);
}

#[test]
fn a_group_is_cloned_from_one_that_is_running() {
    let case = Case::shared().with_orders();
    let _member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    case.run("reset-offsets @clone --from-group @worker --create --execute")
        .exits(0);
    assert_eq!(case.offsets("@clone", "@orders"), [90, 200, 100]);

    case.idle_group("@heir", "@orders", &[1, 1, 1]);
    case.run("reset-offsets @heir --from-group @worker --topic @orders:1 --execute")
        .exits(0);
    assert_eq!(case.offsets("@heir", "@orders"), [1, 200, 1]);
    case.run("reset-offsets @heir --from-group @wroker")
        .fails_with(4, "group '@wroker' not found");
}

#[test]
fn a_partition_that_the_broker_refuses_is_shown_beside_those_that_changed() {
    let case = Case::shared().with_orders();
    case.topic("@locked", &[10]);
    case.commit("@worker", "@locked", &[5]);
    case.kafka.deny(Denied::TopicRead, &case.name("@locked"));
    let run = case
        .run("reset-offsets @worker --all-topics --to-earliest --execute")
        .exits(6);
    assert_eq!(run.column("RESULT"), ["failed", "done", "done", "done"]);
    run.prints("missing ACL: Read on the topic")
        .says("@locked:0 of '@worker'")
        .says("To undo:");
    assert_eq!(case.offsets("@worker", "@locked"), [5]);
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
}

#[test]
fn a_group_wider_than_one_request_is_changed_whole() {
    let case = Case::shared();
    case.topic("@wide", &[0; 300]);
    case.idle_group("@g", "@wide", &[7; 300]);
    case.run("reset-offsets @g --all-topics --to-earliest --execute")
        .exits(0)
        .says("300 commits moved");
    assert_eq!(case.offsets("@g", "@wide"), [0; 300]);
    case.run("delete-offsets @g --topic @wide")
        .exits(0)
        .says("300 commits removed");
    assert_eq!(case.offsets("@g", "@wide"), [0; 0]);
}
