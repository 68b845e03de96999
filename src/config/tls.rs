//! Translates trust, the client's identity and the other TLS settings.

use std::env;

use anyhow::Result;
use openssl::asn1::Asn1Time;
use openssl::x509::{X509, X509VerifyResult};

use super::Native;
use super::properties::Properties;
use super::setting::Setting;
use super::stores::{self, Password, Store};

/// librdkafka cannot set a least version. This suite needs a pre-shared key, which we never have,
/// so as the whole TLS 1.2 list it leaves only TLS 1.3 on offer.
const ONLY_TLS_1_3: &str = "PSK-AES256-GCM-SHA384";

/// What explains a failed handshake.
#[derive(Clone)]
pub struct Tls {
    pub verifies_certificates: bool,
    pub client_certificate: Option<ClientCertificate>,
}

#[derive(Clone)]
pub struct ClientCertificate {
    /// When it ran out, if it has.
    pub expired_on: Option<String>,
}

pub fn translate(properties: &mut Properties, native: &mut Native) -> Result<Tls> {
    for key in ["ssl.truststore.type", "ssl.keystore.type"] {
        if let Some(kind) = properties.text(&[key])?
            && !["JKS", "PKCS12", "P12", "PEM", "JCEKS"]
                .contains(&kind.value.to_uppercase().as_str())
        {
            return Err(kind.refusal("use a JKS, PKCS12 or PEM file"));
        }
    }
    trust(properties, native)?;
    let client_certificate = identity(properties, native)?;
    host_name_check(properties, native)?;
    versions_and_ciphers(properties, native)?;

    let verifies_certificates = properties
        .is_true(&["enable.ssl.certificate.verification"])?
        .unwrap_or(true);
    native.set(
        "enable.ssl.certificate.verification",
        verifies_certificates.to_string(),
    );
    if let Some(list) = properties.text(&["ssl.crl.location"])? {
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
    })
}

fn trust(properties: &mut Properties, native: &mut Native) -> Result<()> {
    let chosen = properties.choose(&[
        "ssl.truststore.certificates",
        "ssl.truststore.location",
        "ssl.ca.pem",
        "ssl.ca.location",
        "javax.net.ssl.trustStore",
    ]);
    match chosen {
        None => {
            // librdkafka's search for the system's certificates ignores these variables.
            let named = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
                .into_iter()
                .flat_map(env::var)
                .find(|path| !path.is_empty());
            native.set("ssl.ca.location", named.as_deref().unwrap_or("probe"));
        }
        Some(key) => {
            let password_key = match key {
                "javax.net.ssl.trustStore" => "javax.net.ssl.trustStorePassword",
                _ => "ssl.truststore.password",
            };
            let Some(store) = take_store(properties, key)? else {
                return Err(anyhow::anyhow!("{key} is empty"));
            };
            if key == "ssl.ca.location" && store.value == "probe" {
                native.set(key, "probe");
            } else if key == "ssl.ca.location" && store.path().is_dir() {
                native.set(key, store.path().to_string_lossy());
            } else {
                native.set(
                    "ssl.ca.pem",
                    to_pem(&trusted_certificates(&store, properties, password_key)?)?,
                );
            }
        }
    }
    properties.discard(&["ssl.truststore.password"]);
    Ok(())
}

/// The certificates of the trust store that `store` names or holds.
pub fn trusted_certificates(
    store: &Setting,
    properties: &mut Properties,
    password_key: &str,
) -> Result<Vec<X509>> {
    let password = properties.secret(&[password_key])?;
    let password = Password {
        key: password_key,
        setting: password.as_ref(),
    };
    let certificates = open(store, password, None)?.certificates;
    if certificates.is_empty() {
        return Err(store.error("it holds no certificate"));
    }
    Ok(certificates)
}

