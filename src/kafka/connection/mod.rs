//! Connections to brokers, which librdkafka opens, encrypts and logs in to.

mod cause;
mod handle;
mod monitor;
mod raw_request;
mod security;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;

use handle::Handle;
pub use monitor::ConnectError;
use monitor::{Monitor, Signal};
use raw_request::{EXTRA_CONNECTION, RawClient, RawConnection};

use super::dispatch::{Connection, Deadline, Reply, Transport};
use crate::config::Settings;
use crate::model::cluster::names::{Broker, BrokerId};
use crate::model::progress::Progress;
use crate::sys;

/// How often librdkafka's errors are looked at while the first connection is being made.
const CONNECT_POLL: Duration = Duration::from_millis(20);
/// librdkafka gives up on a request this long after kcg does, so that its time-out is never the cause.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(1);
/// Each connection has a socket and the two ends of a pipe.
const FILES_PER_CONNECTION: usize = 3;

pub struct Connections {
    client: Rc<RawClient>,
    replies: Receiver<Reply>,
    monitor: Monitor,
    /// This is set until the cluster has answered some request.
    first_answer_due: Option<Deadline>,
    timeout: Duration,
    /// `None` marks an extra connection that could not be started, so that it is not tried again.
    extra: HashMap<BrokerId, Vec<Option<Rc<RawConnection>>>>,
}

impl Connections {
    /// Returns once one bootstrap address has accepted the connection and the login.
    pub fn open(
        settings: &Settings,
        timeout: Duration,
        progress: &dyn Progress,
        deadline: Deadline,
    ) -> Result<Self> {
        let (sender, replies) = mpsc::channel();
        let request_timeout = timeout.saturating_add(TIMEOUT_MARGIN);
        let client = RawClient {
            handle: Handle::new(settings, request_timeout)?,
            replies: sender,
            request_timeout,
        };
        let mut connections = Self {
            client: Rc::new(client),
            replies,
            monitor: Monitor::new(settings),
            first_answer_due: Some(deadline),
            timeout,
            extra: HashMap::new(),
        };
        while connections.client.any_connection(CONNECT_POLL).is_none() {
            if let Some(error) = connections.failure() {
                return Err(error.into());
            }
            progress.working("Connecting", 0, 0);
        }
        Ok(connections)
    }

    /// Connections may use half of the files that the process may open, which leaves enough for
    /// the journal. Under a limit on address space, the stacks and heaps of more threads could
    /// make a later allocation fail in the middle of a write.
    fn can_afford_another(&self) -> bool {
        let extra: usize = self.extra.values().map(Vec::len).sum();
        let connections = self.client.broker_ids().len() + extra + 1;
        connections * FILES_PER_CONNECTION <= sys::open_file_limit() / 2
            && !sys::address_space_is_limited()
    }
}

impl Transport for Connections {
    fn connection(&mut self, broker: BrokerId) -> Option<Rc<dyn Connection>> {
        Some(Rc::new(self.client.connection(broker)?))
    }

    fn any_connection(&mut self) -> Option<Rc<dyn Connection>> {
        Some(Rc::new(self.client.any_connection(Duration::ZERO)?))
    }

    fn extra_connection(&mut self, broker: BrokerId, index: usize) -> Option<Rc<dyn Connection>> {
        if self.extra.get(&broker).map_or(0, Vec::len) == index && self.can_afford_another() {
            let duplicate = self.client.connection(broker)?.duplicate();
            self.extra
                .entry(broker)
                .or_default()
                .push(duplicate.map(Rc::new));
        }
        let connection = self.extra.get(&broker)?.get(index)?.clone()?;
        if connection.is_up() {
            Some(connection)
        } else {
            None
        }
    }

    fn brokers(&self) -> Vec<BrokerId> {
        self.client.broker_ids()
    }

    fn learn(&mut self, broker: &Broker) {
        self.client.learn(broker);
    }

    fn receive(&mut self, wait: Duration) -> Option<Reply> {
        self.replies.recv_timeout(wait).ok()
    }

    fn heard_from(&mut self, broker: Option<BrokerId>) {
        self.first_answer_due = None;
        self.monitor.heard_from(broker);
    }

    fn failure(&mut self) -> Option<ConnectError> {
        while let Some(signal) = self.client.handle.poll() {
            if !is_about_extra_connection(&signal) {
                self.monitor.observe(signal);
            }
        }
        let verdict = self.monitor.verdict();
        if verdict.is_none() && self.first_answer_due.is_some_and(Deadline::has_passed) {
            return Some(self.monitor.silence(self.timeout));
        }
        verdict
    }

    fn cause_at(&self, broker: BrokerId) -> Option<String> {
        self.monitor.cause_at(broker).map(ToString::to_string)
    }
}

/// A write goes on without an extra connection that fails, so that failure says nothing of the broker.
fn is_about_extra_connection(signal: &Signal) -> bool {
    match signal {
        Signal::Error { text, .. } | Signal::Log { text, .. } => {
            text.as_bytes().starts_with(EXTRA_CONNECTION.to_bytes())
        }
        Signal::Chatter => false,
    }
}
