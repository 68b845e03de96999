//! An OAuth token endpoint on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use openssl::ssl::{SslAcceptor, SslMethod};
use serde_json::json;

use super::pki::Identity;

pub const CLIENT_SECRET: &str = "client-hunter2";

static KEY: LazyLock<PKey<Private>> = LazyLock::new(|| PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap());

pub struct Issuer {
    pub url: String,
    /// The form of each request that got a token.
    granted: Arc<Mutex<Vec<String>>>,
}

impl Issuer {
    /// Gives the client `alice` tokens that last `seconds`, over TLS if there is an identity.
    pub fn start(seconds: i64, identity: Option<&Identity>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if identity.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://localhost:{}/token", listener.local_addr().unwrap().port());
        let acceptor = identity.map(|identity| {
            let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
            builder.set_private_key(&identity.key).unwrap();
            builder.set_certificate(&identity.chain[0]).unwrap();
            builder.add_extra_chain_cert(identity.chain[1].clone()).unwrap();
            builder.build()
        });
        let granted = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&granted);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                match &acceptor {
                    None => answer(stream, seconds, &log),
                    // A client that distrusts the certificate hangs up.
                    Some(tls) => {
                        tls.accept(stream).into_iter().for_each(|stream| answer(stream, seconds, &log))
                    }
                }
            }
        });
        Self { url, granted }
    }

    pub fn granted(&self) -> Vec<String> {
        self.granted.lock().unwrap().clone()
    }
}

fn answer(stream: impl Read + Write, seconds: i64, granted: &Mutex<Vec<String>>) {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> =
        stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|field| field.0.eq_ignore_ascii_case(name)).map_or("", |field| field.1)
    };
    let mut form = String::new();
    stream.by_ref().take(header("content-length").parse().unwrap_or(0)).read_to_string(&mut form).unwrap();

    let offered = BASE64_STANDARD.decode(header("authorization").trim_start_matches("Basic ")).unwrap();
    let offered = String::from_utf8(offered).unwrap();
    let (status, body) = if offered == format!("alice:{CLIENT_SECRET}") {
        granted.lock().unwrap().push(form);
        ("200 OK", json!({"access_token": token("alice", seconds), "expires_in": seconds}))
    } else {
        // Some real servers repeat what they were sent.
        ("401 Unauthorized", json!({"error": "invalid_client", "error_description": offered}))
    };
    let body = body.to_string();
    let reply =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.get_mut().write_all(reply.as_bytes()).unwrap();
}

pub fn token(subject: &str, seconds: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    let header = json!({"alg": "RS256", "kid": "test"});
    let claims = json!({"sub": subject, "iss": "test", "aud": "kafka", "iat": now, "exp": now + seconds});
    let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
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
