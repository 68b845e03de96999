//! One broker with a listener for each kind of security, and clients of it.
//!
//! Only alice may see the group `vault`, so describing it proves who logged in.

pub mod aws;
mod client;
pub mod issuer;
#[cfg(feature = "kerberos")]
pub mod kdc;
pub mod pki;
pub mod web;

use std::path::PathBuf;
use std::sync::LazyLock;

use lab::{Advertised, Denied, Kafka, Listener, Spec};

pub use client::{Client, has_row};
use pki::{Identity, STORE_PASSWORD};

pub const PASSWORD: &str = "alice-hunter2";
pub const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
pub const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule required";
pub const OAUTH_MODULE: &str =
    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";

pub struct Files {
    /// Every client's working directory.
    pub directory: PathBuf,
    pub localhost: Identity,
}

/// The certificates and stores alone, for tests that need no broker.
pub fn files() -> &'static Files {
    static FILES: LazyLock<Files> = LazyLock::new(|| {
        // A static is never dropped, so this stays until `cargo clean`.
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))
            .unwrap()
            .keep();
        Files {
            localhost: pki::generate(&directory),
            directory,
        }
    });
    &FILES
}

pub fn path(name: &str) -> String {
    files().directory.join(name).display().to_string()
}

pub fn content(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

pub fn kafka() -> &'static Kafka {
    static KAFKA: LazyLock<Kafka> = LazyLock::new(|| {
        let kafka = Kafka::start(spec());
        kafka.topic("orders", &[10]);
        kafka.topic("salaries", &[20]);
        kafka.commit("vault", "orders", &[3]);
        kafka.commit("open", "orders", &[4]);
        kafka.commit("payroll", "orders", &[5]);
        kafka.commit("payroll", "salaries", &[6]);
        kafka.deny(Denied::GroupAll, "vault");
        kafka.deny(Denied::TopicAll, "salaries");
        kafka
    });
    &KAFKA
}

fn spec() -> Spec {
    let listener = |name, security_protocol| Listener {
        name,
        security_protocol,
        advertised: Advertised::Host("localhost"),
    };
    let mut spec = Spec {
        listeners: vec![
            listener("TLS", "SSL"),
            listener("MUTUAL", "SSL"),
            listener("OLDER", "SSL"),
            listener("EXPIRED", "SSL"),
            listener("ELSEWHERE", "SSL"),
            listener("SASLTLS", "SASL_SSL"),
            listener("SASL", "SASL_PLAINTEXT"),
            Listener {
                advertised: Advertised::ClosedPort,
                ..listener("ASTRAY", "SSL")
            },
        ],
        ..Spec::default()
    };
    for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
        spec.format_arguments.extend([
            "--add-scram".into(),
            format!("{mechanism}=[name=alice,password={PASSWORD}]"),
        ]);
    }
    // grete's password is what Java reads when a properties file holds "ß€-hunter2" in UTF-8.
    let users = format!(
        r#"user_alice="{PASSWORD}" user_bob="bob-hunter2" user_jorg="p\u00e4ss-hunter2" user_grete="\u00c3\u009f\u00e2\u0082\u00ac-hunter2" user_$ConnectionString="Endpoint=sb://a/;Key=$hunter2=""#
    );
    spec.settings = vec![
        "super.users=User:alice;User:CN=alice;User:jorg;User:grete;User:$ConnectionString".into(),
        "offsets.topic.num.partitions=1".into(),
        "num.network.threads=1".into(),
        format!("ssl.keystore.location={}", path("broker.p12")),
        format!("ssl.keystore.password={STORE_PASSWORD}"),
        format!("ssl.truststore.location={}", path("trust.p12")),
        format!("ssl.truststore.password={STORE_PASSWORD}"),
        "listener.name.mutual.ssl.client.auth=required".into(),
        "listener.name.older.ssl.enabled.protocols=TLSv1.2".into(),
        "listener.name.older.ssl.client.auth=required".into(),
        format!(
            "listener.name.expired.ssl.keystore.location={}",
            path("broker-expired.p12")
        ),
        format!(
            "listener.name.elsewhere.ssl.keystore.location={}",
            path("broker-elsewhere.p12")
        ),
        "sasl.enabled.mechanisms=PLAIN,OAUTHBEARER".into(),
    ];
    check_tokens(&mut spec);
    for name in ["sasl", "sasltls"] {
        for (mechanism, module) in [
            ("plain", format!("{PLAIN_MODULE} {users}")),
            ("scram-sha-256", SCRAM_MODULE.into()),
            ("scram-sha-512", SCRAM_MODULE.into()),
            (
                "oauthbearer",
                format!(r#"{OAUTH_MODULE} unsecuredLoginStringClaim_sub="broker""#),
            ),
        ] {
            spec.settings.push(format!(
                "listener.name.{name}.{mechanism}.sasl.jaas.config={module};"
            ));
        }
    }
    let kerberos = if cfg!(feature = "kerberos") {
        ",GSSAPI"
    } else {
        ""
    };
    spec.settings.push(format!(
        "listener.name.sasltls.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER{kerberos}"
    ));
    #[cfg(feature = "kerberos")]
    kdc::start_for(&mut spec);
    spec
}

/// SASLTLS checks a token's signature, and closes the connection when it runs out.
fn check_tokens(spec: &mut Spec) {
    std::fs::write(path("jwks.json"), issuer::key_set()).unwrap();
    let url = format!("file:{}", path("jwks.json"));
    spec.jvm_flags.push(format!(
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={url}"
    ));
    let validator =
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler";
    spec.settings.extend([
        format!("listener.name.sasltls.oauthbearer.sasl.server.callback.handler.class={validator}"),
        "listener.name.sasltls.oauthbearer.connections.max.reauth.ms=60000".into(),
        format!("sasl.oauthbearer.jwks.endpoint.url={url}"),
        "sasl.oauthbearer.expected.audience=kafka".into(),
        "sasl.oauthbearer.expected.issuer=test".into(),
    ]);
}
