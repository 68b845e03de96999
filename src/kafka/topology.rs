//! Which brokers there are, and which of them serves a group.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rdkafka::metadata::Metadata;

use crate::model::cluster::logs::Leaders;
use crate::model::cluster::names::{Broker, BrokerId, GroupId};

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Topology {
    /// Those that are not fenced, sorted by id.
    brokers: Vec<Broker>,
    /// Of the offsets topic. Empty when it is forbidden or, on a new cluster, missing.
    offsets_leaders: Leaders,
    /// The broker that listed each group; kept only while nothing else changes.
    listed_by: HashMap<GroupId, BrokerId>,
}

#[derive(PartialEq, Eq)]
pub enum Coordinator {
    Likely(BrokerId),
    Offline,
    Unknown,
}

impl Topology {
    /// From the metadata of the offsets topic.
    pub fn of(metadata: &Metadata) -> Self {
        let mut topology = Self::default();
        let brokers = metadata.brokers().iter().map(|broker| Broker {
            id: BrokerId(broker.id()),
            host: broker.host().into(),
            port: broker.port() as u16,
        });
        topology.set_brokers(brokers.collect());
        let mut partitions: Vec<_> = metadata
            .topics()
            .iter()
            .flat_map(|topic| topic.partitions())
            .collect();
        partitions.sort_by_key(|partition| partition.id());
        let leaders = partitions
            .iter()
            .map(|partition| (partition.leader() >= 0).then(|| BrokerId(partition.leader())));
        topology.set_offsets_leaders(leaders.collect());
        topology
    }

    pub fn set_brokers(&mut self, mut brokers: Vec<Broker>) {
        brokers.sort_by_key(|broker| broker.id);
        if !brokers.is_empty() && brokers != self.brokers {
            self.brokers = brokers;
            self.listed_by.clear();
        }
    }

    pub fn set_offsets_leaders(&mut self, leaders: Leaders) {
        if leaders != self.offsets_leaders {
            self.offsets_leaders = leaders;
            self.listed_by.clear();
        }
    }

    pub fn set_listed_by(&mut self, listed_by: HashMap<GroupId, BrokerId>) {
        self.listed_by = listed_by;
    }

    pub fn broker_count(&self) -> usize {
        self.brokers.len()
    }

    pub fn broker(&self, id: BrokerId) -> Option<&Broker> {
        self.brokers.iter().find(|broker| broker.id == id)
    }

    /// The next broker in a circle through all of them.
    pub fn broker_after(&self, previous: Option<BrokerId>) -> Option<BrokerId> {
        let ids = || self.brokers.iter().map(|broker| broker.id);
        ids().find(|&id| Some(id) > previous).or(ids().next())
    }

    pub fn knows_offsets_leaders(&self) -> bool {
        !self.offsets_leaders.is_empty()
    }

    /// The brokers and the leaders, which were read apart and may disagree.
    pub fn possible_coordinators(&self) -> BTreeSet<BrokerId> {
        self.brokers
            .iter()
            .map(|broker| broker.id)
            .chain(self.offsets_leaders.iter().flatten().copied())
            .collect()
    }

    /// Whether `leaders` gives this broker the same partitions of the offsets topic.
    pub fn agrees_about(&self, broker: BrokerId, leaders: &Leaders) -> bool {
        let leads = |leader: &Option<BrokerId>| *leader == Some(broker);
        self.offsets_leaders
            .iter()
            .map(leads)
            .eq(leaders.iter().map(leads))
    }

    /// A made-up group for each partition of the offsets topic that has a leader, with that leader.
    pub fn probe_groups(&self) -> BTreeMap<GroupId, BrokerId> {
        let mut uncovered = self.offsets_leaders.clone();
        let (partitions, led) = (uncovered.len(), uncovered.iter().flatten().count());
        // Scattered numbers, since Java's hash keeps consecutive ones in a few partitions.
        let name = |number: u32| {
            GroupId::from(format!("kcg-probe-{}", number.wrapping_mul(2_654_435_761)).as_str())
        };
        let cover = |name: GroupId| {
            uncovered[name.offsets_partition(partitions)]
                .take()
                .map(|leader| (name, leader))
        };
        (0..u32::MAX)
            .map(name)
            .filter_map(cover)
            .take(led)
            .collect()
    }

    pub fn leaderless_offsets_partitions(&self) -> usize {
        self.offsets_leaders
            .iter()
            .filter(|leader| leader.is_none())
            .count()
    }

    /// Saves the lookup that librdkafka would make before every single request.
    pub fn coordinator(&self, group: &GroupId) -> Coordinator {
        if let Some(&broker) = self.listed_by.get(group) {
            return Coordinator::Likely(broker);
        }
        match self.offsets_leaders.len() {
            0 => Coordinator::Unknown,
            count => self.offsets_leaders[group.offsets_partition(count)]
                .map_or(Coordinator::Offline, Coordinator::Likely),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probe_groups_cover_each_led_partition_once() {
        for count in [0, 1, 31, 50, 62, 256, 961] {
            let leaders: Leaders = (0..count)
                .map(|partition| (partition != 5).then_some(BrokerId(partition)))
                .collect();
            let topology = Topology {
                offsets_leaders: leaders.clone(),
                ..Topology::default()
            };
            let probes = topology.probe_groups();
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
