//! kcg with one settings file. Every run is checked for leaked secrets.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{content, files, kafka};
use crate::support::{Run, isolate};

pub struct Client {
    /// The user's home, which holds the settings file.
    pub home: TempDir,
    connection: Vec<String>,
    environment: Vec<[String; 2]>,
}

impl Client {
    /// A client without any flags.
    pub fn bare() -> Self {
        Self {
            home: TempDir::new().unwrap(),
            connection: Vec::new(),
            environment: Vec::new(),
        }
    }

    pub fn of(listener: &str, settings: impl AsRef<[u8]>) -> Self {
        Self::at(kafka().address(listener), settings)
    }

    /// A client of a closed port, for settings that must fail before any connection is made.
    pub fn offline(settings: impl AsRef<[u8]>) -> Self {
        Self::at(&format!("127.0.0.1:{}", lab::free_port()), settings)
    }

    pub fn at(address: &str, settings: impl AsRef<[u8]>) -> Self {
        let client = Self::bare();
        let file = client.write("client.properties", settings);
        client.flags(&["--bootstrap-server", address, "--command-config", &file])
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.connection
            .extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push([name.into(), value.into()]);
        self
    }

    /// Writes a file under the home directory, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Run {
        let mut kcg = Command::new(env!("CARGO_BIN_EXE_kcg"));
        isolate(&mut kcg, self.home.path())
            .envs(self.environment.iter().map(|[name, value]| (name, value)));
        kcg.current_dir(&files().directory)
            .args(&self.connection)
            .args(arguments);
        let started = Instant::now();
        let run = Run::of(kcg.output().unwrap(), started);
        // Every password in these tests contains "hunter2", and every JWT starts with "eyJ".
        let key = content("alice.key");
        for secret in [
            "hunter2",
            "PRIVATE KEY",
            key.lines().nth(15).unwrap(),
            "eyJ",
        ] {
            assert!(
                !run.stdout.contains(secret) && !run.stderr.contains(secret),
                "leaked: {run:#?}"
            );
        }
        run
    }

    #[track_caller]
    fn sees(&self, row: [&str; 6]) -> &Self {
        let run = self.run(&["describe", row[0]]).exits(0);
        assert!(has_row(&run.stdout, &row), "{run:#?}");
        self
    }

    /// Describes a group that anyone may see.
    #[track_caller]
    pub fn connects(&self) -> &Self {
        self.sees(["open", "orders", "0", "4", "10", "6"])
    }

    /// Describes a group that only the super users may see.
    #[track_caller]
    pub fn logs_in(&self) -> &Self {
        self.sees(VAULT_ROW)
    }

    /// The Java tool logs in with the same flags and file.
    #[track_caller]
    pub fn as_java_does(&self) {
        let mut java = lab::Release::newest().consumer_groups_tool(&["-XX:TieredStopAtLevel=1"]);
        java.current_dir(&files().directory)
            .args(&self.connection)
            .args(["--describe", "--group", "vault"]);
        java.envs(self.environment.iter().map(|[name, value]| (name, value)));
        // Apache's launcher script would hand KAFKA_OPTS to the JVM.
        let options = self
            .environment
            .iter()
            .rfind(|[name, _]| name == "KAFKA_OPTS");
        let options = options.map_or("", |[_, value]| value);
        let output = java
            .env(
                "JDK_JAVA_OPTIONS",
                format!("-XX:TieredStopAtLevel=1 {options}"),
            )
            .output()
            .unwrap();
        assert!(
            has_row(&String::from_utf8_lossy(&output.stdout), &VAULT_ROW),
            "{output:#?}"
        );
    }

    /// Fails within two seconds, with one line that holds each of `phrases`.
    #[track_caller]
    pub fn fails_with(&self, phrases: &[&str]) {
        self.exits_with(1, phrases);
    }

    #[track_caller]
    pub fn exits_with(&self, code: i32, phrases: &[&str]) {
        // Other tests' JVMs can starve one run of the processor, but hardly three.
        let mut runs = (0..3).map(|_| self.run(&["describe", "open"]));
        let mut run = runs
            .find(|run| run.took < Duration::from_secs(2))
            .expect("a failure within two seconds");
        for phrase in phrases {
            run = run.fails_with(code, phrase);
        }
    }
}

const VAULT_ROW: [&str; 6] = ["vault", "orders", "0", "3", "10", "7"];

/// Whether a line of `table` starts with these cells.
pub fn has_row(table: &str, cells: &[&str]) -> bool {
    table.lines().any(|line| {
        line.split_whitespace()
            .take(cells.len())
            .eq(cells.iter().copied())
    })
}
