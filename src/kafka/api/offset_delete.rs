//! OffsetDelete: removes committed offsets of a group.

use kafka_protocol::messages::offset_delete_request::{
    OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::names::{GroupId, TopicPartition};

pub struct OffsetDelete;

pub struct GroupPartition {
    pub group: GroupId,
    pub tp: TopicPartition,
}

impl Api for OffsetDelete {
    type Item = GroupPartition;
    type Output = ();
    type Request = OffsetDeleteRequest;
    const VERSIONS: VersionRange = versions(0, 0);
    const WRITES: bool = true;

    fn target(partition: &GroupPartition) -> Target<'_> {
        Target::Coordinator(&partition.group)
    }

    /// A request becomes one batch of tombstones, which must fit in `max.message.bytes`.
    fn batch_limit(_: i16) -> usize {
        1000
    }

    fn share_a_request(a: &GroupPartition, b: &GroupPartition) -> bool {
        a.group == b.group
    }

    fn request(&self, partitions: &[&GroupPartition], _: i16) -> OffsetDeleteRequest {
        let partition = |of_group: &GroupPartition| {
            OffsetDeleteRequestPartition::default().with_partition_index(of_group.tp.partition)
        };
        let topics = by_topic(partitions, |of_group| &of_group.tp).map(|(name, partitions)| {
            OffsetDeleteRequestTopic::default()
                .with_name(text(name))
                .with_partitions(partitions.into_iter().map(partition).collect())
        });
        OffsetDeleteRequest::default()
            .with_group_id(text(partitions[0].group.as_str()))
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        partitions: &[&GroupPartition],
        response: OffsetDeleteResponse,
        _: i16,
    ) -> Results<()> {
        Acls::DELETE.check(response.error_code)?;
        let answers = response.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                (
                    (topic.name.as_str(), partition.partition_index),
                    Acls::DELETE.check(partition.error_code),
                )
            })
        });
        in_order(
            partitions
                .iter()
                .map(|of_group| partition_key(&of_group.tp)),
            answers,
        )
    }
}
