//! Reads records without joining a group or committing.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rdkafka::bindings as rd;
use rdkafka::types::RDKafkaRespErr;

use super::codes::Needs;
use super::deadline::Deadline;
use super::ffi::{Owned, c_string, milliseconds, slice, text};
use super::handle::Handle;
use crate::config::Settings;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Offset, Topic, TopicPartition};
use crate::model::progress::Progress;
use crate::model::record::{Header, Next, Record, Spans, Stamp};

/// Partitions that are fetched at once, which bounds the size of a reply.
const WINDOW: usize = 128;
/// Up to this many offsets are quicker to read past than to fetch again after.
const NEARBY: i64 = 500;
const TICK: Duration = Duration::from_millis(50);

const SETTINGS: &[(&str, &str)] = &[
    ("enable.partition.eof", "true"),
    ("enable.auto.offset.store", "false"),
    ("auto.offset.reset", "error"),
    ("fetch.min.bytes", "1"),
    // The end of a partition is reported only when a fetch has waited this long in vain.
    ("fetch.wait.max.ms", "10"),
    ("fetch.queue.backoff.ms", "1"),
    ("queued.max.messages.kbytes", "8192"),
];

/// What a reader is tuned for, which librdkafka fixes for the life of a client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A few committed records of each partition.
    FirstRecord,
    /// The same, but into open transactions.
    FirstUncommittedRecord,
    /// Long runs of committed records.
    Scan,
}

/// How long a read may take.
#[derive(Clone, Copy)]
pub enum ReadTimeout {
    Until(Deadline),
    /// As long as it takes, while no pause is longer than this.
    WhileMoving(Duration),
}

/// Why spans were not read to their end.
pub type Unfinished = BTreeMap<TopicPartition, KafkaError>;

pub struct Reader {
    // Declared first, so that it is released before its client.
    fetched: Owned<rd::rd_kafka_queue_t>,
    handle: Handle,
}

impl Reader {
    pub fn new(settings: &Settings, purpose: Purpose) -> Result<Self> {
        // Of the partitions whose next batch is larger than `bytes`, a fetch answers only one. So a glance
        // takes as much as most batches hold, and no more, since all that is fetched is also parsed.
        let (bytes, queued) = if purpose == Purpose::Scan {
            ("1048576", "20000")
        } else {
            ("65536", "1")
        };
        let level = if purpose == Purpose::FirstUncommittedRecord {
            "read_uncommitted"
        } else {
            "read_committed"
        };
        let tuning = [
            ("max.partition.fetch.bytes", bytes),
            ("queued.min.messages", queued),
            ("isolation.level", level),
        ];
        let handle = Handle::new(settings, &[SETTINGS, &tuning].concat())?;
        // SAFETY: the order of the fields drops the queue first.
        let fetched = unsafe { handle.new_queue() };
        Ok(Self { fetched, handle })
    }

    /// Shows `visit` the records of each span, in order within a partition.
    ///
    /// Unless the purpose is uncommitted, no span may end beyond the last stable offset: the broker
    /// has nothing to say about those offsets, not even that the log ends.
    pub fn read(
        &mut self,
        spans: &Spans,
        patience: ReadTimeout,
        progress: &dyn Progress,
        mut visit: impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> Unfinished {
        let renewed = || match patience {
            ReadTimeout::Until(deadline) => deadline,
            ReadTimeout::WhileMoving(pause) => Deadline::after(pause),
        };
        let mut waiting = spans.iter().filter(|(_, span)| !span.is_empty());
        let mut fetches = Fetches {
            reader: self,
            topics: HashMap::new(),
            active: HashMap::new(),
            failed: Unfinished::new(),
        };
        let (mut deadline, mut tick, mut moved, mut started) =
            (renewed(), Deadline::after(TICK), false, 0);
        loop {
            for (tp, span) in waiting.by_ref().take(WINDOW - fetches.active.len()) {
                started += 1;
                fetches.start(tp, span.clone());
            }
            if fetches.active.is_empty() && waiting.clone().next().is_none() {
                break;
            }
            if let Some(message) = fetches.poll(tick.remaining()) {
                moved |= fetches.receive(&message, &mut visit);
            }
            if tick.has_passed() {
                // The library recovers from what it reports there, or else the deadline passes.
                while fetches.reader.handle.poll(Duration::ZERO).is_some() {}
                progress.working(
                    "Reading records",
                    started - fetches.active.len(),
                    spans.len(),
                );
                if std::mem::take(&mut moved) {
                    deadline = renewed();
                }
                if deadline.has_passed() {
                    break;
                }
                tick = Deadline::after(TICK);
            }
        }
        progress.idle();
        let late = fetches
            .active
            .values()
            .map(|fetch| fetch.tp)
            .chain(waiting.map(|(tp, _)| tp));
        let mut unfinished = std::mem::take(&mut fetches.failed);
        unfinished.extend(late.map(|tp| (tp.clone(), KafkaError::NoAnswer(None))));
        unfinished
    }
}

/// A partition as messages name it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Source {
    topic: *mut rd::rd_kafka_topic_t,
    partition: i32,
}

struct Fetch<'a> {
    tp: &'a TopicPartition,
    wanted: Range<Offset>,
}

/// The partitions of one read. Each source in `active` was started, on a topic in `topics`.
struct Fetches<'a> {
    reader: &'a Reader,
    topics: HashMap<&'a Topic, Owned<rd::rd_kafka_topic_t>>,
    active: HashMap<Source, Fetch<'a>>,
    failed: Unfinished,
}

