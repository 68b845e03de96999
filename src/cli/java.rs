//! The flags of kafka-consumer-groups.sh, turned into the same commands as kcg's own spelling.

use std::ffi::OsString;
use std::path::Path;

use clap::{ArgGroup, CommandFactory, Parser};

use super::parsed::Parsed;
use super::{Globals, Invocation};
use crate::commands::Command;
use crate::commands::change_args::ChangeFlags;
use crate::commands::delete::Delete;
use crate::commands::delete_offsets::DeleteOffsets;
use crate::commands::describe::Describe;
use crate::commands::list::List;
use crate::commands::members::Members;
use crate::commands::reset_offsets::{ResetOffsets, Scenario};
use crate::commands::selection_args::{GroupFlags, TopicFlags};
use crate::commands::state;
use crate::model::cluster::names::GroupId;
use crate::model::exit::Exit;
use crate::model::group::{GroupType, State};
use crate::output::{CliStyle, Note, printable};

const ACTIONS: [&str; 6] = [
    "--list",
    "--describe",
    "--delete",
    "--delete-offsets",
    "--reset-offsets",
    "--validate-regex",
];

/// Run a kafka-consumer-groups.sh command line with kcg
#[derive(Parser)]
#[command(
    name = "kcg",
    version,
    max_term_width = 100,
    override_usage = "kcg --bootstrap-server <HOST:PORT> <ACTION> [OPTIONS]",
    group(ArgGroup::new("action").required(true)),
    group(ArgGroup::new("selection")),
    group(ArgGroup::new("view")),
    mut_group("Scenario", |scenario| scenario.required(false)),
    after_help = "Examples:
  kcg --bootstrap-server localhost:9092 --list
  kcg --bootstrap-server localhost:9092 --describe --group billing --members --verbose"
)]
struct Java {
    /// List groups
    #[arg(long, group = "action", conflicts_with_all = ["groups", "topics"])]
    list: bool,

    /// Show offsets and lag, or --members, or --state
    #[arg(
        long,
        group = "action",
        requires = "selection",
        conflicts_with = "topics"
    )]
    describe: bool,

    /// Delete groups with their offsets
    #[arg(
        long,
        group = "action",
        requires = "selection",
        conflicts_with = "topics"
    )]
    delete: bool,

    /// Delete one group's offsets on --topic
    #[arg(long, group = "action", requires_all = ["groups", "topics"], conflicts_with = "all_groups")]
    delete_offsets: bool,

    /// Move offsets; a preview unless --execute is given
    #[arg(long, group = "action", requires_all = ["selection", "Scenario"])]
    reset_offsets: bool,

    /// Check a subscription pattern, without a cluster
    #[arg(
        long,
        group = "action",
        value_name = "REGEX",
        allow_hyphen_values = true
    )]
    validate_regex: Option<String>,

    /// A group by its exact name (repeatable)
    #[arg(long = "group", group = "selection", value_name = "GROUP")]
    groups: Vec<GroupId>,

    /// Every consumer group
    #[arg(long, group = "selection")]
    all_groups: bool,

    #[command(flatten)]
    topics: TopicFlags,

    /// Every partition of the topics on which the group has a commit
    #[arg(long, conflicts_with = "topics")]
    all_topics: bool,

    /// Describe offsets, which is the default
    #[arg(long, group = "view")]
    offsets: bool,

    /// Describe members
    #[arg(long, group = "view")]
    members: bool,

    /// Describe the state; with --list, show states and keep only those given
    #[arg(long = "state", group = "view", value_name = "STATES", value_delimiter = ',', num_args = 0..=1)]
    states: Option<Vec<State>>,

    /// With --list, show types and keep only those given
    #[arg(long = "type", value_name = "TYPES", value_delimiter = ',', num_args = 0..=1)]
    protocols: Option<Vec<GroupType>>,

    /// Describe in more columns
    #[arg(long)]
    verbose: bool,

    /// Print a reset's offsets as CSV
    #[arg(long)]
    export: bool,

    /// Create a missing group, as --topic does by itself
    #[arg(long)]
    create: bool,

    #[command(flatten)]
    scenario: Scenario,

    #[command(flatten)]
    flags: ChangeFlags,

    #[command(flatten)]
    globals: Globals,
}

pub fn definition() -> clap::Command {
    Java::command()
}

