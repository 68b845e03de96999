//! What became of one write.

use crate::model::cluster::error::KafkaError;
use crate::model::exit::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// The write has not been attempted, as in a preview or a refused change.
    Planned,
    Unchanged,
    /// The write was read back as planned.
    Done,
    /// The write is sure to have changed nothing.
    Failed(KafkaError),
    /// kcg did not send the write, because the offset would be wrong.
    #[strum(serialize = "failed")]
    Refused(Refusal),
    /// The coordinator accepted the write, but something else was read back.
    Overwritten,
    /// The write may have been applied, or may still be.
    Unknown(KafkaError),
}

/// Why a saved offset is not put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The offset belongs to an earlier topic of that name.
    TopicRecreated,
    BeyondLogEnd,
    /// The offset is of another log, and the backup has no record by which to find it in this one.
    NoSavedRecord,
    RecordNotFound,
    SearchTimedOut,
}

impl Outcome {
    /// `read_back` is whether the cluster afterwards held what the write was to leave.
    pub fn of(write: Result<(), KafkaError>, read_back: Result<bool, KafkaError>) -> Self {
        match (write, read_back) {
            // A deletion has reached its aim if there was nothing left to delete.
            (Err(error), Ok(true)) if error.is_absence() => Self::Done,
            // Even if the planned offset is read back, a consumer has put it there, and undo must
            // not take it away.
            (Err(error), _) if error.is_refusal() => Self::Failed(error),
            (_, Ok(true)) => Self::Done,
            (Err(error), _) | (Ok(()), Err(error)) => Self::Unknown(error),
            (Ok(()), Ok(false)) => Self::Overwritten,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether something was written, or may have been, that could not be read back.
    pub fn is_unverified(self) -> bool {
        matches!(self, Self::Overwritten | Self::Unknown(_))
    }

    /// Returns `None` for an unverified write, which is neither a success nor a failure.
    pub fn exit(self) -> Option<Exit> {
        match self {
            Self::Planned | Self::Unchanged | Self::Done => Some(Exit::Done),
            Self::Failed(KafkaError::GroupActive) => Some(Exit::GroupActive),
            Self::Failed(error) if error.is_absence() => Some(Exit::NotFound),
            Self::Refused(Refusal::TopicRecreated) => Some(Exit::NotFound),
            Self::Failed(_) | Self::Refused(_) => Some(Exit::Failed),
            Self::Overwritten | Self::Unknown(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_write_that_was_not_refused_and_reads_back_is_done() {
        let silent = KafkaError::NoAnswer(None);
        let active = KafkaError::GroupActive;
        let unsent = KafkaError::NotSent;
        let cases = [
            (Ok(()), Ok(true), Outcome::Done),
            (Err(silent), Ok(true), Outcome::Done),
            (Err(KafkaError::NoSuchGroup), Ok(true), Outcome::Done),
            (Ok(()), Ok(false), Outcome::Overwritten),
            (Ok(()), Err(silent), Outcome::Unknown(silent)),
            (Err(silent), Ok(false), Outcome::Unknown(silent)),
            (Err(active), Ok(false), Outcome::Failed(active)),
            (Err(active), Ok(true), Outcome::Failed(active)),
            (Err(unsent), Ok(true), Outcome::Failed(unsent)),
            (Err(unsent), Err(silent), Outcome::Failed(unsent)),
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
