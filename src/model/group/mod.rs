//! A group as its coordinator knows it.

pub mod error;
pub mod eviction;
pub mod selection;
pub mod snapshot;
pub mod streams;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use litemap::LiteMap;
use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, GroupId, Offset, Topic, TopicPartition};
use streams::{Tasks, Topology};

#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    pub group_type: Option<GroupType>,
    pub state: State,
    /// No member ever joined: its consumers use manual assignment and only commit here.
    pub simple: bool,
    pub assignor: Option<String>,
    pub coordinator: Option<Broker>,
    /// These are sorted by id.
    pub members: Vec<Member>,
    /// Why the state and members are unknown although the commits could be read.
    pub undescribed: Option<KafkaError>,
    /// Those of a share group are its start offsets.
    pub commits: CommittedOffsets,
    /// Commits of offset -1 that carry metadata. Kafka stores them, but they are no position, so
    /// they are kept apart from `commits` and only a change or its undo looks at them. A share
    /// group has one on each partition that it was assigned and has not consumed from.
    pub unset_offsets: CommittedOffsets,
    pub share_lags: ShareLags,
    /// Every type of group but the classic one has epochs.
    pub epochs: Option<GroupEpochs>,
    pub topology: Topology,
    /// The protocol type of a group that holds no offsets, such as `connect`. No command takes one.
    pub foreign_protocol: Option<Box<str>>,
}

impl Group {
    pub fn new(id: GroupId, state: State) -> Self {
        Self {
            id,
            group_type: None,
            state,
            simple: false,
            assignor: None,
            coordinator: None,
            members: Vec::new(),
            undescribed: None,
            commits: CommittedOffsets::new(),
            unset_offsets: CommittedOffsets::new(),
            share_lags: ShareLags::new(),
            epochs: None,
            topology: Topology::default(),
            foreign_protocol: None,
        }
    }

    /// Takes all that the coordinator stores, and keeps the offsets of -1 apart.
    pub fn set_stored_offsets(&mut self, stored: StoredOffsets) {
        let unset = stored
            .offsets
            .iter()
            .filter(|(_, commit)| commit.offset.0 < 0);
        self.unset_offsets = unset
            .map(|(tp, commit)| (tp.clone(), commit.clone()))
            .collect();
        self.commits = stored.offsets;
        self.commits.retain(|_, commit| commit.offset.0 >= 0);
        self.share_lags = stored.share_lags;
    }

    pub fn is_share(&self) -> bool {
        self.group_type == Some(GroupType::Share)
    }

    /// A service that reports no type predates every protocol but the classic one.
    pub fn type_or_classic(&self) -> GroupType {
        self.group_type.unwrap_or(GroupType::Classic)
    }

    /// Whether a partition that shows no owner may have one after all.
    pub fn has_unknown_owners(&self) -> bool {
        self.undescribed.is_some()
            || self
                .members
                .iter()
                .any(|member| member.has_unreadable_assignment)
    }

    /// Brokers describe a group that they do not have as Dead.
    pub fn exists(&self) -> bool {
        self.state != State::Dead || !self.commits.is_empty() || !self.unset_offsets.is_empty()
    }

