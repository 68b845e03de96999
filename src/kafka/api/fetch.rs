//! Fetch: the record batches of partitions, still as bytes.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::names::{BrokerId, Offset, TopicPartition};

/// Kafka's `isolation.level`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    ReadUncommitted = 0,
    ReadCommitted = 1,
}

pub struct Fetch(pub Isolation);

pub struct PartitionFetch {
    pub tp: TopicPartition,
    pub leader: BrokerId,
    pub offset: Offset,
    /// Only the first partition of a request gets a batch that is larger than this.
    pub max_bytes: i32,
    /// How long the broker may wait if it has no records at hand for any partition of the request.
    pub max_wait: Duration,
}

pub struct Fetched {
    /// Whole batches, and perhaps the beginning of one more.
    pub records: Bytes,
    pub aborted: Vec<AbortedTransaction>,
}

pub struct AbortedTransaction {
    pub producer_id: i64,
    pub first_offset: Offset,
}

impl Api for Fetch {
    type Item = PartitionFetch;
    type Output = Fetched;
    type Request = FetchRequest;
    /// Version 4 is the first with an isolation level, and version 13 names topics only by id.
    const VERSIONS: VersionRange = versions(4, 12);

    fn target(fetch: &PartitionFetch) -> Target<'_> {
        Target::Broker(fetch.leader)
    }

    fn batch_limit(_: i16) -> usize {
        1000
    }

    fn request(&self, fetches: &[&PartitionFetch], _: i16) -> FetchRequest {
        let partition = |fetch: &PartitionFetch| {
            FetchPartition::default()
                .with_partition(fetch.tp.partition)
                .with_fetch_offset(fetch.offset.0)
                .with_partition_max_bytes(fetch.max_bytes)
        };
        let topics = by_topic(fetches, |fetch| &fetch.tp).map(|(name, fetches)| {
            FetchTopic::default()
                .with_topic(text(name))
                .with_partitions(fetches.into_iter().map(partition).collect())
        });
        let max_wait = fetches
            .iter()
            .map(|fetch| fetch.max_wait)
            .max()
            .unwrap_or_default();
        // The defaults are those of a consumer that opens no fetch session.
        FetchRequest::default()
            .with_max_wait_ms(max_wait.as_millis() as i32)
            .with_min_bytes(1)
            .with_isolation_level(self.0 as i8)
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        fetches: &[&PartitionFetch],
        response: FetchResponse,
        _: i16,
    ) -> Results<Fetched> {
        Acls::READ.check(response.error_code)?;
        let answers = response.responses.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                let result = Acls::READ
                    .check(partition.error_code)
                    .map(|()| fetched(partition));
                ((topic.topic.as_str(), partition.partition_index), result)
            })
        });
        // A broker that throttles a client answers with no partitions at all.
        if response.responses.is_empty() && response.throttle_time_ms > 0 {
            let nothing = || Ok(fetched(&PartitionData::default()));
            return Ok(fetches.iter().map(|_| nothing()).collect());
        }
        in_order(
            fetches.iter().map(|fetch| partition_key(&fetch.tp)),
            answers,
        )
    }
}

fn fetched(partition: &PartitionData) -> Fetched {
    let aborted = partition
        .aborted_transactions
        .iter()
        .flatten()
        .map(|aborted| AbortedTransaction {
            producer_id: aborted.producer_id.0,
            first_offset: Offset(aborted.first_offset),
        });
    Fetched {
        records: partition.records.clone().unwrap_or_default(),
        aborted: aborted.collect(),
    }
}
