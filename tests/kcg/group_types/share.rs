//! Share groups (KIP-932).

use lab::{Denied, Release, send, wait_until};

use super::{apache, cells, type_of, undo_line};
use crate::support::Case;

fn start_offsets(case: &Case) -> Vec<String> {
    case.run("describe @queue")
        .exits(0)
        .column("CURRENT-OFFSET")
}

#[test]
fn a_share_consumers_numbers_are_apaches_and_a_reset_of_them_can_be_undone() {
    let case = Case::with_kip_848();
    let (group, topic) = (case.name("@queue"), case.name("@jobs"));
    // The consumer holds the record at offset 3 of partition 0, and accepts the six after it.
    case.topic("@jobs", &[3, 0]);
    let producer = case.kafka.producer(&[]);
    send(&producer, &topic, 0, "slow");
    wait_until("the slow record", || case.kafka.log_end(&topic, 0) == 4);
    case.kafka.produce(&topic, &[6, 0]);
    case.kafka.set_start_offsets(&group, &topic, &[0, 0]);
    let consumer = case.kafka.share_consumer(&group, &topic);
    wait_until("all but one record to be acknowledged", || {
        case.run("describe @queue").column("LAG") == ["1", "0"]
    });

    assert_eq!(
        case.run("describe @queue").column("CONSUMER-ID"),
        ["-", "-"]
    );
    let members = case
        .run_as_production_user("members @queue --verbose")
        .exits(0);
    assert_eq!(
        cells(&members, &["CLIENT-ID", "ASSIGNMENT", "LAG"]),
        ["lab @jobs:0,1 -"]
    );
    case.run("check @queue --max-lag 1 --state stable --min-members 1")
        .exits(0);
    for change in [
        "reset-offsets @queue --all-topics --to-latest --execute",
        "delete @queue",
    ] {
        case.run(change)
            .exits(3)
            .says("is active (Stable) with 1 member");
    }
    case.run("evict @queue")
        .fails_with(1, "which is a share group");

    consumer.stop();
    case.kafka.produce(&topic, &[0, 10]);
    let ours = case.run_as_production_user("describe @queue").exits(0);
    let tool = Release::newest().share_groups_tool();
    let theirs = apache(&case, tool, "--describe --group @queue");
    assert_eq!(
        cells(&ours, &["TOPIC", "PARTITION", "CURRENT-OFFSET", "LAG"]),
        cells(&theirs, &["TOPIC", "PARTITION", "START-OFFSET", "LAG"])
    );
    assert_eq!(ours.column("LAG"), ["1", "10"]);
    let timeline = case.run("timeline @queue").exits(0).says("start offsets");
    assert_eq!(
        timeline.stdout.matches("lab on /127.0.0.1").count(),
        2,
        "{timeline:#?}"
    );

    let before = start_offsets(&case);
    let reset = "reset-offsets @queue --all-topics --to-latest";
    case.run(reset)
        .exits(0)
        .says("acknowledged records above the new ones are delivered again");
    assert_eq!(start_offsets(&case), before);

    // A reset to the present start offset is still a change, since it forgets what was acknowledged.
    let same = format!(
        "reset-offsets @queue --topic @jobs:0 --to-offset {} --execute",
        before[0]
    );
    assert_eq!(case.run(&same).exits(0).column("RESULT"), ["done"]);
    let redelivered = 10 - before[0].parse::<i64>().unwrap();
    assert_eq!(
        case.run("describe @queue").column("LAG")[0],
        redelivered.to_string()
    );
    assert_eq!(case.run(&same).exits(0).column("RESULT"), ["unchanged"]);

    let undo = undo_line(&case, &format!("{reset} --execute"));
    assert_eq!(start_offsets(&case), ["10", "10"]);
    case.run_as_production_user(&undo).exits(0);
    assert_eq!(start_offsets(&case), before);
}

