//! What a command asks the change pipeline to do.

use std::time::Duration;

use crate::model::change::Change;
use crate::model::cluster::names::GroupId;
use crate::model::group::GroupType;
use crate::model::group::selection::{Selection, TopicFilter};

pub struct ChangeRequest {
    pub change: Change,
    pub selection: Selection,
    pub filter: TopicFilter,
    /// Narrows the selection to the groups that have not been used for this long.
    pub idle: Option<Duration>,
    pub mode: Mode,
    /// Whether a missing group may be made.
    pub create: bool,
    /// Whether an offset beyond the log end means the log end, instead of a typo.
    pub clamp: bool,
    /// Whether a reset of all topics leaves out the repartition topics of a Streams app.
    pub spares_repartition_topics: bool,
    pub skip_active: bool,
    /// How long to watch for the commits of consumers with manual assignment.
    pub settle: Duration,
    /// How long to wait for active groups to become inactive.
    pub wait: Duration,
    pub uses_journal: bool,
}

impl ChangeRequest {
    /// Whether this group, if it is missing, is to be made as a share group and not a classic one.
    pub(super) fn creates_share_group(&self, group: &GroupId) -> bool {
        match self.change.saved_type(group) {
            Some(saved) => saved == GroupType::Share,
            None => self.selection.types == [GroupType::Share],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Preview,
    Execute,
    /// Only the plan is wanted, as a copy of the offsets, so an active group is no obstacle.
    Copy,
}
