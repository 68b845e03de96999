//! Ownership of librdkafka's pointers, and copying out of them.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

use rdkafka::bindings as rd;

use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{Broker, BrokerId, Offset, Topic, TopicPartition};
use crate::model::group::CommittedOffset;

/// A C object that is freed on drop.
pub struct Owned<T> {
    pointer: NonNull<T>,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or an object that nothing else frees and that `free` is the destructor of.
    pub unsafe fn adopt(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, free })
    }

    /// # Safety
    /// As for [`Owned::adopt`]. It is for constructors, which fail only by aborting.
    pub unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::adopt(pointer, free) }.expect("librdkafka's constructors return an object")
    }

    pub fn as_ptr(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and `free` matches the object, as `adopt` requires.
        unsafe { (self.free)(self.as_ptr()) }
    }
}

pub fn c_string(name: &str) -> Result<CString, KafkaError> {
    CString::new(name).map_err(|_| KafkaError::InvalidName)
}

pub fn milliseconds(duration: Duration) -> c_int {
    duration
        .as_micros()
        .div_ceil(1000)
        .try_into()
        .unwrap_or(c_int::MAX)
}

/// Null reads as empty.
///
/// # Safety
/// `pointer` is null, or a C string that outlives `'a`.
pub unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: it is not null, so the caller vouches for it.
    if pointer.is_null() {
        "".into()
    } else {
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy()
    }
}

/// # Safety
/// `pointer` is null, or points at `length` elements that outlive `'a`.
pub unsafe fn slice<'a, T>(pointer: *const T, length: impl TryInto<usize>) -> &'a [T] {
    match length.try_into() {
        // SAFETY: it is not null, so the caller vouches for it.
        Ok(length) if !pointer.is_null() => unsafe { std::slice::from_raw_parts(pointer, length) },
        _ => &[],
    }
}

/// Calls one of the accessors that return an array of pointers and its length.
///
/// # Safety
/// `owner` is a live object of the accessor's type, and outlives `'a`.
pub unsafe fn items<'a, O, T>(
    accessor: unsafe extern "C" fn(*const O, *mut usize) -> *mut *const T,
    owner: *const O,
) -> &'a [*const T] {
    let mut count = 0;
    // SAFETY: the accessor writes the array's length, and the array belongs to `owner`.
    unsafe {
        let array = accessor(owner, &mut count);
        slice(array, count)
    }
}

/// # Safety
/// `node` is null or live.
pub unsafe fn broker(node: *const rd::rd_kafka_Node_t) -> Option<Broker> {
    // SAFETY: the node is not null, so the caller vouches for it.
    (!node.is_null()).then(|| unsafe {
        Broker {
            id: BrokerId(rd::rd_kafka_Node_id(node)),
            host: text(rd::rd_kafka_Node_host(node)).into(),
            port: rd::rd_kafka_Node_port(node),
        }
    })
}

/// An element of one of librdkafka's partition lists.
#[derive(Clone, Copy)]
pub struct PartitionEntry<'a>(&'a rd::rd_kafka_topic_partition_t);

impl<'a> PartitionEntry<'a> {
    /// # Safety
    /// `entry` was made by librdkafka and outlives `'a`.
    pub unsafe fn new(entry: *const rd::rd_kafka_topic_partition_t) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { &*entry })
    }

    /// Each element with its partition, which shares one topic name with its neighbours.
    ///
    /// # Safety
    /// `list` is null, or a live list that outlives `'a`.
    pub unsafe fn all(
        list: *const rd::rd_kafka_topic_partition_list_t,
    ) -> impl Iterator<Item = (TopicPartition, Self)> {
        // SAFETY: a live list has `cnt` elements.
        let elements = unsafe {
            list.as_ref()
                .map_or(&[][..], |list| slice(list.elems, list.cnt))
        };
        let mut previous: Option<Topic> = None;
        elements.iter().map(Self).map(move |entry| {
            let name = entry.topic();
            previous.take_if(|topic| topic.as_str() != name);
            (
                previous
                    .get_or_insert_with(|| Topic::from(&*name))
                    .partition(entry.0.partition),
                entry,
            )
        })
    }

    fn topic(self) -> Cow<'a, str> {
        // SAFETY: the name belongs to the entry.
        unsafe { text(self.0.topic) }
    }

    pub fn is(self, tp: &TopicPartition) -> bool {
        self.0.partition == tp.partition && self.topic() == tp.topic.as_str()
    }

    pub fn code(self) -> rd::rd_kafka_resp_err_t {
        self.0.err
    }

    /// Negative values are librdkafka's markers.
    pub fn raw_offset(self) -> i64 {
        self.0.offset
    }

    pub fn commit(self) -> Option<CommittedOffset> {
        // SAFETY: the entry is live and owns `metadata_size` bytes of metadata, which may hold NUL.
        let (metadata, epoch) = unsafe {
            let metadata = slice(self.0.metadata.cast::<u8>(), self.0.metadata_size);
            (
                metadata,
                rd::rd_kafka_topic_partition_get_leader_epoch(self.0),
            )
        };
        (self.0.offset >= 0).then(|| CommittedOffset {
            offset: Offset(self.0.offset),
            metadata: String::from_utf8_lossy(metadata).into(),
            leader_epoch: (epoch >= 0).then_some(epoch),
        })
    }
}

/// A partition list that kcg hands to librdkafka.
pub struct PartitionList(Owned<rd::rd_kafka_topic_partition_list_t>);

impl PartitionList {
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = capacity.try_into().unwrap_or(0);
        // SAFETY: the list is new, and this is its destructor.
        Self(unsafe {
            Owned::new(
                rd::rd_kafka_topic_partition_list_new(capacity),
                rd::rd_kafka_topic_partition_list_destroy,
            )
        })
    }

    pub fn as_ptr(&self) -> *mut rd::rd_kafka_topic_partition_list_t {
        self.0.as_ptr()
    }

    fn append(
        &mut self,
        tp: &TopicPartition,
    ) -> Result<&mut rd::rd_kafka_topic_partition_t, KafkaError> {
        let topic = c_string(tp.topic.as_str())?;
        // SAFETY: the name is copied. The new element stays put until the list is next changed,
        // which the borrow of `self` rules out.
        Ok(unsafe {
            &mut *rd::rd_kafka_topic_partition_list_add(self.as_ptr(), topic.as_ptr(), tp.partition)
        })
    }

    /// `raw_offset` may be a timestamp or one of librdkafka's markers, as the call expects.
    pub fn push(&mut self, tp: &TopicPartition, raw_offset: i64) -> Result<(), KafkaError> {
        self.append(tp).map(|entry| entry.offset = raw_offset)
    }

    pub fn push_commit(
        &mut self,
        tp: &TopicPartition,
        commit: &CommittedOffset,
    ) -> Result<(), KafkaError> {
        let entry = self.append(tp)?;
        entry.offset = commit.offset.0;
        let metadata = commit.metadata.as_bytes();
        // SAFETY: the buffer has room for the metadata and a NUL, and comes from the allocator
        // with which the list frees it. The entry is live.
        unsafe {
            if !metadata.is_empty() {
                entry.metadata =
                    rd::rd_kafka_mem_calloc(std::ptr::null_mut(), metadata.len() + 1, 1);
                entry
                    .metadata
                    .cast::<u8>()
                    .copy_from_nonoverlapping(metadata.as_ptr(), metadata.len());
                entry.metadata_size = metadata.len();
            }
            rd::rd_kafka_topic_partition_set_leader_epoch(entry, commit.leader_epoch.unwrap_or(-1));
        }
        Ok(())
    }
}
