//! What the production user sees while coordinators move, and what it costs the brokers.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{BROKERS, GROUPS, OFFSETS_PARTITIONS, replicated};
use crate::support::Case;

#[test]
fn no_listing_misses_a_group_during_leader_elections() {
    const READERS: usize = 4;
    const RUNS_EACH: usize = 25;
    let kafka = replicated();
    let case = Case::on(&kafka);
    let is_reading = AtomicBool::new(true);
    let list = || {
        (0..RUNS_EACH)
            .map(|_| case.run_as_production_user("list --no-header"))
            .filter(|run| run.code != Some(0) || run.rows().len() != GROUPS)
            .map(|run| {
                format!(
                    "exit {:?} with {} groups: {}",
                    run.code,
                    run.rows().len(),
                    run.stderr
                )
            })
            .collect::<Vec<_>>()
    };
    let wrong_runs: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            // A whole turn gives each partition back to the broker that led it at first.
            while is_reading.load(Ordering::Relaxed) {
                for _ in 0..BROKERS {
                    for partition in 0..OFFSETS_PARTITIONS {
                        kafka.elect_next_replica("__consumer_offsets", partition);
                    }
                }
            }
        });
        let readers: Vec<_> = (0..READERS).map(|_| threads.spawn(list)).collect();
        let results: Vec<_> = readers.into_iter().map(|reader| reader.join()).collect();
        is_reading.store(false, Ordering::Relaxed);
        results.into_iter().flat_map(Result::unwrap).collect()
    });
    assert_eq!(wrong_runs, [""; 0]);
}

#[test]
fn a_waiting_check_is_denied_once_in_all() {
    let kafka = replicated();
    let case = Case::on(&kafka);
    let before = kafka.production_denials();
    case.run_as_production_user("describe g1").exits(0);
    assert_eq!(kafka.production_denials(), before);
    case.run_as_production_user("check --match 'g1?' --max-lag 0 --wait 3s")
        .exits(5);
    assert_eq!(kafka.production_denials(), before + 1);
}
