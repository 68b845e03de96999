//! `diagnose`: findings as paragraphs, or one row each.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::json::{self, Seconds};
use super::lag::SummaryJson;
use super::notes::{self, Note};
use super::prose::Prose;
use super::table::{Table, Tone, push};
use super::text::{command_line, shortened};
use super::ui::Report;
use crate::model::cluster::error::KafkaError;
use crate::model::cluster::names::{GroupId, Topic, TopicPartition, counted, first_few};
use crate::model::diagnosis::{Diagnosis, Finding, Observation, Severity};
use crate::model::record::peek::KeyCounts;
use crate::model::time::show_age;

const TOP_KEYS: usize = 5;

pub struct DiagnosisReport<'a> {
    pub observation: &'a Observation,
    pub diagnoses: &'a [Diagnosis<'a>],
    /// The keys of the hot partitions, if `--keys` was given.
    pub keys: &'a BTreeMap<&'a TopicPartition, Result<KeyCounts, KafkaError>>,
    /// The flags that take a suggested command to the same cluster.
    pub connection: Vec<String>,
}

#[derive(Serialize)]
struct ShownFinding<'a> {
    code: &'static str,
    severity: Severity,
    evidence: String,
    advice: &'a str,
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<Vec<KeyJson<'a>>>,
}

#[derive(Serialize)]
struct KeyJson<'a> {
    key: Option<Cow<'a, str>>,
    records: usize,
    share: f64,
}

impl DiagnosisReport<'_> {
    fn shown<'a>(&'a self, diagnosis: &'a Diagnosis) -> impl Iterator<Item = ShownFinding<'a>> {
        let findings = diagnosis.findings.iter();
        findings.map(|finding| self.show(&diagnosis.lag.group.id, finding))
    }

    fn show<'a>(&'a self, group: &GroupId, finding: &'a Finding) -> ShownFinding<'a> {
        let mut shown = ShownFinding {
            code: finding.code.name(),
            severity: finding.severity,
            evidence: finding.evidence.clone(),
            advice: &finding.advice,
            command: self.command(group, &finding.command),
            keys: None,
        };
        if let Some(tp) = &finding.partition
            && let Some(sample) = self.keys.get(tp)
        {
            // The finding suggests --keys, which has been done, so the next step is to peek.
            shown.command = self.command(group, &["peek".into(), "--topic".into(), tp.to_string()]);
            match sample {
                Ok(counts) => {
                    shown.evidence += &format!(" {}", key_sentence(counts));
                    shown.keys = Some(top_keys(counts));
                }
                Err(error) => shown.evidence += &format!(" Its keys cannot be read ({error})."),
            }
        }
        shown
    }

    fn command(&self, group: &GroupId, words: &[String]) -> Option<String> {
        let (subcommand, flags) = words.split_first()?;
        let group = if group.as_str().starts_with('-') {
            format!("--group={group}")
        } else {
            group.to_string()
        };
        let mut line = vec!["kcg".into()];
        line.extend_from_slice(&self.connection);
        line.extend([subcommand.clone(), group]);
        line.extend_from_slice(flags);
        Some(command_line(line))
    }
}

fn top_keys(counts: &KeyCounts) -> Vec<KeyJson<'_>> {
    let top = counts
        .ranked()
        .into_iter()
        .take(TOP_KEYS)
        .map(|count| KeyJson {
            key: count.key.map(String::from_utf8_lossy),
            records: count.records,
            share: count.records as f64 / counts.records() as f64,
        });
    top.collect()
}

fn key_sentence(counts: &KeyCounts) -> String {
    let each = top_keys(counts)
        .into_iter()
        .map(|KeyJson { key, share, .. }| {
            let key = key.map_or("no key".into(), |key| format!("'{}'", shortened(&key, 60)));
            format!("{key} {:.1}%", share * 100.0)
        });
    match counts.records() {
        0 => "It has no recent record to take keys from.".into(),
        records => format!(
            "Top keys of its newest {}: {}.",
            counted(records, "record"),
            first_few(each)
        ),
    }
}

