//! Folds one group's records into its history, in memory that does not grow with their number.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::decode::{Committed, CoordinatorRecord, Generation, Malformed};
use super::recent_commits::RecentCommits;
use super::{
    CommitHistory, Coverage, Event, EventKind, History, MemberMetadata, Move, Rebalance, Run,
};
use crate::model::cluster::names::TopicPartition;
use crate::model::group::GroupType;
use crate::model::time::elapsed;

pub(super) const EVENTS_KEPT: usize = 10_000;
const RUNS_KEPT: usize = 5;
/// The records of one operation are stamped within this time of each other.
const AT_ONCE: Duration = Duration::from_millis(100);
/// An operator resets a partition this many times in a row at most. More forward commits than that
/// without a member come from a consumer that assigns its partitions manually.
const RESETS_IN_A_ROW: usize = 3;
const PAUSE_THAT_ENDS_A_STREAK: Duration = Duration::from_mins(15);

pub struct Recorder {
    history: History,
    members: BTreeMap<String, MemberMetadata>,
    /// Whether `members` is known to hold every member of the group.
    members_known: bool,
    lacks_baseline: bool,
    last_epoch: Option<i32>,
    /// The members that came or went, held until the record of the group's next epoch.
    pending_rebalance: Option<(Timestamp, Rebalance)>,
    /// When the group's metadata record was last deleted, and which type the group then had.
    removed: Option<(Timestamp, GroupType)>,
    /// Forward commits that no member made, held until it is clear whether they were resets.
    memberless_streaks: BTreeMap<TopicPartition, CommitStreak>,
    recent_commits: RecentCommits,
}

/// Consecutive forward commits on one partition that no member made.
#[derive(Default)]
struct CommitStreak {
    length: usize,
    jumps: Vec<Event>,
}

impl Recorder {
    /// Records from before `since` give no events, only the state that later ones are compared with.
    pub fn new(since: Timestamp) -> Self {
        Self {
            history: History {
                since,
                ..History::default()
            },
            members: BTreeMap::new(),
            members_known: false,
            lacks_baseline: false,
            last_epoch: None,
            pending_rebalance: None,
            removed: None,
            memberless_streaks: BTreeMap::new(),
            recent_commits: RecentCommits::default(),
        }
    }

    /// Drops what was recorded, because skipping the rest of the records before `since` makes it stale.
    pub fn forget(&mut self) {
        *self = Self {
            lacks_baseline: true,
            ..Self::new(self.history.since)
        };
    }

    pub fn record(&mut self, time: Timestamp, entry: Result<CoordinatorRecord, Malformed>) {
        if self
            .pending_rebalance
            .as_ref()
            .is_some_and(|&(began, _)| elapsed(began, time) > AT_ONCE)
        {
            self.finish_rebalance();
        }
        // The commits of a group with members are theirs, so only the members' coming and going counts.
        if self.members.is_empty() || !matches!(entry, Ok(CoordinatorRecord::OffsetCommit(..))) {
            self.recent_commits.record(&entry);
        }
        match entry {
            Ok(CoordinatorRecord::OffsetCommit(tp, Some(commit))) => self.commit(time, tp, commit),
            Ok(CoordinatorRecord::OffsetCommit(tp, None)) => self.delete_offset(time, tp),
            Ok(CoordinatorRecord::Generation(Some(generation))) => {
                self.generation(time, generation)
            }
            Ok(CoordinatorRecord::Generation(None)) => self.remove_group(time, GroupType::Classic),
            Ok(CoordinatorRecord::Epoch(group_type, Some(epoch))) => {
                self.epoch(time, group_type, epoch)
            }
            Ok(CoordinatorRecord::Epoch(group_type, None)) => self.remove_group(time, group_type),
            Ok(CoordinatorRecord::Member(group_type, id, member)) => {
                self.member(time, group_type, id, member)
            }
            Err(Malformed) if time >= self.history.since => self.history.malformed += 1,
            Err(Malformed) => {}
        }
    }

