//! What became of a change.

use std::fmt;
use std::time::Duration;

use crate::model::change::journal::EntryId;
use crate::model::change::plan::{Plan, Step};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::Cluster;
use crate::model::exit::Exit;
use crate::model::group::error::{GroupError, GroupErrorKind, ListingGap};

/// Of one write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Not attempted: a preview, or a refused change.
    Planned,
    Unchanged,
    /// Read back as planned.
    Done,
    Failed(KafkaError),
    /// Accepted, yet read back differently.
    Overwritten,
    /// It may have been applied, or may still be.
    Unknown(KafkaError),
}

impl Outcome {
    /// `read_back` is whether the cluster afterwards held what the write was to leave.
    pub fn of(write: Result<(), KafkaError>, read_back: Result<bool, KafkaError>) -> Self {
        match (write, read_back) {
            (_, Ok(true)) => Self::Done,
            (Err(error), _) if error.is_refusal() => Self::Failed(error),
            (Err(error), _) | (Ok(()), Err(error)) => Self::Unknown(error),
            (Ok(()), Ok(false)) => Self::Overwritten,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Unchanged => "unchanged",
            Self::Done => "done",
            Self::Failed(_) => "failed",
            Self::Overwritten => "overwritten",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn trouble(self) -> Option<Trouble> {
        matches!(self, Self::Failed(_) | Self::Overwritten | Self::Unknown(_))
            .then_some(Trouble(self))
    }

    fn exit(self) -> Exit {
        match self {
            Self::Planned | Self::Unchanged | Self::Done => Exit::Done,
            Self::Failed(KafkaError::GroupActive) => Exit::GroupActive,
            Self::Failed(error) if error.is_absence() => Exit::NotFound,
            Self::Failed(_) => Exit::Failed,
            // A plain failure would suggest that nothing has changed.
            Self::Overwritten | Self::Unknown(_) => Exit::Partial,
        }
    }
}

/// The explanation of an outcome that is not the planned one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Trouble(Outcome);

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Outcome::Failed(error) => error.fmt(f),
            Outcome::Unknown(error) => write!(f, "outcome unknown: {error}"),
            _ => f.write_str("written, but a consumer has committed since"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Previewed,
    /// The present offsets were read for an export.
    Copied,
    /// An active group stopped the whole command, and with it so many others.
    Refused {
        idle_groups: usize,
    },
    Executed,
    /// A signal stopped the writes part of the way.
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct ChangeReport {
    pub cluster: Cluster,
    pub ending: Ending,
    /// Sorted by group. A refused preview has those of the active groups too.
    pub plans: Vec<Plan>,
    /// Sorted by group; the active groups are among them.
    pub failures: Vec<GroupError>,
    pub gaps: Vec<ListingGap>,
    /// How long simple groups were watched for commits, if the change touches any.
    pub watched: Option<Duration>,
    pub undo_id: Option<EntryId>,
}

impl ChangeReport {
    pub fn attempted_writes(&self) -> bool {
        matches!(self.ending, Ending::Executed | Ending::Interrupted)
    }

    pub fn found_nothing(&self) -> bool {
        self.plans.is_empty() && self.failures.is_empty() && self.gaps.is_empty()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.plans.iter().flat_map(|plan| &plan.steps)
    }

    pub fn active(&self) -> impl Iterator<Item = &GroupError> {
        self.failures
            .iter()
            .filter(|failure| matches!(failure.problem, GroupErrorKind::Active(_)))
    }

    pub fn exit(&self) -> Exit {
        if let Ending::Refused { .. } = self.ending {
            return Exit::GroupActive;
        }
        let planned = self
            .plans
            .iter()
            .map(|plan| Exit::of_all(plan.outcomes().map(Outcome::exit)));
        let failed = self.failures.iter().map(GroupError::exit);
        Exit::of_all(
            planned
                .chain(failed)
                .chain(self.gaps.iter().map(|_| Exit::Partial)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_write_that_reads_back_is_done() {
        let (silent, active) = (KafkaError::NoAnswer(None), KafkaError::GroupActive);
        let cases = [
            (Ok(()), Ok(true), Outcome::Done),
            (Err(silent), Ok(true), Outcome::Done),
            (Ok(()), Ok(false), Outcome::Overwritten),
            (Ok(()), Err(silent), Outcome::Unknown(silent)),
            (Err(silent), Ok(false), Outcome::Unknown(silent)),
            (Err(active), Ok(false), Outcome::Failed(active)),
            (
                Err(KafkaError::NotSent),
                Err(silent),
                Outcome::Failed(KafkaError::NotSent),
            ),
        ];
        for (write, read_back, expected) in cases {
            assert_eq!(
                Outcome::of(write, read_back),
                expected,
                "{write:?} {read_back:?}"
            );
        }
    }
}
