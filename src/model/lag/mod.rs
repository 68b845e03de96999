//! Lag: of one partition, and summed.

pub mod backlog;
pub mod order;
pub mod trend;
pub mod urgency;
pub mod watch;

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{LogRange, Logs};
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::group::selection::TopicFilter;
use crate::model::group::{CommittedOffset, Group, GroupType, Member};

/// One group's position on one partition.
#[derive(Clone, Debug)]
pub struct LagRow<'a> {
    pub tp: TopicPartition,
    pub commit: Option<&'a CommittedOffset>,
    pub log: Result<LogRange, KafkaError>,
    /// A partition of a share group has none, since several members read it.
    pub owner: Option<&'a Member>,
    /// A faulty assignor can give a partition to several members. Its lag counts under `owner` alone.
    pub other_owners: Box<[&'a Member]>,
    pub source: LagSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LagSource {
    Offsets,
    /// Only the broker knows which records above a share group's start offset are acknowledged.
    Broker(Option<i64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Ok,
    NoCommit,
    /// The commit is below the log start: records were lost unread.
    Expired,
    /// The commit is beyond the log end.
    Ahead,
    Unavailable(KafkaError),
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl<'a> LagRow<'a> {
    pub fn owners(&self) -> impl Iterator<Item = &'a Member> {
        self.owner.iter().chain(&self.other_owners).copied()
    }

    pub fn offset(&self) -> Option<Offset> {
        self.commit.map(|commit| commit.offset)
    }

    pub fn log_start(&self) -> Option<Offset> {
        self.log.ok().map(|log| log.start)
    }

    pub fn log_end(&self) -> Option<Offset> {
        self.log.ok().map(|log| log.end)
    }

    /// LOG-END-OFFSET − CURRENT-OFFSET, except in a share group. Every lag that kcg shows comes from here.
    pub fn lag(&self) -> Option<i64> {
        let distance = self.offset()?.distance_to(self.log_end()?);
        match self.source {
            // The broker gives no negative lag, which would hide a start offset beyond the log end.
            LagSource::Broker(lag) if distance >= 0 => lag,
            LagSource::Broker(_) | LagSource::Offsets => Some(distance),
        }
    }

    pub fn is_unavailable(&self) -> bool {
        matches!(self.status(), Status::Unavailable(_))
    }

    /// Whether it is a partition from which a share group has consumed nothing.
    pub fn lacks_start_offset(&self) -> bool {
        self.source != LagSource::Offsets && self.status() == Status::NoCommit
    }

    pub fn status(&self) -> Status {
        match (self.log, self.offset()) {
            (Err(error), _) => Status::Unavailable(error),
            (Ok(_), None) => Status::NoCommit,
            (Ok(log), Some(offset)) if offset > log.end => Status::Ahead,
            (Ok(_), Some(_)) if self.source == LagSource::Broker(None) => {
                Status::Unavailable(KafkaError::NoShareLag)
            }
            (Ok(_), Some(_)) if self.lost() > Some(0) => Status::Expired,
            (Ok(_), Some(_)) => Status::Ok,
        }
    }

    /// How many offsets were deleted before the group read them. A share group's start offset trails
    /// what it has acknowledged, so there only the part of the lag that exceeds the log is surely lost.
    pub fn lost(&self) -> Option<i64> {
        let log = self.log.ok()?;
        Some(
            self.lag()?
                .saturating_sub(log.start.distance_to(log.end))
                .max(0),
        )
    }
}

/// Returns a row for every partition of the topics that the group has a commit or an assignment on, sorted.
pub fn rows<'a>(group: &'a Group, logs: &Logs, filter: &TopicFilter) -> Vec<LagRow<'a>> {
    let mut partitions: Vec<_> = group
        .topics()
        .into_iter()
        .filter_map(|topic| logs.topics.partitions(topic).ok())
        .flatten()
        .collect();
    // Partitions of a deleted or forbidden topic are known only from the group.
    partitions.extend(
        group
            .known_partitions()
            .filter(|tp| logs.topics.leader(tp).is_err())
            .cloned(),
    );
    // A Streams task covers every topic of its subtopology, even one that has too few partitions.
    if group.group_type == Some(GroupType::Streams) {
        partitions.retain(|tp| {
            group.commits.contains_key(tp)
                || logs.topics.leader(tp) != Err(KafkaError::NoSuchPartition)
        });
    }
    // Kafka drops the commits on a deleted topic, and an app that has lost its input is not caught up.
    let inputs = group.topology.input_topics();
    let missing = inputs.filter(|topic| logs.topics.partitions(topic).is_err());
    partitions.extend(missing.map(|topic| topic.partition(0)));
    // Brokers hide commits on a forbidden topic, so one that was asked for may be any group's.
    partitions.extend(filter.partitions_to_validate().filter(|tp| {
        logs.topics
            .leader(tp)
            .is_err_and(|error| !error.is_absence())
    }));
    partitions.retain(|tp| filter.admits(tp));
    partitions.sort();
    partitions.dedup();

    let mut owners = HashMap::new();
    let mut other_owners = HashMap::<_, Vec<_>>::new();
    if !group.is_share() {
        for member in &group.members {
            for tp in &member.assignment {
                if owners.entry(tp).or_insert(member).id != member.id {
                    other_owners.entry(tp.clone()).or_default().push(member);
                }
            }
        }
    }
    let row = |tp| {
        let mut row = LagRow {
            commit: group.commits.get(&tp),
            log: logs.range(&tp),
            owner: owners.get(&tp).copied(),
            other_owners: other_owners
                .get(&tp)
                .map(|others| others[..].into())
                .unwrap_or_default(),
            source: LagSource::Offsets,
            tp,
        };
        if group.is_share() {
            row.source = LagSource::Broker(group.share_lags.get(&row.tp).copied());
        }
        row
    };
    partitions.into_iter().map(row).collect()
}

