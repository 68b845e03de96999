//! Command lines that are answered without running a command.

use std::io::Write;

use clap::error::ErrorKind;

use crate::model::exit::Exit;
use crate::output::{Note, OutputFlags, Spelling, Ui, printable};

pub enum Instead {
    Help(clap::Error),
    Mistake(String),
    Answer(String, Exit),
}

impl Instead {
    /// `command` is the one whose `--help` is the next step.
    pub fn of(error: clap::Error, command: &str) -> Self {
        use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion};
        if matches!(error.kind(), DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand) {
            return Self::Help(error);
        }
        // clap's paragraphs are the mistake, perhaps a tip, the usage and a pointer to the help.
        let text = error.render().to_string();
        let is_boilerplate =
            |paragraph: &&str| ["Usage:", "For more"].iter().any(|start| paragraph.starts_with(start));
        let paragraphs = text
            .trim_start_matches("error: ")
            .split("\n\n")
            .take_while(|paragraph| !is_boilerplate(paragraph));
        let one_line = |paragraph: &str| paragraph.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Self::Mistake(format!(
            "{}; see `{command} --help`",
            paragraphs.map(one_line).collect::<Vec<_>>().join("; ")
        ))
    }

    pub fn show(self) -> Exit {
        let ui = Ui::new(OutputFlags::default(), Spelling::Native);
        let (printed, exit) = match self {
            Self::Help(help) => {
                (ui.print(|_| help.print()), if help.use_stderr() { Exit::Usage } else { Exit::Done })
            }
            Self::Answer(line, exit) => (ui.print(|out| writeln!(out, "{}", printable(&line))), exit),
            Self::Mistake(mistake) => {
                ui.notes([Note::Error(mistake)]);
                return Exit::Usage;
            }
        };
        printed.map_or(Exit::Failed, |()| exit)
    }
}
