//! Which groups a cluster has.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use rdkafka::bindings as rd;

use super::client::Client;
use super::codes::Needs;
use super::deadline::{Backoff, Deadline};
use super::ffi::{self, c_string, milliseconds, text};
use super::group_reads::outline;
use super::request::{Envelope, Request, Target};
use super::topology::Topology;
use super::topology_reads::OffsetsLeaders;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId};
use crate::model::group::Group;
use crate::model::group::error::ListingGap;

#[derive(Default)]
pub struct Listing {
    /// Sorted, and without members or commits.
    pub groups: Vec<Group>,
    pub gaps: Vec<ListingGap>,
}

impl Client {
    /// Asks broker by broker, which tells whose answer is missing and where each group lives.
    ///
    /// While a partition of the offsets topic changes hands, both brokers leave its groups out
    /// without an error. So each leader must have served its partitions before it lists, and still
    /// claim them afterwards.
    pub fn list_groups(&mut self, deadline: Deadline) -> Listing {
        let (for_retries, mut backoff) = (deadline.leaving_room(), Backoff::new());
        loop {
            self.topology.set_listed_by(HashMap::new());
            let before = self.topology.clone();
            let mut faults = self.await_coordinators(&before, deadline);
            let is_silent = |broker: &BrokerId| {
                matches!(
                    faults.get(broker),
                    Some(KafkaError::NoAnswer(_) | KafkaError::Disconnected)
                )
            };
            let asked: Vec<_> = before
                .possible_coordinators()
                .into_iter()
                .filter(|broker| !is_silent(broker))
                .collect();
            let replies = self.run(
                "Listing groups",
                asked.iter().copied().map(ListGroups),
                deadline,
            );

            let (mut listing, mut listed_by, mut answered) =
                (Listing::default(), HashMap::new(), Vec::new());
            for (broker, reply) in asked.into_iter().zip(replies) {
                match reply {
                    Ok(groups) => {
                        answered.push(broker);
                        let is_new =
                            |group: &Group| listed_by.insert(group.id.clone(), broker).is_none();
                        listing.groups.extend(groups.into_iter().filter(is_new));
                    }
                    Err(error) => _ = faults.insert(broker, error),
                }
            }
            let unchanged = self.still_lead(&before, &answered, deadline);
            if !unchanged || !faults.is_empty() || !before.knows_offsets_leaders() {
                self.refresh_topology(deadline.leaving_room());
            }
            let moved = !unchanged || self.topology != before;
            if moved && self.reachable().is_ok() && backoff.wait(for_retries) {
                continue;
            }

            listing.groups.sort_unstable_by(|a, b| a.id.cmp(&b.id));
            listing.gaps.extend(
                faults
                    .into_iter()
                    .map(|(broker, error)| ListingGap::Broker(broker, error)),
            );
            let leaderless = before.leaderless_offsets_partitions();
            listing
                .gaps
                .extend((leaderless > 0).then_some(ListingGap::NoCoordinator(leaderless)));
            listing
                .gaps
                .extend(moved.then_some(ListingGap::CoordinatorsMoving));
            self.topology.set_listed_by(listed_by);
            return listing;
        }
    }

    /// Reads the commits of a made-up group in each partition of the offsets topic, which succeeds
    /// only once that partition is served. Returns the leaders for which it did not.
    fn await_coordinators(
        &mut self,
        topology: &Topology,
        deadline: Deadline,
    ) -> BTreeMap<BrokerId, KafkaError> {
        let probes = topology.probe_groups();
        let replies = self
            .read_groups(&[], &probes.keys().collect::<Vec<_>>(), deadline)
            .commits;
        let unserved = |(leader, reply): (BrokerId, Result<_, KafkaError>)| {
            Some((leader, reply.err().filter(|error| !error.is_refusal())?))
        };
        probes
            .into_values()
            .zip(replies)
            .filter_map(unserved)
            .collect()
    }

    /// Whether each broker, by its own account, leads the partitions that `topology` gives it.
    fn still_lead(
        &mut self,
        topology: &Topology,
        brokers: &[BrokerId],
        deadline: Deadline,
    ) -> bool {
        let views = self.run(
            "Listing groups",
            brokers.iter().map(|&broker| OffsetsLeaders(Some(broker))),
            deadline,
        );
        brokers.iter().zip(views).all(|(&broker, view)| {
            view.is_ok_and(|leaders| topology.agrees_about(broker, &leaders))
        })
    }

    /// Those of the names that belong to a group of any kind. Only the oldest form of listing
    /// shows share and streams groups, and it needs an answer from every broker.
    pub fn existing_groups(
        &mut self,
        names: &[&GroupId],
        deadline: Deadline,
    ) -> Result<HashSet<GroupId>, KafkaError> {
        let only = match names {
            [] => return Ok(HashSet::new()),
            [name] => Some(c_string(name.as_str())?),
            _ => None,
        };
        let (mut slice, mut backoff) = (Duration::from_secs(2), Backoff::new());
        loop {
            let listed = self.list_every_kind(only.as_deref(), deadline.at_most(slice));
            if listed.is_ok() || self.reachable().is_err() || !backoff.wait(deadline) {
                return listed;
            }
            // Once the silent broker is fenced, the library stops asking it.
            self.refresh_topology(deadline);
            slice += slice / 2;
        }
    }

    fn list_every_kind(
        &self,
        only: Option<&std::ffi::CStr>,
        deadline: Deadline,
    ) -> Result<HashSet<GroupId>, KafkaError> {
        let only = only.map_or(std::ptr::null(), |name| name.as_ptr());
        let mut list = std::ptr::null();
        // SAFETY: the handle and the name are live. The list, which a partial failure also returns,
        // is ours to free, and has `group_cnt` groups whose names are copied first.
        unsafe {
            let code = rd::rd_kafka_list_groups(
                self.handle.as_ptr(),
                only,
                &mut list,
                milliseconds(deadline.remaining()),
            );
            let groups = list
                .as_ref()
                .map_or(&[][..], |list| ffi::slice(list.groups, list.group_cnt));
            let names = groups
                .iter()
                .map(|group| GroupId::from(&*text(group.group)))
                .collect();
            if !list.is_null() {
                rd::rd_kafka_group_list_destroy(list);
            }
            Needs::DESCRIBE.check(code).map(|()| names)
        }
    }
}

pub(super) struct ListGroups(pub BrokerId);

impl Request for ListGroups {
    type Reply = Vec<Group>;

    fn target(&self) -> Target<'_> {
        Target::Broker(self.0)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        // SAFETY: the envelope's pointers are live.
        unsafe {
            rd::rd_kafka_ListConsumerGroups(envelope.client(), envelope.options(), envelope.queue())
        };
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError> {
        // SAFETY: the errors and listings belong to the live result, and are copied.
        unsafe {
            for &error in ffi::items(rd::rd_kafka_ListConsumerGroups_result_errors, result) {
                Self::NEEDS.check_error(error)?;
            }
            let group = |&listed| {
                outline(
                    GroupId::from(&*text(rd::rd_kafka_ConsumerGroupListing_group_id(listed))),
                    rd::rd_kafka_ConsumerGroupListing_state(listed),
                    rd::rd_kafka_ConsumerGroupListing_type(listed),
                    rd::rd_kafka_ConsumerGroupListing_is_simple_consumer_group(listed) != 0,
                )
            };
            Ok(
                ffi::items(rd::rd_kafka_ListConsumerGroups_result_valid, result)
                    .iter()
                    .map(group)
                    .collect(),
            )
        }
    }
}
