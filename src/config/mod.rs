//! Turns flags, properties files, JAAS and key stores into client settings.

mod bootstrap;
mod flags;
mod jaas;
mod jvm;
mod msk;
mod native;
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

use anyhow::Result;
use strum::{EnumString, IntoStaticStr, VariantNames};

pub use flags::ConnectionFlags;
use jvm::JvmStores;
use native::NativeConfig;
pub use profiles::profile_names;
use properties::Properties;
pub use sasl::{Kerberos, Login};
use sources::Sources;
pub use tls::Tls;

/// The keys that a file may set besides security. Its other keys are meant for producers and
/// consumers, and are ignored.
const NETWORK_KEYS: [&str; 5] = [
    "client.id",
    "client.rack",
    "broker.address.family",
    "socket.keepalive.enable",
    "api.version.request.timeout.ms",
];

/// A key with one of these prefixes changes who kcg logs in as or whom it trusts, so one that is
/// not understood is an error.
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

/// A value of `security.protocol`.
#[derive(Clone, Copy, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
enum SecurityProtocol {
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

impl SecurityProtocol {
    fn uses_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    fn uses_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

/// Everything that a client needs to reach one cluster. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// Each address is `host:port`.
    pub bootstrap: Vec<String>,
    /// The profile that names this cluster.
    pub profile: Option<String>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
    native: NativeConfig,
    words: Vec<String>,
}

impl Settings {
    /// librdkafka's keys and their values, without `bootstrap.servers`.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.native.iter()
    }

    /// The unquoted flags that take a suggested command to the same cluster. Secrets are redacted.
    pub fn connection_words(&self) -> Vec<String> {
        self.words.clone()
    }
}

/// Reads every file that the flags and the environment name. It makes no connection.
pub fn resolve(flags: &ConnectionFlags) -> Result<Settings> {
    let mut sources = Sources::gather(flags)?;
    let target = sources.target()?;
    let properties = &mut sources.properties;
    let mut native = NativeConfig::default();

    let jvm = JvmStores::take(properties)?;
    let protocol = security_protocol(properties)?;
    native.set("security.protocol", <&str>::from(protocol));
    let tls = if protocol.uses_tls() {
        Some(tls::translate(properties, &mut native, &jvm)?)
    } else {
        properties.discard(&["ssl.", "enable.ssl."]);
        None
    };
    let login = if protocol.uses_sasl() {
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
    if let Some(lookup) = properties.take_text(&["client.dns.lookup"])?
        && lookup.value != "default"
    {
        native.set(&lookup.key, lookup.value.to_lowercase());
    }
    // Any other -X key is librdkafka's to accept or reject.
    let remaining = properties.remaining_flags();
    native.copy(properties, &remaining)?;

    let words = sources.connection_words(&target)?;
    Ok(Settings {
        bootstrap: target.bootstrap,
        profile: target.profile,
        tls,
        login,
        native,
        words,
    })
}

fn security_protocol(properties: &mut Properties) -> Result<SecurityProtocol> {
    let protocols = SecurityProtocol::VARIANTS.join(", ");
    if let Some(given) = properties.take_text(&["security.protocol"])? {
        return given
            .value
            .parse()
            .map_err(|_| given.unsupported(&format!("use one of {protocols}")));
    }
    // Java would ignore these keys, and connect in the clear without logging in.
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
    for key in needing_a_protocol {
        if let Some(unused) = properties.peek(key) {
            return Err(unused.error_with_hint(
                "it has no effect while security.protocol is unset",
                &format!("set that to one of {protocols}"),
            ));
        }
    }
    Ok(SecurityProtocol::Plaintext)
}
