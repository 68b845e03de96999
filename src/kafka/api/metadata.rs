//! Metadata: the brokers of a cluster, and the leaders of the partitions of topics.

use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::VersionRange;

use super::error_codes::Acls;
use super::{Api, Results, Target, text, versions};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{Leaders, TopicId, TopicMetadata, Topics};
use crate::model::cluster::names::{Broker, BrokerId, Topic};

pub struct Metadata;

pub enum MetadataQuery {
    Topics(Vec<Topic>),
    AllTopics,
}

pub struct ClusterMetadata {
    pub cluster_id: Option<String>,
    /// Fenced brokers are left out.
    pub brokers: Vec<Broker>,
    pub topics: Topics,
}

impl ClusterMetadata {
    /// Returns `None` if `__consumer_offsets` was not asked for, is forbidden or does not exist.
    pub fn offsets_leaders(&self) -> Option<&Leaders> {
        let described = self.topics.0.get(&Topic::from(Topic::OFFSETS))?;
        Some(&described.as_ref().ok()?.leaders)
    }
}

impl Api for Metadata {
    type Item = MetadataQuery;
    type Output = ClusterMetadata;
    type Request = MetadataRequest;
    /// Before version 4, asking for a missing topic may create it.
    const VERSIONS: VersionRange = versions(4, 12);

    fn target(_: &MetadataQuery) -> Target<'_> {
        Target::AnyBroker
    }

    fn batch_limit(_: i16) -> usize {
        1
    }

    fn request(&self, queries: &[&MetadataQuery], _: i16) -> MetadataRequest {
        let named =
            |topic: &Topic| MetadataRequestTopic::default().with_name(Some(text(topic.as_str())));
        let topics = match queries[0] {
            MetadataQuery::Topics(topics) => Some(topics.iter().map(named).collect()),
            MetadataQuery::AllTopics => None,
        };
        MetadataRequest::default()
            .with_topics(topics)
            .with_allow_auto_topic_creation(false)
    }

    fn results(
        &self,
        _: &[&MetadataQuery],
        response: MetadataResponse,
        _: i16,
    ) -> Results<ClusterMetadata> {
        // A broker that is starting, or that has just been fenced, may know of no broker at all.
        if response.brokers.is_empty() {
            return Err(KafkaError::NoAnswer(None));
        }
        let brokers = response.brokers.iter().map(|broker| Broker {
            id: BrokerId(broker.node_id.0),
            host: broker.host.to_string(),
            port: broker.port as u16,
        });
        let mut topics = Topics::default();
        for topic in &response.topics {
            if let Some(name) = &topic.name {
                topics.0.insert(name.as_str().into(), topic_metadata(topic));
            }
        }
        Ok(vec![Ok(ClusterMetadata {
            cluster_id: response.cluster_id.as_ref().map(ToString::to_string),
            brokers: brokers.collect(),
            topics,
        })])
    }
}

fn topic_metadata(topic: &MetadataResponseTopic) -> Result<TopicMetadata, KafkaError> {
    Acls::DESCRIBE.check(topic.error_code)?;
    let mut leaders = vec![None; topic.partitions.len()];
    for partition in &topic.partitions {
        let slot = leaders.get_mut(partition.partition_index as usize);
        *slot.ok_or(KafkaError::BadResponse)? = BrokerId::new(partition.leader_id.0);
    }
    Ok(TopicMetadata {
        id: TopicId::new(topic.topic_id.into_bytes()),
        leaders,
    })
}
