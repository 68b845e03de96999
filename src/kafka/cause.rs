//! Why one connection failed, worded from librdkafka's text and the settings that were tried.

use std::fmt;

use crate::config::{ClientCertificate, Login, Settings};

/// The last two are a TLS alert read as a Kafka frame, and the reverse.
const HANG_UPS: [&str; 5] = [
    "Disconnected",
    "reset by peer",
    "Broken pipe",
    "Invalid response size 35251",
    "wrong version number",
];

/// It displays as its finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    finding: String,
    pub next_step: String,
    /// Whether something answered at the address, so that the network is not to blame.
    pub answered: bool,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.finding)
    }
}

impl Cause {
    pub fn refusal(finding: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            finding: finding.into(),
            next_step: next_step.into(),
            answered: true,
        }
    }

    pub fn unreachable(finding: &str, next_step: &str) -> Self {
        Self {
            answered: false,
            ..Self::refusal(finding, next_step)
        }
    }

    /// `text` reads `REASON (after 3ms in state STATE)`. Once the settings are `proven` by an
    /// answer, a closed connection no longer suggests that they are wrong.
    pub fn of(text: &str, settings: &Settings, proven: bool) -> Self {
        let (reason, timing) = text.rsplit_once(" (after ").unwrap_or((text, ""));
        let state = timing
            .split_once("in state ")
            .and_then(|(_, rest)| rest.split([',', ')']).next());
        let hung_up = HANG_UPS.iter().any(|words| reason.contains(words));
        let state = state.unwrap_or_default();

        if reason.contains("Connection refused") {
            Self::unreachable(
                "connection refused",
                "check the address and that the broker is running",
            )
        } else if reason.contains("Failed to resolve") {
            Self::unreachable("unknown host", "check the host name")
        } else if let Some(cause) = tls_alert(reason, settings) {
            cause
        } else if let Some(cause) = rejected_login(reason, settings) {
            cause
        } else if let Some(cause) = (hung_up && !proven)
            .then(|| mismatch(state, settings))
            .flatten()
        {
            cause
        } else if hung_up {
            Self::unreachable(
                "the connection was closed",
                "check that the broker is running",
            )
        } else if state == "CONNECT" {
            Self::unreachable(
                reason,
                "check the address, and any firewall or VPN on the way",
            )
        } else {
            Self::unreachable(
                reason,
                "check that this is a broker's listener, and its security settings",
            )
        }
    }
}

/// A listener of another kind says nothing, but the moment at which it hangs up gives it away.
fn mismatch(state: &str, settings: &Settings) -> Option<Cause> {
    let set_protocol = |protocol| {
        format!("set security.protocol={protocol} with --command-config or -X, or use another port")
    };
    Some(match (state, &settings.tls, &settings.login) {
        ("SSL_HANDSHAKE", _, login) => Cause::refusal(
            "it hung up, as a listener that does not speak TLS does",
            set_protocol(if login.is_some() {
                "SASL_PLAINTEXT"
            } else {
                "PLAINTEXT"
            }),
        ),
        ("APIVERSION_QUERY", None, login) => Cause::refusal(
            "it hung up, as a listener that expects TLS does",
            set_protocol(if login.is_some() {
                "SASL_SSL"
            } else {
                "SSL or SASL_SSL"
            }),
        ),
        // With TLS 1.3 the verdict on a client comes after the handshake, and a reset can swallow it.
        ("APIVERSION_QUERY", Some(tls), _) => client_certificate(tls.client_certificate.as_ref()),
        ("UP", tls, None) => Cause::refusal(
            "it hung up, as a listener that expects SASL does",
            set_protocol(if tls.is_some() {
                "SASL_SSL and credentials"
            } else {
                "SASL_PLAINTEXT and credentials"
            }),
        ),
        _ => return None,
    })
}

fn tls_alert(reason: &str, settings: &Settings) -> Option<Cause> {
    let tls = settings.tls.as_ref()?;
    let alert: u8 = reason
        .split_once("SSL alert number ")?
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()?;
    // The numbers are those of RFC 8446, section 6.
    match alert {
        42..=46 | 48 | 116 => Some(client_certificate(tls.client_certificate.as_ref())),
        40 | 70 | 71 => Some(Cause::refusal(
            "it ended the TLS handshake",
            "check ssl.enabled.protocols and ssl.cipher.suites, and whether it needs a client certificate",
        )),
        _ => None,
    }
}

fn client_certificate(own: Option<&ClientCertificate>) -> Cause {
    match own.map(|own| &own.expired_on) {
        None => Cause::refusal(
            "it wants a client certificate",
            "set ssl.keystore.location to a store with your key",
        ),
        Some(Some(date)) => Cause::refusal(
            format!("your client certificate has expired (on {date})"),
            "have it renewed",
        ),
        Some(None) => Cause::refusal(
            "it rejected the client certificate",
            "check that the broker trusts its issuer, and that the key store holds the whole chain",
        ),
    }
}

fn rejected_login(reason: &str, settings: &Settings) -> Option<Cause> {
    let login = settings.login.as_ref()?;
    if let Some((_, offered)) = reason.split_once("broker's supported mechanisms: ") {
        return Some(match reason.contains("Unsupported SASL mechanism") {
            true => Cause::refusal(
                format!("it offers only {offered}"),
                "set sasl.mechanism to one of these",
            ),
            false => Cause::refusal(
                "this listener does not use SASL",
                format!(
                    "set security.protocol={}, or use another port",
                    if settings.tls.is_some() {
                        "SSL"
                    } else {
                        "PLAINTEXT"
                    }
                ),
            ),
        });
    }
    let said = reason
        .split_once("SASL authentication error: ")
        .map(|(_, said)| said);
    Some(match login {
        // The broker's words add nothing here, and a custom login handler's could hold the password.
        Login::Password {
            user,
            encoding_hint,
        } => said.map(|_| {
            let finding = format!("it rejected the user or password of {user:?}");
            Cause::refusal(
                finding,
                encoding_hint
                    .unwrap_or("check both, and that the user exists for this sasl.mechanism"),
            )
        })?,
        Login::Token(tokens) => Cause::refusal(
            format!("it rejected the token ({})", tokens.redact(said?)),
            "check its audience, scope and extensions, or the IAM policy",
        ),
        Login::Kerberos(_) => {
            let detail = reason
                .split_once("more information (")
                .map(|(_, detail)| detail.trim_end_matches(')'));
            Cause::refusal(
                format!("the Kerberos login failed ({})", detail.or(said)?),
                "check sasl.kerberos.service.name, the broker's host name and the clocks",
            )
        }
    })
}
