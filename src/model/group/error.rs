//! Why a group was left out of an answer or a change.

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId, Topic, TopicPartition};
use crate::model::exit::Exit;
use crate::model::group::{CommittedOffsets, Group, GroupType, Member, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupError {
    pub group: GroupId,
    pub kind: GroupErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupErrorKind {
    NotFound {
        nearest: Vec<GroupId>,
        /// Whether a topic has that name.
        is_topic: bool,
    },
    Unreadable(KafkaError),
    /// The group belongs to something that keeps no offsets in it, such as Kafka Connect.
    ForeignProtocol(Box<str>),
    WrongType {
        found: GroupType,
        wanted: Vec<GroupType>,
    },
    /// Some partitions of a topic were selected in a share group, whose offsets go by whole topics.
    PartOfShareTopic(Topic),
    Active(Activity),
    Partition(TopicPartition, KafkaError),
    /// The group has no commit or assignment within the command's scope.
    NothingInScope,
    NotInFile,
}

/// The evidence that something may be using a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    Joined { state: State, members: Vec<Member> },
    Committing(Vec<TopicPartition>),
}

impl Activity {
    /// Returns `None` only for a group that is known to have no members.
    pub fn joined(group: &Group) -> Option<Self> {
        let idle =
            group.state.is_memberless() && group.members.is_empty() && group.undescribed.is_none();
        if idle {
            return None;
        }
        Some(Self::Joined {
            state: group.state,
            members: group.members.clone(),
        })
    }

    pub fn committing(group: &Group, earlier: &CommittedOffsets) -> Option<Self> {
        let moved: Vec<_> = group
            .commits
            .keys()
            .filter(|tp| earlier.get(tp) != group.commits.get(tp))
            .cloned()
            .collect();
        if moved.is_empty() {
            None
        } else {
            Some(Self::Committing(moved))
        }
    }
}

impl GroupError {
    pub fn exit(&self) -> Exit {
        match self.kind {
            GroupErrorKind::NotFound { .. }
            | GroupErrorKind::NothingInScope
            | GroupErrorKind::NotInFile => Exit::NotFound,
            GroupErrorKind::Partition(_, error) if error.is_absence() => Exit::NotFound,
            GroupErrorKind::Partition(..)
            | GroupErrorKind::Unreadable(_)
            | GroupErrorKind::ForeignProtocol(_)
            | GroupErrorKind::WrongType { .. } => Exit::Failed,
            GroupErrorKind::PartOfShareTopic(_) => Exit::Usage,
            GroupErrorKind::Active(_) => Exit::GroupActive,
        }
    }
}

/// A reason to believe that a list of groups lacks some.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListingGap {
    Broker(BrokerId, KafkaError),
    /// Partitions of the offsets topic have no leader, so no broker serves their groups. Only a user
    /// who may describe that topic learns how many.
    NoCoordinator(Option<usize>),
    CoordinatorsMoving,
    /// Groups were looked for by a topic whose commits cannot be seen.
    Topic(Topic, KafkaError),
    /// These groups may be idle. Without an error, the offsets topic was read and has no record of them.
    History {
        groups: Vec<GroupId>,
        error: Option<KafkaError>,
    },
    /// The backup that is being restored left something out, with this error.
    Backup(String),
}

/// Returns the few names that are closest to a mistyped one, closest first.
pub fn nearest<'a>(mistyped: &GroupId, names: impl Iterator<Item = &'a GroupId>) -> Vec<GroupId> {
    let typed = mistyped.as_str().to_lowercase();
    let similarity = |name: &GroupId| {
        strsim::normalized_damerau_levenshtein(&typed, &name.as_str().to_lowercase())
    };
    let mut scored: Vec<_> = names
        .map(|name| (similarity(name), name))
        .filter(|&(score, _)| score >= 0.6)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored
        .into_iter()
        .take(3)
        .map(|(_, name)| name.clone())
        .collect()
}
