//! Whether the members that lag are gaining on the producers.
//!
//! Each is measured alone: members commit at different moments, and a fast one does not help a slow one.

use std::time::Duration;

use super::subject::{ObservedGroup, SLOW_COMMIT_INTERVAL};
use super::{Code, Finding, Severity};
use crate::model::cluster::names::counted;
use crate::model::lag::trend::{Movement, Outlook, Rates, Trend, find, show_rate};
use crate::model::lag::{LagRow, by_owner};
use crate::model::time::{show_age, show_duration};

/// The partitions that one member owns, or those that no member owns.
struct OwnedPartitions {
    lag: i64,
    partitions: usize,
    rates: Option<Rates>,
}

impl OwnedPartitions {
    fn of(subject: &ObservedGroup, rows: &[&LagRow]) -> Self {
        let mut trend = Trend::default();
        for pair in subject.series.windows(2) {
            let later = rows.iter().filter_map(|row| find(&pair[1].lag.rows, row));
            trend.push(
                pair[1].elapsed - pair[0].elapsed,
                Movement::between(&pair[0].lag.rows, later),
            );
        }
        let lag = subject.backlog_of(rows.iter().copied());
        Self {
            lag,
            partitions: rows.len(),
            rates: trend.rates(),
        }
    }

    /// Returns `None` for a member that never commits, which is left to the rules on stalls.
    fn outlook(&self) -> Option<Outlook> {
        self.rates?
            .outlook(self.lag)
            .filter(|&outlook| outlook != Outlook::Unmoved)
    }
}

pub fn findings(subject: &ObservedGroup) -> Vec<Finding> {
    let mut by_owner = by_owner(subject.current_rows());
    by_owner.retain(|_, rows| rows.iter().any(|row| subject.lag_matters(row)));
    let has_moved = by_owner
        .values()
        .map(|rows| rows.iter().any(|row| subject.moved(&row.tp)));
    let owners: Vec<_> = by_owner
        .values()
        .map(|rows| OwnedPartitions::of(subject, rows))
        .collect();
    let with = |outlook| {
        owners
            .iter()
            .filter(|owned| owned.outlook() == outlook)
            .collect::<Vec<_>>()
    };

    let falling = with(Some(Outlook::FallingBehind));
    if !falling.is_empty() {
        let advice = "At these rates it never catches up. Unless one partition is hot, add members while \
            there are more partitions than members; after that, make each record cheaper or add partitions.";
        return vec![
            Finding::new(
                Code::FallingBehind,
                Severity::Warning,
                rates_sentence(&falling),
                advice,
            )
            .with_command(&["watch"]),
        ];
    }
    if owners
        .iter()
        .zip(has_moved)
        .any(|(owned, has_moved)| has_moved && owned.outlook().is_none())
    {
        return vec![unmeasured(subject.window())];
    }
    let steady = with(Some(Outlook::Steady));
    if !steady.is_empty() {
        let advice = "The consumers keep pace but do not gain. Add capacity to clear the backlog, or use a \
            longer --window to see a slow drift.";
        return vec![
            Finding::new(
                Code::SteadyLag,
                Severity::Info,
                rates_sentence(&steady),
                advice,
            )
            .with_command(&["watch"]),
        ];
    }
    catching_up(&owners).into_iter().collect()
}

fn rates_sentence(owners: &[&OwnedPartitions]) -> String {
    let sum = |of: fn(Rates) -> f64| {
        show_rate(owners.iter().filter_map(|owned| owned.rates).map(of).sum())
    };
    format!(
        "On {} with a lag of {}, offsets are produced at {} and consumed at {}.",
        counted(
            owners.iter().map(|owned| owned.partitions).sum::<usize>(),
            "partition"
        ),
        owners
            .iter()
            .map(|owned| owned.lag)
            .fold(0, i64::saturating_add),
        sum(|rates| rates.produced),
        sum(|rates| rates.consumed)
    )
}

fn unmeasured(window: Duration) -> Finding {
    let longer =
        show_duration(Duration::from_secs(window.as_secs() * 3).max(SLOW_COMMIT_INTERVAL / 2));
    let evidence = format!(
        "The group lags, and committed too seldom within {} to measure its rate.",
        show_age(window)
    );
    let finding = Finding::new(
        Code::Inconclusive,
        Severity::Info,
        evidence,
        format!("Try --window {longer}."),
    );
    Finding {
        may_hide_worse: true,
        ..finding.with_command(&["diagnose", "--window", &longer])
    }
}

/// The group is catching up only if every member that lags is, and the slowest decides when.
fn catching_up(owners: &[OwnedPartitions]) -> Option<Finding> {
    let time = |owned: &OwnedPartitions| match owned.outlook()? {
        Outlook::CatchingUp(time) => Some(time),
        _ => None,
    };
    let longest = owners
        .iter()
        .map(time)
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;
    let rates_sentence = rates_sentence(&owners.iter().collect::<Vec<_>>());
    let evidence = format!(
        "{rates_sentence} At these rates the group catches up in about {}.",
        show_age(longest)
    );
    let advice = "Nothing needs doing if that is soon enough.";
    Some(Finding::new(Code::CatchingUp, Severity::Info, evidence, advice).with_command(&["watch"]))
}
