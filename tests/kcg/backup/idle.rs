//! `list --idle` and `delete --idle`.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use lab::{Protocol, wait_until};

use crate::support::Case;

#[test]
fn a_group_of_any_type_is_idle_from_its_last_commit_or_its_last_members_leaving() {
    let case = Case::with_kip_848().with_orders();
    let (kafka, topic) = (case.kafka, &case.name("@orders"));
    let in_use = ["@classic", "@consumer", "@running", "@streams"];
    for group in in_use.iter().chain(&["@committer", "@transactional"]) {
        case.idle_group(group, "@orders", &[1]);
    }
    let _running = kafka.join(&case.name("@running"), topic, &[0]);
    let classic = kafka.join(&case.name("@classic"), topic, &[0]);
    let consumer = kafka.consumer(Protocol::Consumer, &case.name("@consumer"), &[topic], &[]);
    let consumer = consumer.owning(3);
    kafka.join_streams_group(&case.name("@streams"), topic);
    kafka.join_share_group(&case.name("@share"), topic);
    let transactor = kafka.transactor(topic);

    let boundary = Timestamp::now();
    classic.leave();
    drop(consumer);
    kafka.leave_streams_group(&case.name("@streams"));
    kafka.leave_share_group(&case.name("@share"));
    case.commit("@committer", "@orders", &[1]);
    transactor
        .begin(1, None)
        .offset(&case.name("@transactional"), 2)
        .abort();
    wait_until("the consumer to leave", || {
        case.run("state @consumer").stdout.contains("Empty")
    });

    let listed = case.run("list --match '@*' --idle 1ms -o json").exits(0);
    let mut older = Vec::new();
    let mut newer = Vec::new();
    for group in listed.json()["groups"].as_array().unwrap() {
        let time: Timestamp = group["last_active"].as_str().unwrap().parse().unwrap();
        // Brokers stamp records to the millisecond.
        let is_older = time.as_millisecond() < boundary.as_millisecond();
        let side = if is_older { &mut older } else { &mut newer };
        side.push(group["group"].as_str().unwrap().to_owned());
    }
    assert_eq!(older, ["@worker"]);
    assert_eq!(
        newer.join(" "),
        "@classic @committer @consumer @share @streams @transactional"
    );
    case.run("list --match '@*' --idle 1h")
        .exits(0)
        .says("No group has been idle for that long");
    case.run("delete --match '@s*' --idle 1ms --dry-run")
        .exits(0)
        .says("Left out 2 streams or share groups");
    let typed = case.run("delete --match '@*' --idle 1ms --type share --execute");
    assert_eq!(typed.exits(0).column("GROUP"), ["@share"]);
}

#[test]
fn delete_idle_shows_topics_and_last_activity_and_spares_groups_in_use() {
    let case = Case::shared().with_orders();
    case.topic("@audit", &[1]);
    case.commit("@worker", "@audit", &[1]);
    let last_commit = Instant::now();
    case.idle_group("@running", "@orders", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@running"), &case.name("@orders"), &[0]);
    let _manual = case
        .kafka
        .manual_consumer(&case.name("@manual"), &case.name("@orders"));
    let _traffic = case.kafka.traffic(&case.name("@orders"), &[50]);
    wait_until("a commit, and the period to pass", || {
        case.has_group("@manual") && last_commit.elapsed() > Duration::from_secs(3)
    });

    let preview = case.run("delete --match '@*' --idle 3s --dry-run").exits(0);
    assert_eq!(preview.column("GROUP"), ["@worker"]);
    assert_eq!(preview.column("TOPICS"), ["@audit,@orders"]);
    let listed = case.run("list --match '@*' --idle 3s").exits(0);
    assert_eq!(preview.column("LAST-ACTIVE"), listed.column("LAST-ACTIVE"));
    case.run("delete --match '@*' --idle 1h --dry-run")
        .exits(0)
        .says("No group has been idle for that long");
    case.run("delete --idle 3s")
        .fails_with(2, "--idle needs --dry-run");
    case.run("delete @worker --idle 3s --execute")
        .exits(2)
        .says("cannot be used with");

    case.run_as_production_user("delete --match '@*' --idle 3s --execute")
        .exits(6)
        .says("__consumer_offsets cannot be read (missing ACL");
    let unseen = case.run_as_production_user("list --match '@*' --idle 3s");
    assert_eq!(unseen.exits(6).says("@manual, @worker").stdout, "");
    assert!(case.has_group("@worker"));

    case.run("delete --match '@*' --idle 3s --execute")
        .exits(0)
        .says("To undo");
    assert_eq!(
        ["@worker", "@running", "@manual"].map(|group| case.has_group(group)),
        [false, true, true]
    );
}
