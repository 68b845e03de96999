//! A connection to one cluster.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use rdkafka::bindings as rd;

use super::connection::{ConnectError, Monitor};
use super::deadline::{Backoff, Deadline};
use super::dispatch;
use super::ffi::text;
use super::handle::{Arrival, Event, Handle};
use super::request::{AnyCall, Call, Envelope, LONGEST_TIMEOUT, Request, erased};
use super::spares::Spares;
use super::topology::Topology;
use super::topology_reads::{DescribeCluster, OffsetsLeaders};
use crate::config::Settings;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, Topic};
use crate::model::progress::Progress;

/// Replies with these tags update the topology whenever they come. Calls are numbered after them.
const BROKERS_TAG: usize = 1;
const OFFSETS_LEADERS_TAG: usize = 2;

pub struct Client {
    pub(super) handle: Handle,
    pub(super) spares: Spares,
    pub(super) topology: Topology,
    pub(super) monitor: Monitor,
    pub(super) progress: Rc<dyn Progress>,
    /// The best one to ask what any broker could answer.
    pub(super) last_heard: Option<BrokerId>,
    /// Once set, no further write is sent.
    pub(super) interrupted: Arc<AtomicBool>,
    last_probed: Option<BrokerId>,
    last_tag: usize,
    created: Instant,
}

impl Client {
    /// The longest that one deadline may be. See [`Client::is_usable`].
    pub const LONGEST_DEADLINE: Duration = Duration::from_secs(LONGEST_TIMEOUT.as_secs() / 3);

    pub fn connect(
        settings: &Settings,
        progress: Rc<dyn Progress>,
        deadline: Deadline,
    ) -> Result<Self> {
        let mut client = Self {
            handle: Handle::for_admin(settings, &[])?,
            spares: Spares::new(settings),
            topology: Topology::default(),
            monitor: Monitor::new(settings),
            progress,
            last_heard: None,
            interrupted: Arc::default(),
            last_probed: None,
            last_tag: OFFSETS_LEADERS_TAG,
            created: Instant::now(),
        };
        let connected = client.await_topology(deadline);
        client.progress.idle();
        connected?;
        Ok(client)
    }

    /// The metadata call blocks, so it is made in growing slices with a look at the errors between.
    fn await_topology(&mut self, deadline: Deadline) -> Result<(), ConnectError> {
        let allowed = deadline.remaining();
        let mut slice = Duration::from_millis(100);
        let mut backoff = Backoff::new();
        loop {
            let attempt = deadline.at_most(slice);
            match self
                .handle
                .client()
                .fetch_metadata(Some(Topic::OFFSETS), attempt.remaining())
            {
                // A broker that is starting may know of no broker yet.
                Ok(metadata) if !metadata.brokers().is_empty() => {
                    self.topology = Topology::of(&metadata);
                    self.heard_from(Some(BrokerId(metadata.orig_broker_id())));
                    return Ok(());
                }
                _ if attempt.remaining() > slice / 2 => _ = backoff.wait(deadline),
                _ => slice = (slice * 3 / 2).min(Duration::from_secs(3)),
            }
            self.reachable()?;
            if deadline.has_passed() {
                return Err(self.monitor.silence(allowed));
            }
            self.progress.working("Connecting", 0, 0);
        }
    }

    /// An error once it is known that no broker can be reached.
    pub fn reachable(&mut self) -> Result<(), ConnectError> {
        while let Some(arrival) = self.handle.poll(Duration::ZERO) {
            self.absorb(arrival);
        }
        self.monitor.verdict().map_or(Ok(()), Err)
    }

    /// Whether to keep this client for another deadline. It must be gone before a call that it
    /// abandoned reaches the library's own time-out.
    pub fn is_usable(&mut self) -> bool {
        self.created.elapsed() < Self::LONGEST_DEADLINE && self.reachable().is_ok()
    }

    pub fn stop_writes_when(&mut self, interrupted: Arc<AtomicBool>) {
        self.interrupted = interrupted;
    }

