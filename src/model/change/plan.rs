//! A change to one group, spelled out for every selected partition before anything is written.

use crate::model::change::outcome::Outcome;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::{CommittedOffset, Group, GroupType};

#[derive(Clone, Debug)]
pub struct Plan {
    pub group: GroupId,
    pub group_type: Option<GroupType>,
    pub group_exists: bool,
    /// Sorted by partition.
    pub steps: Vec<Step>,
    /// Set when the group itself is deleted. The steps then only record the commits that go with it.
    pub deletion: Option<Outcome>,
}

impl Plan {
    pub fn new(group: &Group, steps: Vec<Step>) -> Self {
        Self {
            group: group.id.clone(),
            group_type: group.group_type,
            group_exists: group.exists(),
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
        !self.group_exists && self.changes().next().is_some()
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

/// The change to one partition. `None` in `old` or `new` means that nothing is stored for it.
#[derive(Clone, Debug)]
pub struct Step {
    pub tp: TopicPartition,
    pub old: Option<CommittedOffset>,
    pub new: Option<CommittedOffset>,
    pub remark: Option<Remark>,
    pub outcome: Outcome,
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

    pub fn is_change(&self) -> bool {
        self.old != self.new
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
}
