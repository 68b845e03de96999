//! Why a cluster did not give one answer or take one write.

use std::fmt;

use crate::model::cluster::names::BrokerId;

/// An operation as ACLs name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Describe,
    Read,
    Delete,
}

/// It is kept beside the group, topic or partition that it concerns, which its text leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KafkaError {
    GroupDenied(Operation),
    TopicDenied(Operation),
    NoSuchGroup,
    NoSuchTopic,
    NoSuchPartition,
    NotConsumerGroup,
    GroupActive,
    UnreadableAssignment,
    InvalidName,
    NoLeader,
    LeaderMoved,
    NoCoordinator,
    CoordinatorMoved,
    CoordinatorLoading,
    Disconnected,
    BrokerGone(BrokerId),
    NoAnswer(Option<BrokerId>),
    /// A write that never left this process.
    NotSent,
    /// Kafka's or librdkafka's code, and its description.
    Other(i32, &'static str),
}

impl KafkaError {
    /// Whether a write that ended so is sure to have changed nothing.
    pub fn is_refusal(self) -> bool {
        matches!(
            self,
            Self::GroupDenied(_)
                | Self::TopicDenied(_)
                | Self::NoSuchGroup
                | Self::NoSuchTopic
                | Self::NoSuchPartition
                | Self::GroupActive
                | Self::InvalidName
                | Self::NotSent
        )
    }

    pub fn is_absence(self) -> bool {
        matches!(
            self,
            Self::NoSuchGroup | Self::NoSuchTopic | Self::NoSuchPartition
        )
    }
}

impl fmt::Display for KafkaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::GroupDenied(operation) => {
                return write!(f, "missing ACL: {operation:?} on the group");
            }
            Self::TopicDenied(operation) => {
                return write!(f, "missing ACL: {operation:?} on the topic");
            }
            Self::NoSuchGroup => "the group does not exist",
            Self::NoSuchTopic => "the topic does not exist",
            Self::NoSuchPartition => "the partition does not exist",
            Self::NotConsumerGroup => "it is not a consumer group",
            Self::GroupActive => "a consumer has joined the group",
            Self::UnreadableAssignment => {
                "a member's assignment is not in the consumer protocol's format"
            }
            Self::InvalidName => "the name is not valid on this cluster",
            Self::NoLeader => "the partition has no leader",
            Self::LeaderMoved => "the partition's leader is moving",
            Self::NoCoordinator => "its coordinator is offline",
            Self::CoordinatorMoved => "its coordinator is moving",
            Self::CoordinatorLoading => "the coordinator is still loading",
            Self::Disconnected => "the connection to the broker was lost",
            Self::BrokerGone(broker) => return write!(f, "broker {broker} has left the cluster"),
            Self::NoAnswer(Some(broker)) => {
                return write!(f, "broker {broker} did not answer in time");
            }
            Self::NoAnswer(None) => "the cluster did not answer in time",
            Self::NotSent => "kcg stopped before sending it",
            Self::Other(code, description) => return write!(f, "{description} (error {code})"),
        };
        f.write_str(text)
    }
}

impl serde::Serialize for KafkaError {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
