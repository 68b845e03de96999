//! The flags of kafka-consumer-groups.sh, turned into the same commands as kcg's own spelling.

use std::ffi::OsString;

use clap::{ArgGroup, CommandFactory, Parser};

use super::jopt::{self, Flag, Token};
use super::parsed::{self, Parsed};
use super::{Globals, Invocation};
use crate::commands::change_args::ChangeFlags;
use crate::commands::delete::Delete;
use crate::commands::delete_offsets::DeleteOffsets;
use crate::commands::describe::Describe;
use crate::commands::list::List;
use crate::commands::members::Members;
use crate::commands::reset_offsets::{ResetOffsets, Scenario};
use crate::commands::selection_args::{GroupFlags, TopicFlags};
use crate::commands::{CliStyle, Command, state};
use crate::model::cluster::names::GroupId;
use crate::model::exit::Exit;
use crate::model::group::{GroupType, State};
use crate::output::{Note, printable};

/// clap's ids of the flags that say what to do.
pub const ACTIONS: [&str; 6] = [
    "list",
    "describe",
    "delete",
    "delete_offsets",
    "reset_offsets",
    "validate_regex",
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
    types: Option<Vec<GroupType>>,

    /// Describe in more columns
    #[arg(long)]
    verbose: bool,

    /// Print a reset's offsets as CSV
    #[arg(long)]
    export: bool,

    /// Create a missing group, as --topic and --from-file do by themselves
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

pub fn parse(arguments: &[OsString]) -> Result<Invocation, Parsed> {
    parsed::refuse_split_setting(arguments)?;
    let line = Line::read(arguments);
    let java = Java::try_parse_from(&line.words)
        .map_err(|error| Parsed::of(error, arguments, "kcg --describe"))?;
    if let Some(pattern) = &java.validate_regex {
        return Err(validate_regex(pattern));
    }
    if let Some(mistake) = java.mistake() {
        return Err(Parsed::Mistake(mistake.into()));
    }
    // `--execute=false` or `--group my group` would change what the user did not mean to.
    if java.writes()
        && let Some(surplus) = line.surplus.first()
    {
        return Err(Parsed::Mistake(format!(
            "{surplus}; remove it, since a change is not made on a guess"
        )));
    }
    let ignored = line.surplus.iter();
    let mut warnings: Vec<_> = ignored
        .map(|surplus| Note::Warning(format!("{surplus}, and is ignored")))
        .collect();
    if java.reset_offsets && !java.flags.dry_run && !java.flags.execute {
        let phrase = "WARN: No action will be performed as the --execute option is missing.";
        warnings.push(Note::Info(phrase.into()));
    }
    Ok(java.into_invocation(warnings))
}

/// A command line that the Java tool accepts, rewritten so that clap does too.
struct Line {
    words: Vec<OsString>,
    /// Describes each piece of text that jopt-simple drops. It is never quoted: it may be a secret.
    surplus: Vec<String>,
}

impl Line {
    fn read(arguments: &[OsString]) -> Self {
        let mut definition = definition();
        let tokens = jopt::tokenize(&mut definition, &arguments[1..]);
        let has = |id: &str| {
            let mut tokens = tokens.iter();
            tokens.any(|token| matches!(token, Token::Flag(flag) if flag.id == id))
        };
        // The Java tool never reads the flags of another action, so they may even contradict each other.
        let mut unread = Vec::new();
        if !has("reset_offsets") {
            unread.extend(["all_topics", "export"]);
            for group in definition.get_groups() {
                if group.get_id() == "Scenario" {
                    unread.extend(group.get_args().map(clap::Id::as_str));
                }
            }
            if !has("delete") && !has("delete_offsets") {
                unread.extend(["dry_run", "execute"]);
            }
        }

        let mut line = Self {
            words: vec![arguments[0].clone()],
            surplus: Vec::new(),
        };
        let mut place = "before the first flag".to_owned();
        for token in tokens {
            match token {
                Token::Flag(flag) => {
                    place = format!("after {}", flag.name);
                    if !unread.contains(&&*flag.id) {
                        line.push(flag);
                    }
                }
                Token::Unknown(word) => line.words.push(word),
                // An empty word is what a script's unset "$EXTRA_FLAGS" becomes.
                Token::Stray(word) if word.is_empty() => {}
                Token::Stray(_) => line
                    .surplus
                    .push(format!("a word {place} belongs to no flag")),
            }
        }
        line.surplus.dedup();
        line
    }

    fn push(&mut self, mut flag: Flag) {
        if flag.is_switch {
            if let Some(value) = flag.value.take()
                && !value.eq_ignore_ascii_case("true")
            {
                self.surplus
                    .push(format!("the value of {} has no meaning", flag.name));
            }
            if self.words.contains(&flag.to_word()) {
                return;
            }
        }
        // Java's `split` drops the empty items at the end of a list, and no states means all states.
        if matches!(&*flag.name, "--state" | "--type" | "--topic")
            && let Some(list) = flag.value.as_ref().and_then(|value| value.to_str())
        {
            flag.value = match list.trim_end_matches(',') {
                "" if flag.name != "--topic" => None,
                list => Some(list.into()),
            };
        }
        self.words.push(flag.to_word());
    }
}

impl Java {
    fn writes(&self) -> bool {
        if self.reset_offsets {
            return self.flags.execute;
        }
        (self.delete || self.delete_offsets) && !self.flags.dry_run
    }

    fn into_invocation(self, warnings: Vec<Note>) -> Invocation {
        let style = CliStyle::Java;
        let groups = GroupFlags {
            groups: self.groups,
            all_groups: self.all_groups,
            types: style.group_types(),
            ..GroupFlags::default()
        };
        let mut flags = self.flags;
        flags.skip_active |= style.skips_active_groups();
        if self.delete || self.delete_offsets {
            flags.execute |= style.deletes_at_once() && !flags.dry_run;
        }
        let command = if self.list {
            Command::List(List {
                states: self.states,
                types: self.types,
                ..List::default()
            })
        } else if self.delete {
            Command::Delete(Delete {
                groups,
                idle: None,
                flags,
            })
        } else if self.delete_offsets {
            Command::DeleteOffsets(DeleteOffsets {
                groups,
                topics: self.topics,
                flags,
            })
        } else if self.reset_offsets {
            Command::ResetOffsets(ResetOffsets {
                groups,
                topics: self.topics,
                all_topics: self.all_topics,
                export: self.export,
                create: self.create,
                clamp: false,
                scenario: self.scenario,
                flags,
            })
        } else if self.members {
            Command::Members(Members {
                groups,
                topics: self.topics,
                verbose: self.verbose,
            })
        } else if self.states.is_some() {
            Command::State(state::State {
                groups,
                verbose: self.verbose,
            })
        } else {
            Command::Describe(Describe {
                groups,
                verbose: self.verbose,
                ..Describe::default()
            })
        };
        Invocation {
            command,
            globals: self.globals,
            style,
            warnings,
        }
    }

    /// Checks the rules that depend on the action. clap cannot: it waives a `requires` when the
    /// required flag conflicts with one that is present, as all actions do with each other.
    fn mistake(&self) -> Option<&'static str> {
        let names_states = self
            .states
            .as_ref()
            .is_some_and(|states| !states.is_empty());
        let mut types = self.types.iter().flatten();
        let mut states = self.states.iter().flatten();
        if types.any(|group_type| !group_type.is_consumer_group())
            || states.any(|&state| state == State::NotReady)
        {
            Some("--list shows only consumer groups; use `kcg list` for streams and share groups")
        } else if (self.verbose || self.members || self.offsets) && !self.describe {
            Some("--verbose, --members and --offsets need --describe")
        } else if self.types.is_some() && !self.list {
            Some("--type needs --list")
        } else if self.states.is_some() && !self.list && !self.describe {
            Some("--state needs --list or --describe")
        } else if names_states && self.describe {
            Some("--state takes no value with --describe; use --list to filter by state")
        } else if self.delete_offsets && self.groups.len() != 1 {
            Some("--delete-offsets takes exactly one --group")
        } else if self.delete_offsets && self.topics.topics.is_empty() {
            Some("--delete-offsets needs --topic")
        } else {
            None
        }
    }
}

