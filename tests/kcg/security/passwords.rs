//! PLAIN and SCRAM, in the forms that vendors and people write them.

use super::rig::pki::STORE_PASSWORD;
use super::rig::{Client, PASSWORD, PLAIN_MODULE, SCRAM_MODULE, kafka, path};

fn plain(credentials: &str) -> String {
    format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={PLAIN_MODULE} {credentials};\n"
    )
}

fn scram(bits: u16, trust_store: &str) -> String {
    format!(
        r#"security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-{bits}
sasl.jaas.config={SCRAM_MODULE} \
    username="alice" \
    password="{PASSWORD}";
ssl.truststore.location={trust_store}
ssl.truststore.password={STORE_PASSWORD}
"#
    )
}

#[test]
fn confluent_cloud_with_unrelated_keys() {
    let settings = format!(
        "bootstrap.servers=SASL_SSL://{}
security.protocol=SASL_SSL
sasl.jaas.config={PLAIN_MODULE} username='alice' password='{PASSWORD}';
sasl.mechanism=PLAIN
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all
key.serializer=org.apache.kafka.common.serialization.StringSerializer
schema.registry.url=https://{{{{ SR_ENDPOINT }}}}
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=${{env:UNSET}}:hunter2",
        kafka().address("SASLTLS")
    );
    let client = Client::bare().env("SSL_CERT_FILE", &path("ca.pem"));
    let file = client.write("cloud.properties", settings);
    client.flags(&["--command-config", &file]).logs_in();
}

#[test]
fn plain_in_jaas() {
    Client::of(
        "SASL",
        plain(&format!(r#"username="alice" password="{PASSWORD}""#)),
    )
    .logs_in()
    .as_java_does();
}

#[test]
fn scram_with_a_private_authority() {
    Client::of("SASLTLS", scram(256, "trust.jks"))
        .logs_in()
        .as_java_does();
    Client::of("SASLTLS", scram(512, "trust.p12"))
        .logs_in()
        .as_java_does();
}

#[test]
fn librdkafka_keys_alone_or_beside_jaas() {
    let common =
        "security.protocol=sasl_ssl\nsasl.mechanisms=scram-sha-512\nssl.ca.location=ca.pem";
    Client::of(
        "SASLTLS",
        format!("{common}\nsasl.username=alice\nsasl.password={PASSWORD}"),
    )
    .logs_in();
    let unterminated =
        format!("sasl.jaas.config={SCRAM_MODULE} username=alice password={PASSWORD}");
    Client::of("SASLTLS", format!("{common}\n{unterminated}")).logs_in();
}

#[test]
fn event_hubs_dollars_are_literal_and_the_group_id_is_unused() {
    let credentials = r#"username="$ConnectionString" password="Endpoint=sb://a/;Key=$hunter2=""#;
    let client = Client::of(
        "SASL",
        plain(credentials) + "group.id=$Default\nrequest.timeout.ms=60000",
    );
    client.logs_in();
    // librdkafka logs the settings that it was given, group.id among them.
    let log = client
        .run(&["-X", "debug=conf", "describe", "open"])
        .exits(0)
        .says("sasl.username = ");
    assert!(!log.stderr.contains("$Default"), "{log:#?}");
    assert!(!kafka().has_group("$Default"));
}

#[test]
fn a_jaas_file_named_in_kafka_opts() {
    let client = Client::of(
        "SASL",
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN",
    );
    let sections = format!(
        "Client {{ {PLAIN_MODULE} username=\"bob\" password=\"bob-hunter2\"; }};\r\n\
         KafkaClient {{\r\n  // 生产\r\n  {PLAIN_MODULE}\r\n  username=\"alice\"\r\n  password=\"{PASSWORD}\";\r\n}};\r\n"
    );
    let option = format!(
        "-Djava.security.auth.login.config={}",
        client.write("jaas.conf", sections)
    );
    client.env("KAFKA_OPTS", &option).logs_in().as_java_does();
}

#[test]
fn providers_fill_in_values_even_inside_jaas() {
    let secrets = Client::bare();
    let file = secrets.write("secrets.properties", "password=wrong\nuser=alice");
    let directory = secrets
        .write("mounted/protocol", "SASL_PLAINTEXT\n")
        .replace("/protocol", "");
    let references = plain(&format!(
        r#"username="${{file:{file}:user}}" password="${{vars:KAFKA_PASSWORD}}""#
    ));
    let settings = format!(
        "{references}security.protocol=${{dir:{directory}:protocol}}
config.providers=file,dir,vars
config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
config.providers.dir.param.allowed.paths={directory}
config.providers.vars.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
config.providers.vars.param.allowlist.pattern=KAFKA_.*"
    );
    Client::of("SASL", settings)
        .env("KAFKA_PASSWORD", PASSWORD)
        .logs_in()
        .as_java_does();
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = scram(512, "trust.jks");
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', " \t\n").into_bytes(),
        format!("# 生产集群的配置\n{clean}! 请勿外传").into_bytes(),
        [
            encoding_rs::GBK.encode("# 生产集群的配置\n").0.as_ref(),
            clean.as_bytes(),
        ]
        .concat(),
    ] {
        Client::of("SASLTLS", saved).logs_in();
    }
}

#[test]
fn a_password_is_read_as_iso_8859_1() {
    let settings = plain(r#"username="jorg" password="päss-hunter2""#);
    Client::of("SASL", encoding_rs::mem::encode_latin1_lossy(&settings)).logs_in();
    Client::of("SASL", settings.replace('ä', "\\u00e4")).logs_in();

    // In UTF-8, ß and € have bytes that Windows-1252 would read as other characters.
    let settings = plain(r#"username="grete" password="ß€-hunter2""#);
    Client::of("SASL", &settings).logs_in().as_java_does();
    Client::of("SASL", format!("\u{feff}{settings}")).logs_in();
}

#[test]
fn flags_beat_the_file_on_either_side_of_the_subcommand() {
    let client = Client::of("SASL", plain(r#"username="bob" password="wrong""#))
        .flags(&["-X", "sasl.username=alice"]);
    client
        .run(&[
            "describe",
            "vault",
            "-X",
            &format!("sasl.password={PASSWORD}"),
        ])
        .exits(0);
}

#[test]
fn debug_logs_hold_no_secret() {
    let settings = scram(512, "trust.jks")
        + &format!("ssl.keystore.location=alice.p12\nssl.keystore.password={STORE_PASSWORD}");
    // `run` looks for the secrets.
    let outcome = Client::of("SASLTLS", settings).run(&["-X", "debug=all", "describe", "vault"]);
    assert!(
        outcome.code == Some(0) && outcome.stderr.contains("sasl.password"),
        "{outcome:#?}"
    );
}
