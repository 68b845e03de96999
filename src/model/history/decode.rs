//! The records of `__consumer_offsets`, as the schemas in Kafka's group coordinator lay them out.

use std::time::Duration;

use bytes::{Buf, TryGetError};

use super::MemberMetadata;
use crate::model::cluster::names::{Offset, Topic, TopicPartition};
use crate::model::group::GroupType;

/// What one record says of its group. `None` inside is a tombstone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CoordinatorRecord {
    OffsetCommit(TopicPartition, Option<Committed>),
    /// Kafka's GroupMetadata record, which classic groups have.
    Generation(Option<Generation>),
    /// Kafka's ConsumerGroupMetadata record, or its like for a streams or share group.
    Epoch(GroupType, Option<i32>),
    /// Kafka's ConsumerGroupMemberMetadata record or its like, with the member's id.
    Member(GroupType, String, Option<MemberMetadata>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Committed {
    pub offset: Offset,
    /// Most consumers commit a leader epoch, and tools that move offsets do not.
    pub has_leader_epoch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    pub number: i32,
    pub members: Vec<MemberMetadata>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

impl From<TryGetError> for Malformed {
    fn from(_: TryGetError) -> Self {
        Self
    }
}

#[derive(Clone, Copy)]
enum Kind {
    OffsetCommit,
    Generation,
    Epoch(GroupType),
    Member(GroupType),
}

/// A key that has been read as far as its group, which for most records is all that matters.
pub struct Key<'a> {
    pub group: &'a str,
    kind: Kind,
    rest: Fields<'a>,
}

impl<'a> Key<'a> {
    /// Returns `None` for the types of record that kcg has no use for.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = Fields {
            bytes,
            compact: false,
        };
        let kind = match rest.bytes.try_get_i16().ok()? {
            0 | 1 => Kind::OffsetCommit,
            2 => Kind::Generation,
            3 => Kind::Epoch(GroupType::Consumer),
            5 => Kind::Member(GroupType::Consumer),
            10 => Kind::Member(GroupType::Share),
            11 => Kind::Epoch(GroupType::Share),
            17 => Kind::Epoch(GroupType::Streams),
            19 => Kind::Member(GroupType::Streams),
            _ => return None,
        };
        Some(Self {
            group: rest.string().ok()?,
            kind,
            rest,
        })
    }

    pub fn entry(mut self, value: Option<&[u8]>) -> Result<CoordinatorRecord, Malformed> {
        Ok(match self.kind {
            Kind::OffsetCommit => {
                let tp = Topic::from(self.rest.string()?).partition(self.rest.bytes.try_get_i32()?);
                CoordinatorRecord::OffsetCommit(tp, value.map(commit).transpose()?)
            }
            Kind::Generation => CoordinatorRecord::Generation(value.map(generation).transpose()?),
            Kind::Epoch(group_type) => {
                CoordinatorRecord::Epoch(group_type, value.map(epoch).transpose()?)
            }
            Kind::Member(group_type) => {
                let id = self.rest.string()?;
                let member = value.map(|value| member(group_type, id, value));
                CoordinatorRecord::Member(group_type, id.into(), member.transpose()?)
            }
        })
    }
}

fn commit(value: &[u8]) -> Result<Committed, Malformed> {
    let (version, mut fields) = Fields::of_value(value, 4)?;
    let offset = Offset(fields.bytes.try_get_i64()?);
    Ok(Committed {
        offset,
        has_leader_epoch: version >= 3 && fields.bytes.try_get_i32()? >= 0,
    })
}

fn generation(value: &[u8]) -> Result<Generation, Malformed> {
    let (version, mut fields) = Fields::of_value(value, 4)?;
    let _protocol_type = fields.string()?;
    let number = fields.bytes.try_get_i32()?;
    let _assignor = fields.nullable_string()?;
    let _leader = fields.nullable_string()?;
    if version >= 2 {
        let _state_timestamp = fields.bytes.try_get_i64()?;
    }
    let members = (0..fields.count()?).map(|_| classic_member(&mut fields, version));
    Ok(Generation {
        number,
        members: members.collect::<Result<_, _>>()?,
    })
}

