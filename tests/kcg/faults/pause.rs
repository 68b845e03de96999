//! A whole cluster that pauses, as in a long garbage collection.

use std::time::Duration;

use lab::{Kafka, Spec};

use crate::support::Case;

#[test]
fn a_pause_longer_than_librdkafkas_own_timeouts_is_waited_out() {
    let kafka = Kafka::start(Spec {
        settings: vec![
            "broker.session.timeout.ms=60000".into(),
            "offsets.topic.num.partitions=1".into(),
        ],
        ..Spec::default()
    });
    let case = Case::on(&kafka).with_orders();
    kafka.freeze(0);
    let run = case.run_during("describe @worker --timeout 2m", |_| {
        // librdkafka's default for the first request of a connection is 10 s.
        std::thread::sleep(Duration::from_secs(13));
        kafka.thaw(0);
    });
    assert_eq!(run.exits(0).column("LAG"), ["10", "800", "0"]);
}
