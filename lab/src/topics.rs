//! Topics, their records and who may use them.

use std::time::Duration;

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{
    BrokerId, CreateAclsRequest, CreateTopicsRequest, DeleteRecordsRequest, DeleteTopicsRequest,
    DescribeAclsRequest, ListOffsetsRequest,
};
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::wire::text;
use crate::{Kafka, wait_for, wait_until};

#[derive(Default)]
pub struct TopicSpec<'a> {
    /// The brokers that hold each partition, the preferred leader first.
    pub replicas: Vec<Vec<usize>>,
    pub settings: &'a [(&'a str, &'a str)],
}

/// What an ACL takes away from every user.
#[derive(Clone, Copy)]
pub enum Denied {
    TopicRead,
    TopicAll,
    GroupRead,
    GroupAll,
}

impl Kafka {
    /// A topic with one partition for each count, holding that many records.
    pub fn topic(&self, name: &str, records: &[usize]) {
        let brokers = self.live_brokers();
        let replicas = brokers
            .iter()
            .cycle()
            .take(records.len())
            .map(|&id| vec![id])
            .collect();
        self.create_topic(
            name,
            TopicSpec {
                replicas,
                ..TopicSpec::default()
            },
        );
        self.produce(name, records);
    }

    pub fn create_topic(&self, name: &str, spec: TopicSpec) {
        let assignments = (0..).zip(&spec.replicas).map(|(partition, brokers)| {
            CreatableReplicaAssignment::default()
                .with_partition_index(partition)
                .with_broker_ids(brokers.iter().map(|&id| BrokerId(id as i32)).collect())
        });
        let settings = spec.settings.iter().map(|(key, value)| {
            CreatableTopicConfig::default()
                .with_name(text(key))
                .with_value(Some(text(value)))
        });
        let topic = CreatableTopic::default()
            .with_name(text(name))
            .with_num_partitions(-1)
            .with_replication_factor(-1)
            .with_assignments(assignments.collect())
            .with_configs(settings.collect());
        let request = CreateTopicsRequest::default()
            .with_topics(vec![topic])
            .with_timeout_ms(50_000);
        let created = &self.ask(0, &request, 4).topics[0];
        assert_eq!(
            created.error_code, 0,
            "creating {name}: {:?}",
            created.error_message
        );
        // Each broker opens its partitions together, so the last few stand for all.
        for partition in (0..spec.replicas.len() as i32).rev().take(3) {
            self.log_end(name, partition);
        }
    }

    pub fn delete_topic(&self, name: &str) {
        let request = DeleteTopicsRequest::default()
            .with_topic_names(vec![text(name)])
            .with_timeout_ms(50_000);
        assert_eq!(self.ask(0, &request, 3).responses[0].error_code, 0);
        wait_until("a topic to vanish", || {
            !self.topic_names().iter().any(|topic| topic == name)
        });
    }

    pub fn topic_names(&self) -> Vec<String> {
        let topics = self.metadata(None).unwrap().topics;
        topics
            .into_iter()
            .map(|topic| topic.name.unwrap().to_string())
            .collect()
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Option<usize> {
        let partitions = self.metadata(Some(topic))?.topics.remove(0).partitions;
        let found = partitions
            .iter()
            .find(|found| found.partition_index == partition)?;
        usize::try_from(found.leader_id.0).ok()
    }

    /// The high watermark, once the partition has a leader that serves it.
    pub fn log_end(&self, topic: &str, partition: i32) -> i64 {
        let latest = ListOffsetsPartition::default()
            .with_partition_index(partition)
            .with_timestamp(-1);
        let wanted = ListOffsetsTopic::default()
            .with_name(text(topic))
            .with_partitions(vec![latest]);
        let request = ListOffsetsRequest::default()
            .with_replica_id(BrokerId(-1))
            .with_topics(vec![wanted]);
        wait_for("a partition's leader", || {
            let reply =
                &self.ask(self.leader(topic, partition)?, &request, 2).topics[0].partitions[0];
            (reply.error_code == 0).then_some(reply.offset)
        })
    }

    /// Moves the log start up to `offset`, as retention does.
    pub fn delete_records(&self, topic: &str, partition: i32, offset: i64) {
        let below = DeleteRecordsPartition::default()
            .with_partition_index(partition)
            .with_offset(offset);
        let wanted = DeleteRecordsTopic::default()
            .with_name(text(topic))
            .with_partitions(vec![below]);
        let request = DeleteRecordsRequest::default()
            .with_topics(vec![wanted])
            .with_timeout_ms(50_000);
        let reply = self.ask(self.leader(topic, partition).unwrap(), &request, 1);
        assert_eq!(reply.topics[0].partitions[0].error_code, 0);
    }

    pub fn client_config(&self, settings: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.bootstrap())
            .set("reconnect.backoff.ms", "20");
        for (key, value) in settings {
            config.set(*key, *value);
        }
        config
    }

