//! Ties a committed offset to a record, which keeps its identity in a log with other offsets.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use openssl::sha::Sha256;

use crate::model::record::Record;

/// Where a committed offset lies among the records that a `read_committed` consumer gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The first record that the group has not consumed.
    Next(Fingerprint),
    /// The last record of a partition on which the group is caught up.
    Last(Fingerprint),
    /// The first record of a log that starts above the offset. A copy must have it, and may have
    /// kept more, so only the copy's log start is sure to skip nothing.
    First(Fingerprint),
    /// The log has no committed record, so whatever a copy has is unread.
    LogStart,
    /// The offset is -1 or beyond the log end, or its record has no timestamp to seek by.
    None,
    /// The text says why the records could not be read.
    Unreadable(String),
}

impl Anchor {
    pub fn next(record: &Record) -> Self {
        Fingerprint::of(record).map_or(Self::None, Self::Next)
    }

    pub fn last(record: &Record) -> Self {
        Fingerprint::of(record).map_or(Self::None, Self::Last)
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        match *self {
            Self::Next(fingerprint) | Self::Last(fingerprint) | Self::First(fingerprint) => {
                Some(fingerprint)
            }
            Self::LogStart | Self::None | Self::Unreadable(_) => None,
        }
    }
}

/// What identifies a record in any copy of its partition. Fingerprints sort by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    pub time: Timestamp,
    pub hash: RecordHash,
}

impl Fingerprint {
    pub fn of(record: &Record) -> Option<Self> {
        Some(Self {
            time: record.metadata.time?,
            hash: RecordHash::of(record),
        })
    }
}

/// The first half of the SHA-256 of a record's key and value. Backups store it, so it cannot change.
///
/// Headers are left out, because some replicators add their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordHash(u128);

impl RecordHash {
    pub const MIN: Self = Self(0);

    fn of(record: &Record) -> Self {
        let mut hasher = Sha256::new();
        for field in [record.key, record.value] {
            // As in Kafka's protocol, a length of -1 tells null from empty.
            let length = field.map_or(-1, |bytes| bytes.len() as i32);
            hasher.update(&length.to_be_bytes());
            hasher.update(field.unwrap_or_default());
        }
        let digest = hasher.finish();
        let half = digest.first_chunk().expect("a digest has 32 bytes");
        Self(u128::from_be_bytes(*half))
    }
}

impl fmt::Display for RecordHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl FromStr for RecordHash {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match u128::from_str_radix(text, 16) {
            Ok(number) if text.len() == 32 && !text.starts_with('+') => Ok(Self(number)),
            _ => Err(format!("'{text}' is not a hash of 32 hexadecimal digits")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::names::Offset;
    use crate::model::record::RecordMetadata;

    fn hash(key: Option<&[u8]>, value: Option<&[u8]>) -> String {
        let record = Record {
            metadata: RecordMetadata {
                offset: Offset(0),
                time: None,
            },
            key,
            value,
            headers: &Vec::new,
        };
        RecordHash::of(&record).to_string()
    }

    #[test]
    fn the_hash_is_the_documented_one() {
        // printf '\0\0\0\1k\0\0\0\1v' | sha256sum
        assert_eq!(
            hash(Some(b"k"), Some(b"v")),
            "5e4df0632cddbef333f4e40c3250f9dd"
        );
        // printf '\377\377\377\377\0\0\0\0' | sha256sum
        assert_eq!(hash(None, Some(b"")), "72a4fa3544e43a836ffcb268ce06ccdb");
    }
}