fn classic_member(fields: &mut Fields, version: i16) -> Result<MemberMetadata, Malformed> {
    let consumer_id = fields.string()?.into();
    let group_instance_id = if version >= 3 {
        fields.nullable_string()?.map(Into::into)
    } else {
        None
    };
    let client_id = fields.string()?.into();
    let host = fields.string()?.into();
    let max_poll_interval = if version >= 1 {
        fields.milliseconds()?
    } else {
        None
    };
    let _session_timeout = fields.milliseconds()?;
    let _subscription = fields.blob()?;
    let _assignment = fields.blob()?;
    fields.skip_tags()?;
    Ok(MemberMetadata {
        consumer_id,
        group_instance_id,
        client_id,
        host,
        max_poll_interval,
    })
}

fn epoch(value: &[u8]) -> Result<i32, Malformed> {
    let (_, mut fields) = Fields::of_value(value, 0)?;
    Ok(fields.bytes.try_get_i32()?)
}

/// The records of the three types begin alike, except that a share member has no instance id.
fn member(group_type: GroupType, id: &str, value: &[u8]) -> Result<MemberMetadata, Malformed> {
    let (_, mut fields) = Fields::of_value(value, 0)?;
    let mut group_instance_id = None;
    if group_type != GroupType::Share {
        group_instance_id = fields.nullable_string()?.map(Into::into);
    }
    let _rack = fields.nullable_string()?;
    let client_id = fields.string()?.into();
    let host = fields.string()?.into();
    if group_type == GroupType::Consumer {
        for _topic in 0..fields.count()? {
            fields.string()?;
        }
        let _pattern = fields.nullable_string()?;
    }
    let mut max_poll_interval = None;
    if group_type != GroupType::Share {
        max_poll_interval = fields.milliseconds()?;
    }
    Ok(MemberMetadata {
        consumer_id: id.into(),
        group_instance_id,
        client_id,
        host,
        max_poll_interval,
    })
}

struct Fields<'a> {
    bytes: &'a [u8],
    /// Whether lengths are varints, and structures end in tagged fields.
    compact: bool,
}

impl<'a> Fields<'a> {
    /// Returns the value's version and its fields. Each schema became flexible in its newest version,
    /// and has grown only by tagged fields since.
    fn of_value(mut bytes: &'a [u8], newest: i16) -> Result<(i16, Self), Malformed> {
        let version = bytes.try_get_i16()?;
        if !(0..=newest).contains(&version) {
            return Err(Malformed);
        }
        let compact = version == newest;
        Ok((version, Self { bytes, compact }))
    }

