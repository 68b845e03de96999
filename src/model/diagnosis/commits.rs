//! Commits that are missing, out of range, left behind or contested, and partitions that cannot be read.

use std::collections::BTreeSet;
use std::time::Duration;

use super::evidence::{CommitAhead, Evidence, UnknownLag};
use super::finding::{Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition, topic_partitions, total_backlog};
use super::pace::{Pace, SHORTEST_STALL};
use crate::model::group::State;
use crate::model::lag::Status;

pub fn unavailable(observed: &ObservedGroup, findings: &mut Findings) {
    let warning = |evidence| Finding::new(Severity::Warning, evidence);
    if observed.group.state == State::NotReady {
        findings.push(warning(Evidence::NotReady));
        for partition in &observed.partitions {
            findings.explain(partition);
        }
    }
    if let Some(error) = observed.group.undescribed {
        findings.push(warning(Evidence::MembersUnknown(error)));
    }
    let mut unknown = Vec::new();
    for partition in &observed.partitions {
        if let Status::Unavailable(error) = partition.row.status() {
            let tp = partition.tp().clone();
            unknown.push(UnknownLag { tp, error });
            findings.explain(partition);
        }
    }
    if !unknown.is_empty() {
        findings.push(warning(Evidence::LagUnknown(unknown)));
    }
}

pub fn commit_ahead(observed: &ObservedGroup, findings: &mut Findings) {
    let mut ahead = Vec::new();
    for partition in &observed.partitions {
        let row = partition.row;
        if let (Status::Ahead, Some(commit), Some(log_end)) =
            (row.status(), row.offset(), row.log_end())
        {
            ahead.push(CommitAhead {
                tp: row.tp.clone(),
                commit,
                log_end,
            });
        }
    }
    if !ahead.is_empty() {
        findings.push(Finding::new(
            Severity::Critical,
            Evidence::CommitAhead(ahead),
        ));
    }
}

pub fn duplicate_owners(observed: &ObservedGroup, findings: &mut Findings) {
    let mut partitions: Vec<_> = observed.partitions.iter().collect();
    partitions.retain(|partition| !partition.row.other_owners.is_empty());
    let Some(first) = partitions.first() else {
        return;
    };
    for partition in &partitions {
        findings.explain(partition);
    }
    let evidence = Evidence::DuplicateOwner {
        partitions: topic_partitions(&partitions),
        owners_of_first: first.row.owners().cloned().collect(),
    };
    findings.push(Finding::new(Severity::Warning, evidence));
}

pub fn no_commit(observed: &ObservedGroup, findings: &mut Findings) {
    let group = observed.group;
    if group.is_share() || findings.is_in_storm {
        return;
    }
    if observed.partitions.is_empty() && observed.abandoned.is_empty() {
        let severity =
            Severity::warning_if(!group.members.is_empty() && observed.sampled.joins == 0);
        findings.push(Finding::new(severity, Evidence::NoCommitsOrAssignments));
        return;
    }
    let backlog = &observed.observation.backlog;
    let mut partitions: Vec<_> = observed.partitions.iter().collect();
    partitions.retain(|partition| {
        partition.row.status() == Status::NoCommit
            && !backlog.is_unused(partition.row)
            && !findings.explains(partition)
    });
    if partitions.is_empty() {
        return;
    }
    let pace = Pace::of_group(observed);
    let first_commit_due = pace.usual_pause.map_or(SHORTEST_STALL, |_| pace.limit());
    // librdkafka commits nothing on a partition from which it has read nothing, as when it began at
    // the log end of a quiet one.
    let is_quiet = |partition: &&Partition| {
        partition.row.owner.is_some()
            && !group.commits.is_empty()
            && observed.observation.traffic.get(partition.tp()) == Some(&Ok(0))
    };
    let active: Vec<_> = partitions
        .iter()
        .copied()
        .filter(|partition| !is_quiet(partition))
        .collect();
    let is_overdue = |partition: &&Partition| {
        let Some(owner) = partition.row.owner else {
            return !group.state.is_rebalancing();
        };
        let known_waits = [partition.age, observed.tenure(owner)];
        let wait = known_waits.into_iter().flatten().min();
        wait.unwrap_or(Duration::MAX) >= first_commit_due
    };
    let severity = Severity::warning_if(active.iter().any(is_overdue));
    let mut finding = Finding::new(severity, Evidence::NoCommit(topic_partitions(&partitions)));
    finding.may_hide_worse = severity == Severity::Info && !active.is_empty();
    findings.push(finding);
}

pub fn abandoned_topics(observed: &ObservedGroup, findings: &mut Findings) {
    let partitions = observed.abandoned.iter();
    let topics: BTreeSet<_> = partitions.map(|partition| &partition.tp().topic).collect();
    if topics.is_empty() {
        return;
    }
    let topics = topics.into_iter().cloned().collect();
    let lag = total_backlog(&observed.abandoned);
    let evidence = Evidence::AbandonedTopics { topics, lag };
    findings.push(Finding::new(Severity::warning_if(lag > 0), evidence));
}
