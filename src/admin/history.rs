//! Reads the history of groups from the offsets topic.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use super::offsets_topic::OffsetsTopic;
use crate::kafka::{Deadline, ReadTimeout};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::{GroupId, Offset, TopicPartition};
use crate::model::group::snapshot::Snapshot;
use crate::model::history::decode::Key;
use crate::model::history::{Coverage, Histories, History, HistoryError, Recorder};
use crate::model::lag::backlog::NextRecord;
use crate::model::record::{Next, Record, Spans};
use crate::model::time::elapsed;

/// How long to spend on the baseline, which is the records from before the period. They are mostly
/// compacted, and so mostly few.
const BASELINE: Duration = Duration::from_secs(3);
/// Transactional consumers always have a commit under way, for about this long at most.
const BRIEF_TRANSACTION: Duration = Duration::from_secs(2);

/// Whether a history is the point of the command, or must fit in the time-out like any reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScanLimit {
    Whole,
    Bounded,
}

impl Admin {
    /// The snapshot tells which of the groups have commits, and so must have records too.
    pub fn histories(
        &mut self,
        groups: &[&GroupId],
        snapshot: &Snapshot,
        since: Timestamp,
        limit: ScanLimit,
    ) -> Result<Histories> {
        let deadline = self.deadline();
        let client = self.client(deadline)?;
        let topic = match OffsetsTopic::describe(client, deadline) {
            Ok(topic) => topic,
            Err(error) => return Ok(all_failed(groups, error)),
        };
        let mut groups_by_partition = BTreeMap::<_, Vec<_>>::new();
        for &group in groups {
            let tp = topic.partition_of(group);
            groups_by_partition.entry(tp).or_default().push(group);
        }
        let partitions: Vec<_> = groups_by_partition.keys().cloned().collect();
        let mut topics = topic.metadata;
        let logs = Logs {
            ranges: client.log_ranges(&mut topics, partitions.clone(), deadline),
            topics,
        };
        let period_starts = self.offsets_since(since, &logs, partitions)?;

        let mut histories = Histories::new();
        let mut scans = HashMap::new();
        let mut spans = Spans::new();
        for (tp, groups) in &groups_by_partition {
            match (period_starts[tp], logs.range(tp)) {
                (Ok(period_start), Ok(log)) => {
                    scans.insert(
                        tp,
                        Scan::new(groups, snapshot, since, log.start, period_start),
                    );
                    spans.insert(tp.clone(), log.start..log.end);
                }
                (Err(error), _) | (_, Err(error)) => histories.extend(all_failed(groups, error)),
            }
        }
        let timeout = match limit {
            ScanLimit::Whole => ReadTimeout::WhileMoving(self.timeout),
            ScanLimit::Bounded => ReadTimeout::Until(deadline),
        };
        // The time for the baseline runs from the first record, so that connecting does not use it up.
        let mut baseline = None;
        let reading = self.read_committed(timeout, &logs, spans, |tp, record| {
            let baseline =
                *baseline.get_or_insert_with(|| BaselineDeadlines::within(deadline, limit));
            match scans.get_mut(tp) {
                Some(scan) => scan.visit(record, baseline),
                None => Next::Done,
            }
        })?;

        let open = self.first_records(&logs, reading.held_back.iter().cloned())?;
        for (position, next_record) in &open.first {
            if let (NextRecord::HeldBack(metadata), Some(scan)) =
                (next_record, scans.get_mut(&position.tp))
            {
                scan.hide_after(metadata.time, open.read_at);
            }
        }
        for (tp, mut scan) in scans {
            for &group in &groups_by_partition[tp] {
                let history = match reading.unfinished.get(tp) {
                    Some(&error) => Err(error.into()),
                    None => scan.take_history(group, tp),
                };
                histories.insert(group.clone(), history);
            }
        }
        Ok(histories)
    }
}

fn all_failed(groups: &[&GroupId], error: KafkaError) -> Histories {
    groups
        .iter()
        .map(|&group| (group.clone(), Err(error.into())))
        .collect()
}

/// When a scan gives up on the baseline and skips to the period.
#[derive(Clone, Copy)]
struct BaselineDeadlines {
    usual: Deadline,
    /// This one applies while a group with commits has shown no record, since only a record proves
    /// that the group is kept in this partition.
    searching: Option<Deadline>,
}

impl BaselineDeadlines {
    fn within(deadline: Deadline, limit: ScanLimit) -> Self {
        Self {
            usual: deadline.leaving_room().at_most(BASELINE),
            searching: match limit {
                ScanLimit::Whole => None,
                ScanLimit::Bounded => Some(deadline.leaving_room()),
            },
        }
    }
}

/// One partition of the offsets topic, while it is read.
struct Scan<'a> {
    recorders: HashMap<&'a str, Recorder>,
    /// The groups that have commits, and of which no record has been read yet. A share group's start
    /// offsets are in another topic.
    unseen: HashSet<&'a str>,
    period_start: Offset,
    /// The offset of the next record, unless some are missing.
    expected: Offset,
    coverage: Coverage,
}

