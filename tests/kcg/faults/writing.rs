//! Trouble in the middle of a reset of a thousand groups.

use lab::{send_signal, wait_until};

use super::{GROUPS, committed, group_on, replicated};
use crate::support::{Case, DISTANT, Run};

/// Causes the trouble once the first writes have landed. Every row's result must then be true, and
/// undo must restore everything.
fn reset_all_despite(case: &Case, flags: &str, trouble: impl FnOnce(u32)) -> Run {
    let kafka = case.kafka;
    let reset =
        "reset-offsets --all-groups --all-topics --to-earliest --execute --settle 0s -o json";
    let run = case.run_during(
        &format!("-b {} {reset} {flags}", kafka.address(DISTANT)),
        |kcg| {
            wait_until("the first write", || kafka.offsets("g0", "t") == [0; 3]);
            trouble(kcg);
        },
    );
    let report = run.json();
    let groups = report["groups"].as_array().unwrap();
    assert_eq!(groups.len(), GROUPS);
    for group in groups {
        let name = group["group"].as_str().unwrap();
        let (before, now) = (
            committed(name[1..].parse().unwrap()),
            kafka.offsets(name, "t"),
        );
        match group["result"].as_str().unwrap() {
            "done" => assert_eq!(now, [0; 3], "{group}"),
            "failed" => assert_eq!(now, before, "{group}"),
            result => assert_eq!(result, "unknown", "{group}"),
        }
    }
    assert_eq!(
        run.code == Some(0),
        groups.iter().all(|group| group["result"] == "done")
    );

    case.run(&format!(
        "undo {} --execute --settle 0s --timeout 60s",
        report["undo_id"].as_str().unwrap()
    ))
    .exits(0);
    assert!(
        (0..GROUPS).all(|number| kafka.offsets(&format!("g{number}"), "t") == committed(number))
    );
    run
}

#[test]
fn a_signal_stops_the_writes_and_still_reports_them() {
    let kafka = replicated();
    for signal in ["-INT", "-TERM"] {
        let run = reset_all_despite(&Case::on(&kafka), "", |kcg| {
            assert!(send_signal(kcg, signal))
        });
        run.exits(6)
            .says("Interrupted by a signal")
            .says("kcg stopped before sending it")
            .says("To undo:");
    }
}

#[test]
fn a_lost_broker_is_waited_out() {
    let kafka = replicated();
    reset_all_despite(&Case::on(&kafka), "--timeout 90s", |_| kafka.kill(1)).exits(0);
}

#[test]
fn a_broker_that_stays_silent_leaves_outcomes_unknown() {
    let kafka = replicated();
    let case = Case::on(&kafka);
    // The writes get two thirds of the time-out, which ends before the cluster gives up on the broker.
    let (near, far) = (group_on(&case, 0), group_on(&case, 2));
    let reset = format!(
        "reset-offsets g{near} g{far} --topic t:0 --to-earliest --execute --settle 0s --timeout 5s -o json"
    );
    let run = case.run_during(&format!("-b {} {reset}", kafka.address(DISTANT)), |_| {
        wait_until("the journal", || case.journal().exists());
        kafka.freeze(2);
    });
    kafka.thaw(2);
    let report = run
        .exits(6)
        .says("Error: outcome unknown")
        .says("To undo:")
        .json();
    // The write that was on its way lands now or is turned away, and the latter leaves nothing to wait for.
    std::thread::sleep(std::time::Duration::from_secs(2));
    case.run(&format!(
        "undo {} --execute --settle 0s",
        report["undo_id"].as_str().unwrap()
    ))
    .exits(0);
    assert!(
        [near, far]
            .iter()
            .all(|&number| kafka.offsets(&format!("g{number}"), "t") == committed(number))
    );
}
