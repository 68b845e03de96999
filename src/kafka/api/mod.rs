//! One file for each Kafka request that kcg sends: a message goes in, and model values come out.

pub mod alter_share_group_offsets;
pub mod consumer_group_describe;
pub mod delete_groups;
pub mod delete_share_group_offsets;
pub mod describe_configs;
pub mod describe_groups;
pub mod describe_log_dirs;
pub mod describe_producers;
pub mod describe_share_group_offsets;
mod error_codes;
pub mod fetch;
pub mod find_coordinator;
pub mod leave_group;
pub mod list_groups;
pub mod list_offsets;
pub mod list_transactions;
pub mod metadata;
pub mod offset_commit;
pub mod offset_delete;
pub mod offset_fetch;
pub mod offset_fetch_stable;
pub mod share_group_describe;
pub mod streams_group_describe;

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use bytes::Bytes;
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::{Decodable, HeaderVersion, Request, StrBytes, VersionRange};

use super::dispatch::{RequestFrame, RequestId};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId, Topic, TopicPartition};
use crate::model::group::{Group, GroupType, State};

/// A larger request saves no more time, and its response would take more memory.
const ITEMS_PER_REQUEST: usize = 500;

/// A Kafka request that asks the same thing of many items, such as groups or partitions.
pub trait Api {
    type Item;
    type Output;
    type Request: Request;
    /// The versions that [`Api::request`] and [`Api::results`] can handle.
    const VERSIONS: VersionRange;
    const WRITES: bool = false;
    /// Using the bootstrap connection saves a round trip. But librdkafka may close it before the
    /// reply comes, and if the request is a forbidden one, the broker then logs two denials.
    const MAY_USE_BOOTSTRAP: bool = false;

    fn target(item: &Self::Item) -> Target<'_>;

    /// The most items in one request.
    fn batch_limit(_version: i16) -> usize {
        ITEMS_PER_REQUEST
    }

    /// Whether two items that go to the same broker may go in the same request.
    fn share_a_request(_: &Self::Item, _: &Self::Item) -> bool {
        true
    }

    fn request(&self, items: &[&Self::Item], version: i16) -> Self::Request;

    fn results(
        &self,
        items: &[&Self::Item],
        response: <Self::Request as Request>::Response,
        version: i16,
    ) -> Results<Self::Output>;
}

/// One result for each item of a request, in order, or an error that holds for all of them.
pub type Results<T> = Result<Vec<Result<T, KafkaError>>, KafkaError>;

/// Which broker can answer for an item.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Coordinator(&'a GroupId),
    Broker(BrokerId),
    AnyBroker,
}

impl<'a> Target<'a> {
    pub fn group(self) -> Option<&'a GroupId> {
        match self {
            Self::Coordinator(group) => Some(group),
            Self::Broker(_) | Self::AnyBroker => None,
        }
    }
}

pub fn encode<R: Request>(
    id: RequestId,
    request: &R,
    version: i16,
) -> Result<RequestFrame, KafkaError> {
    // librdkafka writes version 1 of the header. Version 2 adds a count of tagged fields, here 0.
    let mut body = if R::header_version(version) >= 2 {
        vec![0]
    } else {
        Vec::new()
    };
    request
        .encode(&mut body, version)
        .map_err(|_| KafkaError::Unsupported)?;
    Ok(RequestFrame {
        id,
        api_key: R::KEY,
        version,
        body,
    })
}

pub fn decode<R: Decodable + HeaderVersion>(
    mut body: Bytes,
    version: i16,
) -> Result<R, KafkaError> {
    ResponseHeader::decode(&mut body, R::header_version(version))
        .map_err(|_| KafkaError::BadResponse)?;
    R::decode(&mut body, version).map_err(|_| KafkaError::BadResponse)
}

const fn versions(min: i16, max: i16) -> VersionRange {
    VersionRange { min, max }
}

/// Makes any of the protocol's string types.
pub(super) fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

fn group_ids<T: From<StrBytes>>(groups: &[&GroupId]) -> Vec<T> {
    groups.iter().map(|group| text(group.as_str())).collect()
}

/// Returns the sorted partitions of an assignment, which the protocol nests under their topics.
fn assigned_partitions<'a>(
    topics: impl Iterator<Item = (&'a str, &'a Vec<i32>)>,
) -> Vec<TopicPartition> {
    let mut partitions = Vec::new();
    for (name, indexes) in topics {
        let topic = Topic::from(name);
        partitions.extend(indexes.iter().map(|&index| topic.partition(index)));
    }
    partitions.sort();
    partitions
}

fn unless_empty(text: &str) -> Option<String> {
    if text.is_empty() {
        None
    } else {
        Some(text.to_owned())
    }
}

/// A broker hides the whole description of a group that uses a forbidden topic. Its answer still
/// proves the group's type, which decides how the offsets on the other topics are read.
fn undescribed(id: GroupId, group_type: GroupType, error: KafkaError) -> Result<Group, KafkaError> {
    if !matches!(error, KafkaError::TopicDenied(_)) {
        return Err(error);
    }
    Ok(Group {
        group_type: Some(group_type),
        undescribed: Some(error),
        ..Group::new(id, State::Unknown)
    })
}

/// Puts the answers in the order of the questions. A broker may reorder them or leave some out.
fn in_order<K: Hash + Eq, T>(
    asked: impl Iterator<Item = K>,
    answers: impl Iterator<Item = (K, Result<T, KafkaError>)>,
) -> Results<T> {
    let mut answers: HashMap<_, _> = answers.collect();
    Ok(asked
        .map(|key| answers.remove(&key).unwrap_or(Err(KafkaError::BadResponse)))
        .collect())
}

fn in_order_of_groups<'a, T>(
    groups: &[&'a GroupId],
    answers: impl Iterator<Item = (&'a str, Result<T, KafkaError>)>,
) -> Results<T> {
    in_order(groups.iter().map(|group| group.as_str()), answers)
}

/// Splits items into the runs that share a topic, as the protocol nests partitions under topics.
fn by_topic<'a, T>(
    items: &'a [&'a T],
    partition_of: fn(&T) -> &TopicPartition,
) -> impl Iterator<Item = (&'a str, Vec<&'a T>)> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for run in items.chunk_by(|a, b| partition_of(a).topic == partition_of(b).topic) {
        topics
            .entry(partition_of(run[0]).topic.as_str())
            .or_default()
            .extend(run);
    }
    topics.into_iter()
}

/// The key under which [`in_order`] finds a partition's answer.
fn partition_key(tp: &TopicPartition) -> (&str, i32) {
    (tp.topic.as_str(), tp.partition)
}