    pub fn finish(mut self, coverage: Coverage) -> History {
        self.finish_rebalance();
        self.end_streaks();
        self.history
            .events
            .make_contiguous()
            .sort_by_key(|event| event.time);
        History {
            coverage,
            shows_manual_assignment: self.recent_commits.are_surely_from_a_consumer(),
            ..self.history
        }
    }

    fn emit(&mut self, event: Event) {
        if event.time < self.history.since {
            return;
        }
        if self.history.events.len() == EVENTS_KEPT {
            self.history.events.pop_front();
            self.history.dropped += 1;
        }
        self.history.events.push_back(event);
    }

    fn commit(&mut self, time: Timestamp, tp: TopicPartition, commit: Committed) {
        self.history.last_commit = self.history.last_commit.max(Some(time));
        let Some(commits) = self.history.commits.get_mut(&tp) else {
            self.history
                .commits
                .insert(tp, CommitHistory::new(commit.offset, time));
            return;
        };
        let from = commits.offset;
        let step = from.distance_to(commit.offset);
        let is_jump = commits.is_jump(step);
        let pause = elapsed(commits.committed_at, time);
        commits.record(commit.offset, time);

        let while_empty = self.members_known && self.members.is_empty();
        let from_outside = while_empty || (self.members.is_empty() && !commit.has_leader_epoch);
        if step < 0 || !from_outside || pause > PAUSE_THAT_ENDS_A_STREAK {
            self.end_streak(&tp);
        }
        let event = |kind: fn(Move) -> EventKind| Event {
            time,
            kind: kind(Move {
                tp: tp.clone(),
                from,
                to: commit.offset,
                while_empty,
            }),
        };
        if step < 0 {
            self.emit(event(EventKind::Rewind));
        } else if is_jump {
            self.emit(event(EventKind::Jump));
        } else if step > 0 && from_outside {
            let streak = self.memberless_streaks.entry(tp.clone()).or_default();
            streak.length += 1;
            streak.jumps.push(event(EventKind::Jump));
            if streak.length > RESETS_IN_A_ROW {
                streak.jumps.clear();
            }
        }
    }

    fn end_streak(&mut self, tp: &TopicPartition) {
        for jump in self.memberless_streaks.remove(tp).unwrap_or_default().jumps {
            self.emit(jump);
        }
    }

    fn end_streaks(&mut self) {
        for streak in std::mem::take(&mut self.memberless_streaks).into_values() {
            for jump in streak.jumps {
                self.emit(jump);
            }
        }
    }

    fn delete_offset(&mut self, time: Timestamp, tp: TopicPartition) {
        self.history.commits.remove(&tp);
        match self.history.events.back_mut() {
            Some(Event {
                time: began,
                kind: EventKind::OffsetsDeleted { partitions },
            }) if elapsed(*began, time) <= AT_ONCE => {
                partitions.insert(partitions.partition_point(|other| *other < tp), tp);
            }
            _ => self.emit(Event {
                time,
                kind: EventKind::OffsetsDeleted {
                    partitions: vec![tp],
                },
            }),
        }
    }

    fn remove_group(&mut self, time: Timestamp, group_type: GroupType) {
        // The members of a KIP-848 group are deleted with it only when it becomes a classic one.
        if let Some((_, rebalance)) = self.pending_rebalance.take() {
            self.members.extend(
                rebalance
                    .left
                    .into_iter()
                    .map(|member| (member.consumer_id.clone(), member)),
            );
        }
        self.last_epoch = None;
        self.removed = Some((time, group_type));
        self.emit(Event {
            time,
            kind: EventKind::GroupDeleted,
        });
    }

    /// A group changes its type by being deleted and written again at once.
    fn continue_as(&mut self, time: Timestamp, group_type: GroupType) {
        if let Some((removed_at, former)) = self.removed.take()
            && former != group_type
            && elapsed(removed_at, time) <= AT_ONCE
            && let Some(last) = self
                .history
                .events
                .back_mut()
                .filter(|last| last.time == removed_at)
        {
            last.kind = EventKind::ProtocolChanged { to: group_type };
        }
    }

