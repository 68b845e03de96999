//! A consumer group as its coordinator knows it.

pub mod error;
pub mod selection;
pub mod snapshot;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, GroupId, Offset, Topic, TopicPartition};

#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    pub group_type: Option<GroupType>,
    pub state: State,
    /// No member ever joined: its consumers assign partitions by hand and only commit here.
    pub simple: bool,
    pub assignor: Option<String>,
    pub coordinator: Option<Broker>,
    /// Sorted by id.
    pub members: Vec<Member>,
    /// Why the state and members are unknown although the commits could be read.
    pub undescribed: Option<KafkaError>,
    pub commits: CommittedOffsets,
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
        }
    }

    /// Brokers describe a group that they do not have as Dead.
    pub fn exists(&self) -> bool {
        self.state != State::Dead || !self.commits.is_empty()
    }

    /// Every partition with a commit or an owner, perhaps more than once.
    pub fn known_partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.commits
            .keys()
            .chain(self.members.iter().flat_map(|member| &member.assignment))
    }

    pub fn topics(&self) -> BTreeSet<&Topic> {
        let mut previous = None;
        let topics = self.known_partitions().map(|tp| &tp.topic);
        topics
            .filter(|&topic| previous.replace(topic) != Some(topic))
            .collect()
    }

    pub fn has_commit_on(&self, topic: &Topic) -> bool {
        self.commits.get_by(|tp| tp.topic.cmp(topic)).is_some()
    }

    pub fn member_count(&self) -> Option<usize> {
        self.undescribed.is_none().then_some(self.members.len())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    /// Set for a static member.
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    /// Sorted.
    pub assignment: Vec<TopicPartition>,
    /// Where a KIP-848 member is heading. Sorted.
    pub target_assignment: Option<Vec<TopicPartition>>,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Stable,
    Empty,
    Dead,
    PreparingRebalance,
    CompletingRebalance,
    /// A KIP-848 group that is Assigning or Reconciling, which librdkafka does not tell apart.
    Reconciling,
    Unknown,
}

impl State {
    const NAMEABLE: [Self; 6] = [
        Self::Stable,
        Self::Empty,
        Self::Dead,
        Self::PreparingRebalance,
        Self::CompletingRebalance,
        Self::Reconciling,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "Stable",
            Self::Empty => "Empty",
            Self::Dead => "Dead",
            Self::PreparingRebalance => "PreparingRebalance",
            Self::CompletingRebalance => "CompletingRebalance",
            Self::Reconciling => "Reconciling",
            Self::Unknown => "Unknown",
        }
    }

    pub fn is_memberless(self) -> bool {
        matches!(self, Self::Empty | Self::Dead)
    }

    pub fn is_rebalancing(self) -> bool {
        matches!(
            self,
            Self::PreparingRebalance | Self::CompletingRebalance | Self::Reconciling
        )
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for State {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is = |name: &str| text.trim().eq_ignore_ascii_case(name);
        let named = Self::NAMEABLE.into_iter().find(|state| is(state.name()));
        named
            .or(is("Assigning").then_some(Self::Reconciling))
            .ok_or_else(|| {
                format!(
                    "the states are {} and Assigning",
                    Self::NAMEABLE.map(Self::name).join(", ")
                )
            })
    }
}

/// The rebalance protocol, which Kafka calls the group's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupType {
    Classic,
    /// KIP-848.
    Consumer,
}

impl GroupType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
        }
    }
}

impl FromStr for GroupType {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |protocol: &Self| text.trim().eq_ignore_ascii_case(protocol.name());
        [Self::Classic, Self::Consumer]
            .into_iter()
            .find(named)
            .ok_or("the types are classic and consumer")
    }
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