/// Brokers use RE2, whose syntax Rust's regex follows in all but a few corners.
fn validate_regex(pattern: &str) -> Parsed {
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
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        let words = shlex::split(&format!("kcg {line}")).unwrap();
        words.into_iter().map(OsString::from).collect()
    }

    #[test]
    fn the_definition_is_consistent() {
        Java::command().debug_assert();
    }

    #[test]
    fn what_jopt_simple_accepts_means_the_same() {
        let cases = [
            ("-list -bootstrap-server b", "--list --bootstrap-server=b"),
            (
                "-describe -group=a=b -offsets",
                "--describe --group=a=b --offsets",
            ),
            ("--describe --group -x", "--describe --group=-x"),
            (
                "--describe --group --members",
                "--describe --group=--members",
            ),
            (
                "--describe --group -- --verbose",
                "--describe --group=-- --verbose",
            ),
            ("--describe --group= g", "--describe --group="),
            ("--list --list --list=yes", "--list"),
            ("stray --list '' - -- --describe", "--list"),
            ("--list --state '' -type=", "--list --state --type"),
            (
                "--list --state stable, -type",
                "--list --state=stable --type",
            ),
            (
                "--list --to-latest --to-offset 1 --execute --dry-run",
                "--list",
            ),
            (
                "--list -ojson -X a=b -Xc=d",
                "--list --output=json -X=a=b -X=c=d",
            ),
            (
                "--delete-offsets --group g --topic t:0,1, --all-topics",
                "--delete-offsets --group=g --topic=t:0,1",
            ),
            (
                "--reset-offsets --all-groups --all-topics -shift-by -5 --execute=true --execute",
                "--reset-offsets --all-groups --all-topics --shift-by=-5 --execute",
            ),
        ];
        for (line, expected) in cases {
            assert_eq!(Line::read(&words(line)).words, words(expected), "{line}");
            assert!(parse(&words(line)).is_ok(), "{line}");
        }
    }

    #[test]
    fn text_that_jopt_simple_drops_stops_a_write_and_only_a_write() {
        let reset = "--reset-offsets --group g --to-latest --topic";
        let cases = [
            (format!("{reset} t --execute=false"), true),
            (format!("{reset} t u --execute"), true),
            ("--delete --group my group".into(), true),
            ("--delete --group g –dry-run".into(), true),
            ("--delete-offsets --group g --topic t:0, 1".into(), true),
            (format!("{reset} t u --dry-run"), false),
            ("--delete --group my group --dry-run".into(), false),
            ("--describe --group a b".into(), false),
        ];
        for (line, is_refused) in cases {
            match parse(&words(&line)) {
                Ok(invocation) => assert!(!is_refused && invocation.warnings.len() == 1, "{line}"),
                Err(Parsed::Mistake(text)) => {
                    assert!(is_refused && text.contains("guess"), "{line}")
                }
                Err(_) => panic!("{line}"),
            }
        }
    }
}
