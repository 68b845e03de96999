//! `evict` removes stopped static members, and no running one that gives any sign of life.

use std::time::{Duration, Instant};

use lab::{Denied, LiveConsumer, Protocol, wait_until};

use crate::support::Case;

/// Joins `@worker` with a session of five minutes, which the lab's brokers also give to KIP-848 members.
fn static_member(
    case: &Case,
    protocol: Protocol,
    instance_id: &str,
    more: &[(&str, &str)],
) -> LiveConsumer {
    let mut settings = vec![("group.instance.id", instance_id)];
    if protocol == Protocol::Classic {
        settings.push(("session.timeout.ms", "300000"));
    }
    settings.extend(more);
    case.kafka.consumer(
        protocol,
        &case.name("@worker"),
        &[&case.name("@orders")],
        &settings,
    )
}

fn member_ids(case: &Case) -> Vec<String> {
    case.run("members @worker").exits(0).column("CONSUMER-ID")
}

/// Follows the advice of the refusal, with the default --settle.
fn stop_evict_and_reset(protocol: Protocol, advice: &str) {
    let case = Case::with_kip_848().with_orders();
    let member = static_member(&case, protocol, "pod-0", &[]).owning(3);
    let stopped = Instant::now();
    drop(member);

    let reset = "reset-offsets @worker --all-topics --to-earliest --execute";
    case.run(reset)
        .exits(3)
        .says(&format!("`kcg {advice}` removes it"));
    let evicted = case
        .run_as_production_user(&format!("{advice} --execute"))
        .exits(0);
    assert_eq!(evicted.column("RESULT"), ["done"]);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    case.run_as_production_user(reset).exits(0);
    assert!(stopped.elapsed() < Duration::from_secs(20));
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
    case.run("evict @worker --execute")
        .exits(0)
        .says("nobody to evict");
}

#[test]
fn a_stopped_classic_member_is_evicted_and_its_group_reset_within_twenty_seconds() {
    stop_evict_and_reset(Protocol::Classic, "evict @worker --member pod-0");
}

#[test]
fn a_stopped_kip_848_member_is_evicted_and_its_group_reset_within_twenty_seconds() {
    stop_evict_and_reset(Protocol::Consumer, "evict @worker");
}

#[test]
fn a_bare_evict_removes_only_the_member_that_has_left() {
    let case = Case::with_kip_848().with_orders();
    let running = static_member(&case, Protocol::Consumer, "pod-0", &[]).owning(3);
    let running_id = member_ids(&case);
    let stopping = static_member(&case, Protocol::Consumer, "pod-1", &[]);
    wait_until("a second owner", || stopping.partition_count() > 0);
    drop(stopping);

    let preview = case
        .run("evict @worker")
        .exits(0)
        .says("Nothing was changed");
    assert_eq!(preview.column("GROUP-INSTANCE-ID"), ["pod-1"]);
    assert_eq!(member_ids(&case).len(), 2);
    case.run("evict @worker --execute")
        .exits(0)
        .says("stays active with 1 other member");
    assert_eq!(member_ids(&case), running_id);
    running.owning(3);
}

#[test]
fn a_member_that_is_committing_is_never_removed() {
    for protocol in Protocol::BOTH {
        let case = Case::with_kip_848().with_orders();
        let committing = [
            ("enable.auto.commit", "true"),
            ("auto.commit.interval.ms", "100"),
        ];
        let _member = static_member(&case, protocol, "pod-0", &committing).owning(3);
        let ids = member_ids(&case);
        let epoch = || case.run("state @worker --verbose").stdout;
        let before = epoch();

        case.run("evict @worker --execute")
            .fails_with(3, "--member (it has pod-0)");
        case.run("evict @worker --member pod-0 --member pod-9 --execute")
            .fails_with(4, "has no static member 'pod-9'; it has pod-0");
        let _traffic = case.kafka.traffic(&case.name("@orders"), &[50, 0, 0]);
        let refused = case
            .run("evict @worker --member pod-0 --settle 2s --execute")
            .exits(3)
            .says("commits moved on @orders:0")
            .says("Nobody was removed.");
        assert_eq!(refused.column("RESULT"), ["refused"]);
        assert_eq!((member_ids(&case), epoch()), (ids, before));
    }
}

#[test]
fn a_silent_member_that_joins_again_is_reported_as_running() {
    for protocol in Protocol::BOTH {
        let case = Case::with_kip_848().with_orders();
        let _member = static_member(&case, protocol, "pod-0", &[]).owning(3);
        case.run("evict @worker --member pod-0 --settle 100ms")
            .exits(0)
            .says("can stay silent for longer");
        let report = case
            .run("evict @worker --member pod-0 --settle 3s --execute -o json")
            .exits(3)
            .json();
        assert_eq!(report["members"][0]["result"], "rejoined");
    }
}

#[test]
fn a_missing_acl_removes_nobody() {
    let case = Case::shared().with_orders();
    drop(static_member(&case, Protocol::Classic, "pod-0", &[]).owning(3));
    let evict = "evict @worker --member pod-0 --settle 100ms --execute";
    case.kafka.deny(Denied::GroupRead, &case.name("@worker"));
    case.run(evict)
        .exits(1)
        .says("missing ACL: Read on the group");
    case.kafka.deny(Denied::TopicAll, &case.name("@orders"));
    case.run(evict)
        .fails_with(1, "on topic '@orders' cannot be watched");
    assert_eq!(member_ids(&case).len(), 1);
}
