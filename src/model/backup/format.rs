//! The file format of a backup, which docs/backup.md describes.
//!
//! Every later release must open what these types wrote, so they use no type of the model. No field
//! may be absent, not even one that can be null, because a field lost to damage would change the
//! meaning of the rest.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, Fingerprint};
use super::{Backup, Omission, SavedGroup, SavedOffset};
use crate::model::cluster::names::{Cluster, Offset, Topic, TopicPartition};
use crate::model::group::CommittedOffset;

const FORMAT: &str = "kcg-backup";
const VERSION: u64 = 1;
pub const MAX_BYTES: u64 = 1 << 30;

/// Why a file is not read.
#[derive(Debug, PartialEq, Eq)]
pub enum FormatError {
    Empty,
    /// The text is the first line of the file.
    NotJson(String),
    OtherJson,
    Truncated,
    Damaged(String),
    NewerVersion(u64),
    UnknownGroupType(String),
}

impl From<serde_json::Error> for FormatError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() {
            Self::Truncated
        } else {
            Self::Damaged(error.to_string())
        }
    }
}

/// The fields that every version has.
#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredBackup<'a> {
    format: Cow<'a, str>,
    version: u64,
    time: Timestamp,
    cluster: StoredCluster,
    /// This is for scripts. A reader works it out from the rest.
    complete: bool,
    errors: Vec<StoredError>,
    topic_ids: BTreeMap<String, String>,
    #[serde(borrow)]
    groups: Vec<StoredGroup<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredCluster {
    #[serde(deserialize_with = "Option::deserialize")]
    id: Option<String>,
    bootstrap: Vec<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    profile: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredError {
    #[serde(deserialize_with = "Option::deserialize")]
    group: Option<String>,
    error: String,
}

#[derive(Serialize, Deserialize)]
struct StoredGroup<'a> {
    group: String,
    /// It is text, so that a new type of group needs no new format.
    #[serde(deserialize_with = "Option::deserialize")]
    r#type: Option<String>,
    #[serde(borrow)]
    partitions: Vec<StoredPartition<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredPartition<'a> {
    #[serde(borrow)]
    topic: Cow<'a, str>,
    partition: i32,
    offset: i64,
    #[serde(borrow)]
    metadata: Cow<'a, str>,
    #[serde(deserialize_with = "Option::deserialize")]
    leader_epoch: Option<i32>,
    anchor: StoredAnchor,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum StoredAnchor {
    Next { timestamp: i64, hash: String },
    Last { timestamp: i64, hash: String },
    First { timestamp: i64, hash: String },
    LogStart,
    None,
    Unreadable { error: String },
}

pub fn encode(backup: &Backup) -> impl Serialize {
    let mut groups = Vec::new();
    for (id, saved) in &backup.groups {
        groups.push(StoredGroup {
            group: id.to_string(),
            r#type: saved.group_type.map(|group_type| group_type.name().into()),
            partitions: saved.offsets.iter().map(encode_partition).collect(),
        });
    }
    let errors = backup.omissions.iter().map(|omission| StoredError {
        group: omission.group.as_ref().map(ToString::to_string),
        error: omission.error.clone(),
    });
    let topic_ids = backup.topic_ids.iter();
    StoredBackup {
        format: FORMAT.into(),
        version: VERSION,
        time: backup.time,
        cluster: StoredCluster {
            id: backup.cluster.id.clone(),
            bootstrap: backup.cluster.bootstrap.clone(),
            profile: backup.cluster.profile.clone(),
        },
        complete: backup.is_complete(),
        errors: errors.collect(),
        topic_ids: topic_ids
            .map(|(topic, id)| (topic.to_string(), id.to_string()))
            .collect(),
        groups,
    }
}

fn encode_partition<'a>((tp, saved): (&'a TopicPartition, &'a SavedOffset)) -> StoredPartition<'a> {
    StoredPartition {
        topic: tp.topic.as_str().into(),
        partition: tp.partition,
        offset: saved.commit.offset.0,
        metadata: Cow::Borrowed(&saved.commit.metadata),
        leader_epoch: saved.commit.leader_epoch,
        anchor: match &saved.anchor {
            Anchor::Next(record) => StoredAnchor::Next {
                timestamp: record.time.as_millisecond(),
                hash: record.hash.to_string(),
            },
            Anchor::Last(record) => StoredAnchor::Last {
                timestamp: record.time.as_millisecond(),
                hash: record.hash.to_string(),
            },
            Anchor::First(record) => StoredAnchor::First {
                timestamp: record.time.as_millisecond(),
                hash: record.hash.to_string(),
            },
            Anchor::LogStart => StoredAnchor::LogStart,
            Anchor::None => StoredAnchor::None,
            Anchor::Unreadable(error) => StoredAnchor::Unreadable {
                error: error.clone(),
            },
        },
    }
}

/// Reads UTF-8, or the UTF-16 with a byte order mark that Windows PowerShell makes of a redirection.
pub fn decode(bytes: &[u8]) -> Result<Backup, FormatError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    check_header(&text)?;
    if is_malformed {
        let cause = format!("it is not valid {}", encoding.name());
        return Err(FormatError::Damaged(cause));
    }
    let stored: StoredBackup = serde_json::from_str(&text)?;

    let mut topic_ids = BTreeMap::new();
    for (topic, id) in stored.topic_ids {
        let topic = topic.parse().map_err(FormatError::Damaged)?;
        topic_ids.insert(topic, id.parse().map_err(FormatError::Damaged)?);
    }
    let mut topics = HashSet::new();
    let mut groups = BTreeMap::new();
    for group in stored.groups {
        let saved = decode_group(&group, &mut topics)?;
        if groups.insert(group.group.as_str().into(), saved).is_some() {
            let cause = format!("group '{}' is in it twice", group.group);
            return Err(FormatError::Damaged(cause));
        }
    }
    let omissions = stored.errors.into_iter().map(|stored| Omission {
        group: stored.group.as_deref().map(Into::into),
        error: stored.error,
    });
    Ok(Backup {
        time: stored.time,
        cluster: Cluster {
            id: stored.cluster.id,
            bootstrap: stored.cluster.bootstrap,
            profile: stored.cluster.profile,
        },
        topic_ids,
        groups,
        omissions: omissions.collect(),
    })
}

