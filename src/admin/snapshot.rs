//! Takes a snapshot, fetching only the parts that were asked for.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Admin;
use super::resolved::{Goal, GroupQuery, ResolvedGroups};
use crate::model::cluster::logs::Logs;
use crate::model::group::error::GroupErrorKind;
use crate::model::group::selection::{KindFilter, Selection, TopicFilter};
use crate::model::group::snapshot::Snapshot;
use crate::model::group::{Group, State};

#[derive(Clone)]
pub struct Query {
    pub selection: Selection,
    pub kinds: KindFilter,
    pub filter: TopicFilter,
    pub depth: Depth,
}

impl Query {
    pub fn new(selection: Selection, filter: TopicFilter, depth: Depth) -> Self {
        Self {
            selection,
            kinds: KindFilter::default(),
            filter,
            depth,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Names, types and states.
    Outline,
    /// Also coordinators and assignors, which even an Empty group has.
    State,
    Members,
    /// Members and commits.
    Commits,
    /// Members, commits and log ranges.
    Lag,
}

impl Admin {
    /// Sorted.
    pub fn topic_names(&mut self) -> Result<Vec<String>> {
        let deadline = self.deadline();
        self.client(deadline)?.topic_names(deadline)
    }

    /// An error means that nothing was learned. Trouble with single groups or partitions is in the snapshot.
    pub fn snapshot(&mut self, query: &Query) -> Result<Snapshot> {
        let Query {
            selection,
            kinds,
            filter,
            depth,
        } = query;
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        // Only commits and assignments tell whether a group is on a topic.
        let commits = matches!(depth, Depth::Commits | Depth::Lag) || !filter.is_unfiltered();
        let describe = match depth {
            Depth::State => |_| true,
            Depth::Outline if !commits => |_| false,
            _ => |state| state != State::Empty,
        };
        let goal = if commits {
            Goal::Commits
        } else {
            Goal::Membership
        };
        let wanted = GroupQuery {
            selection,
            kinds,
            describe,
            goal,
        };
        let mut resolved = ResolvedGroups::read(client, &wanted, deadline)?;

        let mut consumed = BTreeSet::new();
        if *depth == Depth::Lag {
            consumed.extend(
                resolved
                    .groups
                    .iter()
                    .flat_map(Group::topics)
                    .filter(|topic| filter.admits_topic(topic)),
            );
        }
        let mut topics = resolved.topics(
            client,
            consumed
                .iter()
                .copied()
                .chain(filter.topics())
                .cloned()
                .collect(),
            deadline,
        );
        let partitions = consumed
            .into_iter()
            .filter_map(|topic| topics.partitions(topic).ok())
            .flatten();
        let partitions = partitions.filter(|tp| filter.admits(tp)).collect();
        client.reachable()?;
        resolved.check_filter(filter, selection, &topics)?;
        let ranges = client.log_ranges(&mut topics, partitions, deadline);

        if !filter.is_unfiltered() {
            let is_on_a_topic = |group: &Group| {
                group
                    .topics()
                    .into_iter()
                    .any(|topic| filter.admits_topic(topic))
            };
            if !selection.is_named() {
                resolved.groups.retain(is_on_a_topic);
            } else if filter.partitions_to_validate().all(|tp| {
                topics
                    .leader(&tp)
                    .err()
                    .is_none_or(|error| error.is_absence())
            }) {
                resolved.reject(|group| {
                    (!is_on_a_topic(group)).then_some(GroupErrorKind::NothingInScope)
                });
            }
        }
        let ResolvedGroups {
            groups,
            failures,
            gaps,
            ..
        } = resolved;
        Ok(Snapshot {
            groups,
            failures,
            gaps,
            logs: Logs { topics, ranges },
            filter: filter.clone(),
        })
    }
}
