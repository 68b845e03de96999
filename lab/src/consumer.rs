//! Real consumers that stay in a group until they are dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Offset, TopicPartitionList};

use crate::{Kafka, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
}

impl Protocol {
    pub const BOTH: [Self; 2] = [Self::Classic, Self::Consumer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
        }
    }
}

pub struct LiveConsumer {
    consumer: Arc<BaseConsumer>,
    stop: Arc<AtomicBool>,
    poller: Option<JoinHandle<()>>,
}

impl LiveConsumer {
    fn poll(
        consumer: BaseConsumer,
        mut work: impl FnMut(&BorrowedMessage) + Send + 'static,
    ) -> Self {
        let (consumer, stop) = (Arc::new(consumer), Arc::new(AtomicBool::new(false)));
        let (polled, stopped) = (consumer.clone(), stop.clone());
        let poller = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                if let Some(Ok(record)) = polled.poll(Duration::from_millis(50)) {
                    work(&record);
                }
            }
        });
        Self {
            consumer,
            stop,
            poller: Some(poller),
        }
    }

    pub fn partition_count(&self) -> usize {
        self.consumer.assignment().unwrap().count()
    }

    pub fn pause(&self, topic: &str, partition: i32) {
        self.consumer.pause(&list_of(topic, partition)).unwrap();
    }

    pub fn resume(&self, topic: &str, partition: i32) {
        self.consumer.resume(&list_of(topic, partition)).unwrap();
    }

    #[track_caller]
    pub fn owning(self, partitions: usize) -> Self {
        wait_until("an assignment", || self.partition_count() == partitions);
        self
    }
}

fn list_of(topic: &str, partition: i32) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    list.add_partition(topic, partition);
    list
}

impl Drop for LiveConsumer {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let _ = self.poller.take().map(JoinHandle::join);
    }
}

impl Kafka {
    /// The protocols that a consumer can join with here, the oldest first. KIP-848 came with Kafka 4.
    pub fn protocols(&self) -> &'static [Protocol] {
        if self.release().is_3x() {
            &[Protocol::Classic]
        } else {
            &Protocol::BOTH
        }
    }

    /// Joins the group. It commits nothing unless `settings` turn `enable.auto.commit` on.
    pub fn consumer(
        &self,
        protocol: Protocol,
        group: &str,
        topics: &[&str],
        settings: &[(&str, &str)],
    ) -> LiveConsumer {
        self.worker(protocol, group, topics, settings, |_| {})
    }

    /// A consumer that calls `work` for each record, and does not poll meanwhile.
    pub fn worker(
        &self,
        protocol: Protocol,
        group: &str,
        topics: &[&str],
        settings: &[(&str, &str)],
        work: impl FnMut(&BorrowedMessage) + Send + 'static,
    ) -> LiveConsumer {
        let mut defaults = vec![
            ("group.id", group),
            ("group.protocol", protocol.name()),
            ("enable.auto.commit", "false"),
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "100"),
        ];
        if protocol == Protocol::Classic {
            defaults.push(("heartbeat.interval.ms", "200"));
        }
        let consumer: BaseConsumer = self
            .client_config(&[&defaults, settings].concat())
            .create()
            .unwrap();
        consumer.subscribe(topics).unwrap();
        LiveConsumer::poll(consumer, work)
    }

    /// Reads partition 0 without joining and commits every 100 ms, as Flink and Spark do.
    pub fn manual_consumer(&self, group: &str, topic: &str) -> LiveConsumer {
        self.manual_consumer_every(group, topic, Duration::from_millis(100))
    }

    pub fn manual_consumer_every(
        &self,
        group: &str,
        topic: &str,
        commit_interval: Duration,
    ) -> LiveConsumer {
        let commit_interval = commit_interval.as_millis().to_string();
        let settings = [
            ("group.id", group),
            ("auto.commit.interval.ms", &commit_interval),
            ("fetch.wait.max.ms", "100"),
        ];
        let consumer: BaseConsumer = self.client_config(&settings).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions
            .add_partition_offset(topic, 0, Offset::Beginning)
            .unwrap();
        consumer.assign(&partitions).unwrap();
        LiveConsumer::poll(consumer, |_| {})
    }
}
