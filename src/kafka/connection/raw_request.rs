//! The safe wrapper of `raw_request.c`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use kafka_protocol::protocol::VersionRange;
use rdkafka::bindings::rd_kafka_t;
use rdkafka::types::RDKafkaRespErr;

use super::handle::Handle;
use crate::kafka::dispatch::{Connection, Reply, RequestFrame};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, BrokerId};

/// librdkafka puts this name before each log line and error of an extra connection.
pub const EXTRA_CONNECTION: &CStr = c"kcg-extra";

/// librdkafka's `rd_kafka_broker_t`, which owns one connection and its thread.
#[repr(C)]
struct NativeBroker([u8; 0]);

unsafe extern "C" {
    fn kcg_broker_by_id(client: *mut rd_kafka_t, id: i32) -> *mut NativeBroker;
    fn kcg_broker_any(client: *mut rd_kafka_t, timeout_ms: c_int) -> *mut NativeBroker;
    fn kcg_broker_id_at(client: *mut rd_kafka_t, index: c_int) -> i32;
    fn kcg_broker_learn(client: *mut rd_kafka_t, id: i32, host: *const c_char, port: c_int);
    fn kcg_broker_duplicate(broker: *mut NativeBroker, name: *const c_char) -> *mut NativeBroker;
    fn kcg_broker_release(broker: *mut NativeBroker);
    fn kcg_broker_id(broker: *mut NativeBroker) -> i32;
    fn kcg_broker_is_up(broker: *mut NativeBroker) -> c_int;
    fn kcg_broker_version(broker: *mut NativeBroker, key: i16, min: i16, max: i16) -> i16;
    fn kcg_broker_send(
        broker: *mut NativeBroker,
        key: i16,
        version: i16,
        body: *const u8,
        length: usize,
        timeout_ms: c_int,
        pending: *mut c_void,
    );
}

/// A librdkafka client, and where the replies to its requests go.
pub struct RawClient {
    pub handle: Handle,
    pub replies: Sender<Reply>,
    /// librdkafka gives up on a request after this long, and then closes its connection.
    pub request_timeout: Duration,
}

impl RawClient {
    /// Returns `None` while the broker is not connected.
    pub fn connection(self: &Rc<Self>, id: BrokerId) -> Option<RawConnection> {
        // SAFETY: the client is live, and the call returns null or a reference that is ours.
        unsafe { self.adopt(kcg_broker_by_id(self.handle.as_ptr(), id.0)) }
    }

    pub fn any_connection(self: &Rc<Self>, wait: Duration) -> Option<RawConnection> {
        // SAFETY: the client is live, and the call returns null or a reference that is ours.
        unsafe { self.adopt(kcg_broker_any(self.handle.as_ptr(), milliseconds(wait))) }
    }

    /// # Safety
    /// `broker` is null, or a counted reference to a broker of this client that nothing else releases.
    unsafe fn adopt(self: &Rc<Self>, broker: *mut NativeBroker) -> Option<RawConnection> {
        Some(RawConnection {
            broker: NonNull::new(broker)?,
            client: self.clone(),
        })
    }

    pub fn broker_ids(&self) -> Vec<BrokerId> {
        // SAFETY: the client is live, and the call checks the index under the library's lock.
        let id_at = |index| unsafe { kcg_broker_id_at(self.handle.as_ptr(), index) };
        (0..)
            .map_while(|index| BrokerId::new(id_at(index)))
            .collect()
    }

    pub fn learn(&self, broker: &Broker) {
        // A host name with a NUL in it cannot be connected to anyway.
        let Ok(host) = CString::new(broker.host.as_str()) else {
            return;
        };
        // SAFETY: the client is live, and the call only copies the host name.
        unsafe {
            kcg_broker_learn(
                self.handle.as_ptr(),
                broker.id.0,
                host.as_ptr(),
                broker.port.into(),
            )
        }
    }
}

/// A counted reference to one of librdkafka's brokers. Holding `client` keeps the library from
/// being destroyed first.
pub struct RawConnection {
    broker: NonNull<NativeBroker>,
    client: Rc<RawClient>,
}

impl RawConnection {
    /// Starts another connection to the same address. Returns `None` if no thread can be started.
    pub fn duplicate(&self) -> Option<Self> {
        // SAFETY: the broker is live, and the call returns null or a reference that is ours.
        unsafe {
            let duplicate = kcg_broker_duplicate(self.broker.as_ptr(), EXTRA_CONNECTION.as_ptr());
            self.client.adopt(duplicate)
        }
    }

    pub fn is_up(&self) -> bool {
        // SAFETY: the broker is live.
        unsafe { kcg_broker_is_up(self.broker.as_ptr()) != 0 }
    }
}

impl Connection for RawConnection {
    fn broker(&self) -> Option<BrokerId> {
        // SAFETY: the broker is live, and its id never changes.
        BrokerId::new(unsafe { kcg_broker_id(self.broker.as_ptr()) })
    }

    fn version(&self, api_key: i16, versions: VersionRange) -> Option<i16> {
        // SAFETY: the broker is live.
        let version = unsafe {
            kcg_broker_version(self.broker.as_ptr(), api_key, versions.min, versions.max)
        };
        if version < 0 { None } else { Some(version) }
    }

    fn send(&self, frame: RequestFrame) {
        let pending = Box::new(Pending {
            reply: Reply {
                id: frame.id,
                body: Err(KafkaError::Disconnected),
            },
            replies: self.client.replies.clone(),
        });
        // SAFETY: the broker is live, and the call copies the body. It passes `pending` to
        // `kcg_on_response` at most once, and does nothing else with it.
        unsafe {
            kcg_broker_send(
                self.broker.as_ptr(),
                frame.api_key,
                frame.version,
                frame.body.as_ptr(),
                frame.body.len(),
                milliseconds(self.client.request_timeout),
                Box::into_raw(pending).cast(),
            );
        }
    }
}

impl Drop for RawConnection {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and `client` is dropped only after this.
        unsafe { kcg_broker_release(self.broker.as_ptr()) }
    }
}

/// What travels with a request to librdkafka's thread.
struct Pending {
    reply: Reply,
    replies: Sender<Reply>,
}

/// # Safety
/// `pending` came from [`RawConnection::send`] and has not been passed here before. `body` is null
/// or points at `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn kcg_on_response(
    pending: *mut c_void,
    error: c_int,
    body: *const u8,
    length: usize,
) {
    const TIMED_OUT: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT as c_int;
    // SAFETY: the caller gives back the box that `send` made.
    let Pending { mut reply, replies } = *unsafe { Box::from_raw(pending.cast::<Pending>()) };
    if !body.is_null() {
        // SAFETY: the caller vouches for the bytes, and they are copied before this returns.
        let body = unsafe { std::slice::from_raw_parts(body, length) };
        // librdkafka has consumed the correlation id, so a stand-in completes the header.
        reply.body = Ok([&[0; 4], body].concat().into());
    } else if error == TIMED_OUT {
        reply.body = Err(KafkaError::NoAnswer(None));
    }
    // Nobody listens once the client has been dropped.
    let _ = replies.send(reply);
}

fn milliseconds(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
}
