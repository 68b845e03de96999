//! Real Apache Kafka on loopback, with clients that share no code with kcg.
//!
//! The tests, the demo and the benchmark all start their clusters here. Everything panics on
//! failure, since none of them can go on without its cluster.

mod acls;
mod batches;
mod cluster;
mod consumer;
mod demo;
mod groups;
mod heartbeats;
mod java;
mod java_clients;
mod proxy;
mod topics;
mod traffic;
mod wire;
mod workers;

use std::time::{Duration, Instant};

pub use acls::Denied;
pub use cluster::{Advertised, Kafka, Listener, Spec, free_port};
pub use consumer::{LiveConsumer, Protocol};
pub use groups::{PassiveMember, StoredCommit};
pub use java::{Release, send_signal, supervised};
pub use java_clients::{JavaClient, StreamsProtocol};
pub use topics::{TopicSpec, send};
pub use traffic::{BaseRecord, Header, OwnedHeaders, Traffic, Transactor};
pub use workers::{Behaviour, Library, WorkerSpec, Workers};

/// Polls until `probe` yields a value, and panics after a minute.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < give_up, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
