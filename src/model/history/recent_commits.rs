//! Tells from a group's latest records whether a consumer with manual assignment may be using it.

use std::collections::BTreeMap;

use super::decode::{CoordinatorRecord, Malformed};
use crate::model::cluster::names::{Offset, TopicPartition};

/// A tool commits once, or back and forth. A consumer commits again and again, and never goes back.
const SERIES_OF_A_CONSUMER: u32 = 3;
/// A diagnosis needs more proof than the guard, for which a false alarm costs only a watch. `undo`
/// writes a leader epoch once, and an operator may shift an offset a few times.
const SURE_SERIES: u32 = 6;
const SURE_LEADER_EPOCHS: u32 = 2;

/// The commits of a group without members, since its last member left.
#[derive(Clone, Debug, Default)]
pub struct RecentCommits {
    partitions: BTreeMap<TopicPartition, LatestCommit>,
    may_be_from_a_consumer: bool,
    saw_members_change: bool,
}

#[derive(Clone, Copy, Debug)]
struct LatestCommit {
    offset: Offset,
    /// How many commits in a row, up to this one, have not gone back.
    series: u32,
    /// How many commits in a row, up to this one, have had a leader epoch.
    leader_epochs: u32,
}

impl RecentCommits {
    pub fn record(&mut self, record: &Result<CoordinatorRecord, Malformed>) {
        match record {
            Ok(CoordinatorRecord::OffsetCommit(tp, Some(commit))) => {
                let latest = self.partitions.entry(tp.clone()).or_insert(LatestCommit {
                    offset: commit.offset,
                    series: 0,
                    leader_epochs: 0,
                });
                if commit.offset < latest.offset {
                    latest.series = 0;
                }
                latest.series += 1;
                latest.leader_epochs = if commit.has_leader_epoch {
                    latest.leader_epochs + 1
                } else {
                    0
                };
                latest.offset = commit.offset;
                self.may_be_from_a_consumer |=
                    commit.has_leader_epoch || latest.series >= SERIES_OF_A_CONSUMER;
            }
            Ok(CoordinatorRecord::OffsetCommit(_, None)) => {}
            // The members have changed, so the commits up to here were theirs.
            Ok(_) => {
                *self = Self {
                    saw_members_change: true,
                    ..Self::default()
                }
            }
            Err(Malformed) => self.may_be_from_a_consumer = true,
        }
    }

    pub fn may_be_from_a_consumer(&self) -> bool {
        self.may_be_from_a_consumer
    }

    pub fn are_surely_from_a_consumer(&self) -> bool {
        let mut partitions = self.partitions.values();
        partitions.any(|latest| {
            latest.series >= SURE_SERIES || latest.leader_epochs >= SURE_LEADER_EPOCHS
        })
    }

    /// Whether earlier records may hold more of the same series of commits.
    pub fn may_have_earlier_commits(&self) -> bool {
        !self.partitions.is_empty() && !self.saw_members_change
    }

    /// The partitions are sorted, and include those on which a commit only repeated its offset.
    pub fn partitions(&self) -> Vec<TopicPartition> {
        self.partitions.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::history::decode::Committed;
    use crate::model::testing::tp;

    /// A number is a commit on partition 0, and one after `e` has a leader epoch.
    fn after(events: &str) -> RecentCommits {
        let mut recent = RecentCommits::default();
        for event in events.split_whitespace() {
            let commit = |offset: &str, has_leader_epoch| {
                let committed = Committed {
                    offset: Offset(offset.parse().unwrap()),
                    has_leader_epoch,
                };
                Ok(CoordinatorRecord::OffsetCommit(tp("t", 0), Some(committed)))
            };
            recent.record(&match (event, event.strip_prefix('e')) {
                ("left", _) => Ok(CoordinatorRecord::Generation(None)),
                ("deleted", _) => Ok(CoordinatorRecord::OffsetCommit(tp("t", 0), None)),
                ("malformed", _) => Err(Malformed),
                (_, Some(offset)) => commit(offset, true),
                (offset, None) => commit(offset, false),
            });
        }
        recent
    }

    #[test]
    fn a_consumers_commits_are_told_from_a_tools_and_a_former_members() {
        for (events, expected) in [
            ("", false),
            ("5", false),
            ("0 9 0 9 deleted", false),
            ("e1 e2 e3 left", false),
            ("1 2 left 3 4", false),
            ("1 2 3", true),
            ("5 5 5", true),
            ("1 2 3 0", true),
            ("left e5", true),
            ("malformed", true),
        ] {
            assert_eq!(after(events).may_be_from_a_consumer(), expected, "{events}");
        }
    }

    #[test]
    fn resets_and_their_undoing_are_never_surely_from_a_consumer() {
        for (events, expected) in [
            ("0 e5", false),
            ("0 e5 0 e5", false),
            ("1 2 3 4 5", false),
            ("e1 e2 left", false),
            ("e5 e5", true),
            ("1 2 3 4 5 5", true),
        ] {
            assert_eq!(
                after(events).are_surely_from_a_consumer(),
                expected,
                "{events}"
            );
        }
    }

    #[test]
    fn a_series_of_commits_begins_no_earlier_than_the_last_members_leaving() {
        let series = ["", "5", "left 5"].map(|events| after(events).may_have_earlier_commits());
        assert_eq!(series, [false, true, false]);
    }

    #[test]
    fn only_commits_since_the_last_member_name_partitions() {
        assert_eq!(after("left 5 5").partitions(), [tp("t", 0)]);
        assert_eq!(after("5 left deleted").partitions(), []);
    }
}
