//! Kafka's record batch format, read one batch at a time and without copying.
//!
//! The decoder of `kafka-protocol` would copy every record, keep only one of the headers that
//! share a name, and refuse the formats from before Kafka 0.11, which old log segments still hold.

use bytes::Buf;
use jiff::Timestamp;

use super::compression::decompress;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::Offset;
use crate::model::record::{Header, Record, RecordMetadata};

const LOG_APPEND_TIME: i16 = 1 << 3;
const TRANSACTIONAL: i16 = 1 << 4;
const CONTROL: i16 = 1 << 5;
const NO_TIMESTAMP: i64 = -1;

pub struct RecordBatch<'a> {
    /// Compaction may have removed the record that had this offset.
    pub last_offset: Offset,
    /// This is set for the batches and markers of a transaction.
    pub transactional_producer: Option<i64>,
    attributes: i16,
    /// With LogAppendTime, this is the time of every record.
    max_timestamp: i64,
    records: Records<'a>,
}

enum Records<'a> {
    /// Magic 2, since Kafka 0.11.
    Current {
        base_offset: i64,
        base_timestamp: i64,
        count: i32,
        bytes: &'a [u8],
    },
    /// Magic 0 or 1: one message, or a compressed set of them in its value.
    Legacy(Message<'a>),
}

#[derive(Clone, Copy)]
struct Message<'a> {
    offset: i64,
    attributes: i16,
    timestamp: i64,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
}

/// Anything that does not fit the format.
struct Corrupt;

impl From<bytes::TryGetError> for Corrupt {
    fn from(_: bytes::TryGetError) -> Self {
        Self
    }
}

impl From<Corrupt> for KafkaError {
    fn from(_: Corrupt) -> Self {
        Self::CorruptBatch
    }
}

impl<'a> RecordBatch<'a> {
    /// Takes the first batch off `bytes`. Returns `None` if no whole batch is left, since a Fetch
    /// response is cut at a number of bytes.
    pub fn split_off(bytes: &mut &'a [u8]) -> Result<Option<Self>, KafkaError> {
        match split_off_entry(bytes) {
            Some((offset, entry)) => Ok(Some(Self::parse(offset, entry)?)),
            None => Ok(None),
        }
    }

    fn parse(offset: i64, mut entry: &'a [u8]) -> Result<Self, Corrupt> {
        // Every format has its magic byte in the same place.
        if entry.get(4) != Some(&2) {
            let message = Message::parse(offset, entry)?;
            return Ok(Self {
                last_offset: Offset(offset),
                transactional_producer: None,
                attributes: message.attributes,
                max_timestamp: message.timestamp,
                records: Records::Legacy(message),
            });
        }
        let _leader_epoch_magic_and_crc = take(&mut entry, 9)?;
        let attributes = entry.try_get_i16()?;
        let last_offset_delta = entry.try_get_i32()?;
        let base_timestamp = entry.try_get_i64()?;
        let max_timestamp = entry.try_get_i64()?;
        let producer_id = entry.try_get_i64()?;
        let _producer_epoch_and_sequence = take(&mut entry, 6)?;
        let count = entry.try_get_i32()?;
        Ok(Self {
            last_offset: Offset(offset.saturating_add(last_offset_delta.into())),
            transactional_producer: if attributes & TRANSACTIONAL == 0 {
                None
            } else {
                Some(producer_id)
            },
            attributes,
            max_timestamp,
            records: Records::Current {
                base_offset: offset,
                base_timestamp,
                count,
                bytes: entry,
            },
        })
    }

    /// Whether this batch holds a transaction's commit or abort marker, and no data.
    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }

    /// Shows `visit` each record, for as long as it returns true.
    pub fn for_each(&self, visit: &mut impl FnMut(&Record) -> bool) -> Result<(), KafkaError> {
        match self.records {
            Records::Current {
                base_offset,
                base_timestamp,
                count,
                bytes,
            } => {
                let unpacked = decompress(self.attributes, bytes)?;
                let mut rest = &*unpacked;
                for _ in 0..count {
                    let mut fields = varint_bytes(&mut rest)?.ok_or(Corrupt)?;
                    let _attributes = take(&mut fields, 1)?;
                    let timestamp = base_timestamp.wrapping_add(varint(&mut fields)?);
                    let offset = base_offset.saturating_add(varint(&mut fields)?);
                    let record = Record {
                        metadata: self.metadata(offset, timestamp),
                        key: varint_bytes(&mut fields)?,
                        value: varint_bytes(&mut fields)?,
                        headers: &|| headers(fields),
                    };
                    if !visit(&record) {
                        break;
                    }
                }
                Ok(())
            }
            Records::Legacy(message) => self.for_each_legacy(message, visit),
        }
    }

    fn for_each_legacy(
        &self,
        outer: Message,
        visit: &mut impl FnMut(&Record) -> bool,
    ) -> Result<(), KafkaError> {
        let unpacked = decompress(outer.attributes, outer.value.unwrap_or_default())?;
        let mut messages = Vec::new();
        if outer.attributes & 0b111 == 0 {
            messages.push(outer);
        } else {
            let mut rest = &*unpacked;
            while let Some((offset, entry)) = split_off_entry(&mut rest) {
                messages.push(Message::parse(offset, entry)?);
            }
        }
        // Inner offsets may be relative, but the outer one is always that of the last message.
        let base = outer
            .offset
            .saturating_sub(messages.last().map_or(0, |last| last.offset));
        for message in messages {
            let record = Record {
                metadata: self.metadata(base.saturating_add(message.offset), message.timestamp),
                key: message.key,
                value: message.value,
                headers: &Vec::new,
            };
            if !visit(&record) {
                break;
            }
        }
        Ok(())
    }

    fn metadata(&self, offset: i64, create_time: i64) -> RecordMetadata {
        let time = if self.attributes & LOG_APPEND_TIME == 0 {
            create_time
        } else {
            self.max_timestamp
        };
        RecordMetadata {
            offset: Offset(offset),
            time: if time < 0 {
                None
            } else {
                Timestamp::from_millisecond(time).ok()
            },
        }
    }
}

