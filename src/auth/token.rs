//! A bearer token, and when it expires.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

/// The lifetime of a token that does not say when it expires.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);

/// The share of its lifetime after which a token is renewed. It is the default of Java's
/// `sasl.login.refresh.window.factor`.
const REFRESH_WINDOW_FACTOR: f64 = 0.8;

#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires: SystemTime,
    pub renew_at: SystemTime,
}

impl Token {
    /// Reads a bare token, or the JSON of a token endpoint.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let reply: Value = serde_json::from_str(text).unwrap_or_default();
        let value = if reply.is_object() {
            reply["access_token"]
                .as_str()
                .context("the JSON has no access_token")?
        } else {
            text.trim()
        };
        ensure!(
            !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic()),
            "expected one token, or JSON with an access_token"
        );
        let now = SystemTime::now();
        let expires = add_seconds(UNIX_EPOCH, &claims(value)["exp"])
            .or_else(|| add_seconds(now, &reply["expires_in"]))
            .unwrap_or(now + ASSUMED_LIFETIME);
        Self::new(value.to_owned(), expires)
    }

    pub(super) fn new(value: String, expires: SystemTime) -> Result<Self> {
        let now = SystemTime::now();
        let lifetime = expires
            .duration_since(now)
            .ok()
            .context("the token has expired; renew it, or check this machine's clock")?;
        Ok(Self {
            value,
            expires,
            renew_at: now + lifetime.mul_f64(REFRESH_WINDOW_FACTOR),
        })
    }
}

fn add_seconds(start: SystemTime, seconds: &Value) -> Option<SystemTime> {
    start.checked_add(Duration::try_from_secs_f64(seconds.as_f64()?).ok()?)
}

/// The claims of a JWT, or null for any other token. Verifying them is the broker's job.
fn claims(token: &str) -> Value {
    let payload = token
        .split('.')
        .nth(1)
        .and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    payload
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default()
}

/// Writes a token in the form of a JWT that is valid from now.
pub(super) fn jwt(algorithm: &str, mut claims: Value, signature: &str) -> String {
    let now = jiff::Timestamp::now();
    claims["iat"] = now.as_second().into();
    claims["exp"] = (now + ASSUMED_LIFETIME).as_second().into();
    let header = json!({"typ": "JWT", "alg": algorithm});
    [&header.to_string(), &claims.to_string(), signature]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".")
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
