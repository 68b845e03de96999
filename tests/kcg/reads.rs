//! `list`, `describe`, `members` and `state`.

use std::sync::atomic::{AtomicBool, Ordering};

use lab::{Denied, Protocol, wait_for};
use serde_json::json;

use crate::support::Case;

#[test]
fn describe_prints_lag_as_table_json_and_csv() {
    let case = Case::shared().with_orders();
    let table = case
        .run("describe @worker")
        .exits(0)
        .says("Consumer group '@worker' has no active members.");
    let expected = [
        "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID",
        "@worker @orders 0 90 100 10 - - -",
        "@worker @orders 1 200 1000 800 - - -",
        "@worker @orders 2 100 100 0 - - -",
    ];
    assert_eq!(table.rows(), expected);
    assert_eq!(
        case.run("--no-header describe --group @worker")
            .exits(0)
            .rows(),
        expected[1..]
    );

    let csv = case
        .run("describe @worker -o csv --topic @orders:1")
        .exits(0);
    assert_eq!(
        csv.stdout,
        format!(
            "{}\n@worker,@orders,1,200,1000,800,,,\n",
            expected[0].replace(' ', ",")
        )
    );

    let member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    let json = case
        .run("-o json describe @worker --topic @orders:0")
        .exits(0)
        .json();
    let partition = json!({"topic": "@orders", "partition": 0, "current_offset": 90, "log_start_offset": 0,
        "log_end_offset": 100, "lag": 10, "status": "ok", "consumer_id": member.member_id, "host": "/127.0.0.1",
        "client_id": "lab"});
    let group = json!({"group": "@worker", "state": "Stable", "type": "classic", "lag": 10, "complete": true,
        "partitions": [partition]});
    assert_eq!(json, json!({"groups": [group], "errors": []}));
}

#[test]
fn every_kind_of_row_has_its_status_and_one_note() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10, 10]);
    case.kafka.delete_records(&case.name("@t"), 1, 8);
    case.idle_group("@g", "@t", &[4, 2, 50]);
    let _owner = case.kafka.join(&case.name("@g"), &case.name("@t"), &[3]);

    let run = case.run("describe @g --verbose").exits(0);
    assert_eq!(
        run.column("STATUS"),
        ["ok", "expired", "ahead", "no_commit"]
    );
    assert_eq!(run.column("LAG"), ["6", "8", "-40", "-"]);
    assert_eq!(run.column("CURRENT-OFFSET"), ["4", "2", "50", "-"]);
    assert_eq!(run.stderr.lines().count(), 3);
    run.says("6 offsets deleted unread and 2 still readable: @t:1")
        .says("ahead of the log end")
        .says("No commit on 1 partition");

    let group = &case.run("describe @g -o json").json()["groups"][0];
    assert_eq!(
        (&group["lag"], &group["complete"]),
        (&json!(14), &json!(false))
    );
    assert_eq!(group["partitions"][3]["lag"], json!(null));
}

#[test]
fn a_topic_deleted_under_a_member_is_unavailable_and_stays_deleted() {
    let case = Case::shared().with_orders();
    case.topic("@gone", &[5]);
    let _member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@gone"), &[0]);
    case.kafka.delete_topic(&case.name("@gone"));

    let run = case
        .run("describe @worker --verbose")
        .exits(6)
        .says("(the topic does not exist): @gone:0");
    assert_eq!(run.column("STATUS"), ["unavailable", "ok", "ok", "ok"]);
    assert_eq!(run.column("LAG"), ["-", "10", "800", "0"]);
    assert!(!case.kafka.topic_names().contains(&case.name("@gone")));
}

