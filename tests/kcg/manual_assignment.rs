//! Consumers with manual assignment never join their group, and are known only by their commits.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use lab::{Kafka, Spec, wait_until};

use crate::guard::CHANGES;
use crate::support::{Case, Run};

const REFUSAL: &str = "a consumer with manual assignment is committing on @orders:0";
const WATCHED: &str = "kcg watched for their commits";

fn at_once<const N: usize>(lines: [&str; N], run: impl Fn(&str) -> Run + Sync) -> [Run; N] {
    std::thread::scope(|threads| {
        let run = &run;
        let started = lines.map(|line| threads.spawn(move || run(line)));
        started.map(|thread| thread.join().unwrap())
    })
}

/// Runs `body` while something commits `offset(n)` for `@worker` again and again, without a leader epoch.
fn while_committing(case: &Case, offset: fn(i64) -> i64, body: impl FnOnce() + Send) {
    for n in 0..3 {
        case.commit("@worker", "@orders", &[offset(n)]);
    }
    std::thread::scope(|threads| {
        let body = threads.spawn(body);
        let mut n = 2;
        wait_until("the end of the commands", || {
            n += 1;
            case.commit("@worker", "@orders", &[offset(n)]);
            body.is_finished()
        });
    });
}

#[test]
fn a_running_consumer_refuses_every_change_whether_or_not_the_group_once_had_members() {
    for had_members in [false, true] {
        let case = Case::shared();
        case.topic("@orders", &[10, 10]);
        if had_members {
            case.idle_group("@worker", "@orders", &[5, 5]);
        } else {
            case.commit("@worker", "@orders", &[5, 5]);
        }
        let topic = case.name("@orders");
        let consumer = case.kafka.manual_consumer(&case.name("@worker"), &topic);
        let traffic = case.kafka.traffic(&topic, &[50]);
        wait_until("a commit", || case.offsets("@worker", "@orders")[0] > 10);

        for run in at_once(CHANGES, |line| case.run(&format!("{line} --settle 3s"))) {
            run.exits(3).says(REFUSAL);
        }
        let lines = [CHANGES[0], "check @worker --inactive"];
        let [reset, check] = at_once(lines, |line| {
            case.run_as_production_user(&format!("{line} --settle 3s"))
        });
        reset.exits(3).says(REFUSAL);
        check.exits(5).prints(REFUSAL);
        assert_eq!(case.offsets("@worker", "@orders")[1], 5);
        let diagnosis = case.run("diagnose @worker --window 2s").exits(0);
        assert!(!diagnosis.stdout.contains("no-consumers"), "{diagnosis:?}");

        drop((traffic, consumer));
        case.run(&format!("{} --settle 1s", CHANGES[0])).exits(0);
        assert_eq!(case.offsets("@worker", "@orders"), [0, 0]);
    }
}

#[test]
fn a_consumer_that_sends_no_leader_epoch_is_found_in_a_group_that_once_had_members() {
    let case = Case::shared().with_orders();
    while_committing(
        &case,
        |n| 100 + n,
        || {
            case.run("check @worker --inactive --settle 3s")
                .exits(5)
                .prints(REFUSAL);
        },
    );
}

#[test]
fn commits_that_are_nearly_a_watch_apart_are_found_further_back() {
    let case = Case::shared().with_orders();
    for offset in [91, 92, 93] {
        // The pause is the consumer's commit interval, and not a wait for anything.
        std::thread::sleep(Duration::from_millis(2200));
        case.commit("@worker", "@orders", &[offset]);
    }
    case.run(&format!("{} --settle 4s", CHANGES[1]))
        .exits(0)
        .says(WATCHED);
}

#[test]
fn a_clock_that_is_ahead_of_the_brokers_hides_no_commit() {
    let kafka = Kafka::start(Spec::default());
    let case = Case::on(&kafka).with_orders();
    for offset in [91, 92, 93] {
        case.commit("@worker", "@orders", &[offset]);
    }
    // On a cluster where nothing else happens, waiting is the same as putting kcg's clock forward.
    std::thread::sleep(Duration::from_secs(2));
    case.run(&format!("{} --settle 2s", CHANGES[1]))
        .exits(0)
        .says(WATCHED);
}

