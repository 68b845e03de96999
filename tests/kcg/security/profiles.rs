//! Profiles, and which source names the cluster.

use super::rig::{Client, PASSWORD, content, kafka};

fn closed_port() -> String {
    format!("127.0.0.1:{}", lab::free_port())
}

/// A user whose profile `prod` logs in at `address`.
fn with_profile(address: &str) -> Client {
    let client = Client::bare();
    let settings = format!(
        "bootstrap.servers={address}
security.protocol=SASL_SSL
ssl.truststore.location=prod-ca.pem
sasl.mechanism=PLAIN
sasl.username=alice
sasl.password={PASSWORD}"
    );
    client.write(".config/kcg/prod.properties", settings);
    client.write(".config/kcg/prod-ca.pem", content("ca.pem"));
    client
}

#[test]
fn a_profile_is_named_by_flag_or_variable() {
    let address = kafka().address("SASLTLS");
    with_profile(address)
        .flags(&["--profile", "prod"])
        .env("KCG_PROFILE", "absent")
        .logs_in();
    with_profile(address).env("KCG_PROFILE", "prod").logs_in();
}

#[test]
fn flags_beat_a_named_profile_which_beats_the_environment() {
    let address = kafka().address("SASLTLS");
    with_profile(address)
        .flags(&["--profile", "prod"])
        .env("KCG_BOOTSTRAP_SERVER", &closed_port())
        .logs_in();
    with_profile(&closed_port())
        .flags(&["--profile", "prod", "-b", address])
        .logs_in();
    with_profile(&closed_port())
        .env("KCG_PROFILE", "prod")
        .env("KCG_BOOTSTRAP_SERVER", address)
        .logs_in();
}

#[test]
fn a_named_file_takes_nothing_from_the_environments_profile_or_address() {
    let client = with_profile(&closed_port())
        .env("KCG_PROFILE", "prod")
        .env("KCG_BOOTSTRAP_SERVER", &closed_port());
    let file = client.write(
        "plain.properties",
        format!("bootstrap.servers={}", kafka().bootstrap()),
    );
    client.flags(&["--command-config", &file]).connects();
}

#[test]
fn a_missing_profile_or_address_is_a_usage_error() {
    with_profile(&closed_port())
        .flags(&["--profile", "prd"])
        .exits_with(2, &["no profile \"prd\"", "one of: prod"]);
    Client::bare()
        .flags(&["--profile", "../prod"])
        .exits_with(2, &["--command-config"]);
    Client::bare().exits_with(2, &["no bootstrap server"]);
}

#[test]
fn a_change_names_its_cluster_and_keeps_secrets_out_of_its_undo() {
    let address = kafka().address("SASLTLS");
    kafka().idle_group("profiled", "orders", &[2]);
    let client = with_profile(address).env("KCG_PROFILE", "prod");
    let password = format!("sasl.password={PASSWORD}");
    let reset = client.run(&[
        "-X",
        &password,
        "reset-offsets",
        "profiled",
        "--all-topics",
        "--to-latest",
        "--execute",
    ]);
    assert_eq!(
        (reset.code, kafka().offsets("profiled", "orders")),
        (Some(0), vec![10]),
        "{reset:#?}"
    );

    let (undo, notes): (Vec<_>, Vec<_>) = reset
        .stderr
        .lines()
        .partition(|line| line.contains(" undo "));
    assert!(
        notes
            .iter()
            .any(|line| line.contains("prod") && line.contains(address)),
        "{reset:#?}"
    );
    assert!(
        undo.concat()
            .contains(&format!("-b {address} --profile prod -X")),
        "{reset:#?}"
    );
    assert!(
        undo.concat().contains("sasl.password=REDACTED"),
        "{reset:#?}"
    );

    let journal = std::process::Command::new("grep")
        .args(["-rh", ""])
        .arg(client.home.path().join(".local/state"))
        .output();
    let journal = String::from_utf8(journal.unwrap().stdout).unwrap();
    assert!(
        journal.contains("profiled") && !journal.contains("hunter2"),
        "{journal}"
    );
}
