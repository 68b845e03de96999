//! Records that were deleted before the group read them, or soon will be.

use std::collections::HashSet;
use std::time::Duration;

use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition, briefly};
use crate::model::cluster::names::{TopicPartition, counted, first_few};
use crate::model::cluster::retention::Retention;
use crate::model::history::EventKind;
use crate::model::time::{show_age, show_duration};

const WARNING_SHARE: f64 = 0.75;
const CRITICAL_SHARE: f64 = 0.9;

struct Loss<'a> {
    tp: &'a TopicPartition,
    offsets: i64,
    /// How long ago the group moved on. It is `None` while the commit is still below the log start.
    skipped: Option<Duration>,
}

pub fn records_lost(observed: &ObservedGroup, findings: &mut Findings) {
    let mut losses = recorded_skips(observed);
    for partition in &observed.partitions {
        if let Some(offsets @ 1..) = partition.row.lost() {
            losses.push(Loss {
                tp: partition.tp(),
                offsets,
                skipped: None,
            });
        }
    }
    losses.extend(sampled_skips(observed, &losses));
    // Streams deletes what it has read of a repartition topic, and may do so ahead of its commit.
    losses.retain(|loss| !observed.group.is_repartition_topic(&loss.tp.topic));
    if losses.is_empty() {
        return;
    }

    let total = losses
        .iter()
        .map(|loss| loss.offsets)
        .fold(0, i64::saturating_add);
    let mut partitions: Vec<_> = losses.iter().map(|loss| loss.tp).collect();
    partitions.sort();
    partitions.dedup();
    let summary = format!(
        "{}, on {}",
        counted(total, "offset"),
        briefly(partitions.into_iter())
    );
    let each = losses.iter().map(|loss| {
        let place = format!("{} on {}", counted(loss.offsets, "offset"), loss.tp);
        match loss.skipped {
            Some(ago) => format!("{place} (skipped {} ago)", show_age(ago)),
            None => place,
        }
    });
    let may_be_markers = losses.iter().all(|loss| loss.offsets == 1);
    let mut finding = Finding::new(
        Code::RecordsLost,
        Severity::critical_if(!may_be_markers),
        summary,
    )
    .seen(format!(
        "The log start passed the group's commit, so these were deleted unread: {}.",
        first_few(each)
    ));
    if may_be_markers {
        finding = finding.seen(
            "A single offset may have been a transaction marker, in which case no record is lost.",
        );
    }
    finding = finding.next(
        "They are gone from Kafka; restore them from their source if they matter, and raise the \
         topic's retention.",
    );
    if losses.iter().any(|loss| loss.skipped.is_none()) {
        finding = finding
            .next(
                "A consumer resumes at auto.offset.reset, and 'latest' also skips all that is left. \
                 With the consumers stopped, move the expired commits to the earliest offset.",
            )
            .run(&["describe", "--verbose"]);
    } else {
        finding = finding
            .next("With auto.offset.reset=latest, the consumer also skipped records that still exist.")
            .run(&["timeline"]);
    }
    findings.push(finding);
}

/// Finds the jumps of the last hour that began at an offset which is gone.
fn recorded_skips<'a>(observed: &ObservedGroup<'a>) -> Vec<Loss<'a>> {
    let mut losses = Vec::new();
    for event in observed.history.iter().flat_map(|history| &history.events) {
        if let EventKind::Jump(jump) = &event.kind
            && let Some(partition) = observed.partition(&jump.tp)
            && let Some(log_start) = partition.row.log_start()
            && jump.from < log_start
        {
            losses.push(Loss {
                tp: &jump.tp,
                offsets: jump.from.distance_to(jump.to.min(log_start)),
                skipped: Some(observed.ago(event.time)),
            });
        }
    }
    losses
}

/// Finds the commits that were below the log start within the window, and have moved on since.
fn sampled_skips<'a>(observed: &ObservedGroup<'a>, known: &[Loss]) -> Vec<Loss<'a>> {
    let window = &observed.observation.window;
    let known: HashSet<_> = known.iter().map(|loss| loss.tp).collect();
    let mut losses = Vec::new();
    for partition in &observed.partitions {
        let tp = partition.tp();
        if !partition.moved || known.contains(tp) {
            continue;
        }
        // Commits are read before logs, so each is compared with the log start of the sample before.
        let loss_at = |sample: usize| {
            let commit = observed.sampled.commit_at(tp, sample)?;
            let log = window.log_at(tp, sample - 1)?;
            if commit >= log.start {
                return None;
            }
            Some(Loss {
                tp,
                offsets: commit.distance_to(log.start),
                skipped: Some(window.since(sample)),
            })
        };
        losses.extend(observed.samples().skip(1).rev().find_map(loss_at));
    }
    losses
}

struct Risk<'a> {
    tp: &'a TopicPartition,
    age: Duration,
    retention: Duration,
}

impl<'a> Risk<'a> {
    fn of(observed: &ObservedGroup, partition: &Partition<'a>) -> Option<Self> {
        let tp = partition.tp();
        let Ok(Retention::For(retention)) = *observed.observation.retention.get(&tp.topic)? else {
            return None;
        };
        // A commit that has already expired is reported as a loss.
        if !partition.has_waited || partition.row.lost() != Some(0) {
            return None;
        }
        Some(Self {
            tp,
            age: partition.age?,
            retention,
        })
    }

    fn share(&self) -> f64 {
        self.age.as_secs_f64() / self.retention.as_secs_f64()
    }
}

pub fn retention_risk(observed: &ObservedGroup, findings: &mut Findings) {
    let partitions = observed.partitions.iter();
    let mut risks: Vec<_> = partitions
        .filter_map(|partition| Risk::of(observed, partition))
        .filter(|risk| risk.share() >= WARNING_SHARE)
        .collect();
    risks.sort_by(|a, b| b.share().total_cmp(&a.share()));
    let Some(worst) = risks.first() else {
        return;
    };
    let (age, retention) = (show_age(worst.age), show_duration(worst.retention));
    let time_left = match worst.retention.checked_sub(worst.age) {
        Some(left) => format!("it may be deleted in {}", show_age(left)),
        None => "it may be deleted at any moment".into(),
    };
    let severity = Severity::critical_if(worst.share() >= CRITICAL_SHARE);
    let summary = format!(
        "{:.0}% of {retention}, on {}",
        worst.share() * 100.0,
        worst.tp
    );
    let mut finding = Finding::new(Code::RetentionRisk, severity, summary).seen(format!(
        "The next unread record on {} is {age} old and the topic's retention is {retention}, so {time_left}.",
        worst.tp
    ));
    if risks.len() > 1 {
        let others = first_few(risks[1..].iter().map(|risk| risk.tp));
        finding = finding.seen(format!("Records on {others} are close to it too."));
    }
    findings.push(
        finding
            .next(format!(
                "Raise retention.ms of topic '{}' now, with kafka-configs.sh, and then deal with the lag.",
                worst.tp.topic
            ))
            .run(&["describe", "--time-lag"]),
    );
}
