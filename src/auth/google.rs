//! Google's Managed Service for Apache Kafka, with the credentials that `gcloud` finds.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::command;
use super::token::{Token, jwt};
use crate::small_file;

pub fn fetch(timeout: Duration) -> Result<Token> {
    let printed = command::stdout_of(
        "gcloud",
        &["auth", "application-default", "print-access-token"],
        timeout,
    )
    .context("gcloud auth application-default print-access-token")?;
    let access_token = Token::parse(&printed)?;
    Token::parse(&wrap(&access_token.value, &account(timeout)?))
}

/// The service wants the access token where a JWT has its signature.
fn wrap(access_token: &str, account: &str) -> String {
    jwt(
        "GOOG_OAUTH2_TOKEN",
        json!({"iss": "Google", "scope": "kafka", "sub": account}),
        access_token,
    )
}

/// The address of the account that the access token belongs to.
fn account(timeout: Duration) -> Result<String> {
    if let Ok(account) = env::var("GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL") {
        return Ok(account);
    }
    if let Some(file) = env::var_os("GOOGLE_APPLICATION_CREDENTIALS") {
        let key: Value =
            serde_json::from_slice(&small_file::read(Path::new(&file))?).unwrap_or_default();
        if let Some(account) = key["client_email"].as_str() {
            return Ok(account.to_owned());
        }
    }
    let account = command::stdout_of("gcloud", &["config", "get-value", "account"], timeout)?;
    ensure!(
        account.contains('@'),
        "gcloud names no account; set GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"
    );
    Ok(account.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    use super::*;

    #[test]
    fn the_access_token_is_the_third_part() {
        let token = wrap("ya29.abc", "ops@example.com");
        let parts: Vec<_> = token
            .split('.')
            .map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap())
            .collect();
        let [header, claims] =
            [0, 1].map(|index| serde_json::from_slice::<Value>(&parts[index]).unwrap());
        assert_eq!(header, json!({"typ": "JWT", "alg": "GOOG_OAUTH2_TOKEN"}));
        assert_eq!(
            [&claims["sub"], &claims["scope"]],
            ["ops@example.com", "kafka"]
        );
        assert!(claims["exp"].as_i64() > claims["iat"].as_i64());
        assert_eq!(parts[2], b"ya29.abc");
    }
}
