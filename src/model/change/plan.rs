//! A change to one group, spelled out for every selected partition before anything is written.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::model::change::outcome::Outcome;
use crate::model::cluster::logs::LogRange;
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use crate::model::group::{CommittedOffset, Group, GroupType};

#[derive(Clone, Debug)]
pub struct Plan {
    pub group: GroupId,
    pub group_type: Option<GroupType>,
    pub group_exists: bool,
    pub is_streams_app: bool,
    /// The repartition topics that a reset of all topics leaves alone.
    pub spared_topics: Vec<Topic>,
    /// These are sorted by partition.
    pub steps: Vec<Step>,
    /// Set when the group itself is deleted. The steps then only record the commits that go with it.
    pub deletion: Option<Outcome>,
}

impl Plan {
    pub fn new(group: &Group, mut steps: Vec<Step>) -> Self {
        if group.is_share() {
            unset_instead_of_removing(group, &mut steps);
        }
        Self {
            group: group.id.clone(),
            group_type: group.group_type,
            group_exists: group.exists(),
            is_streams_app: group.is_streams_app(),
            spared_topics: Vec::new(),
            steps,
            deletion: None,
        }
    }

    pub fn deleting_the_group(self) -> Self {
        Self {
            deletion: Some(Outcome::Planned),
            ..self
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_change())
    }

    /// Whether anything is still to be sent. A step can fail while it is planned, and is then never sent.
    pub fn has_pending_write(&self) -> bool {
        self.outcomes().any(|outcome| outcome == Outcome::Planned)
    }

    pub fn creates_group(&self) -> bool {
        !self.group_exists && self.changes().any(|step| step.new.is_some())
    }

    /// Returns the outcome of each write that the plan calls for. Deleting a group is one write.
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        let steps = match self.deletion {
            Some(_) => &[],
            None => self.steps.as_slice(),
        };
        let changes = steps.iter().filter(|step| step.is_change());
        self.deletion
            .into_iter()
            .chain(changes.map(|step| step.outcome))
    }

    /// Gives the same outcome to everything that was still to be sent.
    pub fn set_pending_outcomes(&mut self, outcome: Outcome) {
        if self.deletion.is_some() {
            self.deletion = Some(outcome);
        }
        for step in self.steps.iter_mut().filter(|step| step.is_pending()) {
            step.outcome = outcome;
        }
    }
}

/// Kafka deletes a share group's offsets only by whole topics. Where part of a topic is to stay,
/// the other partitions get the start offset -1, which they had before they were first consumed.
fn unset_instead_of_removing(group: &Group, steps: &mut [Step]) {
    let is_removal = |step: &Step| step.new.is_none() && step.is_pending();
    let mut staying: BTreeSet<_> = group
        .commits
        .keys()
        .chain(group.unset_offsets.keys())
        .collect();
    for step in steps.iter() {
        if is_removal(step) {
            staying.remove(&step.tp);
        } else if step.new.is_some() {
            staying.insert(&step.tp);
        }
    }
    let staying: BTreeSet<_> = staying.into_iter().map(|tp| tp.topic.clone()).collect();
    for step in steps {
        if is_removal(step) && staying.contains(&step.tp.topic) {
            let unset = CommittedOffset::bare(Offset(-1));
            *step = Step::new(group, step.tp.clone(), Some(unset), step.remark);
        }
    }
}

/// The change to one partition. `None` in `old` or `new` means that nothing is stored for it.
#[derive(Clone, Debug)]
pub struct Step {
    pub tp: TopicPartition,
    pub old: Option<CommittedOffset>,
    pub new: Option<CommittedOffset>,
    pub remark: Option<Remark>,
    pub outcome: Outcome,
    /// Only the steps of a restore have one.
    pub origin: Option<Origin>,
}

/// How the saved offsets of a topic apply to the topic that has its name now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// It is the very topic that was saved.
    Exact,
    SameOffsets,
    ByRecord,
}

/// Where a step of a restore comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub offset: Offset,
    pub method: Method,
    /// The timestamp of the record that was looked for, if one was.
    pub record_time: Option<Timestamp>,
}

impl Step {
    pub fn new(
        group: &Group,
        tp: TopicPartition,
        new: Option<CommittedOffset>,
        remark: Option<Remark>,
    ) -> Self {
        let old = group
            .commits
            .get(&tp)
            .or(group.unset_offsets.get(&tp))
            .cloned();
        let outcome = if old == new {
            Outcome::Unchanged
        } else {
            Outcome::Planned
        };
        Self {
            tp,
            old,
            new,
            remark,
            outcome,
            origin: None,
        }
    }

    /// Makes a step that keeps whatever is stored for the partition.
    pub fn unchanged(group: &Group, tp: TopicPartition, remark: Remark) -> Self {
        let step = Self::new(group, tp, None, Some(remark));
        Self {
            new: step.old.clone(),
            outcome: Outcome::Unchanged,
            ..step
        }
    }

    /// Makes a step write a share group's start offset although it stays, if the group may have
    /// acknowledged records above it. Those are what its lag leaves out.
    pub fn redeliver_acknowledged(&mut self, group: &Group, log: LogRange) {
        let lag = group.share_lags.get(&self.tp).copied().unwrap_or(0);
        if group.is_share()
            && self.outcome == Outcome::Unchanged
            && let Some(start) = self.new_offset()
            && lag < start.distance_to(log.end)
        {
            self.remark = Some(Remark::Redelivers);
            self.outcome = Outcome::Planned;
        }
    }

    /// A step that failed while it was planned counts too, although it may have no new offset.
    pub fn is_change(&self) -> bool {
        self.outcome != Outcome::Unchanged
    }

    pub fn is_restored_by_record(&self) -> bool {
        self.origin
            .is_some_and(|origin| origin.method == Method::ByRecord)
    }

    pub fn is_pending(&self) -> bool {
        self.outcome == Outcome::Planned
    }

    pub fn old_offset(&self) -> Option<Offset> {
        position(self.old.as_ref()?)
    }

    pub fn new_offset(&self) -> Option<Offset> {
        position(self.new.as_ref()?)
    }

    /// The distance is positive when offsets are skipped, and negative when they are replayed.
    pub fn distance(&self) -> Option<i64> {
        Some(self.old_offset()?.distance_to(self.new_offset()?))
    }
}

/// A stored offset of -1 only carries metadata, so it is shown as no offset.
fn position(commit: &CommittedOffset) -> Option<Offset> {
    Some(commit.offset).filter(|&offset| offset >= Offset(0))
}

/// Why a step is not quite what was asked for, or deserves a second look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    ClampedToStart {
        asked: i64,
    },
    ClampedToEnd {
        asked: i64,
    },
    NoRecordSince {
        log_is_empty: bool,
    },
    NoCommit,
    /// Something has committed here since the change that is being undone wrote `left_at`.
    MovedSince {
        left_at: Option<Offset>,
    },
    /// Something has committed here since the change that is being undone, and the journal does not
    /// know whether that change wrote here at all.
    MovedAfterUnknownWrite,
    OutsideLog,
    /// A share group's start offset stays, but is written so that the acknowledged records above it
    /// are delivered again.
    Redelivers,
    /// The log that was backed up was empty, or had already lost the records at the offset.
    SavedWithoutRecords,
}
