//! A group's next records, and the keys that are common on a partition.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::TopicPartition;
use crate::model::record::RecordCopy;

/// The next records of one group.
pub struct Peek {
    pub records: BTreeMap<TopicPartition, Vec<RecordCopy>>,
    /// The partitions on which an open transaction holds back further records.
    pub held_back: Vec<TopicPartition>,
    pub unreadable: BTreeMap<TopicPartition, KafkaError>,
}

/// Reads the id in Confluent's wire format: a zero byte, then a positive 32-bit id, then the data.
pub fn schema_id(bytes: &[u8]) -> Option<i32> {
    let [0, a, b, c, d, ..] = *bytes else {
        return None;
    };
    Some(i32::from_be_bytes([a, b, c, d])).filter(|&id| id > 0)
}

#[derive(Default)]
pub struct KeyCounts(BTreeMap<Option<Vec<u8>>, usize>);

pub struct KeyCount<'a> {
    pub key: Option<&'a [u8]>,
    pub records: usize,
}

impl KeyCounts {
    pub fn add(&mut self, key: Option<&[u8]>) {
        *self.0.entry(key.map(<[u8]>::to_vec)).or_default() += 1;
    }

    pub fn records(&self) -> usize {
        self.0.values().sum()
    }

    /// Returns the commonest key first.
    pub fn ranked(&self) -> Vec<KeyCount<'_>> {
        let mut ranked: Vec<_> = self
            .0
            .iter()
            .map(|(key, &records)| KeyCount {
                key: key.as_deref(),
                records,
            })
            .collect();
        ranked.sort_by_key(|count| Reverse(count.records));
        ranked
    }
}
