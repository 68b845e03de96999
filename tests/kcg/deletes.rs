//! `delete` and `delete-offsets`.

use crate::support::Case;

#[test]
fn a_named_group_goes_at_once_unless_it_is_a_dry_run() {
    let case = Case::shared().with_orders();
    for dry_run in [
        "delete @worker",
        "--delete --group @worker",
        "delete-offsets @worker -t @orders",
        "--delete-offsets --group @worker --topic @orders",
    ] {
        case.run(&format!("{dry_run} --dry-run"))
            .exits(0)
            .says("Nothing was written");
        assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    }
    assert_eq!(
        case.run("delete @worker").exits(0).rows(),
        ["GROUP #OFFSETS RESULT", "@worker 3 done"]
    );
    assert!(!case.has_group("@worker"));
    case.run("delete @worker").fails_with(4, "not found");
}

#[test]
fn a_pattern_needs_a_choice_and_spares_the_rest() {
    let case = Case::shared().with_orders();
    case.idle_group("@old-1", "@orders", &[1]);
    case.kafka
        .join(&case.name("@old-2"), &case.name("@orders"), &[])
        .leave();
    case.run("delete --match '@old-*'")
        .fails_with(2, "need --dry-run");
    case.run("delete-offsets --all-groups --topic @orders")
        .fails_with(2, "need --dry-run");
    assert_eq!(
        case.run("delete --match '@old-*' --dry-run")
            .exits(0)
            .column("GROUP"),
        ["@old-1", "@old-2"]
    );
    assert!(case.has_group("@old-1") && case.has_group("@old-2"));

    case.run("delete --match '@old-*' --execute")
        .exits(0)
        .says("2 groups deleted, 1 commit removed");
    assert_eq!(
        ["@old-1", "@old-2", "@worker"].map(|group| case.has_group(group)),
        [false, false, true]
    );
    case.run("delete --match '@old-*' --execute").exits(0);
    case.run("delete @worker @missing")
        .exits(6)
        .says("group '@missing' not found");
    assert!(!case.has_group("@worker"));
}

#[test]
fn deleting_offsets_leaves_the_others_alone() {
    let case = Case::shared().with_orders();
    case.topic("@audit", &[5, 5]);
    case.commit("@worker", "@audit", &[1]);
    case.run("delete-offsets @worker --topic @ordres")
        .fails_with(4, "topic '@ordres' does not exist");

    assert_eq!(
        case.run("delete-offsets @worker --topic @audit")
            .exits(0)
            .column("RESULT"),
        ["done", "unchanged"]
    );
    assert_eq!(case.offsets("@worker", "@audit"), [0; 0]);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    case.run("delete-offsets --match '@*' --topic @orders:0,2 --execute")
        .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [200]);
}
