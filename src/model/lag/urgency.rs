//! Which group `watch` shows first. Offsets are only a tie-break, because 50,000 of them are a
//! second's work for one group and a month's for another.

use std::time::Duration;

use crate::model::lag::trend::Outlook;

/// Consumers commit every 5 s by default, so a healthy group's time lag saws up to about half of this.
pub const NORMAL_TIME_LAG: Duration = Duration::from_secs(10);
/// A group that has had no members and not read for this long is no part of today's incident.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// What is known of a group, over the readings that are kept.
#[derive(Clone, Copy)]
pub struct Signs {
    pub lag: Option<i64>,
    pub time_lag: Option<Duration>,
    /// Whether the time lag has grown by more than a pause between commits would explain. It shows
    /// one stuck partition, which the rates of the whole group hide.
    pub is_ageing: bool,
    pub outlook: Option<Outlook>,
    pub has_members: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Fine,
    Abandoned,
    Recovering,
    Behind,
    Worsening,
}

/// The worst group has the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency {
    pub condition: Condition,
    time_lag: Option<Duration>,
    lag: Option<i64>,
}

impl Urgency {
    pub fn of(signs: Signs) -> Self {
        Self {
            condition: condition(signs),
            time_lag: signs.time_lag,
            lag: signs.lag,
        }
    }
}

fn condition(signs: Signs) -> Condition {
    let is_recent = signs.time_lag.is_some_and(|age| age <= NORMAL_TIME_LAG);
    if is_recent || signs.lag.unwrap_or(0) == 0 {
        return Condition::Fine;
    }
    let is_committing = !matches!(signs.outlook, None | Some(Outlook::Unmoved));
    if !signs.has_members && !is_committing && signs.time_lag > Some(ABANDONED_AFTER) {
        return Condition::Abandoned;
    }
    match signs.outlook {
        _ if signs.is_ageing => Condition::Worsening,
        Some(Outlook::FallingBehind | Outlook::Unmoved) => Condition::Worsening,
        Some(Outlook::CatchingUp(_) | Outlook::CaughtUp) => Condition::Recovering,
        Some(Outlook::Steady) | None => Condition::Behind,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_and_trend_rank_groups_whatever_their_offsets() {
        let running = |lag, seconds, outlook| Signs {
            lag: Some(lag),
            time_lag: Some(Duration::from_secs(seconds)),
            is_ageing: false,
            outlook: Some(outlook),
            has_members: true,
        };
        let stopped = |lag, seconds| Signs {
            has_members: false,
            is_ageing: true,
            ..running(lag, seconds, Outlook::Unmoved)
        };
        let one_partition_stuck = Signs {
            is_ageing: true,
            ..running(40, 300, Outlook::Steady)
        };
        let without_read_acl = Signs {
            time_lag: None,
            ..running(500, 0, Outlook::FallingBehind)
        };
        let worst_first = [
            stopped(3, 600),
            one_partition_stuck,
            running(9000, 60, Outlook::FallingBehind),
            without_read_acl,
            running(9000, 900, Outlook::Steady),
            running(900_000, 7200, Outlook::CatchingUp(Duration::from_secs(60))),
            stopped(5_000_000, 3 * 86_400),
            running(80_000, 4, Outlook::Unmoved),
            running(0, 0, Outlook::CaughtUp),
        ]
        .map(Urgency::of);
        assert!(worst_first.is_sorted_by(|a, b| a > b), "{worst_first:#?}");
    }
}
