//! The shared cluster, and running kcg against it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use lab::{Kafka, Listener, Release, Spec};
use serde_json::Value;
use tempfile::TempDir;

/// The name of the shared cluster's listener that is behind a slow network.
pub const DISTANT: &str = "DISTANT";
pub const ROUND_TRIP: Duration = Duration::from_millis(100);
/// The name of its listener behind a network so slow that a test can act between two of kcg's steps.
pub const GLACIAL: &str = "GLACIAL";

static SHARED: LazyLock<Kafka> = LazyLock::new(|| {
    let listeners = vec![
        Listener::delayed(DISTANT, ROUND_TRIP),
        Listener::delayed(GLACIAL, Duration::from_millis(1200)),
        Listener::PRODUCTION,
    ];
    let kafka = Kafka::start(Spec {
        listeners,
        ..Spec::default()
    });
    kafka.add_production_user(&["case"]);
    kafka
});

/// One test's names and home directory.
///
/// Tests write `@orders` for a name that is theirs alone: each `@` in a command line becomes the
/// case's prefix, and the prefix in the output becomes `@` again.
pub struct Case<'a> {
    pub kafka: &'a Kafka,
    prefix: String,
    home: TempDir,
}

impl<'a> Case<'a> {
    pub fn shared() -> Case<'static> {
        Case::on(&SHARED)
    }

    /// For features that only Kafka 4 has. When the suite runs on Kafka 3, these tests get a cluster of their own.
    pub fn with_kip_848() -> Case<'static> {
        static NEWEST: LazyLock<Kafka> = LazyLock::new(|| {
            let kafka = Kafka::start(Spec {
                release: Release::newest(),
                listeners: vec![Listener::PRODUCTION],
                ..Spec::default()
            });
            kafka.add_production_user(&["case"]);
            kafka
        });
        Case::on(if SHARED.release().is_3x() {
            &NEWEST
        } else {
            &SHARED
        })
    }

    pub fn on(kafka: &'a Kafka) -> Self {
        static CASES: AtomicUsize = AtomicUsize::new(100);
        let prefix = format!("case{}-", CASES.fetch_add(1, Ordering::Relaxed));
        Self {
            kafka,
            prefix,
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn name(&self, name: &str) -> String {
        name.replace('@', &self.prefix)
    }

    /// Topic `@orders` with 100, 1000 and 100 records, and the Empty group `@worker` at 90, 200 and 100.
    pub fn with_orders(self) -> Self {
        self.topic("@orders", &[100, 1000, 100]);
        self.idle_group("@worker", "@orders", &[90, 200, 100]);
        self
    }

    pub fn topic(&self, topic: &str, records: &[usize]) {
        self.kafka.topic(&self.name(topic), records);
    }

    pub fn idle_group(&self, group: &str, topic: &str, offsets: &[i64]) {
        self.kafka
            .idle_group(&self.name(group), &self.name(topic), offsets);
    }

    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) {
        self.kafka
            .commit(&self.name(group), &self.name(topic), offsets);
    }

    /// The committed offsets, read by the lab's own client and not by kcg.
    pub fn offsets(&self, group: &str, topic: &str) -> Vec<i64> {
        self.kafka.offsets(&self.name(group), &self.name(topic))
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.kafka.has_group(&self.name(group))
    }

    /// It is also the working directory of each run.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn journal(&self) -> PathBuf {
        self.home().join(".local/state/kcg/journal")
    }

    pub fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.home().join(file);
        std::fs::write(&path, self.name(text)).unwrap();
        path
    }

    /// Gives any program this case's environment, and the words of `line` as a shell would split them.
    pub fn prepare(&self, mut program: Command, line: &str) -> Command {
        program
            .args(shlex::split(&self.name(line)).unwrap())
            .current_dir(self.home())
            .stdin(Stdio::null());
        isolate(&mut program, self.home()).env("KCG_BOOTSTRAP_SERVER", self.kafka.bootstrap());
        program
    }

    pub fn command(&self, line: &str) -> Command {
        self.prepare(Command::new(env!("CARGO_BIN_EXE_kcg")), line)
    }

    pub fn run(&self, line: &str) -> Run {
        self.finish(&mut self.command(line))
    }

    /// That user has Describe and Read on the names that begin with `@`, and nothing else.
    pub fn run_as_production_user(&self, line: &str) -> Run {
        let properties = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&properties, self.kafka.production_properties()).unwrap();
        let mut kcg = self.command(line);
        kcg.env_remove("KCG_BOOTSTRAP_SERVER");
        self.finish(kcg.arg("--command-config").arg(properties.path()))
    }

    /// Runs a bash script that has kcg on its path.
    pub fn shell(&self, script: &str) -> Run {
        let mut bash = self.prepare(Command::new("bash"), "-o pipefail -c");
        self.finish(bash.arg(self.name(script)))
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let started = Instant::now();
        self.collect(command.output().unwrap(), started)
    }

    /// Starts kcg, does something meanwhile, and waits for the end.
    pub fn run_during(&self, line: &str, meanwhile: impl FnOnce(u32)) -> Run {
        let started = Instant::now();
        let kcg = self
            .command(line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let process = kcg.id();
        let ended = std::thread::spawn(|| kcg.wait_with_output().unwrap());
        meanwhile(process);
        self.collect(ended.join().unwrap(), started)
    }

    pub fn collect(&self, output: Output, started: Instant) -> Run {
        let run = Run::of(output, started);
        let lines = run.stderr.split_inclusive('\n');
        let stderr: String = lines.filter(|line| !is_wait_notice(line)).collect();
        Run {
            stdout: run.stdout.replace(&self.prefix, "@"),
            stderr: stderr.replace(&self.prefix, "@"),
            ..run
        }
    }
}

