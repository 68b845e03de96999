//! The conditions of `check`. What is unknown never meets one.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic, TopicPartition};
use crate::model::group::error::Activity;
use crate::model::group::snapshot::GroupLag;
use crate::model::group::{Group, State};
use crate::model::lag::backlog::{Backlog, NextRecord, NoAge};
use crate::model::lag::{LagRow, Status};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    MaxLag(i64),
    MaxPartitionLag(i64),
    MaxTimeLag(Duration),
    State(Vec<State>),
    Inactive,
    MinMembers(usize),
}

/// What a condition was tested against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seen {
    Lag {
        lag: i64,
        /// It is set if this is the lag of one partition, and is not zero.
        partition: Option<TopicPartition>,
        caveat: Option<LagCaveat>,
    },
    TimeLag {
        age: Duration,
        partition: Option<TopicPartition>,
    },
    /// A share group has consumed nothing, and the check did not ask for it by name or type.
    NoStartOffset,
    State(State),
    /// The group is in this state now, but went through a rebalance since the previous reading.
    Rebalanced(State),
    Members(usize),
    Inactive(State),
    Active(Activity),
    Unknown(WhyUnknown),
}

/// What the reader of too great a lag should know before blaming the consumers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LagCaveat {
    OpenTransaction(TopicPartition),
    /// The records could not be read, so the lag may be nothing but transaction markers.
    MarkersCounted(TopicPartition, KafkaError),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WhyUnknown {
    /// The group, or the list of groups, could not be read. This is the error's message.
    Unreadable(String),
    Undescribed(KafkaError),
    NoState,
    NoPartitions,
    NotOnTopic(Topic),
    Partitions(Vec<(TopicPartition, Status)>),
    NoTimeLag(TopicPartition, NoAge),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub condition: Condition,
    pub met: bool,
    pub seen: Seen,
}

/// The verdicts on one group, or on the selection as a whole when groups may be missing from it.
pub struct Judgement {
    pub group: Option<GroupId>,
    pub verdicts: Vec<Verdict>,
}

impl Judgement {
    pub fn unknown(group: Option<GroupId>, conditions: &[Condition], error: &str) -> Self {
        let verdicts = conditions
            .iter()
            .map(|condition| condition.unknown(WhyUnknown::Unreadable(error.into())));
        Self {
            group,
            verdicts: verdicts.collect(),
        }
    }

    pub fn is_met(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.met)
    }
}

/// All that is known of one group.
pub struct Evidence<'a> {
    pub lag: &'a GroupLag<'a>,
    /// Where it lacks a partition, every offset there counts as a record.
    pub backlog: &'a Backlog,
    /// The topics that the group must be on.
    pub topics: &'a [&'a Topic],
    /// Whether a partition from which a share group has consumed nothing leaves its lag unknown.
    pub needs_start_offsets: bool,
    /// What the guard found to be using the group.
    pub activity: Option<Activity>,
    /// The group at the previous reading, if the conditions must hold for a while.
    pub previous: Option<&'a Group>,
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
            .unwrap_or_else(|why| self.unknown(why))
    }

    fn unknown(&self, why: WhyUnknown) -> Verdict {
        self.verdict(false, Seen::Unknown(why))
    }

    fn verdict(&self, met: bool, seen: Seen) -> Verdict {
        Verdict {
            condition: self.clone(),
            met,
            seen,
        }
    }

    fn try_judge(&self, evidence: &Evidence) -> Result<Verdict, WhyUnknown> {
        let group = evidence.lag.group;
        if let Some(error) = group.undescribed {
            return Err(WhyUnknown::Undescribed(error));
        }
        if group.has_unknown_owners() {
            return Err(WhyUnknown::Undescribed(KafkaError::UnreadableAssignment));
        }
        if self.is_about_lag() && group.is_share() && !evidence.needs_start_offsets {
            let mut rows = evidence.lag.rows.iter();
            if rows.all(LagRow::lacks_start_offset) {
                return Ok(self.verdict(true, Seen::NoStartOffset));
            }
        }
        let lag_verdict = |lag: i64, limit: i64, partition| {
            let met = lag <= limit;
            let caveat = if met { None } else { evidence.caveat() };
            self.verdict(
                met,
                Seen::Lag {
                    lag,
                    partition,
                    caveat,
                },
            )
        };
        Ok(match self {
            Self::MaxLag(limit) => {
                let lags = evidence.rows()?.map(|row| evidence.lag_of(row));
                lag_verdict(lags.fold(0, i64::saturating_add), *limit, None)
            }
            Self::MaxPartitionLag(limit) => {
                let lags = evidence.rows()?.map(|row| (evidence.lag_of(row), &row.tp));
                let (lag, partition) = greatest(lags);
                lag_verdict(lag, *limit, partition)
            }
            Self::MaxTimeLag(limit) => {
                let mut ages = Vec::new();
                for row in evidence.rows()? {
                    match evidence.backlog.time_lag(row) {
                        Ok(age) => ages.push((age, &row.tp)),
                        Err(why) => return Err(WhyUnknown::NoTimeLag(row.tp.clone(), why)),
                    }
                }
                let (age, partition) = greatest(ages);
                self.verdict(age <= *limit, Seen::TimeLag { age, partition })
            }
            Self::State(_) | Self::Inactive if group.state == State::Unknown => {
                return Err(WhyUnknown::NoState);
            }
            Self::State(states)
                if states.contains(&group.state)
                    && !states.iter().any(|state| state.is_rebalancing())
                    && evidence.has_rebalanced() =>
            {
                self.verdict(false, Seen::Rebalanced(group.state))
            }
            Self::State(states) => {
                self.verdict(states.contains(&group.state), Seen::State(group.state))
            }
            Self::Inactive => match &evidence.activity {
                Some(activity) => self.verdict(false, Seen::Active(activity.clone())),
                None => self.verdict(true, Seen::Inactive(group.state)),
            },
            Self::MinMembers(least) => {
                let members = group.members.len();
                self.verdict(members >= *least, Seen::Members(members))
            }
        })
    }
}

