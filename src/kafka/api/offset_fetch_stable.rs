//! OffsetFetch with `require_stable`, as a consumer sends it before it reads a new assignment. The
//! coordinator refuses each partition whose commit is part of an open transaction.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopic, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::offset_fetch::{BATCHED, OffsetFetch};
use super::{Api, Results, Target, in_order, text, versions};
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};

pub struct StableOffsetFetch;

/// The partitions are named, because a request for all of them leaves out those whose first commit
/// is the pending one.
pub struct GroupPartitions {
    pub group: GroupId,
    /// These are sorted.
    pub partitions: Vec<TopicPartition>,
}

/// The two forms of the request have the same fields under different type names.
macro_rules! topics {
    ($asked:expr, $topic:ty) => {{
        let runs = $asked.partitions.chunk_by(|a, b| a.topic == b.topic);
        let topics = runs.map(|run| {
            <$topic>::default()
                .with_name(text(run[0].topic.as_str()))
                .with_partition_indexes(run.iter().map(|tp| tp.partition).collect())
        });
        Some(topics.collect())
    }};
}

/// The two forms of the response also differ only in their type names.
macro_rules! unstable_partitions {
    ($answer:expr) => {{
        let mut unstable = Vec::new();
        for topic in &$answer.topics {
            for partition in &topic.partitions {
                if partition.error_code == ResponseError::UnstableOffsetCommit.code() {
                    let name = Topic::from(topic.name.as_str());
                    unstable.push(name.partition(partition.partition_index));
                }
            }
        }
        unstable.sort();
        Acls::DESCRIBE.check($answer.error_code).map(|()| unstable)
    }};
}

impl Api for StableOffsetFetch {
    type Item = GroupPartitions;
    /// The partitions that have a pending transactional commit, sorted.
    type Output = Vec<TopicPartition>;
    type Request = OffsetFetchRequest;
    /// Version 7 is the first with `require_stable`.
    const VERSIONS: VersionRange = versions(7, 9);

    fn target(asked: &GroupPartitions) -> Target<'_> {
        Target::Coordinator(&asked.group)
    }

    fn batch_limit(version: i16) -> usize {
        OffsetFetch::batch_limit(version)
    }

    fn request(&self, groups: &[&GroupPartitions], version: i16) -> OffsetFetchRequest {
        let request = OffsetFetchRequest::default().with_require_stable(true);
        if version < BATCHED {
            return request
                .with_group_id(text(groups[0].group.as_str()))
                .with_topics(topics!(groups[0], OffsetFetchRequestTopic));
        }
        let group = |asked: &&GroupPartitions| {
            OffsetFetchRequestGroup::default()
                .with_group_id(text(asked.group.as_str()))
                .with_topics(topics!(asked, OffsetFetchRequestTopics))
        };
        request.with_groups(groups.iter().map(group).collect())
    }

    fn results(
        &self,
        groups: &[&GroupPartitions],
        response: OffsetFetchResponse,
        version: i16,
    ) -> Results<Vec<TopicPartition>> {
        if version < BATCHED {
            return Ok(vec![unstable_partitions!(response)]);
        }
        let answers = response
            .groups
            .iter()
            .map(|group| (group.group_id.as_str(), unstable_partitions!(group)));
        in_order(groups.iter().map(|asked| asked.group.as_str()), answers)
    }
}
