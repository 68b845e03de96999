//! Unpacks one record batch.

use std::borrow::Cow;
use std::io::Read;

use bytes::Buf;
use lz4_flex::frame::FrameDecoder;

use crate::model::cluster::error::KafkaError;

/// A producer can pack gigabytes into a batch of one megabyte, so there must be some limit.
pub const LARGEST_BATCH: usize = 256 << 20;
/// Java's producer wraps snappy blocks in the stream format of snappy-java, which begins so.
const SNAPPY_STREAM_MAGIC: &[u8] = b"\x82SNAPPY\0";
const SNAPPY_STREAM_HEADER_LENGTH: usize = 16;
/// Snappy's densest element copies 64 bytes and takes 3.
const SNAPPY_LARGEST_RATIO: usize = 22;

/// The lowest three bits of a batch's attributes name its codec.
pub fn decompress(attributes: i16, bytes: &[u8]) -> Result<Cow<'_, [u8]>, KafkaError> {
    let unpacked = match attributes & 0b111 {
        0 => return Ok(bytes.into()),
        1 => read_all(flate2::read::MultiGzDecoder::new(bytes))?,
        2 => snappy(bytes)?,
        3 => lz4(bytes)?,
        4 => read_all(zstd::Decoder::with_buffer(bytes).map_err(|_| KafkaError::CorruptBatch)?)?,
        _ => return Err(KafkaError::CorruptBatch),
    };
    Ok(unpacked.into())
}

fn read_all(decoder: impl Read) -> Result<Vec<u8>, KafkaError> {
    let mut unpacked = Vec::new();
    let mut bounded = decoder.take(LARGEST_BATCH as u64 + 1);
    bounded
        .read_to_end(&mut unpacked)
        .map_err(|_| KafkaError::CorruptBatch)?;
    if unpacked.len() > LARGEST_BATCH {
        return Err(KafkaError::BatchTooLarge);
    }
    Ok(unpacked)
}

/// Kafka 0.9 put a wrong checksum in the header of each LZ4 frame, which KIP-57 corrected.
fn lz4(bytes: &[u8]) -> Result<Vec<u8>, KafkaError> {
    const WRONG_HEADER: &[u8] = b"\x04\x22\x4d\x18\x60\x40\x1a";
    const RIGHT_HEADER: &[u8] = b"\x04\x22\x4d\x18\x60\x40\x82";
    match bytes.strip_prefix(WRONG_HEADER) {
        Some(blocks) => read_all(FrameDecoder::new(Read::chain(RIGHT_HEADER, blocks))),
        None => read_all(FrameDecoder::new(bytes)),
    }
}

fn snappy(bytes: &[u8]) -> Result<Vec<u8>, KafkaError> {
    let mut unpacked = Vec::new();
    if !bytes.starts_with(SNAPPY_STREAM_MAGIC) {
        append_snappy_block(bytes, &mut unpacked)?;
        return Ok(unpacked);
    }
    let mut blocks = bytes
        .get(SNAPPY_STREAM_HEADER_LENGTH..)
        .ok_or(KafkaError::CorruptBatch)?;
    while !blocks.is_empty() {
        let length = blocks.try_get_u32().map_err(|_| KafkaError::CorruptBatch)?;
        let block = blocks
            .split_off(..length as usize)
            .ok_or(KafkaError::CorruptBatch)?;
        append_snappy_block(block, &mut unpacked)?;
    }
    Ok(unpacked)
}

fn append_snappy_block(block: &[u8], unpacked: &mut Vec<u8>) -> Result<(), KafkaError> {
    let start = unpacked.len();
    let end = start + snap::raw::decompress_len(block).map_err(|_| KafkaError::CorruptBatch)?;
    if end > LARGEST_BATCH {
        return Err(KafkaError::BatchTooLarge);
    }
    // The length is only the block's claim, and a false one should not cost that much memory.
    if end - start > block.len() * SNAPPY_LARGEST_RATIO {
        return Err(KafkaError::CorruptBatch);
    }
    unpacked.resize(end, 0);
    let written = snap::raw::Decoder::new().decompress(block, &mut unpacked[start..]);
    written.map(drop).map_err(|_| KafkaError::CorruptBatch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snappy_block_gets_only_the_memory_that_it_could_fill() {
        let claims_255_mib = b"\x80\x80\xc0\x7f\0x";
        let mut unpacked = Vec::new();
        let result = append_snappy_block(claims_255_mib, &mut unpacked);
        assert_eq!(result, Err(KafkaError::CorruptBatch));
        assert_eq!(unpacked.capacity(), 0);

        let zeros = vec![0; 1 << 20];
        let densest = snap::raw::Encoder::new().compress_vec(&zeros).unwrap();
        assert!(zeros.len() > 21 * densest.len());
        assert!(snappy(&densest) == Ok(zeros));
    }
}
