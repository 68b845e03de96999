//! The journal, and `undo`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use lab::{Denied, StoredCommit, wait_until};

use crate::support::{Case, DISTANT, ROUND_TRIP};

const FORMAT_1: &str = include_str!("fixtures/journal-format-1.json");
const FORMAT_2: &str = include_str!("fixtures/journal-format-2.json");

impl Case<'_> {
    /// Makes a change and returns its journal id.
    fn journalled(&self, change: &str) -> String {
        self.run(&format!("{change} -o json")).exits(0).json()["undo_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Puts a fixture into the journal as `id`.
    fn store_entry(&self, fixture: &str, id: &str, cluster_id: &str) {
        fs::create_dir_all(self.journal()).unwrap();
        let entry = fixture.replace("CLUSTER-ID", cluster_id);
        fs::write(self.journal().join(format!("{id}.json")), self.name(&entry)).unwrap();
    }
}

#[test]
fn every_kind_of_change_is_restored_exactly() {
    let case = Case::shared();
    case.topic("@t", &[10, 10, 10, 10]);
    case.kafka.delete_records(&case.name("@t"), 1, 8);
    case.idle_group("@g", "@t", &[5, 2]);
    let group = case.name("@g");
    let topic = case.name("@t");
    case.kafka
        .commit_annotated(&group, &topic, 0, 5, b"nul\0 and \xff\xfe");
    case.kafka
        .commit_annotated(&group, &topic, 2, 50, "订单".as_bytes());
    let before = case.kafka.commits(&group);
    assert!(
        before[&topic][&0]
            .metadata
            .starts_with("nul\0 and \u{fffd}")
    );

    for change in [
        "reset-offsets @g --all-topics --to-latest --execute",
        "delete-offsets @g --topic @t:0,1",
        "delete @g",
    ] {
        let id = case.journalled(change);
        let changed = case.kafka.commits(&group);
        case.run(&format!("undo {id}"))
            .exits(0)
            .prints("outside the log's present range")
            .says("Nothing was written");
        assert_eq!(case.kafka.commits(&group), changed);
        assert_ne!(changed, before);
        case.run(&format!("undo {id} --execute")).exits(0);
        assert_eq!(case.kafka.commits(&group), before, "{change}");
    }
}

#[test]
fn an_offset_of_minus_one_is_restored_with_its_metadata() {
    let case = Case::shared().with_orders();
    let group = case.name("@worker");
    let topic = case.name("@orders");
    case.kafka.commit_annotated(&group, &topic, 0, -1, b"note");
    let before = case.kafka.commits(&group);
    assert_eq!(before[&topic][&0].metadata, "note");

    let shift = case.run("reset-offsets @worker --all-topics --shift-by 0 --execute");
    assert_eq!(shift.exits(0).column("CURRENT-OFFSET"), ["-", "200", "100"]);
    assert_eq!(case.kafka.commits(&group), before);
    for change in [
        "reset-offsets @worker --all-topics --to-latest --execute",
        "delete-offsets @worker --topic @orders:0",
        "delete @worker",
    ] {
        let id = case.journalled(change);
        assert_ne!(case.kafka.commits(&group), before, "{change}");
        case.run(&format!("undo {id} --execute")).exits(0);
        assert_eq!(case.kafka.commits(&group), before, "{change}");
    }
}

#[test]
fn the_printed_command_undoes_and_can_itself_be_undone() {
    let case = Case::shared().with_orders();
    let mut run = case
        .run("reset-offsets @worker --all-topics --to-earliest --execute")
        .exits(0);
    for expected in [[90, 200, 100], [0, 0, 0]] {
        let command = run
            .stderr
            .lines()
            .find_map(|line| line.strip_prefix("To undo: "))
            .unwrap();
        run = case
            .shell(&format!("unset KCG_BOOTSTRAP_SERVER; {command}"))
            .exits(0);
        assert_eq!(case.offsets("@worker", "@orders"), expected);
    }
    let listed = case.run("undo").exits(0);
    assert_eq!(listed.column("#OFFSETS"), ["3"; 3]);
    assert!(
        listed.rows()[1].ends_with("@worker reset-offsets --to-earliest")
            && listed.rows()[3].contains("@worker undo 2")
    );
}

#[test]
fn undoing_a_creation_removes_only_the_offsets_that_it_added() {
    let case = Case::shared().with_orders();
    case.topic("@hidden", &[10]);
    let id = case.journalled("reset-offsets @new --topic @orders --to-latest --create --execute");
    case.commit("@new", "@hidden", &[4]);
    case.kafka.deny(Denied::TopicAll, &case.name("@hidden"));
    case.run(&format!("undo {id} --execute --settle 0s"))
        .exits(0)
        .says("Written and verified: 3 commits removed.");
    // The ACL hides the remaining commit from this test too, but it keeps the group alive.
    assert!(case.has_group("@new"));
    assert_eq!(case.offsets("@new", "@orders"), [0; 0]);
    case.run(&format!("undo {id} --execute"))
        .exits(0)
        .says("Nothing was written");
}

#[test]
fn undo_is_guarded_and_shows_what_moved_since() {
    let case = Case::shared().with_orders();
    let id = case.journalled("reset-offsets @worker --all-topics --to-earliest --execute");
    case.commit("@worker", "@orders", &[42]);
    let member = case
        .kafka
        .join(&case.name("@worker"), &case.name("@orders"), &[0]);
    case.run(&format!("undo {id} --execute"))
        .exits(3)
        .says(&member.member_id);
    member.leave();
    let preview = case
        .run(&format!("undo {id}"))
        .exits(0)
        .says("committed on 1 partition since that change");
    assert_eq!(
        preview.rows()[1],
        "@worker @orders 0 42 90 48 moved since the change left it at 0"
    );
    assert_eq!(case.offsets("@worker", "@orders"), [42, 0, 0]);
}

#[test]
fn a_topic_deleted_since_does_not_keep_the_rest_from_being_restored() {
    let case = Case::shared().with_orders();
    case.topic("@gone", &[5]);
    case.commit("@worker", "@gone", &[1]);
    let id = case.journalled("delete @worker");
    case.kafka.delete_topic(&case.name("@gone"));
    for mode in ["--dry-run", "--execute"] {
        case.run(&format!("undo {id} {mode}"))
            .exits(6)
            .says("the topic does not exist: @gone:0");
    }
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
}

#[test]
fn a_recreated_topic_does_not_get_the_offsets_of_the_old_one() {
    let case = Case::shared().with_orders();
    case.topic("@t", &[10, 10]);
    for change in [
        "reset-offsets @worker --all-topics --to-latest --execute",
        "delete @worker",
    ] {
        case.kafka.delete_topic(&case.name("@t"));
        case.topic("@t", &[10, 10]);
        case.commit("@worker", "@t", &[7]);
        let id = case.journalled(change);
        case.kafka.delete_topic(&case.name("@t"));
        case.topic("@t", &[10, 10]);
        case.commit("@worker", "@t", &[2, 3]);
        for mode in ["--dry-run", "--execute"] {
            case.run(&format!("undo {id} {mode} --settle 0s"))
                .exits(6)
                .says("recreated, so its old offsets do not apply: @t:0");
        }
        assert_eq!(case.offsets("@worker", "@t"), [2, 3], "{change}");
        assert_eq!(
            case.offsets("@worker", "@orders"),
            [90, 200, 100],
            "{change}"
        );
    }
}

#[test]
fn a_change_that_wrote_nothing_leaves_nothing_to_undo() {
    let case = Case::shared().with_orders();
    case.kafka.deny(Denied::GroupRead, &case.name("@worker"));
    let reset = "reset-offsets @worker --all-topics --to-earliest --execute -o json";
    let report = case.run(reset).exits(1).json();
    assert_eq!(case.run("undo").column("#OFFSETS"), ["0"]);
    case.run(&format!(
        "undo {} --execute",
        report["undo_id"].as_str().unwrap()
    ))
    .exits(0)
    .says("Leaving alone 3 partitions")
    .says("Nothing was written");
}

#[test]
fn format_1_opens_whole_but_only_on_its_own_cluster() {
    let case = Case::shared().with_orders();
    case.store_entry(FORMAT_1, "foreign", "another");
    case.run("undo foreign --execute").fails_with(
        1,
        "is of another cluster: it changed cluster another at kafka-1:9092",
    );
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);

    case.store_entry(FORMAT_1, "ours", &case.kafka.cluster_id());
    case.run("undo ours --execute")
        .exits(0)
        .says("does not know whether the change was applied on 3 partitions")
        .says("no topic id for @orders");
    let commits = case
        .kafka
        .commits(&case.name("@worker"))
        .remove(&case.name("@orders"))
        .unwrap();
    let first = StoredCommit {
        offset: 7,
        metadata: "a\0b".into(),
        leader_epoch: Some(0),
    };
    let second = StoredCommit {
        offset: 8,
        metadata: String::new(),
        leader_epoch: None,
    };
    assert_eq!(commits, [(0, first), (1, second)].into());
}

