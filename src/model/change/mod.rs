//! The kinds of change, the partitions that each covers, and its plan for a group.

pub mod journal;
pub mod offset_file;
pub mod outcome;
pub mod plan;
pub mod reset;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::model::change::journal::{EntryId, GroupRecord, PartitionRecord};
use crate::model::change::plan::{Plan, Step};
use crate::model::change::reset::{OffsetsAtTime, Source, Target};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{Logs, Topics};
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::group::Group;
use crate::model::group::error::GroupErrorKind;
use crate::model::group::selection::TopicFilter;

#[derive(Clone, Debug)]
pub enum Change {
    Reset(Target),
    DeleteOffsets,
    DeleteGroup,
    Undo {
        id: EntryId,
        records: BTreeMap<GroupId, GroupRecord>,
    },
}

/// Plans one change for any number of groups.
pub struct Planner<'a> {
    pub change: &'a Change,
    pub filter: &'a TopicFilter,
    /// A group that was named may be given a new topic. One that a pattern found may not, or
    /// `--all-groups --topic t` would plant offsets in groups that never read `t`.
    pub groups_were_named: bool,
}

/// What a change covers, before the topics' partitions are known.
enum Reach<'a> {
    Topics(BTreeSet<&'a Topic>),
    Partitions(Vec<TopicPartition>),
}

impl<'a> Planner<'a> {
    fn reach(&self, group: &'a Group) -> Reach<'a> {
        match self.change {
            Change::DeleteGroup => Reach::Partitions(group.commits.keys().cloned().collect()),
            Change::Undo { records, .. } => {
                let recorded = records
                    .get(&group.id)
                    .into_iter()
                    .flat_map(|record| &record.partitions);
                Reach::Partitions(recorded.map(PartitionRecord::topic_partition).collect())
            }
            Change::Reset(Target::Given { offsets, .. }) => {
                let given = offsets.of(&group.id).into_iter().flat_map(BTreeMap::keys);
                Reach::Partitions(
                    given
                        .filter(|tp| self.filter.admits(tp) && self.may_add(group, &tp.topic))
                        .cloned()
                        .collect(),
                )
            }
            _ if self.filter.is_unfiltered() => Reach::Topics(group.topics()),
            _ => Reach::Topics(
                self.filter
                    .topics()
                    .filter(|topic| self.may_add(group, topic))
                    .collect(),
            ),
        }
    }

    fn may_add(&self, group: &Group, topic: &Topic) -> bool {
        self.groups_were_named || group.has_commit_on(topic)
    }

    /// The topics whose partitions must be known to plan for this group.
    pub fn topics(&self, group: &'a Group) -> BTreeSet<Topic> {
        match self.reach(group) {
            _ if matches!(self.change, Change::DeleteGroup) => BTreeSet::new(),
            Reach::Topics(topics) => topics.into_iter().cloned().collect(),
            Reach::Partitions(partitions) => partitions.into_iter().map(|tp| tp.topic).collect(),
        }
    }

    /// Whether planning reads where logs start and end. A change that does not works without leaders.
    pub fn needs_log_ranges(&self) -> bool {
        !matches!(
            self.change,
            Change::DeleteGroup | Change::DeleteOffsets | Change::Reset(Target::Current)
        )
    }

    /// The selected partitions, sorted.
    pub fn scope(
        &self,
        group: &'a Group,
        topics: &Topics,
    ) -> Result<Vec<TopicPartition>, GroupErrorKind> {
        let partitions = match self.reach(group) {
            Reach::Partitions(partitions) if matches!(self.change, Change::DeleteGroup) => {
                return Ok(partitions);
            }
            Reach::Partitions(partitions) => partitions,
            Reach::Topics(names) => {
                let mut partitions = Vec::new();
                for topic in names {
                    let all = topics
                        .partitions(topic)
                        .map_err(|error| GroupErrorKind::Partition(topic.partition(0), error));
                    partitions.extend(all?.filter(|tp| self.filter.admits(tp)));
                }
                partitions
            }
        };
        for tp in &partitions {
            match topics.leader(tp) {
                // One topic that has since been deleted must not keep an undo from restoring the rest.
                Err(error) if error.is_absence() && matches!(self.change, Change::Undo { .. }) => {}
                Err(error) => return Err(GroupErrorKind::Partition(tp.clone(), error)),
                Ok(_) => {}
            }
        }
        match self.change {
            _ if !partitions.is_empty() => Ok(partitions),
            Change::Reset(Target::Given {
                source: Source::File,
                ..
            }) => Err(GroupErrorKind::NotInFile),
            _ => Err(GroupErrorKind::NothingInScope),
        }
    }

    pub fn plan(
        &self,
        group: &'a Group,
        logs: &Logs,
        at_time: &OffsetsAtTime,
    ) -> Result<Plan, GroupErrorKind> {
        let scope = self.scope(group, &logs.topics)?.into_iter();
        let removal = |tp| Step::new(group, tp, None, None);
        Ok(match self.change {
            Change::DeleteOffsets => Plan::new(group, scope.map(removal).collect()),
            Change::DeleteGroup => {
                Plan::new(group, scope.map(removal).collect()).deleting_the_group()
            }
            Change::Undo { records, .. } => records[&group.id].undo(group, logs),
            Change::Reset(target) => {
                let step = |tp: TopicPartition| {
                    let unavailable =
                        |error: KafkaError| GroupErrorKind::Partition(tp.clone(), error);
                    target
                        .step(group, tp.clone(), logs, at_time)
                        .map_err(unavailable)
                };
                Plan::new(group, scope.map(step).collect::<Result<_, _>>()?)
            }
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reset(target) => write!(f, "reset-offsets {target}"),
            Self::DeleteOffsets => f.write_str("delete-offsets"),
            Self::DeleteGroup => f.write_str("delete"),
            Self::Undo { id, .. } => write!(f, "undo {id}"),
        }
    }
}

#[cfg(test)]
mod tests;
