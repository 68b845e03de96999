//! Mistakes on the command line, clusters that cannot be reached, and streams that break.

use std::io::PipeWriter;
use std::net::TcpListener;

use crate::support::Case;

fn closed_pipe() -> PipeWriter {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    writer
}

#[test]
fn a_mistake_gets_one_line_before_anything_connects() {
    let case = Case::shared();
    let mistakes = [
        ("describe g --nope", "unexpected argument '--nope'"),
        ("describe g --all-groups", "cannot be used with"),
        ("describe --match '['", "unclosed character class"),
        ("describe g --timeout 0", "more than zero"),
        ("list --state busy", "the states are Stable, Empty"),
        ("list --type connect", "the types are classic"),
        ("delete g --topic t", "unexpected argument '--topic'"),
        ("delete-offsets g", "--topic"),
        ("reset-offsets g --all-topics", "--to-earliest"),
        (
            "reset-offsets g --all-topics --to-latest --to-earliest",
            "cannot be used with",
        ),
        (
            "reset-offsets g --all-topics --topic t --to-latest",
            "cannot be used with",
        ),
        (
            "reset-offsets g --all-topics --to-latest --dry-run --execute",
            "cannot be used with",
        ),
        ("undo --execute", "<ID>"),
        (
            "describe --group g --delete",
            "unexpected argument '--delete'",
        ),
        ("--list --group g", "cannot be used with"),
        ("--list --describe --group g", "cannot be used with"),
        ("--list --members", "need --describe"),
        ("--list --state streams", "the states are"),
        ("--list --type streams", "use `kcg list`"),
        ("--describe", "--group"),
        ("--describe --group g --all-groups", "cannot be used with"),
        ("--describe --group g --topic t", "cannot be used with"),
        (
            "--describe --group g --members --state",
            "cannot be used with",
        ),
        (
            "--describe --group g --state stable",
            "--state takes no value",
        ),
        ("--describe --group g --type", "--type needs --list"),
        ("--delete --group g --topic t", "cannot be used with"),
        ("--delete --group g --state", "--state needs"),
        ("--delete-offsets --group g", "--topic"),
        (
            "--delete-offsets --group g --group h --topic t",
            "exactly one --group",
        ),
        ("--reset-offsets --group g --all-topics", "--to-earliest"),
        (
            "--reset-offsets --group g --to-latest --execute",
            "--all-topics",
        ),
        (
            "--reset-offsets --group g --topic t --all-topics --to-latest",
            "cannot be used with",
        ),
    ];
    let actions = [
        "--list",
        "--describe",
        "--delete",
        "--delete-offsets",
        "--reset-offsets",
    ];
    let closed = format!("127.0.0.1:{}", lab::free_port());
    for (line, reason) in mistakes {
        case.run(&format!("-b {closed} {line}"))
            .fails_with(2, reason);
    }
    for action in actions {
        case.run(&format!("-b {closed} {action} --nope"))
            .fails_with(2, "unexpected argument '--nope'");
    }
    case.finish(case.command("list").env_remove("KCG_BOOTSTRAP_SERVER"))
        .fails_with(2, "-b HOST:PORT");
    case.run("").exits(2).says("Usage:");
    case.run("--help").exits(0).prints("Usage:");
}

#[test]
fn a_mistake_beside_a_secret_does_not_repeat_it() {
    let case = Case::shared();
    let cases = [
        (
            "list sasl.password=hunter2",
            "unexpected argument 'sasl.password=…'",
        ),
        (
            "-X sasl.password hunter2 list",
            "-X takes KEY=VALUE as one word",
        ),
        (
            "--list -Xsasl.password hunter2",
            "-X takes KEY=VALUE as one word",
        ),
        (
            "list --sasl.password=hunter2",
            "unexpected argument '--sasl.password'",
        ),
        (
            "--list -sasl.password=hunter2",
            "unexpected argument '--sasl.password'",
        ),
        (
            "--delete --group g hunter2",
            "a word after --group belongs to no flag",
        ),
    ];
    for (line, reason) in cases {
        let run = case.run(line).fails_with(2, reason);
        assert!(!run.stderr.contains("hunter2"), "{run:?}");
    }
}

#[test]
fn a_closed_port_fails_at_once_unless_another_address_works() {
    let case = Case::shared().with_orders();
    let closed = format!("127.0.0.1:{}", lab::free_port());
    for command in ["list", "describe g", "delete g"] {
        case.run(&format!("-b {closed} {command}"))
            .fails_with(1, &closed)
            .says("connection refused")
            .within(10);
    }
    case.run(&format!(
        "-b {closed},{} describe @worker",
        case.kafka.bootstrap()
    ))
    .exits(0)
    .within(10);
}

#[test]
fn a_silent_port_costs_the_timeout_and_no_more() {
    let case = Case::shared();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = listener.local_addr().unwrap();
    case.run(&format!("-b {silent} --timeout 1s list"))
        .fails_with(1, &format!("no answer from {silent} within 1s"))
        .within(4);
    let java = case.run(&format!(
        "--bootstrap-server {silent} --timeout 500 --describe --group g"
    ));
    java.exits(1)
        .prints("\nError: Executing consumer group command failed due to no answer")
        .within(4);
}

#[test]
fn a_closed_pipe_ends_a_read_quietly_keeps_a_verdict_and_fails_an_export() {
    let case = Case::shared().with_orders();
    let into_closed_pipe = |line: &str| case.finish(case.command(line).stdout(closed_pipe()));
    for format in ["table", "json", "csv"] {
        assert_eq!(
            into_closed_pipe(&format!("state @worker -o {format}"))
                .exits(0)
                .stderr,
            ""
        );
    }
    into_closed_pipe("reset-offsets @worker --all-topics --to-current --export")
        .exits(1)
        .says("the export is incomplete");
    into_closed_pipe("reset-offsets @worker --all-topics --to-earliest --execute")
        .exits(0)
        .says("To undo:");
    into_closed_pipe("delete @worker @missing --dry-run").exits(6);
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
}

#[test]
fn a_full_stdout_is_never_a_success() {
    let case = Case::shared().with_orders();
    let into_full_disk =
        |line: &str| case.shell(&format!("trap '' XFSZ; ulimit -f 0; kcg {line} > out"));
    let export = "reset-offsets @worker --all-topics --to-current --export";
    into_full_disk("describe @worker")
        .exits(1)
        .says("Error: cannot write to standard output");
    into_full_disk(export)
        .exits(1)
        .says("the export is incomplete");
    into_full_disk("delete-offsets @worker --topic @orders:0 --no-backup")
        .exits(6)
        .says("Written and verified");

    case.finish(case.command("describe @worker").stderr(closed_pipe()))
        .exits(0)
        .prints("800");
}
