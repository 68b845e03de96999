//! The kinds of change, the partitions that each covers, and its plan for a group.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::fault::Fault;
use super::group::Group;
use super::journal::{EntryId, GroupRecord, PartitionRecord};
use super::logs::{Logs, Topics};
use super::names::{GroupId, Topic, TopicPartition};
use super::plan::{Plan, Step};
use super::problem::Problem;
use super::reset::{OffsetsAtTime, Source, Target};
use super::selection::TopicFilter;

#[derive(Clone, Debug)]
pub enum Change {
    Reset(Target),
    DeleteOffsets,
    DeleteGroup,
    Undo { id: EntryId, records: BTreeMap<GroupId, GroupRecord> },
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
                let recorded = records.get(&group.id).into_iter().flat_map(|record| &record.partitions);
                Reach::Partitions(recorded.map(PartitionRecord::at).collect())
            }
            Change::Reset(Target::Given { offsets, .. }) => {
                let given = offsets.of(&group.id).into_iter().flat_map(BTreeMap::keys);
                Reach::Partitions(
                    given
                        .filter(|at| self.filter.admits(at) && self.may_add(group, &at.topic))
                        .cloned()
                        .collect(),
                )
            }
            _ if self.filter.is_open() => Reach::Topics(group.topics()),
            _ => Reach::Topics(self.filter.topics().filter(|topic| self.may_add(group, topic)).collect()),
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
            Reach::Partitions(partitions) => partitions.into_iter().map(|at| at.topic).collect(),
        }
    }

    /// Whether planning reads where logs start and end. A change that does not works without leaders.
    pub fn needs_log_ranges(&self) -> bool {
        !matches!(self.change, Change::DeleteGroup | Change::DeleteOffsets | Change::Reset(Target::Current))
    }

    /// The selected partitions, sorted.
    pub fn scope(&self, group: &'a Group, topics: &Topics) -> Result<Vec<TopicPartition>, Problem> {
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
                        .map_err(|fault| Problem::Partition(topic.partition(0), fault));
                    partitions.extend(all?.filter(|at| self.filter.admits(at)));
                }
                partitions
            }
        };
        for at in &partitions {
            match topics.leader(at) {
                // One topic that has since been deleted must not keep an undo from restoring the rest.
                Err(fault) if fault.is_absence() && matches!(self.change, Change::Undo { .. }) => {}
                Err(fault) => return Err(Problem::Partition(at.clone(), fault)),
                Ok(_) => {}
            }
        }
        match self.change {
            _ if !partitions.is_empty() => Ok(partitions),
            Change::Reset(Target::Given { source: Source::File, .. }) => Err(Problem::NotInFile),
            _ => Err(Problem::NothingInScope),
        }
    }

    pub fn plan(&self, group: &'a Group, logs: &Logs, at_time: &OffsetsAtTime) -> Result<Plan, Problem> {
        let scope = self.scope(group, &logs.topics)?.into_iter();
        let removal = |at| Step::new(group, at, None, None);
        Ok(match self.change {
            Change::DeleteOffsets => Plan::new(group, scope.map(removal).collect()),
            Change::DeleteGroup => Plan::new(group, scope.map(removal).collect()).deleting_the_group(),
            Change::Undo { records, .. } => records[&group.id].undo(group, logs),
            Change::Reset(target) => {
                let step = |at: TopicPartition| {
                    let unavailable = |fault: Fault| Problem::Partition(at.clone(), fault);
                    target.step(group, at.clone(), logs, at_time).map_err(unavailable)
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
