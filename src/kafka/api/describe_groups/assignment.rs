//! The partitions that a classic group's leader gave to one member.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::ConsumerProtocolAssignment;
use kafka_protocol::protocol::Decodable;

use crate::model::cluster::names::{Topic, TopicPartition};

/// The group's leader chooses these bytes and the broker does not check them, so they can be anything.
pub fn decode(mut bytes: Bytes) -> Option<Vec<TopicPartition>> {
    let mut partitions = Vec::new();
    // A member has no assignment yet while its group rebalances.
    if bytes.is_empty() {
        return Some(partitions);
    }
    // Every version begins with the fields of version 0.
    u16::try_from(bytes.try_get_i16().ok()?).ok()?;
    for assigned in ConsumerProtocolAssignment::decode(&mut bytes, 0)
        .ok()?
        .assigned_partitions
    {
        let topic: Topic = assigned.topic.parse().ok()?;
        if assigned.partitions.iter().any(|&partition| partition < 0) {
            return None;
        }
        partitions.extend(
            assigned
                .partitions
                .iter()
                .map(|&partition| topic.partition(partition)),
        );
    }
    partitions.sort();
    partitions.dedup();
    Some(partitions)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kafka_protocol::messages::TopicName;
    use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition as Assigned;
    use kafka_protocol::protocol::Encodable;
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::{seeded, tp};

    #[test]
    fn an_assignment_is_read_whole_or_not_at_all() {
        let of_t = |version: &[u8], partitions: &[u8]| {
            let count = [0, 0, 0, partitions.len() as u8 / 4];
            [
                version,
                b"\0\0\0\x01\0\x01t",
                &count,
                partitions,
                b"\xff\xff\xff\xff",
            ]
            .concat()
        };
        let cases = [
            (Vec::new(), Some(vec![])),
            (
                of_t(b"\0\0", b"\0\0\0\x02\0\0\0\x01\0\0\0\x02"),
                Some(vec![tp("t", 1), tp("t", 2)]),
            ),
            (of_t(b"\0\x63", b"\0\0\0\x02"), Some(vec![tp("t", 2)])),
            (of_t(b"\xff\xff", b"\0\0\0\x02"), None),
            (of_t(b"\0\0", b"\xff\xff\xff\xff"), None),
            (vec![1], None),
            (b"\0\0\x7f\xff\xff\xff".to_vec(), None),
        ];
        for (bytes, expected) in cases {
            assert_eq!(decode(bytes.clone().into()), expected, "{bytes:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_assignment_reads_back_whole_and_no_part_of_it_does(
            given in prop::collection::vec(("[ab]", prop::collection::vec(0..4, 0..4)), 0..4),
            version in 0..=3_i16,
        ) {
            let mut expected = BTreeSet::new();
            let mut message = ConsumerProtocolAssignment::default();
            for (topic, partitions) in given {
                expected.extend(partitions.iter().map(|&partition| tp(&topic, partition)));
                let assigned = Assigned::default().with_topic(TopicName(topic.into()));
                message.assigned_partitions.push(assigned.with_partitions(partitions));
            }
            let mut bytes = version.to_be_bytes().to_vec();
            message.encode(&mut bytes, version).unwrap();
            let bytes = Bytes::from(bytes);
            for length in 1..bytes.len() {
                prop_assert_eq!(decode(bytes.slice(..length)), None);
            }
            prop_assert_eq!(decode(bytes), Some(expected.into_iter().collect()));
        }

        #[test]
        fn any_bytes_give_sorted_partitions_or_none(bytes in prop::collection::vec(prop_oneof![0_u8..3, any::<u8>()], 0..40)) {
            prop_assert!(decode(bytes.into()).is_none_or(|partitions| partitions.is_sorted()));
        }
    }
}
