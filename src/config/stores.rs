//! Reads certificates and keys from JKS, PKCS12, PEM and DER, told apart by content.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jks::{KeyStore, KeyStoreError};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

use super::setting::Setting;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];

#[derive(Default)]
pub struct Store {
    pub certificates: Vec<X509>,
    pub key: Option<PKey<Private>>,
}

/// A password that may be unset, and the key that sets it.
#[derive(Clone, Copy)]
pub struct Password<'a> {
    pub key: &'a str,
    pub setting: Option<&'a Setting>,
}

impl Password<'_> {
    fn text(&self) -> &str {
        self.setting.map_or("", |setting| &setting.value)
    }

    /// The JKS reader widens each byte to one of Java's characters.
    fn latin1(&self) -> Vec<u8> {
        self.text().chars().map(|c| c as u8).collect()
    }

    fn or(self, other: Self) -> Self {
        if self.setting.is_none() && other.setting.is_some() {
            other
        } else {
            self
        }
    }

    fn rejected(&self, what: &str) -> anyhow::Error {
        match self.setting {
            None => anyhow!("the {what} needs a password; set {}", self.key),
            Some(setting) => {
                let hint = setting.encoding_hint().map(|hint| format!("; {hint}"));
                anyhow!(
                    "wrong password for the {what}; check {}{}",
                    self.key,
                    hint.unwrap_or_default()
                )
            }
        }
    }
}

/// Reads a store. Its private key is left locked unless `key_password` is given, set or not.
pub fn read(bytes: &[u8], password: Password, key_password: Option<Password>) -> Result<Store> {
    // RC2 stores and DES keys need this provider for as long as they are being read.
    let _legacy = Provider::try_load(None, "legacy", true).ok();
    if bytes.starts_with(&JKS_MAGIC) {
        read_jks(bytes, password, key_password)
    } else if bytes.starts_with(&JCEKS_MAGIC) {
        bail!(
            "kcg cannot read JCEKS; convert it with keytool -importkeystore -deststoretype pkcs12"
        )
    } else if let Ok(archive) = Pkcs12::from_der(bytes) {
        read_pkcs12(&archive, password.or(key_password.unwrap_or(password)))
    } else if let Ok(certificate) = X509::from_der(bytes) {
        Ok(Store {
            certificates: vec![certificate],
            key: None,
        })
    } else {
        read_pem(
            &encoding_rs::UTF_8.decode(bytes).0,
            key_password.map(|key| key.or(password)),
        )
    }
}

fn read_jks(bytes: &[u8], password: Password, key_password: Option<Password>) -> Result<Store> {
    let mut jks = KeyStore::new();
    match jks.load(bytes, &password.latin1()) {
        Ok(()) => {}
        // The password only guards a checksum, which Java too skips for a trust store without one.
        Err(KeyStoreError::InvalidDigest)
            if password.setting.is_none() && key_password.is_none() => {}
        Err(KeyStoreError::InvalidDigest) => return Err(password.rejected("store")),
        Err(_) => bail!("the JKS store is damaged or cut short"),
    }
    let mut aliases = jks.aliases();
    aliases.sort();
    let (keys, trusted): (Vec<_>, Vec<_>) = aliases
        .iter()
        .partition(|alias| jks.is_private_key_entry(alias));

    let mut entries = Vec::new();
    let mut key = None;
    match (key_password, keys.as_slice()) {
        (None, _) => {
            for alias in trusted {
                entries.push(jks.get_trusted_certificate_entry(alias)?.certificate);
            }
            // Java trusts a key's own certificate, but not the rest of its chain.
            for alias in keys {
                entries.extend(
                    jks.get_private_key_entry_certificate_chain(alias)?
                        .into_iter()
                        .take(1),
                );
            }
        }
        (Some(_), []) => {}
        (Some(key_password), [alias]) => {
            let entry = jks.get_private_key_entry(alias, &key_password.or(password).latin1());
            let entry = entry.map_err(|_| key_password.rejected("private key"))?;
            key = Some(
                PKey::private_key_from_pkcs8(&entry.private_key)
                    .context("the private key is unreadable")?,
            );
            entries = entry.certificate_chain;
        }
        (Some(_), _) => {
            bail!(
                "the store has several keys, {keys:?}; copy one out with keytool -importkeystore -srcalias"
            )
        }
    }
    let certificates = entries.iter().map(|entry| X509::from_der(&entry.content));
    let certificates = certificates
        .collect::<Result<_, _>>()
        .context("a certificate is unreadable")?;
    Ok(Store { certificates, key })
}

fn read_pkcs12(archive: &Pkcs12, password: Password) -> Result<Store> {
    let parsed = archive.parse2(password.text()).map_err(|stack| {
        let wrong_password = stack
            .errors()
            .iter()
            .any(|error| error.reason() == Some("mac verify failure"));
        if wrong_password || password.setting.is_none() {
            password.rejected("store")
        } else {
            anyhow!(
                "the PKCS12 store cannot be decrypted; if its key has a password of its own, give \
                 key and store the same one"
            )
        }
    })?;
    let certificates = parsed
        .cert
        .into_iter()
        .chain(parsed.ca.into_iter().flatten())
        .collect();
    Ok(Store {
        certificates,
        key: parsed.pkey,
    })
}

/// Accepts blocks whose lines were joined by spaces, by a literal `\n` or by nothing.
fn read_pem(text: &str, key_password: Option<Password>) -> Result<Store> {
    let text = text.replace("\\n", "\n");
    ensure!(
        text.contains("-----BEGIN "),
        "this is not JKS, PKCS12 or PEM"
    );
    let mut store = Store::default();
    for block in text.split("-----BEGIN ").skip(1) {
        let parts = block
            .split_once("-----")
            .and_then(|(label, rest)| Some((label, rest.split_once("-----END ")?.0)));
        let (label, body) = parts.context(
            "a PEM block has no END line; each line but the last needs a backslash when inline",
        )?;
        if label.ends_with("CERTIFICATE") {
            let der = BASE64_STANDARD
                .decode(body.split_whitespace().collect::<String>())
                .ok();
            let certificate = der.and_then(|der| X509::from_der(&der).ok());
            store
                .certificates
                .push(certificate.context("a PEM certificate is damaged")?);
        } else if let Some(password) = key_password.filter(|_| label.ends_with("PRIVATE KEY")) {
            ensure!(
                store.key.is_none(),
                "there are several private keys; keep one"
            );
            store.key = Some(read_pem_key(label, body, password)?);
        }
    }
    Ok(store)
}

fn read_pem_key(label: &str, body: &str, password: Password) -> Result<PKey<Private>> {
    let words: Vec<&str> = body.split_whitespace().collect();
    let (headers, base64) = match words.as_slice() {
        ["Proc-Type:", kind, "DEK-Info:", cipher, rest @ ..] => (
            format!("Proc-Type: {kind}\nDEK-Info: {cipher}\n\n"),
            rest.concat(),
        ),
        _ => (String::new(), words.concat()),
    };
    let mut pem = format!("-----BEGIN {label}-----\n{headers}").into_bytes();
    for line in base64.as_bytes().chunks(64) {
        pem.extend(line);
        pem.push(b'\n');
    }
    pem.extend(format!("-----END {label}-----\n").bytes());
    // Even an empty password is passed, or OpenSSL would prompt on the terminal.
    PKey::private_key_from_pem_passphrase(&pem, password.text().as_bytes()).map_err(|_| match label
        .starts_with("ENCRYPTED")
        || !headers.is_empty()
    {
        true => password.rejected("private key"),
        false => anyhow!("the PEM private key is damaged"),
    })
}
