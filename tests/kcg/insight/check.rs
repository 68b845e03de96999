//! `check`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Case, Run};

/// Starts a wait, does `meanwhile` once it has said what for, and returns that line and the end.
fn waiting(case: &Case, line: &str, meanwhile: impl FnOnce()) -> (String, Run) {
    let mut child = case
        .command(line)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let started = Instant::now();
    let mut said = String::new();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut said)
        .unwrap();
    meanwhile();
    (
        said,
        case.collect(child.wait_with_output().unwrap(), started),
    )
}

#[test]
fn each_condition_has_a_line_with_the_value_seen() {
    let case = Case::shared().with_orders();
    let run = case.run(
        "check @worker --max-lag 810 --max-partition-lag 799 --state stable,empty --min-members 1",
    );
    let expected = [
        "GROUP CONDITION RESULT SEEN",
        "@worker max-lag=810 ok 810",
        "@worker max-partition-lag=799 FAILED 800 on @orders:1",
        "@worker state=Stable,Empty ok Empty",
        "@worker min-members=1 FAILED 0",
    ];
    assert_eq!(run.exits(5).rows(), expected);
    let condition = json!({"condition": "max-lag=10", "met": true, "value": 10, "seen": "10"});
    assert_eq!(
        case.run("check @worker --topic @orders:0,2 --max-lag 10 -o json")
            .exits(0)
            .json(),
        json!({"met": true, "groups": [{"group": "@worker", "met": true, "conditions": [condition]}]})
    );
    case.run("check @worker --inactive -o csv")
        .exits(0)
        .prints("@worker,inactive,ok,\"Empty, no members\"");
    case.run("check @worker").fails_with(2, "--max-lag");
    case.shell("kcg check @worker --max-lag 0 | true").exits(5);
}

#[test]
fn what_is_unknown_never_passes() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10, 0, 10]);
    case.topic("@gone", &[1]);
    case.topic("@other", &[1]);
    case.kafka.delete_records(&case.name("@t"), 1, 8);
    case.commit("@g", "@t", &[10, 2, 50]);
    let _owner = case
        .kafka
        .join(&case.name("@orphan"), &case.name("@gone"), &[0]);
    let _idle = case.kafka.join(&case.name("@bare"), &case.name("@t"), &[]);
    case.kafka.delete_topic(&case.name("@gone"));
    let cases = [
        ("@missing", "not found"),
        ("--match '@none*'", "no consumer group matching"),
        ("@bare", "no commits or assignments"),
        ("@orphan", "@gone:0 is unavailable"),
        (
            "@g --topic @t:1",
            "the commit on @t:1 is below the log start",
        ),
        ("@g --topic @t:2", "the commit on @t:2 is ahead"),
        ("@g --topic @t:4", "@t:4 holds records but has no commit"),
        ("@g --topic @nowhere", "does not exist"),
        (
            "@g --topic @t:0 --topic @other",
            "no commit or assignment on topic '@other'",
        ),
        ("@g @missing --topic @t:0", "not found"),
    ];
    for (selection, why) in cases {
        case.run(&format!("check {selection} --max-lag 1000000"))
            .exits(5)
            .prints(why);
    }
    case.run("check @g --topic @t:0,3 --max-lag 0 --max-time-lag 0s")
        .exits(0);
    case.run("check @missing --inactive").exits(5);
}

#[test]
fn a_wait_rides_out_a_group_that_is_not_there_yet() {
    let case = Case::shared();
    let (said, run) = waiting(
        &case,
        "check @g --topic @t --max-lag 0 --wait 1m --interval 50ms",
        || {
            case.topic("@t", &[10]);
            case.commit("@g", "@t", &[4]);
            case.commit("@g", "@t", &[10]);
        },
    );
    assert!(
        said.starts_with("Waiting for max-lag=0 (now unknown"),
        "{said}"
    );
    run.exits(0).prints("ok");
    case.run("check @g --min-members 1 --wait 300ms")
        .exits(5)
        .within(20)
        .says("gave up waiting");
}

#[test]
fn a_wait_for_inactivity_names_the_members() {
    let case = Case::shared().with_orders();
    let member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    let id = member.member_id.clone();
    let (said, run) = waiting(
        &case,
        "check @worker --inactive --wait 1m --interval 50ms",
        || member.leave(),
    );
    assert!(said.contains(&id), "{said}");
    run.exits(0);
}

#[test]
fn a_consumer_that_never_joins_is_still_active() {
    let case = Case::shared();
    case.topic("@t", &[1]);
    case.commit("@quiet", "@t", &[1]);
    let _traffic = case.kafka.traffic(&case.name("@t"), &[50]);
    let _consumer = case
        .kafka
        .manual_consumer(&case.name("@g"), &case.name("@t"));
    lab::wait_until("a commit", || !case.offsets("@g", "@t").is_empty());
    case.run("check @g --inactive --settle 3s")
        .exits(5)
        .prints("is committing on @t:0");
    case.run("check @quiet --inactive --settle 100ms")
        .exits(0)
        .says("Watching commits");
}

#[test]
fn a_group_that_appears_during_the_watch_is_active() {
    let case = Case::shared();
    case.topic("@t", &[5]);
    case.commit("@job-1", "@t", &[1]);
    let (said, run) = waiting(
        &case,
        "check --match '@job-*' --inactive --settle 3s",
        || {
            case.commit("@job-2", "@t", &[1]);
        },
    );
    assert!(said.starts_with("Watching commits"), "{said}");
    let run = run.exits(5).prints("is committing on @t:0");
    assert_eq!(run.column("RESULT"), ["ok", "FAILED"]);
}

#[test]
fn a_cluster_that_was_never_reached_is_exit_1() {
    let case = Case::shared();
    let line = format!("-b 127.0.0.1:{} check @g --max-lag 0", lab::free_port());
    case.run(&line).fails_with(1, "cannot connect");
    case.run(&format!("{line} --wait 500ms"))
        .exits(1)
        .says("Waiting for")
        .says("Error: cannot connect");
}

#[test]
fn conditions_must_hold_at_every_reading_for_a_while() {
    let case = Case::shared().with_orders();
    let run = case
        .run("check @worker --max-lag 810 --for 1s --interval 100ms")
        .exits(0);
    assert!(run.took >= Duration::from_secs(1), "{run:?}");
    case.run("check @worker --max-lag 0 --for 1h")
        .exits(5)
        .within(30);

    let (said, run) = waiting(&case, "check @worker --max-lag 810 --for 1h", || {
        case.kafka.produce(&case.name("@orders"), &[1]);
    });
    assert!(said.contains("must go on holding for 1h"), "{said}");
    run.exits(5)
        .prints("FAILED  811")
        .says("the conditions held for only");
}

#[test]
fn a_rebalance_between_two_readings_restarts_the_clock() {
    let case = Case::shared();
    case.topic("@t", &[1]);
    let join = || case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    let mut member = Some(join());
    let mut replace_member = || {
        member.take().unwrap().leave();
        member = Some(join());
    };
    let line = "check @g --state stable --for 3s --interval 3s";
    waiting(&case, line, &mut replace_member)
        .1
        .exits(5)
        .prints("rebalanced since the previous reading");

    let (_, run) = waiting(&case, &format!("{line} --wait 1m"), &mut replace_member);
    let run = run.exits(0);
    assert!(run.took >= Duration::from_secs(6), "{run:?}");
}
