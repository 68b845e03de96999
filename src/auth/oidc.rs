//! The OAuth client credentials grant.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::x509::X509;
use serde_json::Value;
use ureq::tls::{Certificate, RootCerts};

use super::{Token, http_agent};

/// The codes of RFC 6749. The rest of a refusal is not shown, as some servers repeat the secret.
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
    /// Whether to escape the id and secret as the RFC asks, which Java by default does not.
    pub url_encode: bool,
    /// Empty for the system's certificates.
    pub trusted: Vec<X509>,
    pub encoding_hint: Option<&'static str>,
}

impl ClientCredentials {
    pub(super) fn fetch(&self, timeout: Duration) -> Result<Token> {
        // The rest of the URL may hold credentials.
        let host = self.endpoint.host().unwrap_or_default();
        self.request(timeout)
            .with_context(|| format!("cannot get a token from the token endpoint on {host}"))
    }

    fn request(&self, timeout: Duration) -> Result<Token> {
        let fields = [
            ("grant_type", Some("client_credentials")),
            ("scope", self.scope.as_deref()),
            ("audience", self.audience.as_deref()),
        ];
        let sent = http_agent(self.roots()?, timeout)
            .post(&self.endpoint)
            .header("Authorization", self.authorization())
            .header("Accept", "application/json")
            .send_form(
                fields
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value?))),
            );
        let mut response = match sent {
            Err(error) if error.to_string().contains("certificate verify failed") => bail!(
                "its certificate is not trusted for that name; give its CA in https.ca.location, or \
                 as ssl.truststore.location inside sasl.jaas.config"
            ),
            sent => sent?,
        };
        let body = response.body_mut().read_to_string()?;
        if response.status().is_success() {
            return Token::parse(&body);
        }
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        let code = ERROR_CODES.iter().find(|code| reply["error"] == **code);
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        let advice = match response.status().as_u16() {
            400 | 401 | 403 => format!("check the secret and scope of client {:?}", self.id),
            _ => "check sasl.oauthbearer.token.endpoint.url".to_owned(),
        };
        let hint = self
            .encoding_hint
            .map(|hint| format!("; {hint}"))
            .unwrap_or_default();
        bail!("it answered {}{code}; {advice}{hint}", response.status())
    }

    fn authorization(&self) -> String {
        let pair = [&self.id, &self.secret].map(|part| match self.url_encode {
            true => form_urlencoded::byte_serialize(part.as_bytes()).collect(),
            false => part.clone(),
        });
        format!("Basic {}", BASE64_STANDARD.encode(pair.join(":")))
    }

    fn roots(&self) -> Result<RootCerts> {
        if self.trusted.is_empty() {
            return Ok(RootCerts::PlatformVerifier);
        }
        let roots = self
            .trusted
            .iter()
            .map(|root| Ok(Certificate::from_der(&root.to_der()?).to_owned()));
        Ok(RootCerts::new_with_certs(
            &roots.collect::<Result<Vec<_>>>()?,
        ))
    }
}
