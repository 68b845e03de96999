//! Amazon MSK's IAM login: the token is a presigned request for `kafka-cluster:Connect`.

mod context;
mod credentials;

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::x509::X509;
use pollster::block_on;
use reqsign_aws_v4::{Credential, EMPTY_STRING_SHA256, PayloadHash, RequestSigner, SharedConfig};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, SignRequest};

use super::http_client::HttpClient;
use super::token::Token;
use credentials::CredentialChain;

const LIFETIME: Duration = Duration::from_secs(900);

pub struct MskIam {
    /// `None` if the brokers' host names do not contain a region.
    pub region: Option<String>,
    pub principal: IamPrincipal,
    /// The trust store for STS and SSO. When it is empty, the system's certificates are trusted.
    pub trusted: Vec<X509>,
}

/// Whom the JAAS options say to log in as.
pub enum IamPrincipal {
    Profile(String),
    /// The role is assumed with `keys`, or else with the default chain's credentials.
    Role {
        role: Role,
        keys: Option<AccessKeys>,
    },
    /// Whoever the default credential chain finds.
    Default,
}

pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub sts_region: Option<String>,
    pub duration_seconds: Option<u32>,
}

impl Role {
    pub fn new(arn: String) -> Self {
        Self {
            arn,
            session_name: None,
            external_id: None,
            sts_region: None,
            duration_seconds: None,
        }
    }
}

pub struct AccessKeys {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

impl MskIam {
    /// The region in a name such as `b-1.demo.abc.c2.kafka.eu-west-1.amazonaws.com:9098`.
    pub fn region_of(bootstrap: &[String]) -> Option<String> {
        for address in bootstrap {
            if let Some((name, _)) = address.split_once(".amazonaws.com")
                && let Some((service, region)) = name.rsplit_once('.')
                && (service.ends_with(".kafka") || service.ends_with(".kafka-serverless"))
            {
                return Some(region.to_owned());
            }
        }
        None
    }

    pub(super) fn fetch(&self, timeout: Duration) -> Result<Token> {
        let context = context::new(HttpClient {
            trusted: self.trusted.clone(),
            timeout,
            may_use_proxy: true,
        });
        let region = self.region(&context)?;
        let chain = CredentialChain {
            context: &context,
            region: &region,
            timeout,
        };
        let credential = chain.resolve(&self.principal)?;
        let now = Timestamp::now();
        let url = presign(&context, &credential, &region, now)?;
        // A signature is valid only for as long as the session that made it.
        let expires = match credential.expires_in {
            Some(session_end) => session_end.min(now + LIFETIME),
            None => now + LIFETIME,
        };
        Token::new(BASE64_URL_SAFE_NO_PAD.encode(url), expires.as_system_time())
    }

    fn region(&self, context: &Context) -> Result<String> {
        if let Some(region) = &self.region {
            return Ok(region.clone());
        }
        let config = match &self.principal {
            IamPrincipal::Profile(name) => SharedConfig::new().with_profile(name),
            _ => SharedConfig::new(),
        };
        let region = block_on(config.resolve_region(context)).map_err(without_sources)?;
        region.context("the broker's name does not tell its region; set AWS_REGION")
    }
}

/// Keeps only reqsign's own message, because its sources can quote a reply or a credentials file.
/// The cause of a failed HTTP request quotes neither, and is kept.
fn without_sources(error: reqsign_core::Error) -> anyhow::Error {
    let error = anyhow::Error::from(error);
    let failure = error
        .chain()
        .find_map(|source| source.downcast_ref::<context::HttpFailure>());
    match failure {
        Some(failure) => anyhow!("{error}: {failure}"),
        None => anyhow!("{error}"),
    }
}

fn presign(
    context: &Context,
    credential: &Credential,
    region: &str,
    now: Timestamp,
) -> Result<String> {
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let (mut request, ()) = http::Request::get(url)
        .extension(PayloadHash::new(EMPTY_STRING_SHA256)?)
        .body(())?
        .into_parts();
    let signer = RequestSigner::new("kafka-cluster", region).with_time(now);
    block_on(signer.sign_request(context, &mut request, Some(credential), Some(LIFETIME)))
        .map_err(without_sources)?;
    Ok(format!(
        "{}&User-Agent=kcg%2F{}",
        request.uri,
        env!("CARGO_PKG_VERSION")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are those of Amazon's aws-msk-iam-sasl-signer-python 1.0.2 for the same input.
    #[test]
    fn the_signature_is_the_one_amazons_signer_makes() {
        for (session_token, signature) in [
            (
                None,
                "512ee47ead927673acf36cf0ad75225398e0e91245356e7409c05a04e6cce496",
            ),
            (
                Some("session/token+1="),
                "a50fd208eadbf6e5a21a6cbb5f52bd32a5c3f617d3c8bc101ec478acc90dcece",
            ),
        ] {
            let credential = Credential {
                access_key_id: "AKIDEXAMPLE".into(),
                secret_access_key: "example-secret-key".into(),
                session_token: session_token.map(Into::into),
                expires_in: None,
            };
            let context = context::new(HttpClient {
                trusted: Vec::new(),
                timeout: Duration::ZERO,
                may_use_proxy: false,
            });
            let now = "2026-03-04T05:06:07Z".parse().unwrap();
            let url = presign(&context, &credential, "eu-west-1", now).unwrap();

            let query = url
                .strip_prefix("https://kafka.eu-west-1.amazonaws.com/?")
                .unwrap();
            let mut fields: Vec<&str> = query.split('&').collect();
            fields.sort();
            let signature = format!("X-Amz-Signature={signature}");
            let expected = [
                Some("Action=kafka-cluster%3AConnect"),
                Some(concat!("User-Agent=kcg%2F", env!("CARGO_PKG_VERSION"))),
                Some("X-Amz-Algorithm=AWS4-HMAC-SHA256"),
                Some(
                    "X-Amz-Credential=AKIDEXAMPLE%2F20260304%2Feu-west-1%2Fkafka-cluster%2Faws4_request",
                ),
                Some("X-Amz-Date=20260304T050607Z"),
                Some("X-Amz-Expires=900"),
                session_token.and(Some("X-Amz-Security-Token=session%2Ftoken%2B1%3D")),
                Some(&signature),
                Some("X-Amz-SignedHeaders=host"),
            ];
            assert_eq!(fields, expected.into_iter().flatten().collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_region_is_read_from_the_brokers_name() {
        for (address, region) in [
            (
                "b-1.demo.abc.c2.kafka.eu-west-1.amazonaws.com:9098",
                Some("eu-west-1"),
            ),
            (
                "boot-abc.c1.kafka-serverless.us-east-2.amazonaws.com:9098",
                Some("us-east-2"),
            ),
            (
                "b-2.demo.c3.kafka.cn-north-1.amazonaws.com.cn:9098",
                Some("cn-north-1"),
            ),
            ("balancer.eu-west-1.elb.amazonaws.com:9098", None),
            ("kafka.internal:9098", None),
        ] {
            assert_eq!(MskIam::region_of(&[address.to_owned()]).as_deref(), region);
        }
    }
}
