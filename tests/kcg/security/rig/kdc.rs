//! An MIT Kerberos KDC on loopback, with keytabs for the broker and two users.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command};
use std::sync::OnceLock;

use super::pki::run;
use super::{files, path};

pub const MODULE: &str = "com.sun.security.auth.module.Krb5LoginModule required";

/// Starts the KDC for the rest of the run, and gives the broker its keytab.
pub fn start_for(broker: &mut lab::Spec) {
    static KDC: OnceLock<Child> = OnceLock::new();
    KDC.get_or_init(start);
    broker
        .jvm_flags
        .push(format!("-Djava.security.krb5.conf={}", path("krb5.conf")));
    broker
        .settings
        .push("sasl.kerberos.service.name=kafka".into());
    broker.settings.push(format!(
        r#"listener.name.sasltls.gssapi.sasl.jaas.config={MODULE} useKeyTab=true storeKey=true keyTab="{}" principal="kafka/localhost@KCG.TEST";"#,
        path("broker.keytab")
    ));
}

fn start() -> Child {
    let directory = &files().directory;
    let port = lab::free_port();
    let here = directory.display();
    let configuration = format!(
        "[libdefaults]
default_realm = KCG.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = \"\"
rdns = false
udp_preference_limit = 1
[realms]
KCG.TEST = {{
kdc = 127.0.0.1:{port}
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
database_name = {here}/principals
key_stash_file = {here}/stash
}}
"
    );
    fs::write(directory.join("krb5.conf"), configuration).unwrap();
    run(tool("kdb5_util").args(["create", "-s", "-P", "master"]));
    let admin = |request: String| run(tool("kadmin.local").args(request.split(' ')));
    // alice comes second in users.keytab, so that a login as the first principal fails a test.
    for (principal, keytab) in [
        ("kafka/localhost", "broker"),
        ("bob", "users"),
        ("alice", "users"),
    ] {
        admin(format!("addprinc -randkey {principal}"));
        admin(format!("ktadd -k {here}/{keytab}.keytab {principal}"));
    }
    let kdc = lab::supervised(tool("krb5kdc").arg("-n"), &directory.join("kdc.log"));
    lab::wait_until("the KDC to listen", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    kdc
}

/// One of MIT's programs, set up for this realm alone.
pub fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    let configuration = path("krb5.conf");
    let programs = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    command
        .env("KRB5_CONFIG", &configuration)
        .env("KRB5_KDC_PROFILE", &configuration)
        .env("PATH", programs);
    command
}
