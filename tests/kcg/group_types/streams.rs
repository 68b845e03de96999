//! Kafka Streams apps, on the classic protocol and on their own (KIP-1071).

use lab::{Denied, Release, StreamsProtocol, wait_until};

use super::{apache, cells, type_of, undo_line};
use crate::support::{Case, Run};

const REPARTITION: &str = "@app-keyed-repartition";

/// Runs `@app` over the 20 records of `@clicks`, stops it, and adds 10 more.
fn stopped_app(protocol: StreamsProtocol, while_running: impl FnOnce(&Case)) -> Case<'static> {
    let case = Case::with_kip_848();
    case.topic("@clicks", &[10, 10]);
    let app = case
        .kafka
        .streams_app(protocol, &case.name("@app"), &case.name("@clicks"));
    wait_until("the app to process its input", || {
        case.offsets("@app", "@clicks") == [10, 10]
            && case.offsets("@app", REPARTITION).iter().sum::<i64>() == 20
    });
    assert_eq!(type_of(&case, "@app"), protocol.name());
    for change in [
        "reset-offsets @app --all-topics --to-earliest --execute",
        "delete-offsets @app --topic @clicks",
        "delete @app",
    ] {
        case.run(change).exits(3).says("with 1 member");
    }
    while_running(&case);
    app.stop();
    case.run("check @app --inactive --wait 30s").exits(0);
    case.kafka.produce(&case.name("@clicks"), &[4, 6]);
    case
}

fn shows_a_lag_of_ten(case: &Case) {
    let run = |line| case.run_as_production_user(line);
    assert_eq!(
        run("describe @app --by group").exits(0).column("LAG"),
        ["10"]
    );
    run("check --match '@a*' --max-lag 10").exits(0);
    assert_eq!(
        run("check --match '@a*' --max-lag 9")
            .exits(5)
            .column("SEEN"),
        ["10"]
    );
    run("describe --match '@*' -o prometheus")
        .exits(0)
        .prints("kafka_consumergroup_lag_sum{consumergroup=\"@app\",topic=\"@clicks\"} 10\n");
}

fn resets_only_its_input(case: &Case) {
    let repartitioned = case.offsets("@app", REPARTITION);
    let reset = "reset-offsets @app --all-topics --to-earliest";
    case.run(reset)
        .exits(0)
        .says(&format!(
            "Left alone 1 repartition topic, which only --topic selects: {REPARTITION}."
        ))
        .says("state stores and internal topics of a Streams app are not reset");
    let commits = case.kafka.commits(&case.name("@app"));
    let undo = undo_line(case, &format!("{reset} --execute"));
    assert_eq!(case.offsets("@app", "@clicks"), [0, 0]);
    assert_eq!(case.offsets("@app", REPARTITION), repartitioned);
    case.run_as_production_user(&undo).exits(0);
    assert_eq!(case.kafka.commits(&case.name("@app")), commits);

    let named = case.run(&format!(
        "reset-offsets @app --topic {REPARTITION} --to-offset 0"
    ));
    assert_eq!(named.exits(0).column("TOPIC"), [REPARTITION; 2]);
    case.run("reset-offsets @app --all-topics --to-current --export")
        .prints(REPARTITION);
}

/// Apache's tool shows only the partitions of active tasks, so the groups must be running. `@app` is
/// caught up, and `@stuck` has a lag.
fn agrees_with_apaches_tool(case: &Case) {
    case.commit("@stuck", "@clicks", &[3, 4]);
    case.kafka
        .join_streams_group(&case.name("@stuck"), &case.name("@clicks"));
    let committed_rows = |run: &Run, lag| {
        let mut rows = cells(
            run,
            &[
                "GROUP",
                "TOPIC",
                "PARTITION",
                "CURRENT-OFFSET",
                "LOG-END-OFFSET",
                lag,
            ],
        );
        rows.retain(|row| row.starts_with('@') && !row.contains(" - "));
        rows
    };
    let tool = Release::newest().streams_groups_tool();
    let theirs = apache(
        case,
        tool,
        "--describe --group @app --group @stuck --verbose",
    );
    let ours = committed_rows(&case.run("describe @app @stuck"), "LAG");
    assert!(
        ours.len() >= 5 && ours.contains(&"@stuck @clicks 0 3 10 7".into()),
        "{ours:?}"
    );
    assert_eq!(ours, committed_rows(&theirs, "OFFSET-LAG"));
}

#[test]
fn a_streams_app_on_the_classic_protocol() {
    let case = stopped_app(StreamsProtocol::Classic, |_| {});
    shows_a_lag_of_ten(&case);
    resets_only_its_input(&case);
    case.run("--reset-offsets --group @app --all-topics --to-earliest --dry-run")
        .exits(0)
        .prints(REPARTITION);

    // Its commit metadata alone still shows what it is.
    case.run(&format!("delete-offsets @app --topic {REPARTITION}"))
        .exits(0);
    case.run("delete @app --dry-run")
        .exits(0)
        .says("a Streams app are not reset");
}

