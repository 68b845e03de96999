//! Reads certificates and keys from JKS, PKCS12, PEM and DER, told apart by content.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jks::{KeyStore, KeyStoreError, KeyStoreOptions};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::sha::Sha1;
use openssl::x509::{X509, X509VerifyResult};

use super::setting::Setting;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce; 4];

#[derive(Default)]
pub struct Store {
    pub certificates: Vec<X509>,
    pub key: Option<PKey<Private>>,
}

/// A client's private key, with its certificate and then that certificate's issuers.
pub struct Identity {
    pub key: PKey<Private>,
    pub chain: Vec<X509>,
}

impl Store {
    /// The key with its own certificate and that one's issuers, or `None` if there is no key.
    pub fn into_identity(self) -> Result<Option<Identity>> {
        let Some(key) = self.key else {
            return Ok(None);
        };
        let mut others = self.certificates;
        let own = others
            .iter()
            .position(|other| other.public_key().is_ok_and(|it| it.public_eq(&key)))
            .context("no certificate matches this private key; give its certificate chain too")?;
        // The store may also hold certificates that are not part of the chain.
        let mut chain = vec![others.remove(own)];
        while let Some(last) = chain.last()
            && !has_issued(last, last)
            && let Some(issuer) = others.iter().position(|other| has_issued(other, last))
        {
            chain.push(others.remove(issuer));
        }
        Ok(Some(Identity { key, chain }))
    }
}

fn has_issued(issuer: &X509, subject: &X509) -> bool {
    issuer.issued(subject) == X509VerifyResult::OK
}

/// A password that may be unset, and the key that sets it.
#[derive(Clone, Copy)]
pub struct Password<'a> {
    key: &'a str,
    value: Option<&'a str>,
}

impl<'a> Password<'a> {
    pub fn new(key: &'a str, setting: &'a Option<Setting>) -> Self {
        Self {
            key,
            value: setting.as_ref().map(|setting| setting.value.as_str()),
        }
    }

    fn text(&self) -> &str {
        self.value.unwrap_or_default()
    }

    /// JKS hashes a password as Java's characters, which are UTF-16.
    fn utf16(&self) -> Vec<u8> {
        let units = self.text().encode_utf16();
        units.flat_map(u16::to_be_bytes).collect()
    }

    fn or(self, other: Self) -> Self {
        if self.value.is_none() && other.value.is_some() {
            other
        } else {
            self
        }
    }

    fn rejected(&self, what: &str) -> anyhow::Error {
        match self.value {
            None => anyhow!("the {what} needs a password; set {}", self.key),
            Some(_) => anyhow!("wrong password for the {what}; check {}", self.key),
        }
    }
}

/// Whether the value of this key is PEM text rather than a path.
pub fn is_inline(key: &str) -> bool {
    [".pem", ".key", ".chain", ".certificates"]
        .iter()
        .any(|end| key.ends_with(end))
}

pub fn open_trust_store(store: &Setting, password: Password) -> Result<Vec<X509>> {
    let certificates = open(store, password, None)?.certificates;
    if certificates.is_empty() {
        return Err(store.error("it holds no certificate"));
    }
    Ok(certificates)
}

/// Opens the store that a setting names or holds. With no `key_password` it is read as a trust
/// store, and its private key stays locked.
pub fn open(store: &Setting, password: Password, key_password: Option<Password>) -> Result<Store> {
    if is_inline(&store.key) {
        return read(store.value.as_bytes(), password, key_password)
            .map_err(|error| store.error(error));
    }
    read(&store.read()?, password, key_password)
        .map_err(|error| store.error(error.context(store.path().display().to_string())))
}

fn read(bytes: &[u8], password: Password, key_password: Option<Password>) -> Result<Store> {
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
    // The jks crate widens each byte of a password to a character, which is wrong beyond
    // ISO-8859-1. For keys that can be switched off, but the store's digest must be checked here.
    let mut jks = KeyStore::with_options(KeyStoreOptions {
        password_bytes: <[u8]>::to_vec,
        ..KeyStoreOptions::default()
    });
    let mut unread = bytes;
    match jks.load(&mut unread, &[]) {
        Ok(()) | Err(KeyStoreError::InvalidDigest) => {}
        Err(_) => bail!("the JKS store is damaged or cut short"),
    }
    // Java skips the digest of a trust store for which no password is given.
    let is_checked = password.value.is_some() || key_password.is_some();
    if is_checked && !has_jks_digest(&bytes[..bytes.len() - unread.len()], password) {
        return Err(password.rejected("store"));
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
            let entry = jks.get_private_key_entry(alias, &key_password.or(password).utf16());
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

/// A JKS store ends in the SHA-1 of its password, a fixed phrase and its content.
fn has_jks_digest(store: &[u8], password: Password) -> bool {
    let Some((content, digest)) = store.split_last_chunk() else {
        return false;
    };
    let mut hasher = Sha1::new();
    hasher.update(&password.utf16());
    hasher.update(b"Mighty Aphrodite");
    hasher.update(content);
    hasher.finish() == *digest
}

fn read_pkcs12(archive: &Pkcs12, password: Password) -> Result<Store> {
    let parsed = archive.parse2(password.text()).map_err(|stack| {
        let wrong_password = stack
            .errors()
            .iter()
            .any(|error| error.reason() == Some("mac verify failure"));
        if wrong_password || password.value.is_none() {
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
        } else if label.ends_with("PRIVATE KEY")
            && let Some(password) = key_password
        {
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
    // OpenSSL insists on line breaks, so the block is written again from its words.
    let words: Vec<&str> = body.split_whitespace().collect();
    let (headers, base64) = match words.as_slice() {
        ["Proc-Type:", kind, "DEK-Info:", cipher, rest @ ..] => (
            format!("Proc-Type: {kind}\nDEK-Info: {cipher}\n\n"),
            rest.concat(),
        ),
        _ => (String::new(), words.concat()),
    };
    let is_encrypted = label.starts_with("ENCRYPTED") || !headers.is_empty();
    let mut pem = format!("-----BEGIN {label}-----\n{headers}").into_bytes();
    for line in base64.as_bytes().chunks(64) {
        pem.extend(line);
        pem.push(b'\n');
    }
    pem.extend(format!("-----END {label}-----\n").bytes());
    // Even an empty password is passed, or OpenSSL would prompt on the terminal.
    match PKey::private_key_from_pem_passphrase(&pem, password.text().as_bytes()) {
        Ok(key) => Ok(key),
        Err(_) if is_encrypted => Err(password.rejected("private key")),
        Err(_) => bail!("the PEM private key is damaged"),
    }
}
