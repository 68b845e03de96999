//! Kafka's and librdkafka's error codes as faults.

use rdkafka::bindings as rd;
use rdkafka::types::{RDKafkaErrorCode as Code, RDKafkaRespErr};

use crate::model::fault::{Fault, Operation};

/// The ACLs that a call needs, which a refusal's code does not spell out.
#[derive(Clone, Copy)]
pub struct Needs {
    pub on_group: Operation,
    pub on_topic: Operation,
}

impl Needs {
    pub const DESCRIBE: Self = Self { on_group: Operation::Describe, on_topic: Operation::Describe };
    pub const READ: Self = Self { on_group: Operation::Read, on_topic: Operation::Read };
    pub const DELETE: Self = Self { on_group: Operation::Delete, on_topic: Operation::Read };

    pub fn check(self, code: RDKafkaRespErr) -> Result<(), Fault> {
        // A broker newer than the library can send a code that the enum lacks.
        let number = code as i32;
        let Ok(code) = RDKafkaRespErr::try_from(number) else {
            return Err(Fault::Other(number, "the broker refused"));
        };
        Err(match Code::from(code) {
            Code::NoError => return Ok(()),
            Code::GroupAuthorizationFailed => Fault::GroupDenied(self.on_group),
            Code::TopicAuthorizationFailed => Fault::TopicDenied(self.on_topic),
            Code::GroupIdNotFound => Fault::NoSuchGroup,
            Code::UnknownTopicOrPartition | Code::UnknownTopic => Fault::NoSuchTopic,
            Code::UnknownPartition => Fault::NoSuchPartition,
            Code::InvalidGroupId | Code::InvalidTopic => Fault::InvalidName,
            Code::UnknownMemberId | Code::NonEmptyGroup | Code::GroupSubscribedToTopic => Fault::GroupActive,
            Code::RebalanceInProgress | Code::IllegalGeneration => Fault::GroupActive,
            Code::NotCoordinator | Code::CoordinatorNotAvailable => Fault::CoordinatorMoved,
            Code::CoordinatorLoadInProgress => Fault::CoordinatorLoading,
            Code::LeaderNotAvailable
            | Code::NotLeaderForPartition
            | Code::FencedLeaderEpoch
            | Code::UnknownLeaderEpoch
            | Code::OffsetNotAvailable
            | Code::NoEnt => Fault::LeaderMoved,
            Code::BrokerTransportFailure | Code::DestroyBroker | Code::NetworkException => {
                Fault::Disconnected
            }
            Code::OperationTimedOut | Code::TimedOutQueue | Code::RequestTimedOut => Fault::NoAnswer(None),
            // SAFETY: the descriptions of the codes that the library knows are static strings.
            _ => Fault::Other(
                number,
                unsafe { std::ffi::CStr::from_ptr(rd::rd_kafka_err2str(code)) }.to_str().unwrap_or(""),
            ),
        })
    }

    /// # Safety
    /// `error` is null or live.
    pub unsafe fn check_error(self, error: *const rd::rd_kafka_error_t) -> Result<(), Fault> {
        // SAFETY: the accessor takes null as no error, and the caller vouches for the rest.
        self.check(unsafe { rd::rd_kafka_error_code(error) })
    }
}
