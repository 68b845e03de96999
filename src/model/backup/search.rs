//! Looks for saved records in one partition.
//!
//! ListOffsets gives the first offset stamped at or after a time. Timestamps can repeat and go
//! backwards, so that is only a place before which the record cannot be, and the search reads on from
//! there. One pass serves every group: it seeks to the earliest record that is still wanted, reads
//! for as long as that keeps finding some, and seeks again.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::anchor::{Fingerprint, RecordHash};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::record::{Next, Record};

/// Reading this many bytes costs about as much as another seek.
const BYTES_WORTH_A_SEEK: usize = 64 << 10;
/// About what a record takes in a batch besides its key and value.
const RECORD_OVERHEAD: usize = 16;

pub type Searches = HashMap<TopicPartition, Search>;

#[derive(Debug)]
pub struct Search {
    wanted: BTreeSet<Fingerprint>,
    /// Of identical records this holds the first, so that a restore may replay but does not skip.
    found: HashMap<Fingerprint, Offset>,
    /// No wanted record lies before this offset.
    position: Offset,
    /// How many bytes to read without a find before seeking again.
    patience: usize,
    bytes_since_find: usize,
    /// It is set once nothing more can be found, to the error if the rest of the log is unread.
    ended: Option<Result<(), KafkaError>>,
}

impl Search {
    pub fn new(wanted: BTreeSet<Fingerprint>) -> Self {
        Self {
            wanted,
            found: HashMap::new(),
            position: Offset(0),
            patience: BYTES_WORTH_A_SEEK,
            bytes_since_find: 0,
            ended: None,
        }
    }

    /// Returns the time to seek to next, or `None` if the search is over.
    pub fn next_time(&self) -> Option<Timestamp> {
        match self.ended {
            Some(_) => None,
            None => Some(self.wanted.first()?.time),
        }
    }

    /// Takes the first offset at or after [`Self::next_time`], and returns where to read from.
    pub fn resume(&mut self, sought: Offset) -> Offset {
        if sought > self.position {
            self.position = sought;
            self.patience = BYTES_WORTH_A_SEEK;
        } else {
            // A record with a later timestamp lies behind the search, so seeking does not help here.
            self.patience = self.patience.saturating_mul(4);
        }
        self.bytes_since_find = 0;
        self.position
    }

    pub fn visit(&mut self, record: &Record) -> Next {
        self.position = Offset(record.metadata.offset.0 + 1);
        if self.wants_time_of(record)
            && let Some(fingerprint) = Fingerprint::of(record)
            && self.wanted.remove(&fingerprint)
        {
            self.found.insert(fingerprint, record.metadata.offset);
            self.bytes_since_find = 0;
        } else {
            let length = |field: Option<&[u8]>| field.map_or(0, <[u8]>::len);
            self.bytes_since_find += RECORD_OVERHEAD + length(record.key) + length(record.value);
        }
        if self.wanted.is_empty() || self.wants_to_seek() {
            Next::Done
        } else {
            Next::Record
        }
    }

    /// This saves hashing most of the records that are read.
    fn wants_time_of(&self, record: &Record) -> bool {
        let Some(time) = record.metadata.time else {
            return false;
        };
        let hash = RecordHash::MIN;
        let mut from_then = self.wanted.range(Fingerprint { time, hash }..);
        from_then.next().is_some_and(|wanted| wanted.time == time)
    }

    /// Whether the last read was given up for a seek, and not ended by the log's end.
    pub fn wants_to_seek(&self) -> bool {
        self.bytes_since_find > self.patience
    }

    pub fn end(&mut self, how: Result<(), KafkaError>) {
        self.ended = Some(how);
    }

    /// Returns `None` if the log does not hold the record.
    pub fn offset_of(&self, fingerprint: Fingerprint) -> Result<Option<Offset>, KafkaError> {
        match (self.found.get(&fingerprint), self.ended) {
            (Some(&offset), _) => Ok(Some(offset)),
            (None, Some(Err(error))) => Err(error),
            (None, _) => Ok(None),
        }
    }
}
