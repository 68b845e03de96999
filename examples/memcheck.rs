//! What `scripts/valgrind` runs. The argument is the kcg binary.

use std::process::{Command, Stdio};

use lab::{Kafka, Spec};

const VALGRIND_FOUND_ERRORS: i32 = 99;

/// Between them they reach each admin call and the record reader, with answers and with refusals.
const LINES: [(&str, i32); 16] = [
    ("list --lag", 0),
    ("describe --all-groups --time-lag --verbose", 0),
    ("members billing modern --verbose", 0),
    ("state billing missing connect", 6),
    ("describe order-worker --topic missing", 4),
    ("peek order-worker", 0),
    ("timeline billing", 0),
    ("diagnose billing --window 1s --keys", 0),
    ("reconcile order-worker --from 1h --to now", 0),
    (
        "reset-offsets order-worker --all-topics --by-duration 1h --execute",
        0,
    ),
    ("undo LAST --execute", 0),
    ("delete-offsets order-worker --topic orders:0", 0),
    (
        "reset-offsets --match bulk-* --all-topics --to-latest --execute",
        0,
    ),
    ("delete --match bulk-* --execute", 0),
    ("delete old-report", 0),
    ("undo LAST --execute", 0),
];

fn main() {
    let kcg = std::env::args().nth(1).expect("the kcg binary");
    let kafka = Kafka::start(Spec::default());
    let _running = kafka.stage_demo();
    let _modern = kafka
        .consumer(
            *kafka.protocols().last().unwrap(),
            "modern",
            &["orders"],
            &[],
        )
        .owning(3);
    kafka.join_as("connect", "connect", "orders", &[]).leave();
    kafka.commit_annotated("order-worker", "orders", 0, 90, b"nul\0\xff");
    // Enough for a write to open spare connections, and for a deletion to be read back from a listing.
    (0..200).for_each(|number| kafka.idle_group(&format!("bulk-{number}"), "payments", &[1, 1]));
    let journal = kafka.scratch_directory().join("journal");
    let newest_entry = || {
        let files = std::fs::read_dir(&journal)
            .unwrap()
            .map(|file| file.unwrap().path());
        let newest = files
            .max_by_key(|file| file.metadata().unwrap().modified().unwrap())
            .unwrap();
        newest.file_stem().unwrap().to_str().unwrap().to_owned()
    };

    let closed_port = format!("-b 127.0.0.1:{} list", lab::free_port());
    for (line, exit) in LINES.into_iter().chain([(closed_port.as_str(), 1)]) {
        let word = |word: &str| {
            if word == "LAST" {
                newest_entry()
            } else {
                word.into()
            }
        };
        let output = Command::new("valgrind")
            .args([
                "--quiet",
                // Valgrind would run it after ending the other threads, and wait for a lock that one held.
                "--run-libc-freeres=no",
                "--leak-check=full",
                "--show-leak-kinds=definite",
                "--errors-for-leak-kinds=definite",
            ])
            .arg(concat!(
                "--suppressions=",
                env!("CARGO_MANIFEST_DIR"),
                "/examples/memcheck.supp"
            ))
            .args([&format!("--error-exitcode={VALGRIND_FOUND_ERRORS}"), &kcg])
            .args(line.split(' ').map(word))
            .env("KCG_BOOTSTRAP_SERVER", kafka.bootstrap())
            .env("KCG_STATE_DIR", kafka.scratch_directory())
            .env_remove("KCG_PROFILE")
            .stdout(Stdio::null())
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(exit),
            "kcg {line}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        println!("clean: kcg {line}");
    }
}
