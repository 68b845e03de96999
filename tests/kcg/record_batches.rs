//! Records in every codec, and batches that unpack to far more than they weigh.

use lab::{TopicSpec, wait_until};

use crate::support::Case;

#[test]
fn every_codec_is_read_as_librdkafka_and_as_java_write_it() {
    let case = Case::shared();
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        // A topic with a codec of its own has the broker pack the records again, with Java's code.
        for (by_producer, by_broker) in [(codec, "producer"), ("none", codec)] {
            let name = format!("@{by_producer}-{by_broker}");
            let topic = case.name(&name);
            let settings = &[("compression.type", by_broker)];
            case.kafka.create_topic(
                &topic,
                TopicSpec {
                    replicas: vec![vec![0]],
                    settings,
                },
            );
            let producer = case
                .kafka
                .producer(&[("compression.type", by_producer), ("linger.ms", "100")]);
            for number in 0..2000 {
                lab::send(
                    &producer,
                    &topic,
                    0,
                    &format!("record {number} of a batch with several blocks"),
                );
            }
            wait_until("the records", || case.kafka.log_end(&topic, 0) == 2000);
            case.commit(&name, &name, &[1999]);
            case.run(&format!("peek {name} -o csv"))
                .exits(0)
                .prints("record 1999 of a batch");
        }
    }
}

#[test]
fn memory_does_not_grow_with_partitions_that_compress_well() {
    let case = Case::shared();
    case.topic("@t", &[0; 24]);
    case.kafka
        .produce_zstd_batch(&case.name("@t"), 24, 100_000, "x".into());
    case.commit("@g", "@t", &[1; 24]);
    // Unpacked all at once into librdkafka's messages, these records take 500 MB.
    let within_100_megabytes = |line: &str| {
        case.shell(&format!("ulimit -d 100000; kcg {line} -o json"))
            .exits(0)
    };
    within_100_megabytes("reconcile @g --from 1h --to now").prints("\"records\":2400000");
    within_100_megabytes("describe @g --time-lag").prints("\"lag\":2399976");
}

#[test]
fn a_batch_that_unpacks_to_45_megabytes_is_read() {
    let case = Case::shared();
    case.topic("@t", &[0]);
    case.kafka
        .produce_zstd_batch(&case.name("@t"), 1, 45, vec![b'x'; 1 << 20].into());
    case.commit("@g", "@t", &[45]);
    case.run("reconcile @g --from 1h --to now -o json")
        .exits(0)
        .prints("\"records\":45");
}
