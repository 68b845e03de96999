//! ShareGroupDescribe: whether a group is a share group (KIP-932).

use kafka_protocol::messages::{ShareGroupDescribeRequest, ShareGroupDescribeResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, GROUPS_PER_REQUEST, Results, Target, in_order, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::Group;

pub struct ShareGroupDescribe;

impl Api for ShareGroupDescribe {
    type Item = GroupId;
    type Output = Group;
    type Request = ShareGroupDescribeRequest;
    const VERSIONS: VersionRange = versions(1, 1);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn batch_limit(_: i16) -> usize {
        GROUPS_PER_REQUEST
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> ShareGroupDescribeRequest {
        ShareGroupDescribeRequest::default()
            .with_group_ids(groups.iter().map(|group| text(group.as_str())).collect())
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: ShareGroupDescribeResponse,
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
