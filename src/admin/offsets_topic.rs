//! Finds and reads the partitions of `__consumer_offsets` in which groups are kept.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::Admin;
use crate::kafka::{Client, Deadline, Isolation, ReadTimeout, Unfinished};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, Topics};
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use crate::model::record::{Next, Record, Spans};

pub(super) struct OffsetsTopic {
    name: Topic,
    partition_count: usize,
    /// It describes this topic alone.
    pub metadata: Topics,
}

impl OffsetsTopic {
    pub fn describe(client: &mut Client, deadline: Deadline) -> Result<Self, KafkaError> {
        let name = Topic::from(Topic::OFFSETS);
        let metadata = client.topics([name.clone()].into(), deadline);
        let partition_count = metadata.partitions(&name)?.count();
        if partition_count == 0 {
            return Err(KafkaError::NoSuchTopic);
        }
        Ok(Self {
            name,
            partition_count,
            metadata,
        })
    }

    pub fn partition_of(&self, group: &GroupId) -> TopicPartition {
        let index = group.offsets_partition(self.partition_count);
        self.name.partition(index as i32)
    }

    fn spans(
        &mut self,
        client: &mut Client,
        partitions: BTreeSet<TopicPartition>,
        start: ScanStart,
        deadline: Deadline,
    ) -> ByPartition<Range<Offset>> {
        let ends = match start {
            ScanStart::Last(period) => {
                return client.last_spans(period, &mut self.metadata, partitions, deadline);
            }
            ScanStart::Resume(ends) => ends,
        };
        let mut spans = ByPartition::new();
        for (tp, log) in client.log_ranges(&mut self.metadata, Vec::from_iter(partitions), deadline)
        {
            let span = match log {
                Ok(log) => Ok(ends.insert(tp.clone(), log.end).unwrap_or(log.end)..log.end),
                Err(error) => Err(error),
            };
            spans.insert(tp, span);
        }
        spans
    }
}

/// Where a scan begins in each partition.
pub(super) enum ScanStart<'a> {
    /// The scan begins this long before the newest record.
    Last(Duration),
    /// The scan begins where an earlier one ended, or else at the log end, and notes its own end.
    Resume(&'a mut ScanEnds),
}

pub(super) type ScanEnds = HashMap<TopicPartition, Offset>;

impl Admin {
    /// Shows `visit` the records of each partition that holds one of the groups. Returns, for each
    /// group in order, whether its partition was read to the end.
    ///
    /// A commit in an open or aborted transaction is a use of its group too, and an open
    /// transaction must not hide what other groups did after it, so the read is uncommitted.
    pub(super) fn scan_offsets_topic(
        &mut self,
        groups: &[&GroupId],
        start: ScanStart,
        timeout: ReadTimeout,
        mut visit: impl FnMut(&Record),
    ) -> Result<Vec<Result<(), KafkaError>>> {
        let deadline = timeout.deadline();
        let client = self.client(self.deadline())?;
        let mut topic = match OffsetsTopic::describe(client, deadline) {
            Ok(topic) => topic,
            Err(error) => return Ok(vec![Err(error); groups.len()]),
        };
        let homes: Vec<_> = groups.iter().map(|id| topic.partition_of(id)).collect();
        let partitions = BTreeSet::from_iter(homes.iter().cloned());

        let mut spans = Spans::new();
        let mut unread = Unfinished::new();
        for (tp, span) in topic.spans(client, partitions, start, deadline) {
            match span {
                Ok(span) => _ = spans.insert(tp, span),
                Err(error) => _ = unread.insert(tp, error),
            }
        }
        unread.extend(client.read_records(
            &mut topic.metadata,
            &spans,
            Isolation::ReadUncommitted,
            timeout,
            |_, record| {
                visit(record);
                Next::Record
            },
        ));
        let outcome = |tp| unread.get(tp).map_or(Ok(()), |&error| Err(error));
        Ok(homes.iter().map(outcome).collect())
    }
}
