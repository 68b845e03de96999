//! Exit codes, and errors that carry one.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    GroupActive = 3,
    NotFound = 4,
    CheckNotMet = 5,
    Partial = 6,
}

impl Exit {
    /// The code of a command whose parts ended in these ways. No parts at all is success.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        let achieved_something = |exit| matches!(exit, Self::Done | Self::Partial);
        let combine = |a, b| match a == b {
            true => a,
            false if achieved_something(a) || achieved_something(b) => Self::Partial,
            false => Self::Failed,
        };
        parts.into_iter().reduce(combine).unwrap_or(Self::Done)
    }

    /// An error that ends the command with this code. Any other error ends it as [`Exit::Failed`].
    pub fn because(self, cause: impl Into<String>) -> ExitError {
        ExitError {
            exit: self,
            cause: cause.into(),
            hint: None,
        }
    }
}

/// An error that ends the whole command.
#[derive(Debug, PartialEq, Eq)]
pub struct ExitError {
    pub exit: Exit,
    cause: String,
    hint: Option<String>,
}

impl ExitError {
    /// Adds what the user can do next. It is printed on the same line, after the cause and a semicolon.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }
}

impl fmt::Display for ExitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for ExitError {}

#[cfg(test)]
mod tests {
    use super::Exit::{self, *};

    #[test]
    fn parts_combine_in_any_order() {
        let cases: [(&[Exit], Exit); 7] = [
            (&[], Done),
            (&[Done, Done], Done),
            (&[NotFound, NotFound], NotFound),
            (&[NotFound, Done], Partial),
            (&[NotFound, GroupActive], Failed),
            (&[NotFound, GroupActive, Done], Partial),
            (&[Partial, Failed], Partial),
        ];
        for (parts, expected) in cases {
            assert_eq!(Exit::of_all(parts.iter().copied()), expected, "{parts:?}");
            assert_eq!(
                Exit::of_all(parts.iter().rev().copied()),
                expected,
                "{parts:?}"
            );
        }
    }
}
