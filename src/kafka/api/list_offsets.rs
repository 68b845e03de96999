//! ListOffsets: where a partition's log starts, ends, or reaches a time.

use std::collections::HashMap;

use jiff::Timestamp;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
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
            .with_isolation_level(matches!(self, Self::LastStableOffset).into())
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        partitions: &[&LedPartition],
        response: ListOffsetsResponse,
        _: i16,
    ) -> Results<Option<Offset>> {
        let answers = response.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                let offset = Some(Offset(partition.offset)).filter(|offset| offset.0 >= 0);
                let result = Acls::DESCRIBE.check(partition.error_code).map(|()| offset);
                ((topic.name.as_str(), partition.partition_index), result)
            })
        });
        in_order(partitions.iter().map(|led| partition_key(&led.tp)), answers)
    }
}
