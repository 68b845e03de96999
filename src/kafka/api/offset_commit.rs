//! OffsetCommit: sets offsets of a group that has no members.

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, by_topic, in_order, partition_key, text, versions};
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::CommittedOffset;

/// A coordinator takes a commit without a generation only while the group has no members. That is
/// what stops a write if a consumer joins after the guard has looked.
const NO_GENERATION: i32 = -1;
const NO_LEADER_EPOCH: i32 = -1;

pub struct OffsetCommit;

pub struct NewOffset {
    pub group: GroupId,
    pub tp: TopicPartition,
    pub commit: CommittedOffset,
}

impl Api for OffsetCommit {
    type Item = NewOffset;
    type Output = ();
    type Request = OffsetCommitRequest;
    /// Version 10 names topics only by id.
    const VERSIONS: VersionRange = versions(2, 9);
    const WRITES: bool = true;

    fn target(offset: &NewOffset) -> Target<'_> {
        Target::Coordinator(&offset.group)
    }

    /// A request becomes one record batch, and this many offsets with the largest default metadata
    /// (4 KB) fit in the default `max.message.bytes`.
    fn batch_limit(_: i16) -> usize {
        200
    }

    fn share_a_request(a: &NewOffset, b: &NewOffset) -> bool {
        a.group == b.group
    }

    fn request(&self, offsets: &[&NewOffset], _: i16) -> OffsetCommitRequest {
        let partition = |NewOffset { tp, commit, .. }: &NewOffset| {
            OffsetCommitRequestPartition::default()
                .with_partition_index(tp.partition)
                .with_committed_offset(commit.offset.0)
                .with_committed_leader_epoch(commit.leader_epoch.unwrap_or(NO_LEADER_EPOCH))
                .with_committed_metadata(Some(text(&commit.metadata)))
        };
        let topics = by_topic(offsets, |offset| &offset.tp).map(|(name, offsets)| {
            OffsetCommitRequestTopic::default()
                .with_name(text(name))
                .with_partitions(offsets.into_iter().map(partition).collect())
        });
        OffsetCommitRequest::default()
            .with_group_id(text(offsets[0].group.as_str()))
            .with_generation_id_or_member_epoch(NO_GENERATION)
            .with_topics(topics.collect())
    }

    fn results(
        &self,
        offsets: &[&NewOffset],
        response: OffsetCommitResponse,
        _: i16,
    ) -> Results<()> {
        let answers = response.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| {
                (
                    (topic.name.as_str(), partition.partition_index),
                    Acls::READ.check(partition.error_code),
                )
            })
        });
        in_order(
            offsets.iter().map(|offset| partition_key(&offset.tp)),
            answers,
        )
    }
}