    pub fn cluster_id(&self) -> Option<String> {
        // SAFETY: the handle is live. The id is null or a copy, which is ours to free.
        unsafe {
            let id = rd::rd_kafka_clusterid(self.handle.as_ptr(), 0);
            let copy = (!id.is_null()).then(|| text(id).into_owned());
            rd::rd_kafka_mem_free(self.handle.as_ptr(), id.cast());
            copy
        }
    }

    /// Sorted. The reply describes every partition of the cluster, so it may be large.
    pub fn topic_names(&self, deadline: Deadline) -> Result<Vec<String>> {
        let metadata = self
            .handle
            .client()
            .fetch_metadata(None, deadline.remaining())?;
        let mut names: Vec<_> = metadata
            .topics()
            .iter()
            .map(|topic| topic.name().to_owned())
            .collect();
        names.sort();
        Ok(names)
    }

    pub(super) fn next_tag(&mut self) -> usize {
        self.last_tag += 1;
        self.last_tag
    }

    pub(super) fn heard_from(&mut self, broker: Option<BrokerId>) {
        self.monitor.heard_from(broker);
        self.last_heard = broker.or(self.last_heard);
    }

    /// Takes in what concerns the connection, and returns what answers a call.
    pub(super) fn absorb(&mut self, arrival: Arrival) -> Option<(usize, Event)> {
        match arrival {
            Arrival::Signal(signal) => self.monitor.observe(signal),
            Arrival::Reply(BROKERS_TAG, event) => {
                let mut call = Call::new(DescribeCluster);
                // SAFETY: only `probe` uses this tag, for this request.
                let _ = unsafe { call.receive(&event) };
                self.learn_brokers(call);
            }
            Arrival::Reply(OFFSETS_LEADERS_TAG, event) => {
                let mut call = Call::new(OffsetsLeaders(None));
                // SAFETY: only `probe` uses this tag, for this request.
                let _ = unsafe { call.receive(&event) };
                self.learn_offsets_leaders(call);
            }
            Arrival::Reply(tag, event) => return Some((tag, event)),
        }
        None
    }

    /// Asks for the topology without waiting. Brokers take turns, since any one may be the silent one.
    pub(super) fn probe(&mut self) {
        self.last_probed = self.topology.broker_after(self.last_probed);
        let envelope =
            |tag| Envelope::new(&self.handle, tag, self.last_probed, Duration::from_secs(3));
        let _ = DescribeCluster.send(&envelope(BROKERS_TAG));
        let _ = OffsetsLeaders(None).send(&envelope(OFFSETS_LEADERS_TAG));
    }

    pub(super) fn refresh_topology(&mut self, deadline: Deadline) {
        let (mut brokers, mut leaders) =
            (Call::new(DescribeCluster), Call::new(OffsetsLeaders(None)));
        dispatch::run(
            self,
            "Finding coordinators",
            vec![&mut brokers, &mut leaders],
            deadline,
        );
        self.learn_brokers(brokers);
        self.learn_offsets_leaders(leaders);
    }

    fn learn_brokers(&mut self, call: Call<DescribeCluster>) {
        if let Ok(brokers) = call.into_result() {
            self.topology.set_brokers(brokers);
        }
    }

    fn learn_offsets_leaders(&mut self, call: Call<OffsetsLeaders>) {
        if let Ok(leaders) = call.into_result() {
            self.topology.set_offsets_leaders(leaders);
        }
    }

    /// The results, in the order of the requests.
    pub(super) fn run<R: Request>(
        &mut self,
        task: &str,
        requests: impl IntoIterator<Item = R>,
        deadline: Deadline,
    ) -> Vec<Result<R::Reply, KafkaError>> {
        let mut calls: Vec<_> = requests.into_iter().map(Call::new).collect();
        dispatch::run(self, task, erased(&mut calls).collect(), deadline);
        calls.into_iter().map(Call::into_result).collect()
    }
}
