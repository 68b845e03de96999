//! Why a group was left out of an answer or a change.

use std::fmt;

use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::names::{BrokerId, GroupId, Topic, TopicPartition, counted, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::{CommittedOffsets, Group, Member, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupError {
    pub group: GroupId,
    pub problem: GroupErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupErrorKind {
    NotFound {
        nearest: Vec<GroupId>,
    },
    Unreadable(KafkaError),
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
    /// Anything but a group that is known to have no members.
    pub fn joined(group: &Group) -> Option<Self> {
        let idle =
            group.state.is_memberless() && group.members.is_empty() && group.undescribed.is_none();
        (!idle).then(|| Self::Joined {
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
        (!moved.is_empty()).then_some(Self::Committing(moved))
    }
}

impl GroupError {
    pub fn exit(&self) -> Exit {
        match self.problem {
            GroupErrorKind::NotFound { .. }
            | GroupErrorKind::NothingInScope
            | GroupErrorKind::NotInFile => Exit::NotFound,
            GroupErrorKind::Partition(_, error) if error.is_absence() => Exit::NotFound,
            GroupErrorKind::Partition(..) | GroupErrorKind::Unreadable(_) => Exit::Failed,
            GroupErrorKind::Active(_) => Exit::GroupActive,
        }
    }
}

impl From<GroupError> for ExitError {
    fn from(failure: GroupError) -> Self {
        failure.exit().because(failure.to_string())
    }
}

impl fmt::Display for GroupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group '{}' ", self.group)?;
        match &self.problem {
            GroupErrorKind::NotFound { nearest } if nearest.is_empty() => {
                f.write_str("not found; `kcg list` shows the groups that you may see")
            }
            GroupErrorKind::NotFound { nearest } => {
                let names: Vec<_> = nearest.iter().map(GroupId::as_str).collect();
                write!(f, "not found; did you mean '{}'?", names.join("' or '"))
            }
            GroupErrorKind::Unreadable(KafkaError::NotConsumerGroup) => {
                f.write_str("is not a consumer group; use the tool for Connect, share or streams groups")
            }
            GroupErrorKind::Unreadable(KafkaError::TopicDenied(Operation::Describe)) => {
                f.write_str("cannot be described: missing ACL: Describe on a topic that is assigned in it")
            }
            GroupErrorKind::Unreadable(error) => write!(f, "cannot be read: {error}"),
            GroupErrorKind::Active(activity) => activity.fmt(f),
            GroupErrorKind::Partition(tp, error @ (KafkaError::NoSuchTopic | KafkaError::TopicDenied(_))) => {
                write!(f, "cannot be changed on topic '{}': {error}", tp.topic)
            }
            GroupErrorKind::Partition(tp, error) => {
                write!(
                    f,
                    "cannot be changed on {tp}: {error}; --topic {}:N,M selects other partitions",
                    tp.topic
                )
            }
            GroupErrorKind::NothingInScope => f.write_str(
                "has nothing on the selected partitions; `kcg describe` without --topic shows what it has",
            ),
            GroupErrorKind::NotInFile => {
                f.write_str("has no selected row in the file; check its group column")
            }
        }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Joined {
                state: State::Unknown,
                members,
            } if members.is_empty() => {
                f.write_str("may be active: the broker did not give its state; try again")
            }
            Self::Joined { state, members } if members.is_empty() => {
                write!(f, "is active ({state}); try again when it is Empty")
            }
            Self::Joined { state, members } => {
                let count = counted(members.len(), "member");
                write!(
                    f,
                    "is active ({state}) with {count}: {}; stop the consumers first",
                    first_few(members)
                )?;
                if members.iter().any(|member| member.instance_id.is_some()) {
                    f.write_str(" (a stopped static member stays until its session times out)")?;
                }
                Ok(())
            }
            Self::Committing(partitions) => write!(
                f,
                "is active: a consumer that assigns partitions by hand is committing on {}; stop it first",
                first_few(partitions)
            ),
        }
    }
}

/// A reason to believe that a list of groups lacks some.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListingGap {
    Broker(BrokerId, KafkaError),
    /// So many partitions of the offsets topic have no leader, so no broker serves their groups.
    NoCoordinator(usize),
    CoordinatorsMoving,
    /// Groups were looked for by a topic whose commits cannot be seen.
    Topic(Topic, KafkaError),
}

impl fmt::Display for ListingGap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the list of groups is incomplete: ")?;
        match self {
            Self::Broker(broker, error) => {
                write!(f, "those of broker {broker} are missing ({error})")
            }
            Self::NoCoordinator(partitions) => {
                write!(
                    f,
                    "no broker leads {} of __consumer_offsets",
                    counted(*partitions, "partition")
                )
            }
            Self::Topic(topic, error) => {
                write!(f, "those on topic '{topic}' may be missing ({error})")
            }
            Self::CoordinatorsMoving => f.write_str("groups were moving between brokers"),
        }
    }
}

/// The few names that are closest to a mistyped one, closest first.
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
