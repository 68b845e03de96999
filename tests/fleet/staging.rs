//! The fleet's topics and traffic, and the incidents that take more than a misbehaving consumer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use lab::Behaviour::Works;
use lab::{Kafka, Library, Protocol, TopicSpec, wait_until};

use super::groups::{Client, FleetGroup, PLAIN, worker};
use crate::support::minutes_ago;

/// The faults are then over two minutes old, which a user without the history needs to be sure.
const TRAFFIC_BEFORE_DIAGNOSIS: Duration = Duration::from_secs(145);
const DEPLOYMENT_STEP: Duration = Duration::from_secs(3);

fn create_topics(kafka: &Kafka) {
    let topics: [(&str, usize, &[_]); 12] = [
        ("even", 4, &[]),
        ("pair", 2, &[]),
        ("skewed", 6, &[]),
        ("single", 1, &[]),
        ("quiet", 3, &[]),
        ("hanging", 1, &[]),
        ("transactional", 1, &[]),
        ("ledger", 1, &[]),
        ("purged", 1, &[]),
        ("archive", 3, &[]),
        ("expiring", 1, &[("retention.ms", "900000")]),
        (
            "compacted",
            2,
            &[("cleanup.policy", "compact"), ("retention.ms", "60000")],
        ),
    ];
    for (name, partitions, settings) in topics {
        let replicas = vec![vec![0]; partitions];
        kafka.create_topic(&format!("app-{name}"), TopicSpec { replicas, settings });
    }
    kafka.produce("app-quiet", &[20; 3]);
    kafka.produce("app-ledger", &[20]);
    kafka.produce_timed("app-expiring", &[vec![minutes_ago(11); 3000]]);
    kafka.produce_timed("app-compacted", &vec![vec![minutes_ago(600); 200]; 2]);
    kafka.produce_timed("app-archive", &vec![vec![minutes_ago(90); 5000]; 3]);
}

/// Calls `diagnose` once every incident is under way.
pub fn run<T>(kafka: &Kafka, fleet: &[FleetGroup], diagnose: impl FnOnce() -> T) -> T {
    create_topics(kafka);
    let named = |kind: &str| &*fleet.iter().find(|group| group.kind == kind).unwrap().name;
    kafka.idle_group(named("reset-too-far"), "app-quiet", &[20, 9000, 20]);
    kafka.idle_group(named("drained-job"), "app-quiet", &[20; 3]);
    kafka.commit(named("dropped-topic"), "app-even", &[0; 4]);
    kafka.commit(named("pending-commit"), "app-ledger", &[5]);
    for group in fleet
        .iter()
        .filter(|group| matches!(group.kind, "storm" | "backfill"))
    {
        let partitions = if group.kind == "storm" { 4 } else { 3 };
        kafka.commit(&group.name, &group.workers[0].topic, &vec![0; partitions]);
    }
    let ledger = kafka.transactor("app-ledger");
    ledger.begin(1, None).offset(named("pending-commit"), 10);

    let specs: Vec<_> = fleet
        .iter()
        .flat_map(|group| group.workers.clone())
        .collect();
    let _workers = kafka.workers(&specs);
    for spec in &specs {
        wait_until("a consumer to join", || kafka.has_group(&spec.group));
    }
    let auto_commit = [("enable.auto.commit", "true")];
    let overtaken = kafka
        .consumer(
            Protocol::Classic,
            named("overtaken"),
            &["app-purged"],
            &auto_commit,
        )
        .owning(1);
    let _manual =
        kafka.manual_consumer_every(named("by-hand"), "app-single", Duration::from_secs(20));

    kafka.produce("app-hanging", &[10]);
    let hanging = kafka.transactor("app-hanging");
    hanging.begin(3, None);
    let began = Instant::now();
    let _traffic = [
        kafka.traffic("app-even", &[20; 4]),
        kafka.traffic("app-pair", &[20; 2]),
        kafka.traffic("app-skewed", &[3, 3, 100, 3, 3, 3]),
        kafka.traffic("app-single", &[20]),
        kafka.traffic("app-purged", &[20]),
        kafka.traffic("app-hanging", &[20]),
    ];

    let is_over = &AtomicBool::new(false);
    let diagnosis_at = began + TRAFFIC_BEFORE_DIAGNOSIS;
    thread::scope(|threads| {
        threads.spawn(|| write_in_transactions(kafka, is_over));
        threads.spawn(|| run_as_cron_job(kafka, named("cron-job"), diagnosis_at));
        let deploying = fleet.iter().filter(|group| group.kind == "deploying");
        for (group, client) in deploying.zip([PLAIN, (Library::Librdkafka, Protocol::Consumer)]) {
            threads.spawn(move || deploy(kafka, &group.name, client, diagnosis_at, is_over));
        }

        sleep_until(diagnosis_at - Duration::from_secs(60));
        overtaken.pause("app-purged", 0);
        kafka.produce("app-purged", &[5000]);
        kafka.delete_records("app-purged", 0, kafka.log_end("app-purged", 0));
        overtaken.resume("app-purged", 0);

        sleep_until(diagnosis_at);
        let result = diagnose();
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

fn sleep_until(time: Instant) {
    sleep(time.saturating_duration_since(Instant::now()));
}

/// Each transaction lasts 12 s, as between two checkpoints of Flink, and every third is aborted.
fn write_in_transactions(kafka: &Kafka, is_over: &AtomicBool) {
    let producer = kafka.transactor("app-transactional");
    for number in 1.. {
        producer.begin(200, None);
        for _ in 0..12 {
            if is_over.load(Ordering::Relaxed) {
                return;
            }
            sleep(Duration::from_secs(1));
        }
        if number % 3 == 0 {
            producer.abort();
        } else {
            producer.commit();
        }
    }
}

/// It runs every 40 s, and is between two runs for all of the diagnosis.
fn run_as_cron_job(kafka: &Kafka, group: &str, diagnosis_at: Instant) {
    for seconds_before in [135, 95, 55, 15] {
        sleep_until(diagnosis_at - Duration::from_secs(seconds_before));
        let _run = kafka.workers(&[worker(group, PLAIN, "even", Works(0))]);
        sleep(Duration::from_secs(6));
    }
}

/// Replaces four members one by one, from just before the diagnosis until its end.
fn deploy(kafka: &Kafka, group: &str, client: Client, diagnosis_at: Instant, is_over: &AtomicBool) {
    let start = || kafka.workers(&[worker(group, client, "even", Works(2))]);
    let old = [(); 4].map(|()| start());
    sleep_until(diagnosis_at - DEPLOYMENT_STEP / 2);
    let mut new = Vec::new();
    for member in old {
        drop(member);
        sleep(DEPLOYMENT_STEP / 3);
        new.push(start());
        sleep(DEPLOYMENT_STEP * 2 / 3);
    }
    wait_until("the diagnosis", || is_over.load(Ordering::Relaxed));
}