fn headline(Diagnosis { lag, window, .. }: &Diagnosis) -> String {
    let members = lag
        .group
        .member_count()
        .map_or("unknown members".into(), |count| counted(count, "member"));
    let total = match lag.total().lag {
        None => "unknown".into(),
        Some(total) if lag.is_complete() => total.to_string(),
        Some(total) => format!("at least {total}"),
    };
    format!(
        "{}: {}, {members}, lag {total}, sampled for {}",
        lag.group.id,
        lag.group.state,
        show_age(*window)
    )
}

impl Report for DiagnosisReport<'_> {
    fn prose(&self) -> Option<Prose> {
        let mut prose = Prose::default();
        for diagnosis in self.diagnoses {
            prose.heading(headline(diagnosis), Tone::Plain);
            if diagnosis.findings.is_empty() {
                prose.heading("No findings.".into(), Tone::Good);
            }
            for finding in self.shown(diagnosis) {
                let tone = match finding.severity {
                    Severity::Info => Tone::Plain,
                    Severity::Warning => Tone::Warning,
                    Severity::Critical => Tone::Bad,
                };
                prose.heading(
                    format!("[{}] {}", finding.severity.name(), finding.code),
                    tone,
                );
                prose.paragraph("Seen:", finding.evidence);
                prose.paragraph("Next:", finding.advice.into());
                if let Some(command) = finding.command {
                    prose.verbatim("Run:", command);
                }
            }
        }
        Some(prose)
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["GROUP", "SEVERITY", "CODE", "EVIDENCE", "ADVICE", "COMMAND"]);
        for diagnosis in self.diagnoses {
            for finding in self.shown(diagnosis) {
                push!(table; &diagnosis.lag.group.id, finding.severity.name(), finding.code);
                push!(table; finding.evidence, finding.advice, finding.command);
            }
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct GroupJson<'a> {
            #[serde(flatten)]
            summary: SummaryJson<'a>,
            window_seconds: Seconds,
            history_error: Option<String>,
            findings: Vec<ShownFinding<'a>>,
        }
        let groups = self.diagnoses.iter().map(|diagnosis| GroupJson {
            summary: SummaryJson::of(&diagnosis.lag),
            window_seconds: Seconds(diagnosis.window),
            history_error: diagnosis.history_error.map(|error| error.to_string()),
            findings: self.shown(diagnosis).collect(),
        });
        let snapshot = self.observation.latest();
        json::groups(groups, &snapshot.failures, &snapshot.gaps)
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        if let Some(error) = self
            .diagnoses
            .iter()
            .find_map(|diagnosis| diagnosis.history_error)
        {
            notes.push(Note::Warning(format!(
                "cannot read {} ({error}), so rebalances and stalls that began before the window are not seen",
                Topic::OFFSETS
            )));
        }
        let mut incomplete = Vec::new();
        for (group, history) in &self.observation.histories {
            if history.as_ref().is_ok_and(|history| !history.is_whole()) {
                incomplete.push(format!("'{group}'"));
            }
        }
        if !incomplete.is_empty() {
            notes.push(Note::Warning(format!(
                "part of the history of {} is missing; `kcg timeline` says why",
                first_few(incomplete)
            )));
        }
        let mut by_error = BTreeMap::<_, Vec<_>>::new();
        for (tp, error) in &self.observation.unreadable {
            by_error.entry(error).or_default().push(tp);
        }
        for (error, partitions) in by_error {
            notes.push(Note::Warning(format!(
                "cannot look into {} ({error}), so findings that rest on records may be missing",
                first_few(partitions)
            )));
        }
        let snapshot = self.observation.latest();
        notes.extend(notes::of_failures(&snapshot.failures, &snapshot.gaps));
        notes
    }
}
