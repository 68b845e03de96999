//! Works out from librdkafka's errors and log lines that a cluster cannot be reached, and why.
//!
//! librdkafka holds a request until it has a connection, so without this a closed port would cost
//! the whole time-out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::ToSocketAddrs;
use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaErrorCode as Code;

use super::cause::{Cause, CauseKind};
use super::security::{certificates, tokens};
use crate::config::{Login, Settings};
use crate::model::cluster::names::BrokerId;
use crate::model::time::show_duration;

/// How long librdkafka is given to try a host's other IP addresses after one has failed.
const OTHER_ADDRESSES_GRACE: Duration = Duration::from_secs(1);

pub enum Signal {
    Error {
        code: Code,
        text: String,
    },
    Log {
        facility: String,
        text: String,
    },
    /// A debug line.
    Chatter,
}

/// Why the cluster cannot be reached. It displays as one line, with the hint after the cause.
#[derive(Clone, Debug)]
pub struct ConnectError {
    cause: String,
    hint: Option<String>,
}

impl ConnectError {
    fn new(cause: String, hint: &str) -> Self {
        Self {
            cause,
            hint: Some(hint.to_owned()),
        }
    }
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for ConnectError {}

pub struct Monitor {
    settings: Settings,
    failed_bootstrap: BTreeMap<String, ConnectionFailure>,
    failed_brokers: BTreeMap<BrokerId, ConnectionFailure>,
    /// Why the certificate at each address was refused. librdkafka logs the reason just before it
    /// reports the failed handshake without it.
    refused_certificates: BTreeMap<String, Cause>,
    token_failure: Option<String>,
    all_down: bool,
    ever_answered: bool,
}

/// What is known of one `host:port` that has failed.
struct ConnectionFailure {
    address: String,
    cause: Cause,
    /// librdkafka's name for each of the host's IP addresses that accepted no connection.
    dead_ips: BTreeSet<String>,
    ip_count: usize,
    since: Instant,
}

impl ConnectionFailure {
    fn new(address: &str, cause: Cause) -> Self {
        Self {
            address: address.into(),
            cause,
            dead_ips: BTreeSet::new(),
            ip_count: 0,
            since: Instant::now(),
        }
    }

    fn update(&mut self, reason: &str, cause: Cause, count_ips: impl FnOnce(&str) -> usize) {
        let dead_ip = reason
            .split_once("onnect to ")
            .and_then(|(_, rest)| rest.split(' ').next());
        if let Some(ip) = dead_ip {
            if self.dead_ips.is_empty() {
                self.ip_count = count_ips(&self.address);
            }
            self.dead_ips.insert(ip.into());
        }
        // A host's dead IP address must not hide what its live one said.
        let is_another_ip = dead_ip.is_some() && self.ip_count > self.dead_ips.len();
        if !(self.has_answered() && is_another_ip) {
            self.cause = cause;
        }
    }

    fn has_answered(&self) -> bool {
        self.cause.kind != CauseKind::Unreachable
    }

    /// Whether waiting for librdkafka's next attempt would be in vain.
    fn is_final(&self) -> bool {
        match self.cause.kind {
            CauseKind::Refused => true,
            CauseKind::Throttled => false,
            // `localhost`, for one, may be refused over IPv6 and then answer over IPv4.
            CauseKind::Unreachable => {
                self.dead_ips.len() >= self.ip_count || self.since.elapsed() > OTHER_ADDRESSES_GRACE
            }
        }
    }
}

fn count_ips(address: &str) -> usize {
    match address.to_socket_addrs() {
        Ok(ips) => ips.collect::<BTreeSet<_>>().len(),
        Err(_) => 0,
    }
}

/// A line of librdkafka's about one connection: `[protocol://]host:port/ID: MESSAGE`.
struct BrokerLine<'a> {
    address: &'a str,
    /// `None` for a bootstrap address, whose ID is the word "bootstrap".
    broker: Option<BrokerId>,
    message: &'a str,
}

impl<'a> BrokerLine<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, message) = text.split_once(": ")?;
        let (address, id) = name.rsplit("://").next()?.split_once('/')?;
        Some(Self {
            address,
            broker: id.parse().ok().map(BrokerId),
            message,
        })
    }
}

