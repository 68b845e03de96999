//! DescribeGroups: the state and members of classic groups.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, DescribeGroupsRequest, DescribeGroupsResponse,
};
use kafka_protocol::protocol::{Decodable, VersionRange};

use super::error_codes::Acls;
use super::{Api, GROUPS_PER_REQUEST, Results, Target, in_order, text, unless_empty, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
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

    fn batch_limit(_: i16) -> usize {
        GROUPS_PER_REQUEST
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> DescribeGroupsRequest {
        DescribeGroupsRequest::default()
            .with_groups(groups.iter().map(|group| text(group.as_str())).collect())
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
        in_order(groups.iter().map(|group| group.as_str()), answers)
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
    let assignment = assignment(described.member_assignment.clone());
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

/// The group's leader chooses these bytes and the broker does not check them, so they can be anything.
fn assignment(mut bytes: Bytes) -> Option<Vec<TopicPartition>> {
    let mut partitions = Vec::new();
    // A member has no assignment yet while its group rebalances.
    if bytes.is_empty() {
        return Some(partitions);
    }
    // Every version begins with the fields of version 0.
    u16::try_from(bytes.try_get_i16().ok()?).ok()?;
    for assigned in ConsumerProtocolAssignment::decode(&mut bytes, 0)
        .ok()?
        .assigned_partitions
    {
        let topic: Topic = assigned.topic.parse().ok()?;
        if assigned.partitions.iter().any(|&partition| partition < 0) {
            return None;
        }
        partitions.extend(
            assigned
                .partitions
                .iter()
                .map(|&partition| topic.partition(partition)),
        );
    }
    partitions.sort();
    partitions.dedup();
    Some(partitions)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::{seeded, tp};

    #[test]
    fn an_assignment_is_read_whole_or_not_at_all() {
        let of_t = |version: &[u8], partitions: &[u8]| {
            let count = [0, 0, 0, partitions.len() as u8 / 4];
            [
                version,
                b"\0\0\0\x01\0\x01t",
                &count,
                partitions,
                b"\xff\xff\xff\xff",
            ]
            .concat()
        };
        let cases = [
            (Vec::new(), Some(vec![])),
            (
                of_t(b"\0\0", b"\0\0\0\x02\0\0\0\x01\0\0\0\x02"),
                Some(vec![tp("t", 1), tp("t", 2)]),
            ),
            (of_t(b"\0\x63", b"\0\0\0\x02"), Some(vec![tp("t", 2)])),
            (of_t(b"\xff\xff", b"\0\0\0\x02"), None),
            (of_t(b"\0\0", b"\xff\xff\xff\xff"), None),
            (vec![1], None),
            (b"\0\0\x7f\xff\xff\xff".to_vec(), None),
        ];
        for (bytes, expected) in cases {
            assert_eq!(assignment(bytes.clone().into()), expected, "{bytes:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_bytes_give_sorted_partitions_or_none(bytes in prop::collection::vec(prop_oneof![0_u8..3, any::<u8>()], 0..40)) {
            prop_assert!(assignment(bytes.into()).is_none_or(|partitions| partitions.is_sorted()));
        }
    }
}
