//! Short ways to build model values in unit tests.

use std::ops::Range;

use proptest::test_runner::{Config, RngSeed};

use super::group::{Commit, Group, Member, State};
use super::logs::{LogRange, Logs};
use super::names::{BrokerId, Offset, Topic, TopicPartition};
use super::selection::TopicFilter;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 512, ..Config::default() }
}

pub fn at(topic: &str, partition: i32) -> TopicPartition {
    Topic::from(topic).partition(partition)
}

pub fn filter(choices: &[&str]) -> TopicFilter {
    choices.iter().map(|choice| choice.parse().unwrap()).collect()
}

/// An Empty group `g`, from topic, partition and offset.
pub fn group(commits: &[(&str, i32, i64)]) -> Group {
    let commit = |&(topic, partition, offset)| (at(topic, partition), Commit::bare(Offset(offset)));
    Group { commits: commits.iter().map(commit).collect(), ..Group::new("g".into(), State::Empty) }
}

pub fn member(id: &str, assignment: &[TopicPartition]) -> Member {
    Member {
        id: id.into(),
        instance_id: None,
        client_id: "client".into(),
        host: "/10.0.0.7".into(),
        assignment: assignment.to_vec(),
        target_assignment: None,
    }
}

/// Topics with the start and end of each partition.
pub fn logs(topics: &[(&str, &[Range<i64>])]) -> Logs {
    let mut logs = Logs::default();
    for &(topic, ranges) in topics {
        logs.topics.0.insert(topic.into(), Ok(vec![Some(BrokerId(0)); ranges.len()]));
        for (partition, range) in (0..).zip(ranges) {
            let range = LogRange { start: Offset(range.start), end: Offset(range.end) };
            logs.ranges.insert(at(topic, partition), Ok(range));
        }
    }
    logs
}
