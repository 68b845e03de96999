//! Lists the groups of a cluster, and knows when the list may lack some.
//!
//! While a partition of `__consumer_offsets` moves between brokers, both leave its groups out of
//! ListGroups without an error. So each broker is asked three things in a row: for the offsets of a
//! made-up group in each partition that it leads, which succeeds only once the partition is served;
//! for its groups; and whether it still leads the same partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::api::Target;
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

/// Brokers learn of a new leader within a few milliseconds of each other. A user who may not probe
/// lists twice, this far apart, so that no handover can hide a group from both listings.
const LONGEST_HANDOVER: Duration = Duration::from_millis(100);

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
}

impl Client {
    /// An error means that not even the brokers are known.
    pub fn list_groups(&mut self, deadline: Deadline) -> Result<Listing> {
        let for_retries = deadline.leaving_room();
        let mut backoff = Backoff::new();
        let handover_ends = Deadline::after(LONGEST_HANDOVER);
        let topics = self.dispatcher.routes.offsets_topic_unless_forbidden();
        self.required_metadata(MetadataQuery::of(topics), deadline)?;
        let mut round = self.list_once(deadline);
        while round.coordinators_moved && self.reachable().is_ok() && backoff.wait(for_retries) {
            round = self.list_once(deadline);
        }

        let mut rounds = vec![round];
        if !rounds[0].was_probed && rounds[0].failed.is_empty() {
            std::thread::sleep(handover_ends.remaining().min(for_retries.remaining()));
            rounds.push(self.list_once(deadline));
        }
        Ok(self.combine(rounds))
    }

    fn list_once(&mut self, deadline: Deadline) -> Round {
        let routes = &mut self.dispatcher.routes;
        let leaders = routes.offsets_leaders.clone();
        let brokers: BTreeSet<_> = routes.brokers.keys().copied().collect();
        let mut probes = probe_groups(&leaders);
        if probes.keys().any(|group| routes.is_forbidden(group)) {
            probes.clear();
        }
        for (group, &leader) in &probes {
            // On a cluster that spreads groups by another hash, FindCoordinator corrects this.
            if routes.route(Target::Coordinator(group)) == Ok(None) {
                routes.set_coordinator(group.clone(), Ok(leader));
            }
        }
        let own_view = |&broker| MetadataQuery {
            broker: Some(broker),
            topics: Some(routes.offsets_topic_unless_forbidden()),
        };
        let mut offsets = Batch::new(OffsetFetch, probes.keys().cloned());
        let mut lists = Batch::new(ListGroups, brokers.iter().copied());
        let mut views = Batch::new(Metadata, brokers.iter().map(own_view));
        self.dispatcher.run(
            "Listing groups",
            &mut [&mut offsets, &mut lists, &mut views],
            deadline,
        );

        let mut round = Round {
            was_probed: !probes.is_empty(),
            // A retry has broken the order of the three requests, on which the proof rests.
            coordinators_moved: offsets.succeeded_on_a_retry() || lists.succeeded_on_a_retry(),
            ..Round::default()
        };
        for ((group, leader), served) in probes.into_iter().zip(offsets.into_results()) {
            match served {
                Ok(_) => {}
                Err(error @ KafkaError::GroupDenied(_)) => {
                    self.dispatcher.routes.set_coordinator(group, Err(error));
                    round.was_probed = false;
                }
                Err(error) => _ = round.failed.insert(leader, error),
            }
        }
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
        round
    }

    fn combine(&mut self, mut rounds: Vec<Round>) -> Listing {
        let mut listing = Listing::default();
        let last = rounds.last().expect("there is at least one round");
        for (&broker, &error) in &last.failed {
            listing.gaps.push(ListingGap::Broker(broker, error));
        }
        let leaderless = self.dispatcher.routes.leaderless_offsets_partitions();
        if leaderless > 0 {
            listing.gaps.push(ListingGap::NoCoordinator(leaderless));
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

/// Makes up a group for each partition of `__consumer_offsets` that has a leader, and gives that leader.
fn probe_groups(leaders: &Leaders) -> BTreeMap<GroupId, BrokerId> {
    let mut uncovered = leaders.clone();
    let wanted = leaders.iter().flatten().count();
    let mut probes = BTreeMap::new();
    let mut number = 0_u32;
    while probes.len() < wanted {
        // The numbers are scattered, since Java's hash keeps consecutive ones in a few partitions.
        let group =
            GroupId::from(format!("kcg-probe-{}", number.wrapping_mul(2_654_435_761)).as_str());
        if let Some(leader) = uncovered[group.offsets_partition(leaders.len())].take() {
            probes.insert(group, leader);
        }
        number += 1;
    }
    probes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probe_groups_cover_each_led_partition_once() {
        for count in [0, 1, 31, 50, 62, 256, 961] {
            let leaders: Leaders = (0..count)
                .map(|partition| BrokerId::new(partition).filter(|leader| leader.0 != 5))
                .collect();
            let probes = probe_groups(&leaders);
            assert!(
                probes.iter().all(
                    |(name, leader)| name.offsets_partition(leaders.len()) == leader.0 as usize
                )
            );
            assert_eq!(
                probes.into_values().collect::<BTreeSet<_>>(),
                leaders.into_iter().flatten().collect()
            );
        }
    }
}
