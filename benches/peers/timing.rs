//! Runs commands in turn and reports medians.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lab::{Kafka, Release};

use crate::tls::Identity;

pub struct Contender {
    name: &'static str,
    command: Command,
    runs: usize,
}

pub struct Tools<'a> {
    pub kafka: &'a Kafka,
    pub address: &'a str,
    tls: Option<&'a Identity>,
}

impl<'a> Tools<'a> {
    pub fn new(kafka: &'a Kafka, address: &'a str, tls: Option<&'a Identity>) -> Self {
        Self {
            kafka,
            address,
            tls,
        }
    }

    fn command_config(&self) -> Option<String> {
        self.tls
            .map(|tls| format!("--command-config={}", tls.client_properties()))
    }

    pub fn kcg(&self, line: &str, runs: usize) -> Contender {
        let mut command = Command::new(std::env::var("KCG").expect("scripts/bench sets KCG"));
        command
            .args(["-b", self.address])
            .args(self.command_config())
            .args(line.split_whitespace());
        command
            .env("KCG_STATE_DIR", self.kafka.scratch_directory())
            .env_remove("KCG_PROFILE");
        Contender {
            name: "kcg",
            command,
            runs,
        }
    }

    pub fn java(&self, line: &str, runs: usize) -> Contender {
        let mut command = Release::newest().consumer_groups_tool(&[]);
        command
            .args(["--bootstrap-server", self.address])
            .args(self.command_config())
            .args(line.split_whitespace());
        Contender {
            name: "Java",
            command,
            runs,
        }
    }

    pub fn kadm(&self, group: Option<&str>, runs: usize) -> Contender {
        let mut command =
            Command::new(std::env::var("KADM_LAG").expect("scripts/bench sets KADM_LAG"));
        command
            .args(self.tls.map(|tls| format!("-ca={}", tls.certificate())))
            .arg(self.address)
            .args(group);
        Contender {
            name: "kadm",
            command,
            runs,
        }
    }
}

impl Contender {
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    /// Each row's group, topic, partition, commit, log end and lag.
    pub fn lag_rows(&mut self) -> BTreeSet<String> {
        let output = self.command.output().unwrap();
        assert!(
            output.status.success(),
            "{} failed: {}",
            self.name,
            String::from_utf8_lossy(&output.stderr)
        );
        let fields = |line: &str| {
            line.split_whitespace()
                .take(6)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let rows = String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(fields)
            .collect::<BTreeSet<_>>();
        rows.into_iter()
            .filter(|row| !row.is_empty() && !row.starts_with("GROUP "))
            .collect()
    }

    /// From the start of the process to its end, with its output read through a pipe.
    pub fn time(&mut self) -> Duration {
        let started = Instant::now();
        let output = self.command.output().unwrap();
        let took = started.elapsed();
        assert!(
            output.status.success(),
            "{:?} failed: {}",
            self.command,
            String::from_utf8_lossy(&output.stderr)
        );
        took
    }

    /// A child of this process would inherit its peak, so GNU time stands between.
    pub fn peak_megabytes(&self) -> f64 {
        let mut time = Command::new("time");
        time.args(["-f", "%M"])
            .arg(self.command.get_program())
            .args(self.command.get_args())
            .envs(
                self.command
                    .get_envs()
                    .filter_map(|(key, value)| Some((key, value?))),
            );
        let report =
            String::from_utf8(time.stdout(Stdio::null()).output().unwrap().stderr).unwrap();
        report.lines().last().unwrap().parse::<f64>().unwrap() / 1000.0
    }
}

/// Prints one table row: each median, and how many times faster the first contender is.
/// `arrange` runs before every run, outside the time.
pub fn race(title: &str, contenders: &mut [Contender], arrange: impl Fn()) {
    let rounds = contenders
        .iter()
        .map(|contender| contender.runs)
        .max()
        .unwrap();
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            // A slow contender's few runs are spread over all the rounds.
            if times.len() * rounds <= round * contender.runs {
                arrange();
                times.push(contender.time());
            }
        }
    }
    let medians: Vec<_> = times.into_iter().map(median_milliseconds).collect();
    let cells = contenders.iter().zip(&medians).enumerate().map(
        |(place, (Contender { name, .. }, median))| match place {
            0 => format!("{name} {median:.1} ms"),
            _ => format!("{name} {median:.1} ms ({:.2}×)", median / medians[0]),
        },
    );
    println!("| {title} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

fn median_milliseconds(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
