//! ListOffsets: where a partition's log starts, ends, or reaches a time.

use std::collections::HashMap;

use jiff::Timestamp;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::names::{BrokerId, Offset, TopicPartition};

/// With any other replica id the leader takes kcg for a follower, and gives offsets that consumers
/// cannot read yet.
const CONSUMER_REPLICA_ID: i32 = -1;
const LATEST_TIMESTAMP: i64 = -1;
const EARLIEST_TIMESTAMP: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;

#[derive(Clone, Copy)]
pub enum ListOffsets<'a> {
    LogStart,
    HighWatermark,
    /// Where the oldest open transaction begins, or else the high watermark.
    LastStableOffset,
    /// The first offset stamped at or after each partition's time.
    FirstSince(&'a HashMap<TopicPartition, Timestamp>),
}

#[derive(Clone)]
pub struct LedPartition {
    pub tp: TopicPartition,
    pub leader: BrokerId,
}

impl Api for ListOffsets<'_> {
    type Item = LedPartition;
    /// `None` means that no record is as late as the time that was asked for.
    type Output = Option<Offset>;
    type Request = ListOffsetsRequest;
    /// Version 2 is the first with an isolation level.
    const VERSIONS: VersionRange = versions(2, 7);

    fn target(partition: &LedPartition) -> Target<'_> {
        Target::Broker(partition.leader)
    }

    fn batch_limit(_: i16) -> usize {
        2000
    }

    fn request(&self, partitions: &[&LedPartition], _: i16) -> ListOffsetsRequest {
        let timestamp = |tp: &TopicPartition| match self {
            Self::LogStart => EARLIEST_TIMESTAMP,
            Self::HighWatermark | Self::LastStableOffset => LATEST_TIMESTAMP,
            // A time before 1970 would be read as one of the markers above.
            Self::FirstSince(times) => times[tp].as_millisecond().max(0),
        };
        request(partitions, timestamp)
            .with_isolation_level(matches!(self, Self::LastStableOffset).into())
    }

    fn results(
        &self,
        partitions: &[&LedPartition],
        response: ListOffsetsResponse,
        _: i16,
    ) -> Results<Option<Offset>> {
        results(partitions, &response, |found| Some(Offset(found.offset)))
    }
}

/// Asks for the highest timestamp in a log.
pub struct MaxTimestamp;

impl Api for MaxTimestamp {
    type Item = LedPartition;
    /// `None` means that the log is empty.
    type Output = Option<Timestamp>;
    type Request = ListOffsetsRequest;
    /// Kafka 3.0 added MAX_TIMESTAMP, with version 7.
    const VERSIONS: VersionRange = versions(7, 7);

    fn target(partition: &LedPartition) -> Target<'_> {
        Target::Broker(partition.leader)
    }

    fn request(&self, partitions: &[&LedPartition], _: i16) -> ListOffsetsRequest {
        request(partitions, |_| MAX_TIMESTAMP)
    }

    fn results(
        &self,
        partitions: &[&LedPartition],
        response: ListOffsetsResponse,
        _: i16,
    ) -> Results<Option<Timestamp>> {
        results(partitions, &response, |found| {
            Timestamp::from_millisecond(found.timestamp).ok()
        })
    }
}

fn request(
    partitions: &[&LedPartition],
    timestamp: impl Fn(&TopicPartition) -> i64,
) -> ListOffsetsRequest {
    let partition = |led: &LedPartition| {
        ListOffsetsPartition::default()
            .with_partition_index(led.tp.partition)
            .with_timestamp(timestamp(&led.tp))
    };
    let topics = by_topic(partitions, |led| &led.tp).map(|(name, partitions)| {
        ListOffsetsTopic::default()
            .with_name(text(name))
            .with_partitions(partitions.into_iter().map(partition).collect())
    });
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER_REPLICA_ID.into())
        .with_topics(topics.collect())
}

/// A negative offset means that the broker found nothing.
fn results<T>(
    partitions: &[&LedPartition],
    response: &ListOffsetsResponse,
    read: fn(&ListOffsetsPartitionResponse) -> Option<T>,
) -> Results<Option<T>> {
    let answers = response.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(move |partition| {
            let found = if partition.offset < 0 {
                None
            } else {
                read(partition)
            };
            let result = Acls::DESCRIBE.check(partition.error_code).map(|()| found);
            ((topic.name.as_str(), partition.partition_index), result)
        })
    });
    in_order(partitions.iter().map(|led| partition_key(&led.tp)), answers)
}
