//! Turns the error codes in responses into [`KafkaError`]s.

use kafka_protocol::ResponseError;

use crate::model::cluster::error::{KafkaError, Operation};

/// The ACLs that a request needs, which the code of a denial does not spell out.
#[derive(Clone, Copy)]
pub struct Acls {
    on_group: Operation,
    on_topic: Operation,
}

impl Acls {
    pub const DESCRIBE: Self = Self {
        on_group: Operation::Describe,
        on_topic: Operation::Describe,
    };
    pub const DESCRIBE_CONFIGS: Self = Self {
        on_group: Operation::DescribeConfigs,
        on_topic: Operation::DescribeConfigs,
    };
    pub const READ: Self = Self {
        on_group: Operation::Read,
        on_topic: Operation::Read,
    };
    pub const DELETE: Self = Self {
        on_group: Operation::Delete,
        on_topic: Operation::Read,
    };

    pub fn check(self, code: i16) -> Result<(), KafkaError> {
        use ResponseError::*;
        let Some(error) = ResponseError::try_from_code(code) else {
            return Ok(());
        };
        Err(match error {
            GroupAuthorizationFailed => KafkaError::GroupDenied(self.on_group),
            TopicAuthorizationFailed => KafkaError::TopicDenied(self.on_topic),
            ClusterAuthorizationFailed => KafkaError::ClusterDenied(Operation::Describe),
            GroupIdNotFound => KafkaError::NoSuchGroup,
            UnknownTopicOrPartition | UnknownTopicId => KafkaError::NoSuchTopic,
            InvalidGroupId | InvalidTopicException => KafkaError::InvalidName,
            UnknownMemberId
            | NonEmptyGroup
            | GroupSubscribedToTopic
            | RebalanceInProgress
            | IllegalGeneration => KafkaError::GroupActive,
            NotCoordinator | CoordinatorNotAvailable => KafkaError::CoordinatorMoved,
            CoordinatorLoadInProgress => KafkaError::CoordinatorLoading,
            LeaderNotAvailable | NotLeaderOrFollower | FencedLeaderEpoch | UnknownLeaderEpoch
            | OffsetNotAvailable | ReplicaNotAvailable => KafkaError::LeaderMoved,
            KafkaStorageError => KafkaError::StorageFailed,
            OffsetOutOfRange => KafkaError::RecordsDeleted,
            NetworkException => KafkaError::Disconnected,
            RequestTimedOut => KafkaError::NoAnswer(None),
            UnsupportedVersion => KafkaError::Unsupported,
            _ => KafkaError::Other(code),
        })
    }
}