    fn generation(&mut self, time: Timestamp, Generation { number, members }: Generation) {
        self.continue_as(time, GroupType::Classic);
        // Generation 0 only announces a new group.
        if number == 0 && members.is_empty() {
            return;
        }
        self.end_streaks();
        let compared = self.members_known || number <= 1;
        let members: BTreeMap<_, _> = members
            .into_iter()
            .map(|member| (member.consumer_id.clone(), member))
            .collect();
        let only_in = |these: &BTreeMap<_, MemberMetadata>, those: &BTreeMap<_, _>| {
            if !compared {
                return Vec::new();
            }
            let only = these.iter().filter(|(id, _)| !those.contains_key(*id));
            only.map(|(_, member)| member.clone()).collect()
        };
        let rebalance = Rebalance {
            r#type: GroupType::Classic,
            generation: Some(number),
            member_count: Some(members.len()),
            joined: only_in(&members, &self.members),
            left: only_in(&self.members, &members),
            compared,
        };
        self.members = members;
        self.members_known = true;
        self.begin_or_end_run(time);
        self.emit(Event {
            time,
            kind: EventKind::Rebalance(rebalance),
        });
    }

    fn begin_or_end_run(&mut self, time: Timestamp) {
        let runs = &mut self.history.runs;
        let current = runs.back_mut().filter(|run| run.ended.is_none());
        match (current, self.members.values().next()) {
            (Some(run), None) => run.ended = Some(time),
            (None, Some(member)) => {
                if runs.len() == RUNS_KEPT {
                    runs.pop_front();
                }
                runs.push_back(Run {
                    began: time,
                    ended: None,
                    max_poll_interval: member.max_poll_interval,
                });
            }
            (Some(_), Some(_)) | (None, None) => {}
        }
    }

    fn epoch(&mut self, time: Timestamp, group_type: GroupType, epoch: i32) {
        // The record of a streams group has other fields too, and is rewritten when they change.
        if self.last_epoch == Some(epoch) && self.pending_rebalance.is_none() {
            return;
        }
        self.last_epoch = Some(epoch);
        self.rebalance_under_way(time, group_type).generation = Some(epoch);
        self.finish_rebalance();
    }

    fn member(
        &mut self,
        time: Timestamp,
        group_type: GroupType,
        id: String,
        member: Option<MemberMetadata>,
    ) {
        match member {
            Some(member) => {
                if self.members.insert(id, member.clone()).is_none() {
                    self.rebalance_under_way(time, group_type)
                        .joined
                        .push(member);
                }
            }
            None => {
                let gone = self.members.remove(&id).unwrap_or_else(|| MemberMetadata {
                    client_id: id.clone(),
                    consumer_id: id,
                    group_instance_id: None,
                    host: "an unknown host".into(),
                    max_poll_interval: None,
                });
                self.rebalance_under_way(time, group_type).left.push(gone);
            }
        }
    }

    fn rebalance_under_way(&mut self, time: Timestamp, group_type: GroupType) -> &mut Rebalance {
        self.continue_as(time, group_type);
        let empty = Rebalance {
            r#type: group_type,
            generation: None,
            member_count: None,
            joined: Vec::new(),
            left: Vec::new(),
            compared: true,
        };
        &mut self.pending_rebalance.get_or_insert((time, empty)).1
    }

    fn finish_rebalance(&mut self) {
        let Some((time, rebalance)) = self.pending_rebalance.take() else {
            return;
        };
        self.end_streaks();
        self.members_known = !self.lacks_baseline;
        let mut member_count = None;
        if self.members_known {
            member_count = Some(self.members.len());
            self.begin_or_end_run(time);
        }
        self.emit(Event {
            time,
            kind: EventKind::Rebalance(Rebalance {
                member_count,
                ..rebalance
            }),
        });
    }
}
