//! Amazon MSK's IAM login: the token is a presigned request for `kafka-cluster:Connect`.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider, EMPTY_STRING_SHA256,
    PayloadHash, RequestSigner, SharedConfig,
};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, ProvideCredential, SignRequest, Signer};

use super::{Token, aws_host};

const LIFETIME: Duration = Duration::from_secs(900);

pub struct MskIam {
    /// Unset when the brokers' names do not tell it.
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role: Option<Role>,
}

/// A role to assume before signing.
pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub sts_region: Option<String>,
}

impl MskIam {
    /// The region in a name such as `b-1.demo.abc.c2.kafka.eu-west-1.amazonaws.com:9098`.
    pub fn region_of(bootstrap: &[String]) -> Option<String> {
        bootstrap.iter().find_map(|address| {
            let (service, region) = address.split_once(".amazonaws.com")?.0.rsplit_once('.')?;
            (service.ends_with(".kafka") || service.ends_with(".kafka-serverless"))
                .then(|| region.to_owned())
        })
    }

    pub(super) fn fetch(&self, timeout: Duration) -> Result<Token> {
        let context = aws_host::context(timeout);
        pollster::block_on(async {
            let region = self.region(&context).await?;
            let credential = self.credential(&context, &region).await?;
            let now = Timestamp::now();
            let url = presign(&context, &credential, &region, now).await?;
            // A signature dies with the session that made it.
            let expires = credential
                .expires_in
                .map_or(now + LIFETIME, |end| end.min(now + LIFETIME));
            Token::new(BASE64_URL_SAFE_NO_PAD.encode(url), expires.as_system_time())
        })
    }

    async fn region(&self, context: &Context) -> Result<String> {
        if let Some(region) = &self.region {
            return Ok(region.clone());
        }
        let config = self
            .profile
            .iter()
            .fold(SharedConfig::new(), SharedConfig::with_profile);
        let region = config.resolve_region(context).await.map_err(headline)?;
        region.context("the broker's name does not tell its region; set AWS_REGION")
    }

    async fn credential(&self, context: &Context, region: &str) -> Result<Credential> {
        let chain = DefaultCredentialProvider::builder();
        let chain = match &self.profile {
            // A mistyped profile must not fall through to some other identity.
            Some(profile) => chain
                .with_profile(profile)
                .no_env()
                .no_ecs()
                .no_imds()
                .build(),
            None => chain.build(),
        };
        let found = match &self.role {
            None => chain.provide_credential(context).await,
            Some(role) => {
                let region = role.sts_region.as_deref().unwrap_or(region);
                let signer = Signer::new(context.clone(), chain, RequestSigner::new("sts", region));
                let provider = AssumeRoleCredentialProvider::new(role.arn.clone(), signer)
                    .with_region(region.to_owned())
                    .with_regional_sts_endpoint()
                    .with_role_session_name(
                        role.session_name.as_deref().unwrap_or("kcg").to_owned(),
                    );
                let provider = role
                    .external_id
                    .iter()
                    .cloned()
                    .fold(provider, AssumeRoleCredentialProvider::with_external_id);
                provider.provide_credential(context).await
            }
        };
        found.map_err(headline)?.with_context(|| match &self.profile {
            Some(profile) => format!("the AWS profile {profile:?} has no credentials; check awsProfileName, or run aws sso login"),
            None => "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned(),
        })
    }
}

/// The library's own words, without their sources, which can quote a reply or a credentials file.
fn headline(error: reqsign_core::Error) -> anyhow::Error {
    anyhow!("{error}")
}

async fn presign(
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
    signer
        .sign_request(context, &mut request, Some(credential), Some(LIFETIME))
        .await
        .map_err(headline)?;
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
            let context = aws_host::context(Duration::ZERO);
            let now = "2026-03-04T05:06:07Z".parse().unwrap();
            let url = pollster::block_on(presign(&context, &credential, "eu-west-1", now)).unwrap();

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
