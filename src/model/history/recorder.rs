//! Folds one group's records into its history, in memory that does not grow with their number.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::decode::{Committed, Entry, Generation, Malformed};
use super::{Coverage, Event, EventKind, History, Move, Participant, Rebalance, Track};
use crate::model::cluster::names::TopicPartition;
use crate::model::group::GroupType;
use crate::model::time::elapsed;

pub(super) const EVENTS_KEPT: usize = 10_000;
/// The records of one operation are stamped within this time of each other.
const AT_ONCE: Duration = Duration::from_millis(100);
/// More forward commits in a row than this, without a member, are a consumer's that assigns its
/// partitions by hand, and not an operator's.
const RESETS_IN_A_ROW: usize = 3;
const PAUSE_THAT_ENDS_A_ROW: Duration = Duration::from_mins(15);

pub struct Recorder {
    history: History,
    members: BTreeMap<String, Participant>,
    /// Whether `members` is known to be all of them.
    roster_known: bool,
    lacks_baseline: bool,
    /// KIP-848 members that came or went, until the epoch that follows them.
    changing: Option<(Timestamp, Rebalance)>,
    /// When the record of a group of this type was last deleted.
    removed: Option<(Timestamp, GroupType)>,
    /// Forward commits from outside the group, until it is clear who made them.
    suspects: BTreeMap<TopicPartition, Row>,
}

