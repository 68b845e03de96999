//! A backup, and its restore to the cluster that it was made on.

use lab::{Denied, Protocol, wait_until};
use serde_json::json;

use crate::support::Case;

#[test]
fn running_groups_of_every_type_come_back_as_they_were_and_that_can_be_undone() {
    let case = Case::with_kip_848().with_orders();
    let (kafka, topic) = (case.kafka, &case.name("@orders"));
    let [classic, consumer, streams, share] =
        ["@worker", "@consumer", "@streams", "@share"].map(|group| case.name(group));
    kafka.idle_streams_group(&streams, topic);
    for group in [&classic, &consumer, &streams] {
        kafka.commit_annotated(group, topic, 0, 42, "caf\u{e9} \"1\"\n".as_bytes());
        kafka.commit_annotated(group, topic, 1, -1, b"no position");
    }
    kafka.set_start_offsets(&share, topic, &[7, 1000]);
    let commits = || [&classic, &consumer, &streams].map(|group| kafka.commits(group));
    let before = commits();
    assert_eq!(before[0][topic][&0].leader_epoch, Some(0));

    let member = kafka.join(&classic, topic, &[0]);
    let live = kafka.consumer(Protocol::Consumer, &consumer, &[topic], &[]);
    let live = live.owning(3);
    kafka.join_streams_group(&streams, topic);
    kafka.join_share_group(&share, topic);
    let start_offsets = || case.run("describe @share").column("CURRENT-OFFSET");
    let started_at = start_offsets();
    assert_eq!(started_at[..2], ["7", "1000"]);
    let backup = case.run("backup --match '@*'").exits(0);
    let types: Vec<_> = (0..4)
        .map(|index| backup.json()["groups"][index]["type"].clone())
        .collect();
    assert_eq!(types, ["consumer", "share", "streams", "classic"]);
    case.write("all.json", &backup.stdout);
    case.run("restore all.json --execute")
        .exits(3)
        .says("Nothing was written");

    member.leave();
    drop(live);
    kafka.leave_streams_group(&streams);
    kafka.leave_share_group(&share);
    case.run("delete @worker @consumer @streams @share --wait 60s")
        .exits(0);
    case.run("restore all.json --type share")
        .exits(0)
        .says("1 group created ('@share')");
    assert!(!case.has_group("@share"));

    let restored = case
        .run("restore all.json --execute -o json")
        .exits(0)
        .says("type consumer back as a classic one")
        .says("type streams back as a classic one")
        .says("acknowledged records");
    assert_eq!(commits(), before);
    assert_eq!(start_offsets(), started_at);
    assert_eq!(case.run("state @share").column("TYPE"), ["share"]);

    let id = restored.json()["undo_id"].as_str().unwrap().to_owned();
    case.run(&format!("undo {id} --execute --settle 0s"))
        .exits(0);
    assert!(commits().iter().all(|commits| commits.is_empty()));
    let left = case.run("backup @share").exits(0).json();
    assert_eq!(left["groups"][0]["partitions"], json!([]));

    case.run("delete @share").exits(0);
    case.idle_group("@share", "@orders", &[1]);
    case.run("restore all.json @share --execute")
        .exits(1)
        .says("is of type classic, not share");
    assert_eq!(case.offsets("@share", "@orders"), [1]);
}

#[test]
fn the_production_user_restores_what_is_selected_and_leaves_other_commits() {
    let case = Case::shared().with_orders();
    case.idle_group("@report", "@orders", &[5]);
    let backup = case
        .run_as_production_user("backup --match '@*'")
        .exits(0)
        .says("Backed up 4 offsets of 2 groups");
    assert_eq!(backup.json()["cluster"]["id"], case.kafka.cluster_id());
    case.write("b.json", &backup.stdout);
    case.commit("@worker", "@orders", &[99, 999, 99]);
    case.commit("@report", "@orders", &[6, 6]);

    let preview = case.run_as_production_user("restore b.json @worker");
    assert_eq!(preview.exits(0).column("CHANGE"), ["-9", "-799", "1"]);
    case.run_as_production_user("restore b.json @worker --topic @orders:1 --execute")
        .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [99, 200, 99]);
    assert_eq!(case.offsets("@report", "@orders"), [6, 6]);
    case.run_as_production_user("restore b.json --execute")
        .exits(0);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    assert_eq!(case.offsets("@report", "@orders"), [5, 6]);

    for (selection, error) in [
        (
            "@wroker",
            "no group '@wroker'; it holds '@report', '@worker'",
        ),
        ("--match 'x*'", "no group in the backup is selected"),
        ("--topic @odrers", "no selected offset on topic '@odrers'"),
    ] {
        case.run(&format!("restore b.json {selection}"))
            .fails_with(4, error);
    }
    case.run("backup @wroker").fails_with(4, "not found");
}