/// The lag of some rows together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Total {
    pub partition_count: usize,
    /// It is `None` unless at least one row has a lag that is not negative.
    pub lag: Option<i64>,
    pub max_lag: Option<i64>,
    /// How many rows may hide lag, because they are unavailable, ahead, or have records and no commit.
    pub uncounted: usize,
    /// Whether a log end could not be read. The sum then falls when a broker does, which would look
    /// like good news.
    #[serde(skip)]
    pub has_unavailable: bool,
}

impl Total {
    pub fn of<'a, 'b: 'a>(rows: impl IntoIterator<Item = &'a LagRow<'b>>) -> Self {
        let mut total = Self::default();
        for row in rows {
            total.partition_count += 1;
            total.has_unavailable |= row.is_unavailable();
            match row.lag() {
                Some(lag @ 0..) => {
                    total.lag = Some(total.lag.unwrap_or(0).saturating_add(lag));
                    total.max_lag = total.max_lag.max(Some(lag));
                }
                None if row.log.is_ok_and(LogRange::is_empty) => {}
                _ => total.uncounted += 1,
            }
        }
        total
    }
}

/// Groups rows by their owner's id. Unowned rows are under `None`.
pub fn by_owner<'r, 'a: 'r>(
    rows: impl IntoIterator<Item = &'r LagRow<'a>>,
) -> BTreeMap<Option<&'a str>, Vec<&'r LagRow<'a>>> {
    let mut owned = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        owned
            .entry(row.owner.map(|owner| owner.id.as_str()))
            .or_default()
            .push(row);
    }
    owned
}

pub fn totals_by_owner<'a>(rows: &[LagRow<'a>]) -> HashMap<Option<&'a str>, Total> {
    by_owner(rows)
        .into_iter()
        .map(|(owner, rows)| (owner, Total::of(rows)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::error::Operation;
    use crate::model::testing::{filter, group, logs, member, tp};

    #[test]
    fn each_status_has_its_lag() {
        let group = group(&[("t", 0, 90), ("t", 2, 2), ("t", 3, 50), ("t", 4, 1)]);
        let mut logs = logs(&[("t", &[0..100, 0..7, 8..10, 0..10, 0..5])]);
        logs.ranges.insert(tp("t", 4), Err(KafkaError::NoLeader));
        let rows = rows(&group, &logs, &filter(&[]));
        let seen: Vec<_> = rows
            .iter()
            .map(|row| (row.status().name(), row.lag()))
            .collect();
        let expected = [
            ("ok", Some(10)),
            ("no_commit", None),
            ("expired", Some(8)),
            ("ahead", Some(-40)),
            ("unavailable", None),
        ];
        assert_eq!(seen, expected);
        assert_eq!(rows[2].lost(), Some(6));
        assert_eq!(
            Total::of(&rows),
            Total {
                partition_count: 5,
                lag: Some(18),
                max_lag: Some(10),
                uncounted: 3,
                has_unavailable: true,
            }
        );
    }

    #[test]
    fn a_share_groups_lag_is_the_brokers_or_unknown() {
        let mut group = group(&[("t", 0, 2), ("t", 1, 2), ("t", 2, 50)]);
        group.group_type = Some(GroupType::Share);
        group.share_lags.insert(tp("t", 0), 3);
        group.members.push(member("m", &[tp("t", 0)]));
        let rows = rows(
            &group,
            &logs(&[("t", &[0..10, 0..10, 0..10])]),
            &filter(&[]),
        );
        let seen: Vec<_> = rows
            .iter()
            .map(|row| (row.status().name(), row.lag()))
            .collect();
        assert_eq!(
            seen,
            [("ok", Some(3)), ("unavailable", None), ("ahead", Some(-40))]
        );
        assert!(rows[0].owner.is_none() && Total::of(&rows).has_unavailable);
    }

    #[test]
    fn a_streams_task_gets_no_row_for_a_partition_that_does_not_exist() {
        let mut group = group(&[]);
        group.group_type = Some(GroupType::Streams);
        group.members.push(member("m", &[tp("t", 1), tp("t", 2)]));
        let rows = rows(&group, &logs(&[("t", &[0..1, 0..1])]), &filter(&[]));
        let partitions: Vec<_> = rows.into_iter().map(|row| row.tp).collect();
        assert_eq!(partitions, [tp("t", 0), tp("t", 1)]);
    }

    #[test]
    fn a_total_of_nothing_known_is_unknown() {
        let mut group = group(&[]);
        group.members.push(member("m", &[tp("t", 0)]));
        let rows = rows(&group, &logs(&[("t", &[0..5, 3..3])]), &filter(&[]));
        assert_eq!(
            Total::of(&rows),
            Total {
                partition_count: 2,
                lag: None,
                max_lag: None,
                uncounted: 1,
                has_unavailable: false,
            }
        );
        assert_eq!(
            rows.iter()
                .map(|row| row.owner.is_some())
                .collect::<Vec<_>>(),
            [true, false]
        );
    }

    #[test]
    fn a_forbidden_topic_that_was_asked_for_gets_a_row() {
        let mut logs = logs(&[]);
        let denied = KafkaError::TopicDenied(Operation::Describe);
        logs.topics.0.insert("secret".into(), Err(denied));
        let group = group(&[]);
        let rows = rows(&group, &logs, &filter(&["secret"]));
        assert_eq!(
            rows.iter().map(LagRow::status).collect::<Vec<_>>(),
            [Status::Unavailable(denied)]
        );
    }
}
