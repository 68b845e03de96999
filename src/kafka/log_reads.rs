//! Reading the partitions of topics, and offsets from their leaders.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rdkafka::bindings as rd;

use super::client::Client;
use super::deadline::{Backoff, Deadline};
use super::ffi::{self, Owned, PartitionEntry, PartitionList, c_string, text};
use super::request::{Envelope, Request, Target};
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::logs::{ByPartition, Leaders, LogRange, TopicId, TopicMetadata, Topics};
use crate::model::cluster::names::{BrokerId, Offset, Topic, TopicPartition};

/// librdkafka's lookups in a partition list are linear, so one long list costs quadratic time.
const PARTITIONS_PER_REQUEST: usize = 100;

#[derive(Clone, Copy)]
enum Position {
    Start,
    /// The high watermark.
    End,
    /// Where the oldest open transaction begins, or else the high watermark.
    StableEnd,
    FirstSince(Timestamp),
}

impl Client {
    /// It never creates a topic.
    pub fn topics(&mut self, names: BTreeSet<Topic>, deadline: Deadline) -> Topics {
        if names.is_empty() {
            return Topics::default();
        }
        let request = DescribeTopics(names.iter().cloned().collect());
        let described = self.run("Reading topics", [request], deadline).remove(0);
        described.unwrap_or_else(|error| {
            Topics(names.into_iter().map(|name| (name, Err(error))).collect())
        })
    }

    pub fn log_ranges(
        &mut self,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<LogRange> {
        // The end is asked for last, so that it is never below the start.
        let range = |[start, end]: [Option<Offset>; 2]| {
            Some(LogRange {
                start: start?,
                end: end?,
            })
        };
        self.offsets(
            topics,
            partitions,
            [Position::Start, Position::End],
            range,
            deadline,
        )
    }

    /// How far a `read_committed` consumer can read.
    pub fn stable_ends(
        &mut self,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Offset> {
        self.offsets(
            topics,
            partitions,
            [Position::StableEnd],
            |[offset]| offset,
            deadline,
        )
    }

    /// The first offset at or after `time`, where there is one.
    pub fn offsets_at(
        &mut self,
        time: Timestamp,
        topics: &mut Topics,
        partitions: Vec<TopicPartition>,
        deadline: Deadline,
    ) -> ByPartition<Option<Offset>> {
        self.offsets(
            topics,
            partitions,
            [Position::FirstSince(time)],
            |[offset]| Some(offset),
            deadline,
        )
    }

    /// Asks each partition's leader for all the positions, and follows leaders that move.
    fn offsets<T, const N: usize>(
        &mut self,
        topics: &mut Topics,
        mut partitions: Vec<TopicPartition>,
        positions: [Position; N],
        combine: impl Fn([Option<Offset>; N]) -> Option<T>,
        deadline: Deadline,
    ) -> ByPartition<T> {
        let mut found = ByPartition::with_capacity(partitions.len());
        let mut backoff = Backoff::new();
        loop {
            let mut by_leader = BTreeMap::<_, Vec<_>>::new();
            for tp in partitions.drain(..) {
                match topics
                    .leader(&tp)
                    .and_then(|leader| leader.ok_or(KafkaError::NoLeader))
                {
                    Ok(leader) => by_leader.entry(leader).or_default().push(tp),
                    Err(error) => _ = found.insert(tp, Err(error)),
                }
            }
            let chunks = || {
                by_leader.iter().flat_map(|(&leader, led)| {
                    led.chunks(PARTITIONS_PER_REQUEST)
                        .map(move |chunk| (leader, chunk))
                })
            };
            let requests = chunks().flat_map(|(leader, partitions)| {
                positions.map(|position| ListOffsets {
                    leader,
                    partitions,
                    position,
                })
            });
            let replies = self.run("Reading log offsets", requests, deadline);

            for ((_, chunk), replies) in chunks().zip(replies.chunks(N)) {
                for (index, tp) in chunk.iter().enumerate() {
                    let mut offsets = [None; N];
                    let read = replies
                        .iter()
                        .zip(&mut offsets)
                        .try_for_each(|(reply, offset)| {
                            reply.as_ref().map_err(|&error| error)?[index]
                                .map(|given| *offset = given)
                        });
                    let result =
                        read.and_then(|()| combine(offsets).ok_or(KafkaError::LeaderMoved));
                    if result
                        .as_ref()
                        .is_err_and(|&error| fresh_metadata_may_cure(error))
                    {
                        partitions.push(tp.clone());
                    }
                    found.insert(tp.clone(), result);
                }
            }
            if partitions.is_empty() || self.reachable().is_err() || !backoff.wait(deadline) {
                return found;
            }
            // A leader may also have come back since the topology was read.
            self.refresh_topology(deadline);
            let refreshed = self.topics(
                partitions.iter().map(|tp| tp.topic.clone()).collect(),
                deadline,
            );
            // A topic keeps its partitions unless it is known to be gone.
            topics.0.extend(
                refreshed
                    .0
                    .into_iter()
                    .filter(|(_, leaders)| matches!(leaders, Ok(_) | Err(KafkaError::NoSuchTopic))),
            );
        }
    }
}

fn fresh_metadata_may_cure(error: KafkaError) -> bool {
    error.is_absence()
        || matches!(
            error,
            KafkaError::LeaderMoved | KafkaError::BrokerGone(_) | KafkaError::Disconnected
        )
}

pub(super) struct DescribeTopics(pub Vec<Topic>);

impl Request for DescribeTopics {
    type Reply = Topics;

    fn target(&self) -> Target<'_> {
        Target::AnyBroker
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let names = self
            .0
            .iter()
            .map(|topic| c_string(topic.as_str()))
            .collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the collection copies the live names, and the call copies the collection.
        unsafe {
            let collection =
                rd::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let collection = Owned::new(collection, rd::rd_kafka_TopicCollection_destroy);
            rd::rd_kafka_DescribeTopics(
                envelope.client(),
                collection.as_ptr(),
                envelope.options(),
                envelope.queue(),
            );
        }
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Topics, KafkaError> {
        // SAFETY: the descriptions belong to the live result, and are copied.
        unsafe {
            let topic = |&described| {
                let name = Topic::from(&*text(rd::rd_kafka_TopicDescription_name(described)));
                let checked =
                    Self::NEEDS.check_error(rd::rd_kafka_TopicDescription_error(described));
                (
                    name,
                    checked.map(|()| TopicMetadata {
                        id: id(described),
                        leaders: leaders(described),
                    }),
                )
            };
            Ok(Topics(
                ffi::items(rd::rd_kafka_DescribeTopics_result_topics, result)
                    .iter()
                    .map(topic)
                    .collect(),
            ))
        }
    }
}

/// # Safety
/// `topic` is live.
unsafe fn id(topic: *const rd::rd_kafka_TopicDescription_t) -> Option<TopicId> {
    // SAFETY: the id is a field of the live topic, so it is never null.
    let halves = unsafe {
        let id = rd::rd_kafka_TopicDescription_topic_id(topic);
        [
            rd::rd_kafka_Uuid_most_significant_bits(id),
            rd::rd_kafka_Uuid_least_significant_bits(id),
        ]
    };
    TopicId::new(
        halves
            .map(i64::to_be_bytes)
            .as_flattened()
            .try_into()
            .ok()?,
    )
}

/// # Safety
/// `topic` is live.
unsafe fn leaders(topic: *const rd::rd_kafka_TopicDescription_t) -> Leaders {
    // SAFETY: the partitions belong to the live topic, and a leader is read only if there is one.
    unsafe {
        let partitions = ffi::items(rd::rd_kafka_TopicDescription_partitions, topic);
        let mut leaders = vec![None; partitions.len()];
        for &partition in partitions {
            let leader = rd::rd_kafka_TopicPartitionInfo_leader(partition);
            if let Some(slot) =
                leaders.get_mut(rd::rd_kafka_TopicPartitionInfo_partition(partition) as usize)
                && !leader.is_null()
            {
                *slot = Some(BrokerId(rd::rd_kafka_Node_id(leader))).filter(|leader| leader.0 >= 0);
            }
        }
        leaders
    }
}

struct ListOffsets<'a> {
    leader: BrokerId,
    partitions: &'a [TopicPartition],
    position: Position,
}

impl Request for ListOffsets<'_> {
    /// In the order of the partitions.
    type Reply = Vec<Result<Option<Offset>, KafkaError>>;