    /// Every partition with a commit or an owner, perhaps more than once.
    pub fn known_partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.commits
            .keys()
            .chain(self.members.iter().flat_map(|member| &member.assignment))
    }

    /// The topics that the group is known to read. The coordinator of a share or streams group
    /// knows them before anything has been consumed.
    pub fn topics(&self) -> BTreeSet<&Topic> {
        let mut topics: Vec<_> = self.known_partitions().map(|tp| &tp.topic).collect();
        if self.is_share() {
            topics.extend(self.unset_offsets.keys().map(|tp| &tp.topic));
        }
        topics.extend(self.topology.topics());
        topics.dedup();
        topics.into_iter().collect()
    }

    /// Whether this one of its [`Group::topics`] is more than a name in a Streams topology.
    pub fn has_started_on(&self, topic: &Topic) -> bool {
        self.group_type != Some(GroupType::Streams)
            || self.known_partitions().any(|tp| tp.topic == *topic)
    }

    pub fn has_commit_on(&self, topic: &Topic) -> bool {
        self.commits.get_by(|tp| tp.topic.cmp(topic)).is_some()
    }

    pub fn member_count(&self) -> Option<usize> {
        self.undescribed.is_none().then_some(self.members.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupEpochs {
    /// It rises when the members or their subscriptions change.
    pub group: i32,
    /// The group epoch for which the coordinator last computed an assignment.
    pub target_assignment: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    /// Only a static member has one.
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    /// The partitions are sorted.
    pub assignment: Vec<TopicPartition>,
    /// Whether the assignment is not in the consumer protocol's format, and so is shown as empty.
    pub has_unreadable_assignment: bool,
    /// Where a member of a KIP-848 or streams group is heading. Sorted.
    pub target_assignment: Option<Vec<TopicPartition>>,
    /// The epoch that the member has reached, unless its group is a classic one.
    pub epoch: Option<i32>,
    /// Whether a member of a KIP-848 group uses that protocol itself, and not the classic one.
    pub upgraded: Option<bool>,
    /// Only a member of a streams group has tasks. Its assignment is what the active ones read.
    pub tasks: Option<Tasks>,
}

impl Member {
    /// The epoch of a static member that has closed, and whose place is kept until its session ends.
    const LEFT_EPOCH: i32 = -2;

    /// A member of a classic group never says that it has left, so `false` proves nothing.
    pub fn has_left(&self) -> bool {
        self.epoch == Some(Self::LEFT_EPOCH)
    }

    /// LeaveGroup does not take the members of a streams group.
    pub fn can_be_evicted(&self) -> bool {
        self.instance_id.is_some() && self.tasks.is_none()
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (client {} on {}", self.id, self.client_id, self.host)?;
        self.instance_id
            .iter()
            .try_for_each(|instance| write!(f, ", static member {instance}"))?;
        f.write_str(")")
    }
}

/// A sorted vector: a tree takes twice the memory, or more, for the few commits that most groups have.
pub type CommittedOffsets = LiteMap<TopicPartition, CommittedOffset>;

/// The lag that the broker gives for a share group's partitions, from Kafka 4.2 on. It leaves out
/// the records above the start offset that have been acknowledged.
pub type ShareLags = LiteMap<TopicPartition, i64>;

/// What Kafka holds of a group's progress.
#[derive(Clone, Debug, Default)]
pub struct StoredOffsets {
    /// These include offsets of -1.
    pub offsets: CommittedOffsets,
    pub share_lags: ShareLags,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CommittedOffset {
    pub offset: Offset,
    pub metadata: Box<str>,
    pub leader_epoch: Option<i32>,
}

impl CommittedOffset {
    pub fn bare(offset: Offset) -> Self {
        Self {
            offset,
            metadata: Box::default(),
            leader_epoch: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, IntoStaticStr, VariantArray)]
pub enum State {
    Stable,
    Empty,
    Dead,
    PreparingRebalance,
    CompletingRebalance,
    /// The coordinator of a KIP-848 or streams group has yet to compute its next assignment.
    Assigning,
    /// The members of a KIP-848 or streams group are moving to their next assignment.
    Reconciling,
    /// A streams group has members, but a topic of its topology is missing or wrongly partitioned.
    NotReady,
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_memberless(self) -> bool {
        matches!(self, Self::Empty | Self::Dead)
    }

    pub fn is_rebalancing(self) -> bool {
        matches!(
            self,
            Self::PreparingRebalance
                | Self::CompletingRebalance
                | Self::Assigning
                | Self::Reconciling
        )
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::VARIANTS
            .iter()
            .filter(|&&state| state != Self::Unknown);
        find_by_name(known.copied().collect(), text, "states")
    }
}

/// The protocol by which a group's members get their partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GroupType {
    Classic,
    /// The protocol of KIP-848.
    Consumer,
    /// The protocol of KIP-1071. A Streams app that does not ask for it has a classic group.
    Streams,
    /// The protocol of KIP-932, under which several members read one partition.
    Share,
}

impl GroupType {
    /// The types that kafka-consumer-groups.sh knows.
    pub const CONSUMER_GROUPS: [Self; 2] = [Self::Classic, Self::Consumer];

    pub fn is_consumer_group(self) -> bool {
        Self::CONSUMER_GROUPS.contains(&self)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for GroupType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        find_by_name(Self::VARIANTS.to_vec(), text, "types")
    }
}

/// Letter case is ignored, because Kafka's own tools and responses differ in it.
fn find_by_name<T: Copy + Into<&'static str>>(
    values: Vec<T>,
    text: &str,
    plural: &str,
) -> Result<T, String> {
    let names: Vec<&str> = values.iter().map(|&value| value.into()).collect();
    if let Some(index) = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(text.trim()))
    {
        return Ok(values[index]);
    }
    let (last, others) = names.split_last().expect("an enum has variants");
    Err(format!("the {plural} are {} and {last}", others.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::group;

    #[test]
    fn a_dead_group_that_has_offsets_is_not_missing() {
        assert!(
            !Group {
                state: State::Dead,
                ..group(&[])
            }
            .exists()
        );
        assert!(
            Group {
                state: State::Dead,
                ..group(&[("t", 0, 1)])
            }
            .exists()
        );
    }
}