fn identity(properties: &mut Properties, native: &mut Native) -> Result<Option<ClientCertificate>> {
    let key_source = properties.choose(&[
        "ssl.keystore.key",
        "ssl.keystore.location",
        "ssl.key.pem",
        "ssl.key.location",
        "javax.net.ssl.keyStore",
    ]);
    let chain_source = properties.choose(&[
        "ssl.keystore.certificate.chain",
        "ssl.certificate.pem",
        "ssl.certificate.location",
    ]);
    let password_key = match key_source {
        Some("javax.net.ssl.keyStore") => "javax.net.ssl.keyStorePassword",
        _ => "ssl.keystore.password",
    };
    let store_password = properties.secret(&[password_key])?;
    let key_password = properties.secret(&["ssl.key.password"])?;
    let store_password = Password {
        key: password_key,
        setting: store_password.as_ref(),
    };
    let key_password = Password {
        key: "ssl.key.password",
        setting: key_password.as_ref(),
    };

    let chain_source = chain_source
        .map(|key| take_store(properties, key))
        .transpose()?
        .flatten();
    let Some(key_source) = key_source
        .map(|key| take_store(properties, key))
        .transpose()?
        .flatten()
    else {
        return match chain_source {
            Some(chain) => {
                Err(chain
                    .error("the certificate has no key; set ssl.keystore.key or ssl.key.location"))
            }
            None => Ok(None),
        };
    };
    let Store {
        mut certificates,
        key,
    } = open(&key_source, store_password, Some(key_password))?;
    let Some(key) = key else {
        // Java accepts a key store without a key, often the trust store again, and shows no certificate.
        return match key_source.key == "ssl.keystore.location" && chain_source.is_none() {
            true => Ok(None),
            false => Err(key_source.error("it holds no private key")),
        };
    };
    if let Some(chain) = chain_source {
        certificates.extend(open(&chain, store_password, None)?.certificates);
    }
    let own = certificates.iter().position(|certificate| {
        certificate
            .public_key()
            .is_ok_and(|public| public.public_eq(&key))
    });
    let own = certificates.remove(own.ok_or_else(|| {
        key_source.error("no certificate matches this private key; give its certificate chain too")
    })?);

    let expired = own.not_after() < Asn1Time::days_from_now(0)?;
    let expired_on = expired.then(|| own.not_after().to_string());
    native.set(
        "ssl.key.pem",
        String::from_utf8(key.private_key_to_pem_pkcs8()?)?,
    );
    native.set("ssl.certificate.pem", to_pem(&chain_of(own, certificates))?);
    Ok(Some(ClientCertificate { expired_on }))
}

/// `own` and its issuers in order. A store may also hold certificates that belong to no chain.
fn chain_of(own: X509, mut others: Vec<X509>) -> Vec<X509> {
    let mut chain = vec![own];
    while let Some(last) = chain
        .last()
        .filter(|last| last.issued(last) != X509VerifyResult::OK)
        && let Some(issuer) = others
            .iter()
            .position(|other| other.issued(last) == X509VerifyResult::OK)
    {
        chain.push(others.remove(issuer));
    }
    chain
}

fn is_inline(key: &str) -> bool {
    [".pem", ".key", ".chain", ".certificates"]
        .iter()
        .any(|end| key.ends_with(end))
}

/// Takes a path, which may be shown, or inline PEM, which may not.
pub fn take_store(properties: &mut Properties, key: &str) -> Result<Option<Setting>> {
    if is_inline(key) {
        properties.secret(&[key])
    } else {
        properties.text(&[key])
    }
}

fn open(store: &Setting, password: Password, key_password: Option<Password>) -> Result<Store> {
    if is_inline(&store.key) {
        return stores::read(store.value.as_bytes(), password, key_password)
            .map_err(|error| store.error(error));
    }
    stores::read(&store.read()?, password, key_password)
        .map_err(|error| store.error(error.context(store.path().display().to_string())))
}

fn to_pem(certificates: &[X509]) -> Result<String> {
    let blocks = certificates
        .iter()
        .map(|certificate| certificate.to_pem())
        .collect::<Result<Vec<_>, _>>()?;
    Ok(String::from_utf8(blocks.concat())?)
}

fn host_name_check(properties: &mut Properties, native: &mut Native) -> Result<()> {
    const KEY: &str = "ssl.endpoint.identification.algorithm";
    let blank = properties.is_blank(KEY);
    let algorithm = match properties.text(&[KEY])? {
        None if blank => "none",
        None => "https",
        Some(given) => match given.value.to_lowercase().as_str() {
            "https" => "https",
            "none" | "" => "none",
            _ => {
                return Err(
                    given.refusal("use https, or leave it empty to skip the host name check")
                );
            }
        },
    };
    native.set(KEY, algorithm);
    Ok(())
}

fn versions_and_ciphers(properties: &mut Properties, native: &mut Native) -> Result<()> {
    // This names the newest version to try. OpenSSL offers 1.2 and 1.3 whatever it says.
    properties.discard(&["ssl.protocol"]);
    let mut ciphers = properties
        .text(&["ssl.cipher.suites"])?
        .map(|list| openssl_ciphers(&list))
        .transpose()?;
    if let Some(versions) = properties.text(&["ssl.enabled.protocols"])? {
        let allows = |version| {
            versions
                .value
                .split(',')
                .any(|given| given.trim() == version)
        };
        match (allows("TLSv1.2"), allows("TLSv1.3")) {
            (true, _) => {}
            (false, true) => ciphers = Some(ONLY_TLS_1_3.to_owned()),
            (false, false) => return Err(versions.refusal("allow TLSv1.2 or TLSv1.3")),
        }
    }
    if let Some(ciphers) = ciphers {
        native.set("ssl.cipher.suites", ciphers);
    }
    Ok(())
}

/// Java's suite names as OpenSSL's list, which covers TLS 1.2 alone.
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
        return Err(list.refusal("name a suite that OpenSSL has"));
    }
    let older: Vec<&str> = known
        .into_iter()
        .filter(|name| !name.starts_with("TLS_"))
        .collect();
    Ok(if older.is_empty() {
        ONLY_TLS_1_3.to_owned()
    } else {
        older.join(":")
    })
}
