//! The OAuth client credentials grant.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use openssl::x509::X509;
use serde_json::Value;

use super::http_client::HttpClient;
use super::token::Token;

/// The error codes of RFC 6749. Nothing else of an error response is shown, because some servers
/// repeat the secret in it.
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub struct ClientCredentials {
    pub endpoint: http::Uri,
    pub id: String,
    pub secret: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Whether to form-encode the id and secret, as RFC 6749 asks.
    pub encode_credentials: bool,
    /// Whether to form-encode the scope. Otherwise it is sent as it was written.
    pub encode_scope: bool,
    /// When this is empty, the system's certificates are trusted.
    pub trusted: Vec<X509>,
}

impl ClientCredentials {
    pub(super) fn fetch(&self, timeout: Duration) -> Result<Token> {
        // Only the host is shown, because the rest of the URL may hold credentials.
        let host = self.endpoint.host().unwrap_or_default();
        self.request(timeout)
            .with_context(|| format!("cannot get a token from the token endpoint on {host}"))
    }

    fn request(&self, timeout: Duration) -> Result<Token> {
        let request = http::Request::post(&self.endpoint)
            .header(AUTHORIZATION, self.authorization())
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(self.form().into_bytes())?;
        let client = HttpClient {
            trusted: self.trusted.clone(),
            timeout,
            may_use_proxy: true,
        };
        let response = match client.send(request) {
            Err(error) if format!("{error:#}").contains("certificate verify failed") => bail!(
                "its certificate is not trusted for that name; give its CA in https.ca.location, or \
                 as ssl.truststore.location inside sasl.jaas.config"
            ),
            sent => sent?,
        };
        let body = String::from_utf8_lossy(response.body());
        if response.status().is_success() {
            return Token::parse(&body);
        }
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        let code = match ERROR_CODES.iter().find(|code| reply["error"] == **code) {
            Some(code) => format!(" ({code})"),
            None => String::new(),
        };
        let hint = match response.status().as_u16() {
            400 | 401 | 403 => format!("check the secret and scope of client {:?}", self.id),
            _ => "check sasl.oauthbearer.token.endpoint.url".to_owned(),
        };
        bail!("it answered {}{code}; {hint}", response.status())
    }

    fn authorization(&self) -> String {
        let pair = if self.encode_credentials {
            format!("{}:{}", form_encode(&self.id), form_encode(&self.secret))
        } else {
            format!("{}:{}", self.id, self.secret)
        };
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    }

    fn form(&self) -> String {
        let mut form = "grant_type=client_credentials".to_owned();
        match &self.scope {
            Some(scope) if self.encode_scope => form += &format!("&scope={}", form_encode(scope)),
            Some(scope) => form += &format!("&scope={scope}"),
            None => {}
        }
        if let Some(audience) = &self.audience {
            form += &format!("&audience={}", form_encode(audience));
        }
        form
    }
}

fn form_encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
