//! Works out from librdkafka's errors and log lines that a cluster cannot be reached, and why.
//!
//! Admin calls only wait, so without this a closed port would cost the whole time-out.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rdkafka::types::RDKafkaErrorCode as Code;

use crate::config::Settings;
use crate::model::names::BrokerId;
use crate::model::time::show_duration;

pub enum Signal {
    Error { code: Code, text: String },
    Log { facility: String, text: String },
}

/// One line that names the cause and the next step.
#[derive(Clone, Debug)]
pub struct ConnectError(String);

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConnectError {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Refused,
    UnknownHost,
    Other(String),
}

impl Cause {
    fn of(text: &str) -> Self {
        if text.contains("Connection refused") {
            Self::Refused
        } else if text.contains("Failed to resolve") {
            Self::UnknownHost
        } else {
            Self::Other(text.split(" (after ").next().unwrap_or(text).into())
        }
    }

    fn next_step(&self) -> &'static str {
        match self {
            Self::Refused => "check the address and that the broker is running",
            Self::UnknownHost => "check the host name",
            Self::Other(_) => "check that this is a broker's listener, and its security settings",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Refused => "connection refused",
            Self::UnknownHost => "unknown host",
            Self::Other(text) => text,
        })
    }
}

pub struct Monitor {
    bootstrap: Vec<String>,
    failed_bootstrap: BTreeMap<String, Cause>,
    failed_brokers: BTreeMap<BrokerId, FailedBroker>,
    all_down: bool,
}

struct FailedBroker {
    address: String,
    cause: Cause,
}

impl Monitor {
    pub fn new(settings: &Settings) -> Self {
        Self {
            bootstrap: settings.bootstrap.clone(),
            failed_bootstrap: BTreeMap::new(),
            failed_brokers: BTreeMap::new(),
            all_down: false,
        }
    }

    pub fn observe(&mut self, signal: Signal) {
        match signal {
            Signal::Error { code: Code::AllBrokersDown, .. } => self.all_down = true,
            Signal::Error { text, .. } => self.record_failure(&text),
            Signal::Log { facility, text } if facility == "FAIL" => self.record_failure(&text),
            Signal::Log { .. } => {}
        }
    }

    /// The text reads `[protocol://]host:port/bootstrap: …`, or has a broker's id after the slash.
    fn record_failure(&mut self, text: &str) {
        let Some((name, reason)) = text.split_once(": ") else { return };
        let Some((address, role)) = name.rsplit("://").next().and_then(|name| name.split_once('/')) else {
            return;
        };
        let (address, cause) = (address.to_owned(), Cause::of(reason));
        match role.parse() {
            Ok(id) => _ = self.failed_brokers.insert(BrokerId(id), FailedBroker { address, cause }),
            Err(_) => _ = self.failed_bootstrap.insert(address, cause),
        }
    }

    /// Some broker has answered: this one, if it is known which.
    pub fn heard_from(&mut self, broker: Option<BrokerId>) {
        self.all_down = false;
        self.failed_bootstrap.clear();
        broker.map(|broker| self.failed_brokers.remove(&broker));
    }

    pub fn cause_at(&self, broker: BrokerId) -> Option<&Cause> {
        self.failed_brokers.get(&broker).map(|failed| &failed.cause)
    }

    /// Set once every bootstrap address, or every advertised one, has failed.
    pub fn verdict(&self) -> Option<ConnectError> {
        if let Some((id, FailedBroker { address, cause })) = self.failed_brokers.first_key_value() {
            return self.all_down.then(|| {
                ConnectError(format!(
                    "cannot connect to any broker at its advertised address; broker {id} advertises {address}: \
                     {cause}; check that it is running and that advertised.listeners is reachable from here"
                ))
            });
        }
        // The library also says "all down" when the first address fails before it has tried the next.
        let (_, first_cause) = self.failed_bootstrap.first_key_value()?;
        (self.failed_bootstrap.len() >= self.bootstrap.len()).then(|| {
            let each: Vec<_> =
                self.failed_bootstrap.iter().map(|(address, cause)| format!("{address}: {cause}")).collect();
            ConnectError(format!("cannot connect to {}; {}", each.join(", nor to "), first_cause.next_step()))
        })
    }

    pub fn silence(&self, waited: Duration) -> ConnectError {
        ConnectError(format!(
            "no answer from {} within {}; check that it is a broker's client listener and that the addresses \
             it advertises are reachable, or raise --timeout",
            self.bootstrap.join(","),
            show_duration(Duration::from_millis((waited.as_millis() as u64).next_multiple_of(100)))
        ))
    }
}