/// Whether the program was called by the Java tool's name, or given one of its actions.
pub fn is_spoken_in(arguments: &[OsString]) -> bool {
    let program = arguments
        .first()
        .and_then(|program| Path::new(program).file_stem());
    let flags = arguments
        .iter()
        .skip(1)
        .take_while(|&word| word != "--")
        .filter_map(|word| word.to_str()?.split('=').next());
    program.is_some_and(|name| name == "kafka-consumer-groups")
        || flags.into_iter().any(|flag| ACTIONS.contains(&flag))
}

pub fn parse(arguments: Vec<OsString>) -> Result<Invocation, Parsed> {
    let mut java = Java::try_parse_from(&arguments)
        .map_err(|error| Parsed::of(error, &arguments, "kcg --describe"))?;
    if let Some(pattern) = java.validate_regex {
        return Err(verdict_on(&pattern));
    }
    if let Some(mistake) = java.mistake() {
        return Err(Parsed::Mistake(mistake.into()));
    }
    let style = CliStyle::Java {
        export: java.export && java.reset_offsets,
    };
    let undecided = java.reset_offsets && !java.flags.dry_run && !java.flags.execute;
    let caution = undecided.then(|| {
        Note::Info("WARN: No action will be performed as the --execute option is missing.".into())
    });

    // Runbooks rely on these: active groups are skipped, and deletions never wait for --execute.
    java.flags.skip_active = true;
    java.flags.execute |= !java.reset_offsets && !java.flags.dry_run;
    let Java {
        topics,
        flags,
        verbose,
        states,
        protocols,
        ..
    } = java;
    let groups = GroupFlags {
        groups: java.groups,
        all_groups: java.all_groups,
        ..GroupFlags::default()
    };
    let command = if java.list {
        Command::List(List {
            states,
            protocols,
            ..List::default()
        })
    } else if java.delete {
        Command::Delete(Delete { groups, flags })
    } else if java.delete_offsets {
        Command::DeleteOffsets(DeleteOffsets {
            groups,
            topics,
            flags,
        })
    } else if java.reset_offsets {
        let (all_topics, export, scenario) = (java.all_topics, java.export, java.scenario);
        let create = java.create || !topics.topics.is_empty();
        Command::ResetOffsets(ResetOffsets {
            groups,
            topics,
            all_topics,
            export,
            create,
            clamp: true,
            scenario,
            flags,
        })
    } else if java.members {
        Command::Members(Members {
            groups,
            topics,
            verbose,
        })
    } else if states.is_some() {
        Command::State(state::State { groups, verbose })
    } else {
        Command::Describe(Describe {
            groups,
            verbose,
            ..Describe::default()
        })
    };
    Ok(Invocation {
        command,
        globals: java.globals,
        style,
        caution,
    })
}

impl Java {
    /// The rules that depend on the action, which clap waives when it sees a conflicting one.
    fn mistake(&self) -> Option<&'static str> {
        let state_values = self
            .states
            .as_ref()
            .is_some_and(|states| !states.is_empty());
        let rules = [
            (
                (self.verbose || self.members || self.offsets) && !self.describe,
                "--verbose, --members and --offsets need --describe",
            ),
            (
                self.protocols.is_some() && !self.list,
                "--type needs --list",
            ),
            (
                self.states.is_some() && !self.list && !self.describe,
                "--state needs --list or --describe",
            ),
            (
                state_values && self.describe,
                "--state takes no value with --describe; use --list to filter by state",
            ),
            (
                self.delete_offsets && self.groups.len() != 1,
                "--delete-offsets takes exactly one --group",
            ),
            (
                self.delete_offsets && self.topics.topics.is_empty(),
                "--delete-offsets needs --topic",
            ),
        ];
        rules
            .into_iter()
            .find_map(|(broken, mistake)| broken.then_some(mistake))
    }
}

/// Brokers use RE2, whose syntax Rust's regex follows in all but a few corners.
fn verdict_on(pattern: &str) -> Parsed {
    let subject = format!("The regular expression `{}` is", printable(pattern));
    let reason = match regex_syntax::parse(pattern) {
        Ok(_) => return Parsed::Answer(format!("{subject} valid.\n"), Exit::Done),
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        Err(error) => error.to_string(),
    };
    Parsed::Answer(format!("{subject} invalid: {reason}.\n"), Exit::Failed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::definition().debug_assert();
    }
}
