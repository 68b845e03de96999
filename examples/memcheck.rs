//! What `scripts/valgrind` runs. The argument is the kcg binary.

use std::process::{Command, Stdio};
use std::time::Duration;

use lab::{Kafka, Listener, Spec};

const VALGRIND_FOUND_ERRORS: i32 = 99;
const SLOW: &str = "SLOW";

/// Between them they reach each function of the C file, with answers and with refusals.
const LINES: [(&str, i32); 7] = [
    ("describe --all-groups --time-lag --verbose", 0),
    // Streams and share groups are looked for with API keys that librdkafka does not know.
    ("state billing missing connect", 6),
    ("timeline billing", 0),
    ("delete-offsets order-worker --topic orders:0", 0),
    (
        "reset-offsets --match bulk-* --all-topics --to-latest --execute",
        0,
    ),
    ("delete --match bulk-* --execute", 0),
    ("delete billing", 3),
];

fn main() {
    let kafka = Kafka::start(Spec {
        listeners: vec![Listener::delayed(SLOW, Duration::from_secs(4))],
        ..Spec::default()
    });
    let _running = kafka.stage_demo();
    kafka.join_as("connect", "connect", "orders", &[]).leave();
    // A reset of this many groups opens extra connections.
    for number in 0..200 {
        kafka.idle_group(&format!("bulk-{number}"), "payments", &[1, 1]);
    }
    for (line, exit) in LINES {
        check(&kafka, line, exit, || {});
    }
    check(
        &kafka,
        &format!("-b 127.0.0.1:{} list", lab::free_port()),
        1,
        || {},
    );

    // The handshake takes 4 s, so the first request is in flight when each attempt runs out of
    // time, and the next attempt destroys its client.
    let wait = "check order-worker --max-lag 0 -X debug=protocol,generic";
    let line = format!("-b {} {wait} --timeout 6s --wait 20s", kafka.address(SLOW));
    let log = check(&kafka, &line, 1, || {});
    assert!(
        log.matches("Sent FindCoordinatorRequest").count() > 1,
        "{log}"
    );

    // Requests time out in librdkafka while the broker is frozen, and are answered after that.
    let log = check(
        &kafka,
        &format!("{wait} --timeout 3s --wait 25s"),
        5,
        || {
            std::thread::sleep(Duration::from_secs(10));
            kafka.freeze(0);
            std::thread::sleep(Duration::from_secs(7));
            kafka.thaw(0);
        },
    );
    assert!(
        log.contains("Timed out") && log.contains("in flight"),
        "{log}"
    );
}

/// Runs one command line under valgrind, and returns its stderr.
fn check(kafka: &Kafka, line: &str, exit: i32, meanwhile: impl FnOnce() + Send) -> String {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args([
            "--quiet",
            "--leak-check=full",
            "--show-leak-kinds=definite",
            "--errors-for-leak-kinds=definite",
        ])
        // Valgrind would run it after ending the other threads, and wait for a lock that one held.
        .arg("--run-libc-freeres=no")
        .arg(concat!(
            "--suppressions=",
            env!("CARGO_MANIFEST_DIR"),
            "/examples/memcheck.supp"
        ))
        .arg(format!("--error-exitcode={VALGRIND_FOUND_ERRORS}"))
        .arg(std::env::args().nth(1).expect("the kcg binary"))
        .args(line.split(' '))
        .env("KCG_BOOTSTRAP_SERVER", kafka.bootstrap())
        .env("KCG_STATE_DIR", kafka.scratch_directory())
        .env_remove("KCG_PROFILE")
        .stdout(Stdio::null());
    let output = std::thread::scope(|threads| {
        threads.spawn(meanwhile);
        valgrind.output().unwrap()
    });
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(exit), "kcg {line}\n{stderr}");
    println!("clean: kcg {line}");
    stderr
}
