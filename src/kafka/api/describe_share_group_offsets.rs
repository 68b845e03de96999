//! DescribeShareGroupOffsets: the start offsets and lag of share groups.

use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::describe_share_group_offsets_response::DescribeShareGroupOffsetsResponseGroup;
use kafka_protocol::messages::{
    DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsResponse,
};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, in_order_of_groups, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, Topic};
use crate::model::group::{CommittedOffset, StoredOffsets};

pub struct DescribeShareGroupOffsets;

impl Api for DescribeShareGroupOffsets {
    type Item = GroupId;
    type Output = StoredOffsets;
    type Request = DescribeShareGroupOffsetsRequest;
    /// Kafka 4.2 added version 1, which has the lag.
    const VERSIONS: VersionRange = versions(0, 1);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    /// For each group, the broker sends ListOffsets to the leaders. Its NetworkPartitionMetadataClient
    /// stamps those with another clock than the one that expires them, so one that has to queue behind
    /// another fails at once and is retried after a second or more. A broker serves one request of a
    /// connection at a time, so with one group in each, nothing queues.
    fn batch_limit(_: i16) -> usize {
        1
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> DescribeShareGroupOffsetsRequest {
        let all_topics_of = |group: &&GroupId| {
            DescribeShareGroupOffsetsRequestGroup::default()
                .with_group_id(text(group.as_str()))
                .with_topics(None)
        };
        DescribeShareGroupOffsetsRequest::default()
            .with_groups(groups.iter().map(all_topics_of).collect())
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: DescribeShareGroupOffsetsResponse,
        _: i16,
    ) -> Results<StoredOffsets> {
        let answers = response
            .groups
            .iter()
            .map(|group| (group.group_id.as_str(), start_offsets(group)));
        in_order_of_groups(groups, answers)
    }
}

fn start_offsets(
    group: &DescribeShareGroupOffsetsResponseGroup,
) -> Result<StoredOffsets, KafkaError> {
    let mut stored = StoredOffsets::default();
    match Acls::DESCRIBE.check(group.error_code) {
        Ok(()) | Err(KafkaError::NoSuchGroup) => {}
        Err(error) => return Err(error),
    }
    for described in &group.topics {
        let topic = Topic::from(described.topic_name.as_str());
        for partition in &described.partitions {
            // One unreadable partition fails the group, which would otherwise seem to have no start offset there.
            Acls::DESCRIBE.check(partition.error_code)?;
            let tp = topic.partition(partition.partition_index);
            if partition.start_offset >= 0 && partition.lag >= 0 {
                stored.share_lags.insert(tp.clone(), partition.lag);
            }
            // The leader epoch is left out, because no request can write it back.
            let start = CommittedOffset::bare(Offset(partition.start_offset));
            stored.offsets.insert(tp, start);
        }
    }
    Ok(stored)
}
