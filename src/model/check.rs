//! The conditions of `check`. What is unknown never meets one.

use std::fmt;
use std::time::Duration;

use crate::model::cluster::names::{GroupId, Topic, counted, first_few};
use crate::model::group::State;
use crate::model::group::error::Activity;
use crate::model::group::snapshot::GroupLag;
use crate::model::lag::backlog::{Backlog, Unread};
use crate::model::lag::{LagRow, Status};
use crate::model::time::{show_age, show_duration};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    MaxLag(i64),
    MaxPartitionLag(i64),
    MaxTimeLag(Duration),
    State(Vec<State>),
    Inactive,
    MinMembers(usize),
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MaxLag(limit) => write!(f, "max-lag={limit}"),
            Self::MaxPartitionLag(limit) => write!(f, "max-partition-lag={limit}"),
            Self::MaxTimeLag(limit) => write!(f, "max-time-lag={}", show_duration(*limit)),
            Self::State(states) => {
                write!(
                    f,
                    "state={}",
                    states
                        .iter()
                        .map(|state| state.name())
                        .collect::<Vec<_>>()
                        .join(",")
                )
            }
            Self::Inactive => f.write_str("inactive"),
            Self::MinMembers(least) => write!(f, "min-members={least}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Count(i64),
    Age(Duration),
    State(State),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub condition: Condition,
    pub met: bool,
    pub value: Option<Value>,
    /// The value in words, or why there is none.
    pub seen: String,
}

/// The verdicts on one group, or on the selection as a whole when groups may be missing from it.
pub struct Judgement {
    pub group: Option<GroupId>,
    pub verdicts: Vec<Verdict>,
}

impl Judgement {
    pub fn unknown(group: Option<GroupId>, conditions: &[Condition], why: &str) -> Self {
        Self {
            group,
            verdicts: conditions
                .iter()
                .map(|condition| condition.unknown(why))
                .collect(),
        }
    }

    pub fn is_met(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.met)
    }
}

/// All that is known of one group.
pub struct Evidence<'a> {
    pub lag: &'a GroupLag<'a>,
    /// Without it, every offset counts as a record.
    pub backlog: &'a Backlog,
    /// The topics that the group must be on.
    pub topics: &'a [&'a Topic],
    /// What the guard found to be using the group.
    pub activity: Option<Activity>,
}

impl Condition {
    pub fn is_about_lag(&self) -> bool {
        matches!(
            self,
            Self::MaxLag(_) | Self::MaxPartitionLag(_) | Self::MaxTimeLag(_)
        )
    }

    pub fn judge(&self, evidence: &Evidence) -> Verdict {
        self.try_judge(evidence)
            .unwrap_or_else(|why| self.unknown(&why))
    }

    fn unknown(&self, why: &str) -> Verdict {
        Verdict {
            condition: self.clone(),
            met: false,
            value: None,
            seen: format!("unknown: {why}"),
        }
    }

    fn try_judge(&self, evidence: &Evidence) -> Result<Verdict, String> {
        let group = evidence.lag.group;
        if let Some(error) = group.undescribed {
            return Err(format!("the group cannot be described: {error}"));
        }
        let verdict = |met, value, seen| {
            Ok(Verdict {
                condition: self.clone(),
                met,
                value: Some(value),
                seen,
            })
        };
        let members = group.members.len();
        match self {
            Self::MaxLag(limit) => {
                let lag = evidence
                    .rows()?
                    .map(|row| evidence.lag_of(row))
                    .fold(0, i64::saturating_add);
                verdict(
                    lag <= *limit,
                    Value::Count(lag),
                    format!("{lag}{}", evidence.caveat(lag > *limit)),
                )
            }
            Self::MaxPartitionLag(limit) => {
                let worst = evidence
                    .rows()?
                    .map(|row| (evidence.lag_of(row), &row.tp))
                    .max();
                let (lag, place) = on_partition(worst);
                verdict(
                    lag <= *limit,
                    Value::Count(lag),
                    format!("{lag}{place}{}", evidence.caveat(lag > *limit)),
                )
            }
            Self::MaxTimeLag(limit) => {
                let age = |row: &LagRow| {
                    evidence
                        .backlog
                        .time_lag(row)
                        .map_err(|why| format!("{}: {why}", row.tp))
                };
                let ages = evidence
                    .rows()?
                    .map(|row| Ok((age(row)?, &row.tp)))
                    .collect::<Result<Vec<_>, String>>()?;
                let (age, place) = on_partition(ages.into_iter().max());
                verdict(
                    age <= *limit,
                    Value::Age(age),
                    format!("{}{place}", show_age(age)),
                )
            }
            Self::State(_) | Self::Inactive if group.state == State::Unknown => {
                Err("the broker did not give the group's state".into())
            }
            Self::State(states) => verdict(
                states.contains(&group.state),
                Value::State(group.state),
                group.state.to_string(),
            ),
            Self::Inactive => {
                let activity = evidence.activity();
                let seen = activity
                    .clone()
                    .unwrap_or_else(|| format!("{}, no members", group.state));
                verdict(activity.is_none(), Value::Count(members as i64), seen)
            }
            Self::MinMembers(least) => verdict(
                members >= *least,
                Value::Count(members as i64),
                members.to_string(),
            ),
        }
    }
}

/// The worst value, and where it is unless it is zero.
fn on_partition<T: Default + PartialEq>(worst: Option<(T, impl fmt::Display)>) -> (T, String) {
    let nonzero = worst.filter(|(value, _)| *value != T::default());
    nonzero
        .map(|(value, tp)| (value, format!(" on {tp}")))
        .unwrap_or_default()
}

