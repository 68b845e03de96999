//! Brokers that die, freeze and restart.

mod elections;
mod lost_data;
mod pause;
mod reading;
mod share_state;
mod writing;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lab::{Kafka, Listener, Spec, TopicSpec, wait_until};

use crate::support::{Case, DISTANT};

const BROKERS: usize = 3;
const GROUPS: usize = 1000;
const OFFSETS_PARTITIONS: i32 = 6;

/// A failed broker is fenced in four seconds, and leads its partitions again soon after it is back.
fn quick_to_notice() -> Vec<String> {
    let settings = [
        "broker.session.timeout.ms=4000",
        "broker.heartbeat.interval.ms=500",
        "leader.imbalance.check.interval.seconds=1",
        &format!("offsets.topic.num.partitions={OFFSETS_PARTITIONS}"),
    ];
    settings.map(String::from).into()
}

/// Three copies of everything. Topic `t` has 10 records in each of three partitions, and groups
/// `g0` to `g999` are at [`committed`].
fn replicated() -> MutexGuard<'static, Kafka> {
    static CLUSTER: LazyLock<Mutex<Kafka>> = LazyLock::new(|| {
        let listeners = vec![
            Listener::delayed(DISTANT, Duration::from_millis(300)),
            Listener::PRODUCTION,
        ];
        let kafka = Kafka::start(Spec {
            brokers: BROKERS,
            listeners,
            settings: quick_to_notice(),
            ..Spec::default()
        });
        kafka.add_production_user(&["g", "t"]);
        let replicas = vec![vec![0, 1, 2], vec![1, 2, 0], vec![2, 0, 1]];
        kafka.create_topic(
            "t",
            TopicSpec {
                replicas,
                ..TopicSpec::default()
            },
        );
        kafka.produce("t", &[10, 10, 10]);
        stage_groups(&kafka);
        Mutex::new(kafka)
    });
    let kafka = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    for broker in 1..BROKERS {
        if kafka.is_running(broker) {
            kafka.thaw(broker)
        } else {
            kafka.restart(broker)
        }
    }
    wait_until("each broker to lead again", || {
        (0..BROKERS).all(|broker| {
            let leads = |topic, partition| kafka.leader(topic, partition) == Some(broker);
            leads("t", broker as i32)
                && (0..OFFSETS_PARTITIONS)
                    .filter(|&partition| leads("__consumer_offsets", partition))
                    .count()
                    == 2
        })
    });
    // A test that failed may have left its resets in place.
    if CLUSTER.is_poisoned() {
        stage_groups(&kafka);
        CLUSTER.clear_poison();
    }
    kafka
}

/// A new coordinator hides the last commits before a crash until its high watermark has caught up,
/// so the last ones only repeat earlier ones.
fn stage_groups(kafka: &Kafka) {
    for number in (0..GROUPS).chain(0..100) {
        kafka.commit(&format!("g{number}"), "t", &committed(number));
    }
}

fn committed(group: usize) -> [i64; 3] {
    [1 + group as i64 % 9, 5, 9]
}

/// The number of the first group that this broker coordinates.
fn group_on(case: &Case, broker: usize) -> usize {
    (0..GROUPS)
        .find(|number| case.kafka.coordinator(&format!("g{number}")) == broker)
        .unwrap()
}
