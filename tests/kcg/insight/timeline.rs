//! `timeline`.

use serde_json::json;

use super::{first_group, join};
use crate::support::Case;

/// The event and detail of each row.
fn events(case: &Case, arguments: &str) -> Vec<String> {
    let rows = case
        .run(&format!("timeline {arguments} --no-header"))
        .exits(0)
        .rows();
    rows.iter()
        .map(|row| row.splitn(3, ' ').last().unwrap().to_owned())
        .collect()
}

#[test]
fn resets_and_deletions_are_told_even_of_a_group_that_is_gone() {
    let case = Case::shared().with_orders();
    let since = jiff::Timestamp::now();
    case.run("reset-offsets @worker --topic @orders:1 --to-latest --execute")
        .exits(0);
    case.run("reset-offsets @worker --topic @orders:0 --shift-by -40 --execute")
        .exits(0);
    let told = events(
        &case,
        &format!(
            "@worker --since {}",
            since + jiff::SignedDuration::from_millis(1)
        ),
    );
    let moves = [
        "jump @orders:1 from 200 to 1000, 800 offsets ahead, with no member",
        "rewind @orders:0 from 90 to 50, 40 offsets back, with no member",
    ];
    assert_eq!(told[..2], moves);
    assert!(
        told[2].starts_with("last-commit") && told.len() == 3,
        "{told:?}"
    );

    case.run("delete @worker").exits(0);
    let told = events(&case, "@worker");
    assert_eq!(
        told[..2],
        [
            "rebalance generation 1; 1 member; joined: lab on /127.0.0.1",
            "rebalance generation 2; 0 members; left: lab on /127.0.0.1"
        ]
    );
    assert_eq!(
        told[5..],
        [
            "offsets-deleted @orders:0,1,2",
            "group-deleted deleted or expired"
        ]
    );
    case.run("timeline @never").fails_with(4, "not found");
    case.run("timeline @worker --since 2999-01-01")
        .fails_with(2, "in the future");
}

#[test]
fn a_member_of_either_protocol_takes_over_a_classic_group_without_deleting_it() {
    for &protocol in Case::shared().kafka.protocols() {
        let case = Case::shared();
        case.topic("@t", &[5]);
        case.idle_group("@g", "@t", &[1]);
        let _member = join(
            &case,
            protocol,
            &[("client.id", "new"), ("group.instance.id", "pod-0")],
        )
        .owning(1);
        let group = first_group(&case.run("timeline @g -o json").exits(0));
        let events = group["events"].as_array().unwrap();
        assert!(
            events.iter().all(|event| event["event"] != "group-deleted"),
            "{group}"
        );
        let last = events.last().unwrap();
        assert_eq!(
            [&last["type"], &last["member_count"]],
            [&json!(protocol.name()), &json!(1)]
        );
        assert_eq!(
            [
                &last["joined"][0]["client_id"],
                &last["joined"][0]["group_instance_id"]
            ],
            ["new", "pod-0"]
        );
    }
}

#[test]
fn an_aborted_commit_is_left_out() {
    let case = Case::shared();
    case.topic("@t", &[100]);
    case.commit("@g", "@t", &[50]);
    let producer = case.kafka.transactor(&case.name("@t"));
    producer.begin(1, None).offset(&case.name("@g"), 10).abort();
    producer
        .begin(1, None)
        .offset(&case.name("@g"), 20)
        .commit();
    let told = lab::wait_for("the commit's marker", || {
        Some(events(&case, "@g")).filter(|told| told.len() > 1)
    });
    assert_eq!(
        told[..told.len() - 1],
        ["rewind @t:0 from 50 to 20, 30 offsets back"]
    );
    case.run("timeline @g")
        .says("compaction may have thinned the history");
}
