//! TLS and mutual TLS, with each kind of store.

use super::rig::pki::{KEY_PASSWORD, STORE_PASSWORD, UNICODE_PASSWORD};
use super::rig::{Client, content, path};

const TRUSTING: &str = "security.protocol=SSL\nssl.ca.location=ca.pem\n";

fn alice(more: &str) -> String {
    format!("{TRUSTING}ssl.key.location=alice.key\nssl.certificate.location=alice.crt\n{more}")
}

#[test]
fn jks_with_a_key_password_relative_paths_and_no_trust_password() {
    let settings = format!(
        "security.protocol=SSL
ssl.truststore.location=trust.jks
ssl.keystore.location=./alice.jks
ssl.keystore.password={STORE_PASSWORD}
ssl.key.password={KEY_PASSWORD}
ssl.protocol=TLSv1.2
ssl.enabled.protocols=TLSv1.2,TLSv1.1,TLSv1"
    );
    Client::of("MUTUAL", settings).logs_in().as_java_does();
}

#[test]
fn pkcs12_key_and_jks_trust_with_no_type_as_strimzi_writes_them() {
    let settings = format!(
        "security.protocol=SSL
ssl.truststore.location={}
ssl.truststore.password={STORE_PASSWORD}
ssl.keystore.location={}
ssl.keystore.password={STORE_PASSWORD}",
        path("trust.jks"),
        path("alice.p12")
    );
    Client::of("MUTUAL", settings).logs_in().as_java_does();
}

#[test]
fn legacy_pkcs12_named_jks() {
    let settings = format!(
        "security.protocol=SSL
ssl.truststore.location=trust.p12
ssl.truststore.password={STORE_PASSWORD}
ssl.keystore.type=JKS
ssl.keystore.location=alice-rc2.jks
ssl.keystore.password={STORE_PASSWORD}"
    );
    Client::of("MUTUAL", settings).logs_in().as_java_does();
}

#[test]
fn one_pem_file_with_an_encrypted_key() {
    let settings = format!(
        "security.protocol=SSL
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
ssl.keystore.type=PEM
ssl.keystore.location=alice.pem
ssl.key.password={KEY_PASSWORD}"
    );
    Client::of("MUTUAL", settings).logs_in().as_java_does();
}

#[test]
fn inline_pem_however_its_lines_are_joined() {
    let joined_by = |joint: &str| {
        let [trust, key, chain] = ["ca.pem", "alice.key", "alice.crt"]
            .map(|name| content(name).trim().replace('\n', joint));
        let settings = format!(
            "security.protocol=SSL
ssl.truststore.type=PEM
ssl.truststore.certificates={trust}
ssl.keystore.type=PEM
ssl.keystore.key={key}
ssl.keystore.certificate.chain={chain}"
        );
        Client::of("MUTUAL", settings)
    };
    joined_by("\\n").logs_in().as_java_does();
    for joint in [" ", " \\\n  ", "\\\n", "\\n\\\r\n"] {
        joined_by(joint).logs_in();
    }
    joined_by("\n").fails_with(&["ssl.truststore.certificates", "no END line"]);
}

#[test]
fn librdkafka_keys_with_a_traditional_encrypted_key_and_a_der_authority() {
    let more = format!(
        "ssl.ca.location=ca.der\nssl.key.location=alice-rsa.key\nssl.key.password={KEY_PASSWORD}"
    );
    Client::of("MUTUAL", alice(&more)).logs_in();
}

#[test]
fn a_jks_password_keeps_all_its_characters() {
    let escaped: String = UNICODE_PASSWORD
        .encode_utf16()
        .map(|unit| format!("\\u{unit:04x}"))
        .collect();
    let settings = format!(
        "security.protocol=SSL
ssl.truststore.location=trust.jks
ssl.keystore.location=alice-unicode.jks
ssl.keystore.password={escaped}"
    );
    Client::of("MUTUAL", &settings).logs_in().as_java_does();
    // U+00AC is the low byte of the euro sign.
    Client::of("MUTUAL", settings.replace("u20ac", "u00ac"))
        .fails_with(&["wrong password for the store"]);
}

