//! Each way of failing to connect is named, within two seconds.

use super::rig::pki::STORE_PASSWORD;
use super::rig::{Client, PASSWORD, kafka};

const TLS: &str = "security.protocol=SSL\nssl.ca.location=ca.pem\n";

fn sasl(protocol: &str, mechanism: &str, password: &str) -> String {
    format!(
        "{TLS}security.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.username=alice\nsasl.password={password}"
    )
}

#[test]
fn wrong_password() {
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        Client::of("SASLTLS", sasl("SASL_SSL", mechanism, "wrong-hunter2"))
            .fails_with(&["rejected the user or password", "\"alice\""]);
    }
}

#[test]
fn mechanism_not_offered() {
    Client::of("SASL", sasl("SASL_PLAINTEXT", "SCRAM-SHA-512", PASSWORD)).fails_with(&[
        "sasl.mechanism",
        "PLAIN",
        "OAUTHBEARER",
    ]);
}

#[test]
fn untrusted_certificate() {
    for trust in ["", "ssl.truststore.location=other-ca.pem"] {
        Client::of("TLS", format!("security.protocol=SSL\n{trust}")).fails_with(&[
            "not trusted",
            "Test Root",
            "ssl.truststore.location",
        ]);
    }
}

#[test]
fn expired_certificate() {
    Client::of("EXPIRED", TLS).fails_with(&["certificate has expired", "CN=localhost"]);
}

#[test]
fn wrong_host_name() {
    Client::of("ELSEWHERE", TLS).fails_with(&["not for this host name", "elsewhere.invalid"]);
    Client::at(
        &kafka().address("TLS").replace("localhost", "127.0.0.1"),
        TLS,
    )
    .fails_with(&["not for this host name", "localhost"]);
}

#[test]
fn missing_expired_or_unknown_client_certificate() {
    let showing = |store| {
        format!("{TLS}ssl.keystore.location={store}\nssl.keystore.password={STORE_PASSWORD}")
    };
    for listener in ["MUTUAL", "OLDER"] {
        Client::of(listener, TLS)
            .fails_with(&["wants a client certificate", "ssl.keystore.location"]);
        Client::of(listener, showing("trust.jks")).fails_with(&["wants a client certificate"]);
        Client::of(listener, showing("expired.p12"))
            .fails_with(&["client certificate has expired"]);
        Client::of(listener, showing("stranger.p12"))
            .fails_with(&["rejected the client certificate"]);
    }
}

#[test]
fn plaintext_against_a_secured_port() {
    Client::of("TLS", "").fails_with(&["expects TLS"]);
    Client::of("SASL", "").fails_with(&["expects SASL"]);
    Client::of("SASLTLS", TLS).fails_with(&["expects SASL"]);
    Client::of("SASLTLS", sasl("SASL_PLAINTEXT", "PLAIN", PASSWORD)).fails_with(&["expects TLS"]);
}

#[test]
fn security_against_a_plaintext_port() {
    Client::of("PLAIN", TLS).fails_with(&["does not speak TLS"]);
    Client::of("PLAIN", sasl("SASL_PLAINTEXT", "PLAIN", PASSWORD))
        .fails_with(&["does not use SASL"]);
    Client::of("TLS", sasl("SASL_SSL", "PLAIN", PASSWORD)).fails_with(&["does not use SASL"]);
}

#[test]
fn unreachable_advertised_address() {
    let settings = format!("{TLS}ssl.endpoint.identification.algorithm=");
    Client::of("ASTRAY", settings).fails_with(&["advertise", "127.0.0.1:"]);
}
