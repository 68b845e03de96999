//! FindCoordinator: which broker serves a group.

use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, group_ids, in_order_of_groups, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, BrokerId, GroupId};

/// Kafka 3.0 added this version, which takes many groups.
const BATCHED: i16 = 4;

pub struct FindCoordinator;

impl Api for FindCoordinator {
    type Item = GroupId;
    type Output = Broker;
    type Request = FindCoordinatorRequest;
    const VERSIONS: VersionRange = versions(0, 4);
    const MAY_USE_BOOTSTRAP: bool = true;

    fn target(_: &GroupId) -> Target<'_> {
        Target::AnyBroker
    }

    fn batch_limit(version: i16) -> usize {
        if version >= BATCHED {
            super::ITEMS_PER_REQUEST
        } else {
            1
        }
    }

    fn request(&self, groups: &[&GroupId], version: i16) -> FindCoordinatorRequest {
        let request = FindCoordinatorRequest::default();
        if version < BATCHED {
            return request.with_key(text(groups[0].as_str()));
        }
        request.with_coordinator_keys(group_ids(groups))
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: FindCoordinatorResponse,
        version: i16,
    ) -> Results<Broker> {
        if version < BATCHED {
            let found = coordinator(
                response.error_code,
                response.node_id.0,
                &response.host,
                response.port,
            );
            return Ok(vec![found]);
        }
        let answers = response.coordinators.iter().map(|found| {
            (
                found.key.as_str(),
                coordinator(found.error_code, found.node_id.0, &found.host, found.port),
            )
        });
        in_order_of_groups(groups, answers)
    }
}

fn coordinator(error_code: i16, id: i32, host: &str, port: i32) -> Result<Broker, KafkaError> {
    match Acls::DESCRIBE.check(error_code) {
        // Here COORDINATOR_NOT_AVAILABLE means that there is none, not that this broker is the wrong one.
        Err(KafkaError::CoordinatorMoved | KafkaError::CoordinatorLoading) => {
            Err(KafkaError::NoCoordinator)
        }
        Err(error) => Err(error),
        Ok(()) => Ok(Broker {
            id: BrokerId::new(id).ok_or(KafkaError::NoCoordinator)?,
            host: host.to_owned(),
            port: port as u16,
        }),
    }
}