#[test]
fn a_consumer_that_is_caught_up_is_found_by_the_commits_that_it_repeats() {
    for had_members in [false, true] {
        let case = Case::shared();
        case.topic("@orders", &[10]);
        if had_members {
            case.idle_group("@worker", "@orders", &[10]);
        }
        while_committing(
            &case,
            |_| 10,
            || {
                case.run(&format!("{} --settle 3s", CHANGES[0]))
                    .exits(3)
                    .says(REFUSAL);
            },
        );
    }
}

#[test]
fn a_check_that_holds_sees_a_repeated_commit_after_its_first_watch() {
    let case = Case::shared().with_orders();
    let mut kcg = case.command("check @worker --inactive --settle 1s --for 1m --interval 100ms");
    let started = Instant::now();
    let mut kcg = kcg
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let notes = BufReader::new(kcg.stderr.as_mut().unwrap()).lines();
    assert!(notes.map(Result::unwrap).any(|note| note.contains("1m")));
    case.commit("@worker", "@orders", &[90]);
    case.collect(kcg.wait_with_output().unwrap(), started)
        .exits(5)
        .prints(REFUSAL);
}

#[test]
fn a_group_whose_members_have_left_is_changed_without_a_watch() {
    for &protocol in Case::shared().kafka.protocols() {
        let case = Case::shared().with_orders();
        let settings = [
            ("enable.auto.commit", "true"),
            ("auto.commit.interval.ms", "100"),
        ];
        let topic = case.name("@orders");
        let consumer = case
            .kafka
            .consumer(protocol, &case.name("@worker"), &[&topic], &settings);
        wait_until("the members' commits", || {
            case.offsets("@worker", "@orders") == [100, 1000, 100]
        });
        drop(consumer);
        wait_until("the group to be Empty", || {
            case.run("state @worker").stdout.contains("Empty")
        });
        // kcg's own commits, which here keep moving forward, are no consumer's either.
        for target in [
            "--to-earliest",
            "--shift-by 1",
            "--shift-by 1",
            "--shift-by 1",
        ] {
            let reset =
                format!("reset-offsets @worker --all-topics {target} --execute --settle 20s");
            let run = case.run(&reset).exits(0);
            assert!(!run.stderr.contains(WATCHED), "{run:?}");
        }
        assert_eq!(case.offsets("@worker", "@orders"), [3, 3, 3]);
    }
}

#[test]
fn a_user_who_cannot_read_the_offsets_topic_watches_once_for_as_long_as_only_kcg_commits() {
    let case = Case::shared().with_orders();
    let was_watched = |flags: &str| {
        let reset = format!("reset-offsets @worker --all-topics --shift-by -1 {flags}");
        let run = case.run_as_production_user(&reset).exits(0);
        run.stderr.contains(WATCHED)
    };
    assert!(was_watched("--settle 300ms"));
    assert!(!was_watched("--settle 300ms --execute"));
    assert!(!was_watched("--settle 300ms --execute"));
    assert!(
        was_watched("--settle 400ms"),
        "a shorter watch stands in for no longer one"
    );
    assert_eq!(case.offsets("@worker", "@orders"), [88, 198, 98]);

    case.commit("@worker", "@orders", &[89]);
    assert!(was_watched("--settle 300ms"));
    for file in std::fs::read_dir(case.journal().with_file_name("cleared")).unwrap() {
        std::fs::write(file.unwrap().path(), "{damaged").unwrap();
    }
    assert!(was_watched("--settle 300ms"));
}

#[test]
fn changes_that_watch_together_do_not_take_each_other_for_consumers() {
    let case = Case::shared().with_orders();
    let shift = "reset-offsets @worker --topic @orders:0 --shift-by 1 --execute --settle 2s";
    for run in at_once([shift; 4], |line| case.run_as_production_user(line)) {
        run.exits(0);
    }
    assert_eq!(case.offsets("@worker", "@orders")[0], 94);
}
