//! What `watch` remembers from one snapshot to the next, which is bounded for each group.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::model::cluster::names::{GroupId, TopicPartition};
use crate::model::group::Group;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::lag::backlog::Backlog;
use crate::model::lag::order::TimeLag;
use crate::model::lag::trend::{MembershipChange, Movement, Outlook, Rates, Trend};
use crate::model::lag::urgency::{NORMAL_TIME_LAG, Signs, Urgency};
use crate::model::lag::{LagRow, Total};

const LAGS_KEPT: usize = 40;
const CHANGES_KEPT: usize = 50;

/// One attempt to take a snapshot.
pub struct Reading {
    pub taken: Instant,
    pub time: Timestamp,
    pub result: Result<Snapshot, String>,
    /// It is read only if time lags are shown.
    pub backlog: Option<Backlog>,
}

/// The recent past of a group or a partition.
#[derive(Default)]
pub struct Series {
    trend: Trend,
    /// The oldest lag is first.
    pub lags: VecDeque<Option<i64>>,
}

impl Series {
    fn push(&mut self, elapsed: Duration, movement: Option<Movement>, lag: Option<i64>) {
        self.trend.push(elapsed, movement);
        if self.lags.len() == LAGS_KEPT {
            self.lags.pop_front();
        }
        self.lags.push_back(lag);
    }

    pub fn rates(&self) -> Option<Rates> {
        self.trend.rates()
    }

    /// Returns `None` if any part of the lag is unknown.
    pub fn outlook(&self) -> Option<Outlook> {
        match (*self.lags.back()?)? {
            0 => Some(Outlook::CaughtUp),
            ..0 => None,
            lag => self.rates()?.outlook(lag),
        }
    }
}

#[derive(Default)]
pub struct WatchedGroup {
    pub series: Series,
    pub total: Total,
    pub complete: bool,
    /// Who has joined and left since the previous snapshot.
    pub membership_change: MembershipChange,
    pub time_lag: TimeLag,
    /// The oldest is first.
    time_lags: VecDeque<Option<Duration>>,
    has_members: bool,
}

impl WatchedGroup {
    fn push_time_lag(&mut self, time_lag: TimeLag) {
        if self.time_lags.len() == LAGS_KEPT {
            self.time_lags.pop_front();
        }
        self.time_lags.push_back(time_lag.oldest);
        self.time_lag = time_lag;
    }

    pub fn urgency(&self) -> Urgency {
        let earliest = self.time_lags.iter().flatten().next();
        Urgency::of(Signs {
            lag: self.total.lag,
            time_lag: self.time_lag.oldest,
            is_ageing: earliest
                .is_some_and(|&age| self.time_lag.oldest > Some(age + NORMAL_TIME_LAG)),
            outlook: self.series.outlook(),
            has_members: self.has_members,
        })
    }
}

pub struct MembershipEvent {
    pub time: Timestamp,
    pub group: GroupId,
    pub membership_change: MembershipChange,
}

pub struct WatchState {
    /// The snapshot of the latest attempt that succeeded.
    pub snapshot: Snapshot,
    pub backlog: Option<Backlog>,
    pub taken: Instant,
    /// The time of the latest attempt.
    pub time: Timestamp,
    /// Why the latest attempt failed.
    pub error: Option<String>,
    /// There is an entry for each group of the snapshot.
    pub groups: BTreeMap<GroupId, WatchedGroup>,
    /// The newest change is last.
    pub changes: VecDeque<MembershipEvent>,
    /// Series are kept for the partitions of this group only, since all groups together may have millions.
    focus: Option<GroupId>,
    pub partitions: BTreeMap<TopicPartition, Series>,
}

impl WatchState {
    pub fn new(first: Reading) -> Self {
        let mut watch = Self {
            snapshot: Snapshot::default(),
            backlog: None,
            taken: first.taken,
            time: first.time,
            error: None,
            groups: BTreeMap::new(),
            changes: VecDeque::new(),
            focus: None,
            partitions: BTreeMap::new(),
        };
        watch.update(first);
        watch
    }

    pub fn focus_on(&mut self, group: Option<&GroupId>) {
        if self.focus.as_ref() != group {
            self.focus = group.cloned();
            self.partitions.clear();
        }
    }

