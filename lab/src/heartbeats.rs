//! Groups of the newer types, made on the wire without a JVM. They need Kafka 4.2 or later.

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::streams_group_heartbeat_request::{Subtopology, Topology};
use kafka_protocol::messages::{
    AlterShareGroupOffsetsRequest, ConsumerGroupHeartbeatRequest, ShareGroupHeartbeatRequest,
    StreamsGroupHeartbeatRequest,
};

use crate::wire::text;
use crate::{Kafka, wait_until};

const MEMBER_ID: &str = "bGFiLW1lbWJlci1pZC0wMA";
const LEAVING_EPOCH: i32 = -1;

impl Kafka {
    /// Adds a member to a KIP-848 group. It sends no further heartbeat, so it acknowledges no
    /// assignment and makes the coordinator compute none.
    pub fn join_consumer_group(&self, group: &str, member: &str, topic: &str) {
        let heartbeat = consumer_heartbeat(group, member)
            .with_rebalance_timeout_ms(300_000)
            .with_subscribed_topic_names(Some(vec![text(topic)]))
            .with_topic_partitions(Some(Vec::new()));
        self.ask_coordinator(group, &heartbeat, 1, |reply| reply.error_code);
    }

    pub fn leave_consumer_group(&self, group: &str, member: &str) {
        let heartbeat = consumer_heartbeat(group, member).with_member_epoch(LEAVING_EPOCH);
        self.ask_coordinator(group, &heartbeat, 1, |reply| reply.error_code);
    }

    /// Sets the start offsets of partitions 0, 1, … of a share group without members, and creates
    /// the group if it is missing.
    pub fn set_start_offsets(&self, group: &str, topic: &str, offsets: &[i64]) {
        let partitions = (0..).zip(offsets).map(|(partition, &offset)| {
            AlterShareGroupOffsetsRequestPartition::default()
                .with_partition_index(partition)
                .with_start_offset(offset)
        });
        let topic = AlterShareGroupOffsetsRequestTopic::default()
            .with_topic_name(text(topic))
            .with_partitions(partitions.collect());
        let request = AlterShareGroupOffsetsRequest::default()
            .with_group_id(text(group))
            .with_topics(vec![topic]);
        self.ask_coordinator(group, &request, 0, |reply| {
            let partitions = reply.responses.iter().flat_map(|topic| &topic.partitions);
            let codes = partitions.map(|partition| partition.error_code);
            codes.fold(reply.error_code, i16::max)
        });
    }

    /// Adds a member that is assigned the topic and never fetches. It stays for half an hour.
    pub fn join_share_group(&self, group: &str, topic: &str) {
        let mut heartbeat =
            share_heartbeat(group).with_subscribed_topic_names(Some(vec![text(topic)]));
        wait_until("a share assignment", || {
            let reply = self.ask_coordinator(group, &heartbeat, 1, |reply| reply.error_code);
            heartbeat.member_epoch = reply.member_epoch;
            reply
                .assignment
                .is_some_and(|assignment| !assignment.topic_partitions.is_empty())
        });
    }

    pub fn leave_share_group(&self, group: &str) {
        let heartbeat = share_heartbeat(group).with_member_epoch(LEAVING_EPOCH);
        self.ask_coordinator(group, &heartbeat, 1, |reply| reply.error_code);
    }

    /// A share group whose only member has left without consuming anything.
    pub fn idle_share_group(&self, group: &str, topic: &str) {
        self.join_share_group(group, topic);
        self.leave_share_group(group);
    }

    /// Adds a member whose topology reads the topic, and which stays for half an hour. It has its
    /// tasks on return, unless the topic is missing and the group therefore NotReady.
    pub fn join_streams_group(&self, group: &str, topic: &str) {
        let source = Subtopology::default()
            .with_subtopology_id(text("0"))
            .with_source_topics(vec![text(topic)]);
        let mut heartbeat = streams_heartbeat(group)
            .with_rebalance_timeout_ms(30_000)
            .with_process_id(Some(text(MEMBER_ID)))
            .with_topology(Some(Topology::default().with_subtopologies(vec![source])))
            .with_active_tasks(Some(Vec::new()))
            .with_standby_tasks(Some(Vec::new()))
            .with_warmup_tasks(Some(Vec::new()));
        let topic_is_missing = self.metadata(Some(topic)).unwrap().topics[0].error_code != 0;
        wait_until("streams tasks", || {
            let reply = self.ask_coordinator(group, &heartbeat, 0, |reply| reply.error_code);
            heartbeat = streams_heartbeat(group).with_member_epoch(reply.member_epoch);
            topic_is_missing || reply.active_tasks.is_some_and(|tasks| !tasks.is_empty())
        });
    }

    pub fn leave_streams_group(&self, group: &str) {
        let heartbeat = streams_heartbeat(group).with_member_epoch(LEAVING_EPOCH);
        self.ask_coordinator(group, &heartbeat, 0, |reply| reply.error_code);
    }

    /// A streams group whose only member has left without committing anything.
    pub fn idle_streams_group(&self, group: &str, topic: &str) {
        self.join_streams_group(group, topic);
        self.leave_streams_group(group);
    }
}

fn consumer_heartbeat(group: &str, member: &str) -> ConsumerGroupHeartbeatRequest {
    ConsumerGroupHeartbeatRequest::default()
        .with_group_id(text(group))
        .with_member_id(text(member))
}

fn share_heartbeat(group: &str) -> ShareGroupHeartbeatRequest {
    ShareGroupHeartbeatRequest::default()
        .with_group_id(text(group))
        .with_member_id(text(MEMBER_ID))
}

fn streams_heartbeat(group: &str) -> StreamsGroupHeartbeatRequest {
    StreamsGroupHeartbeatRequest::default()
        .with_group_id(text(group))
        .with_member_id(text(MEMBER_ID))
}
