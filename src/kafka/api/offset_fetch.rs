//! OffsetFetch: all the committed offsets of groups.

use std::collections::HashMap;

use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, ITEMS_PER_REQUEST, Results, Target, in_order_of_groups, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Offset, Topic};
use crate::model::group::{CommittedOffset, CommittedOffsets, StoredOffsets};

/// Kafka 3.0 added this version, which takes many groups.
pub(super) const BATCHED: i16 = 8;

pub struct OffsetFetch;

/// The two forms of the response have the same fields under different type names.
macro_rules! committed_offsets {
    ($answer:expr, $names:expr) => {{
        let mut commits = Vec::with_capacity($answer.topics.iter().map(|topic| topic.partitions.len()).sum());
        let mut status = Acls::DESCRIBE.check($answer.error_code);
        for topic in &$answer.topics {
            let name: &Topic = $names.entry(topic.name.as_str()).or_insert_with(|| topic.name.as_str().into());
            for partition in &topic.partitions {
                // One unreadable partition fails the group, which would otherwise seem to have no commit there.
                status = status.and(Acls::DESCRIBE.check(partition.error_code));
                let commit = CommittedOffset {
                    offset: Offset(partition.committed_offset),
                    metadata: partition.metadata.as_deref().unwrap_or_default().into(),
                    leader_epoch: Some(partition.committed_leader_epoch).filter(|&epoch| epoch >= 0),
                };
                // An offset of -1 without metadata is how Kafka says that there is no commit.
                if commit.offset.0 >= 0 || !commit.metadata.is_empty() {
                    commits.push((name.partition(partition.partition_index), commit));
                }
            }
        }
        commits.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        commits.dedup_by(|a, b| a.0 == b.0);
        match status {
            Ok(()) | Err(KafkaError::NoSuchGroup) => Ok(StoredOffsets {
                offsets: CommittedOffsets::from_sorted_store_unchecked(commits),
                ..StoredOffsets::default()
            }),
            Err(error) => Err(error),
        }
    }};
}

impl Api for OffsetFetch {
    type Item = GroupId;
    type Output = StoredOffsets;
    type Request = OffsetFetchRequest;
    /// Version 2 is the first that can ask for all topics, and version 10 names them only by id.
    const VERSIONS: VersionRange = versions(2, 9);

    fn target(group: &GroupId) -> Target<'_> {
        Target::Coordinator(group)
    }

    fn batch_limit(version: i16) -> usize {
        if version >= BATCHED {
            ITEMS_PER_REQUEST
        } else {
            1
        }
    }

    fn request(&self, groups: &[&GroupId], version: i16) -> OffsetFetchRequest {
        let request = OffsetFetchRequest::default();
        if version < BATCHED {
            return request
                .with_group_id(text(groups[0].as_str()))
                .with_topics(None);
        }
        let all_topics_of = |group: &&GroupId| {
            OffsetFetchRequestGroup::default()
                .with_group_id(text(group.as_str()))
                .with_topics(None)
        };
        request.with_groups(groups.iter().map(all_topics_of).collect())
    }

    fn results(
        &self,
        groups: &[&GroupId],
        response: OffsetFetchResponse,
        version: i16,
    ) -> Results<StoredOffsets> {
        // Groups on the same topic share one copy of its name.
        let mut names = HashMap::new();
        if version < BATCHED {
            return Ok(vec![committed_offsets!(response, names)]);
        }
        let answers = response
            .groups
            .iter()
            .map(|group| (group.group_id.as_str(), committed_offsets!(group, names)));
        in_order_of_groups(groups, answers)
    }
}
