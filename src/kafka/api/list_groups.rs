//! ListGroups: the groups that one broker coordinates.

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
use kafka_protocol::protocol::VersionRange;

use super::describe_groups::holds_consumer_offsets;
use super::error_codes::Acls;
use super::{Api, Results, Target, versions};
use crate::model::cluster::names::BrokerId;
use crate::model::group::{Group, GroupType, State};

pub struct ListGroups;

impl Api for ListGroups {
    type Item = BrokerId;
    /// The groups have no members or commits yet.
    type Output = Vec<Group>;
    type Request = ListGroupsRequest;
    const VERSIONS: VersionRange = versions(0, 5);

    fn target(broker: &BrokerId) -> Target<'_> {
        Target::Broker(*broker)
    }

    fn batch_limit(_: i16) -> usize {
        1
    }

    fn request(&self, _: &[&BrokerId], _: i16) -> ListGroupsRequest {
        ListGroupsRequest::default()
    }

    fn results(
        &self,
        _: &[&BrokerId],
        response: ListGroupsResponse,
        _: i16,
    ) -> Results<Vec<Group>> {
        Acls::DESCRIBE.check(response.error_code)?;
        Ok(vec![Ok(response
            .groups
            .iter()
            .filter_map(group_with_offsets)
            .collect())])
    }
}

fn group_with_offsets(listed: &ListedGroup) -> Option<Group> {
    // A broker that is too old to give a type has only classic groups.
    let group_type = match listed.group_type.as_str() {
        "" => GroupType::Classic,
        name => name.parse().ok()?,
    };
    if group_type == GroupType::Classic && !holds_consumer_offsets(&listed.protocol_type) {
        return None;
    }
    let state = listed.group_state.parse().unwrap_or(State::Unknown);
    Some(Group {
        group_type: Some(group_type),
        simple: group_type == GroupType::Classic && listed.protocol_type.is_empty(),
        ..Group::new(listed.group_id.as_str().into(), state)
    })
}
