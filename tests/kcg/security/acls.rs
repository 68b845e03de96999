//! What a user without the ACLs sees.

use super::rig::{Client, has_row};

fn bob() -> Client {
    Client::of(
        "SASL",
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=bob\nsasl.password=bob-hunter2",
    )
}

#[test]
fn a_forbidden_group_costs_only_its_own_rows() {
    let outcome = bob().run(&["describe", "open", "vault"]).exits(6);
    assert!(
        has_row(&outcome.stdout, &["open", "orders", "0", "4", "10", "6"]),
        "{outcome:#?}"
    );
    assert!(
        ["Describe", "group", "vault"]
            .iter()
            .all(|word| outcome.stderr.contains(word)),
        "{outcome:#?}"
    );
}

#[test]
fn a_forbidden_topic_costs_only_its_own_rows() {
    let outcome = bob()
        .run(&[
            "describe", "payroll", "--topic", "orders", "--topic", "salaries",
        ])
        .exits(6);
    assert!(
        has_row(&outcome.stdout, &["payroll", "orders", "0", "5", "10", "5"]),
        "{outcome:#?}"
    );
    assert!(
        ["Describe", "topic", "salaries"]
            .iter()
            .all(|word| outcome.stderr.contains(word)),
        "{outcome:#?}"
    );
}

#[test]
fn a_forbidden_write_names_the_operation_and_changes_nothing() {
    let kafka = super::rig::kafka();
    kafka.topic("audit", &[5]);
    kafka.idle_group("auditor", "audit", &[1]);
    kafka.deny(lab::Denied::TopicRead, "audit");
    let outcome = bob().run(&[
        "reset-offsets",
        "auditor",
        "--all-topics",
        "--to-latest",
        "--execute",
    ]);
    assert_eq!(
        (outcome.code, kafka.offsets("auditor", "audit")),
        (Some(1), vec![1]),
        "{outcome:#?}"
    );
    assert!(
        ["Read", "topic", "audit"]
            .iter()
            .all(|word| outcome.stderr.contains(word)),
        "{outcome:#?}"
    );
}