#[derive(Default)]
struct Row {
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
            roster_known: false,
            lacks_baseline: false,
            changing: None,
            removed: None,
            suspects: BTreeMap::new(),
        }
    }

    /// For when records before `since` are skipped, which makes those seen so far stale.
    pub fn forget(&mut self) {
        *self = Self {
            lacks_baseline: true,
            ..Self::new(self.history.since)
        };
    }

    pub fn record(&mut self, time: Timestamp, entry: Result<Entry, Malformed>) {
        if self
            .changing
            .as_ref()
            .is_some_and(|&(began, _)| elapsed(began, time) > AT_ONCE)
        {
            self.finish_change();
        }
        match entry {
            Ok(Entry::OffsetCommit(tp, Some(commit))) => self.commit(time, tp, commit),
            Ok(Entry::OffsetCommit(tp, None)) => self.delete_offset(time, tp),
            Ok(Entry::Generation(Some(generation))) => self.generation(time, generation),
            Ok(Entry::Generation(None)) => self.remove_group(time, GroupType::Classic),
            Ok(Entry::Epoch(Some(epoch))) => {
                self.change(time).generation = Some(epoch);
                self.finish_change();
            }
            Ok(Entry::Epoch(None)) => self.remove_group(time, GroupType::Consumer),
            Ok(Entry::Member(id, member)) => self.member(time, id, member),
            Err(Malformed) => self.history.malformed += usize::from(time >= self.history.since),
        }
    }

    pub fn finish(mut self, coverage: Coverage) -> History {
        self.finish_change();
        self.end_rows();
        self.history
            .events
            .make_contiguous()
            .sort_by_key(|event| event.time);
        History {
            coverage,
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
        let Some(track) = self.history.tracks.get_mut(&tp) else {
            self.history
                .tracks
                .insert(tp, Track::new(commit.offset, time));
            return;
        };
        let (from, step) = (track.offset, track.offset.distance_to(commit.offset));
        let (is_leap, pause) = (track.is_leap(step), elapsed(track.committed_at, time));
        track.record(commit.offset, time);

        let while_empty = self.roster_known && self.members.is_empty();
        let from_outside = while_empty || (self.members.is_empty() && !commit.has_leader_epoch);
        if step < 0 || !from_outside || pause > PAUSE_THAT_ENDS_A_ROW {
            self.end_row(&tp);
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
        } else if is_leap {
            self.emit(event(EventKind::Jump));
        } else if step > 0 && from_outside {
            let row = self.suspects.entry(tp.clone()).or_default();
            row.length += 1;
            row.jumps.push(event(EventKind::Jump));
            if row.length > RESETS_IN_A_ROW {
                row.jumps.clear();
            }
        }
    }

    fn end_row(&mut self, tp: &TopicPartition) {
        self.suspects
            .remove(tp)
            .into_iter()
            .flat_map(|row| row.jumps)
            .for_each(|jump| self.emit(jump));
    }

    fn end_rows(&mut self) {
        std::mem::take(&mut self.suspects)
            .into_values()
            .flat_map(|row| row.jumps)
            .for_each(|jump| self.emit(jump));
    }

    fn delete_offset(&mut self, time: Timestamp, tp: TopicPartition) {
        self.history.tracks.remove(&tp);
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

    fn remove_group(&mut self, time: Timestamp, protocol: GroupType) {
        // The members of a KIP-848 group are deleted with it only when it becomes a classic one.
        if let Some((_, change)) = self.changing.take() {
            self.members.extend(
                change
                    .left
                    .into_iter()
                    .map(|member| (member.consumer_id.clone(), member)),
            );
        }
        self.removed = Some((time, protocol));
        self.emit(Event {
            time,
            kind: EventKind::GroupDeleted,
        });
    }

    /// A group changes its type by being deleted and written again at once.
    fn continue_as(&mut self, time: Timestamp, protocol: GroupType) {
        if let Some((removed_at, former)) = self.removed.take()
            && former != protocol
            && elapsed(removed_at, time) <= AT_ONCE
            && let Some(last) = self
                .history
                .events
                .back_mut()
                .filter(|last| last.time == removed_at)
        {
            last.kind = EventKind::ProtocolChanged { to: protocol };
        }
    }

    fn generation(&mut self, time: Timestamp, Generation { number, members }: Generation) {
        self.continue_as(time, GroupType::Classic);
        // Generation 0 only announces a new group.
        if number == 0 && members.is_empty() {
            return;
        }
        self.end_rows();
        let compared = self.roster_known || number <= 1;
        let members: BTreeMap<_, _> = members
            .into_iter()
            .map(|member| (member.consumer_id.clone(), member))
            .collect();
        let only_in = |these: &BTreeMap<_, Participant>, those: &BTreeMap<_, _>| {
            let only = these
                .iter()
                .filter(|(id, _)| compared && !those.contains_key(*id));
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
        (self.members, self.roster_known) = (members, true);
        self.emit(Event {
            time,
            kind: EventKind::Rebalance(rebalance),
        });
    }

    fn member(&mut self, time: Timestamp, id: String, member: Option<Participant>) {
        match member {
            Some(member) => {
                if self.members.insert(id, member.clone()).is_none() {
                    self.change(time).joined.push(member);
                }
            }
            None => {
                let gone = self.members.remove(&id).unwrap_or_else(|| Participant {
                    client_id: id.clone(),
                    consumer_id: id,
                    group_instance_id: None,
                    host: "an unknown host".into(),
                    max_poll_interval: None,
                });
                self.change(time).left.push(gone);
            }
        }
    }

    fn change(&mut self, time: Timestamp) -> &mut Rebalance {
        self.continue_as(time, GroupType::Consumer);
        let empty = Rebalance {
            r#type: GroupType::Consumer,
            generation: None,
            member_count: None,
            joined: Vec::new(),
            left: Vec::new(),
            compared: true,
        };
        &mut self.changing.get_or_insert((time, empty)).1
    }

    fn finish_change(&mut self) {
        let Some((time, rebalance)) = self.changing.take() else {
            return;
        };
        self.end_rows();
        self.roster_known = !self.lacks_baseline;
        let member_count = self.roster_known.then_some(self.members.len());
        self.emit(Event {
            time,
            kind: EventKind::Rebalance(Rebalance {
                member_count,
                ..rebalance
            }),
        });
    }
}
