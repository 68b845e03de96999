//! Records, and the stretches of a log in which to look for them.

pub mod peek;
pub mod reconcile;

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;

use crate::model::cluster::names::{Offset, TopicPartition};

/// The offsets to read on each partition.
pub type Spans = BTreeMap<TopicPartition, Range<Offset>>;

/// A record while it is being read.
pub struct Record<'a> {
    pub metadata: RecordMetadata,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// Headers are parsed on demand, because that costs more than the rest and only `peek` needs them.
    pub headers: &'a dyn Fn() -> Vec<Header>,
}

/// A record's offset and timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordMetadata {
    pub offset: Offset,
    pub time: Option<Timestamp>,
}

pub struct Header {
    pub name: String,
    pub value: Option<Vec<u8>>,
}

/// A record that owns its bytes.
pub struct RecordCopy {
    pub metadata: RecordMetadata,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

impl Record<'_> {
    pub fn copy(&self) -> RecordCopy {
        RecordCopy {
            metadata: self.metadata,
            key: self.key.map(<[u8]>::to_vec),
            value: self.value.map(<[u8]>::to_vec),
            headers: (self.headers)(),
        }
    }
}

/// What a reader wants of a partition after one of its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Record,
    SkipTo(Offset),
    Done,
}
