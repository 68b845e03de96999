//! DeleteShareGroupOffsets: removes all that a share group without members stores of some topics.

use kafka_protocol::messages::delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic;
use kafka_protocol::messages::{DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::offset_delete::GroupPartition;
use super::{Api, Results, Target, by_topic, text, versions};
use crate::model::cluster::error::KafkaError;

pub struct DeleteShareGroupOffsets;

impl Api for DeleteShareGroupOffsets {
    /// A partition stands for its whole topic, and gets that topic's result.
    type Item = GroupPartition;
    type Output = ();
    type Request = DeleteShareGroupOffsetsRequest;
    const VERSIONS: VersionRange = versions(0, 0);
    const WRITES: bool = true;

    fn target(partition: &GroupPartition) -> Target<'_> {
        Target::Coordinator(&partition.group)
    }

    /// The partitions of one topic must not be split over several requests.
    fn batch_limit(_: i16) -> usize {
        usize::MAX
    }

    fn share_a_request(a: &GroupPartition, b: &GroupPartition) -> bool {
        a.group == b.group
    }

    fn request(&self, partitions: &[&GroupPartition], _: i16) -> DeleteShareGroupOffsetsRequest {
        let topics = by_topic(partitions, |of_group| &of_group.tp).map(|(name, _)| {
            DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(text(name))
        });
        DeleteShareGroupOffsetsRequest::default()
            .with_group_id(text(partitions[0].group.as_str()))
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        partitions: &[&GroupPartition],
        response: DeleteShareGroupOffsetsResponse,
        _: i16,
    ) -> Results<()> {
        Acls::DELETE.check(response.error_code)?;
        let result_of = |of_group: &&GroupPartition| {
            let mut topics = response.responses.iter();
            let topic = topics
                .find(|topic| topic.topic_name.as_str() == of_group.tp.topic.as_str())
                .ok_or(KafkaError::BadResponse)?;
            Acls::DELETE.check(topic.error_code)
        };
        Ok(partitions.iter().map(result_of).collect())
    }
}