#[test]
fn live_groups_of_both_protocols_show_their_members() {
    for &protocol in Case::shared().kafka.protocols() {
        let case = Case::shared();
        case.topic("@t", &[10]);
        case.commit("@g", "@t", &[3]);
        let join = |settings| {
            case.kafka
                .consumer(protocol, &case.name("@g"), &[&case.name("@t")], settings)
        };
        let _first = join(&[("client.id", "one"), ("group.instance.id", "pod-0")]).owning(1);
        let _second = join(&[("client.id", "two"), ("group.instance.id", "pod-1")]);
        let settled = format!("{} ", protocol.name());
        let state = wait_for("two members", || {
            let run = case.run("state @g").exits(0);
            run.rows()[1].ends_with("Stable 2").then_some(run)
        });
        assert_eq!(
            state.rows()[0],
            "GROUP COORDINATOR COORDINATOR-ID TYPE ASSIGNOR STATE #MEMBERS"
        );
        state.prints(&settled).prints(case.kafka.bootstrap());

        assert_eq!(
            case.run("members @g").exits(0).rows()[0],
            "GROUP CONSUMER-ID HOST CLIENT-ID #PARTITIONS"
        );
        let mut members = case.run("members @g --verbose").exits(0).rows();
        assert!(
            members
                .remove(0)
                .ends_with("#PARTITIONS GROUP-INSTANCE-ID ASSIGNMENT TARGET-ASSIGNMENT LAG CURRENT-EPOCH TARGET-EPOCH")
        );
        members.sort_by_key(|row| row.contains(" two "));
        // A KIP-848 group starts at epoch 1, and each member that joins raises it.
        let (target, epochs) = match protocol {
            Protocol::Consumer => ("@t:0", "3 3"),
            Protocol::Classic => ("-", "- -"),
        };
        assert!(
            case.run("state @g --verbose").exits(0).rows()[1]
                .ends_with(&format!("Stable 2 {epochs}"))
        );
        assert!(
            members[0].ends_with(&format!("/127.0.0.1 one 1 pod-0 @t:0 {target} 7 {epochs}")),
            "{members:?}"
        );
        assert!(
            members[1].ends_with(&format!("/127.0.0.1 two 0 pod-1 - - - {epochs}")),
            "{members:?}"
        );

        assert_eq!(
            case.run("describe @g").exits(0).column("CLIENT-ID"),
            ["one"]
        );
        let member = &case.run("members @g -v --topic @t -o json").json()["groups"][0]["members"];
        assert_eq!(
            member
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|member| member["lag"].as_i64())
                .collect::<Vec<_>>(),
            [7]
        );
        assert_eq!(
            case.run("list --match '@*'").exits(0).rows()[1],
            format!("@g {} Stable", protocol.name())
        );
    }
}

#[test]
fn a_kip_848_group_that_has_not_settled_is_reconciling() {
    let case = Case::with_kip_848();
    case.topic("@t", &[1]);
    let settings = [("group.instance.id", "pod-0")];
    drop(
        case.kafka
            .consumer(
                Protocol::Consumer,
                &case.name("@g"),
                &[&case.name("@t")],
                &settings,
            )
            .owning(1),
    );
    // The stopped static member stays, and can never reach the next epoch.
    let _second = case.kafka.consumer(
        Protocol::Consumer,
        &case.name("@g"),
        &[&case.name("@t")],
        &[],
    );
    wait_for("two members", || {
        case.run("state @g").rows()[1]
            .ends_with("Reconciling 2")
            .then_some(())
    });
    case.run("describe @g")
        .exits(0)
        .says("Consumer group '@g' is rebalancing.");
    case.run("delete @g").exits(3).says("static member pod-0");
}

#[test]
fn a_kip_848_group_without_its_next_assignment_is_assigning() {
    let case = Case::with_kip_848();
    case.topic("@t", &[1]);
    let (group, topic) = (case.name("@g"), case.name("@t"));
    for member in ["stays", "leaves"] {
        case.kafka.join_consumer_group(&group, member, &topic);
    }
    case.kafka.leave_consumer_group(&group, "leaves");
    for command in ["state @g", "list --match '@*'"] {
        assert_eq!(case.run(command).exits(0).column("STATE"), ["Assigning"]);
    }
    case.run("check @g --state assigning").exits(0);
    case.run("check @g --state reconciling").exits(5);
    case.run("delete @g").exits(3);
}

