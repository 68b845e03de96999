//! What the dispatcher needs to know of an admin call.

use std::ptr::null_mut;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::codes::Needs;
use super::ffi::{Owned, milliseconds};
use super::handle::{Event, Handle};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{BrokerId, GroupId};

/// The longest time-out that librdkafka takes. It crashes if a call that looks up its own
/// coordinator times out and is then answered, so such calls get this one and are abandoned instead.
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Coordinator(&'a GroupId),
    Broker(BrokerId),
    AnyBroker,
}

pub trait Request {
    type Reply;
    const NEEDS: Needs = Needs::DESCRIBE;
    const WRITES: bool = false;

    fn target(&self) -> Target<'_>;

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError>;

    /// # Safety
    /// `result` is the live, error-free event that answers what `send` sent.
    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError>;
}

/// The last arguments of every admin function: where the call goes, and where its result does.
pub struct Envelope<'a> {
    sender: &'a Handle,
    receiver: &'a Handle,
    options: Owned<rd::rd_kafka_AdminOptions_t>,
}

impl<'a> Envelope<'a> {
    /// Without a broker, the library looks the coordinator up.
    pub fn new(
        handle: &'a Handle,
        tag: usize,
        broker: Option<BrokerId>,
        timeout: Duration,
    ) -> Self {
        let timeout = broker.map_or(LONGEST_TIMEOUT, |_| timeout.min(LONGEST_TIMEOUT));
        // SAFETY: the handle and the new options are live. The setters are given no room for an
        // error text, and values within their ranges. The tag is never read as a pointer.
        unsafe {
            let options = rd::rd_kafka_AdminOptions_new(
                handle.as_ptr(),
                rd::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY,
            );
            let envelope = Self {
                sender: handle,
                receiver: handle,
                options: Owned::new(options, rd::rd_kafka_AdminOptions_destroy),
            };
            rd::rd_kafka_AdminOptions_set_opaque(options, std::ptr::without_provenance_mut(tag));
            rd::rd_kafka_AdminOptions_set_request_timeout(
                options,
                milliseconds(timeout),
                null_mut(),
                0,
            );
            if let Some(broker) = broker {
                rd::rd_kafka_AdminOptions_set_broker(options, broker.0, null_mut(), 0);
            }
            envelope
        }
    }

    pub fn answered_to(self, receiver: &'a Handle) -> Self {
        Self { receiver, ..self }
    }

    pub fn client(&self) -> *mut rd::rd_kafka_t {
        self.sender.as_ptr()
    }

    pub fn options(&self) -> *mut rd::rd_kafka_AdminOptions_t {
        self.options.as_ptr()
    }

    pub fn queue(&self) -> *mut rd::rd_kafka_queue_t {
        self.receiver.queue()
    }
}

/// A request with room for its result, so that requests of different types can share a batch.
pub struct Call<R: Request> {
    request: R,
    result: Result<R::Reply, KafkaError>,
}

impl<R: Request> Call<R> {
    pub fn new(request: R) -> Self {
        Self {
            request,
            result: Err(KafkaError::NoAnswer(None)),
        }
    }

    pub fn reply(&self) -> Option<&R::Reply> {
        self.result.as_ref().ok()
    }

    pub fn into_result(self) -> Result<R::Reply, KafkaError> {
        self.result
    }
}

pub trait AnyCall {
    fn target(&self) -> Target<'_>;
    fn writes(&self) -> bool {
        false
    }
    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError>;
    /// Keeps the reply.
    ///
    /// # Safety
    /// `event` answers what `send` sent.
    unsafe fn receive(&mut self, event: &Event) -> Result<(), KafkaError>;
    fn fail(&mut self, error: KafkaError);
    /// Whether the reply that was just received calls for another request, which `send` now sends.
    fn goes_on(&self) -> bool {
        false
    }
}

impl<R: Request> AnyCall for Call<R> {
    fn target(&self) -> Target<'_> {
        self.request.target()
    }

    fn writes(&self) -> bool {
        R::WRITES
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        self.request.send(envelope)
    }

    unsafe fn receive(&mut self, event: &Event) -> Result<(), KafkaError> {
        R::NEEDS.check(event.code())?;
        // SAFETY: the event has no error, and the caller vouches for what it answers.
        self.result = Ok(unsafe { self.request.read(event.as_ptr()) }?);
        Ok(())
    }

    fn fail(&mut self, error: KafkaError) {
        self.result = Err(error);
    }
}

pub fn erased<R: Request>(calls: &mut [Call<R>]) -> impl Iterator<Item = &mut dyn AnyCall> {
    calls.iter_mut().map(|call| call as &mut dyn AnyCall)
}
