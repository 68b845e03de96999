//! `peek` and `reconcile`.

use lab::{BaseRecord, Header, OwnedHeaders};
use serde_json::json;

use super::{aged_topic, first_group, minutes_ago};
use crate::support::Case;

#[test]
fn peek_shows_the_next_records_and_moves_nothing() {
    let case = Case::shared().with_orders();
    let run = case.run("peek @worker -n 2").exits(0);
    assert_eq!(run.column("OFFSET"), ["90", "91", "200", "201"]);
    assert_eq!(
        run.column("VALUE"),
        ["value-90", "value-91", "value-200", "value-201"]
    );
    assert_eq!(
        case.run("peek @worker --topic @orders:0 -n 50")
            .exits(0)
            .column("KEY")
            .len(),
        10
    );
    case.run("peek @worker --topic @orders:2")
        .exits(0)
        .says("no record left to read");
    case.run("peek @wroker").fails_with(4, "not found");
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    case.commit("@new", "@orders", &[100]);
    let run = case
        .run("peek @new -n 1")
        .exits(0)
        .says("no usable commit on @orders:1, @orders:2");
    assert_eq!(run.column("OFFSET"), ["0", "0"]);
}

#[test]
fn peek_makes_any_bytes_safe_and_keeps_them_exact_in_json() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    let topic = case.name("@t");
    let large = vec![b'x'; 500_000];
    let headers = OwnedHeaders::new().insert(Header {
        key: "trace",
        value: Some("a\nb"),
    });
    let poison = BaseRecord::to(&topic)
        .key(&b"=1+1"[..])
        .payload(&b"\x1b[2J\xff\0"[..])
        .headers(headers);
    case.kafka.produce_records([
        poison.timestamp(1_700_000_000_123),
        BaseRecord::to(&topic).key(&b""[..]),
        BaseRecord::to(&topic).payload(&large[..]),
    ]);
    case.commit("@g", "@t", &[0]);

    let rows = case.run("peek @g").exits(0).rows();
    assert_eq!(
        rows[1],
        "@g @t 0 0 2023-11-14T22:13:20.123Z =1+1 trace=a\\nb \\u{1b}[2J\u{fffd}\\u{0}"
    );
    assert!(rows[2].ends_with("\"\" - -") && rows[3].len() > large.len());
    case.run("peek @g -n 1 -o csv").exits(0).prints(",'=1+1,");
    let records = &first_group(&case.run("peek @g -o json"))["records"];
    assert_eq!(records[0]["value_base64"], "G1sySv8A");
    assert_eq!(
        records[0]["headers"],
        json!([{"name": "trace", "value": "a\nb", "value_base64": "YQpi"}])
    );
    assert_eq!(
        [&records[1]["key"], &records[1]["value"]],
        [&json!(""), &json!(null)]
    );
}

#[test]
fn reconcile_counts_committed_records_by_their_own_timestamps() {
    let case = Case::shared();
    aged_topic(&case, &[300, 100, 300, 100]);
    let producer = case.kafka.transactor(&case.name("@t"));
    producer.begin(3, minutes_ago(100)).commit();
    producer.begin(5, minutes_ago(100)).abort();
    case.kafka
        .produce_timed(&case.name("@t"), &[vec![minutes_ago(10), minutes_ago(100)]]);
    case.commit("@g", "@t", &[15]);

    let line = "reconcile @g --from 2h --to 1h";
    assert_eq!(
        case.run(line)
            .exits(0)
            .says("6 records, and group '@g' has moved past 5")
            .rows()[1],
        "@g @t 0 15 6 5 1 yes"
    );
    case.run(&format!("{line} --processed 5")).exits(0);
    case.run(&format!("{line} --processed 4"))
        .exits(5)
        .says("committed past 1 record that");
    assert_eq!(
        case.run(&format!("{line} --max-lateness 1m"))
            .exits(0)
            .column("RECORDS"),
        ["5"]
    );

    producer.begin(1, None);
    case.run(line).exits(0);
    case.run("reconcile @g --from 2h --processed 99")
        .exits(6)
        .says("an open transaction hides");
    producer.abort();
}

#[test]
fn a_window_that_retention_has_reached_is_exit_6() {
    let case = Case::shared();
    aged_topic(&case, &[300, 200, 100, 50]);
    case.commit("@g", "@t", &[4]);
    case.kafka.delete_records(&case.name("@t"), 0, 1);
    case.run("reconcile @g --from 150m --processed 2").exits(0);
    let run = case
        .run("reconcile @g --from 6h --processed 3 -o json")
        .exits(6)
        .says("retention has deleted");
    let group = first_group(&run);
    assert_eq!(
        [&group["records"], &group["complete"], &group["missing"]],
        [&json!(3), &json!(false), &json!(null)]
    );
    case.kafka.delete_records(&case.name("@t"), 0, 4);
    case.run("reconcile @g --from 150m")
        .exits(6)
        .says("retention has deleted");
}

#[test]
fn reconcile_refuses_a_question_without_an_answer() {
    let case = Case::shared();
    case.run("reconcile @g --from 1h --to 2h")
        .fails_with(2, "must be before --to");
    case.run("reconcile @g --from yesterday")
        .fails_with(2, "--from: 'yesterday'");
    case.run("reconcile --all-groups --from 1h --processed 1")
        .fails_with(2, "name one group");
    case.run("reconcile @g --from 1h --processed 0")
        .fails_with(4, "not found");
}
