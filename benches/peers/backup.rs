//! `backup` and `restore` of the whole fleet, each beside the command that does the most similar work.

use std::fs;

use crate::fleet::{self, FLEET};
use crate::timing::{Tools, race};

const RUNS: usize = 5;

pub fn backup_and_restore(tools: &Tools) {
    let kcg = |line: &str, name| tools.kcg(line, RUNS).named(name);
    let mut reads = [
        kcg("backup --match fleet-*", "backup"),
        kcg("describe --match fleet-* --time-lag", "describe --time-lag"),
    ];
    race("back up 5,000 groups", &mut reads, || {});

    let [backup, _] = reads;
    let saved = String::from_utf8(backup.into_command().output().unwrap().stdout).unwrap();
    let exact = tools.kafka.scratch_directory().join("backup.json");
    fs::write(&exact, &saved).unwrap();
    // With another cluster's id in the file, every offset is looked for by its record.
    let moved = tools.kafka.scratch_directory().join("moved.json");
    fs::write(&moved, saved.replace(&tools.kafka.cluster_id(), "another")).unwrap();

    let restore = |file: &std::path::Path| format!("restore {} --execute", file.display());
    let reset = |target| format!("reset-offsets --match fleet-* --all-topics {target} --execute");
    let mut writes = [
        kcg(&restore(&exact), "restore"),
        kcg(&restore(&moved), "restore by record"),
        kcg(&reset("--to-earliest"), "reset-offsets"),
    ];
    race("restore 5,000 groups", &mut writes, || {
        let mut displace = tools.kcg(&reset("--to-latest"), 1).into_command();
        assert!(displace.output().unwrap().status.success());
    });
    fleet::stage(tools.kafka, 0..FLEET);
}
