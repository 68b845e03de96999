//! Takes a snapshot, fetching only the parts that were asked for.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Admin;
use super::query::{Depth, Query};
use super::resolved::ResolvedGroups;
use crate::model::cluster::logs::{Logs, Topics};
use crate::model::group::Group;
use crate::model::group::error::GroupErrorKind;
use crate::model::group::snapshot::Snapshot;

impl Admin {
    /// The names are sorted.
    pub fn topic_names(&mut self) -> Result<Vec<String>> {
        let deadline = self.deadline();
        self.client(deadline)?.topic_names(deadline)
    }

    /// An error means that nothing was learned. Errors of single groups or partitions are in the snapshot.
    pub fn snapshot(&mut self, query: &Query) -> Result<Snapshot> {
        let Query {
            selection,
            states,
            filter,
            depth,
        } = query;
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        // Only commits and assignments tell whether a group is on a topic.
        let group_depth = if filter.is_unfiltered() {
            *depth
        } else {
            Depth::Commits
        };
        let mut resolved = ResolvedGroups::read(client, selection, states, group_depth, deadline)?;

        let mut consumed = BTreeSet::new();
        if *depth == Depth::Lag {
            consumed.extend(resolved.groups.iter().flat_map(Group::topics).cloned());
            consumed.retain(|topic| filter.admits_topic(topic));
        }
        let mut topics = client.topics(
            consumed.iter().chain(filter.topics()).cloned().collect(),
            deadline,
        );
        client.reachable()?;
        resolved.check_filter(filter, selection, &topics)?;

        let partitions = consumed
            .iter()
            .flat_map(|topic| topics.partitions(topic))
            .flatten();
        let partitions = partitions.filter(|tp| filter.admits(tp)).collect();
        let ranges = client.log_ranges(&mut topics, partitions, deadline);
        if !filter.is_unfiltered() {
            keep_groups_on_the_topics(&mut resolved, query, &topics);
        }
        Ok(Snapshot {
            groups: resolved.groups,
            failures: resolved.failures,
            gaps: resolved.gaps,
            logs: Logs { topics, ranges },
            filter: filter.clone(),
        })
    }
}

/// A pattern leaves out the groups that are on none of the filter's topics, and a name makes that
/// an error. A group may be on a forbidden topic without showing it, so then it stays.
fn keep_groups_on_the_topics(resolved: &mut ResolvedGroups, query: &Query, topics: &Topics) {
    let filter = &query.filter;
    let is_on_a_topic = |group: &Group| {
        group
            .topics()
            .into_iter()
            .any(|topic| filter.admits_topic(topic))
    };
    let is_hidden = |tp| topics.leader(&tp).is_err_and(|error| !error.is_absence());
    if !query.selection.is_named() {
        resolved.groups.retain(is_on_a_topic);
    } else if !filter.partitions_to_validate().any(is_hidden) {
        resolved.reject(|group| {
            if is_on_a_topic(group) {
                None
            } else {
                Some(GroupErrorKind::NothingInScope)
            }
        });
    }
}
