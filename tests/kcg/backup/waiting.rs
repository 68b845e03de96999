//! `--wait` on a change.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use lab::wait_until;

use crate::support::{Case, Run};

/// Starts a change, and calls `stop_consumers` once kcg says that it is waiting.
fn run_waiting(case: &Case, line: &str, stop_consumers: impl FnOnce()) -> Run {
    let started = Instant::now();
    let mut command = case.command(&format!("{line} --wait 60s"));
    let pipes = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut kcg = pipes.spawn().unwrap();
    let mut first_line = String::new();
    let mut stderr = BufReader::new(kcg.stderr.as_mut().unwrap());
    stderr.read_line(&mut first_line).unwrap();
    assert_eq!(
        first_line,
        case.name("Waiting up to 1m for '@worker' to become inactive.\n")
    );
    stop_consumers();
    case.collect(kcg.wait_with_output().unwrap(), started)
}

#[test]
fn every_change_waits_for_the_last_member_and_plans_from_what_it_left() {
    let case = Case::shared().with_orders();
    let join = || {
        case.kafka
            .join(&case.name("@worker"), &case.name("@orders"), &[0])
    };
    case.shell("kcg backup @worker > b.json").exits(0);
    let change = |line: &str| {
        let member = join();
        run_waiting(&case, line, || member.leave()).exits(0)
    };
    let offsets = || case.offsets("@worker", "@orders");

    let reset = change("reset-offsets @worker --all-topics --shift-by -1 --execute -o json");
    assert_eq!(offsets(), [89, 199, 99]);
    let id = reset.json()["undo_id"].as_str().unwrap().to_owned();
    change(&format!("undo {id} --execute"));
    assert_eq!(offsets(), [90, 200, 100]);
    change("delete-offsets @worker --topic @orders:0");
    assert_eq!(offsets(), [200, 100]);
    change("restore b.json --execute");
    assert_eq!(offsets(), [90, 200, 100]);

    let member = join();
    let refused = case
        .run_as_production_user(
            "reset-offsets @worker --all-topics --to-earliest --execute --wait 1s",
        )
        .exits(3)
        .says("Nothing was written");
    assert!(refused.took >= Duration::from_secs(1));
    member.leave();
    change("delete @worker");
    assert!(!case.has_group("@worker"));
}

#[test]
fn a_change_waits_for_a_manually_assigned_consumer_to_stop_committing() {
    let case = Case::shared();
    case.topic("@orders", &[10]);
    let topic = case.name("@orders");
    let consumer = case.kafka.manual_consumer(&case.name("@worker"), &topic);
    let _traffic = case.kafka.traffic(&topic, &[50]);
    wait_until("a commit", || {
        !case.offsets("@worker", "@orders").is_empty()
    });
    let reset = "reset-offsets @worker --all-topics --to-earliest --execute --settle 2s";
    run_waiting(&case, reset, || drop(consumer)).exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [0]);
}
