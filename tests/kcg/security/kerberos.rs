//! GSSAPI against a local KDC.

use super::rig::kdc::{MODULE, tool};
use super::rig::pki::run;
use super::rig::{Client, path};

fn client(more: &str) -> Client {
    let common = "security.protocol=SASL_SSL\nssl.truststore.location=trust.jks\nsasl.kerberos.service.name=kafka";
    let client = Client::of("SASLTLS", format!("{common}\n{more}"));
    let cache = client.home.path().join("tickets").display().to_string();
    client
        .env("KAFKA_OPTS", &realm_option())
        .env("KRB5CCNAME", &cache)
}

fn realm_option() -> String {
    format!("-Djava.security.krb5.conf={}", path("krb5.conf"))
}

fn keytab_login(user: &str) -> String {
    format!(
        r#"{MODULE} useKeyTab=true storeKey=true keyTab="users.keytab" principal="{user}@KCG.TEST";"#
    )
}

#[test]
fn a_keytab_logs_in_as_the_named_principal_and_leaves_no_tickets() {
    let client = client(&format!("sasl.jaas.config={}", keytab_login("alice")));
    client.logs_in();
    assert!(!client.home.path().join("tickets").exists());
    client.as_java_does();
}

#[test]
fn a_keytab_in_a_jaas_file_or_in_librdkafkas_keys() {
    let with_file = client("sasl.mechanism=GSSAPI");
    let file = with_file.write(
        "jaas.conf",
        format!("KafkaClient {{\n{}\n}};", keytab_login("alice")),
    );
    with_file
        .env(
            "KAFKA_OPTS",
            &format!(
                "{} -Djava.security.auth.login.config={file}",
                realm_option()
            ),
        )
        .logs_in();
    client("sasl.kerberos.keytab=users.keytab\nsasl.kerberos.principal=alice").logs_in();
}

#[test]
fn a_keytab_may_be_written_with_its_type() {
    let login = keytab_login("alice");
    let typed = |keytab: &str| {
        client(&format!(
            "sasl.jaas.config={}",
            login.replace("users.keytab", keytab)
        ))
    };
    typed(&format!("FILE:{}", path("users.keytab")))
        .logs_in()
        .as_java_does();
    typed(&format!("file://{}", path("users.keytab"))).logs_in();
    typed("FILE:users.keytab").logs_in();
}

#[test]
fn tickets_from_kinit() {
    let client = client(&format!("sasl.jaas.config={MODULE} useTicketCache=true;"));
    client.fails_with(&["Kerberos", "kinit"]);
    run(tool("kinit")
        .args(["-kt", &path("users.keytab"), "alice"])
        .env("KRB5CCNAME", client.home.path().join("tickets")));
    client.logs_in();
}

#[test]
fn failures_name_their_cause() {
    client(&format!("sasl.jaas.config={}", keytab_login("mallory")))
        .fails_with(&["Kerberos", "mallory@KCG.TEST"]);
    client("sasl.kerberos.keytab=absent.keytab").fails_with(&["cannot read absent.keytab"]);
    client("sasl.kerberos.keytab=users.keytab\nsasl.kerberos.service.name=other")
        .fails_with(&["other/localhost", "sasl.kerberos.service.name"]);
}
