//! Open transactions that hold the group back, with their records or with its own commit.

use std::collections::HashSet;
use std::time::Duration;

use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, briefly};
use super::pace::SHORTEST_STALL;
use crate::model::cluster::names::{Topic, TopicPartition, first_few};
use crate::model::cluster::transactions::OpenTransaction;
use crate::model::time::show_age;

/// The default of transaction.timeout.ms.
const LONG_TRANSACTION: Duration = Duration::from_secs(60);

const END_IT: &str = "It ends when its producer commits, aborts or restarts, or at its \
    transaction.timeout.ms. If it outlasts that, it is hanging: end it with kafka-transactions.sh abort.";

pub fn open_transactions(observed: &ObservedGroup, findings: &mut Findings) {
    let mut blocked = Vec::new();
    let mut places = Vec::new();
    let mut oldest = observed.window();
    for partition in &observed.partitions {
        let observation = observed.observation;
        let Some(first_offset) = observation.blocking_transaction(observed.group, partition.row)
        else {
            continue;
        };
        let mut facts = vec![format!("first offset {first_offset}")];
        if let Some(age) = partition.age {
            facts.insert(0, format!("begun {} ago", show_age(age)));
            oldest = oldest.max(age);
        }
        let mut transactions = transactions_on(observed, partition.tp()).iter();
        if let Some(transaction) = transactions.find(|open| open.first_offset == first_offset) {
            facts.push(holder(observed, transaction));
        }
        places.push(format!("{} ({})", partition.tp(), facts.join(", ")));
        blocked.push(partition.tp());
        findings.explain(partition);
    }
    if blocked.is_empty() {
        return;
    }
    let severity = Severity::warning_if(oldest >= LONG_TRANSACTION);
    let summary = format!("{}, for {}", briefly(blocked.into_iter()), show_age(oldest));
    findings.push(
        Finding::new(Code::OpenTransaction, severity, summary)
            .seen(format!(
                "The group has read up to a transaction that stayed open throughout the window, on {}.",
                first_few(places)
            ))
            .next("A read_committed consumer cannot pass it, so the fault is the producer's.")
            .next(END_IT),
    );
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
    let summary = format!("offset commit, on {}", briefly(pending.partitions.iter()));
    let mut finding = Finding::new(Code::OpenTransaction, severity, summary).seen(format!(
        "The group's commit on {} was part of an open transaction throughout the window.",
        first_few(&pending.partitions)
    ));
    if let Some(stored_in) = &pending.stored_in {
        let open = transactions_on(observed, stored_in);
        let each = open.iter().map(|transaction| {
            let holder = holder(observed, transaction);
            format!(
                "{holder} (first offset {} of {stored_in})",
                transaction.first_offset
            )
        });
        finding = match open.len() {
            0 => finding,
            1 => finding.seen(format!("It belongs to {}.", first_few(each))),
            _ => finding.seen(format!("It belongs to one of {}.", first_few(each))),
        };
    } else {
        finding = finding.seen(format!(
            "Naming its producer takes Read on {}.",
            Topic::OFFSETS
        ));
    }
    finding.may_hide_worse = severity == Severity::Info;
    findings.push(
        finding
            .next(
                "A member that is newly assigned such a partition gets no records until the \
                 transaction ends, so restarting the consumers does not help.",
            )
            .next(END_IT),
    );
}

fn transactions_on<'a>(observed: &ObservedGroup<'a>, tp: &TopicPartition) -> &'a [OpenTransaction] {
    match observed.observation.transactions.by_partition.get(tp) {
        Some(Ok(transactions)) => transactions,
        Some(Err(_)) | None => &[],
    }
}

fn holder(observed: &ObservedGroup, transaction: &OpenTransaction) -> String {
    let producer = transaction.producer;
    match observed.observation.transactions.ids.get(&producer) {
        Some(Ok(Some(id))) => format!("producer {producer} with transactional id '{id}'"),
        _ => format!("producer {producer}"),
    }
}
