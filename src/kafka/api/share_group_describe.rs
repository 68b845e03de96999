//! ShareGroupDescribe: the state, members and epochs of share groups (KIP-932).

use kafka_protocol::messages::share_group_describe_response::{self as response, DescribedGroup};
use kafka_protocol::messages::{ShareGroupDescribeRequest, ShareGroupDescribeResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{
    Api, Results, Target, assigned_partitions, group_ids, in_order_of_groups, undescribed,
    unless_empty, versions,
};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, GroupEpochs, GroupType, Member, State};

pub struct ShareGroupDescribe;

impl Api for ShareGroupDescribe {
    type Item = GroupId;
    type Output = Group;
    type Request = ShareGroupDescribeRequest;
    const VERSIONS: VersionRange = versions(1, 1);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> ShareGroupDescribeRequest {
        ShareGroupDescribeRequest::default().with_group_ids(group_ids(groups))
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: ShareGroupDescribeResponse,
        _: i16,
    ) -> Results<Group> {
        let answers = response
            .groups
            .iter()
            .map(|described| (described.group_id.as_str(), group(described)));
        in_order_of_groups(groups, answers)
    }
}

fn group(described: &DescribedGroup) -> Result<Group, KafkaError> {
    let id = described.group_id.as_str().into();
    if let Err(error) = Acls::DESCRIBE.check(described.error_code) {
        return undescribed(id, GroupType::Share, error);
    }
    let state = described.group_state.parse().unwrap_or(State::Unknown);
    Ok(Group {
        group_type: Some(GroupType::Share),
        assignor: unless_empty(&described.assignor_name),
        members: described.members.iter().map(member).collect(),
        epochs: Some(GroupEpochs {
            group: described.group_epoch,
            target_assignment: described.assignment_epoch,
        }),
        ..Group::new(id, state)
    })
}

fn member(described: &response::Member) -> Member {
    let topics = described.assignment.topic_partitions.iter();
    let assignment =
        assigned_partitions(topics.map(|topic| (topic.topic_name.as_str(), &topic.partitions)));
    Member {
        id: described.member_id.to_string(),
        client_id: described.client_id.to_string(),
        host: described.client_host.to_string(),
        assignment,
        epoch: Some(described.member_epoch),
        ..Member::default()
    }
}
