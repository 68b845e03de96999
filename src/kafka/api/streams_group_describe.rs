//! StreamsGroupDescribe: whether a group is a streams group (KIP-1071).

use kafka_protocol::messages::{StreamsGroupDescribeRequest, StreamsGroupDescribeResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, GROUPS_PER_REQUEST, Results, Target, in_order, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::Group;

pub struct StreamsGroupDescribe;

impl Api for StreamsGroupDescribe {
    type Item = GroupId;
    type Output = Group;
    type Request = StreamsGroupDescribeRequest;
    const VERSIONS: VersionRange = versions(0, 0);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn batch_limit(_: i16) -> usize {
        GROUPS_PER_REQUEST
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> StreamsGroupDescribeRequest {
        StreamsGroupDescribeRequest::default()
            .with_group_ids(groups.iter().map(|group| text(group.as_str())).collect())
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: StreamsGroupDescribeResponse,
        _: i16,
    ) -> Results<Group> {
        let answers = response.groups.iter().map(|described| {
            let found = Acls::DESCRIBE.check(described.error_code);
            (
                described.group_id.as_str(),
                found.and(Err(KafkaError::NotConsumerGroup)),
            )
        });
        in_order(groups.iter().map(|group| group.as_str()), answers)
    }
}
