//! Resets, deletions, offset files, and commands on every group of a cluster.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use lab::{Kafka, Spec};

use super::comparable;
use crate::support::Case;

#[test]
fn resets_agree() {
    let case = Case::shared();
    let now = Timestamp::now();
    let ago = |minutes| Some((now - SignedDuration::from_mins(minutes)).as_millisecond());
    case.topic("@t", &[0, 0]);
    case.topic("@u", &[200]);
    case.topic("@empty", &[0]);
    case.kafka.produce_timed(
        &case.name("@t"),
        &vec![[vec![ago(120); 50], vec![ago(60); 150]].concat(); 2],
    );
    let arrange = || {
        for group in ["@a", "@b"] {
            case.idle_group(group, "@t", &[100, 100]);
            case.commit(group, "@u", &[100]);
        }
    };
    let state = || {
        ["@a", "@b"].map(|group| [case.offsets(group, "@t"), case.offsets(group, "@u")].concat())
    };
    let in_india = (now - SignedDuration::from_mins(90))
        .display_with_offset(jiff::tz::Offset::from_seconds(19_800).unwrap());
    let yesterday = (now - SignedDuration::from_hours(24)).strftime("%Y-%m-%dT%H:%M:%S.000");
    let untouched = [100, 100, 100];
    let cases = [
        ("--all-topics --to-offset 50", untouched),
        ("--all-topics --to-offset 50 --dry-run", untouched),
        ("--all-topics --to-offset=50 --execute", [50, 50, 50]),
        (
            "--topic @t:1 --topic @u --to-earliest --execute",
            [100, 0, 0],
        ),
        ("--topic @t --to-latest --execute", [200, 200, 100]),
        ("--topic @t --to-current --execute", untouched),
        ("--topic @t:0 --to-offset 1 --execute", [1, 100, 100]),
        ("--topic @t:0 --to-offset -1 --execute", [0, 100, 100]),
        ("--topic @t:0 --shift-by 50 --execute", [150, 100, 100]),
        ("--topic @t:0 --shift-by -50 --execute", [50, 100, 100]),
        ("--topic @t:0 --shift-by 150 --execute", [200, 100, 100]),
        ("--topic @t:0 --shift-by=-150 --execute", [0, 100, 100]),
        (
            &format!("--topic @t --to-datetime {yesterday} --execute"),
            [0, 0, 100],
        ),
        (
            &format!("--topic @t --to-datetime {in_india:.3} --execute"),
            [50, 50, 100],
        ),
        ("--topic @t --by-duration PT90M --execute", [50, 50, 100]),
        ("--topic @empty --by-duration PT1M --dry-run", untouched),
    ];
    for (words, expected) in cases {
        assert_eq!(
            case.compare(
                &format!("--reset-offsets --group @a {words}"),
                0,
                arrange,
                state
            ),
            [expected, untouched]
        );
    }
    let both = "--reset-offsets --group @a --group @b --all-topics --to-offset 50 --execute";
    assert_eq!(case.compare(both, 0, arrange, state), [[50; 3]; 2]);

    // The Java tool would call this partition empty.
    let fallback = case
        .run("--reset-offsets --group @a --topic @t:0 --by-duration PT0.1S")
        .exits(0);
    let warning = "\nWarn: Partition 0 from topic @t has no record at or after that time. Falling back to latest known offset.\n";
    assert_eq!(
        fallback
            .prints(warning)
            .says("WARN: No action will be performed")
            .rows()[2],
        "@a @t 0 200"
    );
    case.run("--reset-offsets --group @a --topic @u --to-offset 999")
        .exits(0)
        .says("New offset (999) is higher than latest offset");
}

#[test]
fn resets_agree_on_active_and_missing_groups() {
    let case = Case::shared().with_orders();
    case.idle_group("@live", "@orders", &[1, 1, 1]);
    let _member = case
        .kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0]);
    let arrange = || case.commit("@worker", "@orders", &[90, 200, 100]);
    let state = || ["@live", "@worker"].map(|group| case.offsets(group, "@orders"));
    let reset = "--reset-offsets --topic @orders --to-earliest --execute";
    case.compare(&format!("{reset} --group @live"), 3, arrange, state);
    assert_eq!(
        case.compare(
            &format!("{reset} --group @live --group @worker"),
            6,
            arrange,
            state
        ),
        [[1; 3], [0; 3]]
    );

    let forget = || _ = case.run("delete @new --settle 0s");
    assert_eq!(
        case.compare(&format!("{reset} --group @new"), 0, forget, || case
            .offsets("@new", "@orders")),
        [0; 3]
    );
    case.run(&format!("{reset} --group @newer"))
        .exits(0)
        .says("1 group created ('@newer')");
    case.run("--reset-offsets --group @typo --all-topics --to-earliest --execute")
        .exits(4)
        .prints("Group @typo not found.");
    case.run("--reset-offsets --group @worker --topic @orders:9 --to-earliest")
        .exits(4)
        .prints("@orders:9 does not exist");
    assert!(!case.has_group("@typo"));
}

