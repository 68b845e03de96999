//! The fleet with 500 more live groups, of each type in turn.

use crate::fleet;
use crate::timing::{Tools, race};

const ADDED: usize = 500;
const THREADS: usize = 20;
const TYPES: [&str; 3] = ["classic", "streams", "share"];

pub fn run(tools: &Tools) {
    let kafka = tools.kafka;
    let offsets = [50; fleet::PARTITIONS];
    let partitions: Vec<_> = (0..fleet::PARTITIONS as i32).collect();
    for_each_number(|number| {
        let topic = fleet::topic(number);
        let [classic, streams, share] = TYPES.map(|group_type| name(group_type, number));
        kafka.idle_group(&classic, &topic, &offsets);
        kafka.join(&classic, &topic, &partitions);
        kafka.commit(&streams, &topic, &offsets);
        kafka.join_streams_group(&streams, &topic);
        kafka.set_start_offsets(&share, &topic, &offsets);
        kafka.join_share_group(&share, &topic);
    });

    let mut contenders = TYPES.map(|group_type| {
        let line = format!("describe --match fleet-* --match {group_type}-*");
        tools.kcg(&line, 21).named(group_type)
    });
    for _ in 0..20 {
        let row_counts = contenders.each_mut().map(|each| each.lag_rows().len());
        assert_eq!(row_counts, [row_counts[0]; 3], "the fleets differ in size");
    }
    race(
        "5,000 idle groups and 500 live ones of a type",
        &mut contenders,
        || {},
    );
}

fn name(group_type: &str, number: usize) -> String {
    format!("{group_type}-{number}")
}

fn for_each_number(stage: impl Fn(usize) + Sync) {
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let stage = &stage;
            threads.spawn(move || (first..ADDED).step_by(THREADS).for_each(stage));
        }
    });
}
