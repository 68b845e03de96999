//! What became of a whole change.

use std::time::Duration;

use crate::model::change::journal::EntryId;
use crate::model::change::outcome::Outcome;
use crate::model::change::plan::{Plan, Step};
use crate::model::cluster::names::Cluster;
use crate::model::exit::{Completeness, Exit};
use crate::model::group::error::{GroupError, GroupErrorKind, ListingGap};
use crate::model::history::idle::IdleGroups;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Previewed,
    /// The present offsets were read for an export.
    Copied,
    /// An active group stopped the whole command, including the change to `idle_groups` other groups.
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
    /// These are sorted by group. A refused preview has the plans of the active groups too.
    pub plans: Vec<Plan>,
    /// These are sorted by group. The active groups are among them.
    pub failures: Vec<GroupError>,
    pub gaps: Vec<ListingGap>,
    /// How many streams and share groups matched a pattern that was given without `--type`.
    pub other_types_left: usize,
    /// How long the groups were watched for commits, if any of them needed it.
    pub watched: Option<Duration>,
    /// With `--idle`, this holds the groups that it selected.
    pub idle: Option<IdleGroups>,
    pub undo_id: Option<EntryId>,
    /// Why the outcomes could not be added to the journal entry after the writes.
    pub journal_error: Option<String>,
}

fn exit_of(plan: &Plan) -> Exit {
    // A row that is already as it was saved counts as restored, so that a second run of a restore
    // exits as the first did.
    let is_in_place = |step: &&Step| step.origin.is_some() && !step.is_change();
    let in_place = plan.steps.iter().filter(is_in_place).map(|_| Exit::Done);
    let writes = plan.outcomes().filter_map(Outcome::exit);
    Completeness::of(writes).and(in_place).exit()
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

    pub fn has_active_group(&self) -> bool {
        self.failures
            .iter()
            .any(|failure| matches!(failure.kind, GroupErrorKind::Active(_)))
    }

    pub fn has_unverified_write(&self) -> bool {
        self.plans
            .iter()
            .flat_map(Plan::outcomes)
            .any(Outcome::is_unverified)
    }

    pub fn completeness(&self) -> Completeness {
        if let Ending::Refused { .. } = self.ending {
            return Completeness::of([Exit::GroupActive]);
        }
        Completeness::of(self.plans.iter().map(exit_of))
            .and(self.failures.iter().map(GroupError::exit))
            .with_holes_if(!self.gaps.is_empty())
            // A plain failure would suggest that nothing has changed.
            .with_holes_if(self.has_unverified_write())
    }
}
