//! DescribeGroups: the state and members of classic groups.

mod assignment;

use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, group_ids, in_order_of_groups, unless_empty, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, GroupType, Member, State};

pub struct DescribeGroups;

impl Api for DescribeGroups {
    type Item = GroupId;
    type Output = Group;
    type Request = DescribeGroupsRequest;
    const VERSIONS: VersionRange = versions(0, 5);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> DescribeGroupsRequest {
        DescribeGroupsRequest::default().with_groups(group_ids(groups))
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: DescribeGroupsResponse,
        _: i16,
    ) -> Results<Group> {
        let answers = response
            .groups
            .iter()
            .map(|described| (described.group_id.as_str(), group(described)));
        in_order_of_groups(groups, answers)
    }
}

/// Connect and Schema Registry use classic groups too, under protocol types of their own. A group
/// that no member has ever joined has no protocol type.
pub(super) fn holds_consumer_offsets(protocol_type: &str) -> bool {
    matches!(protocol_type, "consumer" | "")
}

fn group(described: &DescribedGroup) -> Result<Group, KafkaError> {
    Acls::DESCRIBE.check(described.error_code)?;
    let state = described.group_state.parse().unwrap_or(State::Unknown);
    // A missing group is described as Dead, and so is a group of any other type.
    if state == State::Dead {
        return Err(KafkaError::NoSuchGroup);
    }
    if !holds_consumer_offsets(&described.protocol_type) {
        return Ok(Group {
            foreign_protocol: Some(described.protocol_type.as_str().into()),
            ..Group::new(described.group_id.as_str().into(), state)
        });
    }
    Ok(Group {
        group_type: Some(GroupType::Classic),
        simple: described.protocol_type.is_empty(),
        assignor: unless_empty(&described.protocol_data),
        members: described.members.iter().map(member).collect(),
        ..Group::new(described.group_id.as_str().into(), state)
    })
}

fn member(described: &DescribedGroupMember) -> Member {
    let assignment = assignment::decode(described.member_assignment.clone());
    Member {
        id: described.member_id.to_string(),
        instance_id: described
            .group_instance_id
            .as_ref()
            .and_then(|id| unless_empty(id)),
        client_id: described.client_id.to_string(),
        host: described.client_host.to_string(),
        has_unreadable_assignment: assignment.is_none(),
        assignment: assignment.unwrap_or_default(),
        ..Member::default()
    }
}
