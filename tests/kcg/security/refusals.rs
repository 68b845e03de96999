//! Settings that are refused before any connection, by name and without their secrets.

use super::rig::pki::STORE_PASSWORD;
use super::rig::{Client, OAUTH_MODULE, PLAIN_MODULE, SCRAM_MODULE, content, path};

const TLS: &str = "security.protocol=SSL\n";
const PLAIN: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n";

#[track_caller]
fn refused(settings: String, phrases: &[&str]) {
    Client::offline(settings).fails_with(phrases);
}

#[test]
fn wrong_store_passwords() {
    for store in ["trust.jks", "trust.p12"] {
        let settings =
            format!("{TLS}ssl.truststore.location={store}\nssl.truststore.password=hunter2");
        refused(
            settings,
            &[
                store,
                "wrong password for the store",
                "ssl.truststore.password",
            ],
        );
    }
    for store in ["alice.jks", "alice.p12", "alice-rc2.jks"] {
        let settings = format!("{TLS}ssl.keystore.location={store}\n");
        refused(
            settings.clone(),
            &["needs a password", "ssl.keystore.password"],
        );
        refused(
            settings + "ssl.keystore.password=hunter2",
            &["wrong password for the store", "ssl.keystore.password"],
        );
    }
    for store in ["alice.jks", "alice.pem"] {
        let settings =
            format!("{TLS}ssl.keystore.location={store}\nssl.keystore.password={STORE_PASSWORD}\n");
        refused(
            settings + "ssl.key.password=hunter2",
            &["wrong password for the private key", "ssl.key.password"],
        );
    }
    refused(
        format!("{TLS}ssl.truststore.location=trust.p12"),
        &["needs a password"],
    );
}

#[test]
fn unusable_stores() {
    let holder = Client::bare();
    let cut = holder.write("cut.jks", &std::fs::read(path("trust.jks")).unwrap()[..200]);
    let jceks = holder.write("old.jks", [0xce; 8]);
    let empty = holder.write("empty.jks", "");
    for (store, cause) in [
        (cut.as_str(), "damaged"),
        (&jceks, "JCEKS"),
        (&empty, "not JKS, PKCS12 or PEM"),
        ("alice.key", "no certificate"),
        ("absent.jks", "cannot read absent.jks"),
    ] {
        refused(
            format!("{TLS}ssl.truststore.location={store}"),
            &["line 2: ssl.truststore.location", cause],
        );
    }
    refused(
        format!("{TLS}ssl.key.location=alice.key\nssl.certificate.location=ca.pem"),
        &["no certificate matches"],
    );
    refused(
        format!("{TLS}ssl.certificate.location=alice.crt"),
        &["has no key"],
    );
}

#[test]
fn security_settings_that_cannot_be_honoured() {
    let login =
        format!("{PLAIN}security.protocol=SASL_SSL\nsasl.username=alice\nsasl.password=hunter2\n");
    for (line, named) in [
        (
            "ssl.engine.factory.class=com.example.Vault",
            "ssl.engine.factory.class",
        ),
        ("ssl.provider=BCJSSE", "ssl.provider"),
        ("ssl.keystore.type=PKCS11", "PKCS11"),
        ("ssl.enabled.protocols=TLSv1.1", "ssl.enabled.protocols"),
        (
            "ssl.endpoint.identification.algorithm=false",
            "ssl.endpoint.identification.algorithm",
        ),
        ("ssl.truststore.locaton=trust.jks", "ssl.truststore.locaton"),
        ("security.providers=com.example.Fips", "security.providers"),
        ("security.protocol=TLS", "\"TLS\""),
        ("sasl.mechanism=DIGEST-MD5", "DIGEST-MD5"),
        ("sasl.login.class=com.example.Login", "sasl.login.class"),
        (
            "sasl.client.callback.handler.class=com.example.Handler",
            "sasl.client.callback.handler.class",
        ),
        (
            "sasl.jaas.config=com.example.LdapLoginModule required;",
            "LdapLoginModule",
        ),
        (
            &format!("sasl.jaas.config={SCRAM_MODULE} tokenauth=true;"),
            "delegation token",
        ),
        (
            &format!("sasl.jaas.config={PLAIN_MODULE} password=other-hunter2;"),
            "differs from",
        ),
    ] {
        refused(format!("{login}{line}"), &[named]);
    }
    let oauth = "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1/\n";
    for (line, named) in [
        (
            "sasl.login.callback.handler.class=com.example.Handler",
            "com.example.Handler",
        ),
        (
            "sasl.oauthbearer.assertion.private.key.file=key.pem",
            "sasl.oauthbearer.assertion.private.key.file",
        ),
        (
            &format!("sasl.jaas.config={OAUTH_MODULE} oauth.refresh.token=hunter2;"),
            "oauth.refresh.token",
        ),
    ] {
        refused(format!("{oauth}{line}"), &[named]);
    }
}

