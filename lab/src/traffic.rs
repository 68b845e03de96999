//! Producers that keep a topic busy, or write to it in transactions.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
pub use rdkafka::message::{Header, OwnedHeaders};
pub use rdkafka::producer::BaseRecord;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Offset, TopicPartitionList};

use crate::{Kafka, send, wait_until};

const PATIENCE: Duration = Duration::from_secs(60);

/// It produces until it is dropped.
pub struct Traffic {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Traffic {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A transactional producer on partition 0 of one topic.
pub struct Transactor<'a> {
    kafka: &'a Kafka,
    producer: BaseProducer,
    topic: String,
}

impl Transactor<'_> {
    /// Opens a transaction with so many records, stamped with these epoch milliseconds or the present.
    pub fn begin(&self, records: usize, timestamp: Option<i64>) -> &Self {
        let end = self.kafka.log_end(&self.topic, 0) + records as i64;
        self.producer.begin_transaction().unwrap();
        for _ in 0..records {
            let record = BaseRecord::<(), _>::to(&self.topic)
                .partition(0)
                .payload("transactional");
            self.producer
                .send(BaseRecord {
                    timestamp,
                    ..record
                })
                .map_err(|(error, _)| error)
                .unwrap();
        }
        self.producer.flush(PATIENCE).unwrap();
        wait_until("records in a transaction", || {
            self.kafka.log_end(&self.topic, 0) == end
        });
        self
    }

    /// Makes a group's commit on the partition part of the transaction.
    pub fn offset(&self, group: &str, offset: i64) -> &Self {
        let consumer: BaseConsumer = self
            .kafka
            .client_config(&[("group.id", group)])
            .create()
            .unwrap();
        let mut offsets = TopicPartitionList::new();
        offsets
            .add_partition_offset(&self.topic, 0, Offset::Offset(offset))
            .unwrap();
        self.producer
            .send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), PATIENCE)
            .unwrap();
        self
    }

    pub fn commit(&self) {
        self.end(|| self.producer.commit_transaction(PATIENCE).unwrap());
    }

    pub fn abort(&self) {
        self.end(|| self.producer.abort_transaction(PATIENCE).unwrap());
    }

    /// The marker is written after the coordinator has answered.
    fn end(&self, how: impl FnOnce()) {
        let before = self.kafka.log_end(&self.topic, 0);
        how();
        wait_until("a transaction marker", || {
            self.kafka.log_end(&self.topic, 0) > before
        });
    }
}

impl Kafka {
    /// Sends so many records a second to each partition.
    pub fn traffic(&self, topic: &str, rates: &[u32]) -> Traffic {
        let (producer, topic, rates) = (self.producer(&[]), topic.to_owned(), rates.to_vec());
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let (began, mut sent) = (Instant::now(), vec![0; rates.len()]);
            while stopped.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout)
            {
                for ((partition, &rate), sent) in (0..).zip(&rates).zip(&mut sent) {
                    let due = (began.elapsed() * rate).as_secs();
                    (std::mem::replace(sent, due)..due)
                        .for_each(|_| send(&producer, &topic, partition, "value"));
                }
            }
            let _ = producer.flush(PATIENCE);
        });
        Traffic {
            stop,
            thread: Some(thread),
        }
    }

    pub fn transactor(&self, topic: &str) -> Transactor<'_> {
        let producer = self.producer(&[
            ("transactional.id", topic),
            ("transaction.timeout.ms", "600000"),
        ]);
        producer.init_transactions(PATIENCE).unwrap();
        Transactor {
            kafka: self,
            producer,
            topic: topic.into(),
        }
    }

    /// Appends records of any bytes.
    pub fn produce_records<'a>(
        &self,
        records: impl IntoIterator<Item = BaseRecord<'a, [u8], [u8]>>,
    ) {
        let producer = self.producer(&[]);
        records
            .into_iter()
            .for_each(|record| producer.send(record).map_err(|(error, _)| error).unwrap());
        producer.flush(PATIENCE).unwrap();
    }
}
