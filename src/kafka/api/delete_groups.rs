//! DeleteGroups: removes groups that have no members, with all their offsets.

use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, group_ids, in_order_of_groups, versions};
use crate::model::cluster::names::GroupId;

pub struct DeleteGroups;

impl Api for DeleteGroups {
    type Item = GroupId;
    type Output = ();
    type Request = DeleteGroupsRequest;
    const VERSIONS: VersionRange = versions(0, 2);
    const WRITES: bool = true;

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> DeleteGroupsRequest {
        DeleteGroupsRequest::default().with_groups_names(group_ids(groups))
    }

    fn results(&self, groups: &[&GroupId], response: DeleteGroupsResponse, _: i16) -> Results<()> {
        let answers = response.results.iter().map(|result| {
            (
                result.group_id.as_str(),
                Acls::DELETE.check(result.error_code),
            )
        });
        in_order_of_groups(groups, answers)
    }
}
