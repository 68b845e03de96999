//! From a selection to the groups that it means, with their members and commits.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::kafka::{Client, Deadline, Survey};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Topics;
use crate::model::cluster::names::{GroupId, Topic, first_few};
use crate::model::exit::Exit;
use crate::model::group::error::{GroupError, GroupErrorKind, ListingGap, nearest};
use crate::model::group::selection::{KindFilter, Selection, TopicFilter};
use crate::model::group::{Group, State};

/// For lookups that only improve the wording of an error.
const BRIEFLY: Duration = Duration::from_secs(1);
const MISSING_GROUPS_WITH_SUGGESTIONS: usize = 10;

#[derive(Default)]
pub struct ResolvedGroups {
    /// Sorted.
    pub groups: Vec<Group>,
    pub failures: Vec<GroupError>,
    pub gaps: Vec<ListingGap>,
    /// Topics that came with the commits.
    topics: Topics,
}

pub struct GroupQuery<'a> {
    pub selection: &'a Selection,
    pub kinds: &'a KindFilter,
    /// Whether a group that was listed in this state must also be described.
    pub describe: fn(State) -> bool,
    pub goal: Goal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Membership,
    Commits,
    /// With `create`, a group that is certainly missing is kept, as Dead, instead of failing.
    Change {
        create: bool,
    },
}

impl Goal {
    fn is_change(self) -> bool {
        matches!(self, Self::Change { .. })
    }
}

impl ResolvedGroups {
    pub fn read(client: &mut Client, wanted: &GroupQuery, deadline: Deadline) -> Result<Self> {
        let mut resolved = Self::default();
        let goal = wanted.goal;
        if let Selection::Named(names) = wanted.selection {
            let survey = if goal.is_change() {
                client.survey(names.len(), deadline)
            } else {
                Survey::default()
            };
            let outline = |name: &GroupId| {
                survey
                    .idle(name)
                    .cloned()
                    .unwrap_or_else(|| Group::new(name.clone(), State::Unknown))
            };
            resolved.groups = names.iter().map(outline).collect();
        } else {
            let listing = client.list_groups(deadline);
            (resolved.groups, resolved.gaps) = (listing.groups, listing.gaps);
            let may_be_admitted =
                |group: &Group| group.state == State::Unknown || wanted.kinds.admits(group);
            resolved
                .groups
                .retain(|group| wanted.selection.includes(&group.id) && may_be_admitted(group));
        }
        // While brokers are failing, a listed state may be a former coordinator's, which no guard can trust.
        let distrusted = goal.is_change() && !resolved.gaps.is_empty();
        let describe = |group: &Group| {
            distrusted || group.state == State::Unknown || (wanted.describe)(group.state)
        };
        resolved.fill(client, describe, |_| goal == Goal::Commits, deadline);
        match goal {
            Goal::Commits => {}
            // Fetched any earlier, they could lack the last commit of a consumer that was just leaving.
            Goal::Change { .. } => resolved.fill(client, |_| false, |_| true, deadline),
            Goal::Membership => {
                resolved.reject(|group| group.undescribed.map(GroupErrorKind::Unreadable));
                // Some services keep the offsets of a group that they describe as Dead.
                resolved.fill(
                    client,
                    |_| false,
                    |group| group.state == State::Dead,
                    deadline,
                );
            }
        }
        resolved.groups.retain(|group| {
            wanted.kinds.admits(group) && (group.exists() || wanted.selection.is_named())
        });
        resolved.explain_dead_groups(client, goal, deadline);
        client.reachable()?;
        Ok(resolved)
    }

    /// Asks only for those of the topics that are not known yet.
    pub fn topics(
        &self,
        client: &mut Client,
        mut names: BTreeSet<Topic>,
        deadline: Deadline,
    ) -> Topics {
        let known: Vec<_> = self
            .topics
            .0
            .iter()
            .filter(|(name, _)| names.remove(name))
            .collect();
        let mut topics = client.topics(names, deadline);
        topics.0.extend(
            known
                .into_iter()
                .map(|(name, leaders)| (name.clone(), leaders.clone())),
        );
        topics
    }

    /// Moves the groups that have a problem to the failures.
    pub fn reject(&mut self, mut kind: impl FnMut(&mut Group) -> Option<GroupErrorKind>) {
        self.groups.retain_mut(|group| {
            let failure = kind(group).map(|kind| GroupError {
                group: group.id.clone(),
                kind,
            });
            failure.map(|failure| self.failures.push(failure)).is_none()
        });
        self.failures.sort_by(|a, b| a.group.cmp(&b.group));
    }