impl Monitor {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            failed_bootstrap: BTreeMap::new(),
            failed_brokers: BTreeMap::new(),
            refused_certificates: BTreeMap::new(),
            token_failure: None,
            all_down: false,
            ever_answered: false,
        }
    }

    pub fn observe(&mut self, signal: Signal) {
        match signal {
            Signal::Error {
                code: Code::AllBrokersDown,
                ..
            } => self.all_down = true,
            Signal::Error { text, .. } => match tokens::failure_in(&text) {
                Some(failure) => self.token_failure = Some(failure.into()),
                None => self.record_failure(&text),
            },
            Signal::Log { facility, text } if facility == "FAIL" => self.record_failure(&text),
            Signal::Log { text, .. } => {
                if let Some(line) = BrokerLine::parse(&text)
                    && let Some(cause) = certificates::cause_in(line.message)
                {
                    self.refused_certificates.insert(line.address.into(), cause);
                }
            }
            Signal::Chatter => {}
        }
    }

    fn record_failure(&mut self, text: &str) {
        let Some(BrokerLine {
            address,
            broker,
            message: reason,
        }) = BrokerLine::parse(text)
        else {
            return;
        };
        let cause = match self.refused_certificates.get(address) {
            Some(cause) if reason.contains("certificate verify failed") => cause.clone(),
            _ => Cause::of(reason, &self.settings, self.ever_answered),
        };
        let first = || ConnectionFailure::new(address, cause.clone());
        let failure = match broker {
            Some(id) => self.failed_brokers.entry(id).or_insert_with(first),
            None => self
                .failed_bootstrap
                .entry(address.into())
                .or_insert_with(first),
        };
        // A broker can come back under a new address.
        failure.address = address.into();
        failure.update(reason, cause, count_ips);
    }

    /// Notes that a request was answered. `broker` is `None` if it is not known by which broker.
    pub fn heard_from(&mut self, broker: Option<BrokerId>) {
        self.all_down = false;
        self.ever_answered = true;
        self.token_failure = None;
        self.failed_bootstrap.clear();
        if let Some(broker) = broker {
            self.failed_brokers.remove(&broker);
        }
    }

    pub fn cause_at(&self, broker: BrokerId) -> Option<&Cause> {
        self.failed_brokers.get(&broker).map(|failed| &failed.cause)
    }

    /// Returns an error once waiting is pointless: no token can be had, or every bootstrap address
    /// or every advertised address has failed.
    pub fn verdict(&self) -> Option<ConnectError> {
        if let Some(failure) = &self.token_failure {
            return Some(ConnectError {
                cause: failure.clone(),
                hint: None,
            });
        }
        if self.failed_brokers.is_empty() {
            self.bootstrap_error()
        } else {
            self.advertised_address_error()
        }
    }

    fn advertised_address_error(&self) -> Option<ConnectError> {
        let all_final = self.failed_brokers.values().all(|it| it.is_final());
        if !(self.all_down && all_final) {
            return None;
        }
        let (id, failure) = self.failed_brokers.first_key_value()?;
        let hint = if failure.has_answered() {
            &failure.cause.hint
        } else {
            "check that it is running and that advertised.listeners is reachable from here"
        };
        let cause = format!(
            "cannot connect to any broker at its advertised address; broker {id} advertises {}: {}",
            failure.address, failure.cause
        );
        Some(ConnectError::new(cause, hint))
    }

    /// This counts failures instead of reading `all_down`, because librdkafka also reports
    /// ALL_BROKERS_DOWN when the first address fails before it has tried the next.
    fn bootstrap_error(&self) -> Option<ConnectError> {
        let failures: Vec<_> = self
            .failed_bootstrap
            .values()
            .filter(|failure| failure.is_final())
            .collect();
        if failures.len() < self.settings.bootstrap.len() {
            return None;
        }
        let mut addresses_by_finding: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for failure in &failures {
            addresses_by_finding
                .entry(failure.cause.to_string())
                .or_default()
                .push(&failure.address);
        }
        let findings: Vec<_> = addresses_by_finding
            .iter()
            .map(|(finding, addresses)| format!("{}: {finding}", addresses.join(", ")))
            .collect();
        let answered = failures.iter().find(|failure| failure.has_answered());
        Some(ConnectError::new(
            format!("cannot connect to {}", findings.join(", nor to ")),
            &answered.or(failures.first())?.cause.hint,
        ))
    }

    /// The error for a time-out that passed without a verdict.
    pub fn silence(&self, waited: Duration) -> ConnectError {
        let waited = show_duration(Duration::from_millis(
            (waited.as_millis() as u64).next_multiple_of(100),
        ));
        if matches!(&self.settings.login, Some(Login::Token(tokens)) if tokens.is_pending()) {
            return ConnectError::new(
                format!("no token to log in with came within {waited}"),
                "check the token endpoint or command, or raise --timeout",
            );
        }
        // One address that gave a reason is more useful than others that stayed silent.
        let mut failures = self
            .failed_bootstrap
            .values()
            .chain(self.failed_brokers.values());
        if let Some(ConnectionFailure { address, cause, .. }) =
            failures.find(|failure| failure.has_answered())
        {
            return ConnectError::new(format!("cannot connect to {address}: {cause}"), &cause.hint);
        }
        let bootstrap = self.settings.bootstrap.join(",");
        ConnectError::new(
            format!("no answer from {bootstrap} within {waited}"),
            "check that it is a broker's client listener and that the addresses it advertises are \
             reachable, or raise --timeout",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refuse(failure: &mut ConnectionFailure, ip: &str) {
        let reason =
            format!("Connect to {ip} failed: Connection refused (after 0ms in state CONNECT)");
        failure.update(&reason, Cause::unreachable("connection refused", ""), |_| 2);
    }

    fn failure() -> ConnectionFailure {
        ConnectionFailure::new(
            "localhost:9092",
            Cause::unreachable("connection refused", ""),
        )
    }

    #[test]
    fn a_host_has_failed_once_each_of_its_addresses_has() {
        let mut failure = failure();
        refuse(&mut failure, "ipv6#[::1]:9092");
        refuse(&mut failure, "ipv6#[::1]:9092");
        assert!(!failure.is_final());
        refuse(&mut failure, "ipv4#127.0.0.1:9092");
        assert!(failure.is_final());
    }

    #[test]
    fn a_dead_address_does_not_hide_what_the_live_one_said() {
        let mut failure = failure();
        failure.update(
            "SASL authentication error",
            Cause::refusal("wrong password", ""),
            |_| 2,
        );
        refuse(&mut failure, "ipv6#[::1]:9092");
        assert!(failure.is_final());
        assert_eq!(failure.cause.to_string(), "wrong password");
    }
}
