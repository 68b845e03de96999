//! Reads and changes by the usual production user, who has Describe and Read on a prefix of groups
//! and topics, and nothing on the cluster or on `__consumer_offsets`.

use crate::support::Case;

#[test]
fn the_production_user_reads_the_same_as_an_administrator() {
    let case = Case::shared().with_orders();
    let topic = case.name("@orders");
    let protocols = case.kafka.protocols().iter();
    let consumers: Vec<_> = protocols
        .map(|&protocol| {
            let group = format!("@live-{}", protocol.name());
            case.commit(&group, "@orders", &[1, 2, 3]);
            case.kafka
                .consumer(protocol, &case.name(&group), &[&topic], &[])
                .owning(3)
        })
        .collect();
    for command in [
        "list --lag",
        "describe",
        "members --verbose",
        "check --max-lag 2000",
    ] {
        let line = format!("{command} --match '@*' -o json");
        let run = case.run_as_production_user(&line).exits(0);
        assert_eq!(
            run.json()["groups"].as_array().unwrap().len(),
            1 + consumers.len(),
            "{run:?}"
        );
        assert_eq!(
            run.json()["groups"],
            case.run(&line).exits(0).json()["groups"],
            "{line}"
        );
    }
    case.run_as_production_user("state @live-classic")
        .exits(0)
        .prints("Stable");
    case.run_as_production_user("peek @worker --topic @orders:1")
        .exits(0)
        .prints("value-200");
    case.run_as_production_user("describe @wroker")
        .fails_with(4, "did you mean '@worker'");
}

#[test]
fn what_lies_outside_the_prefix_is_forbidden_and_not_missing() {
    let case = Case::shared().with_orders();
    case.idle_group("other-team-@", "@orders", &[1]);
    case.run_as_production_user("describe @worker other-team-@")
        .exits(6)
        .says("group 'other-team-@' cannot be read: missing ACL: Describe on the group")
        .prints("800");
    case.run_as_production_user(
        "reset-offsets other-team-@ --topic @orders --to-latest --create --execute",
    )
    .fails_with(1, "missing ACL: Describe on the group");
    assert_eq!(case.offsets("other-team-@", "@orders"), [1]);
}

#[test]
fn the_production_user_resets_and_undoes_but_cannot_delete() {
    let case = Case::shared().with_orders();
    let reset = "reset-offsets --match '@*' --all-topics --to-earliest --execute -o json";
    let report = case.run_as_production_user(reset).exits(0).json();
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
    case.run_as_production_user(&format!(
        "undo {} --execute",
        report["undo_id"].as_str().unwrap()
    ))
    .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    case.run_as_production_user("delete @worker")
        .exits(1)
        .says("missing ACL: Delete on the group");
    let _member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    case.run_as_production_user(reset).exits(3);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}
