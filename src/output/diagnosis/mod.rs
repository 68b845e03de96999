//! `diagnose`: findings as paragraphs, or one row each.

mod capacity;
mod commits;
mod findings;
mod membership;
mod stalls;
mod storage;
mod wording;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;

pub use findings::word;

use super::json::{self, Seconds};
use super::lag::SummaryJson;
use super::notes::{self, Note};
use super::prose::Prose;
use super::table::{Table, Tone, push};
use super::text::{command_line, shortened};
use super::ui::Report;
use crate::model::cluster::error::{KafkaError, Operation};
use crate::model::cluster::names::{GroupId, Topic, TopicPartition, counted, first_few};
use crate::model::diagnosis::{
    Code, Diagnosis, Finding, NOT_FOR_SHARE_GROUPS, Observation, Severity,
};
use crate::model::group::Group;
use crate::model::history::HistoryError;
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
    advice: String,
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
        findings.map(|finding| self.show(diagnosis.lag.group, finding))
    }

    fn show(&self, group: &Group, finding: &Finding) -> ShownFinding<'_> {
        let wording = word(finding, group);
        let mut shown = ShownFinding {
            code: finding.code.name(),
            severity: finding.severity,
            evidence: wording.evidence,
            advice: wording.advice,
            command: self.command(&group.id, &wording.command),
            keys: None,
        };
        if let Some(tp) = finding.hot_partition()
            && let Some(sample) = self.keys.get(tp)
        {
            // The finding suggests --keys, which has been done, so the next step is to peek.
            shown.command = self.command(
                &group.id,
                &["peek".into(), "--topic".into(), tp.to_string()],
            );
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

    pub(super) fn command(&self, group: &GroupId, words: &[String]) -> Option<String> {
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

pub(super) fn tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Plain,
        Severity::Warning => Tone::Warning,
        Severity::Critical => Tone::Bad,
    }
}

fn headline(diagnosis: &Diagnosis) -> String {
    let lag = &diagnosis.lag;
    let members = lag
        .group
        .member_count()
        .map_or("unknown members".into(), |count| counted(count, "member"));
    let mut total = match lag.total().lag {
        None => "unknown".into(),
        Some(total) if lag.is_complete() => total.to_string(),
        Some(total) => format!("at least {total}"),
    };
    if let Some(age) = diagnosis.time_lag
        && age >= Duration::from_secs(1)
    {
        total += &format!(" ({} old)", show_age(age));
    }
    format!(
        "{}: {}, {members}, lag {total}, sampled for {}",
        lag.group.id,
        lag.group.state,
        show_age(diagnosis.window)
    )
}

impl Report for DiagnosisReport<'_> {
    fn prose(&self) -> Option<Prose> {
        let mut prose = Prose::default();
        let mut worst_first: Vec<_> = self.diagnoses.iter().collect();
        worst_first.sort_by_cached_key(|diagnosis| diagnosis.triage_order());
        for diagnosis in worst_first {
            prose.heading(headline(diagnosis), Tone::Plain);
            if diagnosis.findings.is_empty() {
                prose.heading("No findings.".into(), Tone::Good);
            }
            for finding in self.shown(diagnosis) {
                prose.heading(
                    format!("[{}] {}", finding.severity.name(), finding.code),
                    tone(finding.severity),
                );
                prose.paragraph("Seen:", finding.evidence);
                prose.paragraph("Next:", finding.advice);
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
        let observation = self.observation;
        let mut warnings = history_warnings(observation);
        for (error, partitions) in by_error(observation.unreadable.iter().map(|(tp, &e)| (tp, e))) {
            warnings.push(format!(
                "cannot look into {partitions} ({error}), so findings that rest on records may be missing"
            ));
        }
        let retention = observation.retention.iter();
        let unknown = retention.filter_map(|(topic, retention)| Some((topic, retention.err()?)));
        for (error, topics) in by_error(unknown) {
            warnings.push(format!(
                "cannot read the retention settings of {topics} ({error}), so retention-risk is not judged there"
            ));
        }
        let sizes = observation.log_sizes.iter();
        let unknown = sizes.filter_map(|(tp, size)| Some((&tp.topic, size.err()?)));
        for (error, topics) in by_error(unknown) {
            warnings.push(format!(
                "cannot read the log sizes of {topics} ({error}), so retention.bytes is not judged there"
            ));
        }
        warnings.extend(holder_warnings(observation));

        let mut notes: Vec<_> = warnings.into_iter().map(Note::Warning).collect();
        let snapshot = observation.latest();
        if snapshot.groups.iter().any(Group::is_share) {
            notes.push(Note::Info(format!(
                "These rules do not apply to share groups: {}.",
                NOT_FOR_SHARE_GROUPS.map(Code::name).join(", ")
            )));
        }
        notes.extend(notes::of_failures(&snapshot.failures, &snapshot.gaps));
        notes
    }
}

/// Lists the first few things that each error concerns, so that one cause makes one note.
fn by_error<T: Display + Ord>(
    failed: impl Iterator<Item = (T, KafkaError)>,
) -> impl Iterator<Item = (KafkaError, String)> {
    let mut by_error = BTreeMap::<_, BTreeSet<_>>::new();
    for (item, error) in failed {
        by_error.entry(error).or_default().insert(item);
    }
    let lists = by_error.into_iter();
    lists.map(|(error, items)| (error, first_few(items)))
}

fn history_warnings(observation: &Observation) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut incomplete = Vec::new();
    for (group, history) in &observation.histories {
        match history {
            Err(error) if warnings.is_empty() => warnings.push(format!(
                "cannot read {} ({}), so rebalances, skipped records and jobs' runs from before the \
                 window are not seen",
                Topic::OFFSETS,
                needed_for_history(*error)
            )),
            Ok(history) if !history.is_whole() => incomplete.push(format!("'{group}'")),
            Ok(_) | Err(_) => {}
        }
    }
    if !incomplete.is_empty() {
        warnings.push(format!(
            "part of the history of {} is missing; `kcg timeline` says why",
            first_few(incomplete)
        ));
    }
    warnings
}

/// A user who may not even describe the topic needs Read, which includes Describe.
fn needed_for_history(error: HistoryError) -> HistoryError {
    match error {
        HistoryError::Kafka(KafkaError::TopicDenied(_)) => {
            KafkaError::TopicDenied(Operation::Read).into()
        }
        other => other,
    }
}

fn holder_warnings(observation: &Observation) -> Vec<String> {
    let transactions = &observation.transactions;
    let mut warnings = Vec::new();
    let partitions = transactions.by_partition.iter();
    let undescribed = partitions.filter_map(|(tp, open)| Some((tp, *open.as_ref().err()?)));
    for (error, partitions) in by_error(undescribed) {
        warnings.push(format!(
            "cannot tell which producer holds the transaction on {partitions} ({error})"
        ));
    }
    let ids = transactions.ids.iter();
    let unlisted = ids.filter_map(|(producer, id)| Some((producer, *id.as_ref().err()?)));
    for (error, producers) in by_error(unlisted) {
        warnings.push(format!(
            "cannot read the transactional id of producer {producers} ({error})"
        ));
    }
    let unnamed = transactions.ids.iter().filter(|(_, id)| **id == Ok(None));
    let producers = first_few(unnamed.map(|(producer, _)| producer));
    if !producers.is_empty() {
        warnings.push(format!(
            "no coordinator names the transactional id of producer {producers} (missing ACL: Describe \
             on the transactional id, unless the transaction is hanging)"
        ));
    }
    warnings
}
