//! Records that were deleted before the group read them, or soon will be.

use std::collections::HashSet;

use super::evidence::{Evidence, Loss, NearLimit, Risk};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition};
use crate::model::cluster::retention::SizeLimit;
use crate::model::history::EventKind;

const WARNING_FRACTION: f64 = 0.75;
const CRITICAL_FRACTION: f64 = 0.9;

pub fn records_lost(observed: &ObservedGroup, findings: &mut Findings) {
    let mut losses = recorded_skips(observed);
    for partition in &observed.partitions {
        if let Some(offsets @ 1..) = partition.row.lost() {
            losses.push(Loss {
                tp: partition.tp().clone(),
                offsets,
                skipped: None,
            });
        }
    }
    if !observed.group.is_share() {
        losses.extend(sampled_skips(observed, &losses));
    }
    // Streams deletes what it has read of a repartition topic, and may do so ahead of its commit.
    losses.retain(|loss| !observed.group.is_repartition_topic(&loss.tp.topic));
    if losses.is_empty() {
        return;
    }
    let may_be_markers = losses.iter().all(Loss::may_be_transaction_marker);
    let severity = Severity::critical_if(!may_be_markers);
    findings.push(Finding::new(severity, Evidence::RecordsLost(losses)));
}

/// Finds the jumps of the last hour that began at an offset which is gone.
fn recorded_skips(observed: &ObservedGroup) -> Vec<Loss> {
    let mut losses = Vec::new();
    for event in observed.history.iter().flat_map(|history| &history.events) {
        if let EventKind::Jump(jump) = &event.kind
            && let Some(partition) = observed.partition(&jump.tp)
            && let Some(log_start) = partition.row.log_start()
            && jump.from < log_start
        {
            losses.push(Loss {
                tp: jump.tp.clone(),
                offsets: jump.from.distance_to(jump.to.min(log_start)),
                skipped: Some(observed.ago(event.time)),
            });
        }
    }
    losses
}

/// Finds the commits that were below the log start within the window, and have moved on since.
fn sampled_skips(observed: &ObservedGroup, known: &[Loss]) -> Vec<Loss> {
    let window = &observed.observation.window;
    let known: HashSet<_> = known.iter().map(|loss| &loss.tp).collect();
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
                tp: tp.clone(),
                offsets: commit.distance_to(log.start),
                skipped: Some(window.since(sample)),
            })
        };
        losses.extend(observed.samples().skip(1).rev().find_map(loss_at));
    }
    losses
}

/// Returns the nearer of the topic's two limits.
fn risk(observed: &ObservedGroup, partition: &Partition) -> Option<Risk> {
    let tp = partition.tp();
    let limits = observed.observation.retention.get(&tp.topic)?.ok()?;
    // A commit that has already expired is reported as a loss.
    if !partition.has_waited || partition.row.lost() != Some(0) {
        return None;
    }
    let mut near = Vec::new();
    if let (Some(age), Some(retention)) = (partition.age, limits.time) {
        near.push(NearLimit::Time { age, retention });
    }
    if let Some(limit) = limits.size
        && let Some(unread) = unread_bytes(observed, partition, limit)
    {
        let retention = limit.retention_bytes;
        near.push(NearLimit::Bytes { unread, retention });
    }
    let limit = near
        .into_iter()
        .max_by(|a, b| a.fraction().total_cmp(&b.fraction()))?;
    Some(Risk {
        tp: tp.clone(),
        limit,
    })
}

/// Brokers give only the size of a whole log, so each of its offsets is taken to be as large as any other.
fn unread_bytes(observed: &ObservedGroup, partition: &Partition, limit: SizeLimit) -> Option<u64> {
    let size = observed.observation.log_sizes.get(partition.tp())?.ok()?;
    // `retention.bytes` deletes nothing from a log of one segment, and after DeleteRecords most of
    // that segment may lie below the log start.
    if size <= limit.segment_bytes {
        return None;
    }
    let log = partition.row.log.ok()?;
    let unread = partition.row.offset()?.distance_to(log.end);
    let share = unread as f64 / log.start.distance_to(log.end) as f64;
    Some((size as f64 * share) as u64)
}

pub fn retention_risk(observed: &ObservedGroup, findings: &mut Findings) {
    let partitions = observed.partitions.iter();
    let mut risks: Vec<_> = partitions
        .filter_map(|partition| risk(observed, partition))
        .filter(|risk| risk.limit.fraction() >= WARNING_FRACTION)
        .collect();
    risks.sort_by(|a, b| b.limit.fraction().total_cmp(&a.limit.fraction()));
    let Some(worst) = risks.first() else {
        return;
    };
    let severity = Severity::critical_if(worst.limit.fraction() >= CRITICAL_FRACTION);
    findings.push(Finding::new(severity, Evidence::RetentionRisk(risks)));
}
