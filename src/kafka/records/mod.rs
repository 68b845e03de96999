//! Reads records without joining a group or committing.
//!
//! It fetches a bounded number of bytes at a time and unpacks one batch at a time, so its memory
//! grows neither with the number of partitions nor with how well they compress. librdkafka's
//! consumer unpacks a whole response at once, which took 1.5 GB for 7 MB of small zstd records.

mod batch;
mod compression;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::ops::Range;
use std::time::Duration;

use batch::RecordBatch;

use super::api::fetch::{Fetch, Fetched, Isolation, PartitionFetch};
use super::client::Client;
use super::dispatch::{Backoff, Batch, Deadline};
use super::log_reads::{fresh_metadata_may_cure, leader_of};
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::logs::Topics;
use crate::model::cluster::names::{Offset, TopicPartition};
use crate::model::record::{Next, Record, Spans};

/// The most bytes that are asked for at once, over all partitions.
const BYTES_PER_ROUND: i32 = 32 << 20;
/// Many reads want one record, and this holds a batch of Java's default `batch.size`.
const FIRST_FETCH_BYTES: i32 = 16 << 10;
const LONG_READ_FETCH_BYTES: i32 = 4 << 20;
/// Kafka 3.6 and 3.7 cancel a read from tiered storage when the fetch's wait is over, so the wait
/// grows while a partition brings nothing.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const GROWTH: u8 = 4;

/// How long a read may take.
#[derive(Clone, Copy)]
pub enum ReadTimeout {
    Until(Deadline),
    /// The read takes as long as it needs, while no pause is longer than this.
    WhileMoving(Duration),
}

impl ReadTimeout {
    pub fn deadline(self) -> Deadline {
        match self {
            Self::Until(deadline) => deadline,
            Self::WhileMoving(pause) => Deadline::after(pause),
        }
    }
}

/// Why spans were not read to their end.
pub type Unfinished = BTreeMap<TopicPartition, KafkaError>;

impl Client {
    /// Shows `visit` the records of each span, in order within a partition.
    ///
    /// With `ReadCommitted`, no span may end beyond the last stable offset, because the broker
    /// has nothing to say about those offsets.
    pub fn read_records(
        &mut self,
        topics: &mut Topics,
        spans: &Spans,
        isolation: Isolation,
        timeout: ReadTimeout,
        mut visit: impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Unfinished {
        let mut waiting = VecDeque::new();
        let mut unfinished = Unfinished::new();
        for (tp, span) in spans.iter().filter(|(_, span)| !span.is_empty()) {
            if self.dispatcher.routes.forbidden_records.contains(&tp.topic) {
                unfinished.insert(tp.clone(), KafkaError::TopicDenied(Operation::Read));
            } else {
                waiting.push_back(Cursor::new(tp, span.clone()));
            }
        }
        let mut deadline = timeout.deadline();
        let mut backoff = Backoff::new();
        let progress = self.dispatcher.progress.clone();
        while !waiting.is_empty() && !deadline.has_passed() && self.reachable().is_ok() {
            let done = spans.len() - waiting.len();
            let report = |_, _| progress.working("Reading records", done, spans.len());
            report(0, 0);
            let (round, fetches) = next_round(&mut waiting, topics, &mut unfinished);
            let mut batch = Batch::new(Fetch(isolation), fetches);
            self.dispatcher
                .run_reporting(&mut [&mut batch], deadline, &report);

            let mut moved_topics = BTreeSet::new();
            let mut has_advanced = false;
            for (mut cursor, fetched) in round.into_iter().zip(batch.into_results()) {
                let before = cursor.wanted.start;
                match fetched.and_then(|fetched| cursor.read(fetched, &mut visit)) {
                    Ok(()) => cursor.last_error = None,
                    Err(error) if fresh_metadata_may_cure(error) => {
                        cursor.last_error = Some(error);
                        moved_topics.insert(cursor.tp.topic.clone());
                    }
                    Err(error) => {
                        if let KafkaError::TopicDenied(_) = error {
                            let routes = &mut self.dispatcher.routes;
                            routes.forbidden_records.insert(cursor.tp.topic.clone());
                        }
                        unfinished.insert(cursor.tp.clone(), error);
                        continue;
                    }
                }
                has_advanced |= cursor.wanted.start > before;
                if !cursor.wanted.is_empty() {
                    waiting.push_back(cursor);
                }
            }
            if has_advanced {
                deadline = timeout.deadline();
            } else if !backoff.wait(deadline) {
                break;
            }
            self.refresh_leaders(topics, moved_topics, deadline);
        }
        progress.idle();
        for cursor in waiting {
            unfinished.insert(
                cursor.tp.clone(),
                cursor.last_error.unwrap_or(KafkaError::NoAnswer(None)),
            );
        }
        unfinished
    }
}

/// Takes as many partitions as fit in one round, and returns them with what to fetch of each.
fn next_round<'a>(
    waiting: &mut VecDeque<Cursor<'a>>,
    topics: &Topics,
    unfinished: &mut Unfinished,
) -> (Vec<Cursor<'a>>, Vec<PartitionFetch>) {
    let mut round = Vec::new();
    let mut fetches = Vec::new();
    let mut bytes = 0;
    while bytes < BYTES_PER_ROUND
        && let Some(cursor) = waiting.pop_front()
    {
        match leader_of(topics, cursor.tp) {
            Ok(leader) => {
                bytes += cursor.max_bytes;
                fetches.push(PartitionFetch {
                    tp: cursor.tp.clone(),
                    leader,
                    offset: cursor.wanted.start,
                    max_bytes: cursor.max_bytes,
                    max_wait: cursor.max_wait,
                });
                round.push(cursor);
            }
            Err(error) => _ = unfinished.insert(cursor.tp.clone(), error),
        }
    }
    (round, fetches)
}

