//! LeaveGroup: removes static members from a classic or KIP-848 group.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, in_order, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::Member;

/// The coordinator writes this to its log.
const REASON: &str = "evicted with kcg";

pub struct LeaveGroup;

pub struct GroupMember {
    pub group: GroupId,
    pub member: Member,
}

impl Api for LeaveGroup {
    type Item = GroupMember;
    type Output = ();
    type Request = LeaveGroupRequest;
    /// Version 3 is the first that has instance ids.
    const VERSIONS: VersionRange = versions(3, 5);
    const WRITES: bool = true;

    fn target(leaving: &GroupMember) -> Target<'_> {
        Target::Coordinator(&leaving.group)
    }

    /// One request causes one rebalance, however many members it removes.
    fn batch_limit(_: i16) -> usize {
        usize::MAX
    }

    fn share_a_request(a: &GroupMember, b: &GroupMember) -> bool {
        a.group == b.group
    }

    fn request(&self, leaving: &[&GroupMember], _: i16) -> LeaveGroupRequest {
        // With the member id, the coordinator refuses to remove a newer holder of the instance id.
        let identity = |leaving: &&GroupMember| {
            MemberIdentity::default()
                .with_member_id(text(&leaving.member.id))
                .with_group_instance_id(leaving.member.instance_id.as_deref().map(text))
                .with_reason(Some(text(REASON)))
        };
        LeaveGroupRequest::default()
            .with_group_id(text(leaving[0].group.as_str()))
            .with_members(leaving.iter().map(identity).collect())
    }

    fn results(
        &self,
        leaving: &[&GroupMember],
        response: LeaveGroupResponse,
        _: i16,
    ) -> Results<()> {
        Acls::READ.check(response.error_code)?;
        let answers = response
            .members
            .iter()
            .map(|member| (member.member_id.as_str(), result_of(member.error_code)));
        in_order(
            leaving.iter().map(|leaving| leaving.member.id.as_str()),
            answers,
        )
    }
}

fn result_of(code: i16) -> Result<(), KafkaError> {
    match ResponseError::try_from_code(code) {
        // The member is gone already: its session has ended, or an earlier attempt removed it.
        Some(ResponseError::UnknownMemberId) => Ok(()),
        Some(ResponseError::FencedInstanceId) => Err(KafkaError::GroupActive),
        _ => Acls::READ.check(code),
    }
}
