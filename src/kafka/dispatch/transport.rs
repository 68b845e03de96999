//! What the dispatcher needs of a network. librdkafka provides it, and unit tests script it.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::protocol::VersionRange;

use crate::kafka::ConnectError;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, BrokerId};

/// Only [`Transport::receive`] waits, so that one silent broker never holds up the others.
pub trait Transport {
    /// Returns `None` while the broker is not connected.
    fn connection(&mut self, broker: BrokerId) -> Option<Rc<dyn Connection>>;

    /// This may be the connection to a bootstrap address, which closes once the brokers are known.
    fn any_connection(&mut self) -> Option<Rc<dyn Connection>>;

    /// Starts another connection to the broker when it is first asked for, and returns it once it
    /// is up. It may never be.
    fn extra_connection(&mut self, broker: BrokerId, index: usize) -> Option<Rc<dyn Connection>>;

    /// The brokers whose addresses are known.
    fn brokers(&self) -> Vec<BrokerId>;

    fn learn(&mut self, broker: &Broker);

    fn receive(&mut self, wait: Duration) -> Option<Reply>;

    /// Notes that a request was answered, which outdates earlier failures to connect.
    fn heard_from(&mut self, broker: Option<BrokerId>);

    /// Returns an error once it is known that no broker can be reached.
    fn failure(&mut self) -> Option<ConnectError>;

    /// Why the last attempt to connect to this broker failed.
    fn cause_at(&self, broker: BrokerId) -> Option<String>;
}

pub trait Connection {
    /// Returns `None` for a bootstrap address.
    fn broker(&self) -> Option<BrokerId>;

    /// The newest of these versions that the broker offers.
    fn version(&self, api_key: i16, versions: VersionRange) -> Option<i16>;

    /// A broker serves the requests of one connection in the order in which they were sent.
    fn send(&self, frame: RequestFrame);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(pub u64);

pub struct RequestFrame {
    pub id: RequestId,
    pub api_key: i16,
    pub version: i16,
    /// All that follows the client id in the request header.
    pub body: Vec<u8>,
}

pub struct Reply {
    pub id: RequestId,
    /// The response with its header, or why none came.
    pub body: Result<Bytes, KafkaError>,
}
