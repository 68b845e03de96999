//! Certificates and key stores, made afresh for each run. Java's own keytool writes the Java stores.

use std::fs;
use std::path::Path;
use std::process::Command;

use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

/// Every secret in these tests contains "hunter2", so that any output can be searched for leaks.
pub const STORE_PASSWORD: &str = "store-hunter2";
pub const KEY_PASSWORD: &str = "key-hunter2";
/// The password of alice-unicode.jks, and of its key.
pub const UNICODE_PASSWORD: &str = "ß€密-hunter2";

const DAY: i64 = 86_400;

pub struct Identity {
    pub key: PKey<Private>,
    /// Its own certificate, then its issuers'.
    pub chain: Vec<X509>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Authority,
    Valid,
    Expired,
}

impl Identity {
    fn new(name: &str, kind: Kind, issuer: Option<&Identity>) -> Self {
        // Clients' keys are RSA, as most are; elliptic keys are much quicker to make.
        let key = if name == "alice" {
            PKey::from_rsa(Rsa::generate(2048).unwrap())
        } else {
            PKey::from_ec_key(
                EcKey::generate(&EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap()).unwrap(),
            )
        }
        .unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let mut serial = BigNum::new().unwrap();
        serial.rand(64, MsbOption::MAYBE_ZERO, false).unwrap();
        let day =
            |days| Asn1Time::from_unix(jiff::Timestamp::now().as_second() + days * DAY).unwrap();

        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder
            .set_serial_number(&serial.to_asn1_integer().unwrap())
            .unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder
            .set_issuer_name(issuer.map_or(&subject, |issuer| issuer.chain[0].subject_name()))
            .unwrap();
        builder.set_not_before(&day(-10)).unwrap();
        builder
            .set_not_after(&day(if kind == Kind::Expired { -2 } else { 10 }))
            .unwrap();
        builder.set_pubkey(&key).unwrap();
        let extension = match kind {
            Kind::Authority => BasicConstraints::new().critical().ca().build(),
            _ => SubjectAlternativeName::new()
                .dns(name)
                .build(&builder.x509v3_context(None, None)),
        };
        builder.append_extension(extension.unwrap()).unwrap();
        builder
            .sign(
                issuer.map_or(&key, |issuer| &issuer.key),
                MessageDigest::sha256(),
            )
            .unwrap();
        let issuers = issuer.into_iter().flat_map(|issuer| issuer.chain.clone());
        Self {
            key,
            chain: [builder.build()].into_iter().chain(issuers).collect(),
        }
    }

    fn chain_pem(&self) -> Vec<u8> {
        self.chain
            .iter()
            .flat_map(|certificate| certificate.to_pem().unwrap())
            .collect()
    }

    fn pkcs12(&self) -> Vec<u8> {
        let mut issuers = Stack::new().unwrap();
        for issuer in &self.chain[1..] {
            issuers.push(issuer.clone()).unwrap();
        }
        let mut builder = Pkcs12::builder();
        builder
            .name("own")
            .pkey(&self.key)
            .cert(&self.chain[0])
            .ca(issuers);
        builder.build2(STORE_PASSWORD).unwrap().to_der().unwrap()
    }
}

/// Fills `directory`, and returns an identity for a server on localhost.
pub fn generate(directory: &Path) -> Identity {
    let write = |name: &str, bytes: &[u8]| fs::write(directory.join(name), bytes).unwrap();
    let root = Identity::new("Test Root", Kind::Authority, None);
    let intermediate = Identity::new("Test Intermediate", Kind::Authority, Some(&root));
    let stranger = Identity::new("Other Root", Kind::Authority, None);
    let issue = |name, kind| Identity::new(name, kind, Some(&intermediate));

    write("ca.pem", &root.chain_pem());
    write("ca.der", &root.chain[0].to_der().unwrap());
    write("intermediate.pem", &intermediate.chain[0].to_pem().unwrap());
    write("other-ca.pem", &stranger.chain_pem());
    for (name, broker) in [
        ("broker", issue("localhost", Kind::Valid)),
        ("broker-expired", issue("localhost", Kind::Expired)),
        ("broker-elsewhere", issue("elsewhere.invalid", Kind::Valid)),
    ] {
        write(&format!("{name}.p12"), &broker.pkcs12());
        write(&format!("{name}.crt"), &broker.chain[0].to_pem().unwrap());
    }
    write("expired.p12", &issue("carol", Kind::Expired).pkcs12());
    write(
        "stranger.p12",
        &Identity::new("dave", Kind::Valid, Some(&stranger)).pkcs12(),
    );

    let alice = issue("alice", Kind::Valid);
    let (cipher, password) = (Cipher::aes_256_cbc(), KEY_PASSWORD.as_bytes());
    write("alice.p12", &alice.pkcs12());
    write("alice.crt", &alice.chain_pem());
    write("alice.key", &alice.key.private_key_to_pem_pkcs8().unwrap());
    // Java reads an encrypted PEM key only with PKCS#12's ciphers, which the library does not write.
    let encrypted = run(Command::new("openssl").current_dir(directory).args([
        "pkcs8",
        "-topk8",
        "-v1",
        "PBE-SHA1-3DES",
        "-in",
        "alice.key",
        "-passout",
        &format!("pass:{KEY_PASSWORD}"),
    ]));
    write("alice.pem", &[encrypted, alice.chain_pem()].concat());
    write(
        "alice-rsa.key",
        &alice
            .key
            .rsa()
            .unwrap()
            .private_key_to_pem_passphrase(cipher, password)
            .unwrap(),
    );

    // A file keeps the password clear of the locale, in which the JVM decodes its arguments.
    write("password.txt", UNICODE_PASSWORD.as_bytes());
    let unicode =
        "-storepass:file password.txt -destkeypass:file password.txt -J-Dfile.encoding=UTF-8";
    let usual = format!("-storepass {STORE_PASSWORD}");
    let trust = "-importcert -noprompt -file ca.pem";
    let copy = format!(
        "-importkeystore -srckeystore alice.p12 -srcstorepass {STORE_PASSWORD} -srcalias own"
    );
    let jobs = [
        format!("{trust} {usual} -storetype jks -keystore trust.jks"),
        format!("{trust} {usual} -storetype pkcs12 -keystore trust.p12"),
        format!(
            "{copy} {usual} -deststoretype jks -destkeystore alice.jks -destkeypass {KEY_PASSWORD}"
        ),
        format!("{copy} {unicode} -deststoretype jks -destkeystore alice-unicode.jks"),
        format!(
            "{copy} {usual} -deststoretype pkcs12 -destkeystore alice-rc2.jks -J-Dkeystore.pkcs12.legacy"
        ),
    ];
    std::thread::scope(|threads| {
        for job in &jobs {
            let mut keytool = Command::new("keytool");
            keytool.current_dir(directory).args(job.split(' '));
            threads.spawn(move || run(keytool.arg("-J-XX:TieredStopAtLevel=1")));
        }
    });
    let server = issue("localhost", Kind::Valid);
    write("localhost.crt", &server.chain[0].to_pem().unwrap());
    server
}

/// What a program that must succeed prints.
pub fn run(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {output:?}");
    output.stdout
}
