//! One listing from each broker, which spares describing many groups one by one.

use std::collections::HashMap;

use super::client::Client;
use super::deadline::Deadline;
use super::listing::ListGroups;
use super::topology::Coordinator;
use crate::model::cluster::names::GroupId;
use crate::model::group::{Group, State};

/// Fewer groups are described sooner than a large cluster lists all of its own.
const WORTHWHILE_GROUPS: usize = 200;
/// The part of the remaining time that a silent broker may cost: a second, by default.
const PATIENCE_DIVISOR: u32 = 30;

/// Unlike a [`Listing`](super::listing::Listing), it waits for no failing broker and may know nothing.
#[derive(Default)]
pub struct Survey {
    /// `None` where the word is not from the broker that a description would come from.
    listed: HashMap<GroupId, Option<Group>>,
    all_answered: bool,
}

impl Survey {
    /// The group, without commits, if its coordinator lists it as Empty.
    pub fn idle(&self, id: &GroupId) -> Option<&Group> {
        self.listed
            .get(id)?
            .as_ref()
            .filter(|group| group.state == State::Empty)
    }

    /// No proof by itself, since a group that is changing coordinators is not listed either.
    pub fn lacks(&self, id: &GroupId) -> bool {
        self.all_answered && !self.listed.contains_key(id)
    }
}

impl Client {
    /// It asks nothing if there are only a few `groups_of_interest`.
    pub fn survey(&mut self, groups_of_interest: usize, deadline: Deadline) -> Survey {
        if groups_of_interest < WORTHWHILE_GROUPS {
            return Survey::default();
        }
        let brokers = self.topology.possible_coordinators();
        let briefly = Deadline::after(deadline.remaining() / PATIENCE_DIVISOR);
        let replies = self.run(
            "Listing groups",
            brokers.iter().copied().map(ListGroups),
            briefly,
        );
        let mut survey = Survey {
            listed: HashMap::new(),
            all_answered: replies.iter().all(Result::is_ok),
        };
        for (broker, groups) in brokers.into_iter().zip(replies) {
            for group in groups.into_iter().flatten() {
                let word = survey.listed.entry(group.id.clone()).or_default();
                if self.topology.coordinator(&group.id) == Coordinator::Likely(broker) {
                    *word = Some(group);
                }
            }
        }
        survey
    }
}