    fn fill(
        &mut self,
        client: &mut Client,
        describe: impl Fn(&Group) -> bool,
        commits: impl Fn(&Group) -> bool,
        deadline: Deadline,
    ) {
        let names = |wanted: &dyn Fn(&Group) -> bool| -> Vec<&GroupId> {
            self.groups
                .iter()
                .filter(|group| wanted(group))
                .map(|group| &group.id)
                .collect()
        };
        let replies = client.read_groups(&names(&describe), &names(&commits), deadline);
        self.topics.0.extend(replies.topics.0);
        let (mut descriptions, mut commit_sets) = (
            replies.descriptions.into_iter(),
            replies.commits.into_iter(),
        );
        self.reject(|group| {
            let description = describe(group).then(|| descriptions.next()).flatten();
            let commits = commits(group).then(|| commit_sets.next()).flatten();
            match description {
                Some(Ok(described)) => *group = described,
                // One forbidden topic or odd member must not cost the group's other rows.
                Some(Err(
                    error @ (KafkaError::TopicDenied(_) | KafkaError::UnreadableAssignment),
                )) => {
                    group.undescribed = Some(error);
                }
                Some(Err(error)) => return Some(GroupErrorKind::Unreadable(error)),
                None => {}
            }
            match commits? {
                Ok(commits) => group.commits = commits,
                Err(KafkaError::NoSuchGroup) => {}
                Err(error) => return Some(GroupErrorKind::Unreadable(error)),
            }
            None
        });
    }

    /// Share and streams groups are described as Dead, exactly as missing groups are.
    fn explain_dead_groups(&mut self, client: &mut Client, goal: Goal, deadline: Deadline) {
        let dead: Vec<_> = self
            .groups
            .iter()
            .filter(|group| group.state == State::Dead)
            .collect();
        if dead.is_empty() {
            return;
        }
        let must_be_sure = |group: &Group| goal == Goal::Change { create: true } || group.exists();
        let in_a_hurry = !goal.is_change() && !dead.iter().copied().any(must_be_sure);
        let patience = if in_a_hurry {
            deadline.at_most(BRIEFLY)
        } else {
            deadline
        };
        let names: Vec<_> = dead.iter().map(|group| &group.id).collect();
        let of_other_kinds = client.existing_groups(&names, patience.leaving_room());

        let mut listed = None;
        let mut suggestions_left = 0..MISSING_GROUPS_WITH_SUGGESTIONS;
        self.reject(|group| match &of_other_kinds {
            _ if group.state != State::Dead => None,
            Ok(existing) if existing.contains(&group.id) => {
                Some(GroupErrorKind::Unreadable(KafkaError::NotConsumerGroup))
            }
            Err(error) if must_be_sure(group) => Some(GroupErrorKind::Unreadable(*error)),
            _ if must_be_sure(group) => None,
            _ => {
                let listed = listed
                    .get_or_insert_with(|| client.list_groups(deadline.at_most(BRIEFLY)).groups);
                let suggest = |_| nearest(&group.id, listed.iter().map(|group| &group.id));
                Some(GroupErrorKind::NotFound {
                    nearest: suggestions_left.next().map(suggest).unwrap_or_default(),
                })
            }
        });
    }

    /// Stops at a `--topic` that names nothing, unless a group still remembers it.
    pub fn check_filter(
        &mut self,
        filter: &TopicFilter,
        selection: &Selection,
        topics: &Topics,
    ) -> Result<()> {
        for tp in filter.partitions_to_validate() {
            let remembered = || {
                self.groups
                    .iter()
                    .any(|group| group.topics().contains(&tp.topic))
            };
            let missing = match topics.leader(&tp) {
                Err(KafkaError::NoSuchPartition) => {
                    let last = topics
                        .partitions(&tp.topic)
                        .map_or(0, Iterator::count)
                        .saturating_sub(1);
                    format!(
                        "partition {tp} does not exist; topic '{}' has partitions 0 to {last}",
                        tp.topic
                    )
                }
                Err(KafkaError::NoSuchTopic) if !remembered() => {
                    let known: BTreeSet<_> = self.groups.iter().flat_map(Group::topics).collect();
                    match known.is_empty() {
                        true => format!("topic '{}' does not exist; check its spelling", tp.topic),
                        false => format!(
                            "topic '{}' does not exist; the selected groups are on {}",
                            tp.topic,
                            first_few(known)
                        ),
                    }
                }
                Err(error) if !error.is_absence() && !selection.is_named() => {
                    self.gaps.push(ListingGap::Topic(tp.topic, error));
                    continue;
                }
                _ => continue,
            };
            return Err(Exit::NotFound.because(missing).into());
        }
        self.gaps.dedup();
        Ok(())
    }
}
