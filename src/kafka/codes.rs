//! Kafka's and librdkafka's error codes as faults.

use rdkafka::bindings as rd;
use rdkafka::types::{RDKafkaErrorCode as Code, RDKafkaRespErr};

use crate::model::cluster::error::{KafkaError, Operation};

/// The ACLs that a call needs, which a refusal's code does not spell out.
#[derive(Clone, Copy)]
pub struct Needs {
    pub on_group: Operation,
    pub on_topic: Operation,
}

impl Needs {
    pub const DESCRIBE: Self = Self {
        on_group: Operation::Describe,
        on_topic: Operation::Describe,
    };
    pub const READ: Self = Self {
        on_group: Operation::Read,
        on_topic: Operation::Read,
    };
    pub const DELETE: Self = Self {
        on_group: Operation::Delete,
        on_topic: Operation::Read,
    };

    pub fn check(self, code: RDKafkaRespErr) -> Result<(), KafkaError> {
        // A broker newer than the library can send a code that the enum lacks.
        let number = code as i32;
        let Ok(code) = RDKafkaRespErr::try_from(number) else {
            return Err(KafkaError::Other(number, "the broker refused"));
        };
        Err(match Code::from(code) {
            Code::NoError => return Ok(()),
            Code::GroupAuthorizationFailed => KafkaError::GroupDenied(self.on_group),
            Code::TopicAuthorizationFailed => KafkaError::TopicDenied(self.on_topic),
            Code::GroupIdNotFound => KafkaError::NoSuchGroup,
            Code::UnknownTopicOrPartition | Code::UnknownTopic => KafkaError::NoSuchTopic,
            Code::UnknownPartition => KafkaError::NoSuchPartition,
            Code::InvalidGroupId | Code::InvalidTopic => KafkaError::InvalidName,
            Code::UnknownMemberId | Code::NonEmptyGroup | Code::GroupSubscribedToTopic => {
                KafkaError::GroupActive
            }
            Code::RebalanceInProgress | Code::IllegalGeneration => KafkaError::GroupActive,
            Code::NotCoordinator | Code::CoordinatorNotAvailable => KafkaError::CoordinatorMoved,
            Code::CoordinatorLoadInProgress => KafkaError::CoordinatorLoading,
            Code::LeaderNotAvailable
            | Code::NotLeaderForPartition
            | Code::FencedLeaderEpoch
            | Code::UnknownLeaderEpoch
            | Code::OffsetNotAvailable
            | Code::NoEnt => KafkaError::LeaderMoved,
            Code::BrokerTransportFailure | Code::DestroyBroker | Code::NetworkException => {
                KafkaError::Disconnected
            }
            Code::OperationTimedOut | Code::TimedOutQueue | Code::RequestTimedOut => {
                KafkaError::NoAnswer(None)
            }
            // SAFETY: the descriptions of the codes that the library knows are static strings.
            _ => KafkaError::Other(
                number,
                unsafe { std::ffi::CStr::from_ptr(rd::rd_kafka_err2str(code)) }
                    .to_str()
                    .unwrap_or(""),
            ),
        })
    }

    /// # Safety
    /// `error` is null or live.
    pub unsafe fn check_error(self, error: *const rd::rd_kafka_error_t) -> Result<(), KafkaError> {
        // SAFETY: the accessor takes null as no error, and the caller vouches for the rest.
        self.check(unsafe { rd::rd_kafka_error_code(error) })
    }
}
