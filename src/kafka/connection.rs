//! Works out from librdkafka's errors and log lines that a cluster cannot be reached, and why.
//!
//! Admin calls only wait, so without this a closed port would cost the whole time-out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::ToSocketAddrs;
use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaErrorCode as Code;

use super::cause::Cause;
use super::security::{certificates, tokens};
use crate::config::{Login, Settings};
use crate::model::cluster::names::BrokerId;
use crate::model::time::show_duration;

/// How long the library is given to try a host's other IP addresses after one has failed.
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

/// One line that names the cause and the next step.
#[derive(Clone, Debug)]
pub struct ConnectError(String);

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConnectError {}

pub struct Monitor {
    settings: Settings,
    failed_bootstrap: BTreeMap<String, ConnectionFailure>,
    failed_brokers: BTreeMap<BrokerId, ConnectionFailure>,
    /// By address. The library logs the reason just before the failure that lacks it.
    refused_certificates: BTreeMap<String, Cause>,
    token_failure: Option<String>,
    all_down: bool,
    ever_answered: bool,
}

/// What is known of one `host:port` that has failed.
struct ConnectionFailure {
    address: String,
    cause: Cause,
    /// The library's name for each IP address that took no connection.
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
        if !(self.cause.answered && dead_ip.is_some() && self.ip_count > self.dead_ips.len()) {
            self.cause = cause;
        }
    }

    /// `localhost`, for one, may be refused over IPv6 and then answer over IPv4.
    fn is_final(&self) -> bool {
        self.cause.answered
            || self.dead_ips.len() >= self.ip_count
            || self.since.elapsed() > OTHER_ADDRESSES_GRACE
    }
}

/// The start of a line about one connection: `[protocol://]host:port/ID: `, where the id of a
/// bootstrap address is a word.
struct Subject<'a> {
    address: &'a str,
    broker: Option<BrokerId>,
}

impl<'a> Subject<'a> {
    fn split(text: &'a str) -> Option<(Self, &'a str)> {
        let (name, rest) = text.split_once(": ")?;
        let (address, role) = name.rsplit("://").next()?.split_once('/')?;
        Some((
            Self {
                address,
                broker: role.parse().ok().map(BrokerId),
            },
            rest,
        ))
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
                if let Some((subject, rest)) = Subject::split(&text)
                    && let Some(cause) = certificates::cause_in(rest)
                {
                    self.refused_certificates
                        .insert(subject.address.into(), cause);
                }
            }
            Signal::Chatter => {}
        }
    }

    fn record_failure(&mut self, text: &str) {
        let Some((Subject { address, broker }, reason)) = Subject::split(text) else {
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
        failure.update(reason, cause, |address| {
            address
                .to_socket_addrs()
                .into_iter()
                .flatten()
                .collect::<BTreeSet<_>>()
                .len()
        });
    }

    /// Some broker has answered: this one, if it is known which.
    pub fn heard_from(&mut self, broker: Option<BrokerId>) {
        self.all_down = false;
        self.ever_answered = true;
        self.token_failure = None;
        self.failed_bootstrap.clear();
        broker.map(|broker| self.failed_brokers.remove(&broker));
    }

    pub fn cause_at(&self, broker: BrokerId) -> Option<&Cause> {
        self.failed_brokers.get(&broker).map(|failed| &failed.cause)
    }

    /// Set once there is no token, or every bootstrap address or every advertised one has failed.
    pub fn verdict(&self) -> Option<ConnectError> {
        if let Some(failure) = &self.token_failure {
            return Some(ConnectError(failure.clone()));
        }
        if let Some((id, ConnectionFailure { address, cause, .. })) =
            self.failed_brokers.first_key_value()
        {
            return (self.all_down && self.failed_brokers.values().all(ConnectionFailure::is_final)).then(|| {
                let next_step = match cause.answered {
                    true => &cause.next_step,
                    false => "check that it is running and that advertised.listeners is reachable from here",
                };
                ConnectError(format!(
                    "cannot connect to any broker at its advertised address; broker {id} advertises {address}: \
                     {cause}; {next_step}"
                ))
            });
        }
        // The library also says "all down" when the first address fails before it has tried the next.
        let failures = || {
            self.failed_bootstrap
                .values()
                .filter(|failure| failure.is_final())
        };
        let telling = failures()
            .find(|failure| failure.cause.answered)
            .or(failures().next())?;
        (failures().count() >= self.settings.bootstrap.len()).then(|| {
            let mut addresses_by_finding: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for failure in failures() {
                addresses_by_finding
                    .entry(failure.cause.to_string())
                    .or_default()
                    .push(&failure.address);
            }
            let each = addresses_by_finding
                .iter()
                .map(|(finding, addresses)| format!("{}: {finding}", addresses.join(", ")));
            ConnectError(format!(
                "cannot connect to {}; {}",
                each.collect::<Vec<_>>().join(", nor to "),
                telling.cause.next_step
            ))
        })
    }

    pub fn silence(&self, waited: Duration) -> ConnectError {
        let waited = show_duration(Duration::from_millis(
            (waited.as_millis() as u64).next_multiple_of(100),
        ));
        if matches!(&self.settings.login, Some(Login::Token(tokens)) if tokens.is_pending()) {
            return ConnectError(format!(
                "no token to log in with came within {waited}; check the token endpoint or command, or raise --timeout"
            ));
        }
        // One address that says why outweighs others that say nothing.
        if let Some(ConnectionFailure { address, cause, .. }) = self
            .failed_bootstrap
            .values()
            .find(|failure| failure.cause.answered)
        {
            return ConnectError(format!(
                "cannot connect to {address}: {cause}; {}",
                cause.next_step
            ));
        }
        ConnectError(format!(
            "no answer from {} within {waited}; check that it is a broker's client listener and that the addresses \
             it advertises are reachable, or raise --timeout",
            self.settings.bootstrap.join(","),
        ))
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