#[test]
fn lag_rolls_up_and_sorts() {
    let case = Case::shared().with_orders();
    case.topic("@audit", &[5000, 7]);
    case.commit("@worker", "@audit", &[4000]);
    case.commit("@archive", "@orders", &[100, 999, 100]);
    let member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0, 1]);

    let by = |flags: &str| {
        case.run(&format!("describe --match '@*' --no-header {flags}"))
            .exits(0)
            .rows()
    };
    assert_eq!(
        by("--by group"),
        ["@archive 3 0 1 1", "@worker 5 1 1000 1810"]
    );
    assert_eq!(
        by("--by topic --sort lag"),
        [
            "@worker @audit 2 1 1000 1000",
            "@worker @orders 3 0 800 810",
            "@archive @orders 3 0 1 1"
        ]
    );
    let owned = format!("@worker {} /127.0.0.1 lab 2 0 800 810", member.member_id);
    assert_eq!(
        by("--by member"),
        [
            "@archive - - - 3 0 1 1",
            &owned,
            "@worker - - - 3 1 1000 1000"
        ]
    );
    let ranked = case
        .run("describe @worker @archive --sort lag")
        .exits(0)
        .column("LAG");
    assert_eq!(ranked, ["1000", "800", "10", "1", "0", "0", "0", "-"]);

    let json = case.run("describe @worker --by topic -o json").json();
    let orders = json!({"topic": "@orders", "partition_count": 3, "lag": 810, "max_lag": 800, "uncounted": 0});
    assert_eq!(json["groups"][0]["topics"][1], orders);
}

#[test]
fn list_filters_and_ranks() {
    let case = Case::shared().with_orders();
    case.topic("@other", &[2000]);
    case.commit("@simple", "@other", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0]);

    let list = |flags: &str| {
        case.run(&format!("list --match '@*' --no-header {flags}"))
            .exits(0)
            .rows()
    };
    assert_eq!(
        list(""),
        [
            "@live classic Stable",
            "@simple classic Empty",
            "@worker classic Empty"
        ]
    );
    assert_eq!(list("--state ' STABLE,dead'"), ["@live classic Stable"]);
    assert_eq!(list("--type consumer"), [""; 0]);
    assert_eq!(
        list("--topic @orders"),
        ["@live classic Stable", "@worker classic Empty"]
    );
    assert_eq!(
        list("--lag"),
        [
            "@simple classic Empty 0 1999",
            "@worker classic Empty 0 810",
            "@live classic Stable 1 -"
        ]
    );
    let simple = json!({"group": "@simple", "type": "classic", "state": "Empty", "simple": true});
    assert_eq!(
        case.run("list --match '@s*' -o json").json()["groups"],
        json!([simple])
    );
}

