//! What an operator types first, and the ways of choosing and ordering groups.

use std::time::{SystemTime, UNIX_EPOCH};

use lab::BaseRecord;

use crate::support::Case;

/// `@big` is 1,000 offsets and a minute behind, `@old` 2 offsets and an hour, and `@done` not at all.
pub fn stage_big_and_old(case: &Case) {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    for (name, records, minutes) in [("@big", 1000, 1), ("@old", 2, 60)] {
        let topic = format!("{name}-topic");
        let stamp = now.as_millis() as i64 - minutes * 60_000;
        case.topic(&topic, &[0]);
        case.kafka
            .produce_timed(&case.name(&topic), &[vec![Some(stamp); records]]);
        case.commit(name, &topic, &[0]);
    }
    case.commit("@done", "@old-topic", &[2]);
}

#[test]
fn the_usual_guesses_are_aliases() {
    let case = Case::shared().with_orders();
    for (alias, command, rest) in [
        ("lag", "describe", "@worker"),
        ("reset", "reset-offsets", "@worker --all-topics --to-latest"),
    ] {
        assert_eq!(
            case.run(&format!("{alias} {rest}")).exits(0).stdout,
            case.run(&format!("{command} {rest}")).exits(0).stdout
        );
    }
    assert_eq!(case.run("top @worker -n 1").exits(0).column("LAG"), ["810"]);
}

#[test]
fn a_glob_or_a_topic_in_place_of_a_group_points_to_its_flag() {
    let case = Case::shared().with_orders();
    for command in ["describe", "delete", "peek"] {
        case.run(&format!("{command} '@work*'"))
            .fails_with(4, "use --match '@work*'");
    }
    case.run_as_production_user("describe 'other-team-*'")
        .fails_with(1, "use --match 'other-team-*'");
    case.run_as_production_user("describe @orders")
        .fails_with(4, "`kcg describe --topic @orders`");
    // An administrator would also be told of the groups that other tests forbid.
    let run = case
        .run_as_production_user("describe --topic @orders:1")
        .exits(0);
    assert_eq!(run.column("GROUP"), ["@worker"]);
    case.run("describe").fails_with(2, "--topic");
    case.run("describe --exclude x").fails_with(2, "required");
}

#[test]
fn an_unknown_flag_is_not_offered_as_a_value() {
    let case = Case::shared();
    let run = case.run("describe g --wait 1s").exits(2);
    assert_eq!(
        run.stderr,
        "Error: unexpected argument '--wait' found; see `kcg describe --help`\n"
    );
    case.run("describe g --time-lg")
        .fails_with(2, "a similar argument exists: '--time-lag'; see");
}

#[test]
fn skipped_groups_take_one_line_and_leave_other_errors_in_view() {
    let case = Case::shared().with_orders();
    let topic = case.name("@orders");
    let names: Vec<_> = (0..7).map(|number| format!("@live-{number}")).collect();
    let join = |name: &String| case.kafka.join(&case.name(name), &topic, &[0]);
    let _members: Vec<_> = names.iter().map(join).collect();
    let delete = format!("delete {} @worker @missing --dry-run", names.join(" "));
    let lines_about_them = |stderr: &str| {
        stderr
            .lines()
            .filter(|line| line.contains("@live") && !line.contains("did you mean"))
            .count()
    };

    let skipped = case
        .run(&format!("{delete} --skip-active"))
        .exits(6)
        .says("Warning: skipped 7 active groups: @live-0, ")
        .says("Error: group '@missing' not found");
    assert_eq!(lines_about_them(&skipped.stderr), 1);
    let refused = case
        .run(&delete)
        .exits(3)
        .says("Error: 7 groups are active");
    assert_eq!(lines_about_them(&refused.stderr), 1);
}

