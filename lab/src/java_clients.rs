//! A Kafka Streams app and a share consumer, which only Apache's Java client can be. Their sources
//! are in `lab/java`. Both need Kafka 4.2 or later.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Child;

use crate::java::{QUICK_START, Release, send_signal, supervised};
use crate::{Kafka, wait_until};

/// The protocol by which the instances of a Streams app share their tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamsProtocol {
    Classic,
    /// KIP-1071.
    Streams,
}

impl StreamsProtocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Streams => "streams",
        }
    }
}

/// A running JVM, which is killed when this is dropped.
pub struct JavaClient {
    process: u32,
    watchdog: Child,
    log: PathBuf,
}

impl JavaClient {
    /// Lets the client commit and leave its group, and waits until it has.
    pub fn stop(self) {
        assert!(send_signal(self.process, "-TERM"), "the client had died");
        wait_until("a Java client to close", || {
            let log = std::fs::read_to_string(&self.log).unwrap();
            log.contains("The client has closed.")
        });
    }
}

impl Drop for JavaClient {
    fn drop(&mut self) {
        // Waiting closes the watchdog's stdin, which is its signal to kill.
        let _ = self.watchdog.wait();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

impl Kafka {
    /// Counts the records of `topic` through the topic `{application_id}-keyed-repartition`.
    pub fn streams_app(
        &self,
        protocol: StreamsProtocol,
        application_id: &str,
        topic: &str,
    ) -> JavaClient {
        let state = self.scratch_directory().join("streams");
        let settings = [
            format!("application.id={application_id}"),
            format!("group.protocol={}", protocol.name()),
            format!("state.dir={}", state.display()),
            "commit.interval.ms=100".into(),
        ];
        self.java_client("CountingApp", application_id, topic, &settings)
    }

    /// Accepts every record of `topic` but those whose value is `slow`, which it holds.
    pub fn share_consumer(&self, group: &str, topic: &str) -> JavaClient {
        self.java_client("QueueWorker", group, topic, &[format!("group.id={group}")])
    }

    fn java_client(
        &self,
        class: &str,
        group: &str,
        topic: &str,
        settings: &[String],
    ) -> JavaClient {
        let mut arguments = vec![
            topic.to_owned(),
            format!("bootstrap.servers={}", self.bootstrap()),
            "client.id=lab".into(),
        ];
        arguments.extend_from_slice(settings);
        self.run_java(class, group, &arguments)
    }

    /// Runs a class of `lab/java`, whose log is named after `group`.
    pub(crate) fn run_java(&self, class: &str, group: &str, arguments: &[String]) -> JavaClient {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("java/{class}.java"));
        let mut java = Release::newest().command(QUICK_START, source.to_str().unwrap());
        java.args(arguments);
        let log = self.scratch_directory().join(format!("{group}.client.log"));
        let mut watchdog = supervised(&java, &log);
        let mut process = String::new();
        BufReader::new(watchdog.stdout.take().unwrap())
            .read_line(&mut process)
            .unwrap();
        JavaClient {
            process: process.trim().parse().unwrap(),
            watchdog,
            log,
        }
    }
}
