//! One librdkafka client and the queue on which everything that it has to say arrives.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rdkafka::ClientConfig;
use rdkafka::bindings as rd;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError as RdKafkaError;
use rdkafka::types::RDKafkaType;

use super::connection::Signal;
use super::ffi::{Owned, milliseconds, text};
use super::security::{certificates, kerberos, randomness, tokens};
use crate::config::{Login, Settings, UsageError};

/// The user's settings may override these.
const TUNING: &[(&str, &str)] = &[
    ("client.id", "kcg"),
    // Connecting to all brokers at once spares each later step a handshake, avoids a pause that
    // the library makes between lazy connections, and lets no dead address hold up a live one.
    ("enable.sparse.connections", "false"),
    ("reconnect.backoff.max.ms", "1000"),
    // Going back to the bootstrap address would hide that the advertised ones cannot be reached.
    ("metadata.recovery.strategy", "none"),
    ("socket.nagle.disable", "true"),
    ("enable.metrics.push", "false"),
];

/// Nothing may override these.
const SAFEGUARDS: &[(&str, &str)] = &[
    // Without a group, the library crashes when an offset fetch gets NOT_COORDINATOR. kcg never
    // subscribes, so this group is never joined or created.
    ("group.id", "kcg-placeholder"),
    ("enable.auto.commit", "false"),
    ("allow.auto.create.topics", "false"),
    ("log.thread.name", "false"),
];

pub struct Handle {
    queue: ManuallyDrop<Owned<rd::rd_kafka_queue_t>>,
    client: ManuallyDrop<Arc<Client<DefaultClientContext>>>,
    /// Whether `-X debug=…` asked for the library's log.
    debugging: bool,
}

pub enum Arrival {
    /// The result of an admin call, and the tag that it was sent with.
    Reply(usize, Event),
    Signal(Signal),
}

pub struct Event(Owned<rd::rd_kafka_event_t>);

impl Event {
    pub fn as_ptr(&self) -> *mut rd::rd_kafka_event_t {
        self.0.as_ptr()
    }

    pub fn code(&self) -> rd::rd_kafka_resp_err_t {
        // SAFETY: the event is live, and every kind of event has a code.
        unsafe { rd::rd_kafka_event_error(self.as_ptr()) }
    }
}

impl Handle {
    /// Starts connecting in the background. `extra` is applied last.
    pub fn new(settings: &Settings, extra: &[(&str, &str)]) -> Result<Self> {
        if let Some(Login::Kerberos(login)) = &settings.login {
            kerberos::log_in(login)?;
        }
        if !settings.is_secured() {
            randomness::take_from_the_kernel();
        }
        let debugging = settings.properties().any(|(key, _)| key == "debug");
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", settings.bootstrap.join(","));
        // Some causes of a failed connection appear only in the log, at the info level.
        config.set_log_level(if debugging {
            RDKafkaLogLevel::Debug
        } else {
            RDKafkaLogLevel::Info
        });
        let fixed = SAFEGUARDS.iter().chain(extra).copied();
        for (key, value) in TUNING
            .iter()
            .copied()
            .chain(settings.properties())
            .chain(fixed)
        {
            config.set(key, value);
        }
        let native = config.create_native_config().map_err(without_secrets)?;
        // SAFETY: the configuration is live and not yet given to a client.
        unsafe { rd::rd_kafka_conf_set_events(native.ptr(), rd::RD_KAFKA_EVENT_ERROR) };
        if settings
            .tls
            .as_ref()
            .is_some_and(|tls| tls.verifies_certificates)
        {
            certificates::explain_refusals(&native);
        }
        // `AdminClient` and `BaseConsumer` would add a polling thread or a slow drop.
        let client = Client::new(
            &config,
            native,
            RDKafkaType::RD_KAFKA_CONSUMER,
            DefaultClientContext,
        )
        .map(Arc::new)
        .map_err(without_secrets)?;
        if let Some(Login::Token(source)) = &settings.login {
            tokens::keep_supplied(&client, source);
        }
        // SAFETY: the client is live. The call returns a reference of ours, released before the client.
        let queue = unsafe {
            Owned::new(
                rd::rd_kafka_queue_get_main(client.native_ptr()),
                rd::rd_kafka_queue_destroy,
            )
        };
        Ok(Self {
            queue: ManuallyDrop::new(queue),
            client: ManuallyDrop::new(client),
            debugging,
        })
    }

