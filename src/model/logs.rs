//! What the brokers hold: the partitions of topics, and where each log starts and ends.

use std::collections::{BTreeMap, HashMap};

use super::fault::Fault;
use super::names::{BrokerId, Offset, Topic, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogRange {
    pub start: Offset,
    /// The high watermark.
    pub end: Offset,
}

impl LogRange {
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn contains(self, offset: Offset) -> bool {
        (self.start..=self.end).contains(&offset)
    }
}

/// The leader of each partition of a topic, by partition number.
pub type Leaders = Vec<Option<BrokerId>>;

/// The topics that were asked about.
#[derive(Clone, Debug, Default)]
pub struct Topics(pub BTreeMap<Topic, Result<Leaders, Fault>>);

impl Topics {
    fn leaders(&self, topic: &Topic) -> Result<&Leaders, Fault> {
        self.0.get(topic).ok_or(Fault::NoSuchTopic)?.as_ref().map_err(|&fault| fault)
    }

    pub fn partitions(&self, topic: &Topic) -> Result<impl Iterator<Item = TopicPartition> + use<>, Fault> {
        let (count, topic) = (self.leaders(topic)?.len() as i32, topic.clone());
        Ok((0..count).map(move |partition| topic.partition(partition)))
    }

    /// An error unless the partition exists.
    pub fn leader(&self, at: &TopicPartition) -> Result<Option<BrokerId>, Fault> {
        self.leaders(&at.topic)?.get(at.partition as usize).copied().ok_or(Fault::NoSuchPartition)
    }
}

pub type ByPartition<T> = HashMap<TopicPartition, Result<T, Fault>>;

#[derive(Clone, Debug, Default)]
pub struct Logs {
    pub topics: Topics,
    pub ranges: ByPartition<LogRange>,
}

impl Logs {
    pub fn range(&self, at: &TopicPartition) -> Result<LogRange, Fault> {
        match self.ranges.get(at) {
            Some(&range) => range,
            None => self.topics.leader(at).and(Err(Fault::NoAnswer(None))),
        }
    }
}