    fn varint(&mut self) -> Result<usize, Malformed> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.bytes.try_get_u8()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.bytes.split_off(..length).ok_or(Malformed)
    }

    /// Reads the length of an array or of bytes. Null counts as empty.
    fn count(&mut self) -> Result<usize, Malformed> {
        Ok(if self.compact {
            self.varint()?.saturating_sub(1)
        } else {
            self.bytes.try_get_i32()?.max(0) as usize
        })
    }

    fn blob(&mut self) -> Result<&'a [u8], Malformed> {
        self.count().and_then(|length| self.take(length))
    }

    fn nullable_string(&mut self) -> Result<Option<&'a str>, Malformed> {
        let length = if self.compact {
            self.varint()?.checked_sub(1)
        } else {
            self.bytes.try_get_i16()?.try_into().ok()
        };
        length
            .map(|length| str::from_utf8(self.take(length)?).map_err(|_| Malformed))
            .transpose()
    }

    fn string(&mut self) -> Result<&'a str, Malformed> {
        self.nullable_string()?.ok_or(Malformed)
    }

    fn milliseconds(&mut self) -> Result<Option<Duration>, Malformed> {
        Ok(self
            .bytes
            .try_get_i32()?
            .try_into()
            .ok()
            .map(Duration::from_millis))
    }

    fn skip_tags(&mut self) -> Result<(), Malformed> {
        if !self.compact {
            return Ok(());
        }
        for _ in 0..self.varint()? {
            let _tag = self.varint()?;
            let length = self.varint()?;
            self.take(length)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::{seeded, tp};

    fn decode(key: &[u8], value: &[u8]) -> Option<Result<CoordinatorRecord, Malformed>> {
        Key::read(key).map(|key| key.entry(Some(value)))
    }

    fn examples() -> Vec<(&'static [u8], &'static [u8], CoordinatorRecord)> {
        let commit = |has_leader_epoch| {
            CoordinatorRecord::OffsetCommit(
                tp("t", 2),
                Some(Committed {
                    offset: Offset(258),
                    has_leader_epoch,
                }),
            )
        };
        let member = |instance: Option<&str>, interval: Option<u64>| MemberMetadata {
            consumer_id: "m".into(),
            group_instance_id: instance.map(Into::into),
            client_id: "c".into(),
            host: "h".into(),
            max_poll_interval: interval.map(Duration::from_millis),
        };
        let generation = |member| {
            CoordinatorRecord::Generation(Some(Generation {
                number: 7,
                members: vec![member],
            }))
        };
        vec![
            (b"\0\0\0\x01g\0\x01t\0\0\0\x02", b"\0\0\0\0\0\0\0\0\x01\x02", commit(false)),
            (b"\0\x01\0\x01g\0\x01t\0\0\0\x02", b"\0\x04\0\0\0\0\0\0\x01\x02\0\0\0\0", commit(true)),
            (
                b"\0\x02\0\x01g",
                b"\0\0\0\x01p\0\0\0\x07\xff\xff\xff\xff\0\0\0\x01\0\x01m\0\x01c\0\x01h\0\0\0\x09\0\0\0\x01s\0\0\0\0",
                generation(member(None, None)),
            ),
            (
                b"\0\x02\0\x01g",
                b"\0\x04\x02p\0\0\0\x07\0\0\0\0\0\0\0\0\0\0\x02\x02m\x02i\x02c\x02h\0\0\x01\0\0\0\0\x09\x01\x01\x01\x05\x01x",
                generation(member(Some("i"), Some(256))),
            ),
            (b"\0\x03\0\x01g", b"\0\0\0\0\0\x07", CoordinatorRecord::Epoch(GroupType::Consumer, Some(7))),
            (b"\0\x11\0\x01g", b"\0\0\0\0\0\x07", CoordinatorRecord::Epoch(GroupType::Streams, Some(7))),
            (
                b"\0\x13\0\x01g\0\x01m",
                b"\0\0\x02i\0\x02c\x02h\0\0\x01\0",
                CoordinatorRecord::Member(GroupType::Streams, "m".into(), Some(member(Some("i"), Some(256)))),
            ),
            (
                b"\0\x0a\0\x01g\0\x01m",
                b"\0\0\0\x02c\x02h",
                CoordinatorRecord::Member(GroupType::Share, "m".into(), Some(member(None, None))),
            ),
            (
                b"\0\x05\0\x01g\0\x01m",
                b"\0\0\0\0\x02c\x02h\x02\x02t\0\0\0\x01\0",
                CoordinatorRecord::Member(GroupType::Consumer, "m".into(), Some(member(None, Some(256)))),
            ),
        ]
    }

    #[test]
    fn each_layout_is_read_whole_or_not_at_all() {
        for (key, value, expected) in examples() {
            assert_eq!(decode(key, value), Some(Ok(expected)));
            (0..value.len())
                .for_each(|cut| assert_eq!(decode(key, &value[..cut]), Some(Err(Malformed))));
            (0..key.len())
                .for_each(|cut| assert!(!matches!(decode(&key[..cut], value), Some(Ok(_)))));
        }
    }

    #[test]
    fn unknown_types_are_skipped_and_unknown_versions_refused() {
        assert_eq!(decode(b"\0\x63\0\x01g", b""), None);
        assert_eq!(
            decode(b"\0\x03\0\x01g", b"\0\x01\0\0\0\x07"),
            Some(Err(Malformed))
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damaged_records_never_panic_or_grow(
            example in 0..examples().len(),
            kept in 0..40_usize,
            noise in vec(any::<u8>(), 0..60),
        ) {
            let (key, value, _) = examples().swap_remove(example);
            let damaged = |bytes: &[u8]| [&bytes[..kept.min(bytes.len())], &noise].concat();
            for (key, value) in [(key.to_vec(), damaged(value)), (damaged(key), damaged(value))] {
                if let Some(Ok(CoordinatorRecord::Generation(Some(generation)))) = decode(&key, &value) {
                    prop_assert!(generation.members.len() <= value.len());
                }
            }
        }
    }
}