#[test]
fn exclude_narrows_reads_and_changes_and_never_selects_for_a_change() {
    let case = Case::shared().with_orders();
    for group in ["@keep-1", "@keep-2", "@other"] {
        case.idle_group(group, "@orders", &[1, 2, 3]);
    }
    let selection = "--match '@*' --exclude '@keep-*' --exclude '*worker'";
    for command in [
        "list",
        "state",
        "describe --by group",
        "watch -n 1",
        "check --max-lag 5000",
    ] {
        let run = case.run(&format!("{command} {selection}")).exits(0);
        assert_eq!(run.column("GROUP"), ["@other"], "{command}");
    }
    case.run("delete --exclude '@keep-*' --dry-run")
        .fails_with(2, "required");
    case.run("delete @other --exclude '@keep-*'")
        .fails_with(2, "cannot be used with");
    case.run("describe --match '@*' --exclude '*'")
        .fails_with(4, "outside '*'");

    case.shell("kcg backup --match '@*' > backup.json").exits(0);
    let restore = case.run("restore backup.json --exclude '@keep-*' --exclude '*worker'");
    assert_eq!(restore.exits(0).column("GROUP"), ["@other"; 3]);

    case.write("offsets.csv", "@keep-1,@orders,0,50\n@other,@orders,0,50\n");
    case.run(&format!(
        "reset-offsets {selection} --from-file offsets.csv --execute"
    ))
    .exits(0);
    assert_eq!(case.offsets("@keep-1", "@orders"), [1, 2, 3]);
    assert_eq!(case.offsets("@other", "@orders"), [50, 2, 3]);
    case.run(&format!("delete {selection} --execute")).exits(0);
    assert_eq!(
        ["@keep-1", "@keep-2", "@worker", "@other"].map(|group| case.has_group(group)),
        [true, true, true, false]
    );
}

#[test]
fn sorting_by_time_lag_puts_the_oldest_first_however_few_its_offsets() {
    let case = Case::shared();
    stage_big_and_old(&case);
    let oldest_first = ["@old", "@big", "@done"];
    for (line, expected) in [
        ("list --time-lag", oldest_first),
        ("list --lag --sort time-lag", oldest_first),
        ("list --time-lag --sort name", ["@big", "@done", "@old"]),
        ("describe --sort time-lag", oldest_first),
        ("describe --by group --sort time-lag", oldest_first),
        ("describe --time-lag --sort lag", ["@big", "@old", "@done"]),
    ] {
        let run = case
            .run_as_production_user(&format!("{line} --match '@*'"))
            .exits(0);
        assert_eq!(run.column("GROUP"), expected, "{line}");
        assert!(
            run.column("TIME-LAG")
                .iter()
                .any(|age| age.starts_with("1h")),
            "{run:?}"
        );
    }
    let listed = case.run("list --match '@*' --time-lag -o json").json();
    let seconds = listed["groups"][0]["time_lag_seconds"].as_f64().unwrap();
    assert!((3600.0..3900.0).contains(&seconds), "{listed}");

    let watched = case
        .run_as_production_user("watch --topic @old-topic -n 2 --interval 50ms --time-lag")
        .exits(0);
    assert_eq!(watched.column("GROUP"), ["@done", "@old", "@done", "@old"]);
    let ages = watched.column("TIME-LAG");
    assert!(ages[2] == "0s" && ages[3].starts_with("1h"), "{ages:?}");
}

#[test]
fn peek_starts_at_an_offset_and_writes_exactly_one_value() {
    let case = Case::shared().with_orders();
    let run = case
        .run("peek @worker --topic @orders:1 --offset 7 -n 2")
        .exits(0);
    assert_eq!(run.column("VALUE"), ["value-7", "value-8"]);
    case.run("peek @worker --offset 7")
        .fails_with(2, "as in --topic @orders:0");
    case.run("peek @worker --topic @orders:1 --offset 1000")
        .fails_with(4, "log end offset 1000");
    case.run("peek @worker --raw")
        .fails_with(2, "records wait on @orders:0, @orders:1");
    case.run("peek @worker --raw -o json")
        .fails_with(2, "cannot be used with");
    assert_eq!(
        case.run("peek @worker --topic @orders:2 --raw")
            .exits(4)
            .stdout,
        ""
    );
    assert_eq!(
        case.run("peek @worker --topic @orders:1 --raw")
            .exits(0)
            .stdout,
        "value-200"
    );

    case.topic("@t", &[0]);
    let topic = case.name("@t");
    let every_byte: Vec<u8> = (0..=255).collect();
    case.kafka.produce_records([
        BaseRecord::to(&topic).payload(&every_byte[..]),
        BaseRecord::to(&topic).key(&b"deleted"[..]),
    ]);
    let transactor = case.kafka.transactor(&topic);
    transactor.begin(1, None).abort();
    transactor.begin(1, None).commit();
    case.commit("@g", "@t", &[0]);
    case.shell("kcg peek @g --raw > value").exits(0);
    assert_eq!(
        std::fs::read(case.home().join("value")).unwrap(),
        every_byte
    );
    case.run("peek @g --raw --offset 1")
        .fails_with(4, "tombstone");
    case.run("peek @g --raw --offset 2")
        .fails_with(4, "the next one is at --offset 4");
}
