//! The orders in which `list` and `describe` put groups and partitions.

use std::cmp::Reverse;
use std::time::Duration;

use crate::model::group::snapshot::GroupLag;
use crate::model::lag::backlog::Backlog;
use crate::model::lag::{LagRow, Total};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    #[default]
    Name,
    Lag,
    TimeLag,
}

/// How far behind some rows are. What is unknown is the least, and so is shown last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    time_lag: Option<Duration>,
    lag: Option<i64>,
}

impl Order {
    /// The key for a stable sort of rows that are already in the order of their names.
    pub fn key<'a, 'b: 'a>(
        self,
        rows: impl IntoIterator<Item = &'a LagRow<'b>> + Clone,
        backlog: Option<&Backlog>,
    ) -> Reverse<Rank> {
        let mut rank = Rank::default();
        if self != Self::Name {
            rank.lag = Total::of(rows.clone()).lag;
        }
        if self == Self::TimeLag {
            rank.time_lag = backlog.and_then(|backlog| TimeLag::of(rows, backlog).oldest);
        }
        Reverse(rank)
    }

    /// Sorts the groups, and the rows within each.
    pub fn sort(self, groups: &mut [GroupLag], backlog: Option<&Backlog>) {
        if self == Self::Name {
            return;
        }
        groups.sort_by_cached_key(|lag| self.key(&lag.rows, backlog));
        for lag in groups {
            lag.rows.sort_by_cached_key(|row| self.key([row], backlog));
        }
    }
}

/// The time lag of some rows together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeLag {
    /// The greatest that is known. One partition without a time lag must not hide a stuck one.
    pub oldest: Option<Duration>,
    /// Whether a row that may hold records has no time lag, so that `oldest` is a lower bound.
    pub is_partial: bool,
}

impl TimeLag {
    pub fn of<'a, 'b: 'a>(
        rows: impl IntoIterator<Item = &'a LagRow<'b>>,
        backlog: &Backlog,
    ) -> Self {
        let mut time_lag = Self::default();
        for row in rows {
            match backlog.time_lag(row) {
                Ok(age) => time_lag.oldest = time_lag.oldest.max(Some(age)),
                Err(_) => time_lag.is_partial |= !backlog.is_unused(row),
            }
        }
        time_lag
    }

    pub fn exact(self) -> Option<Duration> {
        if self.is_partial { None } else { self.oldest }
    }
}
