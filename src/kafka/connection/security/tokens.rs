//! Keeps a client supplied with OAUTHBEARER tokens.
//!
//! librdkafka's own refresh callback runs only inside a consumer's poll and takes no extensions.

use std::ffi::{CString, c_char};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use rdkafka::bindings as rd;
use rdkafka::client::Client;

use super::certificates;
use crate::auth::{Token, Tokens};

/// The limit for each request or command. The wait for the first token also ends at `--timeout`.
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
/// The thread sleeps in short steps, so that it notices a dropped client, and a token that expired
/// while the machine was suspended.
const SLEEP_STEP: Duration = Duration::from_millis(200);
const RETRY_BACKOFF: Duration = Duration::from_secs(2);

/// Returns at once, and the client connects when it has a token. A failure to get one arrives as an
/// error event, which [`failure_in`] recognises.
pub fn keep_supplied(client: &Arc<Client>, tokens: &Tokens) {
    // The token endpoint may use TLS even if the brokers do not. The client has no token yet, so it
    // has not started a handshake.
    certificates::allow_partial_chains();
    let client = Arc::downgrade(client);
    let tokens = tokens.clone();
    thread::spawn(move || refresh_loop(&client, &tokens));
}

pub fn failure_in(error: &str) -> Option<&str> {
    error.strip_prefix("Failed to acquire SASL OAUTHBEARER token: ")
}

/// Runs until the client is gone.
fn refresh_loop(client: &Weak<Client>, tokens: &Tokens) {
    let mut expires = UNIX_EPOCH;
    while client.strong_count() > 0 {
        let next_refresh = match refresh(client, tokens) {
            Ok(token) => {
                expires = token.expires;
                token.renew_at
            }
            Err(error) => {
                // A failed refresh does no harm while the last token is still valid.
                if expires <= SystemTime::now()
                    && let Some(client) = client.upgrade()
                {
                    set_token_failure(&client, &error);
                }
                SystemTime::now() + RETRY_BACKOFF
            }
        };
        thread::sleep(SLEEP_STEP);
        while SystemTime::now() < next_refresh && client.strong_count() > 0 {
            thread::sleep(SLEEP_STEP);
        }
    }
}

/// The client is not held during the fetch, which would keep it from being destroyed.
fn refresh(client: &Weak<Client>, tokens: &Tokens) -> Result<Token> {
    let token = tokens.current(FETCH_TIMEOUT)?;
    if let Some(client) = client.upgrade() {
        set_token(&client, &token, tokens)?;
    }
    Ok(token)
}

fn set_token(client: &Client, token: &Token, tokens: &Tokens) -> Result<()> {
    let value = CString::new(token.value.as_str())?;
    let expires_ms = token
        .expires
        .duration_since(UNIX_EPOCH)?
        .as_millis()
        .try_into()?;
    // librdkafka takes the extensions as one array of alternating names and values.
    let mut strings = Vec::new();
    for extension in tokens.extensions() {
        strings.push(CString::new(extension.name.as_str())?);
        strings.push(CString::new(extension.value.as_str())?);
    }
    let mut extensions: Vec<*const c_char> = strings.iter().map(|it| it.as_ptr()).collect();
    // librdkafka's explanation is never read, because it quotes the value that it rejected.
    let mut explanation = [0; 256];
    // SAFETY: the client is live, the strings outlive the call, which copies them, and each length
    // is that of its array.
    let code = unsafe {
        rd::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            value.as_ptr(),
            expires_ms,
            // Only librdkafka's log uses this principal name. The broker reads it from the token.
            c"kcg".as_ptr(),
            extensions.as_mut_ptr(),
            extensions.len(),
            explanation.as_mut_ptr(),
            explanation.len(),
        )
    };
    ensure!(
        code == rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR,
        "the token has expired, or an extension is invalid: its name must be letters other than \
         'auth', and its value ASCII"
    );
    Ok(())
}

fn set_token_failure(client: &Client, error: &anyhow::Error) {
    let text = CString::new(format!("{error:#}").replace('\0', "")).expect("no NUL is left");
    // SAFETY: the client is live, and the text is copied.
    unsafe { rd::rd_kafka_oauthbearer_set_token_failure(client.native_ptr(), text.as_ptr()) };
}
