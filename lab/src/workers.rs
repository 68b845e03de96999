//! Consumers that behave well or badly in the same ways on librdkafka and on Apache's Java client.
//! Settings that are not given keep each library's defaults, such as an auto-commit every 5 s.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::{JavaClient, Kafka, Protocol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Librdkafka,
    Java,
}

/// An offset here is the first at which the consumer misbehaves.
#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    /// It takes so many milliseconds for each record.
    Works(u64),
    /// It never polls again.
    Blocks(i64),
    /// It pauses partition 1, and goes on with the others.
    Pauses(i64),
    /// It closes. A static member then stays in its group.
    Stops(i64),
    /// It commits the offset of each record, and not the one after it.
    CommitsLastRead,
    /// Its assignor gives every partition to every member. It needs Java and the classic protocol.
    ClaimsEverything,
}

#[derive(Clone, Debug)]
pub struct WorkerSpec {
    pub library: Library,
    pub protocol: Protocol,
    pub group: String,
    pub topic: String,
    pub behaviour: Behaviour,
    pub settings: Vec<(&'static str, String)>,
}

/// The consumers run until this is dropped.
pub struct Workers {
    stop_signals: Vec<Sender<()>>,
    threads: Vec<JoinHandle<()>>,
    _jvm: Option<JavaClient>,
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop_signals.clear();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

impl WorkerSpec {
    fn all_settings(&self) -> Vec<(&str, &str)> {
        let mut settings = vec![
            ("group.id", self.group.as_str()),
            ("group.protocol", self.protocol.name()),
            ("auto.offset.reset", "earliest"),
            // Dozens of consumers would keep the broker busy if each record ended a fetch.
            ("fetch.min.bytes", "65536"),
        ];
        settings.extend(
            self.settings
                .iter()
                .map(|(key, value)| (*key, value.as_str())),
        );
        settings
    }

    fn java_argument(&self, bootstrap: &str) -> String {
        let (behaviour, number) = match self.behaviour {
            Behaviour::Works(milliseconds) => ("works", milliseconds as i64),
            Behaviour::Blocks(offset) => ("blocks", offset),
            Behaviour::Pauses(offset) => ("pauses", offset),
            Behaviour::Stops(offset) => ("stops", offset),
            Behaviour::CommitsLastRead => ("commits-last-read", 0),
            Behaviour::ClaimsEverything => ("claims-everything", 0),
        };
        let mut argument = format!(
            "bootstrap.servers={bootstrap} lab.topic={} lab.behaviour={behaviour} lab.number={number}",
            self.topic
        );
        for (key, value) in self.all_settings() {
            argument += &format!(" {key}={value}");
        }
        argument
    }
}

impl Kafka {
    /// The Java consumers share one JVM.
    pub fn workers(&self, specs: &[WorkerSpec]) -> Workers {
        let mut workers = Workers {
            stop_signals: Vec::new(),
            threads: Vec::new(),
            _jvm: None,
        };
        let mut java_arguments = Vec::new();
        for spec in specs {
            if spec.library == Library::Java {
                java_arguments.push(spec.java_argument(self.bootstrap()));
                continue;
            }
            let consumer: BaseConsumer = self.client_config(&spec.all_settings()).create().unwrap();
            consumer.subscribe(&[&spec.topic]).unwrap();
            let (stop, stopped) = mpsc::channel();
            let behaviour = spec.behaviour;
            workers.stop_signals.push(stop);
            let thread = thread::spawn(move || consume(&consumer, behaviour, &stopped));
            workers.threads.push(thread);
        }
        if !java_arguments.is_empty() {
            workers._jvm = Some(self.run_java("Workers", &specs[0].group, &java_arguments));
        }
        workers
    }
}

fn consume(consumer: &BaseConsumer, behaviour: Behaviour, stopped: &Receiver<()>) {
    while stopped.try_recv() == Err(TryRecvError::Empty) {
        let Some(Ok(record)) = consumer.poll(Duration::from_millis(200)) else {
            continue;
        };
        let mut position = TopicPartitionList::new();
        let offset = record.offset();
        position
            .add_partition_offset(record.topic(), record.partition(), Offset::Offset(offset))
            .unwrap();
        match behaviour {
            Behaviour::Works(milliseconds) => {
                let pause = stopped.recv_timeout(Duration::from_millis(milliseconds));
                if pause != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            Behaviour::Blocks(from) if offset >= from => _ = stopped.recv(),
            Behaviour::Stops(from) if offset >= from => return,
            Behaviour::Pauses(from) if offset >= from && record.partition() == 1 => {
                consumer.pause(&position).unwrap();
            }
            Behaviour::CommitsLastRead => consumer.commit(&position, CommitMode::Sync).unwrap(),
            Behaviour::ClaimsEverything => panic!("librdkafka takes no custom assignor"),
            Behaviour::Blocks(_) | Behaviour::Stops(_) | Behaviour::Pauses(_) => {}
        }
    }
}
