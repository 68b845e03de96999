//! Which types of group a name, a pattern and `--type` select.

use lab::{Kafka, Release, Spec};

use super::{apache, cells};
use crate::support::Case;

/// Beside `@worker`, there are the idle groups `@queue` (share) and `@app` (streams) on `@orders`.
fn with_each_type(case: Case) -> Case {
    let case = case.with_orders();
    let topic = case.name("@orders");
    case.kafka
        .set_start_offsets(&case.name("@queue"), &topic, &[100, 990, 100]);
    case.kafka.idle_streams_group(&case.name("@app"), &topic);
    case.commit("@app", "@orders", &[95, 1000, 100]);
    case
}

#[test]
fn reads_cover_every_type_for_the_production_user() {
    let case = with_each_type(Case::with_kip_848());
    let run = |line: &str| case.run_as_production_user(line);
    let list = run("list --match '@*' --lag").exits(0);
    assert_eq!(
        cells(&list, &["GROUP", "TYPE", "STATE", "LAG"]),
        [
            "@app streams Empty 5",
            "@queue share Empty 10",
            "@worker classic Empty 810"
        ]
    );
    assert_eq!(
        run("list --match '@*' --type share,streams").column("GROUP"),
        ["@app", "@queue"]
    );
    assert_eq!(
        run("state --match '@*' --type streams").column("GROUP"),
        ["@app"]
    );
    run("describe @app --type share").fails_with(1, "group '@app' is of type streams, not share");
    run("describe --match '@w*' --type share").fails_with(4, "found no group of type share");

    let check = run("check --match '@*' --max-lag 5").exits(5);
    assert_eq!(check.column("RESULT"), ["ok", "FAILED", "FAILED"]);
    let watch = run("watch @app @queue --count 1").exits(0);
    assert_eq!(watch.column("LAG"), ["5", "10"]);
    run("describe --match '@*' -o prometheus")
        .exits(0)
        .prints("kafka_consumergroup_lag_sum{consumergroup=\"@app\",topic=\"@orders\"} 5\n")
        .prints("kafka_consumergroup_lag_sum{consumergroup=\"@queue\",topic=\"@orders\"} 10\n");
    run("reset-offsets --match '@*' --all-topics --to-current --export")
        .exits(0)
        .prints("@app,@orders,0,95\n")
        .prints("@queue,@orders,1,990\n");
    let peek = run("peek @queue --count 1")
        .exits(0)
        .says("In a share group ('@queue')");
    assert_eq!(peek.column("OFFSET"), ["990"]);
    case.run("__complete 'kcg describe @q'").prints("@queue\t");
}

#[test]
fn a_pattern_changes_streams_and_share_groups_only_with_their_type() {
    let case = with_each_type(Case::with_kip_848());
    let reset = |selection: &str| {
        case.run_as_production_user(&format!(
            "reset-offsets {selection} --all-topics --to-offset 7 --execute"
        ))
    };
    let offsets = || {
        case.run("describe --match '@*' --topic @orders:0")
            .column("CURRENT-OFFSET")
    };
    reset("--match '@*'")
        .exits(0)
        .says("Left out 2 streams or share groups");
    assert_eq!(offsets(), ["95", "100", "7"]);
    reset("--match '@q*'")
        .exits(4)
        .says("Left out 1 streams or share group;");
    reset("--type share").exits(2);
    reset("--match '@*' --type share").exits(0);
    assert_eq!(offsets(), ["95", "7", "7"]);
    reset("@app").exits(0);
    assert_eq!(offsets(), ["7", "7", "7"]);

    for group in ["@app", "@queue"] {
        case.run_as_production_user(&format!("delete-offsets {group} --topic @orders"))
            .exits(1)
            .says("missing ACL: Delete on the group");
    }
    assert_eq!(offsets(), ["7", "7", "7"]);
}

#[test]
fn the_java_spelling_knows_only_consumer_groups() {
    let case = with_each_type(Case::with_kip_848());
    let listed = case.run("--list").exits(0).rows();
    assert_eq!(
        Vec::from_iter(listed.iter().filter(|row| row.starts_with('@'))),
        ["@worker"]
    );
    case.run("--list --type share")
        .fails_with(2, "use `kcg list`");
    for (group, group_type) in [("@app", "streams"), ("@queue", "share")] {
        let refusal = format!("group '{group}' is not a consumer group: its type is {group_type}");
        for action in [
            "--describe",
            "--delete",
            "--reset-offsets --topic @orders --to-earliest --execute",
        ] {
            case.run(&format!("{action} --group {group}"))
                .exits(1)
                .prints(&refusal);
        }
    }
    assert_eq!(
        case.run("list --match '@*' --lag").column("LAG"),
        ["810", "10", "5"]
    );
}

/// `--all-groups` would take the groups of other tests, so this has a cluster of its own.
#[test]
fn deleting_all_groups_leaves_streams_and_share_groups() {
    let kafka = Kafka::start(Spec {
        release: Release::newest(),
        ..Spec::default()
    });
    let case = with_each_type(Case::on(&kafka));
    let theirs = apache(&case, Release::newest().groups_tool(), "--list");
    let in_lower_case = cells(&theirs, &["GROUP", "TYPE"]).join(",").to_lowercase();
    assert_eq!(
        cells(&case.run("list"), &["GROUP", "TYPE"]).join(","),
        in_lower_case
    );

    let deleted = case
        .run("delete --all-groups --execute")
        .exits(0)
        .says("Left out 2 streams or share groups");
    assert_eq!(deleted.column("GROUP"), ["@worker"]);
    case.run("--delete --all-groups").exits(0);
    assert_eq!(case.run("list").column("GROUP"), ["@app", "@queue"]);
    case.run("delete --all-groups --type streams,share --execute")
        .exits(0);
    assert!(!case.has_group("@app") && !case.has_group("@queue"));
}

/// With KAFKA_VERSION=3.9.2, this runs on a broker that has neither type.
#[test]
fn consumer_groups_alone_bring_no_word_of_other_types() {
    let case = Case::shared().with_orders();
    assert_eq!(case.run("list --match '@*'").exits(0).stderr, "");
    assert_eq!(
        case.run("describe --match '@*'").exits(0).stderr,
        "Consumer group '@worker' has no active members.\n"
    );
    case.run("describe @missing")
        .fails_with(4, "group '@missing' not found");
    let preview = case.run("delete --match '@*' --dry-run").exits(0);
    assert!(
        preview.stderr.starts_with("Dry run") && preview.stderr.lines().count() == 1,
        "{preview:#?}"
    );
}
