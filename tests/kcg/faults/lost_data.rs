//! A broker that holds the only copy of some partitions and groups.

use lab::{Kafka, Spec, TopicSpec, wait_until};

use super::{group_on, quick_to_notice};
use crate::support::Case;

#[test]
fn what_can_be_known_is_printed_and_the_rest_is_marked() {
    let settings = [
        quick_to_notice(),
        vec!["offsets.topic.replication.factor=1".into()],
    ]
    .concat();
    let kafka = Kafka::start(Spec {
        brokers: 2,
        settings,
        ..Spec::default()
    });
    let case = Case::on(&kafka);
    kafka.create_topic(
        "t",
        TopicSpec {
            replicas: vec![vec![0], vec![1]],
            ..TopicSpec::default()
        },
    );
    kafka.produce("t", &[10, 10]);
    let [near, far] = [0, 1].map(|broker| format!("g{}", group_on(&case, broker)));
    [&near, &far]
        .into_iter()
        .for_each(|group| kafka.idle_group(group, "t", &[3, 4]));

    let check_partial_answers = |timeout: &str, seconds| {
        let run = case
            .run(&format!(
                "describe {near} {far} --verbose --timeout {timeout}"
            ))
            .exits(6)
            .within(seconds);
        assert_eq!(run.column("CURRENT-OFFSET"), ["3", "4"]);
        assert_eq!(run.column("LAG"), ["7", "-"]);
        assert_eq!(run.column("STATUS"), ["ok", "unavailable"]);
        run.says(&format!("Error: group '{far}' cannot be read"));
        let list = case
            .run(&format!("list --timeout {timeout}"))
            .exits(6)
            .within(seconds);
        assert_eq!(
            list.says("the list of groups is incomplete")
                .column("GROUP"),
            [near.as_str()]
        );
    };
    kafka.freeze(1);
    check_partial_answers("3s", 4);
    kafka.thaw(1);
    wait_until("a whole answer", || {
        case.run("describe --all-groups").code == Some(0)
    });
    kafka.kill(1);
    check_partial_answers("3s", 4);

    // Once the broker is fenced, nothing is worth waiting for.
    wait_until("the broker to be fenced", || kafka.live_brokers() == [0]);
    check_partial_answers("10m", 10);
    case.run(&format!("describe {near}"))
        .says("(the partition has no leader): t:1");
    assert_eq!(
        case.run(&format!("--describe --group {near}"))
            .exits(6)
            .rows()[2],
        format!("{near} t 1 4 - - - - -")
    );
    for command in [
        "describe",
        "delete",
        "reset-offsets --topic t:0 --to-latest --create --execute",
    ] {
        case.run(&format!("{command} {far}"))
            .fails_with(1, "its coordinator is offline")
            .within(10);
    }

    let reset = format!("reset-offsets {near} --to-earliest --execute");
    case.run(&format!("{reset} --all-topics"))
        .fails_with(1, "on t:1: the partition has no leader");
    case.run(&format!("--{reset} --topic t").replace(&near, &format!("--group {near}")))
        .exits(1)
        .prints("\"t-1\" have no leader");
    assert_eq!(kafka.offsets(&near, "t"), [3, 4]);
    case.run(&format!("{reset} --topic t:0"))
        .exits(0)
        .within(10);
    assert_eq!(kafka.offsets(&near, "t"), [0, 4]);
    case.run(&format!(
        "reset-offsets {near} --all-topics --to-current --export"
    ))
    .exits(0)
    .prints("t,1,4");
}
