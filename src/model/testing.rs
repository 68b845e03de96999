//! Short ways to build model values in unit tests.

use std::ops::Range;

use jiff::Timestamp;
use proptest::test_runner::{Config, RngSeed};

use crate::model::cluster::logs::{LogRange, Logs, TopicId, TopicMetadata};
use crate::model::cluster::names::{BrokerId, Cluster, Offset, Topic, TopicPartition};
use crate::model::group::selection::TopicFilter;
use crate::model::group::{CommittedOffset, Group, Member, State};
use crate::model::history::MemberMetadata;
use crate::model::lag::LagRow;
use crate::model::lag::backlog::{Backlog, NextRecord, Position};
use crate::model::record::RecordMetadata;

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: 512,
        ..Config::default()
    }
}

pub fn cluster() -> Cluster {
    Cluster {
        id: Some("c".into()),
        bootstrap: vec!["kafka:9092".into()],
        profile: None,
    }
}

pub fn tp(topic: &str, partition: i32) -> TopicPartition {
    Topic::from(topic).partition(partition)
}

pub fn filter(choices: &[&str]) -> TopicFilter {
    choices
        .iter()
        .map(|choice| choice.parse().unwrap())
        .collect()
}

/// An Empty group `g`, from topic, partition and offset.
pub fn group(commits: &[(&str, i32, i64)]) -> Group {
    let commit =
        |&(topic, partition, offset)| (tp(topic, partition), CommittedOffset::bare(Offset(offset)));
    Group {
        commits: commits.iter().map(commit).collect(),
        ..Group::new("g".into(), State::Empty)
    }
}

pub fn member(id: &str, assignment: &[TopicPartition]) -> Member {
    Member {
        id: id.into(),
        instance_id: None,
        client_id: "client".into(),
        host: "/10.0.0.7".into(),
        assignment: assignment.to_vec(),
        ..Member::default()
    }
}

/// Topics with the start and end of each partition.
pub fn logs(topics: &[(&str, &[Range<i64>])]) -> Logs {
    let mut logs = Logs::default();
    for &(topic, ranges) in topics {
        let leaders = vec![Some(BrokerId(0)); ranges.len()];
        logs.topics.0.insert(
            topic.into(),
            Ok(TopicMetadata {
                id: TopicId::new([1; 16]),
                leaders,
            }),
        );
        for (partition, range) in (0..).zip(ranges) {
            let range = LogRange {
                start: Offset(range.start),
                end: Offset(range.end),
            };
            logs.ranges.insert(tp(topic, partition), Ok(range));
        }
    }
    logs
}

/// Returns the time this many seconds before the tests' fixed present.
pub fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 - seconds).unwrap()
}

pub fn record_aged(seconds: i64) -> NextRecord {
    NextRecord::Record(RecordMetadata {
        offset: Offset(0),
        time: Some(ago(seconds)),
    })
}

/// Makes a backlog in which every row has the same first unread record.
pub fn backlog(rows: &[LagRow], next_record: NextRecord) -> Backlog {
    let first = rows
        .iter()
        .filter_map(Position::of)
        .map(|position| (position, next_record));
    Backlog {
        first: first.collect(),
        read_at: ago(0),
    }
}

/// Every member that this makes has the same client id and host.
pub fn member_metadata(id: &str) -> MemberMetadata {
    let Member {
        id,
        instance_id,
        client_id,
        host,
        ..
    } = member(id, &[]);
    MemberMetadata {
        consumer_id: id,
        group_instance_id: instance_id,
        client_id,
        host,
        max_poll_interval: None,
    }
}
