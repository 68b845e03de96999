//! Reading while brokers fail and others take over.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use lab::wait_until;

use super::{GROUPS, committed, group_on, replicated};
use crate::support::{Case, DISTANT, Run};

/// Whatever is printed must be right, and exit 0 must mean that all of it was.
#[track_caller]
fn assert_truthful(run: &Run, groups: usize) {
    if run.code == Some(1) && run.stdout.is_empty() {
        return assert!(run.stderr.contains("Error: "), "{run:?}");
    }
    let json = run.json();
    let mut known_rows = 0;
    for group in json["groups"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|group| group["error"].is_null())
    {
        let partitions = group["partitions"].as_array().unwrap();
        let offsets = committed(group["group"].as_str().unwrap()[1..].parse().unwrap());
        assert_eq!(partitions.len(), offsets.len(), "{group}");
        for (row, offset) in partitions.iter().zip(offsets) {
            assert_eq!(row["current_offset"], offset, "{group}");
            assert!(
                row["lag"] == 10 - offset
                    || (row["lag"].is_null() && row["status"] == "unavailable"),
                "{group}"
            );
            known_rows += usize::from(row["status"] == "ok");
        }
    }
    let expected: &[i32] = if known_rows == groups * 3 {
        &[0, 6]
    } else {
        &[1, 6]
    };
    assert!(
        run.code.is_some_and(|code| expected.contains(&code)),
        "exit {:?} with {known_rows} rows: {}",
        run.code,
        run.stderr
    );
}

#[test]
fn a_read_follows_coordinators_and_leaders_to_their_new_brokers() {
    let kafka = replicated();
    let case = Case::on(&kafka);
    let group = group_on(&case, 1);
    kafka.kill(1);
    let (one, all) = std::thread::scope(|threads| {
        let all = threads
            .spawn(|| case.run_as_production_user("describe --all-groups -o json --timeout 60s"));
        (
            case.run(&format!("describe g{group} -o json --timeout 60s")),
            all.join().unwrap(),
        )
    });
    assert_truthful(
        &one.exits(0)
            .says("Waiting for broker 1 at")
            .says("connection refused"),
        1,
    );
    assert_truthful(&all.exits(0), GROUPS);
}

#[test]
fn a_broker_that_freezes_with_many_calls_in_flight_costs_no_more_than_the_timeout() {
    let kafka = replicated();
    let case = Case::on(&kafka);
    let names: Vec<_> = (0..GROUPS).map(|number| format!("g{number}")).collect();
    let describe = format!(
        "kcg -b {} describe {} -o json --timeout 5s -X debug=protocol 2> log",
        kafka.address(DISTANT),
        names.join(" ")
    );
    let run = std::thread::scope(|threads| {
        let run = threads.spawn(|| case.shell(&describe));
        wait_until("requests to be on their way", || {
            let log = std::fs::read_to_string(case.home().join("log"));
            log.is_ok_and(|log| log.contains("Sent OffsetFetchRequest"))
        });
        kafka.freeze(2);
        run.join().unwrap()
    });
    kafka.thaw(2);
    assert_truthful(&run.exits(6).within(6), GROUPS);
}

#[test]
fn two_hundred_runs_among_restarts_give_no_signal_hang_or_wrong_number() {
    const RUNS: usize = 200;
    const RESTARTS: usize = 4;
    let kafka = replicated();
    let case = Case::on(&kafka);
    let (runs, restarts, whole_answers) = (
        AtomicUsize::new(0),
        AtomicUsize::new(0),
        AtomicUsize::new(0),
    );
    let read = || {
        while runs.fetch_add(1, Ordering::Relaxed) < RUNS
            || restarts.load(Ordering::Relaxed) < RESTARTS
        {
            let run = case
                .run("describe --match 'g1?' -o json --timeout 3s")
                .within(10);
            assert_truthful(&run, 10);
            whole_answers.fetch_add(usize::from(run.code == Some(0)), Ordering::Relaxed);
            // The pause spreads the runs over the restarts, and leaves the brokers some processor time.
            std::thread::sleep(Duration::from_millis(250));
        }
    };
    std::thread::scope(|threads| {
        let readers: Vec<_> = (0..6).map(|_| threads.spawn(read)).collect();
        for broker in [1, 2]
            .into_iter()
            .cycle()
            .take_while(|_| readers.iter().any(|reader| !reader.is_finished()))
        {
            // Counted first, so that a failure here cannot keep the readers going.
            restarts.fetch_add(1, Ordering::Relaxed);
            kafka.kill(broker);
            wait_until("the broker to be fenced", || {
                !kafka.live_brokers().contains(&broker)
            });
            kafka.restart(broker);
            wait_until("the broker to lead again", || {
                kafka.leader("t", broker as i32) == Some(broker)
            });
        }
    });
    assert!(whole_answers.into_inner() > RUNS / 4);
}
