//! Topics, their leaders and their records.

use std::time::Duration;

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, CreateTopicsRequest, DeleteRecordsRequest,
    DeleteTopicsRequest, ElectLeadersRequest, ListOffsetsRequest,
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
        // Under ZooKeeper, brokers do not forward this request to the controller.
        let mut broker = 0;
        if self.release().needs_zookeeper() {
            broker = wait_for("a controller", || {
                self.metadata(None)?.controller_id.0.try_into().ok()
            });
        }
        let created = &self.ask(broker, &request, 4).topics[0];
        assert_eq!(
            created.error_code, 0,
            "creating {name}: {:?}",
            created.error_message
        );
        // A broker opens its partitions in no particular order, so each one is asked for.
        for broker in self.live_brokers() {
            let led = (0..)
                .zip(&spec.replicas)
                .filter(|(_, brokers)| brokers[0] == broker);
            let request = log_ends_request(name, led.map(|(partition, _)| partition));
            wait_until("a topic's partitions to open", || {
                let topics = self.ask(broker, &request, 2).topics;
                let mut partitions = topics.iter().flat_map(|topic| &topic.partitions);
                partitions.all(|partition| partition.error_code == 0)
            });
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
        let request = log_ends_request(topic, [partition]);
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

    /// Makes the partition's second replica its preferred leader, and waits until that leads.
    pub fn elect_next_replica(&self, topic: &str, partition: i32) {
        let partitions = self
            .metadata(Some(topic))
            .unwrap()
            .topics
            .remove(0)
            .partitions;
        let found = partitions
            .into_iter()
            .find(|found| found.partition_index == partition);
        let mut replicas = found.unwrap().replica_nodes;
        replicas.rotate_left(1);
        let next = replicas[0].0 as usize;
        let reordered = ReassignablePartition::default()
            .with_partition_index(partition)
            .with_replicas(Some(replicas));
        let reordered = ReassignableTopic::default()
            .with_name(text(topic))
            .with_partitions(vec![reordered]);
        let reassign = AlterPartitionReassignmentsRequest::default().with_topics(vec![reordered]);
        assert_eq!(self.ask(0, &reassign, 0).error_code, 0);
        let elected = TopicPartitions::default()
            .with_topic(text(topic))
            .with_partitions(vec![partition]);
        let elect = ElectLeadersRequest::default().with_topic_partitions(Some(vec![elected]));
        wait_until("an election", || {
            self.ask(0, &elect, 1);
            self.leader(topic, partition) == Some(next)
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

fn log_ends_request(topic: &str, partitions: impl IntoIterator<Item = i32>) -> ListOffsetsRequest {
    let latest = |partition| {
        ListOffsetsPartition::default()
            .with_partition_index(partition)
            .with_timestamp(-1)
    };
    let wanted = ListOffsetsTopic::default()
        .with_name(text(topic))
        .with_partitions(partitions.into_iter().map(latest).collect());
    ListOffsetsRequest::default()
        .with_replica_id(BrokerId(-1))
        .with_topics(vec![wanted])
}
