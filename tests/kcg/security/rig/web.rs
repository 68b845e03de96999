//! A small HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};

use super::pki::Identity;

#[derive(Clone)]
pub struct Request {
    /// The path and query.
    pub target: String,
    pub authorization: String,
    pub body: String,
    pub has_client_certificate: bool,
}

/// An HTTP proxy that notes what it is asked for, and forwards nothing.
pub struct Proxy {
    pub url: String,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn start() -> Self {
        let targets = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&targets);
        let url = serve(None, move |request| {
            log.lock().unwrap().push(request.target);
            Err(String::new())
        });
        Self { url, targets }
    }

    pub fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

/// Returns the server's URL. `answer` gives the body of a 200, or of a 401. With an identity the
/// server speaks TLS, and accepts any client certificate or none.
pub fn serve(
    identity: Option<&Identity>,
    answer: impl Fn(Request) -> Result<String, String> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let scheme = if identity.is_some() { "https" } else { "http" };
    let url = format!(
        "{scheme}://localhost:{}",
        listener.local_addr().unwrap().port()
    );
    let acceptor = identity.map(|identity| {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        builder.set_private_key(&identity.key).unwrap();
        builder.set_certificate(&identity.chain[0]).unwrap();
        builder
            .add_extra_chain_cert(identity.chain[1].clone())
            .unwrap();
        builder.set_verify_callback(SslVerifyMode::PEER, |_, _| true);
        builder.set_session_id_context(b"test").unwrap();
        builder.build()
    });
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let Some(acceptor) = &acceptor else {
                exchange(stream, false, &answer);
                continue;
            };
            // The handshake fails when the client does not trust the certificate.
            if let Ok(stream) = acceptor.accept(stream) {
                let has_client_certificate = stream.ssl().peer_certificate().is_some();
                exchange(stream, has_client_certificate, &answer);
            }
        }
    });
    url
}

fn exchange(
    stream: impl Read + Write,
    has_client_certificate: bool,
    answer: impl Fn(Request) -> Result<String, String>,
) {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> = stream
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return;
    };
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields
            .find(|field| field.0.eq_ignore_ascii_case(name))
            .map_or("", |field| field.1)
    };
    let mut body = String::new();
    stream
        .by_ref()
        .take(header("content-length").parse().unwrap_or(0))
        .read_to_string(&mut body)
        .unwrap();

    let answered = answer(Request {
        target: target.into(),
        authorization: header("authorization").into(),
        body,
        has_client_certificate,
    });
    let status = if answered.is_ok() {
        "200 OK"
    } else {
        "401 Unauthorized"
    };
    let (Ok(body) | Err(body)) = answered;
    let reply = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    // A client may have ended while its renewal was under way.
    let _ = stream.get_mut().write_all(reply.as_bytes());
}
