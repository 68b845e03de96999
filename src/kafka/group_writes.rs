//! The calls that change a group.

use std::collections::HashMap;

use rdkafka::bindings as rd;

use super::client::Client;
use super::codes::Needs;
use super::deadline::Deadline;
use super::dispatch;
use super::ffi::{self, Owned, PartitionEntry, PartitionList, c_string};
use super::group_reads::group_partitions;
use super::request::{Call, Envelope, Request, Target, erased};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::CommittedOffset;

/// librdkafka's cost is quadratic in a list's length, but each request also waits for replication.
const PARTITIONS_PER_REQUEST: usize = 250;

/// All that is to be written to one group.
pub struct Write<'a> {
    pub group: &'a GroupId,
    pub commits: Vec<(&'a TopicPartition, &'a CommittedOffset)>,
    pub removals: Vec<&'a TopicPartition>,
    pub delete_group: bool,
}

/// What the coordinator said to one [`Write`]. Only reading back shows what it did.
#[derive(Default)]
pub struct Receipt {
    partitions: PartitionResults,
    deletion: Option<Result<(), KafkaError>>,
}

type PartitionResults = HashMap<TopicPartition, Result<(), KafkaError>>;

impl Receipt {
    /// A partition that the reply left out counts as unanswered.
    pub fn for_partition(&self, tp: &TopicPartition) -> Result<(), KafkaError> {
        self.partitions
            .get(tp)
            .copied()
            .unwrap_or(Err(KafkaError::NoAnswer(None)))
    }

    pub fn for_deletion(&self) -> Result<(), KafkaError> {
        self.deletion.unwrap_or(Err(KafkaError::NotSent))
    }

    fn record<'a>(
        &mut self,
        asked: impl Iterator<Item = &'a TopicPartition>,
        reply: Result<PartitionResults, KafkaError>,
    ) {
        match reply {
            Ok(results) => self.partitions.extend(results),
            Err(error) => self
                .partitions
                .extend(asked.map(|tp| (tp.clone(), Err(error)))),
        }
    }
}

impl Client {
    /// One receipt for each write, in order. Only `admin::apply` calls this.
    pub fn write(&mut self, writes: &[Write], deadline: Deadline) -> Vec<Receipt> {
        let (mut commits, mut removals, mut deletions) = (Vec::new(), Vec::new(), Vec::new());
        for write @ &Write { group, .. } in writes {
            commits.extend(
                write
                    .commits
                    .chunks(PARTITIONS_PER_REQUEST)
                    .map(|commits| Call::new(AlterCommits { group, commits })),
            );
            removals.extend(
                write
                    .removals
                    .chunks(PARTITIONS_PER_REQUEST)
                    .map(|partitions| Call::new(DeleteCommits { group, partitions })),
            );
            deletions.extend(write.delete_group.then(|| Call::new(DeleteGroup(group))));
        }
        let calls = erased(&mut commits)
            .chain(erased(&mut removals))
            .chain(erased(&mut deletions))
            .collect();
        dispatch::run(self, "Writing", calls, deadline);

        let mut commits = commits.into_iter().map(Call::into_result);
        let mut removals = removals.into_iter().map(Call::into_result);
        let mut deletions = deletions.into_iter().map(Call::into_result);
        let receipt = |write: &Write| {
            let mut receipt = Receipt::default();
            for (chunk, reply) in write
                .commits
                .chunks(PARTITIONS_PER_REQUEST)
                .zip(&mut commits)
            {
                receipt.record(chunk.iter().map(|&(tp, _)| tp), reply);
            }
            for (chunk, reply) in write
                .removals
                .chunks(PARTITIONS_PER_REQUEST)
                .zip(&mut removals)
            {
                receipt.record(chunk.iter().copied(), reply);
            }
            receipt.deletion = write.delete_group.then(|| deletions.next()).flatten();
            receipt
        };
        writes.iter().map(receipt).collect()
    }
}

