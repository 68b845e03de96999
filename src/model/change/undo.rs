//! The plan that takes a journalled change back.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::change::journal::{Entry, EntryId, GroupRecord, PartitionRecord};
use crate::model::change::outcome::{Outcome, Refusal};
use crate::model::change::plan::{Plan, Remark, Step};
use crate::model::cluster::logs::{Logs, TopicId, Topics};
use crate::model::cluster::names::{GroupId, Topic};
use crate::model::group::Group;

#[derive(Clone, Debug)]
pub struct Undo {
    pub id: EntryId,
    /// Only the writes that were applied, or may have been. A group that has none is absent, so it
    /// does not stop the undo by being active or forbidden.
    pub groups: BTreeMap<GroupId, GroupRecord>,
    /// How many writes of each group failed, and so are left alone.
    pub failed_writes: BTreeMap<GroupId, usize>,
    topic_ids: BTreeMap<Topic, TopicId>,
}

impl Undo {
    pub fn of(id: EntryId, entry: Entry) -> Self {
        let mut groups = BTreeMap::new();
        let mut failed_writes = BTreeMap::new();
        for mut record in entry.groups {
            let recorded = record.partitions.len();
            record.partitions.retain(|partition| !partition.failed());
            if record.partitions.len() < recorded {
                failed_writes.insert(record.group.clone(), recorded - record.partitions.len());
            }
            if !record.partitions.is_empty() {
                groups.insert(record.group.clone(), record);
            }
        }
        Self {
            id,
            groups,
            failed_writes,
            topic_ids: entry.topic_ids,
        }
    }

    pub fn partitions(&self) -> impl Iterator<Item = &PartitionRecord> {
        self.groups.values().flat_map(|group| &group.partitions)
    }

    pub fn partitions_of(&self, group: &GroupId) -> &[PartitionRecord] {
        self.groups
            .get(group)
            .map_or(&[], |record| &record.partitions)
    }

    /// Returns the topics that could have been recreated without kcg being able to tell.
    pub fn topics_without_id(&self) -> BTreeSet<&Topic> {
        self.partitions()
            .map(|record| &record.tp.topic)
            .filter(|topic| !self.topic_ids.contains_key(topic))
            .collect()
    }

    /// The plan never deletes a group, even one that the change created. The group may have committed
    /// since on topics that the user may not Describe, and OffsetFetch leaves those out in silence.
    pub fn plan(&self, group: &Group, logs: &Logs) -> Plan {
        let records = self.partitions_of(&group.id).iter();
        let steps = records.map(|record| self.step(record, group, logs));
        Plan::new(group, steps.collect())
    }

    fn step(&self, record: &PartitionRecord, group: &Group, logs: &Logs) -> Step {
        let mut step = Step::new(group, record.tp.clone(), record.before.clone(), None);
        if step.is_change() && self.was_recreated(&record.tp.topic, &logs.topics) {
            step.outcome = Outcome::Refused(Refusal::TopicRecreated);
            return step;
        }
        if let Err(error) = logs.topics.leader(&record.tp)
            && step.is_change()
            && record.before.is_some()
        {
            step.outcome = Outcome::Failed(error);
        }
        step.remark = remark(record, &step, logs);
        step
    }

    fn was_recreated(&self, topic: &Topic, topics: &Topics) -> bool {
        match (self.topic_ids.get(topic), topics.id(topic)) {
            (Some(&saved), Some(present)) => saved != present,
            _ => false,
        }
    }
}

fn remark(record: &PartitionRecord, step: &Step, logs: &Logs) -> Option<Remark> {
    let present = step.old_offset();
    if present != record.after && present != step.new_offset() {
        if record.is_uncertain() {
            return Some(Remark::MovedAfterUnknownWrite);
        }
        return Some(Remark::MovedSince {
            left_at: record.after,
        });
    }
    let log = logs.range(&record.tp).ok()?;
    if log.contains(step.new_offset()?) {
        None
    } else {
        Some(Remark::OutsideLog)
    }
}
