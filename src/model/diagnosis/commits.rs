//! Commits that are missing, out of range, left behind or contested, and partitions that cannot be read.

use std::collections::BTreeSet;
use std::time::Duration;

use super::finding::{Code, Finding, Findings, Severity};
use super::observed_group::{ObservedGroup, Partition, briefly, total_backlog};
use super::pace::{Pace, SHORTEST_STALL};
use crate::model::cluster::names::first_few;
use crate::model::group::State;
use crate::model::lag::Status;

fn brief_list(partitions: &[&Partition]) -> String {
    briefly(partitions.iter().map(|partition| partition.tp()))
}

pub fn unavailable(observed: &ObservedGroup, findings: &mut Findings) {
    let warning = |summary: String| Finding::new(Code::Unavailable, Severity::Warning, summary);
    if observed.group.state == State::NotReady {
        findings.push(
            warning("the group is NotReady".into())
                .seen("The group is NotReady, so its members have no tasks.")
                .next("A topic of its topology is missing or has the wrong number of partitions. The app's log names it."),
        );
        for partition in &observed.partitions {
            findings.explain(partition);
        }
    }
    if let Some(error) = observed.group.undescribed {
        findings.push(
            warning("the members are unknown".into())
                .seen(format!("The members are unknown ({error})."))
                .next(
                    "The other findings leave out stalls and all else that rests on the members.",
                ),
        );
    }
    let mut partitions = Vec::new();
    let mut reasons = Vec::new();
    for partition in &observed.partitions {
        if let Status::Unavailable(error) = partition.row.status() {
            partitions.push(partition);
            reasons.push(format!("{} ({error})", partition.tp()));
            findings.explain(partition);
        }
    }
    if !partitions.is_empty() {
        findings.push(
            warning(brief_list(&partitions))
                .seen(format!("The lag is unknown on {}.", first_few(reasons)))
                .next(
                    "The other findings leave this out. Consumers cannot read a partition without a \
                     leader either, so look at the brokers first.",
                ),
        );
    }
}

pub fn commit_ahead(observed: &ObservedGroup, findings: &mut Findings) {
    let mut partitions = Vec::new();
    let mut places = Vec::new();
    for partition in &observed.partitions {
        let row = partition.row;
        if let (Status::Ahead, Some(commit), Some(end)) =
            (row.status(), row.offset(), row.log_end())
        {
            partitions.push(partition);
            places.push(format!("{} (commit {commit}, log end {end})", row.tp));
        }
    }
    if partitions.is_empty() {
        return;
    }
    findings.push(
        Finding::new(
            Code::CommitAhead,
            Severity::Critical,
            brief_list(&partitions),
        )
        .seen(format!(
            "The commit is beyond the log end on {}.",
            first_few(places)
        ))
        .next(
            "The topic was recreated or truncated, or a reset went too far. Once the log grows \
                 past the commit, a consumer that starts will skip the records below it. Stop the \
                 consumers and reset those partitions.",
        )
        .run(&["timeline"]),
    );
}

pub fn duplicate_owners(observed: &ObservedGroup, findings: &mut Findings) {
    let mut partitions: Vec<_> = observed.partitions.iter().collect();
    partitions.retain(|partition| !partition.row.other_owners.is_empty());
    let Some((first, others)) = partitions.split_first() else {
        return;
    };
    for partition in &partitions {
        findings.explain(partition);
    }
    let owners: Vec<_> = first
        .row
        .owners()
        .map(|owner| observed.name_of(owner))
        .collect();
    let mut evidence = format!("{} is assigned to {}.", first.tp(), owners.join(" and "));
    if !others.is_empty() {
        let others = first_few(others.iter().map(|partition| partition.tp()));
        evidence += &format!(" More than one member also owns {others}.");
    }
    findings.push(
        Finding::new(
            Code::DuplicateOwner,
            Severity::Warning,
            brief_list(&partitions),
        )
        .seen(evidence)
        .next(
            "Each of them processes its records, and their commits overwrite each other. The \
                 group's leader computes the assignment, so look for a custom assignor or a mix of \
                 client libraries. Restarting one member makes it compute another.",
        )
        .run(&["members", "--verbose"]),
    );
}

pub fn no_commit(observed: &ObservedGroup, findings: &mut Findings) {
    let group = observed.group;
    if group.is_share() || findings.is_in_storm {
        return;
    }
    let advice = "A consumer that starts there begins at auto.offset.reset, which by default skips what \
        the partition holds. Unless the consumers have only just started, check their subscription \
        and that they commit.";
    if observed.partitions.is_empty() && observed.abandoned.is_empty() {
        let severity =
            Severity::warning_if(!group.members.is_empty() && observed.sampled.joins == 0);
        findings.push(
            Finding::new(Code::NoCommit, severity, "no commits or assignments")
                .seen("The group has no commits or assignments.")
                .next("If it has members, check that the topics they subscribe to exist."),
        );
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
    let mut finding = Finding::new(Code::NoCommit, severity, brief_list(&partitions))
        .seen(format!(
            "The group has never committed on {}, where there are records. The lag there is unknown.",
            first_few(partitions.iter().map(|partition| partition.tp()))
        ))
        .next(advice);
    finding.may_hide_worse = severity == Severity::Info && !active.is_empty();
    findings.push(finding);
}

pub fn abandoned_topics(observed: &ObservedGroup, findings: &mut Findings) {
    let partitions = observed.abandoned.iter();
    let topics: BTreeSet<_> = partitions.map(|partition| &partition.tp().topic).collect();
    let Some(first) = topics.first() else {
        return;
    };
    let lag = total_backlog(&observed.abandoned);
    findings.push(
        Finding::new(
            Code::AbandonedTopic,
            Severity::warning_if(lag > 0),
            first_few(&topics),
        )
        .seen(format!(
            "The group has commits on {}, with a lag of {lag}, but no member is assigned a \
                 partition there.",
            first_few(&topics)
        ))
        .next(
            "If the consumers should read it, fix their subscription. If not, this lag means \
                 nothing: leave it out of checks with --topic, and delete the offsets when the \
                 group is next stopped.",
        )
        .run(&["delete-offsets", "--topic", first.as_str(), "--dry-run"]),
    );
}
