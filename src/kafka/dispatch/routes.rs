//! What has been learned of where requests go. It is kept for the life of a client.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::kafka::api::Target;
use crate::kafka::api::metadata::ClusterMetadata;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Leaders;
use crate::model::cluster::names::{Broker, BrokerId, GroupId, Topic};

/// Kafka's strings have a 16-bit length. A broker closes the connection on a longer name.
const LONGEST_GROUP_ID: usize = i16::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    AnyBroker,
    Broker(BrokerId),
}

#[derive(Default)]
pub struct Routes {
    /// The brokers of the latest Metadata response, and the coordinators found since.
    pub brokers: BTreeMap<BrokerId, Broker>,
    pub cluster_id: Option<String>,
    /// The leaders of `__consumer_offsets`. It is empty while that topic is forbidden or missing.
    pub offsets_leaders: Leaders,
    /// Brokers log each denial, so a forbidden topic is not asked for again.
    pub forbidden_topics: HashSet<Topic>,
    /// The same goes for the topics whose records may not be read.
    pub forbidden_records: HashSet<Topic>,
    /// It also goes for those whose settings may not be described.
    pub forbidden_configs: HashSet<Topic>,
    pub are_log_dirs_forbidden: bool,
    /// An error is FindCoordinator's final answer for that group.
    coordinators: HashMap<GroupId, Result<BrokerId, KafkaError>>,
}

impl Routes {
    /// Returns `Ok(None)` for a group whose coordinator must be looked up first.
    pub fn route(&self, target: Target) -> Result<Option<Route>, KafkaError> {
        match target {
            Target::AnyBroker => Ok(Some(Route::AnyBroker)),
            Target::Broker(id) if self.brokers.contains_key(&id) => Ok(Some(Route::Broker(id))),
            Target::Broker(id) => Err(KafkaError::BrokerGone(id)),
            Target::Coordinator(group) if group.as_str().len() > LONGEST_GROUP_ID => {
                Err(KafkaError::GroupIdTooLong)
            }
            Target::Coordinator(group) => match self.coordinators.get(group) {
                Some(&Ok(id)) if self.brokers.contains_key(&id) => Ok(Some(Route::Broker(id))),
                Some(&Err(error)) => Err(error),
                _ => Ok(None),
            },
        }
    }

    pub fn coordinator(&self, group: &GroupId) -> Option<&Broker> {
        self.brokers
            .get(self.coordinators.get(group)?.as_ref().ok()?)
    }

    pub fn set_coordinator(&mut self, group: GroupId, coordinator: Result<BrokerId, KafkaError>) {
        self.coordinators.insert(group, coordinator);
    }

    pub fn forget_coordinator(&mut self, group: &GroupId) {
        if let Some(Ok(_)) = self.coordinators.get(group) {
            self.coordinators.remove(group);
        }
    }

    /// Has failed lookups tried again, except those that ACLs forbid, since brokers log each denial.
    pub fn forget_failed_lookups(&mut self) {
        self.coordinators
            .retain(|_, found| matches!(found, Ok(_) | Err(KafkaError::GroupDenied(_))));
    }

    pub fn is_forbidden(&self, group: &GroupId) -> bool {
        matches!(
            self.coordinators.get(group),
            Some(Err(KafkaError::GroupDenied(_)))
        )
    }

    pub fn update(&mut self, metadata: &ClusterMetadata) {
        self.brokers = metadata
            .brokers
            .iter()
            .map(|broker| (broker.id, broker.clone()))
            .collect();
        self.cluster_id = metadata.cluster_id.clone();
        for (topic, described) in &metadata.topics.0 {
            if let Err(KafkaError::TopicDenied(_)) = described {
                self.forbidden_topics.insert(topic.clone());
            }
        }
        if let Some(leaders) = metadata.offsets_leaders() {
            self.offsets_leaders = leaders.clone();
        }
    }

    /// The topics to name in a Metadata request that is about brokers and coordinators.
    pub fn offsets_topic_unless_forbidden(&self) -> Vec<Topic> {
        let topic = Topic::from(Topic::OFFSETS);
        if self.forbidden_topics.contains(&topic) {
            Vec::new()
        } else {
            vec![topic]
        }
    }

    pub fn leaderless_offsets_partitions(&self) -> usize {
        self.offsets_leaders
            .iter()
            .filter(|leader| leader.is_none())
            .count()
    }
}
