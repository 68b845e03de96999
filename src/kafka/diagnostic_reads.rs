//! Reads what only a diagnosis needs: retention settings, the sizes of logs, and who holds a transaction open.

use std::collections::{BTreeMap, BTreeSet};

use super::api::describe_configs::DescribeConfigs;
use super::api::describe_log_dirs::DescribeLogDirs;
use super::api::describe_producers::DescribeProducers;
use super::api::list_transactions::ListTransactions;
use super::api::offset_fetch_stable::{GroupPartitions, StableOffsetFetch};
use super::client::Client;
use super::dispatch::Deadline;
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::logs::{ByPartition, Topics};
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::cluster::retention::Retention;
use crate::model::cluster::transactions::{OpenTransaction, ProducerId};

const TRANSACTIONS: &str = "Reading transactions";

impl Client {
    pub fn retention(
        &mut self,
        topics: BTreeSet<Topic>,
        deadline: Deadline,
    ) -> BTreeMap<Topic, Result<Retention, KafkaError>> {
        let denied = Err(KafkaError::TopicDenied(Operation::DescribeConfigs));
        let forbidden_configs = &self.dispatcher.routes.forbidden_configs;
        let (forbidden, allowed): (Vec<_>, Vec<_>) = topics
            .into_iter()
            .partition(|topic| forbidden_configs.contains(topic));
        let task = "Reading retention settings";
        let answers = self
            .dispatcher
            .call(task, DescribeConfigs, allowed.clone(), deadline);

        let mut retention: BTreeMap<_, _> =
            forbidden.into_iter().map(|topic| (topic, denied)).collect();
        for (topic, answer) in allowed.into_iter().zip(answers) {
            if answer == denied {
                let routes = &mut self.dispatcher.routes;
                routes.forbidden_configs.insert(topic.clone());
            }
            retention.insert(topic, answer);
        }
        retention
    }

    /// How many bytes each partition's log takes on its leader.
    pub fn log_sizes(
        &mut self,
        topics: &Topics,
        partitions: BTreeSet<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<u64> {
        let denied = Err(KafkaError::ClusterDenied(Operation::Describe));
        if self.dispatcher.routes.are_log_dirs_forbidden {
            return partitions.into_iter().map(|tp| (tp, denied)).collect();
        }
        let sizes = self.ask_leaders(
            "Reading log sizes",
            DescribeLogDirs,
            topics,
            partitions,
            deadline,
        );
        self.dispatcher.routes.are_log_dirs_forbidden = sizes.values().any(|&size| size == denied);
        sizes
    }

    /// Finds, among each group's sorted partitions, those whose commit is part of an open transaction.
    pub fn pending_commits(
        &mut self,
        groups: &BTreeMap<GroupId, Vec<TopicPartition>>,
        deadline: Deadline,
    ) -> BTreeMap<GroupId, Result<Vec<TopicPartition>, KafkaError>> {
        let asked = groups.iter().map(|(group, partitions)| GroupPartitions {
            group: group.clone(),
            partitions: partitions.clone(),
        });
        let answers = self
            .dispatcher
            .call(TRANSACTIONS, StableOffsetFetch, asked, deadline);
        groups.keys().cloned().zip(answers).collect()
    }

    /// The oldest transaction of each partition is first.
    pub fn open_transactions(
        &mut self,
        topics: &Topics,
        partitions: BTreeSet<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Vec<OpenTransaction>> {
        self.ask_leaders(
            TRANSACTIONS,
            DescribeProducers,
            topics,
            partitions,
            deadline,
        )
    }

    /// A producer has `None` if no coordinator knows it, or if the user may not describe its id.
    pub fn transactional_ids(
        &mut self,
        producers: BTreeSet<ProducerId>,
        deadline: Deadline,
    ) -> BTreeMap<ProducerId, Result<Option<String>, KafkaError>> {
        if producers.is_empty() {
            return BTreeMap::new();
        }
        let brokers: Vec<_> = self.dispatcher.routes.brokers.keys().copied().collect();
        let api = ListTransactions(producers.iter().copied().collect());
        let mut ids = BTreeMap::new();
        let mut unlisted = Ok(None);
        for answer in self.dispatcher.call(TRANSACTIONS, api, brokers, deadline) {
            match answer {
                Ok(listed) => ids.extend(listed),
                Err(error) => unlisted = Err(error),
            }
        }
        let mut found = BTreeMap::new();
        for producer in producers {
            match ids.remove(&producer) {
                Some(id) => found.insert(producer, Ok(Some(id))),
                None => found.insert(producer, unlisted.clone()),
            };
        }
        found
    }
}
