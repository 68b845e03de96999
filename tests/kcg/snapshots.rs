//! The exit status, stdout and stderr of each command's main paths, compared whole.
//!
//! After a change to what kcg prints, `INSTA_UPDATE=always scripts/test snapshots` rewrites the files
//! in `snapshots/`, and `git diff` shows what users will see. They hold for every supported broker.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};

use crate::support::{Case, Run};

/// As long as a case's own prefix, so that the columns in a snapshot still line up.
const PREFIX: &str = "example-";

/// What differs from one run to the next, and what stands in for it. A stand-in that appears in tables
/// is as wide as the value, for the same reason.
const VOLATILE: [(&str, &str); 10] = [
    (r"\d{8}-\d{6}-[[:alnum:]]{6}", "[JOURNAL-ID..........]"),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "[TIME.............]"),
    (r#"\](\.\d+)?Z""#, r#"]Z""#),
    (r"127\.0\.0\.1:\d{5}", "[BROKER.......]"),
    (r#""port": \d+"#, r#""port": "[PORT]""#),
    (r#"(cluster |"id": ")[\w-]{22}"#, "$1[CLUSTER-ID]"),
    (
        r"lab-[[:xdigit:]-]{36}",
        "lab-[UUID..............................]",
    ),
    (r#"("\w+_seconds": )[\d.]+"#, r#"$1"[SECONDS]""#),
    (r"(sampled for )\w+|\w+( ago)", "$1[DURATION]$2"),
    (r"\S*/\.local/state/", "~/.local/state/"),
];

/// The runs of one test, written as a terminal session.
struct Transcript<'a> {
    case: &'a Case<'a>,
    text: String,
}

impl<'a> Transcript<'a> {
    fn new(case: &'a Case) -> Self {
        Self {
            case,
            text: String::new(),
        }
    }

    fn run(&mut self, line: &str) -> Run {
        let run = self.case.run(line);
        let status = run.code.expect("kcg was not killed");
        writeln!(self.text, "$ kcg {line}\n[exit {status}]").unwrap();
        if !run.stdout.is_empty() {
            write!(self.text, "[stdout]\n{}", indented_if_json(&run.stdout)).unwrap();
        }
        if !run.stderr.is_empty() {
            write!(self.text, "[stderr]\n{}", run.stderr).unwrap();
        }
        self.text.push('\n');
        run
    }

    fn table_and_json(&mut self, line: &str) {
        self.run(line);
        self.run(&format!("{line} -o json"));
    }

    #[track_caller]
    fn assert(self, name: &str) {
        let mut settings = insta::Settings::clone_current();
        settings.set_filters(VOLATILE);
        settings.set_omit_expression(true);
        settings.set_prepend_module_to_snapshot(false);
        settings.bind(|| insta::assert_snapshot!(name, self.text.replace('@', PREFIX)));
    }
}

/// A pipe gets JSON on one line, in which a changed field would be hard to find. The keys come out
/// sorted.
fn indented_if_json(stdout: &str) -> String {
    match serde_json::from_str::<serde_json::Value>(stdout) {
        Ok(json) => format!("{json:#}\n"),
        Err(_) => stdout.into(),
    }
}

/// `@orders` has 10 and 20 records from a day ago. `@worker` is Empty at 8 and 5. `@live` is at 9
/// and 20, and has one member that owns both partitions and never reads.
fn staged() -> Case<'static> {
    let case = Case::shared();
    let yesterday =
        Some((Timestamp::now() - SignedDuration::from_hours(24)).as_second() * 1000 + 123);
    case.topic("@orders", &[0, 0]);
    case.kafka.produce_timed(
        &case.name("@orders"),
        &[vec![yesterday; 10], vec![yesterday; 20]],
    );
    case.idle_group("@worker", "@orders", &[8, 5]);
    case.idle_group("@live", "@orders", &[9, 20]);
    case.kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0, 1]);
    case
}

#[test]
fn list() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("list --match '@*'");
    session.table_and_json("list --match '@*' --lag");
    session.run("list --match '@*' --state empty -o csv");
    session.run("list --match '@none'");
    session.assert("list");
}

