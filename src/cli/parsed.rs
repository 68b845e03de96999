//! Command lines that are answered without running a command.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::Write;

use clap::error::ErrorKind;

use crate::model::exit::Exit;
use crate::output::{CliStyle, Note, OutputFlags, Ui};

pub enum Parsed {
    Help(clap::Error),
    Mistake(String),
    /// Printed as it is.
    Answer(String, Exit),
}

impl Parsed {
    /// `command` is the one whose `--help` is the next step.
    pub fn of(error: clap::Error, arguments: &[OsString], command: &str) -> Self {
        use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion};
        if matches!(
            error.kind(),
            DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand
        ) {
            return Self::Help(error);
        }
        // A slip beside -X leaves a secret as a stray word, which clap would quote.
        let words: Vec<_> = arguments
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        let lacks_value = |pair: &[Cow<str>]| {
            pair[0].starts_with("-X")
                && !pair[0].contains('=')
                && (pair[0] != "-X" || !pair[1].contains('='))
        };
        if words.windows(2).any(lacks_value) {
            return Self::Mistake("-X takes KEY=VALUE as one word".into());
        }
        let mut text = error.render().to_string();
        for word in words.iter().filter(|word| !word.starts_with('-')) {
            if let Some((key, _)) = word.split_once('=') {
                text = text.replace(&**word, &format!("{key}=…"));
            }
        }
        // clap's paragraphs are the mistake, perhaps a tip, the usage and a pointer to the help.
        let is_boilerplate = |paragraph: &&str| {
            ["Usage:", "For more"]
                .iter()
                .any(|start| paragraph.starts_with(start))
        };
        let paragraphs = text
            .trim_start_matches("error: ")
            .split("\n\n")
            .take_while(|paragraph| !is_boilerplate(paragraph));
        let one_line = |paragraph: &str| {
            paragraph
                .lines()
                .map(str::trim)
                .collect::<Vec<_>>()
                .join(" ")
        };
        Self::Mistake(format!(
            "{}; see `{command} --help`",
            paragraphs.map(one_line).collect::<Vec<_>>().join("; ")
        ))
    }

    pub fn show(self) -> Exit {
        let ui = Ui::new(OutputFlags::default(), CliStyle::Native);
        let (printed, exit) = match self {
            Self::Help(help) => (
                ui.print(|_| help.print()),
                if help.use_stderr() {
                    Exit::Usage
                } else {
                    Exit::Done
                },
            ),
            Self::Answer(text, exit) => (ui.print(|out| out.write_all(text.as_bytes())), exit),
            Self::Mistake(mistake) => {
                ui.notes([Note::Error(mistake)]);
                return Exit::Usage;
            }
        };
        printed.map_or(Exit::Failed, |()| exit)
    }
}
