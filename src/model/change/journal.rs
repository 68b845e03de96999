//! What is remembered of a change. The file's own types are in `admin::journal::format`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Plan, Step};
use crate::model::cluster::logs::{TopicId, Topics};
use crate::model::cluster::names::{Cluster, GroupId, Offset, Topic, TopicPartition, first_few};
use crate::model::group::{CommittedOffset, GroupType};

/// The id is also the stem of the entry's file name, so it cannot hold a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct EntryId(String);

impl FromStr for EntryId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err("it is not a journal id; `kcg undo` lists them");
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub time: Timestamp,
    pub cluster: Cluster,
    /// What was asked for, in words. It is not the command line, which may hold secrets.
    pub action: String,
    /// A topic is absent if the brokers gave no id for it, or if the entry is of format 1.
    pub topic_ids: BTreeMap<Topic, TopicId>,
    pub groups: Vec<GroupRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupRecord {
    pub group: GroupId,
    pub group_type: Option<GroupType>,
    pub existed: bool,
    pub partitions: Vec<PartitionRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionRecord {
    pub tp: TopicPartition,
    pub before: Option<CommittedOffset>,
    pub after: Option<Offset>,
    /// It is `None` until the writes have ended, and stays so if kcg is killed before then.
    pub outcome: Option<RecordedOutcome>,
}

/// An [`Outcome`] without its error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordedOutcome {
    Done,
    Failed,
    Overwritten,
    Unknown,
}

impl Entry {
    pub fn new(
        time: Timestamp,
        cluster: Cluster,
        action: String,
        plans: &[Plan],
        topics: &Topics,
    ) -> Self {
        let mut topic_ids = BTreeMap::new();
        for step in plans.iter().flat_map(Plan::changes) {
            if let Some(id) = topics.id(&step.tp.topic) {
                topic_ids.insert(step.tp.topic.clone(), id);
            }
        }
        let mut entry = Self {
            time,
            cluster,
            action,
            topic_ids,
            groups: Vec::new(),
        };
        entry.record(plans);
        entry
    }

    /// Replaces the groups with those that these plans change, with the outcomes that they now have.
    pub fn record(&mut self, plans: &[Plan]) {
        self.groups = plans.iter().map(GroupRecord::of).collect();
        self.groups.retain(|group| !group.partitions.is_empty());
    }

    pub fn partitions(&self) -> impl Iterator<Item = &PartitionRecord> {
        self.groups.iter().flat_map(|group| &group.partitions)
    }

    /// Counts the offsets that an undo would put back.
    pub fn restorable_count(&self) -> usize {
        self.partitions().filter(|record| !record.failed()).count()
    }
}

impl GroupRecord {
    fn of(plan: &Plan) -> Self {
        Self {
            group: plan.group.clone(),
            group_type: plan.group_type,
            existed: plan.group_exists,
            partitions: plan.changes().map(PartitionRecord::of).collect(),
        }
    }
}

impl PartitionRecord {
    fn of(step: &Step) -> Self {
        let outcome = match step.outcome {
            Outcome::Planned | Outcome::Unchanged => None,
            Outcome::Done => Some(RecordedOutcome::Done),
            Outcome::Failed(_) | Outcome::Refused(_) => Some(RecordedOutcome::Failed),
            Outcome::Overwritten => Some(RecordedOutcome::Overwritten),
            Outcome::Unknown(_) => Some(RecordedOutcome::Unknown),
        };
        Self {
            tp: step.tp.clone(),
            before: step.old.clone(),
            after: step.new_offset(),
            outcome,
        }
    }

    /// Whether the write is sure to have changed nothing.
    pub fn failed(&self) -> bool {
        self.outcome == Some(RecordedOutcome::Failed)
    }

    /// Whether the journal cannot tell if the write was applied.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.outcome, None | Some(RecordedOutcome::Unknown))
    }
}

/// One line in the list of entries.
pub struct ListedEntry {
    pub id: EntryId,
    /// The error says why the entry's file cannot be read.
    pub summary: Result<EntrySummary, String>,
}

/// Its size does not depend on the entry's, so that a journal of any size can be listed.
pub struct EntrySummary {
    pub time: Timestamp,
    pub cluster: Cluster,
    pub action: String,
    pub first_groups: String,
    pub restorable_count: usize,
}

impl From<Entry> for EntrySummary {
    fn from(entry: Entry) -> Self {
        Self {
            first_groups: first_few(entry.groups.iter().map(|record| &record.group)),
            restorable_count: entry.restorable_count(),
            time: entry.time,
            cluster: entry.cluster,
            action: entry.action,
        }
    }
}