/// Returns the greatest value, and its partition unless the value is zero.
fn greatest<'a, T: Default + Ord>(
    values: impl IntoIterator<Item = (T, &'a TopicPartition)>,
) -> (T, Option<TopicPartition>) {
    match values.into_iter().max() {
        Some((value, tp)) if value != T::default() => (value, Some(tp.clone())),
        _ => (T::default(), None),
    }
}

impl Evidence<'_> {
    /// Returns the rows that have a commit, unless any row leaves the lag unknown.
    fn rows(&self) -> Result<impl Iterator<Item = &LagRow<'_>>, WhyUnknown> {
        let rows = &self.lag.rows;
        if rows.is_empty() {
            return Err(WhyUnknown::NoPartitions);
        }
        for &topic in self.topics {
            if rows.iter().all(|row| row.tp.topic != *topic) {
                return Err(WhyUnknown::NotOnTopic(topic.clone()));
            }
        }
        let unknown: Vec<_> = rows
            .iter()
            .filter(|row| row.status() != Status::Ok && !self.backlog.is_unused(row))
            .filter(|row| self.needs_start_offsets || !row.lacks_start_offset())
            .map(|row| (row.tp.clone(), row.status()))
            .collect();
        if !unknown.is_empty() {
            return Err(WhyUnknown::Partitions(unknown));
        }
        Ok(rows.iter().filter(|row| row.commit.is_some()))
    }

    /// A rebalance often ends between two readings, and then shows only in the members or the epoch.
    /// A static member that restarts gets a new member id without one.
    fn has_rebalanced(&self) -> bool {
        fn identities(group: &Group) -> BTreeSet<&str> {
            let members = group.members.iter();
            members
                .map(|member| member.instance_id.as_deref().unwrap_or(&member.id))
                .collect()
        }
        let group = self.lag.group;
        let Some(previous) = self.previous else {
            return false;
        };
        // A listing says nothing of the epoch of an Empty group.
        let has_new_epoch = match (previous.epochs, group.epochs) {
            (Some(before), Some(now)) => before.group != now.group,
            _ => false,
        };
        has_new_epoch || identities(previous) != identities(group)
    }

    /// Offsets that hold only transaction markers and aborted records are not lag here.
    fn lag_of(&self, row: &LagRow) -> i64 {
        if self.backlog.of(row) == NextRecord::Nothing {
            return 0;
        }
        row.lag().unwrap_or(0)
    }

    fn caveat(&self) -> Option<LagCaveat> {
        self.lag
            .rows
            .iter()
            .find_map(|row| match self.backlog.of(row) {
                NextRecord::HeldBack(_) => Some(LagCaveat::OpenTransaction(row.tp.clone())),
                NextRecord::Unreadable(error) => {
                    Some(LagCaveat::MarkersCounted(row.tp.clone(), error))
                }
                NextRecord::Nothing | NextRecord::Record(_) => None,
            })
    }
}

#[cfg(test)]
mod tests {
    use super::Condition::*;
    use super::*;
    use crate::model::lag::rows;
    use crate::model::testing::{backlog, filter, group, logs, member, record_aged};

    fn judge(condition: &Condition, group: &Group, next_record: NextRecord) -> Verdict {
        let lag = GroupLag {
            group,
            rows: rows(group, &logs(&[("t", &[2..10, 0..10, 4..4])]), &filter(&[])),
        };
        condition.judge(&Evidence {
            lag: &lag,
            backlog: &backlog(&lag.rows, next_record),
            topics: &[],
            needs_start_offsets: true,
            activity: Activity::joined(group),
            previous: None,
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
            assert!(met.met && !unmet.met, "{met:?} {unmet:?}");
            assert_eq!(met.seen.to_string(), seen);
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
                let is_unknown = matches!(verdict.seen, Seen::Unknown(_));
                assert!(is_unknown && !verdict.met, "{verdict:?} {group:?}");
            }
        }
    }

    #[test]
    fn only_a_tail_that_was_read_and_found_empty_is_forgiven() {
        let group = group(&[("t", 0, 9), ("t", 1, 10)]);
        assert!(judge(&MaxLag(0), &group, NextRecord::Nothing).met);
        assert!(
            !judge(
                &MaxLag(0),
                &group,
                NextRecord::Unreadable(KafkaError::NoLeader)
            )
            .met
        );
    }

    #[test]
    fn a_rebalance_between_two_readings_breaks_a_state() {
        let stable = |id: &str, instance_id: Option<&str>| {
            let mut member = member(id, &[]);
            member.instance_id = instance_id.map(Into::into);
            Group {
                state: super::State::Stable,
                members: vec![member],
                ..group(&[])
            }
        };
        let cases = [
            (stable("a", None), stable("a", None), true),
            (stable("a", None), stable("b", None), false),
            (stable("a", Some("pod-0")), stable("b", Some("pod-0")), true),
        ];
        for (previous, group, met) in &cases {
            let evidence = Evidence {
                lag: &GroupLag {
                    group,
                    rows: Vec::new(),
                },
                backlog: &Backlog::default(),
                topics: &[],
                needs_start_offsets: true,
                activity: None,
                previous: Some(previous),
            };
            let verdict = Condition::State(vec![group.state]).judge(&evidence);
            assert_eq!(verdict.met, *met, "{verdict:?}");
        }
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
                judge(&Inactive, &group, NextRecord::Nothing).met,
                met,
                "{state}"
            );
        }
    }
}
