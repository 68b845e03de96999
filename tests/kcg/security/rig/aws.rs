//! Stand-ins on loopback for an MSK broker's login and for AWS's sources of credentials.
//!
//! Each access key id says where it came from, so the principal of a login can be read from it.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::{kafka, web};

const SASL_AUTHENTICATE: [u8; 2] = 36i16.to_be_bytes();
const SASL_AUTHENTICATION_FAILED: [u8; 2] = 58i16.to_be_bytes();
const EXPIRATION: &str = "2100-01-01T00:00:00Z";

/// Serves STS, container credentials at `/container` and instance metadata, and returns its URL.
pub fn credential_services() -> String {
    web::serve(None, |request| {
        let credentials = |id: &str| {
            let reply = json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": "hunter2",
                               "Token": "hunter2", "Expiration": EXPIRATION});
            Ok(reply.to_string())
        };
        match request.target.as_str() {
            "/container" => credentials("CONTAINER"),
            "/latest/api/token" => Ok("session".into()),
            "/latest/meta-data/iam/security-credentials/" => Ok("node".into()),
            "/latest/meta-data/iam/security-credentials/node" => credentials("INSTANCE"),
            _ => sts(&request),
        }
    })
}

/// Lets anyone assume any role but `forbidden`.
fn sts(request: &web::Request) -> Result<String, String> {
    let form = format!("{}&{}", request.target.replace('?', "&"), request.body);
    let role = field(&form, "RoleArn");
    let role = role.rsplit('/').next().unwrap();
    if matches!(role, "" | "forbidden") {
        return Err(
            "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>".into(),
        );
    }
    let caller = match request.authorization.split_once("Credential=") {
        Some((_, scope)) => scope.split('/').next().unwrap().to_owned(),
        None => field(&form, "WebIdentityToken"),
    };
    let action = field(&form, "Action");
    Ok(format!(
        "<{action}Response><{action}Result><Credentials>\
         <AccessKeyId>{role}_assumed_by_{caller}</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey>\
         <SessionToken>hunter2</SessionToken><Expiration>{EXPIRATION}</Expiration>\
         </Credentials></{action}Result></{action}Response>"
    ))
}

fn field(form: &str, name: &str) -> String {
    form_urlencoded::parse(form.as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
        .unwrap_or_default()
}

/// A relay to the test broker's SASL_PLAINTEXT listener that refuses logins as MSK does.
pub struct Msk {
    pub address: String,
    refusals: Arc<Mutex<Vec<Instant>>>,
}

impl Msk {
    /// Refuses every IAM token with a message that names the access key that signed it.
    pub fn naming_the_signer() -> Self {
        Self::start(usize::MAX, |request| {
            let request = String::from_utf8_lossy(request);
            let (_, rest) = request.split_once("auth=Bearer ").unwrap();
            let token = rest.split('\x01').next().unwrap();
            let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
            let scope = field(&url, "X-Amz-Credential");
            format!("signed by {}", scope.split('/').next().unwrap())
        })
    }

    /// Passes logins on to the broker after it has throttled this many.
    pub fn throttling(logins: usize) -> Self {
        Self::start(logins, |_| "[0a1b2c3d]: Too many connects".into())
    }

    /// When each login was refused.
    pub fn refusals(&self) -> Vec<Instant> {
        self.refusals.lock().unwrap().clone()
    }

    fn start(most_refusals: usize, message_for: fn(&[u8]) -> String) -> Self {
        let broker = kafka().address("SASL");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let msk = Self {
            address: listener.local_addr().unwrap().to_string(),
            refusals: Arc::default(),
        };
        let refusals = Arc::clone(&msk.refusals);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let refusals = Arc::clone(&refusals);
                let refuse = move |request: &[u8]| {
                    let mut refusals = refusals.lock().unwrap();
                    if refusals.len() == most_refusals {
                        return None;
                    }
                    refusals.push(Instant::now());
                    Some(message_for(request))
                };
                thread::spawn(move || relay(client, broker, refuse));
            }
        });
        msk
    }
}

fn relay(
    mut client: TcpStream,
    broker: &str,
    refuse: impl Fn(&[u8]) -> Option<String>,
) -> io::Result<()> {
    let mut broker = TcpStream::connect(broker)?;
    loop {
        let request = read_frame(&mut client)?;
        if request.starts_with(&SASL_AUTHENTICATE)
            && let Some(message) = refuse(&request)
        {
            let correlation_id = &request[4..8];
            // Version 1 of the response ends in empty auth bytes and a session lifetime of zero.
            let response = [
                correlation_id,
                &SASL_AUTHENTICATION_FAILED,
                &(message.len() as u16).to_be_bytes(),
                message.as_bytes(),
                &[0; 12],
            ];
            write_frame(&mut client, &response.concat())?;
        } else {
            write_frame(&mut broker, &request)?;
            write_frame(&mut client, &read_frame(&mut broker)?)?;
        }
    }
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame)
}

fn write_frame(stream: &mut TcpStream, frame: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}
