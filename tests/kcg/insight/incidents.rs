//! Three incidents that lag alone does not show, staged with real consumers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::Duration;

use lab::{BaseRecord, Protocol, wait_for, wait_until};

use super::{Findings, first_group, join_cooperatively, worker};
use crate::support::Case;

#[test]
fn auto_commit_ran_4800_records_ahead_of_the_work() {
    let case = Case::shared();
    case.topic("@t", &[2000, 2000, 1000]);
    // The poll loop hands records to a pool, which dies after 200 of them.
    let processed = Arc::new(AtomicUsize::new(0));
    let pool = processed.clone();
    let consumer = worker(&case, &[], move || {
        _ = pool.try_update(Ordering::SeqCst, Ordering::SeqCst, |done| {
            (done < 200).then_some(done + 1)
        })
    });
    case.run("check @g --max-lag 0 --wait 1m").exits(0);
    drop(consumer);

    let line = format!(
        "reconcile @g --from 1h --to now --processed {}",
        processed.load(Ordering::SeqCst)
    );
    case.run(&line)
        .exits(5)
        .says("committed past 4800 records that it never processed");
    let group = first_group(&case.run(&format!("{line} -o json")));
    assert_eq!(
        [&group["records"], &group["passed"], &group["missing"]],
        [5000, 5000, 4800]
    );
}

fn is_evicted_again_and_again(protocol: Protocol) {
    let case = Case::shared();
    case.topic("@t", &[10]);
    let mut settings = vec![("client.id", "slow"), ("max.poll.interval.ms", "2000")];
    if protocol == Protocol::Classic {
        settings.push(("session.timeout.ms", "2000"));
    }
    let too_slowly = || sleep(Duration::from_secs(4));
    let _consumer = case.kafka.worker(
        protocol,
        &case.name("@g"),
        &[&case.name("@t")],
        &settings,
        move |_| too_slowly(),
    );
    let timeline = wait_for("three evictions", || {
        sleep(Duration::from_millis(500));
        Some(case.run("timeline @g"))
            .filter(|run| run.stdout.matches("left: slow on /127.0.0.1").count() >= 3)
    });
    assert!(timeline.exits(0).stdout.matches("joined: slow").count() >= 3);
    // A cycle takes four seconds, so the window holds one change at most.
    Findings::of(&case, "--window 300ms")
        .has("warning", "rebalancing", "Client slow on /127.0.0.1 left")
        .has("warning", "rebalancing", "its max.poll.interval.ms is 2000")
        .has(
            "warning",
            "rebalancing",
            "max.poll.records × time per record < max.poll.interval.ms",
        );
}

#[test]
fn a_slow_member_is_evicted_again_and_again_under_each_protocol() {
    std::thread::scope(|threads| {
        for &protocol in Case::shared().kafka.protocols() {
            threads.spawn(move || is_evicted_again_and_again(protocol));
        }
    });
}

#[test]
fn twenty_four_members_do_not_help_one_hot_partition_of_twelve() {
    let case = Case::shared();
    case.topic("@t", &[300; 12]);
    let topic = case.name("@t");
    let record = |_| {
        BaseRecord::to(&topic)
            .partition(7)
            .key(&b"tenant-42"[..])
            .payload(&b"v"[..])
    };
    case.kafka.produce_records((0..8700).map(record));
    case.commit("@g", "@t", &[290; 12]);
    let members: Vec<_> = (0..24)
        .map(|_| join_cooperatively(&case, &[("fetch.wait.max.ms", "500")]))
        .collect();
    wait_until("all to join and every partition to be owned", || {
        let has_settled = || case.run("check @g --state stable --min-members 24").code == Some(0);
        has_settled()
            && members
                .iter()
                .filter(|member| member.partition_count() == 1)
                .count()
                == 12
            && has_settled()
    });

    let findings = Findings::of(&case, "--window 500ms --keys")
        .has(
            "warning",
            "hot-partition",
            "@t:7 holds 99% of the lag (8710 of 8820)",
        )
        .has(
            "warning",
            "hot-partition",
            "took 73% of the topic's traffic",
        )
        .has("warning", "hot-partition", "'tenant-42' 96.7%")
        .has("warning", "hot-partition", "More consumers will not help")
        .has(
            "warning",
            "idle-members",
            "12 of 24 members own no partition",
        )
        .lacks("uneven-assignment")
        .lacks("eager-assignor");
    assert_eq!(findings.codes()[0], "hot-partition");
    // Each member takes a moment to leave, so they leave together.
    std::thread::scope(|threads| {
        for member in members {
            threads.spawn(|| drop(member));
        }
    });
}
