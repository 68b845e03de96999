//! Rates and changes in a series of readings.
//!
//! A consumer's progress shows only when it commits, so lag saws up and down even in a group that
//! keeps up. Rates are therefore taken from one commit to another.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use crate::model::group::{Group, Member};
use crate::model::lag::{LagRow, Status};

/// The share by which rates differ by chance, however long they are measured.
const JITTER: f64 = 0.05;
/// Rates that differ by more than this share are not called level, even if chance could explain it.
const LEVEL: f64 = 0.15;

/// How far some partitions moved between two readings, in offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Movement {
    pub produced: i64,
    pub consumed: i64,
}

impl Movement {
    /// Sums over the partitions that have a commit at or below the log end in both readings. Returns
    /// `None` if there are none, or if one went backwards. `before` must be sorted.
    pub fn between<'a, 'b: 'a>(
        before: &[LagRow],
        after: impl IntoIterator<Item = &'a LagRow<'b>>,
    ) -> Option<Self> {
        let counts = |row: &LagRow| matches!(row.status(), Status::Ok | Status::Expired);
        let mut total = None;
        for row in after.into_iter().filter(|row| counts(row)) {
            let Some(earlier) = find(before, row).filter(|row| counts(row)) else {
                continue;
            };
            let produced = earlier.log_end()?.distance_to(row.log_end()?);
            let consumed = earlier.offset()?.distance_to(row.offset()?);
            if produced < 0 || consumed < 0 {
                return None;
            }
            let total: &mut Self = total.get_or_insert_default();
            total.produced = total.produced.saturating_add(produced);
            total.consumed = total.consumed.saturating_add(consumed);
        }
        total
    }
}

/// The members that came and went between two readings.
#[derive(Clone, Debug, Default)]
pub struct MembershipChange {
    pub joined: Vec<Member>,
    pub left: Vec<Member>,
}

impl MembershipChange {
    pub fn between(before: &Group, after: &Group) -> Self {
        if before.undescribed.is_some() || after.undescribed.is_some() {
            return Self::default();
        }
        let only_in = |these: &Group, those: &Group| {
            let known: HashSet<_> = those.members.iter().map(|member| &member.id).collect();
            these
                .members
                .iter()
                .filter(|member| !known.contains(&member.id))
                .cloned()
                .collect()
        };
        Self {
            joined: only_in(after, before),
            left: only_in(before, after),
        }
    }
}

/// Finds the row of the same partition among sorted rows.
pub fn find<'r, 'a>(rows: &'r [LagRow<'a>], like: &LagRow) -> Option<&'r LagRow<'a>> {
    rows.binary_search_by(|row| row.tp.cmp(&like.tp))
        .ok()
        .map(|index| &rows[index])
}

#[derive(Clone, Copy)]
struct Step {
    seconds: f64,
    movement: Movement,
}

/// The latest steps of an unbroken series.
#[derive(Clone, Default)]
pub struct Trend(VecDeque<Step>);

/// The rates of producing and consuming, in offsets a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub produced: f64,
    pub consumed: f64,
    /// In how many steps a commit moved. With just one, `consumed` is a rough guess.
    commits: usize,
    /// The difference of the rates that the timing of the readings could explain.
    noise: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlook {
    CaughtUp,
    CatchingUp(Duration),
    Steady,
    FallingBehind,
    /// No commit has moved, which in a short series may only mean that none was due.
    Unmoved,
}

impl Trend {
    pub const STEPS: usize = 32;

    /// An unknown movement breaks the series.
    pub fn push(&mut self, elapsed: Duration, movement: Option<Movement>) {
        let movement = match movement {
            Some(movement) if !elapsed.is_zero() => movement,
            _ => {
                self.0.clear();
                return;
            }
        };
        if self.0.len() == Self::STEPS {
            self.0.pop_front();
        }
        self.0.push_back(Step {
            seconds: elapsed.as_secs_f64(),
            movement,
        });
    }

