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

/// The first token is also bounded by the command's own deadline.
const FETCH_LIMIT: Duration = Duration::from_secs(60);
/// Short naps notice a dropped client, and a laptop that slept past the token's end.
const NAP: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// Returns at once; the client connects when it has a token. Being left without one is reported as
/// an error event, for [`failure_in`] to find.
pub fn keep_supplied(client: &Arc<Client>, tokens: &Tokens) {
    // The token endpoint may use TLS even if the brokers do not. The client has no token yet, so it
    // has not started a handshake.
    certificates::allow_partial_chains();
    let client = Arc::downgrade(client);
    let tokens = tokens.clone();
    thread::spawn(move || supply(&client, &tokens));
}

pub fn failure_in(error: &str) -> Option<&str> {
    error.strip_prefix("Failed to acquire SASL OAUTHBEARER token: ")
}

/// Runs until the client is gone.
fn supply(client: &Weak<Client>, tokens: &Tokens) -> Option<()> {
    let mut expires = UNIX_EPOCH;
    loop {
        let fetched = tokens.current(FETCH_LIMIT);
        let live = client.upgrade()?;
        let due = match fetched.and_then(|token| hand_over(&live, &token, tokens).map(|()| token)) {
            Ok(token) => {
                expires = token.expires;
                token.renew_at
            }
            Err(error) => {
                // While the last token is good, a failed renewal harms nothing.
                if expires <= SystemTime::now() {
                    report(&live, &error);
                }
                SystemTime::now() + RETRY_PAUSE
            }
        };
        drop(live);
        thread::sleep(NAP);
        while SystemTime::now() < due && client.strong_count() > 0 {
            thread::sleep(NAP);
        }
        client.upgrade()?;
    }
}

fn hand_over(client: &Client, token: &Token, tokens: &Tokens) -> Result<()> {
    let value = CString::new(token.value.as_str())?;
    let end = token
        .expires
        .duration_since(UNIX_EPOCH)?
        .as_millis()
        .try_into()?;
    let words = tokens
        .extensions()
        .iter()
        .flat_map(|extension| [&extension.name, &extension.value]);
    let words = words
        .map(|word| CString::new(word.as_str()))
        .collect::<Result<Vec<_>, _>>()?;
    let mut extensions: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    // The library's explanation quotes the value, so it goes unread.
    let mut explanation = [0; 256];
    // SAFETY: the client is live, the strings outlive the call, which copies them, and each length
    // is that of its array.
    let code = unsafe {
        rd::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            value.as_ptr(),
            end,
            // Only the library's logs use this name; the broker reads the token.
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

fn report(client: &Client, error: &anyhow::Error) {
    let text = CString::new(format!("{error:#}").replace('\0', "")).expect("no NUL is left");
    // SAFETY: the client is live, and the text is copied.
    unsafe { rd::rd_kafka_oauthbearer_set_token_failure(client.native_ptr(), text.as_ptr()) };
}
