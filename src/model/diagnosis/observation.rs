//! Everything that is read for a diagnosis, and which of the costlier things are worth reading.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Diagnosis, Window};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::ByPartition;
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use crate::model::cluster::retention::Retention;
use crate::model::cluster::transactions::{OpenTransaction, ProducerId};
use crate::model::exit::Completeness;
use crate::model::group::snapshot::{GroupLag, Snapshot};
use crate::model::group::{CommittedOffset, Group};
use crate::model::history::{Histories, History};
use crate::model::lag::backlog::{Backlog, NextRecord};
use crate::model::lag::{LagRow, Status};

pub struct Observation {
    pub window: Window,
    /// The first unread records, as of the last sample.
    pub backlog: Backlog,
    pub transactions: Transactions,
    /// That of each topic on which a record waited throughout the window.
    pub retention: BTreeMap<Topic, Result<Retention, KafkaError>>,
    /// This holds the size in bytes of each log that has a waiting record and a `retention.bytes` limit.
    pub log_sizes: ByPartition<u64>,
    /// How many offsets each partition has gained within [`super::RECENT`].
    pub traffic: ByPartition<i64>,
    pub histories: Histories,
    /// The partitions whose lag is known, but whose records, transactions or traffic are not.
    pub unreadable: BTreeMap<TopicPartition, KafkaError>,
}

/// The last stable offset of each partition on which a transaction is open.
pub type StableEnds = HashMap<TopicPartition, Offset>;

#[derive(Default)]
pub struct Transactions {
    pub open_at_first: StableEnds,
    pub open_at_last: StableEnds,
    /// The commits that were part of an open transaction at both ends of the window, and did not move.
    pub pending_commits: BTreeMap<GroupId, PendingCommits>,
    /// The transactions on the partitions that hold a group back, those of the offsets topic included.
    pub by_partition: ByPartition<Vec<OpenTransaction>>,
    /// A producer has `None` if no coordinator named its transactional id.
    pub ids: BTreeMap<ProducerId, Result<Option<String>, KafkaError>>,
}

pub struct PendingCommits {
    /// These are sorted.
    pub partitions: Vec<TopicPartition>,
    /// The group's partition of the offsets topic, if the user may read it.
    pub stored_in: Option<TopicPartition>,
}

impl Transactions {
    /// Whether the holder of some transaction could not be named in full.
    pub fn lacks_a_holder(&self) -> bool {
        self.by_partition.values().any(Result::is_err)
            || self.ids.values().any(|id| !matches!(id, Ok(Some(_))))
    }
}

/// Returns the partitions on which each group may have something to read. Only there can a pending
/// transactional commit hold it back.
pub fn unfinished_partitions(groups: &[GroupLag]) -> BTreeMap<GroupId, Vec<TopicPartition>> {
    let is_unfinished = |row: &&LagRow| match row.status() {
        Status::Ok | Status::Expired => row.lag() > Some(0),
        Status::NoCommit => row.log.is_ok_and(|log| !log.is_empty()),
        Status::Ahead | Status::Unavailable(_) => false,
    };
    let mut unfinished = BTreeMap::new();
    for lag in groups.iter().filter(|lag| !lag.group.is_share()) {
        let rows = lag.rows.iter().filter(is_unfinished);
        let partitions: Vec<_> = rows.map(|row| row.tp.clone()).collect();
        if !partitions.is_empty() {
            unfinished.insert(lag.group.id.clone(), partitions);
        }
    }
    unfinished
}

