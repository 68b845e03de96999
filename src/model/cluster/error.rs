//! Why a cluster did not give one answer or take one write.

use std::fmt;

use kafka_protocol::ResponseError;

use super::names::BrokerId;

/// An operation as ACLs name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Describe,
    DescribeConfigs,
    Read,
    Delete,
}

/// An error is kept beside the group, topic or partition that it concerns, so its text names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KafkaError {
    GroupDenied(Operation),
    TopicDenied(Operation),
    ClusterDenied(Operation),
    NoSuchGroup,
    NoSuchTopic,
    NoSuchPartition,
    /// The broker gives a share group's start offset without its lag, as Kafka 4.1 does.
    NoShareLag,
    NoShareCoordinator,
    GroupActive,
    UnreadableAssignment,
    InvalidName,
    GroupIdTooLong,
    NoLeader,
    LeaderMoved,
    StorageFailed,
    RecordsDeleted,
    CorruptBatch,
    BatchTooLarge,
    NoCoordinator,
    CoordinatorMoved,
    CoordinatorLoading,
    Disconnected,
    BrokerGone(BrokerId),
    NoAnswer(Option<BrokerId>),
    /// The broker offers no version of the request that kcg can use.
    Unsupported,
    /// The response cannot be decoded, or leaves the item out.
    BadResponse,
    /// A write never left this process.
    NotSent,
    /// A write was refused when it was sent again, but its first attempt may have been applied.
    ReplyLost,
    /// Any other of Kafka's error codes.
    Other(i16),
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
                | Self::GroupIdTooLong
                | Self::Unsupported
                | Self::NotSent
        )
    }

    pub fn is_absence(self) -> bool {
        matches!(
            self,
            Self::NoSuchGroup | Self::NoSuchTopic | Self::NoSuchPartition
        )
    }

    /// Whether the same request may well succeed in a moment, or at another coordinator.
    pub fn is_retriable(self) -> bool {
        matches!(
            self,
            Self::CoordinatorMoved
                | Self::CoordinatorLoading
                | Self::Disconnected
                | Self::NoAnswer(_)
        )
    }

    /// Whether the cause may lie with another item of the same request.
    pub fn is_unexplained(self) -> bool {
        matches!(self, Self::BadResponse | Self::Other(_))
    }
}

impl fmt::Display for KafkaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Self::GroupDenied(operation) => {
                return write!(f, "missing ACL: {operation:?} on the group");
            }
            Self::TopicDenied(operation) => {
                return write!(f, "missing ACL: {operation:?} on the topic");
            }
            Self::ClusterDenied(operation) => {
                return write!(f, "missing ACL: {operation:?} on the cluster");
            }
            Self::NoSuchGroup => "the group does not exist",
            Self::NoSuchTopic => "the topic does not exist",
            Self::NoSuchPartition => "the partition does not exist",
            Self::NoShareLag => "the broker gives no lag for the share group",
            Self::NoShareCoordinator => {
                "the broker gave no start offset after a long wait, as when the share coordinator is offline"
            }
            Self::GroupActive => "a consumer has joined the group",
            Self::UnreadableAssignment => {
                "a member's assignment is not in the consumer protocol's format"
            }
            Self::InvalidName => "the name is not valid on this cluster",
            Self::GroupIdTooLong => "the name is longer than Kafka's limit of 32,767 bytes",
            Self::NoLeader => "the partition has no leader",
            Self::LeaderMoved => "the partition's leader is moving",
            Self::StorageFailed => "the partition's leader cannot read its log directory",
            Self::RecordsDeleted => "the records were deleted before kcg could read them",
            Self::CorruptBatch => "a record batch is corrupt",
            Self::BatchTooLarge => "a record batch unpacks to more than 256 MB",
            Self::NoCoordinator => "its coordinator is offline",
            Self::CoordinatorMoved => "its coordinator is moving",
            Self::CoordinatorLoading => "the coordinator is still loading",
            Self::Disconnected => "the connection to the broker was lost",
            Self::BrokerGone(broker) => return write!(f, "broker {broker} has left the cluster"),
            Self::NoAnswer(Some(broker)) => {
                return write!(f, "broker {broker} did not answer in time");
            }
            Self::NoAnswer(None) => "the cluster did not answer in time",
            Self::Unsupported => "the broker does not support the request",
            Self::BadResponse => "the broker's response is incomplete or malformed",
            Self::NotSent => "kcg stopped before sending it",
            Self::ReplyLost => "the first attempt got no clear answer, and the second was refused",
            Self::Other(code) => {
                return match ResponseError::try_from_code(code) {
                    Some(ResponseError::Unknown(_)) | None => {
                        write!(f, "the broker answered with error {code}")
                    }
                    Some(error) => write!(f, "the broker answered {error:?} (error {code})"),
                };
            }
        };
        f.write_str(text)
    }
}

impl serde::Serialize for KafkaError {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
