//! One reading of a cluster. Every read command is a view of it.

use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::GroupId;
use crate::model::exit::{Completeness, Exit};
use crate::model::group::Group;
use crate::model::group::error::{GroupError, ListingGap};
use crate::model::group::selection::TopicFilter;
use crate::model::lag::{self, LagRow, Total};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// These are sorted by name.
    pub groups: Vec<Group>,
    /// These are sorted by group.
    pub failures: Vec<GroupError>,
    pub gaps: Vec<ListingGap>,
    /// The logs are read after the commits, so that a busy group's lag is never negative.
    pub logs: Logs,
    pub filter: TopicFilter,
}

/// A group with its rows.
pub struct GroupLag<'a> {
    pub group: &'a Group,
    pub rows: Vec<LagRow<'a>>,
}

impl GroupLag<'_> {
    pub fn total(&self) -> Total {
        Total::of(&self.rows)
    }

    /// Whether the total leaves out nothing that could be lag.
    pub fn is_complete(&self) -> bool {
        self.total().uncounted == 0 && !self.group.has_unknown_owners()
    }
}

impl Snapshot {
    pub fn group(&self, id: &GroupId) -> Option<&Group> {
        self.groups
            .binary_search_by(|group| group.id.cmp(id))
            .ok()
            .map(|index| &self.groups[index])
    }

    pub fn lag_of<'a>(&self, group: &'a Group) -> GroupLag<'a> {
        GroupLag {
            group,
            rows: lag::rows(group, &self.logs, &self.filter),
        }
    }

    pub fn lag(&self) -> Vec<GroupLag<'_>> {
        self.groups.iter().map(|group| self.lag_of(group)).collect()
    }

    /// Whether the selection was fully looked for, and turned out to hold no group.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.failures.is_empty() && self.gaps.is_empty()
    }

    /// Judges a report that shows the groups, and these rows of them.
    pub fn completeness(&self, shown: &[GroupLag]) -> Completeness {
        self.completeness_with(self.groups.iter().map(|_| Exit::Done), shown)
    }

    /// The same, for a command that can still fail on a group that it has read.
    pub fn completeness_with(
        &self,
        groups: impl IntoIterator<Item = Exit>,
        shown: &[GroupLag],
    ) -> Completeness {
        let mut rows = shown.iter().flat_map(|lag| &lag.rows);
        Completeness::of(groups)
            .and(self.failures.iter().map(GroupError::exit))
            .with_holes_if(!self.gaps.is_empty())
            .with_holes_if(self.groups.iter().any(Group::has_unknown_owners))
            .with_holes_if(rows.any(LagRow::is_unavailable))
    }

    /// Returns the exit code of a report that holds nothing but this snapshot.
    pub fn exit(&self, shown: &[GroupLag]) -> Exit {
        self.completeness(shown).exit()
    }
}