impl<'a> Fetches<'a> {
    fn topic(&mut self, name: &'a Topic) -> Option<*mut rd::rd_kafka_topic_t> {
        if !self.topics.contains_key(name) {
            let text = c_string(name.as_str()).ok()?;
            // SAFETY: the client is live and copies the name. The reference that it returns is ours,
            // and is released while `reader` is still borrowed.
            let topic = unsafe {
                let topic = rd::rd_kafka_topic_new(
                    self.reader.handle.as_ptr(),
                    text.as_ptr(),
                    std::ptr::null_mut(),
                );
                Owned::adopt(topic, rd::rd_kafka_topic_destroy)?
            };
            self.topics.insert(name, topic);
        }
        self.topics.get(name).map(Owned::as_ptr)
    }

    fn start(&mut self, tp: &'a TopicPartition, wanted: Range<Offset>) {
        let queue = self.reader.fetched.as_ptr();
        // SAFETY: the topic and the queue are live, and the partition is not being fetched.
        let started = self.topic(&tp.topic).filter(|&topic| unsafe {
            rd::rd_kafka_consume_start_queue(topic, tp.partition, wanted.start.0, queue) == 0
        });
        match started {
            Some(topic) => {
                _ = self.active.insert(
                    Source {
                        topic,
                        partition: tp.partition,
                    },
                    Fetch { tp, wanted },
                )
            }
            None => _ = self.failed.insert(tp.clone(), KafkaError::InvalidName),
        }
    }

    /// The library then discards what it has already fetched from there.
    fn stop(&mut self, source: Source) {
        if self.active.remove(&source).is_some() {
            // SAFETY: it was active, so its topic is live.
            unsafe { rd::rd_kafka_consume_stop(source.topic, source.partition) };
        }
    }

    fn poll(&self, patience: Duration) -> Option<Message> {
        // SAFETY: the queue is live, and a message from it is ours to destroy.
        unsafe {
            let message =
                rd::rd_kafka_consume_queue(self.reader.fetched.as_ptr(), milliseconds(patience));
            Owned::adopt(message, rd::rd_kafka_message_destroy).map(Message)
        }
    }

    /// Whether it was news of a partition that is being read.
    fn receive(
        &mut self,
        message: &Message,
        visit: &mut impl FnMut(&TopicPartition, &Record) -> Next,
    ) -> bool {
        let raw = message.raw();
        let (source, offset) = (
            Source {
                topic: raw.rkt,
                partition: raw.partition,
            },
            Offset(raw.offset),
        );
        let Some(Fetch { tp, wanted }) = self.active.get_mut(&source) else {
            return false;
        };
        let (tp, end) = (*tp, wanted.end);
        let resume = match Needs::READ.check(raw.err) {
            _ if raw.err == RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTITION_EOF => offset,
            Err(error) => {
                let out_of_range = raw.err == RDKafkaRespErr::RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
                let gone = KafkaError::Other(
                    raw.err as i32,
                    "the records were deleted before kcg could read them",
                );
                self.failed
                    .insert(tp.clone(), if out_of_range { gone } else { error });
                end
            }
            Ok(()) if !wanted.contains(&offset) => offset,
            Ok(()) => match message.show(|record| visit(tp, record)) {
                Next::Record => Offset(offset.0 + 1),
                Next::SkipTo(later) => later,
                Next::Done => end,
            },
        };
        if resume >= end {
            self.stop(source);
        } else if offset.distance_to(resume) > NEARBY {
            self.stop(source);
            self.start(tp, resume..end);
        } else {
            wanted.start = wanted.start.max(resume);
        }
        true
    }
}

impl Drop for Fetches<'_> {
    fn drop(&mut self) {
        self.active
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|source| self.stop(source));
        // Polling frees what was fetched in vain.
        while self.poll(Duration::ZERO).is_some() {}
    }
}

/// A record, or an error on a partition.
struct Message(Owned<rd::rd_kafka_message_t>);

impl Message {
    fn raw(&self) -> &rd::rd_kafka_message_t {
        // SAFETY: the message lives as long as `self`.
        unsafe { &*self.0.as_ptr() }
    }

    fn show<T>(&self, to: impl FnOnce(&Record) -> T) -> T {
        let raw = self.raw();
        // SAFETY: the message is live and owns its key and payload, which are null or of these lengths.
        let (milliseconds, key, value) = unsafe {
            let milliseconds = rd::rd_kafka_message_timestamp(raw, std::ptr::null_mut());
            (
                milliseconds,
                bytes(raw.key, raw.key_len),
                bytes(raw.payload, raw.len),
            )
        };
        let time = Timestamp::from_millisecond(milliseconds)
            .ok()
            .filter(|_| milliseconds >= 0);
        to(&Record {
            stamp: Stamp {
                offset: Offset(raw.offset),
                time,
            },
            key,
            value,
            headers: &|| self.headers(),
        })
    }

    fn headers(&self) -> Vec<Header> {
        const FOUND: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;
        let (mut list, mut headers) = (std::ptr::null_mut(), Vec::new());
        let (mut name, mut value, mut length) = (std::ptr::null(), std::ptr::null(), 0);
        // SAFETY: the list, its names and its values belong to the live message, and are copied.
        unsafe {
            let has_list = rd::rd_kafka_message_headers(self.raw(), &mut list) == FOUND;
            while has_list
                && rd::rd_kafka_header_get_all(
                    list,
                    headers.len(),
                    &mut name,
                    &mut value,
                    &mut length,
                ) == FOUND
            {
                headers.push(Header {
                    name: text(name).into(),
                    value: bytes(value, length).map(<[u8]>::to_vec),
                });
            }
        }
        headers
    }
}

/// Kafka tells a null key or value from an empty one.
///
/// # Safety
/// As for [`slice`].
unsafe fn bytes<'a>(pointer: *const std::ffi::c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { slice(pointer.cast(), length) })
}