    /// For admin calls alone. The placeholder group is closed at once: it still prevents the crash,
    /// but no longer looks up a coordinator, connects to it, or fills a broker's log with refusals.
    pub fn for_admin(settings: &Settings, extra: &[(&str, &str)]) -> Result<Self> {
        let handle = Self::new(settings, extra)?;
        // SAFETY: the client is live and outlives the queue. The error, if any, is ours to free. The
        // library keeps its own reference to the queue, and discards what it would put there afterwards.
        unsafe {
            let unread = handle.new_queue();
            let error = rd::rd_kafka_consumer_close_queue(handle.as_ptr(), unread.as_ptr());
            drop(Owned::adopt(error, rd::rd_kafka_error_destroy));
        }
        Ok(handle)
    }

    pub fn client(&self) -> &Client<DefaultClientContext> {
        &self.client
    }

    pub fn as_ptr(&self) -> *mut rd::rd_kafka_t {
        self.client.native_ptr()
    }

    pub fn queue(&self) -> *mut rd::rd_kafka_queue_t {
        self.queue.as_ptr()
    }

    /// # Safety
    /// The queue must be dropped before this handle.
    pub unsafe fn new_queue(&self) -> Owned<rd::rd_kafka_queue_t> {
        // SAFETY: the client is live, the queue is new, and this is its destructor.
        unsafe {
            Owned::new(
                rd::rd_kafka_queue_new(self.as_ptr()),
                rd::rd_kafka_queue_destroy,
            )
        }
    }

    /// Whatever arrives next, unless that takes longer than `patience`.
    pub fn poll(&self, patience: Duration) -> Option<Arrival> {
        // SAFETY: the queue is live. A polled event is ours to destroy, its strings are copied
        // while it lives, and each accessor is called only for its own type of event.
        unsafe {
            let polled = rd::rd_kafka_queue_poll(self.queue(), milliseconds(patience));
            let event = Event(Owned::adopt(polled, rd::rd_kafka_event_destroy)?);
            Some(match rd::rd_kafka_event_type(polled) {
                rd::RD_KAFKA_EVENT_ERROR => {
                    let text = text(rd::rd_kafka_event_error_string(polled)).into();
                    Arrival::Signal(Signal::Error {
                        code: event.code().into(),
                        text,
                    })
                }
                rd::RD_KAFKA_EVENT_LOG => {
                    let (mut facility, mut line, mut level) =
                        (std::ptr::null(), std::ptr::null(), 0);
                    rd::rd_kafka_event_log(polled, &mut facility, &mut line, &mut level);
                    if self.debugging {
                        // The library's own writer, to stderr. It masks the secret settings.
                        rd::rd_kafka_log_print(self.as_ptr(), level, facility, line);
                    }
                    Arrival::Signal(match level {
                        libc::LOG_DEBUG => Signal::Chatter,
                        _ => Signal::Log {
                            facility: text(facility).into(),
                            text: text(line).into(),
                        },
                    })
                }
                _ => Arrival::Reply(rd::rd_kafka_event_opaque(polled).addr(), event),
            })
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: neither field is used again, and the queue is released before its client.
        let client = unsafe {
            ManuallyDrop::drop(&mut self.queue);
            ManuallyDrop::take(&mut self.client)
        };
        // Destroying a client joins its threads, and one of them may be stuck in a DNS lookup.
        // Most commands end during the pause, and are spared the work.
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(Duration::from_millis(200));
            drop(client);
        });
    }
}

/// rdkafka's own message quotes the rejected value, which may be a password.
fn without_secrets(error: RdKafkaError) -> anyhow::Error {
    match error {
        RdKafkaError::ClientConfig(_, _, key, _) => UsageError(format!(
            "librdkafka does not accept the setting '{key}' or its value"
        ))
        .into(),
        RdKafkaError::ClientCreation(reason) => anyhow!("cannot create a Kafka client: {reason}"),
        _ => anyhow!("a client setting holds a NUL character"),
    }
}
