//! The words for one finding, and the phrases that several findings share.

use crate::model::cluster::names::{TopicPartition, counted};
use crate::model::group::{Group, Member};

pub struct Wording {
    /// The gist for a line of the triage, which drops clauses from its end to fit.
    pub summary: String,
    pub evidence: String,
    pub advice: String,
    /// A kcg subcommand and its flags, to be run on the same group.
    pub command: Vec<String>,
}

impl Wording {
    pub(super) fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            evidence: String::new(),
            advice: String::new(),
            command: Vec::new(),
        }
    }

    /// Adds sentences to the evidence.
    pub(super) fn seen(mut self, sentences: impl AsRef<str>) -> Self {
        append(&mut self.evidence, sentences.as_ref());
        self
    }

    /// Adds sentences to the advice.
    pub(super) fn next(mut self, sentences: impl AsRef<str>) -> Self {
        append(&mut self.advice, sentences.as_ref());
        self
    }

    pub(super) fn run(mut self, command: &[&str]) -> Self {
        self.command = command.iter().map(|&word| word.into()).collect();
        self
    }
}

fn append(text: &mut String, sentences: &str) {
    if !text.is_empty() {
        text.push(' ');
    }
    text.push_str(sentences);
}

/// Names one partition, and counts several.
pub fn briefly<'a>(partitions: impl IntoIterator<Item = &'a TopicPartition>) -> String {
    let partitions: Vec<_> = partitions.into_iter().collect();
    match partitions[..] {
        [only] => only.to_string(),
        _ => counted(partitions.len(), "partition"),
    }
}

/// Names a member by its client and host, and adds its long id only if those do not single it out.
pub fn name_of(member: &Member, group: &Group) -> String {
    let Member {
        client_id, host, ..
    } = member;
    if let Some(instance_id) = &member.instance_id {
        return format!("static member {instance_id} on {host}");
    }
    let is_alike = |other: &&Member| other.client_id == *client_id && other.host == *host;
    if group.members.iter().filter(is_alike).count() > 1 {
        return member.to_string();
    }
    format!("client {client_id} on {host}")
}
