//! A change to one group, spelled out for every selected partition before anything is written.

use std::fmt;

use crate::model::change::outcome::Outcome;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::{CommittedOffset, Group};

#[derive(Clone, Debug)]
pub struct Plan {
    pub group: GroupId,
    pub group_exists: bool,
    /// Sorted by partition.
    pub steps: Vec<Step>,
    /// Set when the group itself goes. The steps then only record the commits that go with it.
    pub deletion: Option<Outcome>,
}

impl Plan {
    pub fn new(group: &Group, steps: Vec<Step>) -> Self {
        Self {
            group: group.id.clone(),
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

    pub fn changes_anything(&self) -> bool {
        self.deletion.is_some() || self.changes().next().is_some()
    }

    pub fn creates_group(&self) -> bool {
        !self.group_exists && self.changes_anything()
    }

    /// The outcome of each write that the plan calls for.
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        let of_steps = self.changes().map(|step| step.outcome);
        self.deletion
            .into_iter()
            .chain(of_steps.filter(|_| self.deletion.is_none()))
    }
}

/// `None` is the absence of a commit.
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
        let old = group.commits.get(&tp).cloned();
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

    pub fn is_change(&self) -> bool {
        self.old != self.new
    }

    pub fn old_offset(&self) -> Option<Offset> {
        self.old.as_ref().map(|commit| commit.offset)
    }

    pub fn new_offset(&self) -> Option<Offset> {
        self.new.as_ref().map(|commit| commit.offset)
    }

    /// Positive when offsets are skipped, negative when they are replayed.
    pub fn distance(&self) -> Option<i64> {
        Some(self.old_offset()?.distance_to(self.new_offset()?))
    }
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
    /// Something else has committed since the change that is being undone left this.
    MovedSince {
        left_at: Option<Offset>,
    },
    OutsideLog,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClampedToStart { asked } => write!(f, "clamped to the log start from {asked}"),
            Self::ClampedToEnd { asked } => write!(f, "clamped to the log end from {asked}"),
            Self::NoRecordSince { .. } => f.write_str("log end: no record at or after that time"),
            Self::NoCommit => f.write_str("left alone: no commit"),
            Self::MovedSince {
                left_at: Some(offset),
            } => {
                write!(f, "moved since the change left it at {offset}")
            }
            Self::MovedSince { left_at: None } => f.write_str("moved since the change removed it"),
            Self::OutsideLog => f.write_str("outside the log's present range"),
        }
    }
}
