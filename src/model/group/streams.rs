//! What is particular to the group of a Kafka Streams app, on either protocol.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};

use crate::model::cluster::names::{Topic, TopicPartition};
use crate::model::group::{Group, GroupType};

/// The name under which Streams' own assignor joins a classic group.
const STREAMS_ASSIGNOR: &str = "stream";

/// The topics that a streams group's app reads. It is empty for a group of any other type.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub subtopologies: Vec<Subtopology>,
}

#[derive(Clone, Debug)]
pub struct Subtopology {
    pub id: String,
    pub input_topics: Vec<Topic>,
    pub repartition_topics: Vec<Topic>,
}

/// A task processes one partition number of every topic that its subtopology reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    pub subtopology: String,
    pub partition: i32,
}

/// The tasks of one member. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tasks {
    pub active: Vec<TaskId>,
    pub standby: Vec<TaskId>,
    pub warmup: Vec<TaskId>,
}

/// This is the form that Streams uses in its logs and state directories.
impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.subtopology, self.partition)
    }
}

impl Serialize for TaskId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Subtopology {
    fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.input_topics.iter().chain(&self.repartition_topics)
    }
}

impl Topology {
    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.subtopologies.iter().flat_map(Subtopology::topics)
    }

    pub fn input_topics(&self) -> impl Iterator<Item = &Topic> {
        self.subtopologies
            .iter()
            .flat_map(|subtopology| &subtopology.input_topics)
    }

    /// Returns the partitions that the tasks read, sorted. Where a subtopology merges topics of
    /// different sizes, some of them do not exist.
    pub fn partitions_of(&self, tasks: &[TaskId]) -> Vec<TopicPartition> {
        let mut partitions = Vec::new();
        for subtopology in &self.subtopologies {
            for task in tasks
                .iter()
                .filter(|task| task.subtopology == subtopology.id)
            {
                partitions.extend(
                    subtopology
                        .topics()
                        .map(|topic| topic.partition(task.partition)),
                );
            }
        }
        partitions.sort();
        partitions
    }
}

impl Group {
    /// On the classic protocol the coordinator does not know, so this goes by what Streams leaves
    /// behind: its assignor, its commit metadata, or commits on its repartition topics.
    pub fn is_streams_app(&self) -> bool {
        match self.group_type {
            Some(GroupType::Streams) => true,
            Some(GroupType::Consumer | GroupType::Share) => false,
            Some(GroupType::Classic) | None => {
                self.assignor.as_deref() == Some(STREAMS_ASSIGNOR)
                    || self.commits.iter().any(|(tp, commit)| {
                        is_streams_metadata(&commit.metadata)
                            || self.is_repartition_topic(&tp.topic)
                    })
            }
        }
    }

    /// Whether the group's Streams app writes this topic for itself, and purges what it has read.
    pub fn is_repartition_topic(&self, topic: &Topic) -> bool {
        if matches!(
            self.group_type,
            Some(GroupType::Consumer | GroupType::Share)
        ) {
            return false;
        }
        // An earlier topology may have left commits behind, so a streams group needs the names too.
        for subtopology in &self.topology.subtopologies {
            if subtopology.input_topics.contains(topic) {
                return false;
            }
            if subtopology.repartition_topics.contains(topic) {
                return true;
            }
        }
        topic
            .as_str()
            .strip_prefix(self.id.as_str())
            .is_some_and(is_repartition_suffix)
    }
}

/// Streams names a repartition topic after its application id. Those of foreign-key joins end in
/// `-topic`, and all others in `-repartition`.
fn is_repartition_suffix(suffix: &str) -> bool {
    let is_of_foreign_key_join = suffix.ends_with("-subscription-registration-topic")
        || suffix.ends_with("-subscription-response-topic")
        || (suffix.contains("-KTABLE-FK-JOIN-SUBSCRIPTION-") && suffix.ends_with("-topic"));
    suffix.starts_with('-') && (suffix.ends_with("-repartition") || is_of_foreign_key_join)
}

/// Streams commits the base64 of a version byte, 1 or 2, and the partition's time in milliseconds,
/// which is -1 before its first record.
fn is_streams_metadata(metadata: &str) -> bool {
    matches!(
        BASE64_STANDARD.decode(metadata).as_deref(),
        Ok([1 | 2, 0, 0, _, _, _, _, _, _, ..]
            | [1 | 2, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, ..])
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{group, tp};

    fn topology() -> Topology {
        let subtopology = |id: &str, inputs: &[&str], repartitions: &[&str]| Subtopology {
            id: id.into(),
            input_topics: inputs.iter().map(|&name| name.into()).collect(),
            repartition_topics: repartitions.iter().map(|&name| name.into()).collect(),
        };
        Topology {
            subtopologies: vec![
                subtopology("0", &["b", "g-other-app-repartition"], &[]),
                subtopology("1", &["a"], &["shuffle"]),
            ],
        }
    }

    #[test]
    fn a_task_reads_its_partition_of_each_topic_of_its_subtopology() {
        let task = TaskId {
            subtopology: "1".into(),
            partition: 2,
        };
        assert_eq!(task.to_string(), "1_2");
        assert_eq!(
            topology().partitions_of(&[task]),
            [tp("a", 2), tp("shuffle", 2)]
        );
    }

    #[test]
    fn a_classic_groups_repartition_topics_are_known_by_name() {
        let cases = [
            ("g-counts-repartition", true),
            ("g-join-subscription-registration-topic", true),
            ("g-join-subscription-response-topic", true),
            (
                "g-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic",
                true,
            ),
            ("g-counts-changelog", false),
            ("g-input-topic", false),
            ("gg-counts-repartition", false),
            ("h-counts-repartition", false),
        ];
        for (topic, expected) in cases {
            let group = group(&[(topic, 0, 1)]);
            assert_eq!(
                group.is_repartition_topic(&topic.into()),
                expected,
                "{topic}"
            );
            assert_eq!(group.is_streams_app(), expected, "{topic}");
        }
    }

    #[test]
    fn a_topology_overrules_the_names() {
        let group = Group {
            group_type: Some(GroupType::Streams),
            topology: topology(),
            ..group(&[])
        };
        assert!(group.is_repartition_topic(&"shuffle".into()));
        assert!(group.is_repartition_topic(&"g-former-repartition".into()));
        assert!(!group.is_repartition_topic(&"g-other-app-repartition".into()));
    }

    #[test]
    fn only_streams_commit_metadata_marks_a_streams_app() {
        for metadata in ["AgAAAaMYXFAA", "AQAAAXDc2xwA", "Av//////////"] {
            assert!(is_streams_metadata(metadata), "{metadata}");
        }
        for metadata in ["", "AgAA", "checkpoint42", "{\"v\":2}"] {
            assert!(!is_streams_metadata(metadata), "{metadata}");
        }
    }
}
