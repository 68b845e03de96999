//! `evict`: one row for each member that is to be removed.

use serde::Serialize;

use super::notes::Note;
use super::table::{Cell, Table, Tone, push};
use super::text::command_line;
use super::ui::Report;
use crate::model::cluster::names::{Cluster, GroupId, TopicPartition, counted, first_few};
use crate::model::exit::{Exit, ExitError};
use crate::model::group::eviction::{Eviction, EvictionError, EvictionOutcome, EvictionReport};
use crate::model::group::{Group, Member};
use crate::model::time::show_duration;

/// Returns the command that would remove the group's stopped static members, if it has any static
/// ones. Members that are not known to have left must be named, and only the user knows which.
pub fn suggestion(group: &GroupId, members: &[Member]) -> Option<String> {
    let evictable: Vec<_> = members
        .iter()
        .filter(|member| member.can_be_evicted())
        .collect();
    let mut words = vec!["kcg".to_owned(), "evict".into()];
    if group.as_str().starts_with('-') {
        words.push(format!("--group={group}"));
    } else {
        words.push(group.to_string());
    }
    match evictable[..] {
        [] => return None,
        _ if members.iter().any(Member::has_left) => {}
        [only] => words.extend(["--member".into(), only.instance_id.clone()?]),
        _ => words.extend(["--member".into(), "INSTANCE-ID".into()]),
    }
    Some(command_line(words))
}

pub fn error(group: &Group, error: &EvictionError) -> ExitError {
    let id = &group.id;
    let mut instance_ids: Vec<_> = group
        .members
        .iter()
        .flat_map(|member| &member.instance_id)
        .collect();
    instance_ids.sort();
    match error {
        EvictionError::NotForType(group_type) => Exit::Failed
            .because(format!("Kafka cannot remove members from '{id}', which is a {group_type} group"))
            .with_hint("a stopped one goes when its session times out"),
        EvictionError::NoSuchMember(instance_id) => {
            let hint = if instance_ids.is_empty() {
                "it has none".into()
            } else {
                format!("it has {}", first_few(instance_ids))
            };
            Exit::NotFound
                .because(format!("group '{id}' has no static member '{instance_id}'"))
                .with_hint(hint)
        }
        EvictionError::NoneHasLeft => Exit::GroupActive
            .because(format!("no static member of group '{id}' is known to have left, so none was removed"))
            .with_hint(format!(
                "name each one that you have stopped with --member (it has {})",
                first_few(instance_ids)
            )),
        EvictionError::Unwatchable(topic, error) => Exit::Failed.because(format!(
            "nobody was removed, because the commits of group '{id}' on topic '{topic}' cannot be watched: {error}"
        )),
    }
}

fn explanation(outcome: &EvictionOutcome) -> Option<String> {
    Some(match outcome {
        EvictionOutcome::Planned | EvictionOutcome::Done => return None,
        EvictionOutcome::Committing(partitions) => {
            format!("it is running: commits moved on {}", first_few(partitions))
        }
        EvictionOutcome::Replaced => "it is running: a new consumer has taken its place".into(),
        EvictionOutcome::Rejoined => "it is running: it was removed, and joined again".into(),
        EvictionOutcome::Failed(error) => error.to_string(),
        EvictionOutcome::Unknown(error) => format!("outcome unknown: {error}"),
    })
}

impl Report for EvictionReport {
    fn table(&self) -> Table {
        let mut table = Table::new(&[
            "GROUP",
            "GROUP-INSTANCE-ID",
            "CONSUMER-ID",
            "HOST",
            "CLIENT-ID",
            "#PARTITIONS",
            "RESULT",
        ]);
        for Eviction { member, outcome } in &self.evictions {
            let tone = match outcome {
                EvictionOutcome::Planned => Tone::Plain,
                EvictionOutcome::Done => Tone::Good,
                _ => Tone::Bad,
            };
            push!(table; &self.group, member.instance_id.as_ref(), &member.id, &member.host, &member.client_id);
            push!(table; member.assignment.len(), Cell::from(outcome.name()).toned(tone));
        }
        table
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct ReportJson<'a> {
            cluster: &'a Cluster,
            group: &'a GroupId,
            executed: bool,
            members: Vec<MemberJson<'a>>,
            other_member_count: usize,
        }
        #[derive(Serialize)]
        struct MemberJson<'a> {
            group_instance_id: &'a Option<String>,
            consumer_id: &'a str,
            host: &'a str,
            client_id: &'a str,
            assignment: &'a [TopicPartition],
            has_left: bool,
            result: &'static str,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<String>,
        }
        let members = self
            .evictions
            .iter()
            .map(|Eviction { member, outcome }| MemberJson {
                group_instance_id: &member.instance_id,
                consumer_id: &member.id,
                host: &member.host,
                client_id: &member.client_id,
                assignment: &member.assignment,
                has_left: member.has_left(),
                result: outcome.name(),
                error: explanation(outcome),
            });
        ReportJson {
            cluster: &self.cluster,
            group: &self.group,
            executed: self.executed,
            members: members.collect(),
            other_member_count: self.others.len(),
        }
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for Eviction { member, outcome } in &self.evictions {
            if let Some(explanation) = explanation(outcome) {
                let instance_id = member.instance_id.as_deref().unwrap_or_default();
                notes.push(Note::Error(format!(
                    "static member '{instance_id}': {explanation}"
                )));
            }
        }
        notes.extend(ending(self).into_iter().map(Note::Info));
        notes
    }
}

fn ending(report: &EvictionReport) -> Vec<String> {
    let mut sentences = Vec::new();
    let count = |wanted: EvictionOutcome| {
        let evictions = report.evictions.iter();
        evictions.filter(|each| each.outcome == wanted).count()
    };
    if report.evictions.is_empty() {
        sentences.push(format!(
            "Group '{}' has no static members, so there is nobody to evict.",
            report.group
        ));
    } else if report.executed {
        match count(EvictionOutcome::Done) {
            0 => {}
            done => sentences.push(format!(
                "Removed and verified: {}.",
                counted(done, "member")
            )),
        }
    } else if report.has_running_member() {
        sentences.push("Nobody was removed.".into());
    } else {
        if let Some(settle) = report.watched {
            sentences.push(format!(
                "No commit moved in {}, but a busy or caught-up member can stay silent for longer. \
                 Evicting a running one causes a rebalance, and a replay of what it has not committed.",
                show_duration(settle)
            ));
        }
        sentences.push(format!(
            "Dry run on {}. Planned: {} removed. Nothing was changed; add --execute to do it.",
            report.cluster,
            counted(count(EvictionOutcome::Planned), "member")
        ));
    }
    if !report.others.is_empty() {
        sentences.push(format!(
            "The group stays active with {}: {}.",
            counted(report.others.len(), "other member"),
            first_few(&report.others)
        ));
    }
    sentences
}