/// Trouble with the coordinator comes back on each partition, but is the whole call's to retry.
///
/// # Safety
/// `groups` are the live results of a call on one group.
unsafe fn partition_results(
    groups: &[*const rd::rd_kafka_group_result_t],
    needs: Needs,
) -> Result<PartitionResults, KafkaError> {
    // SAFETY: the results are live, as the caller promises, and their partitions are copied.
    let entries = unsafe { group_partitions(groups, needs) }?;
    let result = |(tp, entry): (_, PartitionEntry)| match needs.check(entry.code()) {
        Err(
            error @ (KafkaError::CoordinatorMoved
            | KafkaError::CoordinatorLoading
            | KafkaError::NoAnswer(_)),
        ) => Err(error),
        result => Ok((tp, result)),
    };
    entries.map(result).collect()
}

struct AlterCommits<'a> {
    group: &'a GroupId,
    commits: &'a [(&'a TopicPartition, &'a CommittedOffset)],
}

impl Request for AlterCommits<'_> {
    type Reply = PartitionResults;
    const NEEDS: Needs = Needs::READ;
    const WRITES: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Coordinator(self.group)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let name = c_string(self.group.as_str())?;
        let mut list = PartitionList::with_capacity(self.commits.len());
        self.commits
            .iter()
            .try_for_each(|(tp, commit)| list.push_commit(tp, commit))?;
        // SAFETY: the request copies the live name and list, and the call copies the one request.
        unsafe {
            let request = rd::rd_kafka_AlterConsumerGroupOffsets_new(name.as_ptr(), list.as_ptr());
            let request = Owned::new(request, rd::rd_kafka_AlterConsumerGroupOffsets_destroy);
            rd::rd_kafka_AlterConsumerGroupOffsets(
                envelope.client(),
                &mut request.as_ptr(),
                1,
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError> {
        // SAFETY: the result is live, and of this call.
        unsafe {
            partition_results(
                ffi::items(rd::rd_kafka_AlterConsumerGroupOffsets_result_groups, result),
                Self::NEEDS,
            )
        }
    }
}

struct DeleteCommits<'a> {
    group: &'a GroupId,
    partitions: &'a [&'a TopicPartition],
}

impl Request for DeleteCommits<'_> {
    type Reply = PartitionResults;
    const NEEDS: Needs = Needs::DELETE;
    const WRITES: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Coordinator(self.group)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let name = c_string(self.group.as_str())?;
        let mut list = PartitionList::with_capacity(self.partitions.len());
        self.partitions
            .iter()
            .try_for_each(|tp| list.push(tp, rd::RD_KAFKA_OFFSET_INVALID.into()))?;
        // SAFETY: the request copies the live name and list, and the call copies the one request.
        unsafe {
            let request = rd::rd_kafka_DeleteConsumerGroupOffsets_new(name.as_ptr(), list.as_ptr());
            let request = Owned::new(request, rd::rd_kafka_DeleteConsumerGroupOffsets_destroy);
            rd::rd_kafka_DeleteConsumerGroupOffsets(
                envelope.client(),
                &mut request.as_ptr(),
                1,
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError> {
        // SAFETY: the result is live, and of this call.
        unsafe {
            partition_results(
                ffi::items(
                    rd::rd_kafka_DeleteConsumerGroupOffsets_result_groups,
                    result,
                ),
                Self::NEEDS,
            )
        }
    }
}

struct DeleteGroup<'a>(&'a GroupId);

impl Request for DeleteGroup<'_> {
    type Reply = ();
    const NEEDS: Needs = Needs::DELETE;
    const WRITES: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Coordinator(self.0)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let name = c_string(self.0.as_str())?;
        // SAFETY: the request copies the live name, and the call copies the one request.
        unsafe {
            let request = Owned::new(
                rd::rd_kafka_DeleteGroup_new(name.as_ptr()),
                rd::rd_kafka_DeleteGroup_destroy,
            );
            rd::rd_kafka_DeleteGroups(
                envelope.client(),
                &mut request.as_ptr(),
                1,
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<(), KafkaError> {
        // SAFETY: the result is live, and of this call.
        unsafe {
            partition_results(
                ffi::items(rd::rd_kafka_DeleteGroups_result_groups, result),
                Self::NEEDS,
            )
        }
        .map(drop)
    }
}
