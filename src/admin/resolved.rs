//! Turns a selection into the groups that it means, with their members and commits.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::change_request::{ChangeRequest, Mode};
use super::query::Depth;
use crate::kafka::{Client, Deadline, OffsetsOf};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Topics;
use crate::model::cluster::names::{GroupId, TopicPartition, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::error::{GroupError, GroupErrorKind, ListingGap, nearest};
use crate::model::group::selection::{Names, Selection, TopicFilter};
use crate::model::group::{Group, GroupType, State};

/// Suggestions only improve the wording of an error, so they may not take long.
const SUGGESTION_TIMEOUT: Duration = Duration::from_secs(1);
const MISSING_GROUPS_WITH_SUGGESTIONS: usize = 10;

#[derive(Default)]
pub struct ResolvedGroups {
    /// These are sorted by id.
    pub groups: Vec<Group>,
    pub failures: Vec<GroupError>,
    pub gaps: Vec<ListingGap>,
    /// How many streams and share groups a change left out.
    pub other_types_left: usize,
}

/// What to ask a group's coordinator.
#[derive(Clone, Copy)]
struct GroupRequests {
    description: bool,
    commits: bool,
}

impl ResolvedGroups {
    /// Asks for no more than `depth` needs, and does not describe a group that is listed as Empty.
    pub fn read(
        client: &mut Client,
        selection: &Selection,
        states: &[State],
        depth: Depth,
        deadline: Deadline,
    ) -> Result<Self> {
        let is_in_a_state = |group: &Group| states.is_empty() || states.contains(&group.state);
        let mut resolved = Self::select(client, selection, deadline)?;
        resolved
            .groups
            .retain(|group| group.state == State::Unknown || is_in_a_state(group));
        let commits = matches!(depth, Depth::Commits | Depth::Lag);
        resolved.fetch(client, deadline, |group| {
            let description = match depth {
                Depth::Outline => group.state == State::Unknown,
                Depth::State => true,
                Depth::Members => group.state != State::Empty,
                // Only its description has a streams group's input topics.
                Depth::Commits | Depth::Lag => {
                    group.state != State::Empty || group.group_type == Some(GroupType::Streams)
                }
            };
            GroupRequests {
                description,
                commits,
            }
        });
        if !commits {
            resolved.reject(|group| group.undescribed.map(GroupErrorKind::Unreadable));
            // Some services keep the offsets of a group that they describe as Dead.
            resolved.fetch(client, deadline, |group| GroupRequests {
                description: false,
                commits: group.state == State::Dead,
            });
        }
        resolved.groups.retain(is_in_a_state);
        resolved.drop_unselected(selection);
        resolved.reject_missing(client, deadline);
        client.reachable()?;
        Ok(resolved)
    }

    /// Describes every group, whatever a listing said. With `create`, a named group that does not
    /// exist is kept, as Dead, instead of failing.
    pub fn read_for_change(
        client: &mut Client,
        request: &ChangeRequest,
        deadline: Deadline,
    ) -> Result<Self> {
        let selection = &request.selection;
        // An export only reads, so it covers every type.
        let only_consumer_groups = selection.is_bare_pattern() && request.mode != Mode::Copy;
        let mut resolved = Self::select(client, selection, deadline)?;
        if only_consumer_groups {
            resolved.leave_out_other_types();
        }
        resolved.fetch(client, deadline, |_| GroupRequests {
            description: true,
            commits: false,
        });
        // A Streams app may have moved to its own protocol since the listing.
        if only_consumer_groups {
            resolved.leave_out_other_types();
        }
        // Fetched any earlier, the commits could lack the last one of a consumer that was just leaving.
        resolved.fetch(client, deadline, |_| GroupRequests {
            description: false,
            commits: true,
        });
        resolved.drop_unselected(selection);
        // The topics of a streams group stay in its description when it is Empty, so waiting would not help.
        resolved.reject(|group| match (group.group_type, group.undescribed) {
            (Some(GroupType::Streams), Some(error)) => Some(GroupErrorKind::Unreadable(error)),
            _ => None,
        });
        if !request.create {
            resolved.reject_missing(client, deadline);
        }
        client.reachable()?;
        Ok(resolved)
    }

    fn leave_out_other_types(&mut self) {
        let before = self.groups.len();
        self.groups
            .retain(|group| group.type_or_classic().is_consumer_group());
        self.other_types_left += before - self.groups.len();
    }

    /// Starts with the named groups, or with the listed ones that may turn out to be selected.
    fn select(client: &mut Client, selection: &Selection, deadline: Deadline) -> Result<Self> {
        let mut resolved = Self::default();
        if let Names::Exactly(names) = &selection.names {
            resolved.groups = names
                .iter()
                .map(|name| Group::new(name.clone(), State::Unknown))
                .collect();
            return Ok(resolved);
        }
        let listing = client.list_groups(deadline)?;
        resolved.gaps = listing.gaps;
        resolved.groups = listing.groups;
        resolved.groups.retain(|group| {
            selection.includes(&group.id)
                && (group.state == State::Unknown || selection.admits_type_of(group))
        });
        Ok(resolved)
    }

    fn fetch(
        &mut self,
        client: &mut Client,
        deadline: Deadline,
        wanted: impl Fn(&Group) -> GroupRequests,
    ) {
        let misread = self.fetch_once(client, deadline, wanted);
        self.fetch_once(client, deadline, |group| GroupRequests {
            description: false,
            commits: misread.contains(&group.id),
        });
    }

    /// Returns the groups whose offsets were asked for in the wrong way, because it took their
    /// description to tell whether they are share groups.
    fn fetch_once(
        &mut self,
        client: &mut Client,
        deadline: Deadline,
        wanted: impl Fn(&Group) -> GroupRequests,
    ) -> BTreeSet<GroupId> {
        let mut to_describe = Vec::new();
        let mut to_fetch = Vec::new();
        for group in &self.groups {
            let wanted = wanted(group);
            if wanted.description {
                to_describe.push(&group.id);
            }
            if wanted.commits {
                to_fetch.push(OffsetsOf {
                    group: &group.id,
                    group_type: group.group_type,
                });
            }
        }
        let replies = client.read_groups(&to_describe, &to_fetch, deadline);
        let mut descriptions = replies.descriptions.into_iter();
        let mut commits = replies.commits.into_iter();
        let mut misread = BTreeSet::new();
        self.reject(|group| {
            let wanted = wanted(group);
            let description = if wanted.description {
                descriptions.next()
            } else {
                None
            };
            let commits = if wanted.commits { commits.next() } else { None };
            let was_read_as_share = group.is_share();
            match description {
                // One forbidden topic must not cost the group's listed state or its other rows.
                Some(Ok(described)) if described.undescribed.is_some() => {
                    group.group_type = described.group_type;
                    group.undescribed = described.undescribed;
                }
                Some(Ok(described)) => *group = described,
                Some(Err(error)) => return Some(GroupErrorKind::Unreadable(error)),
                None => {}
            }
            if let Some(protocol) = group.foreign_protocol.take() {
                return Some(GroupErrorKind::ForeignProtocol(protocol));
            }
            match commits? {
                _ if group.is_share() != was_read_as_share => _ = misread.insert(group.id.clone()),
                Ok(stored) => group.set_stored_offsets(stored),
                Err(error) => return Some(GroupErrorKind::Unreadable(error)),
            }
            None
        });
        misread
    }

    /// A listed group may have changed its type, or been deleted, before it was described.
    fn drop_unselected(&mut self, selection: &Selection) {
        if !selection.is_named() {
            self.groups
                .retain(|group| group.exists() && selection.admits_type_of(group));
        }
        self.reject(|group| {
            if !group.exists() || selection.admits_type_of(group) {
                return None;
            }
            Some(GroupErrorKind::WrongType {
                found: group.type_or_classic(),
                wanted: selection.types.clone(),
            })
        });
    }

    fn reject_missing(&mut self, client: &mut Client, deadline: Deadline) {
        if self.groups.iter().all(Group::exists) {
            return;
        }
        let deadline = deadline.at_most(SUGGESTION_TIMEOUT);
        let listing = client.list_groups(deadline).unwrap_or_default();
        // Asking for topics by these names would log a denial for each that the user may not describe.
        let topics = client.topic_names(deadline).unwrap_or_default();
        let mut missing = 0;
        self.reject(|group| {
            if group.exists() {
                return None;
            }
            missing += 1;
            let mut suggestions = Vec::new();
            if missing <= MISSING_GROUPS_WITH_SUGGESTIONS {
                suggestions = nearest(&group.id, listing.groups.iter().map(|listed| &listed.id));
            }
            Some(GroupErrorKind::NotFound {
                nearest: suggestions,
                is_topic: topics.iter().any(|topic| topic == group.id.as_str()),
            })
        });
    }

    /// Moves the groups for which `error_of` gives an error to the failures.
    pub fn reject(&mut self, mut error_of: impl FnMut(&mut Group) -> Option<GroupErrorKind>) {
        self.groups.retain_mut(|group| {
            let Some(kind) = error_of(group) else {
                return true;
            };
            self.failures.push(GroupError {
                group: group.id.clone(),
                kind,
            });
            false
        });
        self.failures.sort_by(|a, b| a.group.cmp(&b.group));
    }

    /// Stops at a `--topic` that names nothing, unless a group still has commits or members there.
    pub fn check_filter(
        &mut self,
        filter: &TopicFilter,
        selection: &Selection,
        topics: &Topics,
    ) -> Result<(), ExitError> {
        for tp in filter.partitions_to_validate() {
            match topics.leader(&tp) {
                Err(KafkaError::NoSuchPartition) => return Err(no_such_partition(&tp, topics)),
                Err(KafkaError::NoSuchTopic) => self.check_deleted_topic(&tp)?,
                Err(error) if !selection.is_named() => {
                    self.gaps.push(ListingGap::Topic(tp.topic, error))
                }
                Ok(_) | Err(_) => {}
            }
        }
        self.gaps.dedup();
        Ok(())
    }

    fn check_deleted_topic(
        &self,
        TopicPartition { topic, .. }: &TopicPartition,
    ) -> Result<(), ExitError> {
        let known: BTreeSet<_> = self.groups.iter().flat_map(Group::topics).collect();
        if known.contains(topic) {
            return Ok(());
        }
        let hint = if known.is_empty() {
            "check its spelling".to_owned()
        } else {
            format!("the selected groups are on {}", first_few(known))
        };
        Err(Exit::NotFound
            .because(format!("topic '{topic}' does not exist"))
            .with_hint(hint))
    }
}

fn no_such_partition(tp: &TopicPartition, topics: &Topics) -> ExitError {
    let last = topics
        .partitions(&tp.topic)
        .map_or(0, Iterator::count)
        .saturating_sub(1);
    Exit::NotFound
        .because(format!("partition {tp} does not exist"))
        .with_hint(format!("topic '{}' has partitions 0 to {last}", tp.topic))
}