#[test]
fn a_streams_app_on_its_own_protocol() {
    let case = stopped_app(StreamsProtocol::Streams, |case| {
        let members = case
            .run_as_production_user("members @app --verbose")
            .exits(0);
        assert_eq!(
            cells(&members, &["#PARTITIONS", "ACTIVE-TASKS", "STANDBY-TASKS"]),
            ["4 0_0,0_1,1_0,1_1 -"]
        );
        let owners = case.run("describe @app").column("CONSUMER-ID");
        assert_eq!(owners, [members.column("CONSUMER-ID")[0].as_str(); 4]);
        let state = case.run("state @app --verbose").exits(0);
        assert_eq!(state.column("GROUP-EPOCH"), members.column("CURRENT-EPOCH"));
        agrees_with_apaches_tool(case);
    });
    shows_a_lag_of_ten(&case);

    resets_only_its_input(&case);
    assert_eq!(type_of(&case, "@app"), "streams");
    let timeline = case.run("timeline @app -o json").exits(0).json();
    let events = timeline["groups"][0]["events"].as_array().unwrap();
    let with_member = |key: &str| {
        let has_member = |event: &&serde_json::Value| {
            event[key][0]["host"] == "/127.0.0.1" && event["type"] == "streams"
        };
        events.iter().filter(has_member).count()
    };
    assert_eq!(
        (with_member("joined"), with_member("left")),
        (1, 1),
        "{timeline}"
    );
    assert_eq!(
        events
            .iter()
            .filter(|event| event["event"] == "rewind")
            .count(),
        2,
        "{timeline}"
    );

    case.run("delete @app --dry-run")
        .exits(0)
        .says("of type streams back as a classic one");
    let undo = undo_line(&case, "delete @app");
    assert!(!case.has_group("@app"));
    case.run(&undo)
        .exits(0)
        .says("of type streams back as a classic one");
    case.kafka
        .join_streams_group(&case.name("@app"), &case.name("@clicks"));
    assert_eq!(type_of(&case, "@app"), "streams");
    assert_eq!(case.offsets("@app", "@clicks"), [10, 10]);
}

#[test]
fn an_input_topic_without_a_commit_fails_a_check_on_lag() {
    let case = Case::with_kip_848().with_orders();
    case.topic("@new", &[3]);
    case.kafka
        .idle_streams_group(&case.name("@app"), &case.name("@new"));
    case.commit("@app", "@orders", &[100, 1000, 100]);
    case.run("check --match '@app' --max-lag 0")
        .exits(5)
        .prints("@new:0 holds records but has no commit");
}

#[test]
fn a_streams_group_that_lacks_its_input_is_not_ready_and_is_refused() {
    let case = Case::with_kip_848();
    case.kafka
        .join_streams_group(&case.name("@app"), &case.name("@missing"));
    assert_eq!(
        case.run("list --match '@*' --state notready")
            .column("STATE"),
        ["NotReady"]
    );
    case.run("describe @app")
        .exits(6)
        .says("a topic of its topology is missing");
    case.run("delete @app")
        .exits(3)
        .says("is active (NotReady)");
}

#[test]
fn a_forbidden_topic_in_the_topology_is_named_as_the_cause_and_passes_nothing() {
    let case = Case::with_kip_848().with_orders();
    case.topic("@secret", &[1]);
    case.kafka
        .idle_streams_group(&case.name("@app"), &case.name("@secret"));
    case.commit("@app", "@orders", &[100, 1000, 100]);
    case.kafka.deny(Denied::TopicAll, &case.name("@secret"));
    assert_eq!(
        case.run("describe @app").exits(6).column("LAG"),
        ["0", "0", "0"]
    );
    case.run("check --match '@app' --max-lag 0").exits(5);
    case.run("reset-offsets @app --all-topics --to-earliest --execute")
        .fails_with(1, "missing ACL: Describe on a topic that it uses");
}

#[test]
fn a_stopped_app_whose_input_topic_was_deleted_is_not_caught_up() {
    let case = Case::with_kip_848();
    case.topic("@input", &[40]);
    case.commit("@app", "@input", &[0]);
    case.kafka
        .idle_streams_group(&case.name("@app"), &case.name("@input"));
    case.kafka.delete_topic(&case.name("@input"));
    wait_until("the commits to go", || {
        case.offsets("@app", "@input").is_empty()
    });
    case.run("describe @app")
        .exits(6)
        .says("the topic does not exist");
    case.run("check @app --max-lag 0").exits(5);
    case.run("delete @app").exits(0);
}
