//! What things are called in a cluster.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;

/// A group id can be any text at all, even the empty string.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct GroupId(Arc<str>);

impl GroupId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the partition of the offsets topic in which Apache Kafka keeps this group. Kafka takes
    /// the absolute value of Java's `String.hashCode`, and 0 for `i32::MIN`.
    pub fn offsets_partition(&self, partition_count: usize) -> usize {
        let hash = self.0.encode_utf16().fold(0_i32, |hash, unit| {
            hash.wrapping_mul(31).wrapping_add(unit.into())
        });
        hash.checked_abs().unwrap_or(0) as usize % partition_count
    }
}

impl From<&str> for GroupId {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Topic(Arc<str>);

impl Topic {
    /// The topic in which coordinators keep their groups.
    pub const OFFSETS: &str = "__consumer_offsets";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn partition(&self, partition: i32) -> TopicPartition {
        TopicPartition {
            topic: self.clone(),
            partition,
        }
    }
}

/// This does not check the name, so it is for names that a broker gave. Parse those that a person gave.
impl From<&str> for Topic {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl FromStr for Topic {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if (1..=249).contains(&name.len()) && name.chars().all(legal) {
            Ok(name.into())
        } else {
            Err(format!(
                "'{name}' is not a topic name, which has 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'"
            ))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TopicPartition {
    pub topic: Topic,
    pub partition: i32,
}

/// A position in a partition. It is negative only in `Group::unset_offsets` and in plans made from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Offset(pub i64);

impl Offset {
    /// The distance is negative when `later` is in fact earlier.
    pub fn distance_to(self, later: Self) -> i64 {
        later.0.saturating_sub(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct BrokerId(pub i32);

impl BrokerId {
    /// Kafka writes -1 where there is no broker.
    pub fn new(id: i32) -> Option<Self> {
        if id < 0 { None } else { Some(Self(id)) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Broker {
    pub id: BrokerId,
    pub host: String,
    pub port: u16,
}

impl Broker {
    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

/// The cluster that a change touches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cluster {
    pub id: Option<String>,
    pub bootstrap: Vec<String>,
    pub profile: Option<String>,
}

impl Cluster {
    /// Clusters without an id can be told apart only by their bootstrap servers.
    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id && (self.id.is_some() || self.bootstrap == other.bootstrap)
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cluster {} at {}",
            self.id.as_deref().unwrap_or("without an id"),
            self.bootstrap.join(",")
        )?;
        match &self.profile {
            Some(profile) => write!(f, " (profile {profile})"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.topic, self.partition)
    }
}

macro_rules! display_as_inner {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

display_as_inner!(GroupId, Topic, Offset, BrokerId);

/// Formats sorted partitions as `a:0,1;b:2`.
pub fn partition_list(partitions: &[TopicPartition]) -> String {
    let of_one_topic = |run: &[TopicPartition]| {
        let numbers: Vec<_> = run.iter().map(|tp| tp.partition.to_string()).collect();
        format!("{}:{}", run[0].topic, numbers.join(","))
    };
    partitions
        .chunk_by(|a, b| a.topic == b.topic)
        .map(of_one_topic)
        .collect::<Vec<_>>()
        .join(";")
}

/// Formats a count as `1 group` or `2 groups`.
pub fn counted<N: fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!(
        "{count} {noun}{}",
        if count == N::from(1) { "" } else { "s" }
    )
}

/// Lists the first few items, and says how many more there are.
pub fn first_few<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_hash_as_in_java() {
        // "hello" hashes to 99162322, the emoji's two units to 1772899, and the last to i32::MIN.
        for (name, partition) in [
            ("", 0),
            ("hello", 22),
            ("😀", 49),
            ("polygenelubricants", 0),
        ] {
            assert_eq!(
                GroupId::from(name).offsets_partition(50),
                partition,
                "{name}"
            );
        }
    }
}
