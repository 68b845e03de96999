//! A share group whose start offsets are on a broker that is down.

use lab::{Kafka, Release, Spec, TopicSpec, wait_until};

use super::quick_to_notice;
use crate::support::Case;

#[test]
fn start_offsets_that_the_broker_cannot_reach_are_not_taken_for_missing_ones() {
    let kafka = Kafka::start(Spec {
        release: Release::newest(),
        brokers: 2,
        settings: quick_to_notice(),
        ..Spec::default()
    });
    for (topic, broker) in [("__share_group_state", 1), ("jobs", 0)] {
        let spec = TopicSpec {
            replicas: vec![vec![broker]],
            ..TopicSpec::default()
        };
        kafka.create_topic(topic, spec);
    }
    kafka.produce("jobs", &[100]);
    kafka.set_start_offsets("queue", "jobs", &[10]);
    let case = Case::on(&kafka);
    let check = "check --match 'q*' --max-lag 5 --timeout 2m";
    case.run(check).exits(5).prints("90");

    kafka.kill(1);
    wait_until("the broker to be fenced", || kafka.live_brokers() == [0]);
    case.run(check).exits(5).prints("share coordinator");
}
