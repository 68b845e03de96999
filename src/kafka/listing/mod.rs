//! Lists the groups of a cluster, and knows when the list may lack some.
//!
//! While a partition of `__consumer_offsets` moves between brokers, both leave its groups out of
//! ListGroups without an error. So a broker is probed just before and just after it lists, which
//! proves that it served the probe's partition throughout. The brokers are asked again until every
//! partition has had its proof. Where ACLs allow no probe, a second listing confirms the first.

mod probes;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::api::find_coordinator::FindCoordinator;
use super::api::list_groups::ListGroups;
use super::api::metadata::MetadataQuery;
use super::api::offset_fetch::OffsetFetch;
use super::client::{Client, PrefixedProbes};
use super::dispatch::{Backoff, Batch, Deadline};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId};
use crate::model::group::error::ListingGap;
use crate::model::group::{Group, State};

const TASK: &str = "Listing groups";
/// On healthy brokers a handover takes a few milliseconds. Listings that cannot be probed are this
/// far apart, so that one handover does not hide a group from two of them.
const LONGEST_HANDOVER: Duration = Duration::from_millis(100);
/// Where groups come and go all the time, no two such listings may ever be the same.
const MOST_UNPROBED_ATTEMPTS: usize = 5;

#[derive(Default)]
pub struct Listing {
    /// These are sorted, and have no members or commits. A group whose listed state cannot be
    /// trusted is `State::Unknown`, so that it gets described.
    pub groups: Vec<Group>,
    pub gaps: Vec<ListingGap>,
}

/// What the brokers said when each was asked once.
#[derive(Default)]
struct Attempt {
    listed: Vec<ListedGroup>,
    /// The brokers that are in the cluster, but could not answer.
    failed: BTreeMap<BrokerId, KafkaError>,
    /// The probes whose partitions were moving. `None` means that there were no probes to send.
    unproven: Option<Vec<GroupId>>,
    lacks_a_coordinator: bool,
}

struct ListedGroup {
    group: Group,
    broker: BrokerId,
}

impl Client {
    /// An error means that not even the brokers are known.
    pub fn list_groups(&mut self, deadline: Deadline) -> Result<Listing> {
        let for_retries = deadline.leaving_room();
        let mut backoff = Backoff::new();
        let topics = self.dispatcher.routes.offsets_topic_unless_forbidden();
        self.required_metadata(MetadataQuery::Topics(topics), deadline)?;
        let mut probes = self.probes();
        let mut attempts = Vec::new();
        loop {
            let handover_ends = Deadline::after(LONGEST_HANDOVER);
            attempts.push(self.list_once(probes, deadline));
            let attempt = &attempts[attempts.len() - 1];
            if attempt.has_gaps()
                || is_complete(&attempts)
                || for_retries.has_passed()
                || self.reachable().is_err()
            {
                return Ok(self.combine(attempts));
            }
            if let Some(unproven) = &attempt.unproven {
                probes = unproven.clone();
                backoff.wait(for_retries);
                continue;
            }
            probes = self.find_prefixed_probes(attempt, deadline);
            if probes.is_empty() {
                std::thread::sleep(handover_ends.remaining().min(for_retries.remaining()));
                // The handover may have been to a broker that has only just joined.
                self.required_metadata(MetadataQuery::Topics(Vec::new()), deadline)?;
            }
        }
    }

    /// Returns the probes that this user is known to be allowed, which may be none.
    fn probes(&mut self) -> Vec<GroupId> {
        let routes = &mut self.dispatcher.routes;
        let probes = probes::one_for_each_partition(&routes.offsets_leaders);
        if probes.is_empty() || probes.keys().any(|group| routes.is_forbidden(group)) {
            return match &self.prefixed_probes {
                PrefixedProbes::Allowed(probes) => probes.clone(),
                PrefixedProbes::Untried | PrefixedProbes::Forbidden => Vec::new(),
            };
        }
        for (group, &leader) in &probes {
            // On a cluster that spreads groups by another hash, FindCoordinator corrects this.
            if routes.coordinator(group).is_none() {
                routes.set_coordinator(group.clone(), Ok(leader));
            }
        }
        probes.into_keys().collect()
    }

    /// Tries, once in a client's life, whether probes named after a listed group are allowed.
    fn find_prefixed_probes(&mut self, attempt: &Attempt, deadline: Deadline) -> Vec<GroupId> {
        let (PrefixedProbes::Untried, Some(listed)) =
            (&self.prefixed_probes, attempt.listed.first())
        else {
            return Vec::new();
        };
        let probes = probes::named_after(&listed.group.id);
        // One goes first, since brokers log each denial.
        let trial = self
            .dispatcher
            .call(TASK, OffsetFetch, [probes[0].clone()], deadline);
        if trial[0].as_ref().is_err_and(|error| error.is_refusal()) {
            self.prefixed_probes = PrefixedProbes::Forbidden;
            return Vec::new();
        }
        let coordinators = self
            .dispatcher
            .call(TASK, FindCoordinator, probes.clone(), deadline);
        for (group, found) in probes.iter().zip(coordinators) {
            if let Ok(broker) = found {
                self.dispatcher
                    .routes
                    .set_coordinator(group.clone(), Ok(broker.id));
            }
        }
        self.prefixed_probes = PrefixedProbes::Allowed(probes.clone());
        probes
    }

