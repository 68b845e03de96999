//! Commits that are missing, out of range or left behind, and logs that cannot be read to the end.

use std::time::Duration;

use super::subject::ObservedGroup;
use super::{Code, Finding, Severity};
use crate::model::cluster::names::{counted, first_few};
use crate::model::lag::{LagRow, Status};
use crate::model::time::show_age;

/// The default of transaction.timeout.ms.
const LONG_TRANSACTION: Duration = Duration::from_secs(60);

pub fn findings(subject: &ObservedGroup) -> Vec<Finding> {
    let rules = [
        unavailable,
        records_lost,
        commit_ahead,
        no_commit,
        abandoned_topics,
        open_transactions,
    ];
    rules.into_iter().filter_map(|rule| rule(subject)).collect()
}

/// Lists what `say` returns for the first few rows, or returns `None` if it has nothing to say.
fn listed(subject: &ObservedGroup, say: impl Fn(&LagRow) -> Option<String>) -> Option<String> {
    Some(first_few(subject.current_rows().filter_map(say))).filter(|list| !list.is_empty())
}

fn unavailable(subject: &ObservedGroup) -> Option<Finding> {
    let members = subject
        .group
        .undescribed
        .map(|error| format!("The members are unknown ({error})."));
    let rows = listed(subject, |row| {
        row.log.err().map(|error| format!("{} ({error})", row.tp))
    });
    let rows = rows.map(|rows| format!("The lag is unknown on {rows}."));
    let evidence = members
        .into_iter()
        .chain(rows)
        .reduce(|members, rows| format!("{members} {rows}"))?;
    let advice = "The other findings leave this out. Consumers cannot read a partition without a leader \
        either, so look at the brokers first.";
    Some(Finding::new(
        Code::Unavailable,
        Severity::Warning,
        evidence,
        advice,
    ))
}

fn records_lost(subject: &ObservedGroup) -> Option<Finding> {
    let lost = listed(subject, |row| {
        let lost = row.lost().filter(|&lost| lost > 0)?;
        Some(format!("{} on {}", counted(lost, "offset"), row.tp))
    })?;
    let evidence = format!("Records were deleted before the group committed past them: {lost}.");
    let advice = "They are gone from Kafka; restore them from their source if they matter. A consumer \
        resumes at auto.offset.reset, and 'latest' also skips all that is left. Raise the topic's \
        retention, and with the consumers stopped, move the expired commits to the earliest offset.";
    Some(
        Finding::new(Code::RecordsLost, Severity::Critical, evidence, advice)
            .with_command(&["describe", "--verbose"]),
    )
}

fn commit_ahead(subject: &ObservedGroup) -> Option<Finding> {
    let ahead = listed(subject, |row| {
        let (offset, end) = (row.offset()?, row.log_end()?);
        (row.status() == Status::Ahead)
            .then(|| format!("{} (commit {offset}, log end {end})", row.tp))
    })?;
    let evidence = format!("The commit is beyond the log end on {ahead}.");
    let advice = "The topic was recreated or truncated, or a reset went too far. Once the log grows past \
        the commit, a consumer that starts will skip the records below it. Stop the consumers and reset \
        those partitions.";
    Some(
        Finding::new(Code::CommitAhead, Severity::Critical, evidence, advice)
            .with_command(&["timeline"]),
    )
}

fn no_commit(subject: &ObservedGroup) -> Option<Finding> {
    let holds_records = |row: &LagRow| {
        row.status() == Status::NoCommit && !subject.observation.backlog.is_unused(row)
    };
    let evidence = match listed(subject, |row| {
        holds_records(row).then(|| row.tp.to_string())
    }) {
        Some(places) => format!(
            "The group has never committed on {places}, where there are records. The lag there is unknown."
        ),
        None if subject.rows().is_empty() => "The group has no commits or assignments.".into(),
        None => return None,
    };
    let advice = "A consumer that starts there begins at auto.offset.reset, which by default skips what the \
        partition holds. Unless the consumers have only just started, check their subscription and that \
        they commit.";
    Some(Finding::new(
        Code::NoCommit,
        Severity::Warning,
        evidence,
        advice,
    ))
}

fn abandoned_topics(subject: &ObservedGroup) -> Option<Finding> {
    let first = subject.abandoned.first()?;
    let rows = subject
        .rows()
        .iter()
        .filter(|row| subject.abandoned.contains(&row.tp.topic));
    let lag = subject.backlog_of(rows);
    let evidence = format!(
        "The group has commits on {}, with a lag of {lag}, but no member is assigned a partition there.",
        first_few(&subject.abandoned)
    );
    let advice = "If the consumers should read it, fix their subscription. If not, this lag means nothing: \
        leave it out of checks with --topic, and delete the offsets when the group is next stopped.";
    let severity = if lag > 0 {
        Severity::Warning
    } else {
        Severity::Info
    };
    let finding = Finding::new(Code::AbandonedTopic, severity, evidence, advice);
    Some(finding.with_command(&["delete-offsets", "--topic", first.as_str(), "--dry-run"]))
}

fn open_transactions(subject: &ObservedGroup) -> Option<Finding> {
    let observation = subject.observation;
    let age = |row: &LagRow| {
        Some(
            observation
                .backlog
                .age(*observation.open_transactions.get(&row.tp)?)
                .ok(),
        )
    };
    let places = listed(subject, |row| {
        Some(age(row)?.map_or(row.tp.to_string(), |age| {
            format!("{} (begun {} ago)", row.tp, show_age(age))
        }))
    })?;
    let oldest = subject
        .current_rows()
        .filter_map(|row| age(row)?)
        .fold(subject.window(), Duration::max);
    let evidence = format!("A transaction stayed open throughout the window on {places}.");
    let advice = "read_committed consumers cannot pass its first record until it ends, so the fault is the \
        producer's. If it outlasts transaction.timeout.ms, look for it with kafka-transactions.sh \
        find-hanging.";
    let severity = if oldest >= LONG_TRANSACTION {
        Severity::Warning
    } else {
        Severity::Info
    };
    Some(Finding::new(
        Code::OpenTransaction,
        severity,
        evidence,
        advice,
    ))
}
