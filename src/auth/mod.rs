//! Fetches OAUTHBEARER tokens: from an OIDC endpoint, for MSK IAM or Google, or from a command.

mod aws;
mod command;
mod google;
mod http_client;
mod oidc;
mod token;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::json;

pub use aws::{AccessKeys, IamPrincipal, MskIam, Role};
pub use oidc::ClientCredentials;
pub use token::Token;
use token::jwt;

use crate::small_file;

pub enum TokenSource {
    ClientCredentials(Box<ClientCredentials>),
    /// A shell command that prints a token.
    Command(String),
    File(PathBuf),
    Fixed(String),
    /// Kafka's default for development: the client writes its own token.
    Unsigned {
        subject: String,
    },
    MskIam(Box<MskIam>),
    Google,
}

/// A SASL extension (KIP-342), which is sent to the broker beside the token.
pub struct Extension {
    pub name: String,
    pub value: String,
}

/// A source and its latest token. Clones share the token, so that many clients cost one fetch.
#[derive(Clone)]
pub struct Tokens(Arc<Shared>);

struct Shared {
    source: TokenSource,
    extensions: Vec<Extension>,
    latest: Mutex<Option<Token>>,
    /// Fetches take turns on this lock and not on `latest`, which stays readable meanwhile.
    fetching: Mutex<()>,
}

impl Tokens {
    pub fn new(source: TokenSource, extensions: Vec<Extension>) -> Self {
        Self(Arc::new(Shared {
            source,
            extensions,
            latest: Mutex::default(),
            fetching: Mutex::default(),
        }))
    }

    pub fn extensions(&self) -> &[Extension] {
        &self.0.extensions
    }

    /// The latest token, or a new one if that is due. `timeout` bounds each request or command.
    pub fn current(&self, timeout: Duration) -> Result<Token> {
        let _one_at_a_time = self.0.fetching.lock().expect("no holder panics");
        if let Some(token) = self.latest()
            && SystemTime::now() < token.renew_at
        {
            return Ok(token);
        }
        let token = self.0.source.fetch(timeout)?;
        *self.0.latest.lock().expect("no holder panics") = Some(token.clone());
        Ok(token)
    }

    /// Whether the first token is yet to come.
    pub fn is_pending(&self) -> bool {
        self.latest().is_none()
    }

    /// Cuts `text` off where the token starts, because a broker's validator may quote the token.
    pub fn redact(&self, text: &str) -> String {
        let Some(token) = self.latest() else {
            return text.to_owned();
        };
        let start = &token.value[..token.value.len().min(16)];
        match text.split_once(start) {
            Some((before, _)) => format!("{before}…"),
            None => text.to_owned(),
        }
    }

    fn latest(&self) -> Option<Token> {
        self.0.latest.lock().expect("no holder panics").clone()
    }
}

impl TokenSource {
    fn fetch(&self, timeout: Duration) -> Result<Token> {
        match self {
            Self::ClientCredentials(client) => client.fetch(timeout),
            Self::Command(line) => command::stdout_of("sh", &["-c", line], timeout)
                .and_then(|printed| Token::parse(&printed))
                .context("sasl.oauthbearer.token.command gave no token"),
            Self::File(path) => Token::parse(&small_file::read_text(path)?)
                .with_context(|| path.display().to_string()),
            Self::Fixed(token) => Token::parse(token).context("oauth.access.token"),
            Self::Unsigned { subject } => Token::parse(&jwt("none", json!({"sub": subject}), "")),
            Self::MskIam(iam) => iam.fetch(timeout).context("cannot log in with MSK IAM"),
            Self::Google => google::fetch(timeout).context("cannot log in to Google Cloud"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_token_is_cut_from_a_brokers_words() {
        let tokens = Tokens::new(
            TokenSource::Fixed("0123456789abcdefghij".into()),
            Vec::new(),
        );
        tokens.current(Duration::ZERO).unwrap();
        assert_eq!(
            tokens.redact("bad token 0123456789abcdefg..."),
            "bad token …"
        );
        assert_eq!(tokens.redact("access denied"), "access denied");
    }
}