#[test]
fn what_a_backup_could_not_read_is_in_the_file_and_in_the_exit_codes() {
    let case = Case::shared().with_orders();
    case.idle_group("@secret", "@orders", &[1]);
    case.kafka.deny(Denied::GroupAll, &case.name("@secret"));
    let backup = case
        .run("backup @worker @secret")
        .exits(6)
        .says("group '@secret' cannot be read: missing ACL");
    assert_eq!(backup.json()["complete"], false);
    assert_eq!(backup.json()["errors"][0]["group"], "@secret");
    case.write("b.json", &backup.stdout);
    case.commit("@worker", "@orders", &[1]);
    case.run("restore b.json --execute")
        .exits(6)
        .says("the backup is incomplete: group '@secret' cannot be read");
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    case.run("restore b.json @worker").exits(0);
    case.run("restore b.json @secret").exits(6);

    case.kafka.deny(Denied::TopicRead, &case.name("@orders"));
    let backup = case
        .run("backup @worker")
        .exits(6)
        .says("no record was saved with 3 offsets (missing ACL: Read on the topic)");
    let row = &backup.json()["groups"][0]["partitions"][0];
    assert_eq!(row["offset"], 90);
    assert_eq!(row["anchor"]["kind"], "unreadable");

    case.topic("@hidden", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@reader"), &case.name("@hidden"), &[0]);
    case.kafka.deny(Denied::TopicAll, &case.name("@hidden"));
    let backup = case.run("backup @reader").exits(6).says("missing ACL");
    assert_eq!(backup.json()["errors"][0]["group"], "@reader");
}

#[test]
fn a_deleted_topic_or_an_offset_beyond_the_end_costs_only_its_own_rows() {
    let case = Case::shared().with_orders();
    case.topic("@gone", &[5]);
    case.commit("@worker", "@gone", &[3]);
    case.commit("@worker", "@orders", &[90, 5000]);
    let backup = case
        .run("backup @worker")
        .exits(0)
        .says("Warning: no record was saved with 1 offset (beyond the log end");
    case.write("b.json", &backup.stdout);
    case.kafka.delete_topic(&case.name("@gone"));
    case.commit("@worker", "@orders", &[1, 1, 1]);
    case.run("restore b.json").exits(6);
    let run = case
        .run("restore b.json --execute")
        .exits(6)
        .says("the topic does not exist: @gone:0 of '@worker'")
        .says("the saved offset is beyond the log end: @orders:1 of '@worker'");
    assert_eq!(run.column("RESULT"), ["failed", "done", "failed", "done"]);
    assert_eq!(case.offsets("@worker", "@orders"), [90, 1, 100]);
}

#[test]
fn a_recreated_topic_is_searched_for_the_saved_record() {
    let case = Case::shared();
    let topic = &case.name("@t");
    let fill = |times: Vec<Option<i64>>| case.kafka.produce_timed(topic, &[times]);
    case.topic("@t", &[0]);
    fill(vec![Some(5000); 10]);
    case.idle_group("@worker", "@t", &[6]);
    case.shell("kcg backup @worker > b.json").exits(0);
    case.kafka.delete_topic(topic);
    wait_until("the commit to go with its topic", || {
        case.offsets("@worker", "@t").is_empty()
    });
    case.topic("@t", &[0]);
    fill(vec![Some(4000); 20]);
    case.run("restore b.json --execute")
        .exits(1)
        .says("the saved record is not in this partition");
    fill(vec![Some(5000); 10]);
    case.run("restore b.json --execute")
        .exits(0)
        .says("Topics have been recreated since");
    assert_eq!(case.offsets("@worker", "@t"), [26]);
}

#[test]
fn a_file_that_is_not_a_whole_backup_is_refused_before_anything_is_written() {
    let case = Case::shared().with_orders();
    let backup = case.run("backup @worker").exits(0).stdout;
    case.commit("@worker", "@orders", &[1, 1, 1]);
    for (text, error) in [
        (&backup[..backup.len() - 9], "b.json is truncated"),
        (
            &backup.replace(r#""version":1"#, r#""version":2"#),
            "format 2",
        ),
        (&backup.replace(r#""offset":200,"#, ""), "field `offset`"),
        ("@orders,0,5\n", "--from-file"),
    ] {
        case.write("b.json", text);
        case.run("restore b.json --execute").fails_with(2, error);
    }
    case.run("restore - --execute")
        .fails_with(2, "standard input is empty");
    case.shell("truncate -s 2G huge.json; kcg restore huge.json")
        .fails_with(2, "over the limit of 1 GiB");
    assert_eq!(case.offsets("@worker", "@orders"), [1, 1, 1]);
    case.shell("kcg backup @worker > /dev/full")
        .fails_with(1, "cannot write to standard output");
}
