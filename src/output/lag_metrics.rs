//! Lag as Prometheus gauges, under kafka_exporter's names where it has one.
//!
//! What is unknown has no sample.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::prometheus::{Gauge, Metrics};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::{LagRow, Total};

const GROUP_LABEL: &str = "consumergroup";

pub fn of(snapshot: &Snapshot, groups: &[GroupLag], backlog: Option<&Backlog>) -> Metrics {
    let mut metrics = Metrics::default();

    let gauge = metrics.gauge(
        "kafka_consumergroup_current_offset",
        "The committed offset.",
    );
    sample_partitions(gauge, groups, |row| row.offset());

    let gauge = metrics.gauge(
        "kafka_consumergroup_lag",
        "The log end offset minus the committed offset.",
    );
    sample_partitions(gauge, groups, |row| row.lag());

    let gauge = metrics.gauge(
        "kafka_consumergroup_lag_sum",
        "The lag on a topic's committed partitions.",
    );
    sample_topics(gauge, groups, |rows| {
        // A sum that fell because a broker went down would look like good news.
        if rows.iter().any(|row| row.is_unavailable()) {
            return None;
        }
        Total::of(rows.iter().copied()).lag
    });

    let mut gauge = metrics.gauge("kafka_consumergroup_members", "The members of the group.");
    for GroupLag { group, .. } in groups {
        if let Some(count) = group.member_count() {
            gauge.sample(&[(GROUP_LABEL, group.id.as_str())], count);
        }
    }

    let gauge = metrics.gauge(
        "kcg_consumergroup_uncounted_partitions",
        "Partitions whose lag is unknown or negative.",
    );
    sample_topics(gauge, groups, |rows| {
        Some(Total::of(rows.iter().copied()).uncounted)
    });

    if let Some(backlog) = backlog {
        let gauge = metrics.gauge(
            "kcg_consumergroup_time_lag_seconds",
            "The age of the first unconsumed record.",
        );
        sample_partitions(gauge, groups, |row| {
            backlog.time_lag(row).ok().map(|age| age.as_secs_f64())
        });
    }

    let mut gauge = metrics.gauge(
        "kcg_describe_errors",
        "Groups that could not be read, and gaps in the list of groups.",
    );
    gauge.sample(&[], snapshot.failures.len() + snapshot.gaps.len());
    metrics
}

fn sample_partitions<T: Display>(
    mut gauge: Gauge,
    groups: &[GroupLag],
    value_of: impl Fn(&LagRow) -> Option<T>,
) {
    let mut digits = itoa::Buffer::new();
    for lag in groups {
        for row in &lag.rows {
            if let Some(value) = value_of(row) {
                let labels = [
                    (GROUP_LABEL, lag.group.id.as_str()),
                    ("partition", digits.format(row.tp.partition)),
                    ("topic", row.tp.topic.as_str()),
                ];
                gauge.sample(&labels, value);
            }
        }
    }
}

fn sample_topics<T: Display>(
    mut gauge: Gauge,
    groups: &[GroupLag],
    value_of: impl Fn(&[&LagRow]) -> Option<T>,
) {
    for lag in groups {
        // With `--sort lag`, the rows of one topic are not adjacent.
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for row in &lag.rows {
            topics.entry(row.tp.topic.as_str()).or_default().push(row);
        }
        for (topic, rows) in topics {
            if let Some(value) = value_of(&rows) {
                let labels = [(GROUP_LABEL, lag.group.id.as_str()), ("topic", topic)];
                gauge.sample(&labels, value);
            }
        }
    }
}
