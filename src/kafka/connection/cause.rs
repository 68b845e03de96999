//! Why one connection failed, worded from librdkafka's text and the settings that were tried.

use std::fmt;

use crate::config::{Login, Settings, Tls};

/// What librdkafka says when the peer closes the connection. The last two are a TLS alert that was
/// read as a Kafka frame, and a Kafka frame that was read as TLS.
const DISCONNECT_MESSAGES: [&str; 5] = [
    "Disconnected",
    "reset by peer",
    "Broken pipe",
    "Invalid response size 35251",
    "wrong version number",
];

/// What MSK says in a SaslAuthenticate response when a broker gets too many IAM logins a second.
const MSK_THROTTLING_MESSAGE: &str = "Too many connects";

/// A cause displays as its finding, without the hint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub kind: CauseKind,
    finding: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// Nothing answered at the address.
    Unreachable,
    /// Something answered, and the TLS handshake or the login failed. A retry would fail too.
    Refused,
    /// The broker limits the rate of logins. librdkafka backs off and connects again.
    Throttled,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.finding)
    }
}

impl Cause {
    fn new(kind: CauseKind, finding: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind,
            finding: finding.into(),
            hint: hint.into(),
        }
    }

    pub fn refusal(finding: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(CauseKind::Refused, finding, hint)
    }

    pub fn unreachable(finding: &str, hint: &str) -> Self {
        Self::new(CauseKind::Unreachable, finding, hint)
    }

    /// `text` reads `REASON (after 3ms in state STATE)`. Once some broker has answered a request,
    /// a closed connection no longer suggests that the settings are wrong.
    pub fn of(text: &str, settings: &Settings, ever_answered: bool) -> Self {
        let (reason, timing) = text.rsplit_once(" (after ").unwrap_or((text, ""));
        let state = timing
            .split_once("in state ")
            .and_then(|(_, rest)| rest.split([',', ')']).next())
            .unwrap_or_default();

        if reason.contains("Connection refused") {
            return Self::unreachable(
                "connection refused",
                "check the address and that the broker is running",
            );
        }
        if reason.contains("Failed to resolve") {
            return Self::unreachable("unknown host", "check the host name");
        }
        if reason.contains(MSK_THROTTLING_MESSAGE) {
            return Self::new(
                CauseKind::Throttled,
                format!("it is limiting the rate of new connections ({MSK_THROTTLING_MESSAGE})"),
                "raise --timeout, or try again when fewer clients are connecting",
            );
        }
        if let Some(cause) = tls_alert(reason, settings) {
            return cause;
        }
        if let Some(cause) = rejected_login(reason, settings) {
            return cause;
        }
        if DISCONNECT_MESSAGES.iter().any(|it| reason.contains(it)) {
            if !ever_answered && let Some(cause) = protocol_mismatch(state, settings) {
                return cause;
            }
            return Self::unreachable(
                "the connection was closed",
                "check that the broker is running",
            );
        }
        let hint = if state == "CONNECT" {
            "check the address, and any firewall or VPN on the way"
        } else {
            "check that this is a broker's listener, and its security settings"
        };
        Self::unreachable(reason, hint)
    }
}

/// A listener with another `security.protocol` closes the connection without a word, but the state
/// that librdkafka was in at that moment shows which protocol the listener has.
fn protocol_mismatch(state: &str, settings: &Settings) -> Option<Cause> {
    const NO_TLS: &str = "does not speak TLS";
    const TLS: &str = "expects TLS";
    const SASL: &str = "expects SASL";
    let mismatch = |behaviour: &str, protocol: &str| {
        Cause::refusal(
            format!("it hung up, as a listener that {behaviour} does"),
            format!(
                "set security.protocol={protocol} with --command-config or -X, or use another port"
            ),
        )
    };
    Some(match (state, &settings.tls, &settings.login) {
        ("SSL_HANDSHAKE", _, Some(_)) => mismatch(NO_TLS, "SASL_PLAINTEXT"),
        ("SSL_HANDSHAKE", _, None) => mismatch(NO_TLS, "PLAINTEXT"),
        ("APIVERSION_QUERY", None, Some(_)) => mismatch(TLS, "SASL_SSL"),
        ("APIVERSION_QUERY", None, None) => mismatch(TLS, "SSL or SASL_SSL"),
        // With TLS 1.3 a broker rejects a client certificate after the handshake has ended, and a
        // TCP reset can swallow the alert.
        ("APIVERSION_QUERY", Some(tls), _) => client_certificate(tls),
        ("UP", Some(_), None) => mismatch(SASL, "SASL_SSL and credentials"),
        ("UP", None, None) => mismatch(SASL, "SASL_PLAINTEXT and credentials"),
        _ => return None,
    })
}

fn tls_alert(reason: &str, settings: &Settings) -> Option<Cause> {
    let tls = settings.tls.as_ref()?;
    let (_, rest) = reason.split_once("SSL alert number ")?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    // The numbers are those of RFC 8446, section 6.
    match digits.parse::<u8>().ok()? {
        42..=46 | 48 | 116 => Some(client_certificate(tls)),
        40 | 70 | 71 => Some(Cause::refusal(
            "it ended the TLS handshake",
            "check ssl.enabled.protocols and ssl.cipher.suites, and whether it needs a client certificate",
        )),
        _ => None,
    }
}

fn client_certificate(tls: &Tls) -> Cause {
    let Some(certificate) = &tls.client_certificate else {
        let hint = if tls.has_jvm_key_store {
            "set ssl.keystore.location, since -Djavax.net.ssl.keyStore does not apply to brokers"
        } else {
            "set ssl.keystore.location to a store with your key"
        };
        return Cause::refusal("it wants a client certificate", hint);
    };
    match &certificate.expired_on {
        Some(date) => Cause::refusal(
            format!("your client certificate has expired (on {date})"),
            "have it renewed",
        ),
        None => Cause::refusal(
            "it rejected the client certificate",
            "check that the broker trusts its issuer, and that the key store holds the whole chain",
        ),
    }
}

fn rejected_login(reason: &str, settings: &Settings) -> Option<Cause> {
    let login = settings.login.as_ref()?;
    if let Some((_, offered)) = reason.split_once("broker's supported mechanisms: ") {
        if reason.contains("Unsupported SASL mechanism") {
            return Some(Cause::refusal(
                format!("it offers only {offered}"),
                "set sasl.mechanism to one of these",
            ));
        }
        let protocol = match settings.tls {
            Some(_) => "SSL",
            None => "PLAINTEXT",
        };
        return Some(Cause::refusal(
            "this listener does not use SASL",
            format!("set security.protocol={protocol}, or use another port"),
        ));
    }
    let broker_message = reason
        .split_once("SASL authentication error: ")
        .map(|(_, message)| message);
    match (login, broker_message) {
        // The broker's message is left out, because a custom callback handler could put the
        // password in it.
        (Login::Password { user }, Some(_)) => Some(Cause::refusal(
            format!("it rejected the user or password of {user:?}"),
            "check both, and that the user exists for this sasl.mechanism",
        )),
        (Login::Token(tokens), Some(message)) => Some(Cause::refusal(
            format!("it rejected the token ({})", tokens.redact(message)),
            "check its audience, scope and extensions, or the IAM policy",
        )),
        (Login::Kerberos(_), _) => {
            let detail = match reason.split_once("more information (") {
                Some((_, detail)) => detail.trim_end_matches(')'),
                None => broker_message?,
            };
            Some(Cause::refusal(
                format!("the Kerberos login failed ({detail})"),
                "check sasl.kerberos.service.name, the broker's host name and the clocks",
            ))
        }
        (_, None) => None,
    }
}
