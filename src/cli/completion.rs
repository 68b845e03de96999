//! Shell completion. Each shell's script hands the line so far to `kcg __complete`, which answers
//! from the clap definitions and from the cluster.

use std::ffi::OsString;
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use clap::{FromArgMatches, ValueEnum};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use super::java;
use crate::admin::{Admin, Depth, Journal, Query};
use crate::commands::CliStyle;
use crate::config::{self, ConnectionFlags};
use crate::model::group::selection::{Selection, TopicFilter};
use crate::model::progress::Silent;
use crate::output::printable;

pub const REQUEST: &str = "__complete";
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);

/// Print the completion script for a shell
///
/// It completes commands and flags, and the names of groups, topics, profiles and journal entries.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kcg completions bash > kcg.bash
  kcg completions zsh > _kcg
  kcg completions fish > kcg.fish")]
pub struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    /// clap's own scripts would split `host:port` in bash, and leave a group named `$(…)` unquoted.
    pub fn script(&self) -> &'static str {
        match self.shell {
            Shell::Bash => include_str!("../../completions/kcg.bash"),
            Shell::Zsh => include_str!("../../completions/_kcg"),
            Shell::Fish => include_str!("../../completions/kcg.fish"),
        }
    }
}

/// Returns a line for each way to finish the last word: the whole word, a tab and any description.
pub fn candidates(line: &str) -> String {
    let words = split(line);
    let last = words.len() - 1;
    let finished = &words[..last];
    let definition = match super::style_of(finished) {
        CliStyle::Native => super::definition(),
        CliStyle::Java => java::definition(),
    };
    let lenient = definition.clone().ignore_errors(true);
    let connection = lenient
        .try_get_matches_from(finished)
        .and_then(|matches| ConnectionFlags::from_arg_matches(&matches))
        .unwrap_or_default();
    let mut definition = with_live_names(definition, &connection);

    let wants_flag = words[last].as_encoded_bytes().starts_with(b"-");
    let found = engine::complete(
        &mut definition,
        words,
        last,
        std::env::current_dir().ok().as_deref(),
    )
    .unwrap_or_default();
    let is_flag = |candidate: &CompletionCandidate| {
        candidate.get_value().as_encoded_bytes().starts_with(b"-")
    };
    let only_flags = found.iter().all(is_flag);
    let mut lines = String::new();
    for candidate in &found {
        if is_flag(candidate) && !wants_flag && !only_flags {
            continue;
        }
        // A name with control characters cannot be offered safely, even quoted.
        let Some(word) = candidate.get_value().to_str() else {
            continue;
        };
        if printable(word) != word {
            continue;
        }
        let help = candidate
            .get_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        lines += &format!("{word}\t{}\n", help.lines().next().unwrap_or_default());
    }
    lines
}

/// The result is never empty: its last word is the unfinished one, whose quote may still be open.
fn split(line: &str) -> Vec<OsString> {
    // The mark keeps an empty last word from being dropped.
    const CURSOR: char = '\u{1}';
    let closing_quotes = ["", "'", "\""];
    let words = closing_quotes
        .iter()
        .find_map(|quote| shlex::split(&format!("{line}{CURSOR}{quote}")))
        .unwrap_or_default();
    let Some((unfinished, finished)) = words.split_last() else {
        return vec![OsString::new()];
    };
    let mut words: Vec<_> = finished.iter().map(|word| expand_home(word)).collect();
    words.push(unfinished.trim_end_matches(CURSOR).into());
    words
}

fn expand_home(word: &str) -> OsString {
    match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).into(),
        _ => word.into(),
    }
}

fn with_live_names(command: clap::Command, connection: &ConnectionFlags) -> clap::Command {
    let command = command.mut_subcommands(|subcommand| with_live_names(subcommand, connection));
    command.mut_args(|argument| {
        let value_name = argument
            .get_value_names()
            .and_then(|names| names.first())
            .map_or("", |name| name.as_str());
        let names: fn(&ConnectionFlags) -> Result<Vec<String>> = match value_name {
            "GROUP" => groups,
            "ID" => journal_ids,
            _ if value_name.starts_with("TOPIC") => |connection| admin(connection)?.topic_names(),
            _ if argument.get_id() == "profile" => |_| Ok(config::profile_names()),
            _ => return argument,
        };
        let connection = connection.clone();
        argument.add(ArgValueCandidates::new(move || {
            // The lookup gets a thread, because fetching a login token does not obey the timeout.
            let (sender, answer) = mpsc::channel();
            let connection = connection.clone();
            std::thread::spawn(move || sender.send(names(&connection).unwrap_or_default()));
            answer
                .recv_timeout(LOOKUP_TIMEOUT)
                .unwrap_or_default()
                .into_iter()
                .map(CompletionCandidate::new)
                .collect()
        }))
    })
}

fn admin(connection: &ConnectionFlags) -> Result<Admin> {
    Ok(Admin::new(
        config::resolve(connection)?,
        LOOKUP_TIMEOUT,
        Rc::new(Silent),
    ))
}

fn groups(connection: &ConnectionFlags) -> Result<Vec<String>> {
    let snapshot = admin(connection)?.snapshot(&Query::new(
        Selection::all(),
        TopicFilter::default(),
        Depth::Outline,
    ))?;
    Ok(snapshot
        .groups
        .iter()
        .map(|group| group.id.to_string())
        .collect())
}

fn journal_ids(_: &ConnectionFlags) -> Result<Vec<String>> {
    Ok(Journal::locate()?
        .ids()?
        .iter()
        .rev()
        .map(ToString::to_string)
        .collect())
}