impl<'a> Scan<'a> {
    fn new(
        groups: &[&'a GroupId],
        snapshot: &Snapshot,
        since: Timestamp,
        log_start: Offset,
        period_start: Offset,
    ) -> Self {
        let mut recorders = HashMap::new();
        let mut unseen = HashSet::new();
        for &id in groups {
            recorders.insert(id.as_str(), Recorder::new(since));
            if snapshot
                .group(id)
                .is_some_and(|group| !group.is_share() && !group.commits.is_empty())
            {
                unseen.insert(id.as_str());
            }
        }
        Self {
            recorders,
            unseen,
            period_start,
            expected: log_start,
            coverage: Coverage::default(),
        }
    }

    fn visit(&mut self, record: &Record, baseline: BaselineDeadlines) -> Next {
        let offset = record.metadata.offset;
        if offset < self.period_start && self.is_out_of_time(baseline) {
            self.recorders.values_mut().for_each(Recorder::forget);
            self.coverage.lacks_baseline = true;
            self.expected = self.period_start;
            return Next::SkipTo(self.period_start);
        }
        if offset >= self.period_start && offset > self.expected {
            self.coverage.thinned_until = record.metadata.time;
        }
        self.expected = Offset(offset.0 + 1);
        if let (Some(key), Some(time)) = (record.key.and_then(Key::read), record.metadata.time)
            && let Some(recorder) = self.recorders.get_mut(key.group)
        {
            self.unseen.remove(key.group);
            recorder.record(time, key.entry(record.value));
        }
        Next::Record
    }

    fn is_out_of_time(&self, baseline: BaselineDeadlines) -> bool {
        if self.unseen.is_empty() {
            baseline.usual.has_passed()
        } else {
            baseline.searching.is_some_and(Deadline::has_passed)
        }
    }

    /// Notes that a transaction, which began at `began` and is still open, hides the rest of the log.
    fn hide_after(&mut self, began: Option<Timestamp>, now: Timestamp) {
        self.coverage.hidden_after = began.filter(|&began| elapsed(began, now) > BRIEF_TRANSACTION);
        // A new group's first record may be among those that are hidden.
        self.unseen.clear();
    }

    fn take_history(
        &mut self,
        group: &GroupId,
        tp: &TopicPartition,
    ) -> Result<History, HistoryError> {
        if self.unseen.contains(group.as_str()) {
            return Err(HistoryError::NotInPartition(tp.partition));
        }
        let recorder = self.recorders.remove(group.as_str());
        Ok(recorder
            .ok_or(KafkaError::NoSuchGroup)?
            .finish(self.coverage))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::names::Topic;
    use crate::model::record::RecordMetadata;
    use crate::model::testing::{ago, group, tp};

    const AMPLE: Duration = Duration::from_hours(1);
    /// The key of a group's metadata record: version 2, and the group `g`.
    const KEY_OF_G: &[u8] = b"\0\x02\0\x01g";

    /// The period starts at offset 10.
    fn scan<'a>(id: &'a GroupId, commits: &[(&str, i32, i64)]) -> Scan<'a> {
        let snapshot = Snapshot {
            groups: vec![group(commits)],
            ..Snapshot::default()
        };
        Scan::new(&[id], &snapshot, ago(-10), Offset(0), Offset(10))
    }

    fn visit(scan: &mut Scan, offset: i64, key: Option<&[u8]>, time_left: Duration) -> Next {
        let record = Record {
            metadata: RecordMetadata {
                offset: Offset(offset),
                time: Some(ago(-offset)),
            },
            key,
            value: None,
            headers: &Vec::new,
        };
        let baseline = BaselineDeadlines::within(Deadline::after(time_left), ScanLimit::Whole);
        scan.visit(&record, baseline)
    }

    #[test]
    fn only_gaps_that_reach_into_the_period_count_as_thinning() {
        let id = "g".into();
        for (offsets, until) in [
            ([3, 9, 10, 11], None),
            ([3, 9, 10, 15], Some(15)),
            ([2, 3, 12, 13], Some(12)),
        ] {
            let mut scan = scan(&id, &[]);
            for offset in offsets {
                assert_eq!(visit(&mut scan, offset, None, AMPLE), Next::Record);
            }
            let expected = until.map(|offset: i64| ago(-offset));
            assert_eq!(scan.coverage.thinned_until, expected, "{offsets:?}");
        }
    }

    #[test]
    fn a_baseline_that_takes_too_long_is_skipped_but_the_period_is_not() {
        let id = "g".into();
        let mut scan = scan(&id, &[]);
        let steps = [3, 10].map(|offset| visit(&mut scan, offset, None, Duration::ZERO));
        assert_eq!(steps, [Next::SkipTo(Offset(10)), Next::Record]);
        assert!(scan.coverage.lacks_baseline && scan.coverage.thinned_until.is_none());
    }

    #[test]
    fn a_group_with_commits_is_searched_for_and_must_be_found() {
        let id = "g".into();
        let home = tp(Topic::OFFSETS, 3);
        let mut foreign = scan(&id, &[("t", 0, 1)]);
        assert_eq!(visit(&mut foreign, 3, None, Duration::ZERO), Next::Record);
        let error = foreign.take_history(&id, &home).unwrap_err();
        assert_eq!(error, HistoryError::NotInPartition(3));

        let mut found = scan(&id, &[("t", 0, 1)]);
        let steps = [3, 4].map(|offset| visit(&mut found, offset, Some(KEY_OF_G), Duration::ZERO));
        assert_eq!(steps, [Next::Record, Next::SkipTo(Offset(10))]);
        assert!(found.take_history(&id, &home).is_ok());
        assert!(scan(&id, &[]).take_history(&id, &home).is_ok());
    }
}
