//! The command-line flags that say which cluster to reach, and how.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[derive(clap::Args, Clone, Default)]
pub struct ConnectionFlags {
    /// Brokers to ask first, separated by commas [env: KCG_BOOTSTRAP_SERVER]
    #[arg(short, long, global = true, value_name = "HOST:PORT", help_heading = HEADING)]
    pub bootstrap_server: Option<String>,

    /// Client settings: a Java client.properties or a librdkafka file
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    pub command_config: Option<PathBuf>,

    /// Client settings saved as NAME.properties in ~/.config/kcg [env: KCG_PROFILE]
    #[arg(long, global = true, value_name = "NAME", help_heading = HEADING)]
    pub profile: Option<String>,

    /// One client setting, which beats the file's (repeatable)
    #[arg(
        short = 'X',
        global = true,
        value_name = "KEY=VALUE",
        help_heading = HEADING,
        action = clap::ArgAction::Append,
        value_parser = Overrides::collector()
    )]
    overrides: Option<Overrides>,
}

const HEADING: &str = "Connection";

impl ConnectionFlags {
    /// Every `-X` value in order. clap does not check them, because it would quote a value that it
    /// rejected, and that may be a password.
    pub(super) fn overrides(&self) -> Vec<String> {
        self.overrides
            .as_ref()
            .map(Overrides::all)
            .unwrap_or_default()
    }
}

/// All the `-X` values of one command line.
///
/// clap keeps only the values after the subcommand when a global flag is also given before it.
/// Each value therefore parses to a handle on one shared list, and whichever survives has them all.
#[derive(Clone, Default)]
struct Overrides(Arc<Mutex<Vec<String>>>);

impl Overrides {
    fn collector() -> impl Fn(&str) -> Result<Self, Infallible> + Clone {
        let shared = Self::default();
        move |value| {
            shared
                .0
                .lock()
                .expect("no holder panics")
                .push(value.to_owned());
            Ok(shared.clone())
        }
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().expect("no holder panics").clone()
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        connection: ConnectionFlags,
        #[command(subcommand)]
        command: Command,
    }

    #[derive(clap::Subcommand)]
    enum Command {
        List,
    }

    #[test]
    fn overrides_on_both_sides_of_the_subcommand_are_kept_in_order() {
        let cli = Cli::parse_from(["kcg", "-X", "a=1", "-Xb=2", "list", "-X", "a=3"]);
        assert_eq!(cli.connection.overrides(), ["a=1", "b=2", "a=3"]);
    }
}
