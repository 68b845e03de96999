//! Streams and share groups, beside consumer groups.

mod selection;
mod share;
mod streams;

use std::process::Command;

use crate::support::{Case, Run};

/// Runs one of Apache's tools on the case's cluster.
fn apache(case: &Case, tool: Command, line: &str) -> Run {
    let line = format!("--bootstrap-server {} {line}", case.kafka.bootstrap());
    case.finish(&mut case.prepare(tool, &line)).exits(0)
}

/// The cells under these headers, with one string for each row, sorted.
fn cells(run: &Run, headers: &[&str]) -> Vec<String> {
    let columns: Vec<_> = headers.iter().map(|header| run.column(header)).collect();
    let row = |index: usize| {
        Vec::from_iter(columns.iter().map(|column| column[index].as_str())).join(" ")
    };
    let mut rows: Vec<_> = (0..columns[0].len()).map(row).collect();
    rows.sort();
    rows
}

/// Makes a change, and returns the command line that undoes it.
fn undo_line(case: &Case, change: &str) -> String {
    let report = case.run(&format!("{change} -o json")).exits(0).json();
    format!("undo {} --execute", report["undo_id"].as_str().unwrap())
}

fn type_of(case: &Case, group: &str) -> String {
    case.run(&format!("state {group}"))
        .exits(0)
        .column("TYPE")
        .remove(0)
}
