//! The requests from which the topology is learned.

use rdkafka::bindings as rd;

use super::ffi;
use super::log_reads::DescribeTopics;
use super::request::{Envelope, Request, Target};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Leaders;
use crate::model::cluster::names::{Broker, BrokerId, Topic};

/// The leaders of the offsets topic, as one broker or any sees them. A forbidden or missing topic has none.
pub struct OffsetsLeaders(pub Option<BrokerId>);

impl OffsetsLeaders {
    fn request() -> DescribeTopics {
        DescribeTopics(vec![Topic::OFFSETS.into()])
    }
}

impl Request for OffsetsLeaders {
    type Reply = Leaders;

    fn target(&self) -> Target<'_> {
        self.0.map_or(Target::AnyBroker, Target::Broker)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        Self::request().send(envelope)
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Leaders, KafkaError> {
        // SAFETY: the result answers this same request.
        let topics = unsafe { Self::request().read(result) }?;
        Ok(topics
            .0
            .into_values()
            .flatten()
            .next()
            .unwrap_or_default()
            .leaders)
    }
}

pub struct DescribeCluster;

impl Request for DescribeCluster {
    type Reply = Vec<Broker>;

    fn target(&self) -> Target<'_> {
        Target::AnyBroker
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        // SAFETY: the envelope's pointers are live.
        unsafe {
            rd::rd_kafka_DescribeCluster(envelope.client(), envelope.options(), envelope.queue())
        };
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError> {
        // SAFETY: the nodes belong to the live result, and are copied.
        unsafe {
            let nodes = ffi::items(rd::rd_kafka_DescribeCluster_result_nodes, result);
            Ok(nodes.iter().filter_map(|&node| ffi::broker(node)).collect())
        }
    }
}
