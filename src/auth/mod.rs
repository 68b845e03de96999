//! Fetches OAUTHBEARER tokens.

mod aws;
mod aws_host;
mod command;
mod google;
mod oidc;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

pub use aws::{MskIam, Role};
pub use oidc::ClientCredentials;

use crate::small_file;

/// Taken for a token that does not say when it ends, and so how often such a one is renewed.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);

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
    MskIam(MskIam),
    Google,
}

/// A name and value sent to the broker beside the token.
pub struct Extension {
    pub name: String,
    pub value: String,
}

#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires: SystemTime,
    pub renew_at: SystemTime,
}

/// A source and its latest token, shared by every clone, so that many handles log in once.
#[derive(Clone)]
pub struct Tokens(Arc<Shared>);

struct Shared {
    source: TokenSource,
    extensions: Vec<Extension>,
    latest: Mutex<Option<Token>>,
    /// Held during a fetch, so that `latest` can be read meanwhile.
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
        if let Some(token) = self
            .latest()
            .filter(|token| SystemTime::now() < token.renew_at)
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

    /// `text` without the token, which a broker's validator may quote, whole or cut short.
    pub fn redact(&self, text: &str) -> String {
        let Some(token) = self.latest() else {
            return text.to_owned();
        };
        let start = &token.value[..token.value.len().min(16)];
        text.split_once(start)
            .map_or(text.to_owned(), |(before, _)| format!("{before}…"))
    }

    fn latest(&self) -> Option<Token> {
        self.0.latest.lock().expect("no holder panics").clone()
    }
}

impl TokenSource {
    fn fetch(&self, timeout: Duration) -> Result<Token> {
        match self {
            Self::ClientCredentials(client) => client.fetch(timeout),
            Self::Command(line) => command::print("sh", &["-c", line], timeout)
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

impl Token {
    /// Reads a bare token, or the JSON of a token endpoint.
    fn parse(text: &str) -> Result<Self> {
        let reply: Value = serde_json::from_str(text).unwrap_or_default();
        let value = match reply.is_object() {
            true => reply["access_token"]
                .as_str()
                .context("the JSON has no access_token")?,
            false => text.trim(),
        };
        ensure!(
            !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic()),
            "expected one token, or JSON with an access_token"
        );
        let after = |start: SystemTime, seconds: &Value| {
            start.checked_add(Duration::try_from_secs_f64(seconds.as_f64()?).ok()?)
        };
        let now = SystemTime::now();
        let expires =
            after(UNIX_EPOCH, &claims(value)["exp"]).or_else(|| after(now, &reply["expires_in"]));
        Self::new(value.to_owned(), expires.unwrap_or(now + ASSUMED_LIFETIME))
    }

    fn new(value: String, expires: SystemTime) -> Result<Self> {
        let now = SystemTime::now();
        let left = expires
            .duration_since(now)
            .ok()
            .context("the token has expired; renew it, or check this machine's clock")?;
        Ok(Self {
            value,
            expires,
            renew_at: now + left.mul_f64(0.8),
        })
    }
}

/// What a JWT says, unverified, which is the broker's job. Null for any other token.
fn claims(token: &str) -> Value {
    let payload = token
        .split('.')
        .nth(1)
        .and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    payload
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default()
}

/// A token in the form of a JWT, valid from now.
fn jwt(algorithm: &str, mut claims: Value, signature: &str) -> String {
    let now = jiff::Timestamp::now();
    claims["iat"] = now.as_second().into();
    claims["exp"] = (now + ASSUMED_LIFETIME).as_second().into();
    let header = json!({"typ": "JWT", "alg": algorithm});
    [&header.to_string(), &claims.to_string(), signature]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".")
}

/// A client that follows no redirect, which would carry credentials elsewhere.
fn http_agent(roots: ureq::tls::RootCerts, timeout: Duration) -> ureq::Agent {
    let tls = ureq::tls::TlsConfig::builder()
        .provider(ureq::tls::TlsProvider::NativeTls)
        .root_certs(roots);
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout));
    config
        .max_redirects(0)
        .http_status_as_error(false)
        .build()
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_left(text: &str) -> u64 {
        let left = Token::parse(text)
            .unwrap()
            .expires
            .duration_since(SystemTime::now());
        left.unwrap().as_secs_f64().round() as u64
    }

    fn ending_at(second: i64) -> String {
        format!(
            "e30.{}.",
            BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": second}).to_string())
        )
    }

    #[test]
    fn the_end_comes_from_the_token_then_from_the_reply() {
        let token = ending_at(jiff::Timestamp::now().as_second() + 1000);
        let reply = json!({"access_token": token, "expires_in": 60}).to_string();
        assert!((998..=1000).contains(&seconds_left(&reply)));
        assert_eq!(
            seconds_left(r#"{"access_token": "opaque", "expires_in": 60}"#),
            60
        );
        assert_eq!(seconds_left("opaque\n"), 300);
    }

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

    #[test]
    fn what_is_no_token_is_refused_unquoted() {
        for text in [
            "",
            "Token: hunter2",
            r#"{"token": "hunter2"}"#,
            &ending_at(1),
        ] {
            let error = Token::parse(text).err().expect(text);
            assert!(!format!("{error:#}").contains("hunter2"));
        }
    }
}
