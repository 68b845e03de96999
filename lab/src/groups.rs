//! Commits and memberships, made and read on the wire.

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, FindCoordinatorRequest,
    JoinGroupRequest, LeaveGroupRequest, ListGroupsRequest, OffsetCommitRequest,
    OffsetFetchRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::{Encodable, Request};

use crate::wire::{encode, exchange, text};
use crate::{Kafka, wait_for};

/// COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE and NOT_COORDINATOR.
const COORDINATOR_NOT_READY: std::ops::RangeInclusive<i16> = 14..=16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredCommit {
    pub offset: i64,
    pub metadata: String,
    pub leader_epoch: Option<i32>,
}

/// A classic member that is only an entry at the coordinator: it needs no thread or connection,
/// and stays for half an hour.
pub struct PassiveMember<'a> {
    kafka: &'a Kafka,
    group: String,
    pub member_id: String,
}

impl PassiveMember<'_> {
    pub fn leave(self) {
        let request = LeaveGroupRequest::default()
            .with_group_id(text(&self.group))
            .with_member_id(text(&self.member_id));
        self.kafka
            .ask_coordinator(&self.group, &request, 1, |reply| reply.error_code);
    }
}

impl Kafka {
    pub fn coordinator(&self, group: &str) -> usize {
        let request = FindCoordinatorRequest::default().with_key(text(group));
        wait_for("a coordinator", || {
            let reply = self.ask(0, &request, 2);
            (reply.error_code == 0).then_some(reply.node_id.0 as usize)
        })
    }

    pub(crate) fn ask_coordinator<R: Request>(
        &self,
        group: &str,
        request: &R,
        version: i16,
        error_code: impl Fn(&R::Response) -> i16,
    ) -> R::Response {
        self.send_to_coordinator::<R>(group, &encode(request, version), version, error_code)
    }

    fn send_to_coordinator<R: Request>(
        &self,
        group: &str,
        frame: &[u8],
        version: i16,
        error_code: impl Fn(&R::Response) -> i16,
    ) -> R::Response {
        let reply = wait_for("a coordinator's answer", || {
            let reply =
                exchange::<R>(self.broker_address(self.coordinator(group)), frame, version).ok()?;
            (!COORDINATOR_NOT_READY.contains(&error_code(&reply))).then_some(reply)
        });
        assert_eq!(
            error_code(&reply),
            0,
            "request {} for group {group}",
            R::KEY
        );
        reply
    }