    fn target(&self) -> Target<'_> {
        Target::Broker(self.leader)
    }

    fn send(&self, envelope: &Envelope) -> Result<(), KafkaError> {
        let position = match self.position {
            Position::Start => rd::rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_EARLIEST as i64,
            Position::End | Position::StableEnd => {
                rd::rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_LATEST as i64
            }
            // A time before 1970 would be read as one of the markers above.
            Position::FirstSince(time) => time.as_millisecond().max(0),
        };
        let mut list = PartitionList::with_capacity(self.partitions.len());
        self.partitions
            .iter()
            .try_for_each(|tp| list.push(tp, position))?;
        if let Position::StableEnd = self.position {
            let level = rd::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
            // SAFETY: the options are live, and a valid level returns no error to free.
            unsafe { rd::rd_kafka_AdminOptions_set_isolation_level(envelope.options(), level) };
        }
        // SAFETY: the call copies the live list.
        unsafe {
            rd::rd_kafka_ListOffsets(
                envelope.client(),
                list.as_ptr(),
                envelope.options(),
                envelope.queue(),
            )
        };
        Ok(())
    }

    unsafe fn read(&self, result: *mut rd::rd_kafka_event_t) -> Result<Self::Reply, KafkaError> {
        const NO_SUCH_RECORD: i64 = -1;
        // SAFETY: the infos and their partitions belong to the live result, and are copied.
        let entries = unsafe {
            let infos = ffi::items(rd::rd_kafka_ListOffsets_result_infos, result);
            infos.iter().map(|&info| {
                PartitionEntry::new(rd::rd_kafka_ListOffsetsResultInfo_topic_partition(info))
            })
        };
        if entries.len() != self.partitions.len()
            || !entries
                .clone()
                .zip(self.partitions)
                .all(|(entry, tp)| entry.is(tp))
        {
            return Err(KafkaError::Other(0, "the reply is for other partitions"));
        }
        let offset = |entry: PartitionEntry| match Self::NEEDS
            .check(entry.code())
            .map(|()| entry.raw_offset())?
        {
            offset @ 0.. => Ok(Some(Offset(offset))),
            NO_SUCH_RECORD => Ok(None),
            // The library reports a request that failed as a whole with a marker and no error.
            _ => Err(KafkaError::Disconnected),
        };
        Ok(entries.map(offset).collect())
    }
}
