//! Whether the members that lag are gaining on the producers.
//!
//! Each is measured alone: members commit at different moments, and a fast one does not help a slow one.

use std::time::Duration;

use super::subject::{SLOW_CADENCE, Subject};
use super::{Code, Finding, Severity};
use crate::model::cluster::names::counted;
use crate::model::lag::trend::{Movement, Outlook, Pace, Trend, find, show_rate};
use crate::model::lag::{LagRow, by_owner};
use crate::model::time::{show_age, show_duration};

/// The partitions of one member, or those of none.
struct Share {
    lag: i64,
    partitions: usize,
    pace: Option<Pace>,
}

impl Share {
    fn of(subject: &Subject, rows: &[&LagRow]) -> Self {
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
            pace: trend.pace(),
        }
    }

    /// A share that never commits is for the rules on stalls.
    fn outlook(&self) -> Option<Outlook> {
        self.pace?
            .outlook(self.lag)
            .filter(|&outlook| outlook != Outlook::Unmoved)
    }
}

pub fn findings(subject: &Subject) -> Vec<Finding> {
    let mut by_owner = by_owner(subject.current_rows());
    by_owner.retain(|_, rows| rows.iter().any(|row| subject.lag_matters(row)));
    let has_moved = by_owner
        .values()
        .map(|rows| rows.iter().any(|row| subject.moved(&row.tp)));
    let shares: Vec<_> = by_owner
        .values()
        .map(|rows| Share::of(subject, rows))
        .collect();
    let with = |outlook| {
        shares
            .iter()
            .filter(|share| share.outlook() == outlook)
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
                rates(&falling),
                advice,
            )
            .then(&["watch"]),
        ];
    }
    if shares
        .iter()
        .zip(has_moved)
        .any(|(share, has_moved)| has_moved && share.outlook().is_none())
    {
        return vec![unmeasured(subject.window())];
    }
    let steady = with(Some(Outlook::Steady));
    if !steady.is_empty() {
        let advice = "The consumers keep pace but do not gain. Add capacity to clear the backlog, or use a \
            longer --window to see a slow drift.";
        return vec![
            Finding::new(Code::SteadyLag, Severity::Info, rates(&steady), advice).then(&["watch"]),
        ];
    }
    catching_up(&shares).into_iter().collect()
}

fn rates(shares: &[&Share]) -> String {
    let sum =
        |of: fn(Pace) -> f64| show_rate(shares.iter().filter_map(|share| share.pace).map(of).sum());
    format!(
        "On {} with a lag of {}, offsets are produced at {} and consumed at {}.",
        counted(
            shares.iter().map(|share| share.partitions).sum::<usize>(),
            "partition"
        ),
        shares
            .iter()
            .map(|share| share.lag)
            .fold(0, i64::saturating_add),
        sum(|pace| pace.produced),
        sum(|pace| pace.consumed)
    )
}

fn unmeasured(window: Duration) -> Finding {
    let longer = show_duration(Duration::from_secs(window.as_secs() * 3).max(SLOW_CADENCE / 2));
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
        leaves_doubt: true,
        ..finding.then(&["diagnose", "--window", &longer])
    }
}

/// Only if every share is, and then the slowest decides when.
fn catching_up(shares: &[Share]) -> Option<Finding> {
    let time = |share: &Share| match share.outlook()? {
        Outlook::CatchingUp(time) => Some(time),
        _ => None,
    };
    let longest = shares
        .iter()
        .map(time)
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;
    let rates = rates(&shares.iter().collect::<Vec<_>>());
    let evidence = format!(
        "{rates} At these rates the group catches up in about {}.",
        show_age(longest)
    );
    let advice = "Nothing needs doing if that is soon enough.";
    Some(Finding::new(Code::CatchingUp, Severity::Info, evidence, advice).then(&["watch"]))
}