#[test]
fn what_either_tool_exports_the_other_imports() {
    let case = Case::shared().with_orders();
    let long = "@a-topic-name-longer-than-24-chars";
    let odd = "@my group,\"x\"";
    case.topic(long, &[9]);
    case.idle_group(odd, long, &[2]);
    let state = || (case.offsets("@worker", "@orders"), case.offsets(odd, long));
    let scramble = || {
        case.commit("@worker", "@orders", &[5, 5, 5]);
        case.commit(odd, long, &[5]);
    };
    let one = "--group @worker";
    let both = &*format!("--group @worker --group '{odd}'");
    for (exported, imported, expected) in [(one, one, 5), (both, both, 2), (both, one, 5)] {
        case.commit("@worker", "@orders", &[90, 200, 100]);
        case.commit(odd, long, &[2]);
        let export =
            format!("--reset-offsets {exported} --all-topics --to-current --dry-run --export");
        let by_java = case.java(&export);
        let by_kcg = case.run(&export).exits(0);
        assert_eq!(comparable(&by_kcg), comparable(&by_java));
        case.write("java.csv", &by_java.stdout);
        case.write("kcg.csv", &by_kcg.stdout);

        let import = |file| format!("--reset-offsets {imported} --from-file {file} --execute");
        scramble();
        case.java(&import("kcg.csv"));
        assert_eq!(state(), (vec![90, 200, 100], vec![expected]));
        scramble();
        case.run(&import("java.csv")).exits(0);
        assert_eq!(state(), (vec![90, 200, 100], vec![expected]));
    }
    case.idle_group("@absent", "@orders", &[1]);
    case.compare_read(
        "--reset-offsets --group @absent --from-file kcg.csv --dry-run",
        4,
    );
    let failed =
        case.run("--reset-offsets --group @worker --topic @nope --to-current --dry-run --export");
    failed.fails_with(4, "topic '@nope' does not exist");
}

#[test]
fn deletions_agree() {
    let case = Case::shared().with_orders();
    case.idle_group("@live", "@orders", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0]);
    let arrange = || {
        for group in ["@worker", "@other"] {
            case.idle_group(group, "@orders", &[90, 200, 100]);
        }
    };
    let state = || {
        BTreeMap::from(["@worker", "@other", "@live"].map(|group| {
            (
                group,
                (case.has_group(group), case.offsets(group, "@orders")),
            )
        }))
    };
    let cases = [
        ("--delete --group @worker", 0),
        ("--delete --group @worker --group @other", 0),
        ("--delete --group @live", 3),
        ("--delete --group @missing", 4),
        ("--delete --group @worker --group @live", 6),
        ("--delete-offsets --group @worker --topic @orders", 0),
        ("--delete-offsets --group @worker --topic @orders:0,2", 0),
    ];
    for (line, code) in cases {
        case.compare(line, code, arrange, state);
    }
    // kcg refuses these before asking the broker, so it has no table of the broker's answers.
    let before = state();
    case.run("--delete-offsets --group @missing --topic @orders")
        .exits(4)
        .prints("\nError: The group id does not exist.\n");
    case.run("--delete-offsets --group @live --topic @orders")
        .exits(3)
        .prints("\nError: The group is not empty.\n");
    case.run("--delete-offsets --group @other --topic @nope")
        .exits(4)
        .prints("topic '@nope' does not exist");
    assert_eq!(state(), before);
}

#[test]
fn commands_on_a_whole_cluster_agree() {
    let kafka = Kafka::start(Spec::default());
    let case = Case::on(&kafka);
    // No group has ever existed here, so there is no coordinator yet.
    case.run("describe @nobody").fails_with(4, "not found");
    case.run("list").exits(0).says("No consumer groups found.");

    case.topic("@t", &[100]);
    let newest_protocol = *kafka.protocols().last().unwrap();
    let _live = kafka
        .consumer(
            newest_protocol,
            &case.name("@live"),
            &[&case.name("@t")],
            &[],
        )
        .owning(1);
    kafka
        .join_as("connect", &case.name("@connect"), &case.name("@t"), &[])
        .leave();
    let arrange = || {
        case.idle_group("@idle", "@t", &[7]);
        case.commit("@simple", "@t", &[8]);
    };
    arrange();
    for flags in [
        "",
        "--type",
        "--state stable,Dead",
        "--type CLASSIC --state",
        "--type=consumer --state=empty,",
        "--state ''",
    ] {
        case.compare_read(&format!("--list {flags}"), 0);
    }
    case.compare_read("--describe --all-groups", 0);
    let state = || {
        ["@idle", "@simple", "@connect"]
            .map(|group| (case.has_group(group), case.offsets(group, "@t")))
    };
    case.run("reset-offsets --all-groups --all-topics --to-latest --execute")
        .exits(3);
    assert_eq!(case.offsets("@idle", "@t"), [7]);
    case.topic("@u", &[5]);
    case.run("reset-offsets --all-groups --topic @u --to-latest --execute")
        .exits(4);
    assert_eq!(case.offsets("@idle", "@u"), [0; 0]);
    let reset = case.compare(
        "--reset-offsets --all-groups --all-topics --to-offset 50 --execute",
        6,
        arrange,
        state,
    );
    assert_eq!(
        reset.map(|(_, offsets)| offsets),
        [vec![50], vec![50], vec![]]
    );
    let deleted = case.compare("--delete --all-groups", 6, arrange, state);
    assert_eq!(deleted.map(|(exists, _)| exists), [false, false, true]);
}

#[test]
fn a_file_creates_the_group_that_is_named_with_it() {
    let case = Case::shared().with_orders();
    case.write("three.csv", "@orders,0,7\n");
    case.run("reset-offsets @new --from-file three.csv --execute")
        .fails_with(4, "--create");
    assert!(!case.has_group("@new"));

    let forget = || _ = case.run("delete @new --settle 0s");
    let state = || case.offsets("@new", "@orders");
    let import = "--reset-offsets --group @new --from-file three.csv --execute";
    assert_eq!(case.compare(import, 0, forget, state), [7]);
}
