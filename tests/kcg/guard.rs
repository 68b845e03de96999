//! No change touches a group that is in use.

use lab::wait_until;

use crate::support::{Case, GLACIAL};

pub const CHANGES: [&str; 5] = [
    "reset-offsets @worker --topic @orders --to-earliest --execute",
    "reset-offsets @worker --topic @orders --to-earliest --dry-run",
    "delete @worker",
    "delete @worker --dry-run",
    "delete-offsets @worker --topic @orders",
];

#[test]
fn a_member_of_either_protocol_refuses_every_change_until_it_leaves() {
    for &protocol in Case::shared().kafka.protocols() {
        let case = Case::shared().with_orders();
        let topic = case.name("@orders");
        let consumer = case
            .kafka
            .consumer(
                protocol,
                &case.name("@worker"),
                &[&topic],
                &[("client.id", "pod-7")],
            )
            .owning(3);
        let id = case.run("members @worker").column("CONSUMER-ID").remove(0);
        for change in CHANGES {
            case.run(change)
                .exits(3)
                .says(&format!("1 member: {id} (client pod-7 on /127.0.0.1)"))
                .says("Nothing was written.");
        }
        assert_eq!(
            case.run(CHANGES[1]).column("NEW-OFFSET"),
            ["0", "0", "0"],
            "a refused preview still shows its plan"
        );
        assert_eq!(case.run(CHANGES[0]).stdout, "");
        assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

        drop(consumer);
        wait_until("the group to be Empty", || {
            case.run("state @worker").stdout.contains("Empty")
        });
        case.run("reset-offsets @worker --topic @orders:0,2 --to-earliest")
            .exits(0)
            .says("Nothing was written");
        assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
        case.run("reset-offsets @worker --topic @orders:0,2 --to-earliest --execute")
            .exits(0);
        assert_eq!(case.offsets("@worker", "@orders"), [0, 200, 0]);
    }
}

#[test]
fn a_consumer_that_joins_between_guard_and_write_stops_the_write_and_is_not_undone() {
    let case = Case::shared().with_orders();
    case.idle_group("@other", "@orders", &[10, 10, 10]);
    let glacial = case.kafka.address(GLACIAL);
    let mut member = None;
    let run = case.run_during(
        &format!("-b {glacial} --timeout 60s {} @other", CHANGES[0]),
        |_| {
            wait_until("the journal", || case.journal().exists());
            member = Some(
                case.kafka
                    .join(&case.name("@worker"), &case.name("@orders"), &[0]),
            );
        },
    );
    let run = run.exits(6).says("Error: a consumer has joined the group");
    assert_eq!(run.column("RESULT"), [["done"; 3], ["failed"; 3]].concat());
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    let id = case.run("undo").column("ID").remove(0);
    // The group that was not changed is no obstacle while it runs.
    case.run(&format!("undo {id}")).exits(0);
    member.unwrap().leave();
    case.commit("@worker", "@orders", &[95, 800]);
    case.run(&format!("undo {id} --execute"))
        .exits(0)
        .says("Leaving alone 3 partitions that the change failed to write, of '@worker'.");
    assert_eq!(case.offsets("@worker", "@orders"), [95, 800, 100]);
    assert_eq!(case.offsets("@other", "@orders"), [10, 10, 10]);
}

#[test]
fn commits_are_read_only_once_the_group_is_known_to_be_empty() {
    let log = Case::shared()
        .with_orders()
        .run("delete @worker --dry-run -X debug=protocol")
        .exits(0)
        .stderr;
    let place = |event| {
        log.find(event)
            .unwrap_or_else(|| panic!("no {event} in {log}"))
    };
    assert!(
        place("Received DescribeGroupsResponse") < place("Sent OffsetFetchRequest"),
        "{log}"
    );
}

#[test]
fn one_active_group_refuses_all_unless_it_is_skipped() {
    let case = Case::shared().with_orders();
    case.idle_group("@live", "@orders", &[1, 1, 1]);
    let _member = case
        .kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0]);
    let reset = "reset-offsets --match '@*' --topic @orders --to-latest --execute";

    case.run(reset)
        .exits(3)
        .says("group '@live' is active")
        .says("--skip-active would go on with 1 idle group");
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    let groups = &case
        .run(&format!("{reset} --skip-active -o json"))
        .exits(6)
        .json()["groups"];
    assert_eq!(
        (&groups[0]["group"], &groups[0]["result"]),
        (&"@worker".into(), &"done".into())
    );
    assert!(
        groups[1]["error"]
            .as_str()
            .unwrap()
            .starts_with("group '@live' is active")
    );
    assert_eq!(case.offsets("@worker", "@orders"), [100, 1000, 100]);
    assert_eq!(case.offsets("@live", "@orders"), [1, 1, 1]);
    case.run("delete @live --skip-active").exits(3);
}

#[test]
fn a_group_that_holds_no_offsets_is_named_and_never_changed() {
    let case = Case::shared().with_orders();
    case.kafka
        .join_as(
            "connect",
            &case.name("@connect"),
            &case.name("@orders"),
            &[],
        )
        .leave();
    let refusal = "group '@connect' is not a consumer group: its protocol is 'connect'";
    let reset = "--topic @orders --to-earliest --execute";
    for command in [
        "describe",
        "state",
        "delete",
        &format!("reset-offsets {reset} --create"),
    ] {
        case.run(&format!("{command} @connect"))
            .fails_with(1, refusal);
    }
    case.run(&format!("--reset-offsets {reset} --group @connect"))
        .exits(1)
        .prints(refusal);
    case.run("delete @missing @connect")
        .exits(1)
        .says("group '@missing' not found");
    assert!(case.has_group("@connect"));
    assert_eq!(case.offsets("@connect", "@orders"), [0; 0]);
    assert_eq!(
        case.run("list --match '@*'").exits(0).column("GROUP"),
        ["@worker"]
    );
}