impl<'a> Message<'a> {
    fn parse(offset: i64, mut entry: &'a [u8]) -> Result<Self, Corrupt> {
        let _crc = take(&mut entry, 4)?;
        let magic = entry.try_get_u8()?;
        let attributes = (entry.try_get_u8()? & 0b1111).into();
        let timestamp = match magic {
            0 => NO_TIMESTAMP,
            1 => entry.try_get_i64()?,
            _ => return Err(Corrupt),
        };
        let key_length = entry.try_get_i32()?;
        let key = nullable(&mut entry, key_length.into())?;
        let value_length = entry.try_get_i32()?;
        let value = nullable(&mut entry, value_length.into())?;
        Ok(Self {
            offset,
            attributes,
            timestamp,
            key,
            value,
        })
    }
}

/// In every format, a log is a series of entries that begin with an offset and a length.
fn split_off_entry<'a>(bytes: &mut &'a [u8]) -> Option<(i64, &'a [u8])> {
    let offset = bytes.try_get_i64().ok()?;
    let length = bytes.try_get_u32().ok()?;
    Some((offset, bytes.split_off(..length as usize)?))
}

/// The broker has checked the lengths of the headers, but not that their names are UTF-8.
fn headers(mut fields: &[u8]) -> Vec<Header> {
    let count = varint(&mut fields).unwrap_or(0);
    let mut next = || {
        Some(Header {
            name: String::from_utf8_lossy(varint_bytes(&mut fields).ok()??).into(),
            value: varint_bytes(&mut fields).ok()?.map(<[u8]>::to_vec),
        })
    };
    (0..count).map_while(|_| next()).collect()
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], Corrupt> {
    bytes.split_off(..length).ok_or(Corrupt)
}

/// A negative length stands for null, which Kafka tells from empty.
fn nullable<'a>(bytes: &mut &'a [u8], length: i64) -> Result<Option<&'a [u8]>, Corrupt> {
    match usize::try_from(length) {
        Ok(length) => take(bytes, length).map(Some),
        Err(_) => Ok(None),
    }
}

fn varint_bytes<'a>(bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Corrupt> {
    let length = varint(bytes)?;
    nullable(bytes, length)
}

/// Records use zigzag varints, as Protocol Buffers does for signed numbers.
fn varint(bytes: &mut &[u8]) -> Result<i64, Corrupt> {
    let mut zigzag = 0_u64;
    for shift in (0..64).step_by(7) {
        let byte = bytes.try_get_u8()?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    Err(Corrupt)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;
    use crate::model::testing::seeded;

    /// One batch of two records, in each way that a producer may pack it.
    const PACKED: [&[u8]; 6] = [
        include_bytes!("../../../fuzz/seeds/record_batch/plain"),
        include_bytes!("../../../fuzz/seeds/record_batch/gzip"),
        include_bytes!("../../../fuzz/seeds/record_batch/snappy"),
        include_bytes!("../../../fuzz/seeds/record_batch/snappy-java"),
        include_bytes!("../../../fuzz/seeds/record_batch/lz4"),
        include_bytes!("../../../fuzz/seeds/record_batch/zstd"),
    ];
    /// A plain message of magic 0, and then a compressed set of two of magic 1.
    const LEGACY: &[u8] = include_bytes!("../../../fuzz/seeds/record_batch/magic-0-and-1");

    /// Returns each record as its offset, its value and the number of its headers.
    fn read(mut bytes: &[u8]) -> Result<Vec<String>, KafkaError> {
        let mut records = Vec::new();
        while let Some(batch) = RecordBatch::split_off(&mut bytes)? {
            batch.for_each(&mut |record| {
                let value = String::from_utf8_lossy(record.value.unwrap_or_default());
                let header_count = (record.headers)().len();
                records.push(format!("{} {value} {header_count}", record.metadata.offset));
                true
            })?;
        }
        Ok(records)
    }

    #[test]
    fn every_codec_and_format_is_read() {
        for bytes in PACKED {
            assert_eq!(read(bytes).unwrap(), ["5 vvvvvvvv 1", "6 vvvvvvvv 1"]);
        }
        assert_eq!(read(LEGACY).unwrap(), ["0 v 0", "1 v 0", "2 w 0"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damage_in_any_codec_or_format_is_refused_or_adds_no_records(
            whole in select([&PACKED[..], &[LEGACY]].concat()),
            damage in vec(any::<(Index, u8)>(), 1..4),
        ) {
            let mut bytes = whole.to_vec();
            for (index, byte) in damage {
                *index.get_mut(&mut bytes) = byte;
            }
            match read(&bytes) {
                Ok(records) => prop_assert!(records.len() <= read(whole).unwrap().len()),
                Err(error) => prop_assert!(matches!(error, KafkaError::CorruptBatch | KafkaError::BatchTooLarge)),
            }
        }
    }
}
