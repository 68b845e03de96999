//! Reads the history of groups from the offsets topic.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Admin;
use crate::kafka::{Deadline, Purpose, ReadTimeout};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::Logs;
use crate::model::cluster::names::{GroupId, Offset, Topic, TopicPartition};
use crate::model::history::decode::Key;
use crate::model::history::{Coverage, Histories, Recorder};
use crate::model::lag::backlog::Unread;
use crate::model::record::{Next, Record, Spans};
use crate::model::time::elapsed;

/// How long to spend on what came before the period. It is mostly compacted, and so mostly short.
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
    pub fn histories(
        &mut self,
        groups: &[&GroupId],
        since: Timestamp,
        limit: ScanLimit,
    ) -> Result<Histories> {
        let (deadline, topic) = (self.deadline(), Topic::from(Topic::OFFSETS));
        let client = self.client(deadline)?;
        let mut topics = client.topics([topic.clone()].into(), deadline);
        let count = match topics.partitions(&topic).map(Iterator::count) {
            Ok(count @ 1..) => count,
            other => {
                let error = other.err().unwrap_or(KafkaError::NoSuchTopic);
                return Ok(groups
                    .iter()
                    .map(|&group| (group.clone(), Err(error)))
                    .collect());
            }
        };
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        for &group in groups {
            homes
                .entry(topic.partition(group.offsets_partition(count) as i32))
                .or_default()
                .push(group);
        }
        let partitions: Vec<_> = homes.keys().cloned().collect();
        let logs = Logs {
            ranges: client.log_ranges(&mut topics, partitions.clone(), deadline),
            topics,
        };
        let period_starts = self.offsets_since(since, &logs, partitions)?;

        let (mut scans, mut spans) = (HashMap::new(), Spans::new());
        for (tp, groups) in &homes {
            if let (Ok(log), Ok(period_start)) = (logs.range(tp), period_starts[tp]) {
                let recorders = groups
                    .iter()
                    .map(|group| (group.as_str(), Recorder::new(since)))
                    .collect();
                scans.insert(
                    tp,
                    Scan {
                        recorders,
                        period_start,
                        expected: log.start,
                        coverage: Coverage::default(),
                    },
                );
                spans.insert(tp.clone(), log.start..log.end);
            }
        }
        let patience = match limit {
            ScanLimit::Whole => ReadTimeout::WhileMoving(self.timeout),
            ScanLimit::Bounded => ReadTimeout::Until(deadline),
        };
        let mut baseline = None;
        let reading =
            self.read_committed(Purpose::Scan, patience, &logs, spans, |tp, record| {
                let baseline =
                    *baseline.get_or_insert_with(|| deadline.leaving_room().at_most(BASELINE));
                scans
                    .get_mut(tp)
                    .map_or(Next::Done, |scan| scan.visit(record, baseline))
            })?;

        let open = self.first_records(&logs, reading.held_back.iter().cloned())?;
        for (position, unread) in &open.first {
            if let (Unread::HeldBack(stamp), Some(scan)) = (unread, scans.get_mut(&position.tp)) {
                scan.coverage.hidden_after = stamp
                    .time
                    .filter(|&time| elapsed(time, open.read_at) > BRIEF_TRANSACTION);
            }
        }
        let mut history = |tp: &TopicPartition, group: &GroupId| {
            period_starts[tp]?;
            reading
                .unfinished
                .get(tp)
                .map_or(Ok(()), |&error| Err(error))?;
            let scan = scans.get_mut(tp).ok_or(KafkaError::NoLeader)?;
            Ok(scan
                .recorders
                .remove(group.as_str())
                .ok_or(KafkaError::NoSuchGroup)?
                .finish(scan.coverage))
        };
        let each = homes
            .iter()
            .flat_map(|(tp, groups)| groups.iter().map(move |&group| (tp, group)));
        Ok(each
            .map(|(tp, group)| (group.clone(), history(tp, group)))
            .collect())
    }
}

/// One partition of the offsets topic, while it is read.
struct Scan<'a> {
    recorders: HashMap<&'a str, Recorder>,
    period_start: Offset,
    /// The offset of the next record, unless some are missing.
    expected: Offset,
    coverage: Coverage,
}

impl Scan<'_> {
    fn visit(&mut self, record: &Record, baseline: Deadline) -> Next {
        let offset = record.stamp.offset;
        if offset < self.period_start && baseline.has_passed() {
            self.recorders.values_mut().for_each(Recorder::forget);
            (self.coverage.lacks_baseline, self.expected) = (true, self.period_start);
            return Next::SkipTo(self.period_start);
        }
        if offset >= self.period_start && offset > self.expected {
            self.coverage.thinned_until = record.stamp.time;
        }
        self.expected = Offset(offset.0 + 1);
        if let (Some(key), Some(time)) = (record.key.and_then(Key::read), record.stamp.time)
            && let Some(recorder) = self.recorders.get_mut(key.group)
        {
            recorder.record(time, key.entry(record.value));
        }
        Next::Record
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::record::Stamp;
    use crate::model::testing::ago;

    fn scan() -> Scan<'static> {
        Scan {
            recorders: HashMap::new(),
            period_start: Offset(10),
            expected: Offset(0),
            coverage: Coverage::default(),
        }
    }

    fn visit(scan: &mut Scan, offset: i64, time_left: Duration) -> Next {
        let stamp = Stamp {
            offset: Offset(offset),
            time: Some(ago(-offset)),
        };
        scan.visit(
            &Record {
                stamp,
                key: None,
                value: None,
                headers: &Vec::new,
            },
            Deadline::after(time_left),
        )
    }

    #[test]
    fn only_gaps_that_reach_into_the_period_count_as_thinning() {
        for (offsets, until) in [
            ([3, 9, 10, 11], None),
            ([3, 9, 10, 15], Some(15)),
            ([2, 3, 12, 13], Some(12)),
        ] {
            let mut scan = scan();
            offsets.into_iter().for_each(|offset| {
                assert_eq!(
                    visit(&mut scan, offset, Duration::from_hours(1)),
                    Next::Record
                )
            });
            assert_eq!(
                scan.coverage.thinned_until,
                until.map(|offset: i64| ago(-offset)),
                "{offsets:?}"
            );
        }
    }

    #[test]
    fn a_baseline_that_takes_too_long_is_skipped_but_the_period_is_not() {
        let mut scan = scan();
        let steps = [3, 10].map(|offset| visit(&mut scan, offset, Duration::ZERO));
        assert_eq!(steps, [Next::SkipTo(Offset(10)), Next::Record]);
        assert!(scan.coverage.lacks_baseline && scan.coverage.thinned_until.is_none());
    }
}
