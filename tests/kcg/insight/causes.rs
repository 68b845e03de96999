//! Incidents whose cause looks like something else, each with the cause alone as its finding.

use lab::{BaseRecord, Behaviour, Library, Protocol, TopicSpec, WorkerSpec, wait_for, wait_until};

use super::{AUTO_COMMIT, Findings, aged_topic, first_group, join, minutes_ago};
use crate::support::Case;

const BRIEFLY: &str = "--window 300ms";

fn spec(case: &Case, library: Library, behaviour: Behaviour) -> WorkerSpec {
    WorkerSpec {
        library,
        protocol: Protocol::Classic,
        group: case.name("@g"),
        topic: case.name("@t"),
        behaviour,
        settings: vec![("auto.commit.interval.ms", "200".into())],
    }
}

/// Waits until the first finding is a warning or worse.
fn await_warning(mut diagnose: impl FnMut() -> Findings) -> Findings {
    wait_for("a warning", || {
        Some(diagnose()).filter(|found| {
            found
                .0
                .first()
                .is_some_and(|first| first["severity"] != "info")
        })
    })
}

#[test]
fn a_paused_partition_is_stalled_whether_or_not_its_commit_is_repeated() {
    let stalls_alone = |library| {
        let case = Case::shared();
        case.topic("@t", &[0; 4]);
        case.commit("@g", "@t", &[0; 4]);
        let _member = case
            .kafka
            .workers(&[spec(&case, library, Behaviour::Pauses(0))]);
        case.run("check @g --state stable --min-members 1 --wait 1m")
            .exits(0);
        let _traffic = case.kafka.traffic(&case.name("@t"), &[30; 4]);
        for findings in [
            await_warning(|| Findings::of(&case, "--window 2s")),
            await_warning(|| Findings::of_production_user(&case, "--window 4s")),
        ] {
            let findings = findings.has("warning", "stalled", "on @t:1, with a lag");
            assert_eq!(findings.codes(), ["stalled"], "{library:?}");
        }

        Findings::of(&case, "--window 300ms --topic @t:1").has("warning", "stalled", "on @t:1");
    };
    std::thread::scope(|threads| {
        for library in [Library::Librdkafka, Library::Java] {
            threads.spawn(move || stalls_alone(library));
        }
    });
}

#[test]
fn a_stopped_static_member_may_be_gone() {
    let case = Case::shared();
    case.topic("@t", &[0; 2]);
    let mut member = spec(&case, Library::Librdkafka, Behaviour::Stops(100));
    member.settings.push(("group.instance.id", "pod-0".into()));
    member
        .settings
        .push(("session.timeout.ms", "120000".into()));
    let _member = case.kafka.workers(&[member]);
    case.run("check @g --state stable --min-members 1 --wait 1m")
        .exits(0);
    let _traffic = case.kafka.traffic(&case.name("@t"), &[30; 2]);
    let findings = wait_for("a stall", || {
        Some(Findings::of(&case, "--window 1s")).filter(|found| found.codes() == ["stalled"])
    });
    let findings = findings.has("warning", "stalled", "may be gone");
    let command = findings.0[0]["command"].as_str().unwrap();
    assert!(command.ends_with("evict @g --member pod-0"), "{command}");
}

#[test]
fn a_record_older_than_retention_is_at_risk() {
    let case = Case::shared();
    let spec = TopicSpec {
        replicas: vec![vec![0]],
        settings: &[("retention.ms", "900000")],
    };
    case.kafka.create_topic(&case.name("@t"), spec);
    // The fresh record keeps the broker from deleting the segment.
    let stamps = vec![minutes_ago(17), minutes_ago(0)];
    case.kafka.produce_timed(&case.name("@t"), &[stamps]);
    case.commit("@g", "@t", &[0]);
    let _member = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    Findings::of(&case, BRIEFLY).has("critical", "retention-risk", "the topic's retention is 15m");

    let run = case
        .run_as_production_user("diagnose @g --window 300ms")
        .exits(0);
    for acl in [
        "missing ACL: DescribeConfigs on the topic",
        "missing ACL: Read on the topic",
    ] {
        assert_eq!(run.stderr.matches(acl).count(), 1, "{run:?}");
    }
    case.run_as_production_user("diagnose @g --window 300ms --fail-on critical")
        .exits(6);
}

#[test]
fn a_backlog_as_large_as_the_size_limit_is_at_risk() {
    let case = Case::shared();
    let topic = case.name("@t");
    let spec = TopicSpec {
        replicas: vec![vec![0]],
        settings: &[("retention.bytes", "2097152"), ("segment.bytes", "1048576")],
    };
    case.kafka.create_topic(&topic, spec);
    let value = [0_u8; 10_000];
    case.kafka
        .produce_records((0..200).map(|_| BaseRecord::to(&topic).payload(&value[..])));
    for (offset, severity) in [(0, Some("critical")), (30, Some("warning")), (60, None)] {
        case.commit("@g", "@t", &[offset]);
        let findings = Findings::of(&case, BRIEFLY);
        match severity {
            Some(severity) => {
                _ = findings.has(
                    severity,
                    "retention-risk",
                    "keeps 2.00 MiB of each partition",
                )
            }
            None => assert!(!findings.codes().contains(&"retention-risk")),
        }
    }

    case.kafka.let_production_user_describe_configs(&topic);
    case.run_as_production_user("diagnose @g --window 300ms")
        .exits(0)
        .says("log sizes of @t (missing ACL: Describe on the cluster)");
}