#[test]
fn credentials_without_a_protocol_are_not_dropped() {
    refused(
        "sasl.username=alice\nsasl.password=hunter2".into(),
        &["sasl.username", "security.protocol is unset"],
    );
}

#[test]
fn malformed_lines_are_located_but_not_quoted() {
    let key = content("alice.key").replace('\n', " ");
    for (lines, cause) in [
        (
            format!(r#"sasl.jaas.config={PLAIN_MODULE} username="alice password="hunter2";"#),
            "line 3: sasl.jaas.config",
        ),
        (
            format!(r#"sasl.jaas.config={PLAIN_MODULE} username="a" password="x"hunter2";"#),
            "option 3",
        ),
        (
            format!(r#"sasl.jaas.config={PLAIN_MODULE} username="a" password="hunter2"#),
            "quote is not closed",
        ),
        (
            format!("sasl.jaas.config={PLAIN_MODULE}\n username=\"a\"\n password=\"hunter2\";"),
            "backslash",
        ),
        (
            format!(r#"sasl.jaas.config={PLAIN_MODULE} username="${{env:A" password="hunter2}}";"#),
            "not closed",
        ),
        ("sasl.jaas.config=hunter2".into(), "login module"),
        ("sasl.password=hunter2\\u12".into(), "line 3"),
        (
            "sasl.username=a\nsasl.password=${env:UNSET:-hunter2}".into(),
            "no default",
        ),
        (
            "sasl.mechanism=PLAIN\\\nsasl.password=hunter2".into(),
            "runs on into a secret",
        ),
        (
            "sasl.username=alice sasl.password: hunter2".into(),
            "runs on into a secret",
        ),
        (
            format!("{TLS}ssl.keystore.passwordhunter2=="),
            "ssl.keystore.password…",
        ),
        (
            format!("{TLS}ssl.keystore.location=alice.p12\\\nssl.keystore.password=hunter2"),
            "runs on into a secret",
        ),
        (
            format!("{TLS}ssl.keystore.location={key}"),
            "ssl.keystore.location",
        ),
        (
            format!("{TLS}ssl.keystore.key={}", key.replacen("MII", "MII!", 1)),
            "damaged",
        ),
    ] {
        refused(format!("{PLAIN}{lines}"), &[cause]);
    }
}

#[test]
fn malformed_flags_are_usage_errors_and_not_quoted() {
    for (word, cause) in [
        ("hunter2", "KEY=VALUE"),
        ("sasl.password:hunter2=", "KEY=VALUE"),
        ("pasword=hunter2", "pasword"),
        ("socket.timeout.ms=hunter2", "socket.timeout.ms"),
    ] {
        Client::offline("")
            .flags(&["-X", word])
            .exits_with(2, &[cause]);
    }
}

#[test]
fn provider_failures() {
    let holder = Client::bare();
    let file = holder.write("secrets.properties", "other=hunter2\nblank=");
    for (lines, cause) in [
        ("${env:UNSET}".to_owned(), "UNSET is not set"),
        (
            format!("${{file:{file}:blank}}"),
            "sasl.password: the value that it refers to is empty",
        ),
        (
            format!("${{file:{file}:password}}"),
            "has no key \"password\"",
        ),
        (
            format!("${{file:{file}:other}}\nconfig.providers.file.param.allowed.paths=/usr"),
            "does not allow",
        ),
        (
            "${env:HOME}\nconfig.providers.env.param.allowlist.pattern=KAFKA_.*".into(),
            "does not allow HOME",
        ),
        (
            "${vault:a:b}\nconfig.providers.vault.class=com.example.Vault".into(),
            "config.providers.vault.class",
        ),
    ] {
        refused(
            format!("{PLAIN}sasl.username=alice\nsasl.password={lines}"),
            &[cause],
        );
    }
}

#[test]
fn files_over_one_mebibyte_or_not_text() {
    let large = "#".repeat((1 << 20) + 1);
    refused(large.clone(), &["over 1 MiB"]);
    let holder = Client::bare();
    refused(
        format!(
            "{TLS}ssl.truststore.location={}",
            holder.write("large.jks", large)
        ),
        &["over 1 MiB"],
    );
    Client::offline(std::fs::read(path("alice.jks")).unwrap()).fails_with(&["binary"]);
    let utf16: Vec<u8> = format!("\u{feff}{TLS}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    Client::offline(utf16).fails_with(&["UTF-16", "save it as"]);
}

#[cfg(not(feature = "kerberos"))]
#[test]
fn a_build_without_kerberos_names_the_feature() {
    refused(
        "security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI".into(),
        &["--features kerberos"],
    );
}
