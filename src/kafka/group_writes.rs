//! Sends the requests that change groups.

use std::collections::HashMap;

use super::api::delete_groups::DeleteGroups;
use super::api::offset_commit::{NewOffset, OffsetCommit};
use super::api::offset_delete::{GroupPartition, OffsetDelete};
use super::client::Client;
use super::dispatch::{Batch, Deadline};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::CommittedOffset;

/// All that is to be written to one group.
pub struct Write<'a> {
    pub group: &'a GroupId,
    pub commits: Vec<(&'a TopicPartition, &'a CommittedOffset)>,
    pub removals: Vec<&'a TopicPartition>,
    pub delete_group: bool,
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
        let (mut commits, mut removals, mut deletions) = (Vec::new(), Vec::new(), Vec::new());
        for write in writes {
            for &(tp, commit) in &write.commits {
                commits.push(NewOffset {
                    group: write.group.clone(),
                    tp: tp.clone(),
                    commit: commit.clone(),
                });
            }
            for &tp in &write.removals {
                removals.push(GroupPartition {
                    group: write.group.clone(),
                    tp: tp.clone(),
                });
            }
            if write.delete_group {
                deletions.push(write.group.clone());
            }
        }
        let mut commits = Batch::new(OffsetCommit, commits);
        let mut removals = Batch::new(OffsetDelete, removals);
        let mut deletions = Batch::new(DeleteGroups, deletions);
        self.dispatcher.run(
            "Writing",
            &mut [&mut commits, &mut removals, &mut deletions],
            deadline,
        );

        let mut commits = commits.into_results().into_iter();
        let mut removals = removals.into_results().into_iter();
        let mut deletions = deletions.into_results().into_iter();
        let mut receipts = Vec::new();
        for write in writes {
            let committed = write
                .commits
                .iter()
                .map(|&(tp, _)| tp.clone())
                .zip(&mut commits);
            let removed = write
                .removals
                .iter()
                .map(|&tp| tp.clone())
                .zip(&mut removals);
            receipts.push(Receipt {
                partitions: committed.chain(removed).collect(),
                deletion: if write.delete_group {
                    deletions.next()
                } else {
                    None
                },
            });
        }
        receipts
    }
}
