//! The command line, in kcg's own spelling or the Java tool's.

mod completion;
mod java;
mod jopt;
mod parsed;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::commands::{CliStyle, Command, Context};
use crate::config::ConnectionFlags;
use crate::model::exit::Exit;
use crate::model::time::parse_positive_duration;
use crate::output::{Note, OutputFlags, Ui};
use completion::Completions;
use jopt::Token;
use parsed::Parsed;

/// Inspect, diagnose and safely change Kafka consumer groups
///
/// It also takes the flags of kafka-consumer-groups.sh, as in
/// `kcg --bootstrap-server HOST:PORT --describe --group GROUP`. The commands describe,
/// reset-offsets and watch can be written lag, reset and top.
#[derive(Parser)]
#[command(
    name = "kcg",
    version,
    max_term_width = 100,
    arg_required_else_help = true,
    after_help = "Examples:
  kcg -b localhost:9092 list --lag
  kcg -b localhost:9092 describe order-worker
  kcg --bootstrap-server localhost:9092 --describe --group order-worker"
)]
struct Native {
    #[command(subcommand)]
    subcommand: Subcommand,

    #[command(flatten)]
    globals: Globals,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    #[command(flatten)]
    OnCluster(Box<Command>),
    Completions(Completions),
}

#[derive(clap::Args)]
struct Globals {
    #[command(flatten)]
    connection: ConnectionFlags,

    /// How long each read or write of the cluster may take in all, such as 10s; a bare number is milliseconds
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = parse_timeout, help_heading = "Connection")]
    timeout: Duration,

    #[command(flatten)]
    output: OutputFlags,
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    match text.parse::<u64>() {
        Ok(milliseconds) => parse_positive_duration(&format!("{milliseconds}ms")),
        Err(_) => parse_positive_duration(text),
    }
}

/// The definition from which help, man pages and completions are made.
pub fn definition() -> clap::Command {
    Native::command()
}

pub(crate) struct Invocation {
    command: Command,
    globals: Globals,
    style: CliStyle,
    /// They are printed before the command runs.
    warnings: Vec<Note>,
}

pub(crate) fn parse(arguments: Vec<OsString>) -> Result<Invocation, Parsed> {
    if let [_, request, line] = &arguments[..]
        && request == completion::REQUEST
    {
        return Err(Parsed::Answer(
            completion::candidates(&line.to_string_lossy()),
            Exit::Done,
        ));
    }
    if style_of(&arguments) == CliStyle::Java {
        return java::parse(&arguments);
    }
    match Native::try_parse_from(&arguments) {
        Ok(Native {
            subcommand: Subcommand::OnCluster(command),
            globals,
        }) => Ok(Invocation {
            command: *command,
            globals,
            style: CliStyle::Native,
            warnings: Vec::new(),
        }),
        Ok(Native {
            subcommand: Subcommand::Completions(shell),
            ..
        }) => Err(Parsed::Answer(shell.script().into(), Exit::Done)),
        Err(error) => {
            let definition = definition();
            let subcommand = arguments
                .iter()
                .skip(1)
                .find_map(|word| definition.find_subcommand(word));
            let command = match subcommand {
                Some(subcommand) => format!("kcg {}", subcommand.get_name()),
                None => "kcg".into(),
            };
            Err(Parsed::of(error, &arguments, &command))
        }
    }
}

/// Tells the spellings apart even when the line has a mistake, so that the right parser explains it.
fn style_of(arguments: &[OsString]) -> CliStyle {
    let Some((program, words)) = arguments.split_first() else {
        return CliStyle::Native;
    };
    if Path::new(program).file_stem() == Some("kafka-consumer-groups".as_ref()) {
        return CliStyle::Java;
    }
    let is_subcommand = |word: &OsStr| {
        let name = word.to_string_lossy();
        name == "help" || <Subcommand as clap::Subcommand>::has_subcommand(&name)
    };
    // The usual line of kcg's own is settled here, without building the Java tool's flags.
    if words.first().is_none_or(|word| is_subcommand(word)) {
        return CliStyle::Native;
    }
    // `has_subcommand` does not know the aliases.
    let native = definition();
    let is_subcommand =
        |word: &OsStr| is_subcommand(word) || native.find_subcommand(word).is_some();
    // Without a subcommand or an action, the first word that the spellings do not share decides.
    let mut first_guess = None;
    for token in jopt::tokenize(&mut java::definition(), words) {
        match token {
            Token::Flag(flag) if java::ACTIONS.contains(&&*flag.id) => return CliStyle::Java,
            Token::Stray(word) if is_subcommand(&word) => return CliStyle::Native,
            Token::Flag(flag) if flag.is_shared => {}
            Token::Flag(_) | Token::Unknown(_) => {
                first_guess = first_guess.or(Some(CliStyle::Java))
            }
            Token::Stray(_) => first_guess = first_guess.or(Some(CliStyle::Native)),
        }
    }
    first_guess.unwrap_or(CliStyle::Native)
}

impl Invocation {
    pub fn run(self) -> Exit {
        let Globals {
            connection,
            timeout,
            output,
        } = self.globals;
        let context = Context {
            style: self.style,
            ui: Ui::new(output),
            connection,
            timeout,
        };
        context.ui.notes(self.warnings);
        self.command.run(&context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        definition().debug_assert();
    }

    #[test]
    fn the_spelling_is_known_even_from_a_mistaken_line() {
        use CliStyle::{Java, Native};
        let cases = [
            ("kcg", Native),
            ("kcg --help", Native),
            ("kcg -b list", Native),
            ("kcg -b x descibe g --verbose", Native),
            ("kcg --verbose describe g", Native),
            ("kcg -b x describe --group g --delete", Native),
            ("kcg -b x describe -- --list", Native),
            ("kcg --verbose lag g", Native),
            ("kcg reset --group g --delete", Native),
            ("kcg --list", Java),
            ("kcg -bootstrap-server x -describe -group list", Java),
            ("kcg stray --list list", Java),
            ("kcg -b x --reset-offset --group g", Java),
            ("kcg -b x --group g", Java),
            ("bin/kafka-consumer-groups.sh list", Java),
        ];
        for (line, expected) in cases {
            let words: Vec<_> = line.split(' ').map(OsString::from).collect();
            assert_eq!(style_of(&words), expected, "{line}");
        }
    }
}