    pub fn producer(&self, settings: &[(&str, &str)]) -> BaseProducer {
        let mut config = self.client_config(settings);
        config
            .set("queue.buffering.max.messages", "0")
            .create()
            .unwrap()
    }

    /// Appends as many records to each partition as its count says.
    pub fn produce(&self, topic: &str, records: &[usize]) {
        self.produce_timed(
            topic,
            &records
                .iter()
                .map(|&count| vec![None; count])
                .collect::<Vec<_>>(),
        );
    }

    /// Appends one record for each entry, stamped with its epoch milliseconds or else the present.
    pub fn produce_timed(&self, topic: &str, partitions: &[Vec<Option<i64>>]) {
        if partitions.iter().all(Vec::is_empty) {
            return;
        }
        let producer = self.producer(&[]);
        for (partition, timestamps) in (0..).zip(partitions) {
            for (number, &timestamp) in timestamps.iter().enumerate() {
                let (key, value) = (format!("key-{number}"), format!("value-{number}"));
                let record = BaseRecord::to(topic)
                    .partition(partition)
                    .key(&key)
                    .payload(&value);
                producer
                    .send(BaseRecord {
                        timestamp,
                        ..record
                    })
                    .map_err(|(error, _)| error)
                    .unwrap();
            }
        }
        // `flush` alone looks only every 100 ms.
        wait_until("records to be delivered", || {
            (0..100).for_each(|_| producer.poll(Duration::ZERO));
            producer.in_flight_count() == 0
        });
    }

    pub fn deny(&self, denied: Denied, name: &str) {
        const ANY: i8 = 1;
        const TOPIC: i8 = 2;
        const GROUP: i8 = 3;
        const LITERAL: i8 = 3;
        const ALL: i8 = 2;
        const READ: i8 = 3;
        const DENY: i8 = 2;
        const ALLOW: i8 = 3;
        let (resource, operation) = match denied {
            Denied::TopicRead => (TOPIC, READ),
            Denied::TopicAll => (TOPIC, ALL),
            Denied::GroupRead => (GROUP, READ),
            Denied::GroupAll => (GROUP, ALL),
        };
        let acl = |operation, permission| {
            AclCreation::default()
                .with_resource_type(resource)
                .with_resource_name(text(name))
                .with_resource_pattern_type(LITERAL)
                .with_principal(text("User:*"))
                .with_host(text("*"))
                .with_operation(operation)
                .with_permission_type(permission)
        };
        // The first ACL on a resource ends the default of allowing everything.
        let request = CreateAclsRequest::default()
            .with_creations(vec![acl(ALL, ALLOW), acl(operation, DENY)]);
        assert!(
            self.ask(0, &request, 1)
                .results
                .iter()
                .all(|result| result.error_code == 0)
        );
        let denials = DescribeAclsRequest::default()
            .with_resource_type_filter(resource)
            .with_resource_name_filter(Some(text(name)))
            .with_principal_filter(None)
            .with_host_filter(None)
            .with_operation(ANY)
            .with_permission_type(DENY);
        wait_until("an ACL to apply", || {
            !self.ask(0, &denials, 1).resources.is_empty()
        });
    }
}

/// Queues one record without a key, and does not wait for its delivery.
pub fn send(producer: &BaseProducer, topic: &str, partition: i32, value: &str) {
    let record = BaseRecord::<(), _>::to(topic)
        .partition(partition)
        .payload(value);
    producer.send(record).map_err(|(error, _)| error).unwrap();
    producer.poll(Duration::ZERO);
}
