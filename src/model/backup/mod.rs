//! The offsets of groups at one time, with what it takes to find them again in a copy of a topic.

pub mod anchor;
pub mod format;
pub mod search;

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::cluster::logs::TopicId;
use crate::model::cluster::names::{Cluster, GroupId, Topic, TopicPartition};
use crate::model::group::{CommittedOffset, GroupType};
use anchor::Anchor;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backup {
    pub time: Timestamp,
    pub cluster: Cluster,
    /// A topic is absent if the brokers gave no id for it.
    pub topic_ids: BTreeMap<Topic, TopicId>,
    pub groups: BTreeMap<GroupId, SavedGroup>,
    pub omissions: Vec<Omission>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedGroup {
    pub group_type: Option<GroupType>,
    pub offsets: BTreeMap<TopicPartition, SavedOffset>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedOffset {
    pub commit: CommittedOffset,
    pub anchor: Anchor,
}

/// Offsets that the backup should hold, and that kcg could not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    /// It is `None` if the list of groups was incomplete, so that any group may be missing.
    pub group: Option<GroupId>,
    /// The error as it was worded when the backup was made.
    pub error: String,
}

impl Backup {
    pub fn offsets(&self) -> impl Iterator<Item = (&TopicPartition, &SavedOffset)> {
        self.groups.values().flat_map(|group| &group.offsets)
    }

    pub fn is_complete(&self) -> bool {
        let is_unreadable = |saved: &SavedOffset| matches!(saved.anchor, Anchor::Unreadable(_));
        self.omissions.is_empty() && !self.offsets().any(|(_, saved)| is_unreadable(saved))
    }
}
