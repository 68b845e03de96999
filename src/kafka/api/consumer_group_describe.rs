//! ConsumerGroupDescribe: the state, members and epochs of groups on the KIP-848 protocol.

use kafka_protocol::messages::consumer_group_describe_response::{
    self as response, Assignment, DescribedGroup,
};
use kafka_protocol::messages::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{
    Api, Results, Target, assigned_partitions, group_ids, in_order_of_groups, undescribed,
    unless_empty, versions,
};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::{Group, GroupEpochs, GroupType, Member, State};

const CLASSIC_MEMBER: i8 = 0;
const CONSUMER_MEMBER: i8 = 1;

pub struct ConsumerGroupDescribe;

impl Api for ConsumerGroupDescribe {
    type Item = GroupId;
    type Output = Group;
    type Request = ConsumerGroupDescribeRequest;
    const VERSIONS: VersionRange = versions(0, 1);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> ConsumerGroupDescribeRequest {
        ConsumerGroupDescribeRequest::default().with_group_ids(group_ids(groups))
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: ConsumerGroupDescribeResponse,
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
        return undescribed(id, GroupType::Consumer, error);
    }
    let state = described.group_state.parse().unwrap_or(State::Unknown);
    Ok(Group {
        group_type: Some(GroupType::Consumer),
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
    Member {
        id: described.member_id.to_string(),
        instance_id: described
            .instance_id
            .as_ref()
            .and_then(|id| unless_empty(id)),
        client_id: described.client_id.to_string(),
        host: described.client_host.to_string(),
        assignment: partitions(&described.assignment),
        target_assignment: Some(partitions(&described.target_assignment)),
        epoch: Some(described.member_epoch),
        upgraded: match described.member_type {
            CLASSIC_MEMBER => Some(false),
            CONSUMER_MEMBER => Some(true),
            _ => None,
        },
        ..Member::default()
    }
}

fn partitions(assignment: &Assignment) -> Vec<TopicPartition> {
    let topics = assignment.topic_partitions.iter();
    assigned_partitions(topics.map(|topic| (topic.topic_name.as_str(), &topic.partitions)))
}
