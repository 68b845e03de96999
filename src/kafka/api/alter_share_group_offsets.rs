//! AlterShareGroupOffsets: sets start offsets of a share group that has no members. It creates a
//! missing group, and forgets which records above the start offset were acknowledged.

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::offset_commit::NewOffset;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};

pub struct AlterShareGroupOffsets;

impl Api for AlterShareGroupOffsets {
    type Item = NewOffset;
    type Output = ();
    type Request = AlterShareGroupOffsetsRequest;
    const VERSIONS: VersionRange = versions(0, 0);
    const WRITES: bool = true;

    fn target(offset: &NewOffset) -> Target<'_> {
        Target::Coordinator(&offset.group)
    }

    /// A group's offsets go in one request, as they do from Apache's tool, because each request
    /// rewrites the coordinator's one record of the group's partitions.
    fn batch_limit(_: i16) -> usize {
        usize::MAX
    }

    fn share_a_request(a: &NewOffset, b: &NewOffset) -> bool {
        a.group == b.group
    }

    fn request(&self, offsets: &[&NewOffset], _: i16) -> AlterShareGroupOffsetsRequest {
        let partition = |offset: &NewOffset| {
            AlterShareGroupOffsetsRequestPartition::default()
                .with_partition_index(offset.tp.partition)
                .with_start_offset(offset.commit.offset.0)
        };
        let topics = by_topic(offsets, |offset| &offset.tp).map(|(name, offsets)| {
            AlterShareGroupOffsetsRequestTopic::default()
                .with_topic_name(text(name))
                .with_partitions(offsets.into_iter().map(partition).collect())
        });
        AlterShareGroupOffsetsRequest::default()
            .with_group_id(text(offsets[0].group.as_str()))
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        offsets: &[&NewOffset],
        response: AlterShareGroupOffsetsResponse,
        _: i16,
    ) -> Results<()> {
        Acls::READ.check(response.error_code)?;
        let answers = response.responses.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                (
                    (topic.topic_name.as_str(), partition.partition_index),
                    Acls::READ.check(partition.error_code),
                )
            })
        });
        in_order(
            offsets.iter().map(|offset| partition_key(&offset.tp)),
            answers,
        )
    }
}
