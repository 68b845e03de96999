//! The input is the assignment of a classic group's member.

use bytes::Bytes;

use crate::kcg::assignment::decode;
use crate::model::cluster::names::TopicPartition;

pub fn check(input: &[u8]) {
    let Some(partitions) = decode(Bytes::copy_from_slice(input)) else {
        return;
    };
    assert!(partitions.len() <= input.len() / 4);
    assert!(partitions.is_sorted_by(|a, b| a < b));
    assert!(partitions.iter().all(|tp| tp.partition >= 0));
    assert_eq!(decode(encode(&partitions)).as_ref(), Some(&partitions));

    // Input that is cut short must not pass for a smaller assignment.
    for length in [input.len() / 2, input.len().saturating_sub(1)] {
        if length > 0
            && let Some(of_prefix) = decode(Bytes::copy_from_slice(&input[..length]))
        {
            assert_eq!(of_prefix, partitions);
        }
    }
}

/// Writes version 0 with one entry for each partition, last first, and no user data.
fn encode(partitions: &[TopicPartition]) -> Bytes {
    let mut bytes = vec![0, 0];
    bytes.extend((partitions.len() as i32).to_be_bytes());
    for tp in partitions.iter().rev() {
        bytes.extend((tp.topic.as_str().len() as i16).to_be_bytes());
        bytes.extend(tp.topic.as_str().bytes());
        bytes.extend(1_i32.to_be_bytes());
        bytes.extend(tp.partition.to_be_bytes());
    }
    bytes.extend((-1_i32).to_be_bytes());
    bytes.into()
}