/// A slow listener, or another test, can delay the shared broker for long enough that kcg mentions it.
pub fn is_wait_notice(line: &str) -> bool {
    line.trim_end().ends_with(": no answer yet.")
}

/// Returns the time as a record's timestamp.
pub fn minutes_ago(minutes: i64) -> Option<i64> {
    Some(Timestamp::now().as_millisecond() - minutes * 60_000)
}

/// Keeps the user's own settings, journal and cloud account out of a run.
pub fn isolate<'c>(program: &'c mut Command, home: &Path) -> &'c mut Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_kcg")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    program
        .env_clear()
        .env("PATH", path)
        .env("HOME", home)
        .env("TZ", "UTC")
        .env("AWS_EC2_METADATA_DISABLED", "true")
}

#[derive(Debug)]
pub struct Run {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl Run {
    pub fn of(output: Output, started: Instant) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
            took: started.elapsed(),
        }
    }

    #[track_caller]
    fn expect(self, holds: bool, what: &str) -> Self {
        assert!(
            holds,
            "expected {what}\nexit {:?} after {:?}\n--- stdout\n{}--- stderr\n{}",
            self.code, self.took, self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == Some(code);
        self.expect(holds, &format!("exit {code}"))
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.stdout.contains(text);
        self.expect(holds, &format!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.expect(holds, &format!("{text:?} on stderr"))
    }

    /// Expects nothing on stdout, and one `Error:` line that holds `text`.
    #[track_caller]
    pub fn fails_with(self, code: i32, text: &str) -> Self {
        let holds = self.stdout.is_empty()
            && self.stderr.starts_with("Error: ")
            && self.stderr.lines().count() == 1;
        self.expect(holds, "one error line and no data")
            .exits(code)
            .says(text)
    }

    /// Checks a promise that kcg does not wait. Give a limit far above the usual time: speed is measured
    /// by the benchmark.
    #[track_caller]
    pub fn within(self, seconds: u64) -> Self {
        let holds = self.took < Duration::from_secs(seconds);
        self.expect(holds, &format!("an end within {seconds} s"))
    }

    /// The lines of stdout that are not blank, with single spaces between their words.
    pub fn rows(&self) -> Vec<String> {
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        self.stdout
            .lines()
            .map(squeeze)
            .filter(|row| !row.is_empty())
            .collect()
    }

    /// The cells under a header of a table whose cells up to there hold no spaces.
    #[track_caller]
    pub fn column(&self, header: &str) -> Vec<String> {
        let rows = self.rows();
        let index = rows
            .first()
            .and_then(|titles| titles.split(' ').position(|title| title == header));
        let index = index.unwrap_or_else(|| panic!("no column {header} in {self:#?}"));
        rows[1..]
            .iter()
            .map(|row| row.split(' ').nth(index).unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}
