//! Translates trust, the client's identity and the other TLS settings.

use std::env;

use anyhow::{Result, bail};
use openssl::asn1::Asn1Time;
use openssl::x509::X509;

use super::jvm::JvmStores;
use super::native::NativeConfig;
use super::properties::Properties;
use super::setting::Setting;
use super::stores::{self, Identity, Password};

/// librdkafka cannot set a minimum TLS version. This suite needs a pre-shared key, which kcg never
/// has, so making it the only TLS 1.2 suite leaves only TLS 1.3 on offer.
const ONLY_TLS_1_3: &str = "PSK-AES256-GCM-SHA384";

/// The facts about the TLS settings that are needed to explain a failed handshake.
#[derive(Clone)]
pub struct Tls {
    pub verifies_certificates: bool,
    pub client_certificate: Option<ClientCertificate>,
    /// Whether `KAFKA_OPTS` names a key store, which the user may expect the brokers to see.
    pub has_jvm_key_store: bool,
}

#[derive(Clone)]
pub struct ClientCertificate {
    /// The date on which it expired, or `None` if it is still valid.
    pub expired_on: Option<String>,
}

pub fn translate(
    properties: &mut Properties,
    native: &mut NativeConfig,
    jvm: &JvmStores,
) -> Result<Tls> {
    for key in ["ssl.truststore.type", "ssl.keystore.type"] {
        if let Some(kind) = properties.take_text(&[key])?
            && !["JKS", "PKCS12", "P12", "PEM", "JCEKS"]
                .contains(&kind.value.to_uppercase().as_str())
        {
            return Err(kind.unsupported("use a JKS, PKCS12 or PEM file"));
        }
    }
    trust(properties, native, jvm)?;
    let client_certificate = match identity(properties)? {
        Some(identity) => Some(present(&identity, native)?),
        None => None,
    };
    host_name_check(properties, native)?;
    versions_and_ciphers(properties, native)?;

    let verifies_certificates = properties
        .take_bool(&["enable.ssl.certificate.verification"])?
        .unwrap_or(true);
    native.set(
        "enable.ssl.certificate.verification",
        verifies_certificates.to_string(),
    );
    if let Some(list) = properties.take_text(&["ssl.crl.location"])? {
        // OpenSSL would report a missing file as "BIO lib".
        list.read()?;
        native.set("ssl.crl.location", list.path().to_string_lossy());
    }
    native.copy(
        properties,
        &["ssl.curves.list", "ssl.sigalgs.list", "ssl.providers"],
    )?;
    // These choose among the JVM's implementations of the same checks, or concern only brokers.
    properties.discard(&[
        "ssl.keymanager.algorithm",
        "ssl.trustmanager.algorithm",
        "ssl.secure.random.implementation",
        "ssl.client.auth",
        "ssl.principal.mapping.rules",
    ]);
    Ok(Tls {
        verifies_certificates,
        client_certificate,
        has_jvm_key_store: jvm.has_key_store,
    })
}

fn trust(properties: &mut Properties, native: &mut NativeConfig, jvm: &JvmStores) -> Result<()> {
    const PASSWORD_KEY: &str = "ssl.truststore.password";
    let chosen = properties.choose(&[
        "ssl.truststore.certificates",
        "ssl.truststore.location",
        "ssl.ca.pem",
        "ssl.ca.location",
    ]);
    match chosen {
        None => default_trust(native, jvm)?,
        Some(key) => {
            let Some(store) = take_store(properties, key)? else {
                bail!("{key} is empty");
            };
            if key == "ssl.ca.location" && store.value == "probe" {
                native.set(key, "probe");
            } else if key == "ssl.ca.location" && store.path().is_dir() {
                native.set(key, store.path().to_string_lossy());
            } else {
                let certificates = trusted_certificates(&store, properties, PASSWORD_KEY)?;
                native.set("ssl.ca.pem", to_pem(&certificates)?);
            }
        }
    }
    properties.discard(&[PASSWORD_KEY]);
    Ok(())
}

fn default_trust(native: &mut NativeConfig, jvm: &JvmStores) -> Result<()> {
    let certificates = jvm.trusted_certificates()?;
    if !certificates.is_empty() {
        native.set("ssl.ca.pem", to_pem(&certificates)?);
        return Ok(());
    }
    // librdkafka's search for the system's certificates ignores these variables.
    let location = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .into_iter()
        .flat_map(env::var)
        .find(|path| !path.is_empty());
    native.set("ssl.ca.location", location.as_deref().unwrap_or("probe"));
    Ok(())
}

/// The certificates of the trust store that `store` names or holds.
pub fn trusted_certificates(
    store: &Setting,
    properties: &mut Properties,
    password_key: &str,
) -> Result<Vec<X509>> {
    let password = properties.take_secret(&[password_key])?;
    stores::open_trust_store(store, Password::new(password_key, &password))
}

