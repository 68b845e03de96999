//! What the brokers hold: the partitions of topics, and where each log starts and ends.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, Offset, Topic, TopicPartition};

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

/// Kafka gives a topic a new id each time it is created, so the id tells a recreated topic from the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopicId([u8; 16]);

impl TopicId {
    /// Returns `None` for the zero id, which stands for a broker that has no topic ids (before Kafka 2.8).
    pub fn new(bytes: [u8; 16]) -> Option<Self> {
        if bytes == [0; 16] {
            None
        } else {
            Some(Self(bytes))
        }
    }
}

/// Kafka's tools show a topic id in URL-safe base64 without padding.
impl fmt::Display for TopicId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for TopicId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || format!("'{text}' is not a topic id");
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| invalid())?;
        Self::new(bytes.try_into().map_err(|_| invalid())?).ok_or_else(invalid)
    }
}

/// What a Metadata response says about one topic.
#[derive(Clone, Debug, Default)]
pub struct TopicMetadata {
    pub id: Option<TopicId>,
    pub leaders: Leaders,
}

/// The topics that were asked about.
#[derive(Clone, Debug, Default)]
pub struct Topics(pub BTreeMap<Topic, Result<TopicMetadata, KafkaError>>);

impl Topics {
    fn metadata(&self, topic: &Topic) -> Result<&TopicMetadata, KafkaError> {
        self.0
            .get(topic)
            .ok_or(KafkaError::NoSuchTopic)?
            .as_ref()
            .map_err(|&error| error)
    }

    fn leaders(&self, topic: &Topic) -> Result<&Leaders, KafkaError> {
        Ok(&self.metadata(topic)?.leaders)
    }

    /// Returns `None` if the topic could not be described, or if the brokers have no topic ids.
    pub fn id(&self, topic: &Topic) -> Option<TopicId> {
        self.metadata(topic).ok()?.id
    }

    pub fn partitions(
        &self,
        topic: &Topic,
    ) -> Result<impl Iterator<Item = TopicPartition> + use<>, KafkaError> {
        let count = self.leaders(topic)?.len() as i32;
        let topic = topic.clone();
        Ok((0..count).map(move |partition| topic.partition(partition)))
    }

    /// Returns an error unless the partition exists, and `None` if it exists without a leader.
    pub fn leader(&self, tp: &TopicPartition) -> Result<Option<BrokerId>, KafkaError> {
        self.leaders(&tp.topic)?
            .get(tp.partition as usize)
            .copied()
            .ok_or(KafkaError::NoSuchPartition)
    }
}

pub type ByPartition<T> = HashMap<TopicPartition, Result<T, KafkaError>>;

#[derive(Clone, Debug, Default)]
pub struct Logs {
    pub topics: Topics,
    pub ranges: ByPartition<LogRange>,
}

impl Logs {
    pub fn range(&self, tp: &TopicPartition) -> Result<LogRange, KafkaError> {
        match self.ranges.get(tp) {
            Some(&range) => range,
            None => self.topics.leader(tp).and(Err(KafkaError::NoAnswer(None))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topic_ids_are_written_as_kafka_writes_them() {
        // The first is Kafka's `Uuid.METADATA_TOPIC_ID`, and the second needs the URL-safe alphabet.
        for (number, text) in [
            (1, "AAAAAAAAAAAAAAAAAAAAAQ"),
            (u128::MAX, "_____________________w"),
        ] {
            let id = TopicId::new(number.to_be_bytes()).unwrap();
            assert_eq!(id.to_string(), text);
            assert_eq!(text.parse(), Ok(id));
        }
        assert_eq!(TopicId::new([0; 16]), None);
        assert!("AAAA".parse::<TopicId>().is_err());
    }
}