#[test]
fn format_2_opens_whole() {
    let case = Case::shared().with_orders();
    case.topic("@recreated", &[10]);
    case.commit("@worker", "@recreated", &[5]);
    case.store_entry(FORMAT_2, "ours", &case.kafka.cluster_id());
    case.run("undo ours --execute")
        .exits(6)
        .says("Leaving alone 1 partition that the change failed to write, of '@worker'.")
        .says("does not know whether the change was applied on 2 partitions");
    assert_eq!(case.offsets("@worker", "@orders"), [7, 200]);
    assert_eq!(case.offsets("@worker", "@recreated"), [5]);
    let marker = &case.kafka.commits(&case.name("@marker"))[&case.name("@orders")][&0];
    assert_eq!((marker.offset, marker.metadata.as_str()), (-1, "note"));
}

#[test]
fn a_large_journal_is_listed_in_little_memory() {
    let case = Case::shared();
    let megabyte = FORMAT_2.replace("note", &"m".repeat(1 << 20));
    case.store_entry(&megabyte, "original", "any");
    for copy in 0..50 {
        let link = case.journal().join(format!("{copy}.json"));
        fs::hard_link(case.journal().join("original.json"), link).unwrap();
    }
    let listed = case
        .shell("ulimit -d 30000; kcg undo -o json")
        .exits(0)
        .json();
    assert_eq!(listed["entries"].as_array().unwrap().len(), 51);
}