#[test]
fn records_that_were_deleted_after_their_acknowledgement_are_not_lost() {
    let case = Case::with_kip_848();
    let (group, topic) = (case.name("@queue"), case.name("@jobs"));
    case.topic("@jobs", &[30]);
    case.kafka.set_start_offsets(&group, &topic, &[0]);
    case.kafka
        .set_start_offsets(&case.name("@late"), &topic, &[0]);
    let _consumer = case.kafka.share_consumer(&group, &topic);
    wait_until("every record to be acknowledged", || {
        case.run("describe @queue").column("LAG") == ["0"]
    });
    case.kafka.delete_records(&topic, 0, 30);
    case.run("check @queue --max-lag 0").exits(0);
    case.run("diagnose @queue --window 300ms --fail-on warning")
        .exits(0);
    case.run("describe @late")
        .says("30 offsets deleted unread and 0 still readable");
}

#[test]
fn a_missing_start_offset_fails_only_a_check_that_asks_for_the_group() {
    let case = Case::with_kip_848().with_orders();
    case.kafka
        .idle_share_group(&case.name("@queue"), &case.name("@orders"));
    let described = case.run("describe @queue").exits(0);
    assert_eq!(cells(&described, &["CURRENT-OFFSET", "LAG"]), ["- -"; 3]);
    case.run("check --match '@*' --max-lag 1000")
        .exits(0)
        .prints("has no start offset");
    case.run("check @queue --max-lag 1000").exits(5);
    case.run("check --match '@*' --type share --max-lag 1000")
        .exits(5);

    let undo = undo_line(
        &case,
        "reset-offsets @queue --topic @orders:1 --to-offset 900 --execute",
    );
    assert_eq!(start_offsets(&case), ["-", "900", "-"]);
    case.run("check --match '@q*' --max-lag 100").exits(0);
    case.run("check --match '@q*' --max-lag 99").exits(5);
    case.run(&undo).exits(0);
    assert_eq!(start_offsets(&case), ["-"; 3]);
}

#[test]
fn a_share_groups_offsets_go_by_whole_topics_and_it_comes_back_as_a_share_group() {
    let case = Case::with_kip_848().with_orders();
    case.topic("@refunds", &[5, 5]);
    case.run("reset-offsets @queue --type share --create --topic @orders --to-offset 9 --execute")
        .exits(0);
    assert_eq!(type_of(&case, "@queue"), "share");

    // Undoing the first of these must not take the second with it.
    let undo = undo_line(
        &case,
        "reset-offsets @queue --topic @refunds:0 --to-offset 1 --execute",
    );
    case.run("reset-offsets @queue --topic @refunds:1 --to-offset 2 --execute")
        .exits(0);
    case.run(&undo).exits(0);
    let all = ["9", "9", "9", "-", "2"];
    assert_eq!(start_offsets(&case), all);

    case.run("delete-offsets @queue --topic @orders:0")
        .fails_with(2, "only by whole topics");
    let undo = undo_line(&case, "delete-offsets @queue --topic @orders");
    assert_eq!(start_offsets(&case), ["-", "2"]);
    case.run(&undo).exits(0);
    assert_eq!(start_offsets(&case), all);

    let undo = undo_line(&case, "delete @queue");
    assert!(!case.has_group("@queue"));
    case.idle_group("@queue", "@orders", &[1]);
    case.run(&undo)
        .fails_with(1, "is of type classic, not share");
    case.run("delete @queue").exits(0);
    case.run(&undo).exits(0);
    assert_eq!(type_of(&case, "@queue"), "share");
    assert_eq!(start_offsets(&case), all);
}

#[test]
fn a_forbidden_topic_costs_a_share_group_only_its_members() {
    let case = Case::with_kip_848().with_orders();
    let (group, secret) = (case.name("@queue"), case.name("@secret"));
    case.topic("@secret", &[1]);
    case.kafka
        .set_start_offsets(&group, &case.name("@orders"), &[1, 2, 3]);
    case.kafka.join_share_group(&group, &secret);
    case.kafka.deny(Denied::TopicAll, &secret);
    let described = case
        .run("describe @queue")
        .exits(6)
        .says("missing ACL: Describe on a topic");
    assert_eq!(described.column("CURRENT-OFFSET"), ["1", "2", "3"]);
    case.run("delete @queue").exits(3);
}
