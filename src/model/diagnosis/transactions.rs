//! Open transactions that hold the group back, with their records or with its own commit.

use std::collections::HashSet;
use std::time::Duration;

use super::evidence::{BlockedPartition, Evidence, PendingCommit, Transaction};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::ObservedGroup;
use super::pace::SHORTEST_STALL;
use crate::model::cluster::names::TopicPartition;

/// The default of transaction.timeout.ms.
const LONG_TRANSACTION: Duration = Duration::from_secs(60);

pub fn open_transactions(observed: &ObservedGroup, findings: &mut Findings) {
    let mut blocked = Vec::new();
    let mut oldest = observed.window();
    for partition in &observed.partitions {
        let observation = observed.observation;
        let Some(first_offset) = observation.blocking_transaction(observed.group, partition.row)
        else {
            continue;
        };
        oldest = oldest.max(partition.age.unwrap_or_default());
        let mut transactions = transactions_on(observed, partition.tp()).into_iter();
        blocked.push(BlockedPartition {
            tp: partition.tp().clone(),
            first_offset,
            age: partition.age,
            transaction: transactions.find(|open| open.first_offset == first_offset),
        });
        findings.explain(partition);
    }
    if blocked.is_empty() {
        return;
    }
    let severity = Severity::warning_if(oldest >= LONG_TRANSACTION);
    let evidence = Evidence::OpenTransaction {
        partitions: blocked,
        oldest,
    };
    findings.push(Finding::new(severity, evidence));
}

/// A consumer asks for the commits of all its new partitions at once, and reads none of them while
/// one is part of an open transaction.
pub fn pending_commits(observed: &ObservedGroup, findings: &mut Findings) {
    let transactions = &observed.observation.transactions;
    let Some(pending) = transactions.pending_commits.get(&observed.group.id) else {
        return;
    };
    let mut owners = HashSet::new();
    let mut oldest_record = Duration::ZERO;
    for partition in &observed.partitions {
        if pending.partitions.binary_search(partition.tp()).is_ok() {
            owners.insert(partition.owner_id());
            oldest_record = oldest_record.max(partition.age.unwrap_or_default());
        }
    }
    for partition in &observed.partitions {
        if !partition.moved && owners.contains(&partition.owner_id()) {
            findings.explain(partition);
        }
    }

    // The history ends where the oldest transaction in the group's part of the offsets topic begins.
    let mut length = oldest_record;
    if let Some(history) = observed.history {
        let hidden_after = history.coverage.hidden_after;
        length = length.min(hidden_after.map_or(Duration::ZERO, |time| observed.ago(time)));
    }
    length = length.max(observed.window());
    // A producer sends offsets just before it commits, so they are rarely pending for long.
    let severity = Severity::warning_if(length >= SHORTEST_STALL);
    let candidates = match &pending.stored_in {
        Some(stored_in) => transactions_on(observed, stored_in),
        None => Vec::new(),
    };
    let evidence = Evidence::PendingCommit(PendingCommit {
        partitions: pending.partitions.clone(),
        stored_in: pending.stored_in.clone(),
        candidates,
    });
    let mut finding = Finding::new(severity, evidence);
    finding.may_hide_worse = severity == Severity::Info;
    findings.push(finding);
}

fn transactions_on(observed: &ObservedGroup, tp: &TopicPartition) -> Vec<Transaction> {
    let transactions = &observed.observation.transactions;
    let Some(Ok(open)) = transactions.by_partition.get(tp) else {
        return Vec::new();
    };
    let each = open.iter().map(|open| Transaction {
        first_offset: open.first_offset,
        producer: open.producer,
        transactional_id: match transactions.ids.get(&open.producer) {
            Some(Ok(id)) => id.clone(),
            Some(Err(_)) | None => None,
        },
    });
    each.collect()
}
