//! Sends the requests that change groups.

use std::collections::HashMap;

use super::api::alter_share_group_offsets::AlterShareGroupOffsets;
use super::api::delete_groups::DeleteGroups;
use super::api::delete_share_group_offsets::DeleteShareGroupOffsets;
use super::api::leave_group::{GroupMember, LeaveGroup};
use super::api::offset_commit::{NewOffset, OffsetCommit};
use super::api::offset_delete::{GroupPartition, OffsetDelete};
use super::client::Client;
use super::dispatch::{Batch, Deadline};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::{CommittedOffset, GroupType, Member};

/// All that is to be written to one group.
pub struct Write<'a> {
    pub group: &'a GroupId,
    /// A missing group is created as a share group if this says so, and else as a classic one.
    pub group_type: Option<GroupType>,
    pub commits: Vec<(&'a TopicPartition, &'a CommittedOffset)>,
    /// A share group loses its offsets on the whole topic of each of these.
    pub removals: Vec<&'a TopicPartition>,
    pub delete_group: bool,
}

impl Write<'_> {
    fn is_to_share_group(&self) -> bool {
        self.group_type == Some(GroupType::Share)
    }

    fn new_offsets(&self) -> impl Iterator<Item = NewOffset> {
        self.commits.iter().map(|&(tp, commit)| NewOffset {
            group: self.group.clone(),
            tp: tp.clone(),
            commit: commit.clone(),
        })
    }

    fn removed_partitions(&self) -> impl Iterator<Item = GroupPartition> {
        self.removals.iter().map(|&tp| GroupPartition {
            group: self.group.clone(),
            tp: tp.clone(),
        })
    }

    /// Takes this write's results from the front of those of all writes.
    fn take_results(
        &self,
        commits: impl Iterator<Item = Result<(), KafkaError>>,
        removals: impl Iterator<Item = Result<(), KafkaError>>,
    ) -> HashMap<TopicPartition, Result<(), KafkaError>> {
        let committed = self.commits.iter().map(|&(tp, _)| tp.clone());
        let removed = self.removals.iter().map(|&tp| tp.clone());
        committed
            .zip(commits)
            .chain(removed.zip(removals))
            .collect()
    }
}

/// What the coordinator said to one [`Write`]. Only reading back shows what it did.
pub struct Receipt {
    partitions: HashMap<TopicPartition, Result<(), KafkaError>>,
    deletion: Option<Result<(), KafkaError>>,
}

impl Receipt {
    pub fn for_partition(&self, tp: &TopicPartition) -> Result<(), KafkaError> {
        self.partitions
            .get(tp)
            .copied()
            .unwrap_or(Err(KafkaError::NotSent))
    }

    pub fn for_deletion(&self) -> Result<(), KafkaError> {
        self.deletion.unwrap_or(Err(KafkaError::NotSent))
    }
}

impl Client {
    /// Returns one receipt for each write, in order. Only `admin::apply` calls this.
    pub fn write(&mut self, writes: &[Write], deadline: Deadline) -> Vec<Receipt> {
        let mut commits = Vec::new();
        let mut removals = Vec::new();
        let mut share_starts = Vec::new();
        let mut share_removals = Vec::new();
        let mut deletions = Vec::new();
        for write in writes {
            if write.is_to_share_group() {
                share_starts.extend(write.new_offsets());
                share_removals.extend(write.removed_partitions());
            } else {
                commits.extend(write.new_offsets());
                removals.extend(write.removed_partitions());
            }
            if write.delete_group {
                deletions.push(write.group.clone());
            }
        }
        let mut commits = Batch::new(OffsetCommit, commits);
        let mut removals = Batch::new(OffsetDelete, removals);
        let mut share_starts = Batch::new(AlterShareGroupOffsets, share_starts);
        let mut share_removals = Batch::new(DeleteShareGroupOffsets, share_removals);
        let mut deletions = Batch::new(DeleteGroups, deletions);
        self.dispatcher.run(
            "Writing",
            &mut [
                &mut commits,
                &mut removals,
                &mut share_starts,
                &mut share_removals,
                &mut deletions,
            ],
            deadline,
        );

        let mut commits = commits.into_results().into_iter();
        let mut removals = removals.into_results().into_iter();
        let mut share_starts = share_starts.into_results().into_iter();
        let mut share_removals = share_removals.into_results().into_iter();
        let mut deletions = deletions.into_results().into_iter();
        let mut receipts = Vec::new();
        for write in writes {
            let partitions = if write.is_to_share_group() {
                write.take_results(&mut share_starts, &mut share_removals)
            } else {
                write.take_results(&mut commits, &mut removals)
            };
            let deletion = if write.delete_group {
                deletions.next()
            } else {
                None
            };
            receipts.push(Receipt {
                partitions,
                deletion,
            });
        }
        receipts
    }

    /// Returns one result for each member, in order. Only `admin::evict` calls this.
    pub fn remove_members(
        &mut self,
        group: &GroupId,
        members: &[Member],
        deadline: Deadline,
    ) -> Vec<Result<(), KafkaError>> {
        let leaving = members.iter().map(|member| GroupMember {
            group: group.clone(),
            member: member.clone(),
        });
        self.dispatcher
            .call("Removing members", LeaveGroup, leaving, deadline)
    }
}