impl Observation {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            backlog: Backlog::default(),
            transactions: Transactions::default(),
            retention: BTreeMap::new(),
            log_sizes: ByPartition::new(),
            traffic: ByPartition::new(),
            histories: Histories::new(),
            unreadable: BTreeMap::new(),
        }
    }

    pub fn latest(&self) -> &Snapshot {
        self.window.latest()
    }

    pub fn history_of(&self, group: &Group) -> Option<&History> {
        self.histories.get(&group.id)?.as_ref().ok()
    }

    /// Whether the group is Empty and whatever consumes for it does so without joining it.
    pub fn uses_manual_assignment(&self, group: &Group) -> bool {
        if group.simple {
            return true;
        }
        if group.is_share() || !group.state.is_memberless() {
            return false;
        }
        let history = self.history_of(group);
        let sampled = self.window.group(group);
        // One move may be a reset. Tools write no leader epoch, and a history shows more than one.
        let is_consumed =
            |(tp, commit): (_, &CommittedOffset)| match sampled.moves_without_members(tp) {
                0 => false,
                1 => history.is_none() && commit.leader_epoch.is_some(),
                _ => true,
            };
        history.is_some_and(|history| history.shows_manual_assignment)
            || group.commits.iter().any(is_consumed)
    }

    /// Whether the row's next record was there to be read when the window began.
    pub fn has_waited(&self, group: &Group, row: &LagRow) -> bool {
        let first_sample = self.window.group(group).first_sample;
        let Some(log) = self.window.log_at(&row.tp, first_sample) else {
            return false;
        };
        let position = row.offset().unwrap_or(log.start);
        // A group whose commit is past an open transaction reads uncommitted records.
        let readable_end = match self.transactions.open_at_first.get(&row.tp) {
            Some(&stable_end) if position <= stable_end => stable_end,
            _ => log.end,
        };
        match self.backlog.of(row) {
            NextRecord::Record(next) | NextRecord::HeldBack(next) => next.offset < readable_end,
            // A single offset is what a transaction marker leaves.
            NextRecord::Unreadable(_) => position.distance_to(readable_end) > 1,
            NextRecord::Nothing => false,
        }
    }

    /// Returns the first offset of a transaction that stayed open throughout the window, if the
    /// group has read up to it and no further.
    pub fn blocking_transaction(&self, group: &Group, row: &LagRow) -> Option<Offset> {
        let first_offset = *self.transactions.open_at_first.get(&row.tp)?;
        if self.transactions.open_at_last.get(&row.tp) != Some(&first_offset) {
            return None;
        }
        if group.state.is_memberless() && !self.uses_manual_assignment(group) {
            return None;
        }
        let offsets_to_go = row.offset().or(row.log_start())?.distance_to(first_offset);
        let is_blocked = match self.backlog.of(row) {
            NextRecord::HeldBack(_) => offsets_to_go >= 0,
            // The marker of the transaction before may lie in between.
            NextRecord::Unreadable(_) => matches!(offsets_to_go, 0 | 1),
            NextRecord::Record(_) | NextRecord::Nothing => false,
        };
        if is_blocked { Some(first_offset) } else { None }
    }

    /// Returns the partitions whose transactions hold a group back, and may be described.
    pub fn blocking_partitions(&self, groups: &[GroupLag]) -> BTreeSet<TopicPartition> {
        let mut partitions = BTreeSet::new();
        for lag in groups {
            for row in &lag.rows {
                if self.blocking_transaction(lag.group, row).is_some()
                    && !self.unreadable.contains_key(&row.tp)
                {
                    partitions.insert(row.tp.clone());
                }
            }
        }
        let pending = self.transactions.pending_commits.values();
        partitions.extend(pending.filter_map(|commits| commits.stored_in.clone()));
        partitions
    }

    /// Retention is a danger only on these partitions.
    pub fn partitions_with_waiting_records(&self, groups: &[GroupLag]) -> BTreeSet<TopicPartition> {
        let mut partitions = BTreeSet::new();
        for lag in groups {
            for row in &lag.rows {
                if self.has_waited(lag.group, row) && self.backlog.time_lag(row).is_ok() {
                    partitions.insert(row.tp.clone());
                }
            }
        }
        partitions
    }

    /// Judges the report. What only helps to find causes is a hole only for a gate, which must not
    /// pass while a question is open.
    pub fn completeness(&self, diagnoses: &[Diagnosis], is_gate: bool) -> Completeness {
        let completeness = self.latest().completeness(&self.latest().lag());
        if !is_gate {
            return completeness;
        }
        let mut histories = self.histories.values();
        completeness
            .with_holes_if(diagnoses.iter().any(Diagnosis::is_inconclusive))
            .with_holes_if(histories.any(|history| !history.as_ref().is_ok_and(History::is_whole)))
            .with_holes_if(self.retention.values().any(Result::is_err))
            .with_holes_if(self.log_sizes.values().any(Result::is_err))
            .with_holes_if(self.transactions.lacks_a_holder())
            .with_holes_if(!self.unreadable.is_empty())
    }
}
