//! Command lines that are answered without running a command.

use std::ffi::OsString;
use std::io::Write;

use clap::error::ErrorKind;

use crate::model::exit::Exit;
use crate::output::{Note, OutputFlags, Ui};

pub enum Parsed {
    Help(clap::Error),
    Mistake(String),
    /// Text for stdout, and the exit code that follows it.
    Answer(String, Exit),
}

impl Parsed {
    /// Turns clap's error into one line, which ends by pointing to the `--help` of `command`.
    pub fn of(error: clap::Error, arguments: &[OsString], command: &str) -> Self {
        use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion};
        if matches!(
            error.kind(),
            DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand
        ) {
            return Self::Help(error);
        }
        if let Err(mistake) = refuse_split_setting(arguments) {
            return mistake;
        }
        // clap would quote a `key=value` that lacks its -X, and the value may be a secret.
        let words = arguments.iter().map(|word| word.to_string_lossy());
        let mut text = error.render().to_string();
        for word in words.filter(|word| !word.starts_with('-')) {
            if let Some((key, _)) = word.split_once('=') {
                text = text.replace(&*word, &format!("{key}=…"));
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
        let mut sentences = Vec::new();
        for paragraph in paragraphs {
            // Following clap's tip to put `--` first would turn a mistyped flag into a group's name.
            let lines: Vec<_> = paragraph
                .lines()
                .map(str::trim)
                .filter(|line| !line.starts_with("tip: to pass "))
                .collect();
            if !lines.is_empty() {
                sentences.push(lines.join(" "));
            }
        }
        Self::Mistake(format!("{}; see `{command} --help`", sentences.join("; ")))
    }

    pub fn show(self) -> Exit {
        let ui = Ui::new(OutputFlags::default());
        let (printed, exit) = match self {
            Self::Help(help) if help.use_stderr() => (ui.print(|_| help.print()), Exit::Usage),
            Self::Help(help) => (ui.print(|_| help.print()), Exit::Done),
            Self::Answer(text, exit) => (ui.print(|out| out.write_all(text.as_bytes())), exit),
            Self::Mistake(mistake) => {
                ui.notes([Note::Error(mistake)]);
                return Exit::Usage;
            }
        };
        printed.map_or(Exit::Failed, |()| exit)
    }
}

/// `-X key value` leaves the value, which may be a secret, as a word that clap would quote.
pub fn refuse_split_setting(arguments: &[OsString]) -> Result<(), Parsed> {
    for pair in arguments.windows(2) {
        let flag = pair[0].to_string_lossy();
        let setting = match flag.strip_prefix("-X") {
            Some("") => pair[1].to_string_lossy(),
            Some(attached) => attached.into(),
            None => continue,
        };
        if !setting.contains('=') {
            return Err(Parsed::Mistake("-X takes KEY=VALUE as one word".into()));
        }
    }
    Ok(())
}