/// How far the read of one partition has come.
struct Cursor<'a> {
    tp: &'a TopicPartition,
    wanted: Range<Offset>,
    max_bytes: i32,
    max_wait: Duration,
    last_error: Option<KafkaError>,
}

impl<'a> Cursor<'a> {
    fn new(tp: &'a TopicPartition, wanted: Range<Offset>) -> Self {
        Self {
            tp,
            wanted,
            max_bytes: FIRST_FETCH_BYTES,
            max_wait: FIRST_WAIT,
            last_error: None,
        }
    }

    /// Visits the wanted records among those that were fetched, and sizes the next fetch.
    fn read(
        &mut self,
        Fetched {
            records,
            mut aborted,
        }: Fetched,
        visit: &mut impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Result<(), KafkaError> {
        aborted.sort_by_key(|transaction| transaction.first_offset);
        let mut aborted = aborted.into_iter().peekable();
        let mut aborting_producers = HashSet::new();
        let mut fetched_end = None;
        let mut bytes = &records[..];
        while !self.wanted.is_empty()
            && let Some(batch) = RecordBatch::split_off(&mut bytes)?
        {
            while let Some(transaction) =
                aborted.next_if(|next| next.first_offset <= batch.last_offset)
            {
                aborting_producers.insert(transaction.producer_id);
            }
            let producer = batch.transactional_producer;
            if batch.is_control() {
                // The marker ends the producer's transaction, and its next one may well commit.
                aborting_producers.retain(|&aborting| Some(aborting) != producer);
            } else if batch.last_offset >= self.wanted.start
                && !producer.is_some_and(|producer| aborting_producers.contains(&producer))
            {
                self.visit_batch(&batch, visit)?;
            }
            let end = Offset(batch.last_offset.0.saturating_add(1));
            self.wanted.start = self.wanted.start.max(end);
            fetched_end = Some(end);
        }

        let grown = self.max_bytes * i32::from(GROWTH);
        match fetched_end {
            // Either the next batch is larger than the limit, or it is in tiered storage.
            None => {
                self.max_bytes = grown.min(BYTES_PER_ROUND);
                self.max_wait = (self.max_wait * GROWTH.into()).min(LONGEST_WAIT);
            }
            Some(end) if end == self.wanted.start => {
                self.max_bytes = self.max_bytes.max(grown.min(LONG_READ_FETCH_BYTES));
            }
            // The reader skips ahead, so it would throw away most of a larger fetch.
            Some(_) => {}
        }
        Ok(())
    }

    fn visit_batch(
        &mut self,
        batch: &RecordBatch,
        visit: &mut impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Result<(), KafkaError> {
        batch.for_each(&mut |record| {
            let offset = record.metadata.offset;
            if self.wanted.contains(&offset) {
                self.wanted.start = match visit(self.tp, record) {
                    Next::Record => Offset(offset.0 + 1),
                    Next::SkipTo(later) => later,
                    Next::Done => self.wanted.end,
                };
            }
            offset < self.wanted.end
                && !self.wanted.is_empty()
                && self.wanted.start <= batch.last_offset
        })
    }
}
