//! Thousands of groups, each on one of fifty topics.

use std::ops::Range;

use lab::{Kafka, PassiveMember};

pub const FLEET: usize = 5000;
const TOPICS: usize = 50;
pub const PARTITIONS: usize = 12;

pub fn group(number: usize) -> String {
    format!("fleet-{number}")
}

pub fn topic(number: usize) -> String {
    format!("events-{}", number % TOPICS)
}

pub fn create_topics(kafka: &Kafka) {
    for number in 0..TOPICS {
        kafka.topic(&topic(number), &[100; PARTITIONS]);
    }
}

/// Makes these groups Empty ones that lag on every partition.
pub fn stage(kafka: &Kafka, numbers: Range<usize>) {
    const THREADS: usize = 32;
    let stage_one = |number| {
        let offsets: Vec<_> = (0..PARTITIONS)
            .map(|partition| 1 + (number + partition) as i64 % 99)
            .collect();
        kafka.idle_group(&group(number), &topic(number), &offsets);
    };
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let share = numbers.clone().skip(first).step_by(THREADS);
            threads.spawn(move || share.for_each(stage_one));
        }
    });
}

pub fn join_every_tenth(kafka: &Kafka) -> Vec<PassiveMember<'_>> {
    let partitions: Vec<_> = (0..PARTITIONS as i32).collect();
    let join = |number| kafka.join(&group(number), &topic(number), &partitions);
    (0..FLEET).step_by(10).map(join).collect()
}
