//! The static binary under chroot, with only the files of the Dockerfile's image.
//!
//! These tests need the output of `scripts/release`, and root or sudo. `scripts/check-install` runs them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use super::rig::issuer::{CLIENT_SECRET, Issuer};
use super::rig::{content, files, has_row, kafka, path, pki};
use crate::support::Run;

const BUNDLE: &str = "etc/ssl/certs/ca-certificates.crt";
const OPEN_ROW: [&str; 6] = ["open", "orders", "0", "4", "10", "6"];
const VAULT_ROW: [&str; 6] = ["vault", "orders", "0", "3", "10", "7"];

struct Container {
    root: TempDir,
}

impl Container {
    /// The image, and the hosts file that a container engine would add.
    fn new() -> Self {
        let image = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../dist/image/.");
        let root = TempDir::new().unwrap();
        pki::run(Command::new("cp").arg("-Rp").arg(image).arg(root.path()));
        let container = Self { root };
        container.write("etc/hosts", "127.0.0.1 localhost\n");
        container
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let file = self.path(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap();
    }

    /// Adds the lab's authority to those of the image.
    fn trusting_the_lab(self) -> Self {
        let public = fs::read_to_string(self.path(BUNDLE)).unwrap();
        assert!(public.matches("BEGIN CERTIFICATE").count() > 100);
        self.write(BUNDLE, public + &content("ca.pem"));
        self
    }

    /// The line starts with any `NAME=value` words, as it would in a shell.
    fn run(&self, listener: &str, line: &str) -> Run {
        let (environment, arguments) = line.split_once("kcg ").unwrap();
        // A user who is not root must own what kcg writes, or could not remove it afterwards.
        let (program, user) = match self.root.path().metadata().unwrap().uid() {
            0 => ("env", 65534),
            own => ("sudo", own),
        };
        let address = kafka().address(listener);
        let started = Instant::now();
        let output = Command::new(program)
            .args(["env", "-i", "KCG_STATE_DIR=/state"])
            .args(environment.split_whitespace())
            .args(["/usr/sbin/chroot", &format!("--userspec={user}:{user}")])
            .arg(self.root.path())
            .args(["/usr/bin/kcg", "--bootstrap-server", address])
            .args(arguments.split(' '))
            .output()
            .unwrap();
        Run::of(output, started)
    }

    #[track_caller]
    fn sees(&self, listener: &str, line: &str, row: [&str; 6]) {
        let run = self.run(listener, line).exits(0);
        assert!(has_row(&run.stdout, &row), "{run:#?}");
    }
}

#[test]
fn the_binary_alone_reads_a_group() {
    let container = Container::new();
    fs::remove_dir_all(container.path("etc")).unwrap();
    container.sees("PLAIN", "kcg describe open", OPEN_ROW);
}

#[test]
fn tls_trusts_the_systems_authorities_and_no_others() {
    let line = "kcg describe open -X security.protocol=SSL";
    let container = Container::new();
    container.run("TLS", line).fails_with(1, "not trusted");
    container.trusting_the_lab().sees("TLS", line, OPEN_ROW);
}

#[test]
fn brokers_and_token_endpoints_are_checked_against_each_distributions_bundle() {
    let issuer = Issuer::start(600, Some(&files().localhost));
    let settings = format!(
        "security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.oauthbearer.method=oidc
sasl.oauthbearer.client.id=alice
sasl.oauthbearer.client.secret={CLIENT_SECRET}
sasl.oauthbearer.token.endpoint.url={}",
        issuer.url
    );
    // These are the places of Debian and Alpine, of Red Hat, and of SUSE.
    for bundle in [
        BUNDLE,
        "etc/pki/tls/certs/ca-bundle.crt",
        "etc/ssl/ca-bundle.pem",
    ] {
        let container = Container::new();
        fs::remove_dir_all(container.path("etc/ssl")).unwrap();
        container.write(bundle, content("ca.pem"));
        container.write("settings", &settings);
        container.sees(
            "SASLTLS",
            "kcg describe vault --command-config /settings",
            VAULT_ROW,
        );
    }
}

#[test]
fn kerberos_logs_in_with_a_keytab() {
    // The KDC and its files come with the broker.
    kafka();
    let container = Container::new().trusting_the_lab();
    container.write("etc/krb5.conf", content("krb5.conf"));
    container.write("users.keytab", fs::read(path("users.keytab")).unwrap());
    container.write(
        "settings",
        "security.protocol=SASL_SSL
sasl.kerberos.service.name=kafka
sasl.kerberos.keytab=/users.keytab
sasl.kerberos.principal=alice",
    );
    container.sees(
        "SASLTLS",
        "kcg describe vault --command-config /settings",
        VAULT_ROW,
    );
}

#[test]
fn a_change_needs_a_volume_for_its_journal() {
    kafka().idle_group("contained", "orders", &[2]);
    let line = "kcg reset-offsets contained --all-topics --to-latest --execute";
    let container = Container::new();
    container.run("PLAIN", line).exits(1).says("/state");
    assert_eq!(kafka().offsets("contained", "orders"), [2]);

    fs::create_dir(container.path("state")).unwrap();
    fs::set_permissions(container.path("state"), Permissions::from_mode(0o777)).unwrap();
    container.run("PLAIN", line).exits(0);
    assert_eq!(kafka().offsets("contained", "orders"), [10]);
    container
        .run("PLAIN", "kcg undo")
        .exits(0)
        .prints("contained");
}

#[test]
fn a_time_zone_is_known_without_its_file() {
    let line =
        "TZ=Europe/Berlin kcg reset-offsets open --all-topics --to-datetime 2026-01-15T12:00:00";
    Container::new()
        .run("PLAIN", line)
        .fails_with(2, "2026-01-15T12:00:00+01:00");
}
