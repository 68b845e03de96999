//! Lists the groups of a cluster, and knows when the list may lack some.
//!
//! While a partition of `__consumer_offsets` moves between brokers, both leave its groups out of
//! ListGroups without an error. So each broker is probed just before and just after it lists, to
//! prove that it served its partitions throughout. Where ACLs allow no probe, a second listing
//! confirms the first.

mod probes;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::api::find_coordinator::FindCoordinator;
use super::api::list_groups::ListGroups;
use super::api::metadata::{ClusterMetadata, Metadata, MetadataQuery};
use super::api::offset_fetch::OffsetFetch;
use super::client::Client;
use super::dispatch::{Backoff, Batch, Deadline};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Leaders;
use crate::model::cluster::names::{BrokerId, GroupId};
use crate::model::group::error::ListingGap;
use crate::model::group::{Group, State};

const TASK: &str = "Listing groups";
/// On healthy brokers a handover takes a few milliseconds. Listings that cannot be probed are this
/// far apart, so that one handover does not hide a group from two of them.
const LONGEST_HANDOVER: Duration = Duration::from_millis(100);
/// Where groups come and go all the time, no two listings may ever be the same.
const MOST_ROUNDS: usize = 5;

#[derive(Default)]
pub struct Listing {
    /// These are sorted, and have no members or commits. A group whose listed state cannot be
    /// trusted is `State::Unknown`, so that it gets described.
    pub groups: Vec<Group>,
    pub gaps: Vec<ListingGap>,
}

/// What the brokers said when each was asked once.
#[derive(Default)]
struct Round {
    /// The groups with the brokers that listed them.
    listed: Vec<(Group, BrokerId)>,
    failed: BTreeMap<BrokerId, KafkaError>,
    /// Whether every partition of `__consumer_offsets` could be probed.
    was_probed: bool,
    coordinators_moved: bool,
    /// Whether some probe found no coordinator at all.
    lacks_a_coordinator: bool,
}

/// The probes of a user who may not see the offsets topic, or use just any name for a group.
#[derive(Default)]
pub(super) enum PrefixedProbes {
    #[default]
    Untried,
    Allowed(Vec<GroupId>),
    Forbidden,
}

impl Client {
    /// An error means that not even the brokers are known.
    pub fn list_groups(&mut self, deadline: Deadline) -> Result<Listing> {
        let for_retries = deadline.leaving_room();
        let mut handover_ends = Deadline::after(LONGEST_HANDOVER);
        let topics = self.dispatcher.routes.offsets_topic_unless_forbidden();
        self.required_metadata(MetadataQuery::of(topics), deadline)?;
        let mut rounds = vec![self.list_until_settled(for_retries, deadline)];
        if needs_confirming(&rounds)
            && let Some((group, _)) = rounds[0].listed.first()
            && self.adopt_probes_named_after(&group.id, deadline)
        {
            rounds = vec![self.list_until_settled(for_retries, deadline)];
        }
        while needs_confirming(&rounds) && !for_retries.has_passed() {
            std::thread::sleep(handover_ends.remaining().min(for_retries.remaining()));
            handover_ends = Deadline::after(LONGEST_HANDOVER);
            rounds.push(self.list_until_settled(for_retries, deadline));
        }
        Ok(self.combine(rounds))
    }

    fn list_until_settled(&mut self, for_retries: Deadline, deadline: Deadline) -> Round {
        let mut backoff = Backoff::new();
        let mut round = self.list_once(deadline);
        while round.coordinators_moved && self.reachable().is_ok() && backoff.wait(for_retries) {
            round = self.list_once(deadline);
        }
        round
    }

    /// Returns whether there are new probes. One is tried first, since brokers log each denial.
    fn adopt_probes_named_after(&mut self, group: &GroupId, deadline: Deadline) -> bool {
        if !matches!(self.prefixed_probes, PrefixedProbes::Untried) {
            return false;
        }
        let probes = probes::named_after(group);
        let trial = self
            .dispatcher
            .call(TASK, FindCoordinator, [probes[0].clone()], deadline);
        if trial[0].as_ref().is_err_and(|error| error.is_refusal()) {
            self.prefixed_probes = PrefixedProbes::Forbidden;
            return false;
        }
        self.prefixed_probes = PrefixedProbes::Allowed(probes);
        true
    }

    /// Returns the probes that this user may send, which may be none.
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

