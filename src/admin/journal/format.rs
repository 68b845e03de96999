//! The journal's file format, which docs/undo.md describes.
//!
//! Every later release must open what these types wrote, so they use no type of the model. Format 2
//! only adds fields to format 1 (`topic_ids`, `type` and `outcome`), so the same types read both.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::change::journal::{Entry, GroupRecord, PartitionRecord, RecordedOutcome};
use crate::model::cluster::names::{Cluster, Offset, Topic};
use crate::model::group::CommittedOffset;

const VERSION: u32 = 2;
const DAMAGED: &str = "it is damaged";

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    version: u32,
    time: Timestamp,
    cluster: StoredCluster,
    action: String,
    #[serde(default)]
    topic_ids: BTreeMap<String, String>,
    groups: Vec<StoredGroup>,
}

#[derive(Serialize, Deserialize)]
struct StoredCluster {
    id: Option<String>,
    bootstrap: Vec<String>,
    profile: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredGroup {
    group: String,
    /// It is text, so that a new type of group needs no new format.
    r#type: Option<String>,
    existed: bool,
    partitions: Vec<StoredPartition>,
}

#[derive(Serialize, Deserialize)]
struct StoredPartition {
    topic: String,
    partition: i32,
    // If this were read as a plain Option, a field lost to damage would mean "there was no commit".
    #[serde(deserialize_with = "Option::deserialize")]
    before: Option<StoredOffset>,
    after: Option<i64>,
    outcome: Option<StoredOutcome>,
}

#[derive(Serialize, Deserialize)]
struct StoredOffset {
    /// It is -1 where a client committed metadata without a position.
    offset: i64,
    metadata: String,
    leader_epoch: Option<i32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredOutcome {
    Done,
    Failed,
    Overwritten,
    Unknown,
}

pub fn encode(entry: &Entry) -> serde_json::Result<Vec<u8>> {
    let topic_ids = entry.topic_ids.iter();
    serde_json::to_vec(&StoredEntry {
        version: VERSION,
        time: entry.time,
        cluster: StoredCluster {
            id: entry.cluster.id.clone(),
            bootstrap: entry.cluster.bootstrap.clone(),
            profile: entry.cluster.profile.clone(),
        },
        action: entry.action.clone(),
        topic_ids: topic_ids
            .map(|(topic, id)| (topic.to_string(), id.to_string()))
            .collect(),
        groups: entry.groups.iter().map(encode_group).collect(),
    })
}

fn encode_group(record: &GroupRecord) -> StoredGroup {
    StoredGroup {
        group: record.group.to_string(),
        r#type: record.group_type.map(|group_type| group_type.name().into()),
        existed: record.existed,
        partitions: record.partitions.iter().map(encode_partition).collect(),
    }
}

fn encode_partition(record: &PartitionRecord) -> StoredPartition {
    StoredPartition {
        topic: record.tp.topic.to_string(),
        partition: record.tp.partition,
        before: record.before.as_ref().map(|commit| StoredOffset {
            offset: commit.offset.0,
            metadata: commit.metadata.to_string(),
            leader_epoch: commit.leader_epoch,
        }),
        after: record.after.map(|offset| offset.0),
        outcome: record.outcome.map(|outcome| match outcome {
            RecordedOutcome::Done => StoredOutcome::Done,
            RecordedOutcome::Failed => StoredOutcome::Failed,
            RecordedOutcome::Overwritten => StoredOutcome::Overwritten,
            RecordedOutcome::Unknown => StoredOutcome::Unknown,
        }),
    }
}

pub fn decode(bytes: &[u8]) -> Result<Entry> {
    let Versioned { version } = serde_json::from_slice(bytes).context(DAMAGED)?;
    ensure!(
        version <= VERSION,
        "it has format {version}, which needs a newer kcg"
    );
    let stored: StoredEntry = serde_json::from_slice(bytes).context(DAMAGED)?;
    let mut topic_ids = BTreeMap::new();
    for (topic, id) in stored.topic_ids {
        let id = id.parse().map_err(anyhow::Error::msg).context(DAMAGED)?;
        topic_ids.insert(Topic::from(topic.as_str()), id);
    }
    let groups = stored.groups.into_iter().map(decode_group);
    Ok(Entry {
        time: stored.time,
        cluster: Cluster {
            id: stored.cluster.id,
            bootstrap: stored.cluster.bootstrap,
            profile: stored.cluster.profile,
        },
        action: stored.action,
        topic_ids,
        groups: groups.collect::<Result<_>>()?,
    })
}

fn decode_group(stored: StoredGroup) -> Result<GroupRecord> {
    // The offsets of an unknown type of group might not mean what a consumer group's do.
    let group_type = stored.r#type.map(|name| {
        name.parse()
            .map_err(|_| anyhow!("it holds a group of type '{name}', which needs a newer kcg"))
    });
    Ok(GroupRecord {
        group: stored.group.as_str().into(),
        group_type: group_type.transpose()?,
        existed: stored.existed,
        partitions: stored
            .partitions
            .into_iter()
            .map(decode_partition)
            .collect(),
    })
}

fn decode_partition(stored: StoredPartition) -> PartitionRecord {
    PartitionRecord {
        tp: Topic::from(stored.topic.as_str()).partition(stored.partition),
        before: stored.before.map(|commit| CommittedOffset {
            offset: Offset(commit.offset),
            metadata: commit.metadata.into(),
            leader_epoch: commit.leader_epoch,
        }),
        after: stored.after.map(Offset),
        outcome: stored.outcome.map(|outcome| match outcome {
            StoredOutcome::Done => RecordedOutcome::Done,
            StoredOutcome::Failed => RecordedOutcome::Failed,
            StoredOutcome::Overwritten => RecordedOutcome::Overwritten,
            StoredOutcome::Unknown => RecordedOutcome::Unknown,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_2: &str = include_str!("../../../tests/kcg/fixtures/journal-format-2.json");

    #[test]
    fn format_2_is_written_as_its_fixture_is() {
        let entry = decode(FORMAT_2.as_bytes()).unwrap();
        let written = String::from_utf8(encode(&entry).unwrap()).unwrap();
        assert_eq!(written, FORMAT_2.trim_end());
    }

    #[test]
    fn an_entry_that_could_be_misread_is_refused() {
        for (whole, changed, error) in [
            (r#""before":null,"#, "", "damaged"),
            (r#""failed""#, r#""fialed""#, "damaged"),
            ("AAAAAAAAAAAAAAAAAAAAAg", "AAAA", "damaged"),
            (r#""classic""#, r#""future""#, "type 'future'"),
            (r#""version":2"#, r#""version":3"#, "format 3"),
        ] {
            let refusal = decode(FORMAT_2.replace(whole, changed).as_bytes()).unwrap_err();
            assert!(refusal.to_string().contains(error), "{whole}: {refusal}");
        }
    }
}
