//! What `scripts/bench` runs: kcg beside the Java tool and kadm, on three local brokers.
//! docs/performance.md describes the workloads.

mod backup;
mod commands;
mod describe;
mod fleet;
mod group_types;
mod timing;
mod tls;

use std::time::Duration;

use describe::{Runs, describe};
use fleet::FLEET;
use lab::{Kafka, Listener, Protocol, Spec};
use timing::{Tools, race};

const DISTANT: &str = "DISTANT";
const PARTS: [&str; 9] = [
    "single", "many", "commands", "changes", "backup", "watch", "huge", "types", "wide",
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let named: Vec<_> = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with("--"))
        .collect();
    assert!(
        named.iter().all(|part| PARTS.contains(part)),
        "the parts are {PARTS:?}"
    );
    let wanted = |part| named.contains(&part) || (named.is_empty() && part != "watch");

    let identity = &tls::Identity::new();
    let kafka = &Kafka::start(Spec {
        brokers: 3,
        listeners: vec![
            Listener::delayed(DISTANT, Duration::from_millis(30)),
            tls::LISTENER,
        ],
        settings: identity.broker_settings(),
        jvm_flags: Vec::new(),
        ..Spec::default()
    });
    let near = &Tools::new(kafka, kafka.bootstrap(), None);
    let distant = &Tools::new(kafka, kafka.address(DISTANT), None);
    let secured = &Tools::new(kafka, kafka.address(tls::LISTENER.name), Some(identity));
    kafka.topic("orders", &[100, 1000, 100]);
    kafka.idle_group("live", "orders", &[90, 200, 100]);
    let quiet = [("fetch.wait.max.ms", "5000")];
    let _live = kafka
        .consumer(Protocol::Classic, "live", &["orders"], &quiet)
        .owning(3);

    if wanted("single") {
        describe("one live group", near, Some("live"), Runs::new(500, 201, 7));
        describe(
            "one live group, TLS",
            secured,
            Some("live"),
            Runs::new(200, 101, 3),
        );
        describe(
            "one group, 30 ms round trip",
            distant,
            Some("live"),
            Runs::new(1, 21, 5),
        );
    }
    if wanted("commands") {
        kafka.idle_group("idle", "orders", &[90, 200, 100]);
        commands::on_one_group(near);
    }
    fleet::create_topics(kafka);
    fleet::stage(kafka, 0..FLEET);
    if wanted("many") {
        describe("5,000 idle groups", near, None, Runs::new(60, 21, 1));
        describe(
            "5,000 idle groups, TLS",
            secured,
            None,
            Runs::new(20, 21, 1),
        );
        // The Java tool pays several round trips for each group, and would take minutes.
        describe(
            "5,000 idle groups, 30 ms round trip",
            distant,
            None,
            Runs::new(1, 9, 0),
        );
        let members = fleet::join_every_tenth(kafka);
        describe("5,000 groups, 500 live", near, None, Runs::new(20, 21, 1));
        members.into_iter().for_each(lab::PassiveMember::leave);
    }
    if wanted("commands") {
        commands::on_the_fleet(near);
    }
    if wanted("changes") {
        commands::changes(near);
    }
    if wanted("backup") {
        backup::backup_and_restore(near);
    }
    if wanted("watch") {
        commands::watch_memory(near);
    }
    if wanted("huge") {
        fleet::stage(kafka, FLEET..FLEET * 10);
        describe("50,000 idle groups", near, None, Runs::new(3, 7, 0));
        let delete_added = "delete --match fleet-[5-9]??? --match fleet-????? --execute";
        race(
            "delete 45,000 groups",
            &mut [near.kcg(delete_added, 1)],
            || {},
        );
    }
    // The last two leave live groups and thousands of partitions behind.
    if wanted("types") {
        group_types::run(near);
    }
    if wanted("wide") {
        describe::wide_group(near);
    }
    if arguments.iter().any(|flag| flag == "--keep") {
        println!(
            "Kafka stays up until Ctrl-C, at {} and (distant) {}.",
            near.address, distant.address
        );
        loop {
            std::thread::park();
        }
    }
}
