//! Changes to hundreds of groups at once.

use lab::wait_until;

use crate::support::{Case, GLACIAL};

const GROUPS: usize = 210;

/// Empty groups at offset 1 of `@orders:0`.
fn stage(case: &Case) -> Vec<String> {
    let names: Vec<_> = (0..GROUPS)
        .map(|number| format!("@bulk-{number}"))
        .collect();
    std::thread::scope(|threads| {
        for share in names.chunks(GROUPS / 10) {
            threads.spawn(|| {
                share
                    .iter()
                    .for_each(|name| case.idle_group(name, "@orders", &[1]))
            });
        }
    });
    names
}

#[test]
fn the_guard_still_sees_each_odd_group_among_many() {
    let case = Case::shared().with_orders();
    let (many, topic) = (stage(&case).join(" "), case.name("@orders"));
    let reset = |odd: &str| {
        case.run(&format!(
            "reset-offsets {many} {odd} -t @orders:0 --to-earliest --settle 1ms"
        ))
    };

    for &protocol in case.kafka.protocols() {
        let live = format!("@live-{protocol:?}");
        let _consumer = case
            .kafka
            .consumer(protocol, &case.name(&live), &[&topic], &[])
            .owning(3);
        reset(&live)
            .exits(3)
            .says(&format!("group '{live}' is active"))
            .says("1 member");
    }
    reset("@missing")
        .exits(6)
        .says("group '@missing' not found");
    case.kafka
        .join_as("connect", &case.name("@connect"), &topic, &[])
        .leave();
    reset("@connect")
        .exits(6)
        .says("group '@connect' is not a consumer group");

    let watched = "cannot prove that no consumer is running";
    assert!(!reset("").exits(0).stderr.contains(watched));
    case.commit("@simple", "@orders", &[1]);
    reset("@simple").exits(0).says(watched);
}

#[test]
fn many_groups_are_deleted_and_restored_in_a_few_requests_on_one_connection() {
    let case = Case::shared().with_orders();
    let names = stage(&case);
    let flags = "--execute --timeout 10m -X debug=protocol -o json";
    for selection in [names.join(" "), "--match '@bulk-*'".into()] {
        let run = case
            .run(&format!("delete {selection} {flags} --settle 0s"))
            .exits(0);
        let sent = |request: &str| {
            run.stderr
                .matches(&format!("Sent {request}Request"))
                .count()
        };
        // The guard describes the groups, twice if it watches them, and so does the read-back.
        assert!((2..=3).contains(&sent("DescribeGroups")), "{run:?}");
        assert_eq!(sent("DeleteGroups"), 1);
        // The other connection is to the bootstrap address.
        assert_eq!(sent("ApiVersion"), 2);
        let report = run.says(&format!("{GROUPS} groups deleted")).json();
        assert!(
            names
                .iter()
                .all(|name| case.offsets(name, "@orders").is_empty())
        );
        assert!(!case.has_group(&names[0]) && case.has_group("@worker"));

        case.run(&format!(
            "undo {} --execute",
            report["undo_id"].as_str().unwrap()
        ))
        .exits(0);
        assert!(
            names
                .iter()
                .all(|name| case.offsets(name, "@orders") == [1])
        );
    }
}

#[test]
fn a_group_that_a_consumer_joins_meanwhile_is_not_reported_deleted() {
    let case = Case::shared().with_orders();
    let many = stage(&case).join(" ");
    // It has no commits, so only its state can show that it is still there. It is written last.
    let join = || {
        case.kafka
            .join(&case.name("@last"), &case.name("@orders"), &[0])
    };
    join().leave();
    let delete = format!(
        "-b {} delete {many} @last --timeout 10m",
        case.kafka.address(GLACIAL)
    );
    let run = case.run_during(&delete, |_| {
        wait_until("the journal", || case.journal().exists());
        join();
    });
    let run = run
        .exits(6)
        .says("a consumer has joined the group")
        .says(&format!("{GROUPS} groups deleted"));
    assert_eq!(
        run.rows().last().unwrap(),
        "@last 0 failed a consumer has joined the group"
    );
    assert!(case.has_group("@last"));
}

#[test]
fn a_bulk_reset_finishes_on_the_connections_that_its_limits_allow() {
    let case = Case::shared().with_orders();
    let names = stage(&case);
    let close_inherited = r#"for file in {3..20}; do eval "exec $file>&-"; done"#;
    // Thread stacks count as data, so with stacks of 1 GB each limit on data allows so many threads.
    let threads = |count: usize| format!("-s 1000000 -d {count}500000");
    let limits = [
        "-n 16".into(),
        "-n 19".into(),
        "-v 400000".into(),
        threads(4),
        threads(6),
    ];
    for (offset, limit) in (10..).zip(limits) {
        let reset = format!(
            "kcg reset-offsets --match '@bulk-*' -t @orders:0 --to-offset {offset} --execute"
        );
        case.shell(&format!("{close_inherited}; ulimit {limit}; {reset}"))
            .exits(0);
        assert!(
            names
                .iter()
                .all(|name| case.offsets(name, "@orders") == [offset]),
            "{limit}"
        );
    }
}
