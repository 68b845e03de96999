//! DescribeProducers: the transactions that are open on partitions.

use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_producers_response::PartitionResponse;
use kafka_protocol::messages::{DescribeProducersRequest, DescribeProducersResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::list_offsets::LedPartition;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::Offset;
use crate::model::cluster::transactions::{OpenTransaction, ProducerId};

pub struct DescribeProducers;

impl Api for DescribeProducers {
    type Item = LedPartition;
    /// The oldest transaction is first.
    type Output = Vec<OpenTransaction>;
    type Request = DescribeProducersRequest;
    const VERSIONS: VersionRange = versions(0, 0);

    fn target(partition: &LedPartition) -> Target<'_> {
        Target::Broker(partition.leader)
    }

    /// The response lists every recent producer of each partition, with a transaction or without.
    fn batch_limit(_: i16) -> usize {
        100
    }

    fn request(&self, partitions: &[&LedPartition], _: i16) -> DescribeProducersRequest {
        let topics = by_topic(partitions, |led| &led.tp).map(|(name, partitions)| {
            TopicRequest::default()
                .with_name(text(name))
                .with_partition_indexes(partitions.iter().map(|led| led.tp.partition).collect())
        });
        DescribeProducersRequest::default().with_topics(topics.collect())
    }

    fn results(
        &self,
        partitions: &[&LedPartition],
        response: DescribeProducersResponse,
        _: i16,
    ) -> Results<Vec<OpenTransaction>> {
        let answers = response.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                let key = (topic.name.as_str(), partition.partition_index);
                (key, open_transactions(partition))
            })
        });
        in_order(partitions.iter().map(|led| partition_key(&led.tp)), answers)
    }
}

fn open_transactions(partition: &PartitionResponse) -> Result<Vec<OpenTransaction>, KafkaError> {
    Acls::READ.check(partition.error_code)?;
    let mut open = Vec::new();
    for producer in &partition.active_producers {
        if producer.current_txn_start_offset >= 0 {
            open.push(OpenTransaction {
                producer: ProducerId(producer.producer_id.0),
                first_offset: Offset(producer.current_txn_start_offset),
            });
        }
    }
    open.sort_by_key(|transaction| transaction.first_offset);
    Ok(open)
}