#[test]
fn shifts_at_once_take_turns() {
    let case = &Case::shared().with_orders();
    let distant = case.kafka.address(DISTANT);
    std::thread::scope(|threads| {
        for selection in ["@worker", "--match '@work*'"].repeat(3) {
            threads.spawn(move || {
                let shift = "--topic @orders:1 --shift-by 1 --execute --timeout 2m";
                case.run(&format!("-b {distant} reset-offsets {selection} {shift}"))
                    .exits(0);
            });
        }
    });
    assert_eq!(case.offsets("@worker", "@orders"), [90, 206, 100]);

    let mut held = Vec::new();
    for file in fs::read_dir(case.journal().with_file_name("locks")).unwrap() {
        let file = fs::File::open(file.unwrap().path()).unwrap();
        file.lock().unwrap();
        held.push(file);
    }
    case.run("delete @worker --timeout 2s")
        .fails_with(1, "another kcg is still changing");
    case.run("delete @worker --dry-run").exits(0);
}

#[test]
fn a_damaged_entry_hides_no_other() {
    let case = Case::shared().with_orders();
    case.store_entry(FORMAT_1, "whole", "any");
    fs::write(case.journal().join("cut.json"), r#"{"version":1,"time":"#).unwrap();
    fs::write(case.journal().join("newer.json"), r#"{"version":3}"#).unwrap();
    fs::write(case.journal().join("unfinished.part"), "{").unwrap();
    let listed = case
        .run("undo")
        .exits(6)
        .says("cut.json: it is damaged")
        .says("format 3, which needs a newer kcg");
    assert_eq!(listed.column("ID"), ["whole"]);
    case.run("undo cut").fails_with(1, "it is damaged");
    case.run("undo absent")
        .fails_with(4, "there is no entry absent");
    case.run("undo ../whole").fails_with(2, "not a journal id");
}

#[test]
fn runs_at_once_lose_no_entry() {
    let case = &Case::shared().with_orders();
    let ids: BTreeSet<_> = std::thread::scope(|threads| {
        let reset = |group| {
            format!("reset-offsets @g{group} --topic @orders --to-latest --create --execute")
        };
        let runs: Vec<_> = (0..12)
            .map(|group| threads.spawn(move || case.journalled(&reset(group))))
            .collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 12);
    assert_eq!(
        BTreeSet::from_iter(case.run("undo").exits(0).column("ID")),
        ids
    );
}

#[test]
fn without_a_journal_nothing_is_written() {
    let case = Case::shared().with_orders();
    let not_a_directory = case.write("file", "");
    let reset = "reset-offsets @worker --all-topics --to-earliest --execute";
    let unwritable = case.finish(case.command(reset).env("KCG_STATE_DIR", &not_a_directory));
    // A limit on file size stands for a full disk.
    let full = case.shell(&format!("trap '' XFSZ; ulimit -f 0; kcg {reset}"));
    for run in [unwritable, full] {
        run.exits(1).says(
            "Error: nothing was written to Kafka, because the old offsets could not be saved",
        );
    }
    assert_eq!(case.offsets("@worker", "@orders"), [90, 200, 100]);
    case.run("undo").exits(0).says("is empty");

    let unsaved = case.finish(
        case.command(&format!("{reset} --no-backup"))
            .env("KCG_STATE_DIR", not_a_directory),
    );
    unsaved.exits(0).says("No offsets were saved");
    assert_eq!(case.offsets("@worker", "@orders"), [0, 0, 0]);
}

#[test]
fn a_kill_at_any_point_leaves_what_undo_needs() {
    let case = Case::shared().with_orders();
    let groups: Vec<_> = (0..300).map(|number| format!("@g{number}")).collect();
    for group in &groups {
        case.commit(group, "@orders", &[1, 2, 3]);
    }
    let moved = || {
        groups
            .iter()
            .filter(|group| case.offsets(group, "@orders") != [1, 2, 3])
            .count()
    };
    let reset = format!(
        "-b {} reset-offsets --match '@g*' --all-topics --to-earliest --execute --settle 0s",
        case.kafka.address(DISTANT)
    );

    let mut most_moved = 0;
    for half_trips in [0, 1, 3, 6] {
        let _ = fs::remove_dir_all(case.journal());
        let mut kcg = case
            .command(&reset)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The directory is made just before the entry is written.
        wait_until("the journal", || case.journal().exists());
        // This pause is the test's input: it chooses the moment of the kill.
        std::thread::sleep(ROUND_TRIP / 2 * half_trips);
        kcg.kill().and_then(|()| kcg.wait()).unwrap();
        // Writes that were on their way still arrive. A command that takes the same slow route needs
        // several round trips, so it ends after them.
        let mut settled = None;
        wait_until("the last write to arrive", || {
            case.run(&format!(
                "-b {} describe @worker",
                case.kafka.address(DISTANT)
            ))
            .exits(0);
            let now = Some(moved());
            std::mem::replace(&mut settled, now) == now
        });
        most_moved = most_moved.max(moved());
        for entry in case.run("undo -o json").exits(0).json()["entries"]
            .as_array()
            .unwrap()
        {
            case.run(&format!(
                "undo {} --execute --settle 0s",
                entry["id"].as_str().unwrap()
            ))
            .exits(0);
        }
        assert_eq!(moved(), 0, "killed after {half_trips} half round trips");
    }
    assert!(most_moved > 0, "some kill came after a write");
}
