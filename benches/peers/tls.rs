//! A self-signed identity for the brokers, and the settings with which each tool trusts it.

use std::process::Command;

use lab::{Advertised, Listener};
use tempfile::TempDir;

pub const LISTENER: Listener = Listener {
    name: "SECURED",
    security_protocol: "SSL",
    advertised: Advertised::Host("127.0.0.1"),
};
const PASSWORD: &str = "benchmark";

pub struct Identity(TempDir);

impl Identity {
    pub fn new() -> Self {
        let identity = Self(TempDir::new().unwrap());
        let jobs = [
            "-genkeypair -keyalg RSA -keysize 2048 -dname CN=broker -ext SAN=ip:127.0.0.1",
            "-exportcert -rfc -file broker.pem",
        ];
        for job in jobs {
            let mut keytool = Command::new("keytool");
            keytool.current_dir(identity.0.path()).args(job.split(' '));
            let output = keytool
                .args(["-keystore", "broker.p12", "-storepass", PASSWORD])
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        let trust = format!(
            "ssl.truststore.type=PEM\nssl.truststore.location={}",
            identity.certificate()
        );
        std::fs::write(
            identity.client_properties(),
            format!("security.protocol=SSL\n{trust}\n"),
        )
        .unwrap();
        identity
    }

    pub fn broker_settings(&self) -> Vec<String> {
        vec![
            format!("ssl.keystore.location={}", self.path("broker.p12")),
            format!("ssl.keystore.password={PASSWORD}"),
        ]
    }

    pub fn certificate(&self) -> String {
        self.path("broker.pem")
    }

    pub fn client_properties(&self) -> String {
        self.path("client.properties")
    }

    fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }
}
