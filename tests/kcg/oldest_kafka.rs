//! Kafka 2.8 runs on ZooKeeper, takes one group in each FindCoordinator and OffsetFetch, and can
//! still write the record formats from before 0.11.

use std::sync::LazyLock;

use lab::{Kafka, Release, Spec, TopicSpec};

use crate::support::Case;

fn case() -> Case<'static> {
    static KAFKA: LazyLock<Kafka> = LazyLock::new(|| {
        Kafka::start(Spec {
            release: Release::oldest(),
            brokers: 2,
            settings: vec!["offsets.topic.num.partitions=4".into()],
            ..Spec::default()
        })
    });
    Case::on(&KAFKA)
}

#[test]
fn groups_are_read() {
    let case = case().with_orders();
    case.commit("@live", "@orders", &[1, 2, 3]);
    let member = case
        .kafka
        .join(&case.name("@live"), &case.name("@orders"), &[0, 1, 2]);
    assert_eq!(
        case.run("list --match '@*' --lag --no-header")
            .exits(0)
            .rows(),
        ["@live classic Stable 1 1194", "@worker classic Empty 0 810"]
    );
    let run = case.run("describe @worker @live --time-lag").exits(0);
    assert_eq!(
        run.prints(&member.member_id).column("LAG"),
        ["99", "998", "97", "10", "800", "0"]
    );
    case.run("state @live").exits(0).prints("Stable");
    case.run("timeline @live").exits(0).prints("rebalance");
    case.run("describe @missing").fails_with(4, "not found");
    case.run("delete @live").exits(3);
}

#[test]
fn groups_are_changed_and_restored() {
    let case = case().with_orders();
    let groups: Vec<_> = (0..8).map(|number| format!("@g{number}")).collect();
    for group in &groups {
        case.idle_group(group, "@orders", &[1, 2, 3]);
    }
    let all_are_at = |expected: &[i64]| {
        for group in &groups {
            assert_eq!(case.offsets(group, "@orders"), expected, "{group}");
        }
    };
    case.run("reset-offsets --match '@g*' --all-topics --to-latest --execute")
        .exits(0);
    all_are_at(&[100, 1000, 100]);
    case.run("delete-offsets --match '@g*' --topic @orders:1 --execute")
        .exits(0);
    all_are_at(&[100, 100]);
    let deletion = case
        .run("delete --match '@g*' --execute -o json")
        .exits(0)
        .json();
    assert!(!groups.iter().any(|group| case.has_group(group)));
    case.run(&format!(
        "undo {} --execute",
        deletion["undo_id"].as_str().unwrap()
    ))
    .exits(0);
    all_are_at(&[100, 100]);
}

#[test]
fn records_in_the_old_formats_are_read() {
    let case = case();
    for format in ["0.9.0", "0.10.2"] {
        for codec in ["uncompressed", "gzip", "snappy", "lz4"] {
            let name = format!("@{codec}-{format}");
            let settings = &[
                ("message.format.version", format),
                ("compression.type", codec),
            ];
            case.kafka.create_topic(
                &case.name(&name),
                TopicSpec {
                    replicas: vec![vec![0]],
                    settings,
                },
            );
            for _ in 0..2 {
                case.kafka.produce(&case.name(&name), &[5]);
            }
            case.commit(&name, &name, &[7]);
            let run = case.run(&format!("peek {name} -n 2 -o csv")).exits(0);
            let rows: Vec<Vec<_>> = run
                .stdout
                .lines()
                .skip(1)
                .map(|row| row.split(',').collect())
                .collect();
            assert_eq!(rows.len(), 2, "{run:?}");
            for (row, [offset, value]) in rows.iter().zip([["7", "value-2"], ["8", "value-3"]]) {
                assert!(row.contains(&offset) && row.contains(&value), "{run:?}");
            }
        }
    }
}
