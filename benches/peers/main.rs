//! What `scripts/bench` runs: kcg beside the Java tool and kadm, on three local brokers.
//! docs/performance.md describes the workloads.

mod backup;
mod group_types;
mod timing;
mod tls;

use std::ops::Range;
use std::process::{Command, Stdio};
use std::time::Duration;

use lab::{Kafka, Listener, Protocol, Spec};
use timing::{Tools, race};

const DISTANT: &str = "DISTANT";
const PARTS: [&str; 8] = [
    "single", "many", "changes", "backup", "commands", "wide", "types", "watch",
];
const FLEET: usize = 5000;
const FLEET_TOPICS: usize = 50;
const FLEET_PARTITIONS: usize = 12;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let named: Vec<_> = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with("--"))
        .collect();
    assert!(
        named.iter().all(|part| PARTS.contains(part)),
        "the parts are {PARTS:?}"
    );
    let wanted = |part| named.contains(&part) || (named.is_empty() && part != "watch");

    let identity = &tls::Identity::new();
    let listeners = vec![
        Listener::delayed(DISTANT, Duration::from_millis(30)),
        tls::LISTENER,
    ];
    let settings = identity.broker_settings();
    let kafka = &Kafka::start(Spec {
        brokers: 3,
        listeners,
        settings,
        jvm_flags: Vec::new(),
        ..Spec::default()
    });
    let near = &Tools {
        kafka,
        address: kafka.bootstrap(),
        tls: None,
    };
    let distant = &Tools {
        kafka,
        address: kafka.address(DISTANT),
        tls: None,
    };
    let secured = &Tools {
        kafka,
        address: kafka.address(tls::LISTENER.name),
        tls: Some(identity),
    };
    kafka.topic("orders", &[100, 1000, 100]);
    kafka.idle_group("live", "orders", &[90, 200, 100]);
    let _live = kafka
        .consumer(
            Protocol::Classic,
            "live",
            &["orders"],
            &[("fetch.wait.max.ms", "5000")],
        )
        .owning(3);

    if wanted("single") {
        describe(
            "one live group",
            near,
            Some("live"),
            Runs {
                warm_up: 500,
                fast: 201,
                java: 7,
            },
        );
        describe(
            "one live group, TLS",
            secured,
            Some("live"),
            Runs {
                warm_up: 200,
                fast: 101,
                java: 3,
            },
        );
        describe(
            "one group, 30 ms round trip",
            distant,
            Some("live"),
            Runs {
                warm_up: 1,
                fast: 21,
                java: 5,
            },
        );
    }
    if wanted("commands") {
        kafka.idle_group("idle", "orders", &[90, 200, 100]);
        every_command(near, "one group", "live", "idle", 21);
    }
    (0..FLEET_TOPICS).for_each(|topic| kafka.topic(&fleet_topic(topic), &[100; FLEET_PARTITIONS]));
    stage_fleet(kafka, 0..FLEET / 10);
    if wanted("many") {
        describe(
            "500 idle groups",
            near,
            None,
            Runs {
                warm_up: 100,
                fast: 21,
                java: 1,
            },
        );
    }
    stage_fleet(kafka, FLEET / 10..FLEET);
    if wanted("many") {
        describe(
            "5,000 idle groups",
            near,
            None,
            Runs {
                warm_up: 30,
                fast: 21,
                java: 1,
            },
        );
        describe(
            "5,000 idle groups, TLS",
            secured,
            None,
            Runs {
                warm_up: 20,
                fast: 21,
                java: 1,
            },
        );
        // The Java tool pays several round trips for each group, and would take minutes.
        describe(
            "5,000 idle groups, 30 ms round trip",
            distant,
            None,
            Runs {
                warm_up: 1,
                fast: 9,
                java: 0,
            },
        );
        let partitions: Vec<_> = (0..FLEET_PARTITIONS as i32).collect();
        let join = |number| kafka.join(&fleet_group(number), &fleet_topic(number), &partitions);
        let members: Vec<_> = (0..FLEET).step_by(10).map(join).collect();
        describe(
            "5,000 groups, 500 live",
            near,
            None,
            Runs {
                warm_up: 20,
                fast: 21,
                java: 1,
            },
        );
        members.into_iter().for_each(lab::PassiveMember::leave);
    }
    if wanted("commands") {
        every_command(
            near,
            "5,000 groups",
            "--match fleet-*",
            "--match fleet-*",
            3,
        );
    }
    if wanted("changes") {
        changes(near);
    }
    if wanted("backup") {
        backup::backup_and_restore(near);
    }
    if wanted("watch") {
        watch_memory(near);
    }
    if wanted("wide") {
        wide(near);
    }
    // Its live groups stay, so it comes last.
    if wanted("types") {
        group_types::run(near);
    }
    if arguments.iter().any(|flag| flag == "--keep") {
        println!(
            "Kafka stays up until Ctrl-C, at {} and (distant) {}.",
            near.address,
            kafka.address(DISTANT)
        );
        loop {
            std::thread::park();
        }
    }
}

fn fleet_group(number: usize) -> String {
    format!("fleet-{number}")
}

fn fleet_topic(number: usize) -> String {
    format!("events-{}", number % FLEET_TOPICS)
}

