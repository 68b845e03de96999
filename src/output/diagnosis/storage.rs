//! The words for records that retention deletes, and for open transactions.

use std::collections::BTreeSet;
use std::time::Duration;

use indicatif::HumanBytes;

use super::wording::{Wording, briefly};
use crate::model::cluster::names::{Topic, counted, first_few};
use crate::model::diagnosis::evidence::{
    BlockedPartition, Loss, NearLimit, PendingCommit, Risk, Transaction,
};
use crate::model::time::{show_age, show_duration};

const END_IT: &str = "It ends when its producer commits, aborts or restarts, or at its \
    transaction.timeout.ms. If it outlasts that, it is hanging: end it with kafka-transactions.sh abort.";

pub fn records_lost(losses: &[Loss]) -> Wording {
    let total = losses
        .iter()
        .map(|loss| loss.offsets)
        .fold(0, i64::saturating_add);
    let partitions: BTreeSet<_> = losses.iter().map(|loss| &loss.tp).collect();
    let summary = format!("{}, on {}", counted(total, "offset"), briefly(partitions));
    let each = losses.iter().map(|loss| {
        let place = format!("{} on {}", counted(loss.offsets, "offset"), loss.tp);
        match loss.skipped {
            Some(ago) => format!("{place} (skipped {} ago)", show_age(ago)),
            None => place,
        }
    });
    let mut wording = Wording::new(summary).seen(format!(
        "The log start passed the group's commit, so these were deleted unread: {}.",
        first_few(each)
    ));
    if losses.iter().all(Loss::may_be_transaction_marker) {
        wording = wording.seen(
            "A single offset may have been a transaction marker, in which case no record is lost.",
        );
    }
    wording = wording.next(
        "They are gone from Kafka; restore them from their source if they matter, and raise the \
         topic's retention.",
    );
    if losses.iter().any(|loss| loss.skipped.is_none()) {
        wording
            .next(
                "A consumer resumes at auto.offset.reset, and 'latest' also skips all that is left. \
                 With the consumers stopped, move the expired commits to the earliest offset.",
            )
            .run(&["describe", "--verbose"])
    } else {
        wording
            .next(
                "With auto.offset.reset=latest, the consumer also skipped records that still exist.",
            )
            .run(&["timeline"])
    }
}

pub fn retention_risk(risks: &[Risk]) -> Wording {
    let worst = &risks[0];
    let tp = &worst.tp;
    let (setting, limit, evidence) = match worst.limit {
        NearLimit::Time { age, retention } => {
            let limit = show_duration(retention);
            let when = match retention.checked_sub(age) {
                Some(left) => format!("in {}", show_age(left)),
                None => "at any moment".into(),
            };
            let evidence = format!(
                "The next unread record on {tp} is {} old and the topic's retention is {limit}, so \
                 it may be deleted {when}.",
                show_age(age)
            );
            ("retention.ms", limit, evidence)
        }
        NearLimit::Bytes { unread, retention } => {
            let limit = HumanBytes(retention).to_string();
            let when = match retention.checked_sub(unread) {
                Some(left) => format!("once about {} more is produced", HumanBytes(left)),
                None => format!("once the segments after its own hold {limit}"),
            };
            let evidence = format!(
                "About {} is unread on {tp} and the topic keeps {limit} of each partition, so the \
                 next unread record may be deleted {when}.",
                HumanBytes(unread)
            );
            ("retention.bytes", limit, evidence)
        }
    };
    let summary = format!("{:.0}% of {limit}, on {tp}", worst.limit.fraction() * 100.0);
    let mut wording = Wording::new(summary).seen(evidence);
    if risks.len() > 1 {
        let others = first_few(risks[1..].iter().map(|risk| &risk.tp));
        wording = wording.seen(format!("Records on {others} are close to it too."));
    }
    wording
        .next(format!(
            "Raise {setting} of topic '{}' now, with kafka-configs.sh, and then deal with the lag.",
            tp.topic
        ))
        .run(&["describe", "--time-lag"])
}

pub fn open_transaction(partitions: &[BlockedPartition], oldest: Duration) -> Wording {
    let each = partitions.iter().map(|blocked| {
        let mut facts = Vec::new();
        if let Some(age) = blocked.age {
            facts.push(format!("begun {} ago", show_age(age)));
        }
        facts.push(format!("first offset {}", blocked.first_offset));
        facts.extend(blocked.transaction.as_ref().map(producer));
        format!("{} ({})", blocked.tp, facts.join(", "))
    });
    let places = briefly(partitions.iter().map(|blocked| &blocked.tp));
    Wording::new(format!("{places}, for {}", show_age(oldest)))
        .seen(format!(
            "The group has read up to a transaction that stayed open throughout the window, on {}.",
            first_few(each)
        ))
        .next("A read_committed consumer cannot pass it, so the fault is the producer's.")
        .next(END_IT)
}

pub fn pending_commit(pending: &PendingCommit) -> Wording {
    let wording = Wording::new(format!(
        "offset commit, on {}",
        briefly(&pending.partitions)
    ))
    .seen(format!(
        "The group's commit on {} was part of an open transaction throughout the window.",
        first_few(&pending.partitions)
    ))
    .next(
        "A member that is newly assigned such a partition gets no records until the \
             transaction ends, so restarting the consumers does not help.",
    )
    .next(END_IT);
    let Some(stored_in) = &pending.stored_in else {
        return wording.seen(format!(
            "Naming its producer takes Read on {}.",
            Topic::OFFSETS
        ));
    };
    let each = pending.candidates.iter().map(|open| {
        format!(
            "{} (first offset {} of {stored_in})",
            producer(open),
            open.first_offset
        )
    });
    match pending.candidates.len() {
        0 => wording,
        1 => wording.seen(format!("It belongs to {}.", first_few(each))),
        _ => wording.seen(format!("It belongs to one of {}.", first_few(each))),
    }
}

fn producer(transaction: &Transaction) -> String {
    let producer = transaction.producer;
    match &transaction.transactional_id {
        Some(id) => format!("producer {producer} with transactional id '{id}'"),
        None => format!("producer {producer}"),
    }
}
