//! An OAuth token endpoint on loopback.

use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use serde_json::json;

use super::pki::Identity;
use super::web;

pub const CLIENT_SECRET: &str = "client-hunter2";
/// A second secret, which is accepted only if it was form-encoded.
pub const SECRET_WITH_PLUS: &str = "a+b/%41-hunter2";

static KEY: LazyLock<PKey<Private>> =
    LazyLock::new(|| PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap());

pub struct Issuer {
    pub url: String,
    granted: Arc<Mutex<Vec<web::Request>>>,
}

impl Issuer {
    /// Gives the client `alice` tokens that last `seconds`, over TLS if there is an identity.
    pub fn start(seconds: i64, identity: Option<&Identity>) -> Self {
        let granted = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&granted);
        let url = web::serve(identity, move |request| {
            let offered = BASE64_STANDARD
                .decode(request.authorization.trim_start_matches("Basic "))
                .unwrap();
            let offered = String::from_utf8(offered).unwrap();
            // RFC 6749 has the server decode the pair, as Keycloak does.
            let (decoded, _) = form_urlencoded::parse(offered.as_bytes()).next().unwrap();
            let secret = decoded.strip_prefix("alice:");
            if request.target != "/token"
                || !matches!(secret, Some(CLIENT_SECRET | SECRET_WITH_PLUS))
            {
                // Some real servers repeat what they were sent.
                return Err(
                    json!({"error": "invalid_client", "error_description": offered}).to_string(),
                );
            }
            log.lock().unwrap().push(request);
            Ok(json!({"access_token": token("alice", seconds), "expires_in": seconds}).to_string())
        });
        Self {
            url: url + "/token",
            granted,
        }
    }

    /// The form of each request that got a token.
    pub fn granted(&self) -> Vec<String> {
        let requests = self.granted.lock().unwrap();
        requests.iter().map(|it| it.body.clone()).collect()
    }

    /// For each request that got a token, whether it came with a client certificate.
    pub fn client_certificates(&self) -> Vec<bool> {
        let requests = self.granted.lock().unwrap();
        requests
            .iter()
            .map(|it| it.has_client_certificate)
            .collect()
    }
}

pub fn token(subject: &str, seconds: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    let header = json!({"alg": "RS256", "kid": "test"});
    let claims =
        json!({"sub": subject, "iss": "test", "aud": "kafka", "iat": now, "exp": now + seconds});
    let signed = [header, claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let mut signer = Signer::new(MessageDigest::sha256(), &KEY).unwrap();
    format!(
        "{signed}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(signer.sign_oneshot_to_vec(signed.as_bytes()).unwrap())
    )
}

/// The public key, as the broker reads it.
pub fn key_set() -> String {
    let key = KEY.rsa().unwrap();
    let [n, e] = [key.n(), key.e()].map(|number| BASE64_URL_SAFE_NO_PAD.encode(number.to_vec()));
    json!({"keys": [{"kty": "RSA", "kid": "test", "n": n, "e": e}]}).to_string()
}