#[test]
fn describe() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("describe @worker @live");
    session.run("describe @worker --verbose --topic @orders:1");
    session.table_and_json("describe --match '@*' --by group --sort lag");
    session.run("describe @worker -o csv");
    session.run("describe @worker -o prometheus");
    session.table_and_json("describe @worker no-such-group-anywhere");
    session.assert("describe");
}

#[test]
fn members_and_state() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.run("members @live");
    session.table_and_json("members @live --verbose");
    session.run("members @worker");
    session.table_and_json("state @live @worker");
    session.assert("members_and_state");
}

#[test]
fn check() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("check @live --max-lag 1 --state stable");
    session.table_and_json("check @live @worker --max-lag 1");
    session.run("check @live --inactive");
    session.assert("check");
}

#[test]
fn reset_offsets() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("reset-offsets @worker --all-topics --to-earliest");
    session.run("reset-offsets @worker --all-topics --to-current --export");
    session.run("reset-offsets @worker --topic @orders:1 --shift-by 2 --execute");
    session.run("reset-offsets @worker --all-topics --to-latest --execute -o json");
    session.run("reset-offsets @live --all-topics --to-earliest --execute");
    session.run("reset-offsets @worker --all-topics --to-offset 99");
    session.assert("reset_offsets");
}

#[test]
fn delete_offsets() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("delete-offsets @worker --topic @orders --dry-run");
    session.run("delete-offsets @worker --topic @orders:0");
    session.run("delete-offsets @live --topic @orders");
    session.assert("delete_offsets");
}

#[test]
fn delete() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("delete @worker --dry-run");
    session.run("delete @worker @live");
    session.run("delete @worker");
    session.assert("delete");
}

#[test]
fn undo() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.run("undo");
    let reset = case.run("reset-offsets @worker --all-topics --to-latest --execute -o json");
    let reset = reset.exits(0).json();
    let id = reset["undo_id"].as_str().unwrap();
    session.table_and_json("undo");
    session.table_and_json(&format!("undo {id}"));
    session.run(&format!("undo {id} --execute"));
    session.assert("undo");
}

#[test]
fn restore() {
    let case = staged();
    let mut session = Transcript::new(&case);
    let backup = case.run("backup --match '@*'").exits(0).stdout;
    case.write("groups.json", &backup);
    let other_cluster = backup.replace(&case.kafka.cluster_id(), &"x".repeat(22));
    case.write("moved.json", &other_cluster);
    case.commit("@worker", "@orders", &[10, 20]);
    session.run("restore groups.json");
    session.run("restore groups.json @worker");
    session.table_and_json("restore moved.json @worker");
    session.run("restore moved.json @worker --same-offsets --execute");
    session.assert("restore");
}

#[test]
fn peek() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.run("peek @worker");
    session.run("peek @worker --topic @orders:0 --count 1 -o json");
    session.assert("peek");
}

#[test]
fn reconcile() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("reconcile @worker --from 2d --to 1h");
    session.assert("reconcile");
}

#[test]
fn timeline() {
    let case = staged();
    case.commit("@worker", "@orders", &[2, 5]);
    let mut session = Transcript::new(&case);
    session.table_and_json("timeline @worker");
    session.assert("timeline");
}

#[test]
fn diagnose() {
    let case = staged();
    let mut session = Transcript::new(&case);
    session.table_and_json("diagnose @worker --window 200ms");
    session.assert("diagnose");
}

#[test]
fn completions() {
    let case = Case::shared();
    let mut session = Transcript::new(&case);
    session.run("completions fish");
    session.run("__complete 'kcg del'");
    session.run("__complete 'kcg --describe --me'");
    session.assert("completions");
}

#[test]
fn usage_errors() {
    let case = Case::shared();
    let mut session = Transcript::new(&case);
    for line in [
        "descibe g",
        "describe",
        "describe g --topic t:0-2",
        "reset-offsets g --to-latest",
        "list -o prometheus",
        "completions tcsh",
        "--reset-offset --group g --topic t --to-earliest",
        "-descibe -group g",
        "--group g",
        "--delete --group my group",
    ] {
        session.run(line);
    }
    session.assert("usage_errors");
}
