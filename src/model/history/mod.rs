//! What happened to a group, from the records that its coordinator wrote.

mod commits;
pub mod decode;
pub mod idle;
pub mod recent_commits;
mod recorder;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

pub use commits::{CommitHistory, SLOW_COMMIT_INTERVAL};
pub use recorder::Recorder;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::GroupType;

pub type Histories = BTreeMap<GroupId, Result<History, HistoryError>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryError {
    Kafka(KafkaError),
    /// The group has commits, but no record of it was found in the partition of the offsets topic
    /// where Apache Kafka would keep it. Redpanda, for one, spreads groups by another hash.
    NotInPartition(i32),
}

impl From<KafkaError> for HistoryError {
    fn from(error: KafkaError) -> Self {
        Self::Kafka(error)
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub since: Timestamp,
    /// The oldest is first. Only the newest events are kept.
    pub events: VecDeque<Event>,
    /// How many older events were not kept.
    pub dropped: usize,
    pub commits: BTreeMap<TopicPartition, CommitHistory>,
    /// The last commit may be from before `since`.
    pub last_commit: Option<Timestamp>,
    /// The latest periods in which the group had members, oldest first. They too may precede `since`.
    pub runs: VecDeque<Run>,
    /// Whether a consumer, and not just a tool, has committed since the last member left.
    pub shows_manual_assignment: bool,
    /// How many of the group's records could not be decoded.
    pub malformed: usize,
    pub coverage: Coverage,
}

/// A period from a first member's joining to the last one's leaving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    /// That of one of the first members.
    pub max_poll_interval: Option<Duration>,
}

/// How far the group's partition of the offsets topic can be trusted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// What came before `since` was too long to read, so a first change has nothing to compare with.
    pub lacks_baseline: bool,
    /// Offsets within the period are missing up to this time.
    pub thinned_until: Option<Timestamp>,
    /// An open transaction hides what was written after this time.
    pub hidden_after: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    pub time: Timestamp,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum EventKind {
    Rebalance(Rebalance),
    Rewind(Move),
    Jump(Move),
    OffsetsDeleted { partitions: Vec<TopicPartition> },
    GroupDeleted,
    ProtocolChanged { to: GroupType },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rebalance {
    pub r#type: GroupType,
    /// The classic generation or the KIP-848 epoch. A static member can be replaced without a new one.
    pub generation: Option<i32>,
    pub member_count: Option<usize>,
    pub joined: Vec<MemberMetadata>,
    pub left: Vec<MemberMetadata>,
    /// False if the members before it are unknown, so that `joined` and `left` say nothing.
    pub compared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Move {
    #[serde(flatten)]
    pub tp: TopicPartition,
    pub from: Offset,
    pub to: Offset,
    /// Whether the group is known to have had no member, so that a tool probably did it.
    pub while_empty: bool,
}

/// A member as its coordinator recorded it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MemberMetadata {
    pub consumer_id: String,
    pub group_instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    /// Consumers send their max.poll.interval.ms as the rebalance time-out.
    #[serde(skip)]
    pub max_poll_interval: Option<Duration>,
}

impl fmt::Display for MemberMetadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} on {}",
            self.group_instance_id.as_ref().unwrap_or(&self.client_id),
            self.host
        )
    }
}

impl History {
    /// Whether nothing is known to be missing from it. Compaction is only ever suspected.
    pub fn is_whole(&self) -> bool {
        self.dropped == 0 && self.malformed == 0 && self.coverage.hidden_after.is_none()
    }

    pub fn rebalances(&self) -> impl DoubleEndedIterator<Item = (Timestamp, &Rebalance)> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Rebalance(rebalance) => Some((event.time, rebalance)),
            _ => None,
        })
    }
}
