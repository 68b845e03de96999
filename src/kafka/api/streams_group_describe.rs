//! StreamsGroupDescribe: the state, topology, members and tasks of streams groups (KIP-1071).

use kafka_protocol::messages::streams_group_describe_response::{
    self as response, DescribedGroup, TaskIds,
};
use kafka_protocol::messages::{StreamsGroupDescribeRequest, StreamsGroupDescribeResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{
    Api, Results, Target, group_ids, in_order_of_groups, undescribed, unless_empty, versions,
};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic};
use crate::model::group::streams::{Subtopology, TaskId, Tasks, Topology};
use crate::model::group::{Group, GroupEpochs, GroupType, Member, State};

pub struct StreamsGroupDescribe;

impl Api for StreamsGroupDescribe {
    type Item = GroupId;
    type Output = Group;
    type Request = StreamsGroupDescribeRequest;
    /// Version 1 adds the assignor.
    const VERSIONS: VersionRange = versions(0, 1);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn request(&self, groups: &[&GroupId], _: i16) -> StreamsGroupDescribeRequest {
        StreamsGroupDescribeRequest::default().with_group_ids(group_ids(groups))
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: StreamsGroupDescribeResponse,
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
        return undescribed(id, GroupType::Streams, error);
    }
    let state = described.group_state.parse().unwrap_or(State::Unknown);
    let subtopologies = described
        .topology
        .iter()
        .flat_map(|topology| topology.subtopologies.iter().flatten());
    let topology = Topology {
        subtopologies: subtopologies.map(subtopology).collect(),
    };
    let members = described
        .members
        .iter()
        .map(|described| member(described, &topology));
    Ok(Group {
        group_type: Some(GroupType::Streams),
        assignor: described.assignor_name.as_deref().and_then(unless_empty),
        members: members.collect(),
        epochs: Some(GroupEpochs {
            group: described.group_epoch,
            target_assignment: described.assignment_epoch,
        }),
        topology,
        ..Group::new(id, state)
    })
}

fn subtopology(described: &response::Subtopology) -> Subtopology {
    let inputs = described.source_topics.iter();
    let repartitions = described.repartition_source_topics.iter();
    Subtopology {
        id: described.subtopology_id.to_string(),
        input_topics: inputs.map(|name| Topic::from(name.as_str())).collect(),
        repartition_topics: repartitions
            .map(|topic| Topic::from(topic.name.as_str()))
            .collect(),
    }
}

fn member(described: &response::Member, topology: &Topology) -> Member {
    let tasks = Tasks {
        active: task_ids(&described.assignment.active_tasks),
        standby: task_ids(&described.assignment.standby_tasks),
        warmup: task_ids(&described.assignment.warmup_tasks),
    };
    let target_tasks = task_ids(&described.target_assignment.active_tasks);
    Member {
        id: described.member_id.to_string(),
        instance_id: described.instance_id.as_deref().and_then(unless_empty),
        client_id: described.client_id.to_string(),
        host: described.client_host.to_string(),
        assignment: topology.partitions_of(&tasks.active),
        target_assignment: Some(topology.partitions_of(&target_tasks)),
        epoch: Some(described.member_epoch),
        tasks: Some(tasks),
        ..Member::default()
    }
}

fn task_ids(described: &[TaskIds]) -> Vec<TaskId> {
    let mut tasks = Vec::new();
    for ids in described {
        for &partition in &ids.partitions {
            tasks.push(TaskId {
                subtopology: ids.subtopology_id.to_string(),
                partition,
            });
        }
    }
    tasks.sort();
    tasks
}
