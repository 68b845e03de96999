//! Reads the partitions of topics, and offsets from their leaders.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use super::api::Api;
use super::api::list_offsets::{LedPartition, ListOffsets, MaxTimestamp};
use super::api::metadata::MetadataQuery;
use super::client::Client;
use super::dispatch::{AnyBatch, Backoff, Batch, Deadline};
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::logs::{ByPartition, LogRange, Topics};
use crate::model::cluster::names::{BrokerId, Offset, Topic, TopicPartition};

const TASK: &str = "Reading log offsets";

impl Client {
    /// This never creates a topic.
    pub fn topics(&mut self, names: BTreeSet<Topic>, deadline: Deadline) -> Topics {
        let forbidden_topics = &self.dispatcher.routes.forbidden_topics;
        let (forbidden, allowed): (Vec<_>, Vec<_>) = names
            .into_iter()
            .partition(|name| forbidden_topics.contains(name));
        let mut topics = Topics::default();
        if !allowed.is_empty() {
            topics = match self.metadata(MetadataQuery::Topics(allowed.clone()), deadline) {
                Ok(metadata) => metadata.topics,
                Err(error) => Topics(allowed.into_iter().map(|name| (name, Err(error))).collect()),
            };
        }
        for name in forbidden {
            topics
                .0
                .insert(name, Err(KafkaError::TopicDenied(Operation::Describe)));
        }
        topics
    }

    pub fn log_ranges(
        &mut self,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<LogRange> {
        let range = |[start, end]: [Option<Offset>; 2]| {
            // The start is asked for first, but a retry can read it later, when it has passed that end.
            Some(LogRange {
                start: start?.min(end?),
                end: end?,
            })
        };
        self.offsets(
            topics,
            partitions,
            [ListOffsets::LogStart, ListOffsets::HighWatermark],
            range,
            deadline,
        )
    }

    /// How far a `read_committed` consumer can read.
    pub fn stable_ends(
        &mut self,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Offset> {
        self.offsets(
            topics,
            partitions,
            [ListOffsets::LastStableOffset],
            |[offset]| offset,
            deadline,
        )
    }

    /// The first offset at or after `time`, where there is one.
    pub fn offsets_at(
        &mut self,
        time: Timestamp,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Option<Offset>> {
        let times = partitions.into_iter().map(|tp| (tp, time)).collect();
        self.offsets_at_each(&times, topics, deadline)
    }

    /// The same, with a time for each partition.
    pub fn offsets_at_each(
        &mut self,
        times: &HashMap<TopicPartition, Timestamp>,
        topics: &mut Topics,
        deadline: Deadline,
    ) -> ByPartition<Option<Offset>> {
        let mut partitions: Vec<_> = times.keys().cloned().collect();
        partitions.sort();
        self.offsets(
            topics,
            partitions,
            [ListOffsets::FirstSince(times)],
            |[offset]| Some(offset),
            deadline,
        )
    }

    /// The offsets of the last `period` of each log.
    ///
    /// The period ends at the log's newest record, so that a local clock which is ahead of the
    /// broker's cannot cut it short. Before Kafka 3.0 there is only the local clock.
    pub fn last_spans(
        &mut self,
        period: Duration,
        topics: &mut Topics,
        partitions: BTreeSet<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Range<Offset>> {
        let now = Timestamp::now();
        let mut times = HashMap::new();
        for (tp, newest) in
            self.ask_leaders(TASK, MaxTimestamp, topics, partitions.clone(), deadline)
        {
            let end = newest.ok().flatten().unwrap_or(now).min(now);
            times.insert(tp, end.checked_sub(period).unwrap_or(Timestamp::MIN));
        }
        self.offsets(
            topics,
            Vec::from_iter(partitions),
            [ListOffsets::FirstSince(&times), ListOffsets::HighWatermark],
            |[start, end]| Some(start.or(end)?..end?),
            deadline,
        )
    }

    /// Asks each partition's leader once, and does not follow one that has moved.
    pub(super) fn ask_leaders<A: Api<Item = LedPartition>>(
        &mut self,
        task: &str,
        api: A,
        topics: &Topics,
        partitions: BTreeSet<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<A::Output> {
        let mut found = ByPartition::new();
        let mut asked = Vec::new();
        for tp in partitions {
            match leader_of(topics, &tp) {
                Ok(leader) => asked.push(LedPartition { tp, leader }),
                Err(error) => _ = found.insert(tp, Err(error)),
            }
        }
        let answers = self.dispatcher.call(task, api, asked.clone(), deadline);
        found.extend(asked.into_iter().map(|led| led.tp).zip(answers));
        found
    }

    /// Asks each partition's leader all the questions, and follows leaders that move.
    fn offsets<T, const N: usize>(
        &mut self,
        topics: &mut Topics,
        mut partitions: Vec<TopicPartition>,
        questions: [ListOffsets; N],
        combine: impl Fn([Option<Offset>; N]) -> Option<T>,
        deadline: Deadline,
    ) -> ByPartition<T> {
        let mut found = ByPartition::with_capacity(partitions.len());
        let mut backoff = Backoff::new();
        loop {
            let mut asked = Vec::new();
            for tp in partitions.drain(..) {
                match leader_of(topics, &tp) {
                    Ok(leader) => asked.push(LedPartition { tp, leader }),
                    Err(error) => _ = found.insert(tp, Err(error)),
                }
            }
            let mut batches = questions.map(|question| Batch::new(question, asked.clone()));
            let mut erased = batches.each_mut().map(|batch| batch as &mut dyn AnyBatch);
            self.dispatcher.run(TASK, &mut erased, deadline);
            let answers = batches.map(Batch::into_results);

            for (index, LedPartition { tp, .. }) in asked.into_iter().enumerate() {
                let answers = answers.each_ref().map(|answers| answers[index]);
                let result = match answers.iter().find_map(|answer| answer.err()) {
                    Some(error) => Err(error),
                    None => combine(answers.map(Result::unwrap_or_default))
                        .ok_or(KafkaError::LeaderMoved),
                };
                if result
                    .as_ref()
                    .is_err_and(|&error| fresh_metadata_may_cure(error))
                {
                    partitions.push(tp.clone());
                }
                found.insert(tp, result);
            }
            if partitions.is_empty() || self.reachable().is_err() || !backoff.wait(deadline) {
                return found;
            }
            self.refresh_leaders(
                topics,
                partitions.iter().map(|tp| tp.topic.clone()).collect(),
                deadline,
            );
        }
    }

    /// A topic keeps its partitions unless it is known to be gone.
    pub(super) fn refresh_leaders(
        &mut self,
        topics: &mut Topics,
        names: BTreeSet<Topic>,
        deadline: Deadline,
    ) {
        for (name, described) in self.topics(names, deadline).0 {
            if matches!(described, Ok(_) | Err(KafkaError::NoSuchTopic)) {
                topics.0.insert(name, described);
            }
        }
    }
}

pub(super) fn leader_of(topics: &Topics, tp: &TopicPartition) -> Result<BrokerId, KafkaError> {
    topics.leader(tp)?.ok_or(KafkaError::NoLeader)
}

/// After a storage error, the controller moves the partition to another replica if there is one.
pub(super) fn fresh_metadata_may_cure(error: KafkaError) -> bool {
    error.is_absence()
        || matches!(
            error,
            KafkaError::LeaderMoved | KafkaError::BrokerGone(_) | KafkaError::StorageFailed
        )
}
