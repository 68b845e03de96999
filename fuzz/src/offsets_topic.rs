//! The input is a record of `__consumer_offsets`: a byte for the key's length, the key and the value.

use crate::model::history::decode::{CoordinatorRecord, Key};

pub fn check(input: &[u8]) {
    let Some((&key_length, rest)) = input.split_first() else {
        return;
    };
    let Some((key, value)) = rest.split_at_checked(key_length.into()) else {
        return;
    };
    let Some(record) = decode(key, Some(value)) else {
        return;
    };
    if let CoordinatorRecord::Generation(Some(generation)) = &record {
        // A member has a time-out of four bytes, and at least one byte for each other field.
        assert!(generation.members.len() <= value.len() / 10);
    }
    assert!(decode(key, None).is_some_and(|tombstone| tombstone != record));

    // Later releases of Kafka add tagged fields at the end.
    let longer = [value, b"\x01\x09\x01x"].concat();
    assert_eq!(decode(key, Some(&longer)).as_ref(), Some(&record));

    // A value that is cut short must not pass for another record.
    for length in [value.len() / 2, value.len() - 1] {
        if let Some(of_prefix) = decode(key, Some(&value[..length])) {
            assert_eq!(of_prefix, record);
        }
    }
}

fn decode(key: &[u8], value: Option<&[u8]>) -> Option<CoordinatorRecord> {
    Key::read(key)?.entry(value).ok()
}