    pub fn update(&mut self, reading: Reading) {
        let Reading {
            taken,
            time,
            result,
            backlog,
        } = reading;
        self.time = time;
        let snapshot = match result {
            Ok(snapshot) => snapshot,
            Err(error) => {
                self.error = Some(error);
                return;
            }
        };
        let before = std::mem::take(&mut self.snapshot);
        let elapsed = taken.saturating_duration_since(self.taken);
        let mut remembered = std::mem::take(&mut self.groups);
        for group in &snapshot.groups {
            let earlier = before.group(&group.id);
            let earlier_rows = earlier
                .map(|earlier| before.lag_of(earlier).rows)
                .unwrap_or_default();
            let lag = snapshot.lag_of(group);
            let mut watched = remembered.remove(&group.id).unwrap_or_default();
            watched.total = lag.total();
            watched.complete = lag.is_complete();
            watched.has_members = !group.state.is_memberless();
            watched.membership_change = self.note_membership_change(earlier, group);
            let whole_lag = if watched.complete {
                watched.total.lag
            } else {
                None
            };
            let movement = Movement::between(&earlier_rows, &lag.rows);
            watched.series.push(elapsed, movement, whole_lag);
            if let Some(backlog) = &backlog {
                watched.push_time_lag(TimeLag::of(&lag.rows, backlog));
            }
            self.groups.insert(group.id.clone(), watched);
            if self.focus.as_ref() == Some(&group.id) {
                self.update_partitions(elapsed, &earlier_rows, &lag);
            }
        }
        self.snapshot = snapshot;
        self.backlog = backlog;
        self.taken = taken;
        self.error = None;
    }

    fn note_membership_change(
        &mut self,
        earlier: Option<&Group>,
        group: &Group,
    ) -> MembershipChange {
        let membership_change = earlier
            .map(|earlier| MembershipChange::between(earlier, group))
            .unwrap_or_default();
        if !membership_change.joined.is_empty() || !membership_change.left.is_empty() {
            if self.changes.len() == CHANGES_KEPT {
                self.changes.pop_front();
            }
            self.changes.push_back(MembershipEvent {
                time: self.time,
                group: group.id.clone(),
                membership_change: membership_change.clone(),
            });
        }
        membership_change
    }

    fn update_partitions(&mut self, elapsed: Duration, earlier: &[LagRow], lag: &GroupLag) {
        let mut remembered = std::mem::take(&mut self.partitions);
        for row in &lag.rows {
            let mut series = remembered.remove(&row.tp).unwrap_or_default();
            series.push(elapsed, Movement::between(earlier, [row]), row.lag());
            self.partitions.insert(row.tp.clone(), series);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{ago, group, logs, member};

    fn reading(began: Instant, second: i64, group: Group) -> Reading {
        let logs = logs(&[("t", &[0..1000 + second * 10, 0..0])]);
        let snapshot = Snapshot {
            groups: vec![group],
            logs,
            ..Snapshot::default()
        };
        Reading {
            taken: began + Duration::from_secs(second as u64),
            time: ago(-second),
            result: Ok(snapshot),
            backlog: None,
        }
    }

    #[test]
    fn rates_survive_a_failed_reading_and_restart_after_a_rewind() {
        let began = Instant::now();
        let reading_at = |second, offset| reading(began, second, group(&[("t", 0, offset)]));
        let mut watch = WatchState::new(reading_at(0, 0));
        watch.update(reading_at(1, 30));
        watch.update(Reading {
            result: Err("down".into()),
            ..reading_at(2, 0)
        });
        assert!(watch.error.is_some());
        watch.update(reading_at(5, 150));
        let series = |watch: &WatchState| {
            (
                watch.groups[&"g".into()].series.outlook(),
                watch.error.is_some(),
            )
        };
        assert_eq!(
            series(&watch),
            (Some(Outlook::CatchingUp(Duration::from_secs(45))), false)
        );
        watch.update(reading_at(6, 0));
        assert_eq!(series(&watch), (None, false));
    }

    #[test]
    fn what_is_remembered_is_bounded() {
        let began = Instant::now();
        let churning = |second: i64, name: &str| {
            let members = vec![member(&second.to_string(), &[])];
            reading(
                began,
                second,
                Group {
                    id: name.into(),
                    members,
                    ..group(&[("t", 0, second)])
                },
            )
        };
        let mut watch = WatchState::new(churning(0, "gone"));
        watch.focus_on(Some(&"g".into()));
        for second in 1..500 {
            watch.update(churning(second, "g"));
        }
        assert_eq!(
            (
                watch.groups.len(),
                watch.partitions.len(),
                watch.changes.len()
            ),
            (1, 2, CHANGES_KEPT)
        );
        assert_eq!(watch.groups[&"g".into()].series.lags.len(), LAGS_KEPT);
    }
}