fn check_header(text: &str) -> Result<(), FormatError> {
    let Some(first_line) = text.trim_start().lines().next() else {
        return Err(FormatError::Empty);
    };
    if !first_line.starts_with('{') {
        return Err(FormatError::NotJson(first_line.chars().take(60).collect()));
    }
    let header: Header = match serde_json::from_str(text) {
        Ok(header) => header,
        // serde_json takes input that ends after a minus sign for an invalid number.
        Err(_) if text.ends_with('-') => return Err(FormatError::Truncated),
        Err(error) => return Err(error.into()),
    };
    if header.format.as_deref() != Some(FORMAT) {
        return Err(FormatError::OtherJson);
    }
    match header.version {
        Some(VERSION) => Ok(()),
        Some(0) | None => Err(FormatError::Damaged("it has no version".into())),
        Some(newer) => Err(FormatError::NewerVersion(newer)),
    }
}

fn decode_group(
    stored: &StoredGroup,
    topics: &mut HashSet<Topic>,
) -> Result<SavedGroup, FormatError> {
    // The offsets of an unknown type of group might not mean what a consumer group's do.
    let group_type = stored.r#type.as_ref().map(|name| {
        name.parse()
            .map_err(|_| FormatError::UnknownGroupType(name.clone()))
    });
    let mut offsets = BTreeMap::new();
    for row in &stored.partitions {
        let damaged = |cause: String| {
            let place = format!("{}:{} of '{}'", row.topic, row.partition, stored.group);
            FormatError::Damaged(format!("{place}: {cause}"))
        };
        // The rows of a topic share one copy of its name.
        let topic: Topic = row.topic.parse().map_err(damaged)?;
        topics.insert(topic.clone());
        let tp = topics
            .get(&topic)
            .unwrap_or(&topic)
            .partition(row.partition);
        let saved = decode_offset(row).map_err(damaged)?;
        if offsets.insert(tp, saved).is_some() {
            return Err(damaged("the partition is in it twice".into()));
        }
    }
    Ok(SavedGroup {
        group_type: group_type.transpose()?,
        offsets,
    })
}

fn decode_offset(row: &StoredPartition) -> Result<SavedOffset, String> {
    if row.partition < 0 {
        return Err("the partition is negative".into());
    }
    // Kafka reports an offset of -1 as stored only if it has metadata.
    if row.offset < 0 && row.metadata.is_empty() {
        return Err("the offset is negative".into());
    }
    if row.leader_epoch.is_some_and(i32::is_negative) {
        return Err("the leader epoch is negative".into());
    }
    Ok(SavedOffset {
        commit: CommittedOffset {
            offset: Offset(row.offset),
            metadata: row.metadata.as_ref().into(),
            leader_epoch: row.leader_epoch,
        },
        anchor: match &row.anchor {
            StoredAnchor::Next { timestamp, hash } => Anchor::Next(fingerprint(*timestamp, hash)?),
            StoredAnchor::Last { timestamp, hash } => Anchor::Last(fingerprint(*timestamp, hash)?),
            StoredAnchor::First { timestamp, hash } => {
                Anchor::First(fingerprint(*timestamp, hash)?)
            }
            StoredAnchor::LogStart => Anchor::LogStart,
            StoredAnchor::None => Anchor::None,
            StoredAnchor::Unreadable { error } => Anchor::Unreadable(error.clone()),
        },
    })
}

fn fingerprint(timestamp: i64, hash: &str) -> Result<Fingerprint, String> {
    match Timestamp::from_millisecond(timestamp) {
        Ok(time) if timestamp >= 0 => Ok(Fingerprint {
            time,
            hash: hash.parse()?,
        }),
        _ => Err(format!("{timestamp} is not a record's timestamp")),
    }
}

#[cfg(test)]
mod tests;
