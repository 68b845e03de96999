//! Files, HTTP, commands and hashes for the AWS library, which brings none of its own.

use std::time::Duration;

use bytes::Bytes;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, OsEnv, Result,
};
use ureq::tls::RootCerts;

use super::{command, http_agent};
use crate::small_file;

/// Away from EC2 the instance metadata service is silent rather than closed.
const METADATA_TIMEOUT: Duration = Duration::from_secs(1);

pub fn context(timeout: Duration) -> Context {
    let host = Host { timeout };
    Context::new()
        .with_env(OsEnv)
        .with_file_read(host)
        .with_http_send(host)
        .with_command_execute(host)
        .with_crypto(host)
}

#[derive(Clone, Copy, Debug)]
struct Host {
    timeout: Duration,
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(small_file::read(path.as_ref())?)
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let is_metadata = request.uri().path().starts_with("/latest/");
        let timeout = if is_metadata {
            METADATA_TIMEOUT
        } else {
            self.timeout
        };
        let failed = |error: ureq::Error| Error::unexpected(error.to_string());
        let agent = http_agent(RootCerts::PlatformVerifier, timeout);
        let (head, mut body) = agent
            .run(request.map(Vec::from))
            .map_err(failed)?
            .into_parts();
        Ok(http::Response::from_parts(
            head,
            body.read_to_vec().map_err(failed)?.into(),
        ))
    }
}

impl CommandExecute for Host {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let stdout = command::print(program, arguments, self.timeout)?.into_bytes();
        Ok(CommandOutput {
            status: 0,
            stdout,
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
