//! What is remembered of a change, and the plan that takes it back.
//!
//! These types are the journal's file format. Every later release must open what they wrote.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Plan, Remark, Step};
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::{Cluster, GroupId, Offset, Topic, TopicPartition};
use crate::model::group::{CommittedOffset, Group};

pub const FORMAT_VERSION: u32 = 1;

/// Also the stem of the entry's file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct EntryId(String);

impl FromStr for EntryId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let well_formed =
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        well_formed
            .then(|| Self(text.into()))
            .ok_or("it is not a journal id; `kcg undo` lists them")
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    pub time: Timestamp,
    pub cluster: Cluster,
    /// What was asked for, in words. It is not the command line, which may hold secrets.
    pub action: String,
    pub groups: Vec<GroupRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupRecord {
    pub group: GroupId,
    pub existed: bool,
    pub partitions: Vec<PartitionRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionRecord {
    pub topic: Topic,
    pub partition: i32,
    // Read as a plain Option, a field lost to damage would pass for "there was no commit".
    #[serde(deserialize_with = "Option::deserialize")]
    pub before: Option<CommittedOffset>,
    pub after: Option<Offset>,
}

pub struct ListedEntry {
    pub id: EntryId,
    /// Or why its file cannot be read.
    pub entry: Result<Entry, String>,
}

impl PartitionRecord {
    pub fn topic_partition(&self) -> TopicPartition {
        self.topic.partition(self.partition)
    }
}

impl GroupRecord {
    /// `None` if the plan changes no commit.
    pub fn of(plan: &Plan) -> Option<Self> {
        let record = |step: &Step| PartitionRecord {
            topic: step.tp.topic.clone(),
            partition: step.tp.partition,
            before: step.old.clone(),
            after: step.new_offset(),
        };
        let partitions: Vec<_> = plan.changes().map(record).collect();
        (!partitions.is_empty()).then(|| Self {
            group: plan.group.clone(),
            existed: plan.group_exists,
            partitions,
        })
    }

    /// Puts back exactly what was there, whether or not the change was ever completed.
    pub fn undo(&self, group: &Group, logs: &Logs) -> Plan {
        let step = |record: &PartitionRecord| {
            let tp = record.topic_partition();
            let now = group.commits.get(&tp).map(|commit| commit.offset);
            let before = record.before.as_ref().map(|commit| commit.offset);
            let outside_log = before
                .zip(logs.range(&tp).ok())
                .is_some_and(|(offset, log)| !log.contains(offset));
            let remark = match now != record.after && now != before {
                true => Some(Remark::MovedSince {
                    left_at: record.after,
                }),
                false => outside_log.then_some(Remark::OutsideLog),
            };
            let gone = logs
                .topics
                .leader(&tp)
                .err()
                .filter(|_| record.before.is_some());
            let step = Step::new(group, tp, record.before.clone(), remark);
            Step {
                outcome: gone
                    .filter(|_| step.is_change())
                    .map_or(step.outcome, Outcome::Failed),
                ..step
            }
        };
        let plan = Plan::new(group, self.partitions.iter().map(step).collect());
        let removals = plan.changes().filter(|step| step.new.is_none()).count();
        let made_by_the_change = !self.existed && group.exists() && removals == group.commits.len();
        if made_by_the_change {
            plan.deleting_the_group()
        } else {
            plan
        }
    }
}
