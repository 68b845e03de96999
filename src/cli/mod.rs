//! The command line, in kcg's own spelling or the Java tool's.

mod completion;
mod java;
mod parsed;

use std::ffi::OsString;
use std::time::Duration;

use clap::{CommandFactory, Parser};

use crate::commands::{Command, Context, FullyDefined};
use crate::config::{ConnectionFlags, UsageError};
use crate::model::exit::{Exit, ExitError};
use crate::model::time::parse_positive_duration;
use crate::output::{CliStyle, Note, OutputFlags, Ui};
use completion::Completions;
use parsed::Parsed;

/// Inspect, diagnose and safely change Kafka consumer groups
///
/// It also takes the flags of kafka-consumer-groups.sh, as in
/// `kcg --bootstrap-server HOST:PORT --describe --group GROUP`.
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

    /// The limit on each reading or write as a whole, such as 10s; a bare number is milliseconds
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s", value_parser = parse_timeout, help_heading = "Connection")]
    timeout: Duration,

    #[command(flatten)]
    output: OutputFlags,
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    parse_positive_duration(
        &text
            .parse::<u64>()
            .map_or(text.into(), |milliseconds| format!("{milliseconds}ms")),
    )
}

/// The definition from which help, man pages and completions are made.
pub fn definition() -> clap::Command {
    let full = <FullyDefined as clap::Subcommand>::augment_subcommands(clap::Command::default());
    Native::command().mut_subcommands(|bare| {
        full.find_subcommand(bare.get_name())
            .cloned()
            .unwrap_or(bare)
    })
}

pub(crate) struct Invocation {
    command: Command,
    globals: Globals,
    style: CliStyle,
    /// Said before the command runs.
    caution: Option<Note>,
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
    if java::is_spoken_in(&arguments) {
        return java::parse(arguments);
    }
    match Native::try_parse_from(&arguments) {
        Ok(Native {
            subcommand: Subcommand::OnCluster(command),
            globals,
        }) => Ok(Invocation {
            command: *command,
            globals,
            style: CliStyle::Native,
            caution: None,
        }),
        Ok(Native {
            subcommand: Subcommand::Completions(shell),
            ..
        }) => Err(Parsed::Answer(shell.script().into(), Exit::Done)),
        Err(error) => {
            let definition = definition();
            let error = definition
                .clone()
                .try_get_matches_from(&arguments)
                .err()
                .unwrap_or(error);
            let subcommand = arguments
                .iter()
                .skip(1)
                .find_map(|word| definition.find_subcommand(word));
            Err(Parsed::of(
                error,
                &arguments,
                &subcommand.map_or("kcg".into(), |found| format!("kcg {}", found.get_name())),
            ))
        }
    }
}

impl Invocation {
    pub fn run(self) -> Exit {
        let Globals {
            connection,
            timeout,
            output,
        } = self.globals;
        let context = Context {
            ui: Ui::new(output, self.style),
            connection,
            timeout,
        };
        context.ui.notes(self.caution);
        self.command.run(&context).unwrap_or_else(|error| {
            let exit = match error.downcast_ref::<ExitError>() {
                Some(stop) => stop.exit,
                None if error.is::<UsageError>() => Exit::Usage,
                None => Exit::Failed,
            };
            context.ui.failure(format!("{error:#}"), exit);
            exit
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::definition().debug_assert();
    }
}
