//! When groups were last in use, and which of them have been idle for long.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::cluster::names::GroupId;
use crate::model::group::error::{Activity, ListingGap};
use crate::model::group::{CommittedOffsets, Group};

/// The groups that have been out of use for as long as was asked.
#[derive(Clone, Debug, Default)]
pub struct IdleGroups {
    pub groups: BTreeMap<GroupId, IdleGroup>,
    /// These name the groups without members whose history could not be read.
    pub gaps: Vec<ListingGap>,
}

#[derive(Clone, Debug)]
pub struct IdleGroup {
    pub last_active: Timestamp,
    /// What the group had committed before its history was read.
    pub commits: CommittedOffsets,
}

impl IdleGroups {
    pub fn last_active(&self, group: &GroupId) -> Option<Timestamp> {
        Some(self.groups.get(group)?.last_active)
    }

    /// Whether a group, as it was read after its history, is one of these and has not been used since.
    pub fn still_holds(&self, group: &Group) -> bool {
        self.groups.get(&group.id).is_some_and(|idle| {
            Activity::joined(group).is_none()
                && Activity::committing(group, &idle.commits).is_none()
        })
    }
}

/// Folds the records of one group in `__consumer_offsets` into the time of its last use.
///
/// The coordinator writes a record with a value for each commit, and for each member that comes or
/// goes, whatever the type of group. Compaction keeps the last of each with its timestamp.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastActivity {
    with_value: Option<Timestamp>,
    tombstone: Option<Timestamp>,
}

impl LastActivity {
    pub fn record(&mut self, time: Timestamp, is_tombstone: bool) {
        let latest = if is_tombstone {
            &mut self.tombstone
        } else {
            &mut self.with_value
        };
        *latest = (*latest).max(Some(time));
    }

    /// A tombstone is no use of the group, since Kafka writes one when an offset expires or its topic
    /// is deleted. Where compaction has left nothing else, it is the latest that a use can have been.
    pub fn time(self) -> Option<Timestamp> {
        self.with_value.or(self.tombstone)
    }
}

/// Returns the group that a record of `__consumer_offsets` is about. Every key begins with the type
/// of the record and the group's name.
pub fn group_of_key(key: &[u8]) -> Option<&str> {
    let (length, rest) = key.get(2..)?.split_first_chunk()?;
    let name = rest.get(..usize::from(u16::from_be_bytes(*length)))?;
    str::from_utf8(name).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{ago, group, member};

    #[test]
    fn a_tombstone_counts_only_when_nothing_else_is_left() {
        let mut activity = LastActivity::default();
        assert_eq!(activity.time(), None);
        activity.record(ago(5), true);
        assert_eq!(activity.time(), Some(ago(5)));
        activity.record(ago(50), false);
        activity.record(ago(90), false);
        assert_eq!(activity.time(), Some(ago(50)));
    }

    #[test]
    fn a_key_of_any_type_names_its_group() {
        assert_eq!(group_of_key(b"\0\x01\0\x01g\0\x01t\0\0\0\x02"), Some("g"));
        assert_eq!(group_of_key(b"\0\x63\0\x02gg"), Some("gg"));
        assert_eq!(group_of_key(b"\0\x02\0\x03gg"), None);
        assert_eq!(group_of_key(b"\0"), None);
    }

    #[test]
    fn a_group_that_was_used_after_its_history_was_read_is_not_idle() {
        let unused = group(&[("t", 0, 5)]);
        let found = IdleGroup {
            last_active: ago(100),
            commits: unused.commits.clone(),
        };
        let idle = IdleGroups {
            groups: BTreeMap::from([(unused.id.clone(), found)]),
            gaps: Vec::new(),
        };
        assert!(idle.still_holds(&unused));
        assert!(!idle.still_holds(&group(&[("t", 0, 6)])));
        let mut joined = unused.clone();
        joined.members.push(member("m", &[]));
        assert!(!idle.still_holds(&joined));
        assert!(!IdleGroups::default().still_holds(&unused));
    }
}
