//! Retention and transactions.

use super::*;
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::logs::LogRange;
use crate::model::cluster::retention::Retention;
use crate::model::cluster::transactions::{OpenTransaction, ProducerId};
use crate::model::exit::Exit;
use crate::model::history::History;

fn delete_records(snapshot: &mut Snapshot, up_to: i64) {
    for range in snapshot.logs.ranges.values_mut().flatten() {
        *range = LogRange {
            start: Offset(up_to),
            ..*range
        };
    }
}

#[test]
fn retention_is_a_risk_from_three_quarters() {
    let limit = Retention::of("delete", 1_000_000, -1, 1000);
    let cases = [
        (740, limit, "info steady-lag"),
        (750, limit, "warning retention-risk"),
        (900, limit, "critical retention-risk"),
        (1100, limit, "critical retention-risk"),
        (1100, Retention::default(), "info steady-lag"),
    ];
    for (age, retention, expected) in cases {
        let mut observation = observe(1, &[Part::behind(age, 100)]);
        observation.retention.insert("t".into(), Ok(retention));
        assert_eq!(observation.found()[0], expected, "{age}");
    }
    let mut old_event_times = observe(
        1,
        &[Part {
            age: 990,
            phase: 500,
            ..KEEPING_UP
        }],
    );
    old_event_times.retention.insert("t".into(), Ok(limit));
    assert_eq!(old_event_times.found(), NOTHING);
}

#[test]
fn unread_bytes_are_a_risk_from_three_quarters_of_the_size_limit() {
    // The lag is 10,000 offsets at the end of the window, and each offset takes 10 bytes.
    for (retention_bytes, segment_bytes, expected) in [
        (140_000, 1000, "info steady-lag"),
        (130_000, 1000, "warning retention-risk"),
        (110_000, 1000, "critical retention-risk"),
        (0, 1000, "critical retention-risk"),
        (110_000, 1 << 30, "info steady-lag"),
    ] {
        let mut observation = observe(1, &[Part::behind(100, 100)]);
        let log = observation.latest().logs.range(&tp("t", 0)).unwrap();
        let size = log.start.distance_to(log.end) as u64 * 10;
        observation.log_sizes.insert(tp("t", 0), Ok(size));
        let limits = Retention::of("delete", 1_000_000, retention_bytes, segment_bytes);
        observation.retention.insert("t".into(), Ok(limits));
        assert_eq!(observation.found()[0], expected, "{retention_bytes}");
    }
}

#[test]
fn a_jump_loses_records_only_if_they_are_gone() {
    let jumped = |log_start| {
        let steps = (0..5).map(|step| commit(100 - step, 0, 1000 + step * 10));
        observe_with(1, &[KEEPING_UP], |_, snapshot| {
            delete_records(snapshot, log_start)
        })
        .remembering(steps.chain([commit(60, 0, 6050)]))
    };
    assert_eq!(jumped(1000).found(), NOTHING);
    assert_eq!(jumped(6040).found(), ["critical records-lost"]);
    jumped(6040).says("5000 offsets on t:0 (skipped 1m ago)");
}

#[test]
fn a_loss_within_the_window_needs_no_history() {
    let observation = observe_with(1, &[KEEPING_UP.committing_every(5)], |time, snapshot| {
        if time >= 3000 {
            delete_records(snapshot, START + 250);
        }
    });
    assert_eq!(observation.found(), ["critical records-lost"]);
    observation.says("250 offsets on t:0");
}

#[test]
fn one_lost_offset_may_have_been_a_marker() {
    let idle = Part {
        lag: 1,
        produced: 0,
        ..Part::stuck_for(900)
    };
    let observation = observe_with(1, &[idle], |_, snapshot| {
        delete_records(snapshot, START + 1)
    });
    assert_eq!(observation.found(), ["warning records-lost"]);
    observation.says("may have been a transaction marker");
}

fn behind_transaction(part: Part, first_offset: i64) -> Observation {
    let mut observation = observe(1, &[part]).with_next_record(NextRecord::HeldBack);
    let transactions = &mut observation.transactions;
    let open = OpenTransaction {
        producer: ProducerId(7),
        first_offset: Offset(first_offset),
    };
    transactions
        .open_at_first
        .insert(tp("t", 0), open.first_offset);
    transactions
        .open_at_last
        .insert(tp("t", 0), open.first_offset);
    transactions.by_partition.insert(tp("t", 0), Ok(vec![open]));
    transactions
        .ids
        .insert(open.producer, Ok(Some("etl".into())));
    observation
}

#[test]
fn a_transaction_is_blamed_only_by_a_group_that_waits_for_it() {
    let held = behind_transaction(Part::stuck_for(900), START);
    assert_eq!(held.found(), ["warning open-transaction"]);
    held.says(
        "t:0 (begun 15m ago, first offset 100000000, producer 7 with transactional id 'etl')",
    );
    assert_eq!(
        behind_transaction(Part::stuck_for(30), START).found(),
        ["info open-transaction"]
    );

    assert_eq!(behind_transaction(KEEPING_UP, 5).found(), NOTHING);
    assert_eq!(
        behind_transaction(Part::stuck_for(900), 5).found(),
        ["critical stalled"]
    );
}

#[test]
fn records_of_a_transaction_that_was_open_are_no_lack_of_capacity() {
    let mut observation = observe(1, &[Part::stuck_for(60)]).remembering(commits(0, 12, 8));
    assert_eq!(observation.found()[0], "warning falling-behind");
    observation
        .transactions
        .open_at_first
        .insert(tp("t", 0), Offset(START));
    assert_eq!(observation.found(), NOTHING);
}

#[test]
fn a_pending_commit_explains_all_of_its_owners_partitions() {
    let mut observation = observe(1, &[Part::stuck_for(900); 2]);
    let pending = PendingCommits {
        partitions: vec![tp("t", 1)],
        stored_in: None,
    };
    observation
        .transactions
        .pending_commits
        .insert("g".into(), pending);
    assert_eq!(observation.found(), ["warning open-transaction"]);
}

#[test]
fn what_could_not_be_read_fails_a_gate_and_only_a_gate() {
    const DENIED: KafkaError = KafkaError::TopicDenied(Operation::Read);
    let holes: [fn(&mut Observation); 6] = [
        |seen| _ = seen.histories.insert("g".into(), Err(DENIED.into())),
        |seen| {
            _ = seen
                .histories
                .insert("g".into(), Err(HistoryError::NotInPartition(0)))
        },
        |seen| {
            let mut hidden = History::default();
            hidden.coverage.hidden_after = Some(ago(60));
            seen.histories.insert("g".into(), Ok(hidden));
        },
        |seen| _ = seen.unreadable.insert(tp("t", 0), DENIED),
        |seen| _ = seen.retention.insert("t".into(), Err(DENIED)),
        |seen| _ = seen.transactions.ids.insert(ProducerId(7), Ok(None)),
    ];
    let exit = |seen: &Observation, is_gate| seen.completeness(&seen.diagnoses(), is_gate).exit();
    for add_hole in holes {
        let mut observation = observe(1, &[KEEPING_UP]);
        assert_eq!(exit(&observation, true), Exit::Done);
        add_hole(&mut observation);
        assert_eq!(exit(&observation, false), Exit::Done);
        assert_eq!(exit(&observation, true), Exit::Partial);
    }
}