#[test]
fn records_that_a_running_consumer_skipped_are_lost() {
    let case = Case::shared();
    let topic = case.name("@t");
    case.topic("@t", &[0]);
    let member = join(&case, Protocol::Classic, &AUTO_COMMIT).owning(1);
    let await_commit = |offset| wait_until("a commit", || case.offsets("@g", "@t") == [offset]);
    for step in 1..=4 {
        case.kafka.produce(&topic, &[10]);
        await_commit(step * 10);
    }
    member.pause(&topic, 0);
    case.kafka.produce(&topic, &[5010]);
    case.kafka.delete_records(&topic, 0, 5040);
    member.resume(&topic, 0);
    await_commit(5050);
    Findings::of(&case, BRIEFLY).has("critical", "records-lost", "5000 offsets on @t:0 (skipped");
}

#[test]
fn a_deleted_transaction_marker_is_only_a_warning() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    case.kafka
        .transactor(&case.name("@t"))
        .begin(3, None)
        .commit();
    case.commit("@g", "@t", &[3]);
    case.kafka.delete_records(&case.name("@t"), 0, 4);
    let findings =
        Findings::of(&case, BRIEFLY).has("warning", "records-lost", "transaction marker");
    assert_eq!(findings.codes(), ["records-lost", "no-consumers"]);
}

#[test]
fn an_open_transaction_is_blamed_only_by_the_group_that_it_holds_back() {
    let case = Case::shared();
    case.topic("@t", &[5]);
    case.commit("@g", "@t", &[5]);
    let held_back = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    let producer = case.kafka.transactor(&case.name("@t"));
    producer.begin(3, minutes_ago(20));
    let findings = Findings::of(&case, BRIEFLY)
        .has("warning", "open-transaction", "@t:0 (begun 20m")
        .has("warning", "open-transaction", "first offset 5, producer ")
        .has("warning", "open-transaction", "with transactional id '@t'");
    assert_eq!(findings.codes(), ["open-transaction"]);
    case.run_as_production_user("diagnose @g --window 300ms")
        .exits(0)
        .prints("first offset 5, producer ")
        .says("missing ACL: Describe on the transactional id");

    held_back.leave();
    case.commit("@g", "@t", &[8]);
    let _past_it = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    assert_eq!(Findings::of(&case, BRIEFLY).codes(), [""; 0]);
    producer.abort();
}

#[test]
fn a_transaction_that_holds_the_commit_keeps_a_new_member_from_reading() {
    // The transaction would hide the history of other tests' groups, so it gets its own cluster.
    let kafka = lab::Kafka::start(lab::Spec::default());
    let case = Case::on(&kafka);
    case.topic("@t", &[20]);
    let producer = kafka.transactor(&case.name("@t"));
    producer.begin(1, None).offset(&case.name("@g"), 10);
    let _member = join(&case, Protocol::Classic, &AUTO_COMMIT).owning(1);
    let findings = await_warning(|| Findings::of(&case, "--window 2s"))
        .has(
            "warning",
            "open-transaction",
            "commit on @t:0 was part of an open transaction",
        )
        .has(
            "warning",
            "open-transaction",
            "transactional id '@t' (first offset ",
        );
    assert_eq!(findings.codes(), ["open-transaction"]);
    assert_eq!(case.offsets("@g", "@t"), [0; 0]);

    producer.abort();
    case.run("check @g --max-lag 0 --wait 1m").exits(0);
    assert_eq!(Findings::of(&case, BRIEFLY).codes(), [""; 0]);
}

#[test]
fn two_owners_of_a_partition_are_both_shown_and_counted_once() {
    let case = Case::shared();
    case.topic("@t", &[10]);
    case.commit("@g", "@t", &[4]);
    let mut member = spec(&case, Library::Java, Behaviour::ClaimsEverything);
    member.settings.push(("enable.auto.commit", "false".into()));
    member
        .settings
        .push(("heartbeat.interval.ms", "200".into()));
    let _members = case.kafka.workers(&[member.clone(), member]);
    case.run("check @g --state stable --min-members 2 --wait 1m")
        .exits(0);

    let findings =
        Findings::of(&case, BRIEFLY).has("warning", "duplicate-owner", "@t:0 is assigned to ");
    assert_eq!(findings.codes(), ["duplicate-owner"]);
    let table = case
        .run("describe @g")
        .exits(0)
        .says("@t:0 to more than one member");
    assert_eq!(table.column("LAG"), ["6", "-"]);
    let owners = table.column("CONSUMER-ID");
    assert_ne!(owners[0], owners[1]);
    let group = first_group(&case.run("describe @g -o json"));
    assert_eq!(group["lag"], 6);
    assert_eq!(
        group["partitions"][0]["other_owners"][0]["consumer_id"],
        *owners[1]
    );
}

#[test]
fn a_share_group_is_judged_by_its_start_offset_and_told_which_rules_do_not_apply() {
    let case = Case::with_kip_848();
    aged_topic(&case, &[20, 20, 20]);
    let (group, topic) = (case.name("@g"), case.name("@t"));
    case.kafka.set_start_offsets(&group, &topic, &[1]);
    case.run("check @g --max-lag 2 --wait 1m").exits(0);
    case.run("diagnose @g --window 300ms")
        .exits(0)
        .prints("[critical] no-consumers")
        .says("do not apply to share groups: duplicate-owner, rebalancing");

    case.kafka.join_share_group(&group, &topic);
    let findings =
        Findings::of(&case, BRIEFLY).has("info", "inconclusive", "start offset has not moved");
    assert_eq!(findings.codes(), ["inconclusive"]);
}

#[test]
fn a_streams_app_loses_nothing_on_a_repartition_topic() {
    let case = Case::shared();
    for topic in ["@g-counts-repartition", "@input"] {
        case.topic(topic, &[10]);
        case.commit("@g", topic, &[2]);
        case.kafka.delete_records(&case.name(topic), 0, 8);
    }
    Findings::of(&case, BRIEFLY).has("critical", "records-lost", "unread: 6 offsets on @input:0.");
}
