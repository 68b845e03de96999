//! What kcg cannot see never passes for good news.

use lab::{Denied, Kafka, Spec, TopicSpec, wait_until};

use crate::support::Case;

fn on_brokers(brokers: &[usize]) -> TopicSpec<'static> {
    TopicSpec {
        replicas: brokers.iter().map(|&broker| vec![broker]).collect(),
        ..TopicSpec::default()
    }
}

#[test]
fn records_that_may_not_be_read_fail_the_gate_of_diagnose() {
    let case = Case::shared();
    case.topic("@t", &[10]);
    case.commit("@g", "@t", &[9]);
    let _member = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    case.kafka.deny(Denied::TopicRead, &case.name("@t"));
    let denied = "cannot look into @t:0 (missing ACL: Read on the topic)";
    case.run("diagnose @g --window 200ms").exits(0).says(denied);
    case.run("diagnose @g --window 200ms --fail-on critical")
        .exits(6)
        .says(denied);
}

#[test]
fn a_history_kept_elsewhere_and_a_lag_on_a_dead_broker_are_unknown() {
    let settings = [
        "offsets.topic.num.partitions=1",
        "broker.session.timeout.ms=4000",
        "broker.heartbeat.interval.ms=500",
    ];
    let kafka = Kafka::start(Spec {
        brokers: 2,
        settings: settings.map(String::from).into(),
        ..Spec::default()
    });
    let case = Case::on(&kafka);
    // Running coordinators go by their setting and keep every group in partition 0, while the hash
    // of `g` points to partition 1. That is how a broker with another hash looks from outside.
    kafka.create_topic("__consumer_offsets", on_brokers(&[0, 0]));
    kafka.create_topic("t", on_brokers(&[0, 1]));
    kafka.produce("t", &[200, 200]);
    kafka.idle_group("g", "t", &[20, 20]);
    case.run("timeline g")
        .fails_with(1, "no record of it was found in partition 1");

    assert_eq!(case.run("list --lag").exits(0).column("LAG"), ["360"]);
    kafka.kill(1);
    wait_until("the broker to be fenced", || kafka.live_brokers() == [0]);
    for command in ["list --lag", "watch g --count 1", "describe g --by topic"] {
        assert_eq!(case.run(command).exits(6).column("LAG"), ["-"], "{command}");
        let csv = case.run(&format!("{command} -o csv")).exits(6).stdout;
        let mut rows = csv.lines().map(|line| line.split(','));
        let column = rows
            .next()
            .unwrap()
            .position(|title| title == "LAG")
            .unwrap();
        assert_eq!(rows.next().unwrap().nth(column), Some(""), "{command}");
    }
}