    fn list_once(&mut self, probes: Vec<GroupId>, deadline: Deadline) -> Attempt {
        let brokers: Vec<_> = self.dispatcher.routes.brokers.keys().copied().collect();
        let expected: Vec<_> = probes
            .iter()
            .map(|group| self.coordinator_of(group))
            .collect();
        let mut before = Batch::new(OffsetFetch, probes.clone());
        let mut lists = Batch::new(ListGroups, brokers.clone());
        let mut after = Batch::new(OffsetFetch, probes.clone());
        self.dispatcher
            .run(TASK, &mut [&mut before, &mut lists, &mut after], deadline);

        // A retry breaks the order of the three requests, on which the proof rests.
        let listed_in_turn = |broker| {
            let index = brokers.binary_search(&broker);
            index.is_ok_and(|index| lists.succeeded_at_once(index))
        };
        let mut attempt = Attempt::default();
        let mut unproven = Vec::new();
        let mut is_probed = !probes.is_empty();
        for (index, group) in probes.into_iter().enumerate() {
            let coordinator = self.coordinator_of(&group);
            match (before.error(index).or(after.error(index)), coordinator) {
                (Some(error @ KafkaError::GroupDenied(_)), _) => {
                    self.dispatcher.routes.set_coordinator(group, Err(error));
                    is_probed = false;
                }
                (Some(error), Some(broker)) => _ = attempt.failed.insert(broker, error),
                (Some(_), None) => attempt.lacks_a_coordinator = true,
                (None, _) => {
                    let is_proven = before.succeeded_at_once(index)
                        && after.succeeded_at_once(index)
                        && coordinator == expected[index]
                        && coordinator.is_some_and(listed_in_turn);
                    if !is_proven {
                        unproven.push(group);
                    }
                }
            }
        }
        if is_probed {
            attempt.unproven = Some(unproven);
        }

        for (&broker, groups) in brokers.iter().zip(lists.into_results()) {
            match groups {
                Ok(groups) => attempt.listed.extend(
                    groups
                        .into_iter()
                        .map(|group| ListedGroup { group, broker }),
                ),
                // The groups of a fenced broker go to the others, and a later attempt finds them there.
                Err(KafkaError::BrokerGone(_)) => {}
                Err(error) => _ = attempt.failed.insert(broker, error),
            }
        }
        attempt
    }

    fn coordinator_of(&self, group: &GroupId) -> Option<BrokerId> {
        Some(self.dispatcher.routes.coordinator(group)?.id)
    }

    /// Returns the groups of all the attempts, with the gaps of the last one.
    fn combine(&mut self, attempts: Vec<Attempt>) -> Listing {
        let mut listing = Listing::default();
        let last = &attempts[attempts.len() - 1];
        for (&broker, &error) in &last.failed {
            listing.gaps.push(ListingGap::Broker(broker, error));
        }
        let leaderless = self.dispatcher.routes.leaderless_offsets_partitions();
        if leaderless > 0 {
            listing
                .gaps
                .push(ListingGap::NoCoordinator(Some(leaderless)));
        } else if listing.gaps.is_empty() && last.lacks_a_coordinator {
            listing.gaps.push(ListingGap::NoCoordinator(None));
        } else if listing.gaps.is_empty() && !is_complete(&attempts) {
            listing.gaps.push(ListingGap::CoordinatorsMoving);
        }

        // The latest attempt goes first, and a stable sort keeps it there.
        let attempt_count = attempts.len();
        let mut listed: Vec<_> = attempts
            .into_iter()
            .rev()
            .flat_map(|attempt| attempt.listed)
            .collect();
        listed.sort_by(|a, b| a.group.id.cmp(&b.group.id));
        let routes = &mut self.dispatcher.routes;
        for listings in listed.chunk_by(|a, b| a.group.id == b.group.id) {
            let mut group = listings[0].group.clone();
            let broker = listings[0].broker;
            if listings.len() == attempt_count
                && listings.iter().all(|other| other.broker == broker)
            {
                routes.set_coordinator(group.id.clone(), Ok(broker));
            } else {
                // It is new, gone or moving, or a former coordinator still lists it.
                routes.forget_coordinator(&group.id);
                group.state = State::Unknown;
            }
            listing.groups.push(group);
        }
        listing
    }
}

impl Attempt {
    fn has_gaps(&self) -> bool {
        !self.failed.is_empty() || self.lacks_a_coordinator
    }

    fn placements(&self) -> HashSet<(&GroupId, BrokerId)> {
        self.listed
            .iter()
            .map(|listed| (&listed.group.id, listed.broker))
            .collect()
    }
}

/// Without probes, two attempts in a row must be the same, since a difference may come from a series
/// of handovers.
fn is_complete(attempts: &[Attempt]) -> bool {
    match attempts {
        [
            ..,
            Attempt {
                unproven: Some(unproven),
                ..
            },
        ] => unproven.is_empty(),
        [.., before, last] => {
            attempts.len() >= MOST_UNPROBED_ATTEMPTS || before.placements() == last.placements()
        }
        _ => false,
    }
}