fn stage_fleet(kafka: &Kafka, numbers: Range<usize>) {
    const THREADS: usize = 32;
    let stage = |number| {
        let offsets: Vec<_> = (0..FLEET_PARTITIONS)
            .map(|partition| 1 + (number + partition) as i64 % 99)
            .collect();
        kafka.idle_group(&fleet_group(number), &fleet_topic(number), &offsets);
    };
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let share = numbers.clone().skip(first).step_by(THREADS);
            threads.spawn(move || share.for_each(stage));
        }
    });
}

struct Runs {
    /// Of each fast tool, so that the brokers have compiled the code that serves it.
    warm_up: usize,
    fast: usize,
    java: usize,
}

fn describe(title: &str, tools: &Tools, group: Option<&str>, runs: Runs) {
    let selection = group.map_or("--all-groups".into(), |group| format!("--group {group}"));
    let mut contenders = vec![
        tools.kcg(&format!("describe {selection}"), runs.fast),
        tools.kadm(group, runs.fast),
    ];
    contenders
        .extend((runs.java > 0).then(|| tools.java(&format!("--describe {selection}"), runs.java)));
    let ours = contenders[0].lag_rows();
    let all_agree = contenders[1..]
        .iter_mut()
        .all(|peer| peer.lag_rows() == ours);
    assert!(
        !ours.is_empty() && all_agree,
        "the tools disagree on {title}"
    );
    for _ in 0..runs.warm_up {
        contenders[..2]
            .iter_mut()
            .for_each(|contender| _ = contender.lag_rows());
    }
    let [our_peak, kadm_peak] = [0, 1].map(|place| contenders[place].peak_megabytes());
    race(
        &format!(
            "{title} ({} rows; kcg {our_peak:.0} MB, kadm {kadm_peak:.0} MB)",
            ours.len()
        ),
        &mut contenders,
        || {},
    );
}

/// `idle` selects groups that may be changed; only previews are timed here.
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
    let on_one_group = ["peek", "timeline", "reconcile --from 1h --to now"]
        .map(|command| format!("{command} live"));
    for line in lines.iter().chain(&on_one_group) {
        let mut formats = ["table", "json", "csv"].map(|format| {
            tools
                .kcg(&format!("{line} -o {format}"), runs)
                .named(format)
        });
        race(&format!("{title}: `{line}`"), &mut formats, || {});
    }
    let others = [
        format!("describe {groups} -o prometheus"),
        format!("describe {groups} --color always"),
        format!("reset-offsets {idle} --all-topics --to-current --export"),
    ];
    others.iter().for_each(|line| {
        race(
            &format!("{title}: `{line}`"),
            &mut [tools.kcg(line, runs)],
            || {},
        )
    });
}

fn changes(tools: &Tools) {
    let groups: String = (0..1000)
        .map(|number| format!(" --group {}", fleet_group(number)))
        .collect();
    let actions = [
        (
            "reset",
            "--reset-offsets --all-topics --to-earliest --execute",
        ),
        ("delete", "--delete"),
    ];
    for (title, action) in actions {
        let line = format!("{action}{groups}");
        let mut contenders = [tools.kcg(&line, 9), tools.java(&line, 3)];
        race(&format!("{title} 1,000 groups"), &mut contenders, || {
            stage_fleet(tools.kafka, 0..1000)
        });
    }
    stage_fleet(tools.kafka, 0..1000);
}

fn wide(tools: &Tools) {
    const PER_TOPIC: usize = 500;
    for number in 0..20 {
        let topic = format!("wide-{number}");
        let lagging = number < 2;
        tools
            .kafka
            .topic(&topic, &[if lagging { 20 } else { 0 }; PER_TOPIC]);
        tools.kafka.idle_group("wide", &topic, &[0; PER_TOPIC]);
        if lagging {
            tools.kafka.idle_group("lagging", &topic, &[7; PER_TOPIC]);
        }
    }
    describe(
        "one group, 10,000 partitions",
        tools,
        Some("wide"),
        Runs {
            warm_up: 30,
            fast: 21,
            java: 3,
        },
    );
    let mut contenders = [
        tools.kcg("describe lagging", 11).named("plain"),
        tools
            .kcg("describe lagging --time-lag", 11)
            .named("--time-lag"),
    ];
    race("1,000 lagging partitions", &mut contenders, || {});
}

fn watch_memory(tools: &Tools) {
    let mut watch = tools
        .kcg("watch --all-groups --interval 2s", 1)
        .into_command()
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let each_minute = (0..10).map(|_| {
        std::thread::sleep(Duration::from_secs(60));
        let resident = Command::new("ps")
            .args(["-o", "rss=", "-p", &watch.id().to_string()])
            .output()
            .unwrap()
            .stdout;
        (String::from_utf8(resident)
            .unwrap()
            .trim()
            .parse::<u64>()
            .unwrap()
            / 1000)
            .to_string()
    });
    println!(
        "| `watch` on 5,000 groups, MB after each minute | {} |",
        each_minute.collect::<Vec<_>>().join(", ")
    );
    watch.kill().and_then(|()| watch.wait()).unwrap();
}
