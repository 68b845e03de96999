//! One setting, with the file and line or the flag that it came from.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};

use crate::model::exit::{Exit, ExitError};
use crate::small_file;

/// Where settings come from. A later variant beats an earlier one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A `-D` option in `KAFKA_OPTS`.
    JvmOption,
    JaasFile(PathBuf),
    Profile(PathBuf),
    CommandConfig(PathBuf),
    Flag,
}

/// A setting displays as its source and key. Its value may be a secret, and is left out.
#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub source: Source,
    pub line: Option<usize>,
}

impl Setting {
    pub fn error(&self, problem: impl Display) -> Error {
        self.exit_error(problem).into()
    }

    pub fn error_with_hint(&self, problem: impl Display, hint: &str) -> Error {
        self.exit_error(problem).with_hint(hint).into()
    }

    fn exit_error(&self, problem: impl Display) -> ExitError {
        let exit = match self.source {
            Source::Flag => Exit::Usage,
            _ => Exit::Failed,
        };
        exit.because(format!("{self}: {problem:#}"))
    }

    /// The error for a value that kcg cannot honour. It quotes the value.
    pub fn unsupported(&self, hint: &str) -> Error {
        self.error_with_hint(format_args!("kcg does not support {:?}", self.value), hint)
    }

    pub fn is_jvm_option(&self) -> bool {
        self.source == Source::JvmOption
    }

    pub fn to_bool(&self) -> Result<bool> {
        let value = self.value.to_ascii_lowercase();
        value
            .parse()
            .map_err(|_| self.error("expected true or false"))
    }

    /// The last part of a Java class name.
    pub fn class_name(&self) -> &str {
        self.value.rsplit('.').next().unwrap_or_default()
    }

    pub fn path(&self) -> PathBuf {
        self.locate(&self.value)
    }

    /// The path after a `file:` prefix, which may be in any letter case.
    pub fn path_after_file_prefix(&self) -> Option<PathBuf> {
        let (prefix, path) = self.value.split_once(':')?;
        if !prefix.eq_ignore_ascii_case("file") {
            return None;
        }
        Some(self.locate(path.strip_prefix("//").unwrap_or(path)))
    }

    /// The content of the file that the value names.
    pub fn read(&self) -> Result<Vec<u8>> {
        small_file::read(&self.path()).map_err(|error| self.error(error))
    }

    /// Resolves a path written in this setting.
    pub fn locate(&self, written: &str) -> PathBuf {
        let in_home = ["~/", "${user.home}/"]
            .iter()
            .find_map(|home| written.strip_prefix(home));
        if let (Some(rest), Some(home)) = (in_home, std::env::home_dir()) {
            return home.join(rest);
        }
        let path = Path::new(written);
        match &self.source {
            // A profile must mean the same in every working directory.
            Source::Profile(file) => file.with_file_name(path),
            // Java looks in the working directory alone, so that comes first.
            Source::CommandConfig(file) if !path.exists() && file.with_file_name(path).exists() => {
                file.with_file_name(path)
            }
            _ => path.to_owned(),
        }
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Flag => write!(f, "-X {}", self.key),
            Source::JvmOption => write!(f, "KAFKA_OPTS: {}", self.key),
            Source::JaasFile(file) | Source::Profile(file) | Source::CommandConfig(file) => {
                write!(f, "{}", file.display())?;
                if let Some(line) = self.line {
                    write!(f, " line {line}")?;
                }
                write!(f, ": {}", self.key)
            }
        }
    }
}
