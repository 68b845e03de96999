//! Makes a backup of a snapshot, by reading the record at each committed offset.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Deadline, Isolation, ReadTimeout};
use crate::model::backup::anchor::Anchor;
use crate::model::backup::{Backup, Omission, SavedGroup, SavedOffset};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, Logs};
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::group::error::{GroupError, GroupErrorKind};
use crate::model::group::snapshot::Snapshot;
use crate::model::group::{CommittedOffset, Group};
use crate::model::lag::backlog::Position;
use crate::model::record::{Next, Record, Spans};

/// A log usually ends with a record, or with a record and its transaction's marker.
const FIRST_LOOK_BACK: i64 = 2;
const LOOK_BACK_GROWTH: i64 = 16;

impl Admin {
    /// The snapshot must have log ranges. What could not be read is noted in the backup.
    pub fn backup(&mut self, snapshot: &Snapshot) -> Result<Backup> {
        let mut backup = Backup {
            time: Timestamp::now(),
            cluster: self.cluster()?,
            topic_ids: BTreeMap::new(),
            groups: BTreeMap::new(),
            omissions: omissions(snapshot),
        };
        let mut positions = BTreeSet::new();
        for group in &snapshot.groups {
            for (tp, commit) in stored_offsets(group, snapshot) {
                positions.insert(position(tp, commit));
            }
        }
        let anchors = self.anchors(&snapshot.logs, positions)?;
        for group in &snapshot.groups {
            let mut offsets = BTreeMap::new();
            for (tp, commit) in stored_offsets(group, snapshot) {
                let saved = SavedOffset {
                    commit: commit.clone(),
                    anchor: match &anchors[&position(tp, commit)] {
                        Ok(anchor) => anchor.clone(),
                        Err(error) => Anchor::Unreadable(error.to_string()),
                    },
                };
                offsets.insert(tp.clone(), saved);
                if let Some(id) = snapshot.logs.topics.id(&tp.topic) {
                    backup.topic_ids.insert(tp.topic.clone(), id);
                }
            }
            let saved = SavedGroup {
                group_type: group.group_type,
                offsets,
            };
            backup.groups.insert(group.id.clone(), saved);
        }
        Ok(backup)
    }

    /// Returns a result for every position.
    fn anchors(
        &mut self,
        logs: &Logs,
        positions: BTreeSet<Position>,
    ) -> Result<HashMap<Position, Result<Anchor, KafkaError>>> {
        let deadline = self.deadline();
        let mut anchors = HashMap::new();
        let mut in_log = BTreeSet::new();
        let mut log_starts = HashMap::new();
        for position in positions {
            match logs.range(&position.tp) {
                _ if position.offset < Offset(0) => _ = anchors.insert(position, Ok(Anchor::None)),
                Ok(log) if position.offset > log.end => {
                    _ = anchors.insert(position, Ok(Anchor::None))
                }
                Ok(log) if position.offset < log.start => {
                    let start = Position {
                        tp: position.tp.clone(),
                        offset: log.start,
                    };
                    in_log.insert(start.clone());
                    log_starts.insert(position, start);
                }
                Ok(_) => _ = in_log.insert(position),
                Err(error) => _ = anchors.insert(position, Err(error)),
            }
        }
        let mut partitions: Vec<_> = in_log.iter().map(|position| position.tp.clone()).collect();
        partitions.dedup();
        let ends = self.stable_ends(logs, partitions)?;
        anchors.extend(self.read_first_records(
            logs,
            Isolation::ReadCommitted,
            in_log.iter().cloned(),
            &ends,
            deadline,
            Anchor::next,
        )?);

        // No committed record follows these, so all of them on a partition share its last record.
        in_log.retain(|position| !anchors.contains_key(position));
        let mut caught_up = Spans::new();
        for Position { tp, .. } in &in_log {
            if let (Ok(log), Ok(end)) = (logs.range(tp), ends[tp]) {
                caught_up.insert(tp.clone(), log.start..end);
            }
        }
        let last = self.read_last_records(logs, caught_up, deadline)?;
        for position in in_log {
            let anchor = last.get(&position.tp).cloned();
            anchors.insert(position, anchor.unwrap_or(Ok(Anchor::LogStart)));
        }
        for (below, start) in log_starts {
            let anchor = anchors[&start].clone().map(|anchor| match anchor {
                Anchor::Next(record) => Anchor::First(record),
                _ => Anchor::LogStart,
            });
            anchors.insert(below, anchor);
        }
        Ok(anchors)
    }

    /// Finds the last committed record of each span, and leaves out the spans that have none.
    ///
    /// A log can only be read forwards, so this reads ever longer stretches before the end.
    fn read_last_records(
        &mut self,
        logs: &Logs,
        mut unread: Spans,
        deadline: Deadline,
    ) -> Result<ByPartition<Anchor>> {
        let mut topics = logs.topics.clone();
        let mut last = ByPartition::new();
        let mut look_back = FIRST_LOOK_BACK;
        while !unread.is_empty() {
            let mut stretches = Spans::new();
            for (tp, span) in &mut unread {
                let start = Offset(span.end.0.saturating_sub(look_back)).max(span.start);
                stretches.insert(tp.clone(), start..span.end);
                span.end = start;
            }
            let visit = |tp: &TopicPartition, record: &Record| {
                last.insert(tp.clone(), Ok(Anchor::last(record)));
                Next::Record
            };
            let unfinished = self.client(deadline)?.read_records(
                &mut topics,
                &stretches,
                Isolation::ReadCommitted,
                ReadTimeout::Until(deadline),
                visit,
            );
            last.extend(unfinished.into_iter().map(|(tp, error)| (tp, Err(error))));
            unread.retain(|tp, span| !span.is_empty() && !last.contains_key(tp));
            look_back = look_back.saturating_mul(LOOK_BACK_GROWTH);
        }
        Ok(last)
    }
}

fn position(tp: &TopicPartition, commit: &CommittedOffset) -> Position {
    Position {
        tp: tp.clone(),
        offset: commit.offset,
    }
}

/// An offset of -1 is worth saving only for its metadata.
fn stored_offsets<'a>(
    group: &'a Group,
    snapshot: &Snapshot,
) -> impl Iterator<Item = (&'a TopicPartition, &'a CommittedOffset)> {
    let unset = group.unset_offsets.iter();
    let annotated = unset.filter(|(_, commit)| !commit.metadata.is_empty());
    let stored = group.commits.iter().chain(annotated);
    stored.filter(|(tp, _)| snapshot.filter.admits(tp))
}

fn omissions(snapshot: &Snapshot) -> Vec<Omission> {
    let mut failures = snapshot.failures.clone();
    for group in &snapshot.groups {
        // Brokers hide the commits on a topic that the user may not Describe, so only an assignment
        // gives such a topic away.
        let mut error = group.undescribed;
        for topic in group.topics() {
            if let Err(denied @ KafkaError::TopicDenied(_)) = snapshot.logs.topics.partitions(topic)
            {
                error = Some(denied);
            }
        }
        failures.extend(error.map(|error| GroupError {
            group: group.id.clone(),
            kind: GroupErrorKind::Unreadable(error),
        }));
    }
    let of_groups = failures.into_iter().map(|failure| Omission {
        error: failure.to_string(),
        group: Some(failure.group),
    });
    let of_listing = snapshot.gaps.iter().map(|gap| Omission {
        group: None,
        error: gap.to_string(),
    });
    of_groups.chain(of_listing).collect()
}
