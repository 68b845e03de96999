//! The words for what became of a step.

use std::fmt;

use crate::model::change::outcome::{Outcome, Refusal};
use crate::model::change::plan::Remark;

impl Outcome {
    /// Returns `None` unless the write went wrong.
    pub(in crate::output) fn error(self) -> Option<String> {
        match self {
            Self::Planned | Self::Unchanged | Self::Done => None,
            Self::Failed(error) => Some(error.to_string()),
            Self::Refused(refusal) => Some(refusal.to_string()),
            Self::Overwritten => Some("written, but a consumer has committed since".into()),
            Self::Unknown(error) => Some(format!("outcome unknown: {error}")),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TopicRecreated => {
                "the topic has been deleted and recreated, so its old offsets do not apply"
            }
            Self::BeyondLogEnd => "the saved offset is beyond the log end",
            Self::NoSavedRecord => "the backup has no record by which to find this offset",
            Self::RecordNotFound => "the saved record is not in this partition",
            Self::SearchTimedOut => "the saved record was not found within --timeout",
        })
    }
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
            } => write!(f, "moved since the change left it at {offset}"),
            Self::MovedSince { left_at: None } => f.write_str("moved since the change removed it"),
            Self::MovedAfterUnknownWrite => {
                f.write_str("moved since the change, which may never have written here")
            }
            Self::Redelivers => {
                f.write_str("the same start offset, with its acknowledgements forgotten")
            }
            Self::SavedWithoutRecords => {
                f.write_str("log start: the saved log had no record at that offset")
            }
            Self::OutsideLog => f.write_str("outside the log's present range"),
        }
    }
}
