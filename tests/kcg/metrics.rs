//! Prometheus's own tool reads the metrics and tries the alert rules.

use std::collections::HashSet;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{Case, Run};

const ALERTS: &str = include_str!("../../prometheus/alerts.yml");

fn promtool(line: &str, input: impl Into<Stdio>) -> Run {
    let output = Command::new("promtool")
        .args(line.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stdin(input)
        .output()
        .expect("promtool is on the path (scripts/test installs it)");
    Run::of(output, Instant::now())
}

#[test]
fn each_alert_fires_when_it_should() {
    promtool("check rules prometheus/alerts.yml", Stdio::null()).exits(0);
    promtool(
        "test rules tests/kcg/fixtures/alerts_test.yml",
        Stdio::null(),
    )
    .exits(0);
}

#[test]
fn groups_that_share_a_partition_give_valid_metrics_for_the_alerts() {
    let case = Case::shared();
    case.topic("@t", &[10, 20]);
    case.commit("@late", "@t", &[1, 2]);
    case.commit("@odd\"\\\n{name}", "@t", &[8, 9]);
    case.kafka.delete_records(&case.name("@t"), 1, 5);

    let run = case
        .run_as_production_user("describe --match '@*' --time-lag -o prometheus")
        .exits(0)
        .prints("kafka_topic_partition_oldest_offset{partition=\"1\",topic=\"@t\"} 5\n")
        .prints("kafka_topic_partition_current_offset{partition=\"1\",topic=\"@t\"} 20\n");

    // promtool does not look for repeated series, although a scrape fails on them.
    let mut series = HashSet::new();
    for sample in run.stdout.lines().filter(|line| !line.starts_with('#')) {
        let (name_and_labels, _) = sample.rsplit_once(' ').unwrap();
        assert!(series.insert(name_and_labels), "repeated: {sample}");
    }

    let words = ALERTS.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    for metric in words.filter(|word| word.starts_with("kafka_") || word.starts_with("kcg_")) {
        let is_sampled = series
            .iter()
            .any(|one| one.split('{').next() == Some(metric));
        assert!(is_sampled, "an alert uses {metric}, which has no sample");
    }

    let file = case.home().join("kcg.prom");
    fs::write(&file, &run.stdout).unwrap();
    // Exit 3 is for advice on style, and the one name that gets any is kafka_exporter's.
    let check = promtool("check metrics", File::open(file).unwrap()).exits(3);
    assert_eq!(
        check.stderr.trim(),
        r#"kafka_consumergroup_lag_sum non-histogram and non-summary metrics should not have "_sum" suffix"#
    );
}