fn identity(properties: &mut Properties) -> Result<Option<Identity>> {
    const STORE_PASSWORD: &str = "ssl.keystore.password";
    const KEY_PASSWORD: &str = "ssl.key.password";
    let key_source = take_chosen_store(
        properties,
        &[
            "ssl.keystore.key",
            "ssl.keystore.location",
            "ssl.key.pem",
            "ssl.key.location",
        ],
    )?;
    let chain_source = take_chosen_store(
        properties,
        &[
            "ssl.keystore.certificate.chain",
            "ssl.certificate.pem",
            "ssl.certificate.location",
        ],
    )?;
    let store_password = properties.take_secret(&[STORE_PASSWORD])?;
    let store_password = Password::new(STORE_PASSWORD, &store_password);
    let key_password = properties.take_secret(&[KEY_PASSWORD])?;
    let key_password = Password::new(KEY_PASSWORD, &key_password);

    let Some(key_source) = key_source else {
        return match chain_source {
            Some(chain) => Err(chain.error_with_hint(
                "the certificate has no key",
                "set ssl.keystore.key or ssl.key.location",
            )),
            None => Ok(None),
        };
    };
    let mut store = stores::open(&key_source, store_password, Some(key_password))?;
    // Java accepts a key store without a key, which is often the trust store named twice, and
    // then shows no certificate.
    let may_lack_a_key = key_source.key == "ssl.keystore.location" && chain_source.is_none();
    if store.key.is_none() && !may_lack_a_key {
        return Err(key_source.error("it holds no private key"));
    }
    if let Some(chain) = chain_source {
        let chain = stores::open(&chain, store_password, None)?;
        store.certificates.extend(chain.certificates);
    }
    store
        .into_identity()
        .map_err(|error| key_source.error(error))
}

/// Has librdkafka show this identity to the brokers.
fn present(identity: &Identity, native: &mut NativeConfig) -> Result<ClientCertificate> {
    let key = identity.key.private_key_to_pem_pkcs8()?;
    native.set("ssl.key.pem", String::from_utf8(key)?);
    native.set("ssl.certificate.pem", to_pem(&identity.chain)?);
    let not_after = identity.chain[0].not_after();
    let expired_on = if not_after < Asn1Time::days_from_now(0)? {
        Some(not_after.to_string())
    } else {
        None
    };
    Ok(ClientCertificate { expired_on })
}

fn take_chosen_store(properties: &mut Properties, keys: &[&str]) -> Result<Option<Setting>> {
    match properties.choose(keys) {
        Some(key) => take_store(properties, key),
        None => Ok(None),
    }
}

/// Takes a path as text, which messages may quote, and inline PEM as a secret.
pub fn take_store(properties: &mut Properties, key: &str) -> Result<Option<Setting>> {
    if stores::is_inline(key) {
        properties.take_secret(&[key])
    } else {
        properties.take_text(&[key])
    }
}

fn to_pem(certificates: &[X509]) -> Result<String> {
    let blocks = certificates
        .iter()
        .map(|certificate| certificate.to_pem())
        .collect::<Result<Vec<_>, _>>()?;
    Ok(String::from_utf8(blocks.concat())?)
}

fn host_name_check(properties: &mut Properties, native: &mut NativeConfig) -> Result<()> {
    const KEY: &str = "ssl.endpoint.identification.algorithm";
    let blank = properties.is_blank(KEY);
    let algorithm = match properties.take_text(&[KEY])? {
        None if blank => "none",
        None => "https",
        Some(given) => match given.value.to_lowercase().as_str() {
            "https" => "https",
            "none" | "" => "none",
            _ => {
                return Err(
                    given.unsupported("use https, or leave it empty to skip the host name check")
                );
            }
        },
    };
    native.set(KEY, algorithm);
    Ok(())
}

fn versions_and_ciphers(properties: &mut Properties, native: &mut NativeConfig) -> Result<()> {
    // ssl.protocol names the newest version to try. OpenSSL offers 1.2 and 1.3 whatever it says.
    properties.discard(&["ssl.protocol"]);
    let mut ciphers = properties
        .take_text(&["ssl.cipher.suites"])?
        .map(|list| openssl_ciphers(&list))
        .transpose()?;
    if let Some(versions) = properties.take_text(&["ssl.enabled.protocols"])? {
        let allows = |version| {
            versions
                .value
                .split(',')
                .any(|given| given.trim() == version)
        };
        match (allows("TLSv1.2"), allows("TLSv1.3")) {
            (true, _) => {}
            (false, true) => ciphers = Some(ONLY_TLS_1_3.to_owned()),
            (false, false) => return Err(versions.unsupported("allow TLSv1.2 or TLSv1.3")),
        }
    }
    if let Some(ciphers) = ciphers {
        native.set("ssl.cipher.suites", ciphers);
    }
    Ok(())
}

/// Translates Java's suite names into OpenSSL's cipher list, which applies only to TLS 1.2.
fn openssl_ciphers(list: &Setting) -> Result<String> {
    if !list.value.starts_with("TLS_") && !list.value.starts_with("SSL_") {
        return Ok(list.value.clone());
    }
    let names = list
        .value
        .split([',', ':'])
        .map(|name| openssl::ssl::cipher_name(name.trim()));
    let known: Vec<&str> = names.filter(|name| *name != "(NONE)").collect();
    if known.is_empty() {
        return Err(list.unsupported("name a suite that OpenSSL has"));
    }
    let tls_1_2: Vec<&str> = known
        .into_iter()
        .filter(|name| !name.starts_with("TLS_"))
        .collect();
    Ok(if tls_1_2.is_empty() {
        ONLY_TLS_1_3.to_owned()
    } else {
        tls_1_2.join(":")
    })
}
