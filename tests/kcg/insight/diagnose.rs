//! Each finding of `diagnose`, and its absence.

use std::sync::{Mutex, mpsc};
use std::thread::sleep;
use std::time::Duration;

use lab::{wait_for, wait_until};

use super::{Findings, aged_topic, first_group, join_cooperatively, worker};
use crate::support::Case;

const BRIEFLY: &str = "--window 300ms";

fn await_commits(case: &Case, partitions: usize) {
    wait_until("commits", || case.offsets("@g", "@t").len() == partitions);
}

#[test]
fn a_healthy_busy_group_gets_no_warning() {
    let case = Case::shared();
    case.topic("@t", &[0; 4]);
    case.commit("@g", "@t", &[0; 4]);
    let settings = [
        ("enable.auto.commit", "true"),
        ("auto.commit.interval.ms", "2000"),
    ];
    let members = [(); 2].map(|()| join_cooperatively(&case, &settings));
    let _members = members.map(|member| member.owning(2));
    let _traffic = case.kafka.traffic(&case.name("@t"), &[200; 4]);
    wait_until("progress", || {
        case.offsets("@g", "@t").iter().all(|&offset| offset > 0)
    });
    case.run("diagnose @g --window 6s --fail-on info")
        .exits(0)
        .prints("No findings.");
}

#[test]
fn an_inactive_group_is_told_worst_first_in_every_format() {
    let case = Case::shared().with_orders();
    let run = case
        .run("diagnose @worker --window 200ms")
        .exits(0)
        .prints("@worker: Empty, 0 members, lag 810");
    let headings: Vec<_> = run
        .stdout
        .lines()
        .filter(|line| line.starts_with('['))
        .collect();
    assert_eq!(
        headings,
        ["[critical] no-consumers", "[info] hot-partition"]
    );
    let suggested = run
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("  Run:  "))
        .unwrap();
    case.shell(suggested).exits(0).prints("last-commit");
    run.prints("offsets.retention.minutes, 7 days");

    case.run("diagnose @worker --window 200ms --fail-on critical -o csv")
        .exits(5)
        .prints("@worker,critical,no-consumers,");
    case.run("diagnose @wroker")
        .fails_with(4, "not found")
        .within(9);
}

#[test]
fn commits_that_are_lost_ahead_or_missing_are_named() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10, 10, 0]);
    case.kafka.delete_records(&case.name("@t"), 1, 8);
    case.commit("@g", "@t", &[10, 2, 50]);
    Findings::of(&case, BRIEFLY)
        .has("critical", "records-lost", "6 offsets on @t:1")
        .has("critical", "commit-ahead", "@t:2 (commit 50, log end 10)")
        .has("warning", "no-commit", "on @t:3, where");
    assert_eq!(
        Findings::of(&case, "--window 300ms --topic @t:0,4").codes(),
        ["no-consumers"]
    );
}

#[test]
fn a_topic_that_no_member_reads_is_abandoned_and_a_deleted_one_unavailable() {
    let case = Case::shared();
    case.topic("@t", &[10]);
    case.topic("@old", &[5000]);
    case.commit("@g", "@t", &[10]);
    case.commit("@g", "@old", &[1]);
    let _member = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    let findings = Findings::of(&case, BRIEFLY).has(
        "warning",
        "abandoned-topic",
        "commits on @old, with a lag of 4999",
    );
    assert_eq!(findings.codes(), ["abandoned-topic"]);
    assert_eq!(case.run("describe @g").column("CLIENT-ID"), ["-", "lab"]);
    case.run("check @g --max-lag 0").exits(5);
    case.run("check @g --max-lag 0 --topic @t").exits(0);

    case.kafka.delete_topic(&case.name("@t"));
    case.run("diagnose @g --window 200ms")
        .exits(6)
        .prints("[warning] unavailable");
}

