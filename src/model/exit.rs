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
    /// An error that ends the command with this code. Any other error ends it as [`Exit::Failed`].
    pub fn because(self, cause: impl Into<String>) -> ExitError {
        ExitError {
            exit: self,
            cause: cause.into(),
            hint: None,
        }
    }
}

/// How much of its job a command did. Every report's exit code is decided here.
#[derive(Clone, Copy, Debug, Default)]
pub struct Completeness {
    /// How the parts ended together, or `None` if there were no parts.
    parts: Option<Exit>,
    has_holes: bool,
}

impl Completeness {
    /// Takes how each part, such as a group or a write, ended. Having no parts is success.
    pub fn of(parts: impl IntoIterator<Item = Exit>) -> Self {
        Self::default().and(parts)
    }

    /// Adds more parts.
    pub fn and(self, parts: impl IntoIterator<Item = Exit>) -> Self {
        Self {
            parts: self.parts.into_iter().chain(parts).reduce(combine),
            ..self
        }
    }

    /// A hole is something that the report should hold and kcg could not learn, such as a log end.
    pub fn with_holes_if(self, has_holes: bool) -> Self {
        Self {
            has_holes: self.has_holes || has_holes,
            ..self
        }
    }

    pub fn exit(self) -> Exit {
        if self.has_holes {
            Exit::Partial
        } else {
            self.parts.unwrap_or(Exit::Done)
        }
    }
}

fn combine(a: Exit, b: Exit) -> Exit {
    let achieved_something = |exit| matches!(exit, Exit::Done | Exit::Partial);
    if a == b {
        a
    } else if achieved_something(a) || achieved_something(b) {
        Exit::Partial
    } else {
        Exit::Failed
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
    use super::Completeness;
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
            let forwards = Completeness::of(parts.iter().copied());
            let backwards = Completeness::of(parts.iter().rev().copied());
            assert_eq!(forwards.exit(), expected, "{parts:?}");
            assert_eq!(backwards.exit(), expected, "{parts:?}");
            let holed = forwards.with_holes_if(true).with_holes_if(false);
            assert_eq!(holed.exit(), Partial, "{parts:?}");
        }
    }
}