#[test]
fn the_jvms_trust_store_is_used_for_brokers_but_its_key_store_is_not() {
    let options = format!(
        "-Xmx1g -Djavax.net.ssl.trustStore=trust.jks -Djavax.net.ssl.keyStore=alice.p12 \
         -Djavax.net.ssl.keyStorePassword={STORE_PASSWORD}"
    );
    let client =
        |listener| Client::of(listener, "security.protocol=SSL").env("KAFKA_OPTS", &options);
    client("TLS").connects();
    client("MUTUAL").fails_with(&["wants a client certificate", "javax.net.ssl.keyStore"]);
}

#[test]
fn the_brokers_own_certificate_can_be_the_one_trusted() {
    let trusting = |certificate: &str| {
        format!(
            "security.protocol=SSL
ssl.truststore.type=PEM
ssl.truststore.location={certificate}
ssl.keystore.location=alice.p12
ssl.keystore.password={STORE_PASSWORD}"
        )
    };
    Client::of("MUTUAL", trusting("broker.crt"))
        .logs_in()
        .as_java_does();
    // This certificate has the same name and the same issuer, but is not the broker's.
    Client::of("MUTUAL", trusting("localhost.crt")).fails_with(&["not trusted"]);
    Client::of("ELSEWHERE", trusting("broker-elsewhere.crt"))
        .fails_with(&["not for this host name"]);
    Client::of("EXPIRED", trusting("broker-expired.crt")).fails_with(&["has expired"]);
}

#[test]
fn stores_beside_the_file_are_found_from_any_directory() {
    let client = Client::of(
        "TLS",
        "security.protocol=SSL\nssl.truststore.location=keys/beside.pem",
    );
    client.write("keys/beside.pem", content("ca.pem"));
    client.connects();
}

#[test]
fn without_a_trust_store_ssl_cert_file_is_used() {
    Client::of("TLS", "security.protocol=ssl")
        .env("SSL_CERT_FILE", &path("ca.pem"))
        .connects();
}

#[test]
fn an_intermediate_authority_can_be_the_one_trusted() {
    let settings = alice("ssl.ca.location=intermediate.pem");
    Client::of("MUTUAL", &settings).logs_in();
    // The other checks still apply.
    Client::of("ELSEWHERE", &settings).fails_with(&["not for this host name"]);
    Client::of("EXPIRED", &settings).fails_with(&["has expired"]);
}

#[test]
fn an_empty_algorithm_skips_the_host_name_check_and_nothing_else() {
    let settings = format!("{TRUSTING}ssl.endpoint.identification.algorithm=\n");
    Client::of("ELSEWHERE", &settings).connects();
    Client::of("ELSEWHERE", settings + "ssl.ca.location=other-ca.pem").fails_with(&["not trusted"]);
}

#[test]
fn verification_can_be_turned_off() {
    Client::of(
        "EXPIRED",
        "security.protocol=SSL\nenable.ssl.certificate.verification=false",
    )
    .connects();
}

#[test]
fn asking_for_tls_1_3_alone_is_honoured() {
    for only in [
        "ssl.enabled.protocols=TLSv1.3",
        "ssl.cipher.suites=TLS_AES_256_GCM_SHA384,TLS_AES_128_GCM_SHA256",
    ] {
        Client::of("MUTUAL", alice(only)).logs_in();
        Client::of("OLDER", alice(only)).fails_with(&["ssl.enabled.protocols"]);
    }
}

#[test]
fn java_cipher_suite_names_are_honoured() {
    Client::of(
        "OLDER",
        alice("ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"),
    )
    .logs_in();
    // The broker's key is not RSA.
    Client::of(
        "OLDER",
        alice("ssl.cipher.suites=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"),
    )
    .fails_with(&["ssl.cipher.suites"]);
}
