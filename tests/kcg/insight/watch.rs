//! `watch` in a pipe, and what needs a cluster of its own.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use lab::{Denied, Kafka, Spec};
use serde_json::{Value, json};

use crate::support::Case;

/// Hands `steps` a way to wait for a reading, and then closes the pipe, which ends the watch.
fn watching(case: &Case, steps: impl FnOnce(&mut dyn FnMut(fn(&Value) -> bool) -> Value)) {
    let mut command =
        case.command("watch @worker --interval 100ms --count 900 --timeout 3s -o json");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut readings = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    steps(&mut |wanted| readings.find(wanted).expect("such a reading"));
    drop(readings);
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 6)));
}

#[test]
fn a_pipe_gets_one_line_for_each_group_and_reading() {
    let case = Case::shared().with_orders();
    case.commit("@done", "@orders", &[100, 1000, 100]);
    let run = case
        .run("watch --match '@*' --interval 50ms --count 2")
        .exits(0);
    let rows: Vec<_> = run
        .rows()
        .iter()
        .map(|row| row.split_once(' ').unwrap().1.to_owned())
        .collect();
    let expected = [
        "GROUP STATE #MEMBERS LAG PRODUCED/S CONSUMED/S CATCH-UP JOINED LEFT",
        "@done Empty 0 0 - - 0s 0 0",
        "@worker Empty 0 810 - - - 0 0",
        "@done Empty 0 0 0.0 0.0 0s 0 0",
        "@worker Empty 0 810 0.0 0.0 unmoved 0 0",
    ];
    assert_eq!(rows, expected);
    assert_eq!(
        case.run("watch @worker --interval 50ms -n 3 -o csv")
            .exits(0)
            .stdout
            .lines()
            .count(),
        4
    );
    case.shell("kcg watch @worker --interval 50ms | head -2")
        .exits(0)
        .within(20);
    case.run("watch @wroker").fails_with(4, "not found");
    case.run("watch @worker @wroker -n 1").exits(6);
    case.run("watch @worker --interval 0s")
        .fails_with(2, "more than zero");
}

#[test]
fn rates_and_members_are_followed() {
    let case = Case::shared().with_orders();
    watching(&case, |reading| {
        assert_eq!(reading(|_| true)["produce_rate"], json!(null));
        let member = case
            .kafka
            .join(&case.name("@worker"), &case.name("@orders"), &[0]);
        let id = json!([member.member_id]);
        assert_eq!(reading(|line| line["joined"] != json!([]))["joined"], id);
        member.leave();
        assert_eq!(reading(|line| line["left"] != json!([]))["left"], id);

        let _traffic = case.kafka.traffic(&case.name("@orders"), &[200]);
        reading(|line| {
            line["produce_rate"]
                .as_f64()
                .is_some_and(|rate| (170.0..230.0).contains(&rate))
        });
    });
}

#[test]
fn a_restart_is_ridden_out_and_a_forbidden_history_is_said_to_be() {
    let kafka = Kafka::start(Spec::default());
    let case = Case::on(&kafka).with_orders();
    watching(&case, |reading| {
        assert_eq!(reading(|_| true)["lag"], 810);
        kafka.kill(0);
        assert_eq!(
            reading(|line| line["error"].is_string())["lag"],
            json!(null)
        );
        let mut check = case.command("check @worker --max-lag 810 --max-time-lag 1h --wait 90s");
        let check = check
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        kafka.restart(0);
        reading(|line| line["lag"] == 810);
        case.collect(check.wait_with_output().unwrap(), Instant::now())
            .exits(0)
            .says("cannot connect");
    });

    kafka.deny(Denied::TopicRead, "__consumer_offsets");
    let denied = "missing ACL: Read on the topic";
    case.run("timeline @worker").fails_with(1, denied);
    case.run("diagnose @worker --window 200ms")
        .exits(0)
        .says(denied)
        .prints("no-consumers");
    case.commit("@worker", "@orders", &[100, 1000, 100]);
    case.run("diagnose @worker --window 200ms --fail-on critical")
        .exits(6)
        .says(denied);
}