impl Evidence<'_> {
    /// The rows that have a commit, unless any row leaves the lag in doubt.
    fn rows(&self) -> Result<impl Iterator<Item = &LagRow<'_>>, String> {
        let rows = &self.lag.rows;
        if rows.is_empty() {
            return Err("the group has no commits or assignments".into());
        }
        if let Some(topic) = self
            .topics
            .iter()
            .find(|&&topic| rows.iter().all(|row| row.tp.topic != *topic))
        {
            return Err(format!(
                "the group has no commit or assignment on topic '{topic}'"
            ));
        }
        let doubt = |row: &LagRow| {
            Some(match row.status() {
                Status::Ok => return None,
                Status::NoCommit if self.backlog.is_unused(row) => return None,
                Status::NoCommit => format!("{} holds records but has no commit", row.tp),
                Status::Expired => format!("the commit on {} has expired", row.tp),
                Status::Ahead => format!("the commit on {} is ahead of the log end", row.tp),
                Status::Unavailable(error) => format!("{} is unavailable ({error})", row.tp),
            })
        };
        let doubts = first_few(rows.iter().filter_map(doubt));
        if doubts.is_empty() {
            Ok(rows.iter().filter(|row| row.commit.is_some()))
        } else {
            Err(doubts)
        }
    }

    fn lag_of(&self, row: &LagRow) -> i64 {
        row.lag()
            .filter(|_| self.backlog.of(row) != Unread::Nothing)
            .unwrap_or(0)
    }

    /// What a reader of too great a lag should know before blaming the consumers.
    fn caveat(&self, exceeded: bool) -> String {
        let caveat = |row: &LagRow| match self.backlog.of(row) {
            Unread::HeldBack(_) => Some(format!(" (a transaction is open on {})", row.tp)),
            Unread::Unreadable(error) => Some(format!(
                " (counting any transaction markers on {}: {error})",
                row.tp
            )),
            _ => None,
        };
        self.lag
            .rows
            .iter()
            .filter(|_| exceeded)
            .find_map(caveat)
            .unwrap_or_default()
    }

    fn activity(&self) -> Option<String> {
        Some(match self.activity.as_ref()? {
            Activity::Joined { state, members } if members.is_empty() => state.to_string(),
            Activity::Joined { state, members } => {
                format!(
                    "{state} with {}: {}",
                    counted(members.len(), "member"),
                    first_few(members)
                )
            }
            Activity::Committing(moved) => {
                format!(
                    "a consumer that assigns partitions by hand is committing on {}",
                    first_few(moved)
                )
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Condition::*;
    use super::*;
    use crate::model::cluster::error::KafkaError;
    use crate::model::group::Group;
    use crate::model::lag::rows;
    use crate::model::testing::{backlog, filter, group, logs, member, record_aged};

    fn judge(condition: &Condition, group: &Group, unread: Unread) -> Verdict {
        let lag = GroupLag {
            group,
            rows: rows(group, &logs(&[("t", &[2..10, 0..10, 4..4])]), &filter(&[])),
        };
        condition.judge(&Evidence {
            lag: &lag,
            backlog: &backlog(&lag.rows, unread),
            topics: &[],
            activity: Activity::joined(group),
        })
    }

    #[test]
    fn limits_are_inclusive() {
        let group = group(&[("t", 0, 7), ("t", 1, 6)]);
        let minute = Duration::from_secs(60);
        let cases = [
            (MaxLag(7), MaxLag(6), "7"),
            (MaxPartitionLag(4), MaxPartitionLag(3), "4 on t:1"),
            (MaxTimeLag(minute), MaxTimeLag(minute / 2), "1m on t:1"),
            (MinMembers(0), MinMembers(1), "0"),
        ];
        for (met, unmet, seen) in cases {
            let [met, unmet] =
                [met, unmet].map(|condition| judge(&condition, &group, record_aged(60)));
            assert_eq!((met.met, unmet.met, met.seen.as_str()), (true, false, seen));
        }
    }

    #[test]
    fn no_limit_lets_the_unknown_pass() {
        let undescribed = Group {
            undescribed: Some(KafkaError::UnreadableAssignment),
            ..group(&[("t", 0, 10), ("t", 1, 10)])
        };
        let groups = [
            group(&[]),
            group(&[("t", 0, 10)]),
            group(&[("t", 0, 1), ("t", 1, 10)]),
            group(&[("t", 0, 11), ("t", 1, 10)]),
            group(&[("t", 0, 10), ("t", 1, 10), ("deleted", 0, 0)]),
            undescribed,
        ];
        for group in &groups {
            for condition in [
                MaxLag(i64::MAX),
                MaxPartitionLag(i64::MAX),
                MaxTimeLag(Duration::MAX),
            ] {
                let verdict = judge(&condition, group, record_aged(1));
                assert_eq!(
                    (verdict.met, verdict.value),
                    (false, None),
                    "{condition} {group:?}"
                );
            }
        }
    }

    #[test]
    fn only_a_tail_that_was_read_and_found_empty_is_forgiven() {
        let group = group(&[("t", 0, 9), ("t", 1, 10)]);
        assert!(judge(&MaxLag(0), &group, Unread::Nothing).met);
        assert!(!judge(&MaxLag(0), &group, Unread::Unreadable(KafkaError::NoLeader)).met);
    }

    #[test]
    fn inactive_needs_a_known_state_without_members() {
        use crate::model::group::State::*;
        for (state, members, met) in [
            (Empty, 0, true),
            (Stable, 1, false),
            (Reconciling, 0, false),
            (Unknown, 0, false),
        ] {
            let group = Group {
                state,
                members: vec![member("m", &[]); members],
                ..group(&[])
            };
            assert_eq!(
                judge(&Inactive, &group, Unread::Nothing).met,
                met,
                "{state}"
            );
        }
    }
}
