//! Reads a command line by the rules of jopt-simple, the Java tool's parser, where they are looser
//! than clap's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, Command};

pub enum Token {
    Flag(Flag),
    /// A word that starts with a dash and is no flag.
    Unknown(OsString),
    /// A word that belongs to no flag.
    Stray(OsString),
}

pub struct Flag {
    /// clap's id of the argument.
    pub id: String,
    /// The form that clap knows, such as `--group` or `-X`.
    pub name: String,
    pub value: Option<OsString>,
    /// A switch takes no value, although jopt-simple lets one be attached.
    pub is_switch: bool,
    /// Whether kcg's own spelling also takes the flag before a subcommand.
    pub is_shared: bool,
}

impl Flag {
    /// One word, so that clap cannot mistake a value that starts with a dash for a flag.
    pub fn to_word(&self) -> OsString {
        let mut word = OsString::from(&self.name);
        if let Some(value) = &self.value {
            word.push("=");
            word.push(value);
        }
        word
    }
}

pub fn tokenize(definition: &mut Command, words: &[OsString]) -> Vec<Token> {
    // Building adds `--help`, and fills in how many values each flag takes.
    definition.build();
    let mut tokens = Vec::new();
    let mut words = words.iter().peekable();
    while let Some(word) = words.next() {
        if word == "--" {
            tokens.extend(words.cloned().map(Token::Stray));
            break;
        }
        if !starts_like_a_flag(word) {
            tokens.push(Token::Stray(word.clone()));
            continue;
        }
        let Some((argument, mut value)) = find_flag(definition, word) else {
            tokens.push(Token::Unknown(with_two_dashes(word)));
            continue;
        };
        let value_count = argument.get_num_args().unwrap_or_default();
        if value.is_none() && value_count.takes_values() {
            // A required value is the next word whatever it looks like.
            let is_required = value_count.min_values() > 0;
            value = words
                .next_if(|next| is_required || !starts_like_a_flag(next))
                .cloned();
        }
        let id = argument.get_id().as_str();
        tokens.push(Token::Flag(Flag {
            id: id.into(),
            name: match argument.get_long() {
                Some(long) => format!("--{long}"),
                None => format!("-{}", argument.get_short().unwrap_or_default()),
            },
            value,
            is_switch: !value_count.takes_values(),
            is_shared: argument.is_global_set() || matches!(id, "help" | "version"),
        }));
    }
    tokens
}

fn starts_like_a_flag(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-") && word != "-"
}

/// The flag that a word names after one dash or two, and the value that is attached to it.
fn find_flag<'a>(definition: &'a Command, word: &OsStr) -> Option<(&'a Arg, Option<OsString>)> {
    let after_dash = &word.as_bytes()[1..];
    let os_string = |bytes| OsStr::from_bytes(bytes).to_owned();

    let undashed = after_dash.strip_prefix(b"-").unwrap_or(after_dash);
    let mut parts = undashed.splitn(2, |&byte| byte == b'=');
    let name = parts.next();
    let mut arguments = definition.get_arguments();
    if let Some(long) = arguments.find(|argument| argument.get_long().map(str::as_bytes) == name) {
        return Some((long, parts.next().map(os_string)));
    }

    // The Java tool has no short flags. kcg's own, such as `-ojson`, are read as clap reads them.
    let (&letter, rest) = after_dash.split_first()?;
    let mut arguments = definition.get_arguments();
    let short = arguments.find(|argument| argument.get_short() == Some(letter.into()))?;
    if rest.is_empty() {
        return Some((short, None));
    }
    if !short.get_action().takes_values() {
        return None;
    }
    let value = rest.strip_prefix(b"=").unwrap_or(rest);
    Some((short, Some(os_string(value))))
}

/// clap suggests the nearest flag only for a word with two dashes.
fn with_two_dashes(word: &OsStr) -> OsString {
    if word.len() <= 2 || word.as_bytes().starts_with(b"--") {
        return word.into();
    }
    let mut doubled = OsString::from("-");
    doubled.push(word);
    doubled
}
