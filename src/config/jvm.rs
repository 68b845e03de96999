//! The JVM's own security options, which the Java tool's script takes from `KAFKA_OPTS`.

use std::env;

use anyhow::Result;
use openssl::x509::X509;

use super::properties::Properties;
use super::setting::{Setting, Source};
use super::stores::{self, Password};

const PREFIXES: [&str; 3] = ["java.security.", "javax.net.ssl.", "aws."];
const TRUST_STORE_PASSWORD: &str = "javax.net.ssl.trustStorePassword";

pub fn options() -> Vec<Setting> {
    let words = env::var("KAFKA_OPTS").unwrap_or_default();
    words
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("-D")?.split_once('='))
        .filter(|(key, _)| PREFIXES.iter().any(|prefix| key.starts_with(prefix)))
        .map(|(key, value)| Setting {
            key: key.to_owned(),
            value: value.to_owned(),
            source: Source::JvmOption,
            line: None,
        })
        .collect()
}

/// The stores that `-Djavax.net.ssl.*` names.
///
/// Kafka's client builds TLS contexts of its own, for brokers and for the token endpoint. Without a
/// trust store they fall back to the JVM's, but without a key store they show no certificate.
pub struct JvmStores {
    trust_store: Option<Setting>,
    trust_store_password: Option<Setting>,
    pub has_key_store: bool,
}

impl JvmStores {
    pub fn take(properties: &mut Properties) -> Result<Self> {
        let has_key_store = properties.take_text(&["javax.net.ssl.keyStore"])?.is_some();
        properties.discard(&["javax.net.ssl.keyStore"]);
        let trust_store = properties.take_text(&["javax.net.ssl.trustStore"])?;
        Ok(Self {
            // NONE is the JVM's word for a store that is not a file.
            trust_store: trust_store.filter(|store| store.value != "NONE"),
            trust_store_password: properties.take_secret(&[TRUST_STORE_PASSWORD])?,
            has_key_store,
        })
    }

    /// Returns no certificates if no trust store is named.
    pub fn trusted_certificates(&self) -> Result<Vec<X509>> {
        let Some(store) = &self.trust_store else {
            return Ok(Vec::new());
        };
        let password = Password::new(TRUST_STORE_PASSWORD, &self.trust_store_password);
        stores::open_trust_store(store, password)
    }
}