#[test]
fn several_groups_get_a_triage_with_the_freshest_trouble_first() {
    let case = Case::shared();
    aged_topic(&case, &[5000, 5]);
    case.idle_group("@a-long-dead", "@t", &[0]);
    case.idle_group("@just-stopped", "@t", &[1]);
    case.idle_group("@drained", "@t", &[2]);
    case.commit("@silent", "@t", &[1]);
    let _member = case
        .kafka
        .join(&case.name("@silent"), &case.name("@t"), &[0]);

    let triage = case.run("diagnose --match '@*' --window 200ms").exits(0);
    let rows = triage.rows();
    assert_eq!(rows[0], "SEVERITY GROUP TIME-LAG LAG CAUSE");
    assert!(rows[1].starts_with("critical @just-stopped 5m"), "{rows:?}");
    assert!(
        rows[2].starts_with("critical @a-long-dead 3d11h 2 no-consumers: "),
        "{rows:?}"
    );
    assert_eq!(
        rows[3..],
        ["1 healthy of 4 groups.", "1 inconclusive: @silent."]
    );

    let all = "diagnose --match '@*' --window 200ms";
    assert_eq!(
        case.run(&format!("{all} --no-header --fail-on critical"))
            .exits(5)
            .rows()
            .len(),
        2
    );
    case.run(&format!("{all} --verbose"))
        .exits(0)
        .prints("[info] no-consumers");
    assert_eq!(
        first_group(&case.run(&format!("{all} -o json")))["group"],
        "@a-long-dead"
    );
}

#[test]
fn a_member_that_stops_committing_is_inconclusive_and_then_stalled() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    case.commit("@g", "@t", &[0]);
    let passive = case.kafka.join(&case.name("@g"), &case.name("@t"), &[0]);
    let _traffic = case.kafka.traffic(&case.name("@t"), &[50]);
    wait_until("a record", || case.kafka.log_end(&case.name("@t"), 0) > 0);
    Findings::of(&case, BRIEFLY)
        .has("info", "inconclusive", "Try --window 2m")
        .lacks("stalled");
    case.run("diagnose @g --window 300ms --fail-on warning")
        .exits(6);
    passive.leave();

    static GATE: Mutex<()> = Mutex::new(());
    let _member = worker(&case, &[("client.id", "stuck")], || drop(GATE.lock()));
    for _ in 0..8 {
        let before = case.offsets("@g", "@t");
        wait_until("another commit", || case.offsets("@g", "@t") > before);
    }
    let _blocked = GATE.lock();
    let findings = wait_for("the silence to last", || {
        Some(Findings::of(&case, "--window 2s"))
            .filter(|findings| findings.codes().contains(&"stalled"))
    });
    findings
        .has("warning", "stalled", "client stuck")
        .lacks("inconclusive");
}

#[test]
fn a_slow_consumer_falls_behind_and_catches_up_when_the_traffic_stops() {
    let case = Case::shared();
    case.topic("@t", &[20_000]);
    let traffic = case.kafka.traffic(&case.name("@t"), &[500]);
    let _member = worker(&case, &[], || sleep(Duration::from_millis(10)));
    await_commits(&case, 1);
    Findings::of(&case, "--window 4s")
        .has("warning", "falling-behind", "produced at")
        .lacks("catching-up");
    drop(traffic);
    Findings::of(&case, "--window 4s")
        .has("info", "catching-up", "catches up in about")
        .lacks("falling-behind");
}

#[test]
fn one_slow_member_of_two_carries_the_lag() {
    let case = Case::shared();
    case.topic("@t", &[0; 4]);
    case.commit("@g", "@t", &[0; 4]);
    let (seen, first_record) = mpsc::channel();
    let slow = worker(&case, &[("client.id", "slow")], move || {
        let _ = seen.send(());
        sleep(Duration::from_millis(50));
    });
    let _members =
        [slow, worker(&case, &[("client.id", "fast")], || {})].map(|member| member.owning(2));
    case.kafka.produce(&case.name("@t"), &[3000; 4]);
    first_record.recv().unwrap();
    wait_until("the fast member", || {
        case.offsets("@g", "@t")
            .iter()
            .filter(|&&offset| offset == 3000)
            .count()
            == 2
    });
    Findings::of(&case, "--window 1s")
        .has("warning", "uneven-assignment", "client slow")
        .lacks("hot-partition")
        .lacks("idle-members");
}