    /// Commits partitions 0, 1, … of a group without members. A new group is then a simple one.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) {
        let partitions = (0..)
            .zip(offsets)
            .map(|(partition, &offset)| commit_of(partition, offset));
        self.send_commit(
            group,
            &encode(&commit_request(group, topic, partitions.collect()), 6),
        );
    }

    /// Commits one partition with a leader epoch, and with metadata that need not be text.
    pub fn commit_annotated(
        &self,
        group: &str,
        topic: &str,
        partition: i32,
        offset: i64,
        metadata: &[u8],
    ) {
        let placeholder = "m".repeat(metadata.len());
        let commit = commit_of(partition, offset)
            .with_committed_leader_epoch(0)
            .with_committed_metadata(Some(text(&placeholder)));
        let mut frame = encode(&commit_request(group, topic, vec![commit]), 6);
        // The encoder takes only UTF-8, but the metadata is the last field.
        frame.splice(frame.len() - metadata.len().., metadata.iter().copied());
        self.send_commit(group, &frame);
    }

    fn send_commit(&self, group: &str, frame: &[u8]) {
        self.send_to_coordinator::<OffsetCommitRequest>(group, frame, 6, |reply| {
            reply.topics[0]
                .partitions
                .iter()
                .map(|partition| partition.error_code)
                .max()
                .unwrap()
        });
    }

    /// An Empty classic group, as subscribed consumers leave it.
    pub fn idle_group(&self, group: &str, topic: &str, offsets: &[i64]) {
        self.join(group, topic, &[]).leave();
        self.commit(group, topic, offsets);
    }

    /// Every commit of the group, by topic and partition.
    pub fn commits(&self, group: &str) -> BTreeMap<String, BTreeMap<i32, StoredCommit>> {
        let request = OffsetFetchRequest::default()
            .with_group_id(text(group))
            .with_topics(None);
        let topics = self
            .ask_coordinator(group, &request, 5, |reply| reply.error_code)
            .topics;
        let by_topic = topics.into_iter().map(|topic| {
            let commits = topic.partitions.into_iter().map(|partition| {
                let commit = StoredCommit {
                    offset: partition.committed_offset,
                    metadata: partition.metadata.unwrap_or_default().to_string(),
                    leader_epoch: Some(partition.committed_leader_epoch)
                        .filter(|&epoch| epoch >= 0),
                };
                (partition.partition_index, commit)
            });
            (topic.name.to_string(), commits.collect())
        });
        by_topic.collect()
    }

    /// The committed offsets on one topic, in partition order.
    pub fn offsets(&self, group: &str, topic: &str) -> Vec<i64> {
        let commits = self.commits(group).remove(topic).unwrap_or_default();
        commits.into_values().map(|commit| commit.offset).collect()
    }

    /// Whether the coordinator knows a group of any kind by this name.
    pub fn has_group(&self, group: &str) -> bool {
        let listing = self.ask_coordinator(group, &ListGroupsRequest::default(), 2, |reply| {
            reply.error_code
        });
        listing
            .groups
            .iter()
            .any(|listed| listed.group_id.as_str() == group)
    }

    /// Makes a group without members Stable, with one member that owns these partitions.
    pub fn join(&self, group: &str, topic: &str, partitions: &[i32]) -> PassiveMember<'_> {
        self.join_as("consumer", group, topic, partitions)
    }

    pub fn join_as(
        &self,
        protocol_type: &str,
        group: &str,
        topic: &str,
        partitions: &[i32],
    ) -> PassiveMember<'_> {
        let owned = TopicPartition::default()
            .with_topic(text(topic))
            .with_partitions(partitions.to_vec());
        let assignment =
            ConsumerProtocolAssignment::default().with_assigned_partitions(vec![owned]);
        self.join_with_assignment(protocol_type, group, topic, embed(&assignment))
    }

    /// The broker stores the assignment's bytes without looking at them.
    pub fn join_with_assignment(
        &self,
        protocol_type: &str,
        group: &str,
        topic: &str,
        assignment: Bytes,
    ) -> PassiveMember<'_> {
        let subscription = ConsumerProtocolSubscription::default().with_topics(vec![text(topic)]);
        let range = JoinGroupRequestProtocol::default()
            .with_name(text("range"))
            .with_metadata(embed(&subscription));
        let join = JoinGroupRequest::default()
            .with_group_id(text(group))
            .with_session_timeout_ms(1_800_000)
            .with_rebalance_timeout_ms(30_000)
            .with_protocol_type(text(protocol_type))
            .with_protocols(vec![range]);
        let joined = self.ask_coordinator(group, &join, 3, |reply| reply.error_code);

        let assignment = SyncGroupRequestAssignment::default()
            .with_member_id(joined.member_id.clone())
            .with_assignment(assignment);
        let sync = SyncGroupRequest::default()
            .with_group_id(text(group))
            .with_generation_id(joined.generation_id)
            .with_member_id(joined.member_id.clone())
            .with_assignments(vec![assignment]);
        self.ask_coordinator(group, &sync, 2, |reply| reply.error_code);
        PassiveMember {
            kafka: self,
            group: group.into(),
            member_id: joined.member_id.to_string(),
        }
    }
}

fn commit_of(partition: i32, offset: i64) -> OffsetCommitRequestPartition {
    OffsetCommitRequestPartition::default()
        .with_partition_index(partition)
        .with_committed_offset(offset)
}

fn commit_request(
    group: &str,
    topic: &str,
    partitions: Vec<OffsetCommitRequestPartition>,
) -> OffsetCommitRequest {
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text(topic))
        .with_partitions(partitions);
    OffsetCommitRequest::default()
        .with_group_id(text(group))
        .with_topics(vec![topic])
}

/// The consumer protocol's structures travel as bytes that begin with their version.
fn embed(structure: &impl Encodable) -> Bytes {
    let mut bytes = vec![0, 0];
    structure.encode(&mut bytes, 0).unwrap();
    bytes.into()
}
