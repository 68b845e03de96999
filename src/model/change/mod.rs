//! The kinds of change, the partitions that each covers, and its plan for a group.

pub mod journal;
pub mod offset_file;
pub mod outcome;
pub mod plan;
pub mod report;
pub mod reset;
pub mod restore;
pub mod undo;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::model::backup::search::Searches;
use crate::model::change::plan::{Plan, Step};
use crate::model::change::reset::{OffsetsAtTime, Source, Target};
use crate::model::change::restore::Restore;
use crate::model::change::undo::Undo;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{Logs, Topics};
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::group::error::GroupErrorKind;
use crate::model::group::selection::TopicFilter;
use crate::model::group::{Group, GroupType};

#[derive(Clone, Debug)]
pub enum Change {
    Reset(Target),
    DeleteOffsets,
    DeleteGroup,
    Undo(Undo),
    Restore(Restore),
}

impl Change {
    /// The type that a group had when the offsets that an undo or a restore puts back were saved.
    pub fn saved_type(&self, group: &GroupId) -> Option<GroupType> {
        let saved = match self {
            Self::Undo(undo) => undo.groups.get(group)?.group_type,
            Self::Restore(restore) => restore.backup.groups.get(group)?.group_type,
            Self::Reset(_) | Self::DeleteOffsets | Self::DeleteGroup => return None,
        };
        Some(saved.unwrap_or(GroupType::Classic))
    }

    /// Refuses a group whose name has passed between a share group and another type since.
    fn check_saved_type(&self, group: &Group) -> Result<(), GroupErrorKind> {
        match self.saved_type(&group.id) {
            Some(saved) if group.exists() && group.is_share() != (saved == GroupType::Share) => {
                Err(GroupErrorKind::WrongType {
                    found: group.type_or_classic(),
                    wanted: vec![saved],
                })
            }
            _ => Ok(()),
        }
    }
}

/// What was looked up in the logs for a change, besides where they start and end.
#[derive(Debug, Default)]
pub struct Lookups {
    pub at_time: OffsetsAtTime,
    pub searches: Searches,
}

/// Plans one change for any number of groups.
pub struct Planner<'a> {
    pub change: &'a Change,
    pub filter: &'a TopicFilter,
    /// A group that was named may be given a new topic. One that a pattern found may not, or
    /// `--all-groups --topic t` would plant offsets in groups that never read `t`.
    pub groups_were_named: bool,
    pub spares_repartition_topics: bool,
}

/// What a change covers, before the topics' partitions are known.
enum Extent<'a> {
    Topics(BTreeSet<&'a Topic>),
    Partitions(Vec<TopicPartition>),
}

