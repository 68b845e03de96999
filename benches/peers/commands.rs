//! Times each of kcg's commands, in each format.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::fleet;
use crate::timing::{Tools, race};

pub fn on_one_group(tools: &Tools) {
    every_command(tools, "one group", "live", "idle", 21);
    for command in ["peek", "timeline", "reconcile --from 1h --to now"] {
        each_format(tools, "one group", &format!("{command} live"), 21);
    }
}

pub fn on_the_fleet(tools: &Tools) {
    every_command(
        tools,
        "5,000 groups",
        "--match fleet-*",
        "--match fleet-*",
        3,
    );
}

/// `idle` selects groups that may be changed, although only previews are timed here.
fn every_command(tools: &Tools, title: &str, groups: &str, idle: &str, runs: usize) {
    let lines = [
        "list".to_owned(),
        "list --lag".to_owned(),
        format!("describe {groups}"),
        format!("describe {groups} --by topic --sort lag"),
        format!("describe {groups} --time-lag"),
        format!("members {groups} --verbose"),
        format!("state {groups}"),
        format!("check {groups} --max-lag 1000000"),
        format!("diagnose {groups} --window 1s"),
        format!("watch {groups} --count 1"),
        format!("reset-offsets {idle} --all-topics --to-earliest"),
        format!("reset-offsets {idle} --all-topics --by-duration 1h"),
        format!("delete {idle} --dry-run"),
    ];
    for line in &lines {
        each_format(tools, title, line, runs);
    }
    for line in [
        format!("describe {groups} -o prometheus"),
        format!("describe {groups} --color always"),
        format!("reset-offsets {idle} --all-topics --to-current --export"),
    ] {
        race(
            &format!("{title}: `{line}`"),
            &mut [tools.kcg(&line, runs)],
            || {},
        );
    }
}

fn each_format(tools: &Tools, title: &str, line: &str, runs: usize) {
    let mut formats = ["table", "json", "csv"].map(|format| {
        tools
            .kcg(&format!("{line} -o {format}"), runs)
            .named(format)
    });
    let peak = formats[0].peak_megabytes();
    race(
        &format!("{title}: `{line}` ({peak:.0} MB)"),
        &mut formats,
        || {},
    );
}

pub fn changes(tools: &Tools) {
    let groups: String = (0..1000)
        .map(|number| format!(" --group {}", fleet::group(number)))
        .collect();
    let restage = || fleet::stage(tools.kafka, 0..1000);
    for (title, action) in [
        (
            "reset",
            "--reset-offsets --all-topics --to-earliest --execute",
        ),
        ("delete", "--delete"),
    ] {
        let line = format!("{action}{groups}");
        let mut contenders = [tools.kcg(&line, 9), tools.java(&line, 3)];
        race(&format!("{title} 1,000 groups"), &mut contenders, restage);
    }
    restage();
}

pub fn watch_memory(tools: &Tools) {
    let mut watch = tools
        .kcg("watch --all-groups --interval 2s", 1)
        .into_command();
    let mut watch = watch.stdout(Stdio::null()).spawn().unwrap();
    let mut megabytes = Vec::new();
    for _minute in 0..10 {
        std::thread::sleep(Duration::from_secs(60));
        let ps = Command::new("ps")
            .args(["-o", "rss=", "-p", &watch.id().to_string()])
            .output();
        let kilobytes: u64 = String::from_utf8(ps.unwrap().stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        megabytes.push(kilobytes / 1000);
    }
    println!("| `watch` on 5,000 groups, MB after each minute | {megabytes:?} |");
    watch.kill().unwrap();
    watch.wait().unwrap();
}
