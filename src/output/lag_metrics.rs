//! Lag as Prometheus gauges, under kafka_exporter's names where it has one.
//!
//! What is unknown has no sample.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::prometheus::{Gauge, Metrics};
use crate::model::cluster::logs::LogRange;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{Group, GroupType, State};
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

    let logs = logs_of(groups);
    let gauge = metrics.gauge(
        "kafka_topic_partition_current_offset",
        "The log end offset.",
    );
    sample_logs(gauge, &logs, |log| log.end);

    let gauge = metrics.gauge(
        "kafka_topic_partition_oldest_offset",
        "The log start offset.",
    );
    sample_logs(gauge, &logs, |log| log.start);

    // State and type are separate gauges, since a broker can report one without the other.
    let gauge = metrics.gauge(
        "kcg_consumergroup_state",
        "1 for the state that the group is in.",
    );
    sample_label(gauge, groups, "state", |group| match group.state {
        State::Unknown => None,
        state => Some(state.name()),
    });

    let gauge = metrics.gauge("kcg_consumergroup_type", "1 for the type of the group.");
    sample_label(gauge, groups, "type", |group| {
        group.group_type.map(GroupType::name)
    });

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

/// Prometheus refuses a series that appears twice, so a partition that groups share is kept once.
fn logs_of<'a>(groups: &'a [GroupLag]) -> BTreeMap<&'a TopicPartition, LogRange> {
    let mut logs = BTreeMap::new();
    for row in groups.iter().flat_map(|lag| &lag.rows) {
        if let Ok(log) = row.log {
            logs.insert(&row.tp, log);
        }
    }
    logs
}

fn sample_logs(
    mut gauge: Gauge,
    logs: &BTreeMap<&TopicPartition, LogRange>,
    offset_of: impl Fn(&LogRange) -> Offset,
) {
    let mut digits = itoa::Buffer::new();
    for (tp, log) in logs {
        let labels = [
            ("partition", digits.format(tp.partition)),
            ("topic", tp.topic.as_str()),
        ];
        gauge.sample(&labels, offset_of(log));
    }
}

/// A sample can only be a number, so a name goes into a label of a sample that is always 1.
fn sample_label(
    mut gauge: Gauge,
    groups: &[GroupLag],
    label: &str,
    name_of: impl Fn(&Group) -> Option<&'static str>,
) {
    for GroupLag { group, .. } in groups {
        if let Some(name) = name_of(group) {
            gauge.sample(&[(GROUP_LABEL, group.id.as_str()), (label, name)], 1);
        }
    }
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
