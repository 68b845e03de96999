//! The words for commits that are missing, out of range or contested, and for what cannot be read.

use super::wording::{Wording, briefly, name_of};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Topic, TopicPartition, first_few};
use crate::model::diagnosis::evidence::{CommitAhead, UnknownLag};
use crate::model::group::{Group, Member};

pub fn not_ready() -> Wording {
    Wording::new("the group is NotReady")
        .seen("The group is NotReady, so its members have no tasks.")
        .next(
            "A topic of its topology is missing or has the wrong number of partitions. The app's \
             log names it.",
        )
}

pub fn members_unknown(error: KafkaError) -> Wording {
    Wording::new("the members are unknown")
        .seen(format!("The members are unknown ({error})."))
        .next("The other findings leave out stalls and all else that rests on the members.")
}

pub fn lag_unknown(partitions: &[UnknownLag]) -> Wording {
    let each = partitions
        .iter()
        .map(|UnknownLag { tp, error }| format!("{tp} ({error})"));
    Wording::new(briefly(partitions.iter().map(|unknown| &unknown.tp)))
        .seen(format!("The lag is unknown on {}.", first_few(each)))
        .next(
            "The other findings leave this out. Consumers cannot read a partition without a \
             leader either, so look at the brokers first.",
        )
}

pub fn commit_ahead(partitions: &[CommitAhead]) -> Wording {
    let each = partitions.iter().map(|ahead| {
        format!(
            "{} (commit {}, log end {})",
            ahead.tp, ahead.commit, ahead.log_end
        )
    });
    Wording::new(briefly(partitions.iter().map(|ahead| &ahead.tp)))
        .seen(format!(
            "The commit is beyond the log end on {}.",
            first_few(each)
        ))
        .next(
            "The topic was recreated or truncated, or a reset went too far. Once the log grows \
             past the commit, a consumer that starts will skip the records below it. Stop the \
             consumers and reset those partitions.",
        )
        .run(&["timeline"])
}

pub fn duplicate_owner(
    partitions: &[TopicPartition],
    owners_of_first: &[Member],
    group: &Group,
) -> Wording {
    let owners: Vec<_> = owners_of_first
        .iter()
        .map(|owner| name_of(owner, group))
        .collect();
    let mut wording = Wording::new(briefly(partitions)).seen(format!(
        "{} is assigned to {}.",
        partitions[0],
        owners.join(" and ")
    ));
    if partitions.len() > 1 {
        let others = first_few(&partitions[1..]);
        wording = wording.seen(format!("More than one member also owns {others}."));
    }
    wording
        .next(
            "Each of them processes its records, and their commits overwrite each other. The \
             group's leader computes the assignment, so look for a custom assignor or a mix of \
             client libraries. Restarting one member makes it compute another.",
        )
        .run(&["members", "--verbose"])
}

pub fn no_commits_or_assignments() -> Wording {
    Wording::new("no commits or assignments")
        .seen("The group has no commits or assignments.")
        .next("If it has members, check that the topics they subscribe to exist.")
}

pub fn no_commit(partitions: &[TopicPartition]) -> Wording {
    Wording::new(briefly(partitions))
        .seen(format!(
            "The group has never committed on {}, where there are records. The lag there is unknown.",
            first_few(partitions)
        ))
        .next(
            "A consumer that starts there begins at auto.offset.reset, which by default skips what \
             the partition holds. Unless the consumers have only just started, check their \
             subscription and that they commit.",
        )
}

pub fn abandoned_topics(topics: &[Topic], lag: i64) -> Wording {
    let names = first_few(topics);
    Wording::new(&names)
        .seen(format!(
            "The group has commits on {names}, with a lag of {lag}, but no member is assigned a \
             partition there."
        ))
        .next(
            "If the consumers should read it, fix their subscription. If not, this lag means \
             nothing: leave it out of checks with --topic, and delete the offsets when the \
             group is next stopped.",
        )
        .run(&["delete-offsets", "--topic", topics[0].as_str(), "--dry-run"])
}
