//! Gives reqsign the environment, files, HTTP, commands and hashes, since it has none of its own.

use std::{env, fmt};

use bytes::Bytes;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv,
};

use crate::auth::command;
use crate::auth::http_client::HttpClient;
use crate::small_file;

pub fn new(http: HttpClient) -> Context {
    let host = Host { http };
    Context::new()
        .with_env(environment())
        .with_file_read(host.clone())
        .with_http_send(host.clone())
        .with_command_execute(host.clone())
        .with_crypto(host)
}

/// An empty variable counts as unset, as it does in the AWS SDK for Java. CI systems and Compose
/// files often pass `AWS_ACCESS_KEY_ID=` when they have no key.
fn environment() -> StaticEnv {
    let envs = env::vars_os()
        .filter(|(_, value)| !value.is_empty())
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    StaticEnv {
        home_dir: env::home_dir(),
        envs,
    }
}

/// Why an HTTP request got no response.
#[derive(Debug)]
pub struct HttpFailure(anyhow::Error);

impl fmt::Display for HttpFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for HttpFailure {}

#[derive(Clone, Debug)]
struct Host {
    http: HttpClient,
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(small_file::read(path.as_ref())?)
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        match self.http.send(request.map(Vec::from)) {
            Ok(response) => Ok(response.map(Bytes::from)),
            Err(error) => {
                Err(Error::unexpected("the request failed").with_source(HttpFailure(error)))
            }
        }
    }
}

impl CommandExecute for Host {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let stdout = command::stdout_of(program, arguments, self.http.timeout)?;
        Ok(CommandOutput {
            status: 0,
            stdout: stdout.into_bytes(),
            stderr: Vec::new(),
        })
    }
}

impl CryptoProvider for Host {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        Ok(openssl::sha::sha1(input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        Ok(openssl::sha::sha256(input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        Ok(hmac(MessageDigest::sha1(), key, input)?)
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        Ok(hmac(MessageDigest::sha256(), key, input)?)
    }
}

fn hmac<const N: usize>(
    digest: MessageDigest,
    key: &[u8],
    input: &[u8],
) -> anyhow::Result<[u8; N]> {
    let key = PKey::hmac(key)?;
    let mut code = [0; N];
    openssl::sign::Signer::new(digest, &key)?.sign_oneshot(&mut code, input)?;
    Ok(code)
}
