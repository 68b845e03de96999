//! Reads the members and commits of groups from their coordinators.

use std::time::{Duration, Instant};

use super::api::consumer_group_describe::ConsumerGroupDescribe;
use super::api::describe_groups::DescribeGroups;
use super::api::describe_share_group_offsets::DescribeShareGroupOffsets;
use super::api::offset_fetch::OffsetFetch;
use super::api::share_group_describe::ShareGroupDescribe;
use super::api::streams_group_describe::StreamsGroupDescribe;
use super::client::Client;
use super::dispatch::{Batch, Deadline};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, GroupType, State, StoredOffsets};

const TASK: &str = "Reading groups";
/// A broker that cannot reach the share coordinator retries for about 30 s. It then answers with a
/// start offset of -1 and no error, just as for a partition from which nothing has been consumed.
/// Only the time tells the two apart, so a -1 that took this long is not believed.
const SLOW_START_OFFSETS: Duration = Duration::from_secs(10);

/// Each list is in the order of the names that were asked for.
pub struct GroupReplies {
    /// These have no commits. A group that does not exist is Dead.
    pub descriptions: Vec<Description>,
    pub commits: Vec<Result<StoredOffsets, KafkaError>>,
}

/// A group whose offsets are wanted. Those of a share group take another request, and each of the
/// two requests finds no offsets in a group that it is not meant for.
#[derive(Clone, Copy)]
pub struct OffsetsOf<'a> {
    pub group: &'a GroupId,
    pub group_type: Option<GroupType>,
}

impl OffsetsOf<'_> {
    fn is_share(&self) -> bool {
        self.group_type == Some(GroupType::Share)
    }
}

type Description = Result<Group, KafkaError>;

impl Client {
    /// Each type of group has its own request, which calls a group of any other type missing. The
    /// two usual types are asked for together, which saves a round trip.
    pub fn read_groups(
        &mut self,
        describe: &[&GroupId],
        commits: &[OffsetsOf],
        deadline: Deadline,
    ) -> GroupReplies {
        let mut consumer = Batch::new(ConsumerGroupDescribe, owned(describe));
        let mut classic = Batch::new(DescribeGroups, owned(describe));
        let (of_share_groups, of_others): (Vec<&OffsetsOf>, Vec<_>) =
            commits.iter().partition(|wanted| wanted.is_share());
        let id_of = |wanted: &OffsetsOf| wanted.group.clone();
        let mut committed = Batch::new(OffsetFetch, of_others.into_iter().map(id_of));
        let mut start_offsets = Batch::new(
            DescribeShareGroupOffsets,
            of_share_groups.into_iter().map(id_of),
        );
        let began = Instant::now();
        self.dispatcher.run(
            TASK,
            &mut [
                &mut consumer,
                &mut classic,
                &mut committed,
                &mut start_offsets,
            ],
            deadline,
        );
        let mut start_offsets = start_offsets.into_results();
        if began.elapsed() >= SLOW_START_OFFSETS {
            start_offsets.iter_mut().for_each(distrust_unset_offsets);
        }
        let mut descriptions = classic.into_results();
        merge(&mut descriptions, consumer.into_results());

        let missing = describe
            .iter()
            .zip(&descriptions)
            .filter(|(_, description)| is_missing(description));
        let missing: Vec<_> = missing.map(|(&group, _)| group).collect();
        let second_looks = self.describe_again(&missing, deadline);
        let missing = descriptions
            .iter_mut()
            .filter(|description| is_missing(description));
        for (description, second_look) in missing.zip(second_looks) {
            *description = second_look;
        }

        for (description, &id) in descriptions.iter_mut().zip(describe) {
            if is_missing(description) {
                *description = Ok(Group::new(id.clone(), State::Dead));
            }
            if let Ok(group) = description {
                group.members.sort_by(|a, b| a.id.cmp(&b.id));
                group.coordinator = self.dispatcher.routes.coordinator(id).cloned();
            }
        }

        let mut committed = committed.into_results().into_iter();
        let mut start_offsets = start_offsets.into_iter();
        let mut offsets = Vec::new();
        for wanted in commits {
            if wanted.is_share() {
                offsets.extend(start_offsets.next());
            } else {
                offsets.extend(committed.next());
            }
        }
        GroupReplies {
            descriptions,
            commits: offsets,
        }
    }

    /// Tries the other types on groups that seem to be missing. A classic group that became a
    /// consumer group between the two first requests was missed by both, so that is tried again.
    fn describe_again(&mut self, groups: &[&GroupId], deadline: Deadline) -> Vec<Description> {
        let mut consumer = Batch::new(ConsumerGroupDescribe, owned(groups));
        let mut streams = Batch::new(StreamsGroupDescribe, owned(groups));
        let mut share = Batch::new(ShareGroupDescribe, owned(groups));
        self.dispatcher.run(
            TASK,
            &mut [&mut consumer, &mut streams, &mut share],
            deadline,
        );
        let mut descriptions = vec![Err(KafkaError::NoSuchGroup); groups.len()];
        merge(&mut descriptions, consumer.into_results());
        merge(&mut descriptions, streams.into_results());
        merge(&mut descriptions, share.into_results());
        descriptions
    }
}

fn owned<'a>(groups: &'a [&GroupId]) -> impl Iterator<Item = GroupId> + 'a {
    groups.iter().map(|&group| group.clone())
}

fn distrust_unset_offsets(start_offsets: &mut Result<StoredOffsets, KafkaError>) {
    if let Ok(stored) = start_offsets
        && stored.offsets.values().any(|start| start.offset.0 < 0)
    {
        *start_offsets = Err(KafkaError::NoShareCoordinator);
    }
}

fn is_missing(description: &Description) -> bool {
    matches!(description, Err(KafkaError::NoSuchGroup))
}

/// Takes in the answers for one of the newer types of group. An error counts too, so that a group
/// is missing only if every request says so.
fn merge(descriptions: &mut [Description], answers: Vec<Description>) {
    for (description, answer) in descriptions.iter_mut().zip(answers) {
        // A broker may lack the type, and no group of a newer type can have an empty name.
        let is_not_of_this_type = matches!(
            answer,
            Err(KafkaError::NoSuchGroup | KafkaError::Unsupported | KafkaError::InvalidName)
        );
        if answer.is_ok() || (is_missing(description) && !is_not_of_this_type) {
            *description = answer;
        }
    }
}
