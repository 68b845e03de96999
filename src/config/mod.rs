//! Turns flags, properties files, JAAS and key stores into client settings.

mod bootstrap;
mod flags;
mod jaas;
mod jvm;
mod msk;
mod oauth;
mod profiles;
mod properties;
mod properties_file;
mod providers;
mod sasl;
mod setting;
mod sources;
mod stores;
mod tls;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;

pub use flags::ConnectionFlags;
use jvm::JvmStores;
pub use profiles::profile_names;
use properties::Properties;
pub use sasl::{Kerberos, Login};
use sources::Sources;
pub use tls::Tls;

/// What a file may set besides security. The rest was written for producers and consumers.
const NETWORK_KEYS: [&str; 5] = [
    "client.id",
    "client.rack",
    "broker.address.family",
    "socket.keepalive.enable",
    "api.version.request.timeout.ms",
];

/// A key that starts so changes who kcg is or whom it trusts, and is never dropped in silence.
const SECURITY_PREFIXES: [&str; 11] = [
    "security.",
    "ssl.",
    "sasl.",
    "enable.ssl.",
    "enable.sasl.",
    "https.",
    "oauth.",
    "JAAS option ssl.",
    "JAAS option oauth.",
    "JAAS option aws",
    "JAAS option unsecuredLogin",
];

/// A mistake in how kcg was called.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// All that a client needs to reach one cluster. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// `host:port` each.
    pub bootstrap: Vec<String>,
    /// The profile that names this cluster.
    pub profile: Option<String>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
    native: Native,
    words: Vec<String>,
}

impl Settings {
    /// librdkafka's keys and their values, without `bootstrap.servers`.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.native
            .0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether connecting takes TLS or a login.
    pub fn is_secured(&self) -> bool {
        self.tls.is_some() || self.login.is_some()
    }

    /// The flags, unquoted, that take a suggested command to the same cluster. Never a secret.
    pub fn connection_words(&self) -> Vec<String> {
        self.words.clone()
    }
}

/// Settings in librdkafka's terms.
#[derive(Clone, Default)]
struct Native(BTreeMap<String, String>);

impl Native {
    fn set(&mut self, key: &str, value: impl Into<String>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// Takes keys that need no translation.
    fn copy(&mut self, properties: &mut Properties, keys: &[impl AsRef<str>]) -> Result<()> {
        for key in keys {
            if let Some(setting) = properties.text(&[key.as_ref()])? {
                self.0.insert(setting.key, setting.value);
            }
        }
        Ok(())
    }
}

/// Reads every file that the flags and the environment name. It makes no connection.
pub fn resolve(flags: &ConnectionFlags) -> Result<Settings> {
    let mut sources = Sources::gather(flags)?;
    let target = sources.target()?;
    let properties = &mut sources.properties;
    let mut native = Native::default();

    let jvm = JvmStores::take(properties)?;
    let protocol = security_protocol(properties)?;
    native.set("security.protocol", protocol);
    let tls = if protocol.ends_with("SSL") {
        Some(tls::translate(properties, &mut native, &jvm)?)
    } else {
        properties.discard(&["ssl.", "enable.ssl."]);
        None
    };
    let login = if protocol.starts_with("SASL") {
        Some(sasl::translate(
            properties,
            &mut native,
            &target.bootstrap,
            &jvm,
        )?)
    } else {
        properties.discard(&["sasl.", "enable.sasl.", "https.", "oauth."]);
        None
    };
    properties.discard(&["security.inter.broker.protocol"]);
    properties.refuse_remaining(&SECURITY_PREFIXES)?;

    native.copy(properties, &NETWORK_KEYS)?;
    // Java also knows the value "default", which librdkafka would reject.
    if let Some(lookup) = properties
        .text(&["client.dns.lookup"])?
        .filter(|lookup| lookup.value != "default")
    {
        native.set(&lookup.key, lookup.value.to_lowercase());
    }
    // Any other -X key is librdkafka's to accept or reject.
    let remaining = properties.remaining_flags();
    native.copy(properties, &remaining)?;

    let words = sources.words(&target)?;
    Ok(Settings {
        bootstrap: target.bootstrap,
        profile: target.profile,
        tls,
        login,
        native,
        words,
    })
}

fn security_protocol(properties: &mut Properties) -> Result<&'static str> {
    const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
    if let Some(given) = properties.text(&["security.protocol"])? {
        let known = PROTOCOLS
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(&given.value));
        return known
            .ok_or_else(|| given.unsupported(&format!("use one of {}", PROTOCOLS.join(", "))));
    }
    // Java would drop these and connect in the clear, as nobody.
    let needing_a_protocol = [
        "sasl.jaas.config",
        "sasl.mechanism",
        "sasl.mechanisms",
        "sasl.username",
        "ssl.truststore.location",
        "ssl.truststore.certificates",
        "ssl.keystore.location",
        "ssl.keystore.key",
        "ssl.ca.location",
        "ssl.ca.pem",
        "ssl.key.location",
        "ssl.key.pem",
    ];
    match needing_a_protocol
        .iter()
        .find_map(|key| properties.peek(key))
    {
        Some(unused) => Err(unused.error(format_args!(
            "it has no effect while security.protocol is unset; set that to one of {}",
            PROTOCOLS.join(", ")
        ))),
        None => Ok("PLAINTEXT"),
    }
}