impl<'a> Planner<'a> {
    fn extent(&self, group: &'a Group) -> Extent<'a> {
        match self.change {
            Change::DeleteGroup => {
                let stored = group.commits.keys().chain(group.unset_offsets.keys());
                let mut partitions: Vec<_> = stored.cloned().collect();
                partitions.sort();
                Extent::Partitions(partitions)
            }
            Change::Undo(undo) => {
                let records = undo.partitions_of(&group.id).iter();
                Extent::Partitions(records.map(|record| record.tp.clone()).collect())
            }
            Change::Restore(restore) => {
                let saved = restore.offsets_of(&group.id);
                Extent::Partitions(saved.map(|(tp, _)| tp.clone()).collect())
            }
            Change::Reset(Target::Given { offsets, .. }) => {
                let given = offsets.of(&group.id).into_iter().flat_map(BTreeMap::keys);
                Extent::Partitions(
                    given
                        .filter(|tp| self.filter.admits(tp) && self.may_change(group, &tp.topic))
                        .cloned()
                        .collect(),
                )
            }
            _ if self.filter.is_unfiltered() => {
                let mut topics = group.topics();
                topics.retain(|topic| group.has_started_on(topic) && !self.spares(group, topic));
                Extent::Topics(topics)
            }
            _ => Extent::Topics(
                self.filter
                    .topics()
                    .filter(|topic| self.may_change(group, topic))
                    .collect(),
            ),
        }
    }

    /// Streams purges what it has read from a repartition topic, and fills it again from the input.
    /// Moving its offsets would lose the records that are on their way, or count some twice.
    fn spares(&self, group: &Group, topic: &Topic) -> bool {
        let moves_all_topics = match self.change {
            Change::Reset(Target::Current | Target::Given { .. }) => false,
            Change::Reset(_) => self.filter.is_unfiltered(),
            _ => false,
        };
        self.spares_repartition_topics && moves_all_topics && group.is_repartition_topic(topic)
    }

    fn may_change(&self, group: &Group, topic: &Topic) -> bool {
        if self.groups_were_named || group.has_commit_on(topic) {
            return true;
        }
        // An offset of -1 can be deleted, but only in a share group does it show that the topic is read.
        (group.is_share() || matches!(self.change, Change::DeleteOffsets))
            && group.unset_offsets.keys().any(|tp| tp.topic == *topic)
    }

    /// Returns the topics whose partitions the plan needs, or whose ids the journal does.
    pub fn topics(&self, group: &'a Group) -> BTreeSet<Topic> {
        match self.extent(group) {
            Extent::Topics(topics) => topics.into_iter().cloned().collect(),
            Extent::Partitions(partitions) => partitions.into_iter().map(|tp| tp.topic).collect(),
        }
    }

    /// Whether planning reads where logs start and end. A change that does not works without leaders.
    pub fn needs_log_ranges(&self) -> bool {
        !matches!(
            self.change,
            Change::DeleteGroup | Change::DeleteOffsets | Change::Reset(Target::Current)
        )
    }

    /// Returns the selected partitions, sorted.
    pub fn scope(
        &self,
        group: &'a Group,
        topics: &Topics,
    ) -> Result<Vec<TopicPartition>, GroupErrorKind> {
        let partitions = match self.extent(group) {
            // A deletion needs no partition to exist, and a restore fails only the rows of a missing one.
            Extent::Partitions(partitions)
                if matches!(self.change, Change::DeleteGroup | Change::Restore(_)) =>
            {
                return Ok(partitions);
            }
            Extent::Partitions(partitions) => partitions,
            Extent::Topics(names) => {
                let mut partitions = Vec::new();
                for topic in names {
                    let all = topics
                        .partitions(topic)
                        .map_err(|error| GroupErrorKind::Partition(topic.partition(0), error))?;
                    partitions.extend(all.filter(|tp| self.filter.admits(tp)));
                }
                partitions
            }
        };
        for tp in &partitions {
            match topics.leader(tp) {
                // One topic that has since been deleted must not keep an undo from restoring the rest.
                Err(error) if error.is_absence() && matches!(self.change, Change::Undo(_)) => {}
                Err(error) => return Err(GroupErrorKind::Partition(tp.clone(), error)),
                Ok(_) => {}
            }
        }
        if !partitions.is_empty() {
            return Ok(partitions);
        }
        match self.change {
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
        lookups: &Lookups,
    ) -> Result<Plan, GroupErrorKind> {
        self.change.check_saved_type(group)?;
        let scope = self.scope(group, &logs.topics)?.into_iter();
        let removal = |tp| Step::new(group, tp, None, None);
        Ok(match self.change {
            Change::DeleteOffsets => {
                self.refuse_part_of_share_topic(group, &logs.topics)?;
                Plan::new(group, scope.map(removal).collect())
            }
            Change::DeleteGroup => {
                Plan::new(group, scope.map(removal).collect()).deleting_the_group()
            }
            Change::Undo(undo) => undo.plan(group, logs),
            Change::Restore(restore) => restore.plan(group, logs, &lookups.searches),
            Change::Reset(target) => {
                let step = |tp: TopicPartition| {
                    let unavailable =
                        |error: KafkaError| GroupErrorKind::Partition(tp.clone(), error);
                    target
                        .step(group, tp.clone(), logs, &lookups.at_time)
                        .map_err(unavailable)
                };
                let mut spared = group.topics();
                spared.retain(|topic| group.has_started_on(topic) && self.spares(group, topic));
                Plan {
                    spared_topics: spared.into_iter().cloned().collect(),
                    ..Plan::new(group, scope.map(step).collect::<Result<_, _>>()?)
                }
            }
        })
    }

    fn refuse_part_of_share_topic(
        &self,
        group: &Group,
        topics: &Topics,
    ) -> Result<(), GroupErrorKind> {
        if !group.is_share() {
            return Ok(());
        }
        for topic in self
            .filter
            .topics()
            .filter(|topic| self.may_change(group, topic))
        {
            let mut partitions = topics.partitions(topic).into_iter().flatten();
            if !partitions.all(|tp| self.filter.admits(&tp)) {
                return Err(GroupErrorKind::PartOfShareTopic(topic.clone()));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reset(target) => write!(f, "reset-offsets {target}"),
            Self::DeleteOffsets => f.write_str("delete-offsets"),
            Self::DeleteGroup => f.write_str("delete"),
            Self::Undo(undo) => write!(f, "undo {}", undo.id),
            Self::Restore(restore) => {
                write!(f, "restore of the backup of {:.0}", restore.backup.time)
            }
        }
    }
}

#[cfg(test)]
mod tests;
