//! A consumer group as its coordinator knows it.

pub mod error;
pub mod selection;
pub mod snapshot;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use litemap::LiteMap;
use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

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
    /// Commits of offset -1 that carry metadata. Kafka stores them, but they are no position, so
    /// they are kept apart from `commits` and only a change or its undo looks at them.
    pub unset_offsets: CommittedOffsets,
    /// Only groups on the KIP-848 protocol have epochs.
    pub epochs: Option<GroupEpochs>,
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
            epochs: None,
        }
    }

    /// Takes all that the coordinator stores, and keeps the offsets of -1 apart.
    pub fn set_stored_offsets(&mut self, mut stored: CommittedOffsets) {
        let unset = stored.iter().filter(|(_, commit)| commit.offset.0 < 0);
        self.unset_offsets = unset
            .map(|(tp, commit)| (tp.clone(), commit.clone()))
            .collect();
        stored.retain(|_, commit| commit.offset.0 >= 0);
        self.commits = stored;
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
    /// Set for a static member.
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    /// Sorted.
    pub assignment: Vec<TopicPartition>,
    /// Whether the assignment is not in the consumer protocol's format, and so is shown as empty.
    pub has_unreadable_assignment: bool,
    /// Where a KIP-848 member is heading. Sorted.
    pub target_assignment: Option<Vec<TopicPartition>>,
    /// The epoch that a member of a KIP-848 group has reached.
    pub epoch: Option<i32>,
    /// Whether a member of a KIP-848 group uses that protocol itself, and not the classic one.
    pub upgraded: Option<bool>,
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
    /// The coordinator of a KIP-848 group has yet to compute its next assignment.
    Assigning,
    /// The members of a KIP-848 group are moving to their next assignment.
    Reconciling,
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
}

impl GroupType {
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