    fn list_once(&mut self, deadline: Deadline) -> Round {
        let mut probes = self.probes();
        let mut round = Round {
            was_probed: !probes.is_empty(),
            ..Round::default()
        };
        // The requests reach a broker in order only if none has to wait for a lookup.
        let routes = &self.dispatcher.routes;
        if probes
            .iter()
            .any(|group| routes.coordinator(group).is_none())
        {
            let served = self
                .dispatcher
                .call(TASK, OffsetFetch, probes.clone(), deadline);
            probes = self.check_probes(probes, served, &mut round);
        }

        let routes = &self.dispatcher.routes;
        let leaders = routes.offsets_leaders.clone();
        let brokers: BTreeSet<_> = routes.brokers.keys().copied().collect();
        let own_view = |&broker| MetadataQuery {
            broker: Some(broker),
            topics: Some(routes.offsets_topic_unless_forbidden()),
        };
        let mut before = Batch::new(OffsetFetch, probes.clone());
        let mut lists = Batch::new(ListGroups, brokers.iter().copied());
        let mut after = Batch::new(OffsetFetch, probes.clone());
        let mut views = Batch::new(Metadata, brokers.iter().map(own_view));
        self.dispatcher.run(
            TASK,
            &mut [&mut before, &mut lists, &mut after, &mut views],
            deadline,
        );

        // A retry breaks the order of the requests, on which the proof rests.
        round.coordinators_moved = before.succeeded_on_a_retry()
            || lists.succeeded_on_a_retry()
            || after.succeeded_on_a_retry();
        self.check_probes(probes.clone(), before.into_results(), &mut round);
        self.check_probes(probes, after.into_results(), &mut round);
        let answers = lists.into_results().into_iter().zip(views.into_results());
        for (&broker, (groups, view)) in brokers.iter().zip(answers) {
            match groups {
                Ok(groups) => round
                    .listed
                    .extend(groups.into_iter().map(|group| (group, broker))),
                Err(error) => _ = round.failed.insert(broker, error),
            }
            match view {
                Ok(view) if agrees(&view, broker, &brokers, &leaders) => {}
                Ok(view) => {
                    round.coordinators_moved = true;
                    self.dispatcher.learn(&view);
                }
                Err(error) => _ = round.failed.entry(broker).or_insert(error),
            }
        }
        // The groups of a broker that was fenced meanwhile have gone to the others.
        let live_brokers = &self.dispatcher.routes.brokers;
        round.coordinators_moved |= brokers
            .iter()
            .any(|broker| !live_brokers.contains_key(broker));
        round
    }

    /// Notes the failures in `round`, and returns the probes that were served.
    fn check_probes<T>(
        &mut self,
        probes: Vec<GroupId>,
        results: Vec<Result<T, KafkaError>>,
        round: &mut Round,
    ) -> Vec<GroupId> {
        let routes = &mut self.dispatcher.routes;
        let mut served = Vec::new();
        for (group, result) in probes.into_iter().zip(results) {
            match (result, routes.coordinator(&group)) {
                (Ok(_), _) => served.push(group),
                (Err(error @ KafkaError::GroupDenied(_)), _) => {
                    routes.set_coordinator(group, Err(error));
                    round.was_probed = false;
                }
                (Err(error), Some(broker)) => _ = round.failed.insert(broker.id, error),
                (Err(_), None) => round.lacks_a_coordinator = true,
            }
        }
        served
    }

    fn combine(&mut self, mut rounds: Vec<Round>) -> Listing {
        let mut listing = Listing::default();
        let last = rounds.last().expect("there is at least one round");
        for (&broker, &error) in &last.failed {
            listing.gaps.push(ListingGap::Broker(broker, error));
        }
        let leaderless = self.dispatcher.routes.leaderless_offsets_partitions();
        if leaderless > 0 {
            listing
                .gaps
                .push(ListingGap::NoCoordinator(Some(leaderless)));
        } else if last.lacks_a_coordinator && last.failed.is_empty() {
            listing.gaps.push(ListingGap::NoCoordinator(None));
        }
        if last.coordinators_moved {
            listing.gaps.push(ListingGap::CoordinatorsMoving);
        }

        // The latest round goes first, and a stable sort keeps it there.
        let mut listed: Vec<_> = rounds
            .iter_mut()
            .rev()
            .flat_map(|round| std::mem::take(&mut round.listed))
            .collect();
        listed.sort_by(|a, b| a.0.id.cmp(&b.0.id));
        for sightings in listed.chunk_by(|a, b| a.0.id == b.0.id) {
            let (mut group, broker) = sightings[0].clone();
            if sightings.len() == rounds.len()
                && sightings.iter().all(|&(_, other)| other == broker)
            {
                self.dispatcher
                    .routes
                    .set_coordinator(group.id.clone(), Ok(broker));
            } else {
                // It is new, gone or moving, or a former coordinator still lists it.
                self.dispatcher.routes.forget_coordinator(&group.id);
                group.state = State::Unknown;
            }
            listing.groups.push(group);
        }
        listing
    }
}

/// A listing that could not be probed is repeated until two in a row are the same, since a
/// difference may come from a series of handovers. The result holds the groups of all of them.
fn needs_confirming(rounds: &[Round]) -> bool {
    fn placements(round: &Round) -> HashSet<(&GroupId, BrokerId)> {
        round
            .listed
            .iter()
            .map(|(group, broker)| (&group.id, *broker))
            .collect()
    }
    match rounds {
        [.., last] if last.was_probed || !last.failed.is_empty() => false,
        [.., before, last] => rounds.len() < MOST_ROUNDS && placements(before) != placements(last),
        _ => true,
    }
}

/// Whether a broker knows of no broker that was not asked, and leads what it was thought to lead.
fn agrees(
    view: &ClusterMetadata,
    broker: BrokerId,
    asked: &BTreeSet<BrokerId>,
    leaders: &Leaders,
) -> bool {
    let leads = |leader: &Option<BrokerId>| *leader == Some(broker);
    let own_leaders = view.offsets_leaders().into_iter().flatten();
    view.brokers.iter().all(|known| asked.contains(&known.id))
        && own_leaders.map(leads).eq(leaders.iter().map(leads))
}