    pub fn rates(&self) -> Option<Rates> {
        let seconds = |steps: std::ops::Range<usize>| {
            self.0.range(steps).map(|step| step.seconds).sum::<f64>()
        };
        let commits: Vec<_> = (0..self.0.len())
            .filter(|&index| self.0[index].movement.consumed > 0)
            .collect();
        let mut measured = 0..self.0.len();
        if let [first, .., last] = commits[..] {
            let usual_pause = seconds(first + 1..last + 1) / (commits.len() - 1) as f64;
            let has_stopped = seconds(last + 1..self.0.len()) > 2.0 * usual_pause;
            let end = if has_stopped { self.0.len() } else { last + 1 };
            measured = first + 1..end;
        }
        let longest_step = self.0.iter().map(|step| step.seconds).reduce(f64::max)?;
        let span = seconds(measured.clone());
        let rate = |of: fn(Movement) -> i64| {
            self.0
                .range(measured.clone())
                .map(|step| of(step.movement) as f64)
                .sum::<f64>()
                / span
        };
        let produced = rate(|moved| moved.produced);
        let consumed = rate(|moved| moved.consumed);
        // A commit is seen up to a step after it was made, and the log has grown meanwhile.
        let noise = produced * (longest_step / span + JITTER);
        Some(Rates {
            produced,
            consumed,
            commits: commits.len(),
            noise,
        })
    }
}

impl Rates {
    /// Returns `None` while there are too few commits to go by.
    pub fn outlook(self, lag: i64) -> Option<Outlook> {
        let gain = self.consumed - self.produced;
        Some(match self.commits {
            _ if lag == 0 => Outlook::CaughtUp,
            0 => Outlook::Unmoved,
            1 => return None,
            _ if gain > self.noise => Outlook::CatchingUp(
                Duration::try_from_secs_f64(lag as f64 / gain).unwrap_or(Duration::MAX),
            ),
            _ if -gain > self.noise => Outlook::FallingBehind,
            _ if gain.abs() <= self.produced * LEVEL => Outlook::Steady,
            _ => return None,
        })
    }
}

/// Formats a rate as `1200/s` or `0.4/s`.
pub fn show_rate(rate: f64) -> String {
    if rate == 0.0 || rate >= 10.0 {
        format!("{rate:.0}/s")
    } else {
        format!("{rate:.1}/s")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    /// Half-second readings of a consumer that commits every `period` milliseconds.
    fn rates(produced: i64, consumed: i64, period: i64, phase: i64) -> Rates {
        let committed = |time: i64| (time + phase) / period * period * consumed / 1000;
        let mut trend = Trend::default();
        for time in (0..10_000).step_by(500) {
            let movement = Movement {
                produced: produced / 2,
                consumed: committed(time + 500) - committed(time),
            };
            trend.push(Duration::from_millis(500), Some(movement));
        }
        trend.rates().unwrap()
    }

    #[test]
    fn the_outlook_follows_the_rates() {
        let outlook =
            |produced, consumed, period| rates(produced, consumed, period, 0).outlook(6000);
        assert_eq!(
            outlook(100, 200, 2000),
            Some(Outlook::CatchingUp(Duration::from_secs(60)))
        );
        assert_eq!(outlook(200, 100, 2000), Some(Outlook::FallingBehind));
        assert_eq!(outlook(200, 0, 2000), Some(Outlook::Unmoved));
        assert_eq!(outlook(0, 0, 2000), Some(Outlook::Unmoved));
        assert_eq!(outlook(200, 100, 8000), None);
    }

    #[test]
    fn rates_that_differ_are_not_steady_for_want_of_readings() {
        let mut trend = Trend::default();
        let outlooks = [(); 6].map(|()| {
            trend.push(
                Duration::from_secs(2),
                Some(Movement {
                    produced: 300,
                    consumed: 200,
                }),
            );
            trend.rates().unwrap().outlook(1000)
        });
        assert_eq!(
            outlooks,
            [
                None,
                None,
                None,
                None,
                Some(Outlook::FallingBehind),
                Some(Outlook::FallingBehind)
            ]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_sawtooth_neither_gains_nor_loses(rate in 50..50_000_i64, period in 100..=5000_i64, phase in 0..5000_i64) {
            let outlook = rates(rate * 2, rate * 2, period, phase).outlook(1000);
            prop_assert!(matches!(outlook, Some(Outlook::Steady) | None), "{outlook:?}");
        }
    }
}
