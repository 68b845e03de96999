//! One librdkafka client, and the queue on which its errors and log lines arrive.

use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::ptr::null;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rdkafka::ClientConfig;
use rdkafka::bindings as rd;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError as RdKafkaError;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr, RDKafkaType};

use super::monitor::Signal;
use super::security::{certificates, kerberos, tokens};
use crate::config::{Login, Settings};
use crate::model::exit::Exit;

/// The user's settings may override these.
const DEFAULTS: &[(&str, &str)] = &[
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

/// librdkafka applies these to the handshake of each connection, so they must outlast `--timeout`.
const HANDSHAKE_TIMEOUTS: [&str; 3] = [
    "socket.connection.setup.timeout.ms",
    "api.version.request.timeout.ms",
    "socket.timeout.ms",
];
const SHORTEST_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
/// librdkafka accepts no more. After this long it connects again.
const LONGEST_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(300);

unsafe extern "C" {
    /// rdkafka declares this with an enum, which a code from a newer broker would not fit.
    fn rd_kafka_event_error(event: *mut rd::rd_kafka_event_t) -> c_int;
}

pub struct Handle {
    events: *mut rd::rd_kafka_queue_t,
    client: ManuallyDrop<Arc<Client<DefaultClientContext>>>,
    /// Whether `-X debug=…` asked for the library's log.
    debugging: bool,
}

impl Handle {
    /// Starts connecting in the background.
    pub fn new(settings: &Settings, timeout: Duration) -> Result<Self> {
        if let Some(Login::Kerberos(login)) = &settings.login {
            kerberos::log_in(login)?;
        }
        let debugging = settings.properties().any(|(key, _)| key == "debug");
        let config = client_config(settings, timeout, debugging);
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
        Ok(Self {
            // SAFETY: the client is live. The call returns a reference that `drop` releases.
            events: unsafe { rd::rd_kafka_queue_get_main(client.native_ptr()) },
            client: ManuallyDrop::new(client),
            debugging,
        })
    }

    pub fn as_ptr(&self) -> *mut rd::rd_kafka_t {
        self.client.native_ptr()
    }

    /// Returns the next error or log line, without waiting for one.
    pub fn poll(&self) -> Option<Signal> {
        // SAFETY: the queue is live. A polled event is ours to destroy, and is read before that.
        unsafe {
            let event = rd::rd_kafka_queue_poll(self.events, 0);
            if event.is_null() {
                return None;
            }
            let signal = self.signal_of(event);
            rd::rd_kafka_event_destroy(event);
            Some(signal)
        }
    }

    /// # Safety
    /// `event` is live.
    unsafe fn signal_of(&self, event: *mut rd::rd_kafka_event_t) -> Signal {
        // SAFETY: each accessor is called only for its own type of event, and the strings, which
        // belong to the event, are copied.
        unsafe {
            match rd::rd_kafka_event_type(event) {
                rd::RD_KAFKA_EVENT_ERROR => Signal::Error {
                    code: RDKafkaRespErr::try_from(rd_kafka_event_error(event))
                        .map_or(RDKafkaErrorCode::Unknown, Into::into),
                    text: text(rd::rd_kafka_event_error_string(event)),
                },
                rd::RD_KAFKA_EVENT_LOG => {
                    let mut facility = null();
                    let mut line = null();
                    let mut level = 0;
                    rd::rd_kafka_event_log(event, &mut facility, &mut line, &mut level);
                    if self.debugging {
                        // The library's own writer prints to stderr, and masks the secret settings.
                        rd::rd_kafka_log_print(self.as_ptr(), level, facility, line);
                    }
                    if level == libc::LOG_DEBUG {
                        return Signal::Chatter;
                    }
                    Signal::Log {
                        facility: text(facility),
                        text: text(line),
                    }
                }
                _ => Signal::Chatter,
            }
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Polling prints what is left of the debug log.
        while self.debugging && self.poll().is_some() {}
        // SAFETY: neither field is used again, and the queue is released before its client.
        let client = unsafe {
            rd::rd_kafka_queue_destroy(self.events);
            ManuallyDrop::take(&mut self.client)
        };
        // Destroying a client joins its threads, and one of them may be stuck in a DNS lookup.
        let _ = std::thread::Builder::new().spawn(move || drop(client));
    }
}

fn client_config(settings: &Settings, timeout: Duration, debugging: bool) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", settings.bootstrap.join(","));
    // Some causes of a failed connection appear only in the log, at the info level.
    config.set_log_level(if debugging {
        RDKafkaLogLevel::Debug
    } else {
        RDKafkaLogLevel::Info
    });
    let handshake = timeout.clamp(SHORTEST_HANDSHAKE_TIMEOUT, LONGEST_HANDSHAKE_TIMEOUT);
    for key in HANDSHAKE_TIMEOUTS {
        config.set(key, handshake.as_millis().to_string());
    }
    for (key, value) in DEFAULTS.iter().copied().chain(settings.properties()) {
        config.set(key, value);
    }
    // With a group id, the library would look up that group's coordinator and connect to it.
    config.remove("group.id");
    // The monitor expects each log line to begin with the broker's address.
    config.set("log.thread.name", "false");
    config
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: it is not null, so the caller vouches for it.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into()
}

/// rdkafka's own message quotes the rejected value, which may be a password.
fn without_secrets(error: RdKafkaError) -> anyhow::Error {
    match error {
        RdKafkaError::ClientConfig(_, _, key, _) => Exit::Usage
            .because(format!(
                "librdkafka does not accept the setting '{key}' or its value"
            ))
            .into(),
        RdKafkaError::ClientCreation(reason) => anyhow!("cannot create a Kafka client: {reason}"),
        _ => anyhow!("a client setting holds a NUL character"),
    }
}