#[test]
fn what_is_missing_exits_4_and_is_not_created() {
    let case = Case::shared().with_orders();
    case.topic("@unread", &[1]);
    for command in ["describe", "members", "state"] {
        case.run(&format!("{command} @wroker"))
            .fails_with(4, "group '@wroker' not found; did you mean '@worker'");
        case.run(&format!("{command} --match '@none*'"))
            .fails_with(4, "no consumer group matching '@none*'");
    }
    case.run("describe @worker --topic @ordres").fails_with(
        4,
        "topic '@ordres' does not exist; the selected groups are on @orders",
    );
    case.run("list --topic @ordres")
        .fails_with(4, "topic '@ordres' does not exist");
    case.run("describe @worker --topic @orders:3")
        .fails_with(4, "has partitions 0 to 2");
    case.run("describe @worker --topic @unread")
        .fails_with(4, "has nothing on the selected partitions");
    case.run("list --match '@none*'").exits(0);

    let partly = case.run("describe @worker @wroker -o json").exits(6).json();
    assert_eq!(partly["groups"][0]["lag"], 810);
    assert!(
        partly["groups"][1]["error"]
            .as_str()
            .unwrap()
            .contains("not found")
    );

    assert!(!case.has_group("@wroker") && !case.has_group("kcg-placeholder"));
    assert!(!case.kafka.topic_names().contains(&case.name("@ordres")));
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn what_is_forbidden_costs_only_its_own_rows() {
    let case = Case::shared().with_orders();
    case.topic("@secret", &[5]);
    case.commit("@worker", "@secret", &[1]);
    case.commit("@private", "@orders", &[1]);
    case.kafka.deny(Denied::TopicAll, &case.name("@secret"));
    case.kafka.deny(Denied::GroupAll, &case.name("@private"));

    let run = case
        .run("describe @worker --topic @secret --topic @orders:0")
        .exits(6);
    assert_eq!(
        run.says("missing ACL: Describe on the topic): @secret:0")
            .column("LAG"),
        ["10", "-"]
    );
    let run = case.run("describe @worker @private").exits(6);
    assert_eq!(
        run.says("group '@private' cannot be read: missing ACL: Describe on the group")
            .column("LAG"),
        ["10", "800", "0"]
    );
    case.run("list --match '@*' --topic @secret")
        .exits(6)
        .says("those on topic '@secret' may be missing");
}

#[test]
fn lag_is_never_negative_under_a_fast_committer() {
    let case = Case::shared();
    case.topic("@t", &[1]);
    case.commit("@g", "@t", &[1]);
    let (topic, stop) = (case.name("@t"), AtomicBool::new(false));
    let lags: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            let producer = case.kafka.producer(&[("linger.ms", "0")]);
            while !stop.load(Ordering::Relaxed) {
                lab::send(&producer, &topic, 0, "value");
                case.commit("@g", "@t", &[case.kafka.log_end(&topic, 0)]);
            }
        });
        let runs: Vec<_> = (0..40).map(|_| case.run("describe @g")).collect();
        stop.store(true, Ordering::Relaxed);
        runs.into_iter()
            .map(|run| run.exits(0).column("LAG")[0].parse::<i64>().unwrap())
            .collect()
    });
    assert!(lags.iter().all(|&lag| lag >= 0), "{lags:?}");
    assert!(case.offsets("@g", "@t")[0] > 10, "the group was busy");
}

#[test]
fn the_number_of_calls_does_not_grow_with_topics_or_partitions() {
    let case = Case::shared().with_orders();
    let calls = || {
        [
            "describe @worker",
            // How often the guard looks into the offsets topic depends on the age of the commits.
            "reset-offsets @worker --all-topics --to-latest --settle 0s",
        ]
        .map(|line| {
            let log = case
                .run(&format!("{line} -X debug=protocol"))
                .exits(0)
                .stderr;
            ["DescribeGroups", "OffsetFetch", "ListOffsets"]
                .map(|call| log.matches(&format!("Sent {call}Request")).count())
        })
    };
    assert_eq!(calls(), [[1, 1, 2]; 2]);
    for topic in ["@a", "@b", "@c"] {
        case.topic(topic, &[0; 10]);
        case.commit("@worker", topic, &[0; 10]);
    }
    assert_eq!(calls(), [[1, 1, 2]; 2]);
}

#[test]
fn describing_needs_no_read_permission() {
    let case = Case::shared().with_orders();
    let member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    case.kafka.deny(Denied::GroupRead, &case.name("@worker"));
    case.kafka.deny(Denied::TopicRead, &case.name("@orders"));
    assert_eq!(
        case.run("--describe --group @worker")
            .exits(0)
            .column("LAG"),
        ["10", "800", "0"]
    );
    case.run("--describe --group @worker --members")
        .exits(0)
        .prints(&member.member_id);
    case.run("--describe --group @worker --state")
        .exits(0)
        .prints("Stable");
}

#[test]
fn a_member_with_a_garbled_assignment_costs_only_its_ownership() {
    let case = Case::shared().with_orders();
    case.commit("@other", "@orders", &[1, 1000, 100]);
    let (group, topic) = (case.name("@worker"), case.name("@orders"));
    let member = case
        .kafka
        .join_with_assignment("consumer", &group, &topic, vec![1].into());
    let run = case
        .run("describe --match '@*'")
        .exits(6)
        .says("Warning: group '@worker'")
        .says(&member.member_id);
    assert_eq!(run.column("LAG"), ["99", "0", "0", "10", "800", "0"]);
    assert_eq!(
        case.run("members @worker").exits(6).column("#PARTITIONS"),
        ["-"]
    );
    case.run("delete @worker").exits(3).says("1 member");
}
