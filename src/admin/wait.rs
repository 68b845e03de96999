//! Lets a change wait for its groups to become inactive.

use std::time::Duration;

use anyhow::Result;

use super::{Admin, Depth, Query};
use crate::kafka::Deadline;
use crate::model::cluster::names::{GroupId, first_few};
use crate::model::group::error::Activity;
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::time::show_duration;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The time for which a change may still wait.
pub(super) struct WaitLimit {
    limit: Duration,
    deadline: Deadline,
    is_announced: bool,
}

impl WaitLimit {
    pub fn up_to(limit: Duration) -> Self {
        Self {
            limit,
            deadline: Deadline::after(limit),
            is_announced: false,
        }
    }

    pub fn is_over(&self) -> bool {
        self.deadline.has_passed()
    }
}

impl Admin {
    /// Returns when none of the groups has members, or the wait is over. That decides nothing: the
    /// caller reads the groups again, and the guard judges them.
    pub(super) fn wait_for_members_to_leave(
        &mut self,
        groups: Vec<GroupId>,
        wait: &mut WaitLimit,
    ) -> Result<()> {
        if !wait.is_announced {
            wait.is_announced = true;
            self.progress.announce(&format!(
                "Waiting up to {} for {} to become inactive.",
                show_duration(wait.limit),
                first_few(groups.iter().map(|group| format!("'{group}'")))
            ));
        }
        let selection = Selection::named(groups);
        let query = Query::new(selection, TopicFilter::default(), Depth::Members);
        while !wait.is_over() {
            std::thread::sleep(wait.deadline.remaining().min(POLL_INTERVAL));
            let groups = self.snapshot(&query)?.groups;
            if groups.iter().all(|group| Activity::joined(group).is_none()) {
                break;
            }
        }
        Ok(())
    }
}
