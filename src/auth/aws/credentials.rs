//! Finds AWS credentials in the order of `MSKCredentialProvider` in aws/aws-msk-iam-auth.
//!
//! reqsign's own chain has another order, so kcg asks its providers one at a time. Unlike Java, kcg
//! stops when a source is configured but fails, since the next source would be another principal.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use pollster::block_on;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider,
    ProcessCredentialProvider, Profile, RequestSigner, SSOCredentialProvider, SharedConfig,
    StaticCredentialProvider,
};
use reqsign_core::{Context, ProvideCredential, Signer};

use super::{AccessKeys, IamPrincipal, Role, context, without_sources};
use crate::auth::http_client::HttpClient;

/// Away from EC2 the instance metadata service does not refuse connections but stays silent.
const INSTANCE_METADATA_TIMEOUT: Duration = Duration::from_secs(1);

/// The session name is part of the principal's ARN, and a trust policy may test it. This is the
/// name that Amazon's Java library uses.
const DEFAULT_SESSION_NAME: &str = "aws-msk-iam-auth";

pub struct CredentialChain<'a> {
    pub context: &'a Context,
    /// The cluster's region, whose STS endpoint is used when a role names no other.
    pub region: &'a str,
    pub timeout: Duration,
}

impl CredentialChain<'_> {
    pub fn resolve(&self, principal: &IamPrincipal) -> Result<Credential> {
        match principal {
            IamPrincipal::Profile(name) => self.required_profile(name, "awsProfileName", &[]),
            IamPrincipal::Role { role, keys } => {
                let caller = match keys {
                    Some(keys) => keys.to_credential(),
                    None => self.default_chain()?,
                };
                self.assume_role(role, &caller)
            }
            IamPrincipal::Default => self.default_chain(),
        }
    }

    fn default_chain(&self) -> Result<Credential> {
        if let Some(credential) = self.environment()? {
            return Ok(credential);
        }
        if let Some(arn) = self.context.env_var("AWS_ROLE_ARN")
            && let Some(token_file) = self.context.env_var("AWS_WEB_IDENTITY_TOKEN_FILE")
        {
            let role = Role {
                session_name: self.context.env_var("AWS_ROLE_SESSION_NAME"),
                sts_region: self.context.env_var("AWS_REGION"),
                ..Role::new(arn)
            };
            return self.web_identity(&role, &token_file);
        }
        let profile = block_on(SharedConfig::new().load(self.context)).map_err(without_sources)?;
        if let Some(credential) = self.profile(&profile, &[])? {
            return Ok(credential);
        }
        // A profile may hold only a region. One that holds nothing at all is a mistyped name.
        ensure!(
            profile.name() == "default" || profile.get("region").is_some(),
            "the AWS profile {:?} has no credentials; check AWS_PROFILE",
            profile.name()
        );
        if let Some(credential) = self.container()? {
            return Ok(credential);
        }
        // This fails on every machine that is not an EC2 instance, so its error would mislead.
        self.instance().ok().flatten().context(
            "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY",
        )
    }

    /// `dependents` are the role profiles whose `source_profile` led to this one.
    fn required_profile(
        &self,
        name: &str,
        named_by: &str,
        dependents: &[&str],
    ) -> Result<Credential> {
        ensure!(
            !dependents.contains(&name),
            "its source_profile leads back to {name:?}"
        );
        let config = SharedConfig::new().with_profile(name);
        let profile = block_on(config.load(self.context)).map_err(without_sources)?;
        self.profile(&profile, dependents)?.with_context(|| {
            format!("the AWS profile {name:?} has no credentials; check {named_by}")
        })
    }

    fn profile(&self, profile: &Profile, dependents: &[&str]) -> Result<Option<Credential>> {
        self.profile_source(profile, dependents)
            .with_context(|| format!("the AWS profile {:?}", profile.name()))
    }

    /// Within a profile, the order is that of `ProfileCredentialsUtils` in the AWS SDK for Java.
    fn profile_source(&self, profile: &Profile, dependents: &[&str]) -> Result<Option<Credential>> {
        let role = role_in(profile)?;
        if let Some(role) = &role
            && let Some(token_file) = profile.get("web_identity_token_file")
        {
            return self.web_identity(role, token_file).map(Some);
        }
        let sso = SSOCredentialProvider::new().with_profile(profile.name());
        if let Some(credential) = ask(sso, self.context)? {
            return Ok(Some(credential));
        }
        if let Some(role) = &role {
            let caller = self.caller_of_role(profile, dependents)?;
            return self.assume_role(role, &caller).map(Some);
        }
        if let Some(command) = profile.get("credential_process") {
            let process = ProcessCredentialProvider::new().with_command(command);
            return ask(process, self.context).context("credential_process");
        }
        let Some(id) = profile.get("aws_access_key_id") else {
            return Ok(None);
        };
        let secret = profile
            .get("aws_secret_access_key")
            .context("aws_secret_access_key is missing")?;
        let keys = AccessKeys {
            id: id.to_owned(),
            secret: secret.to_owned(),
            session_token: profile.get("aws_session_token").map(str::to_owned),
        };
        Ok(Some(keys.to_credential()))
    }

    /// The credentials with which a profile's `role_arn` is assumed.
    fn caller_of_role(&self, profile: &Profile, dependents: &[&str]) -> Result<Credential> {
        let source = match (
            profile.get("source_profile"),
            profile.get("credential_source"),
        ) {
            (Some(name), None) => {
                let dependents = [dependents, &[profile.name()]].concat();
                return self.required_profile(name, "source_profile", &dependents);
            }
            (None, Some(source)) => source,
            _ => bail!("role_arn needs either source_profile or credential_source"),
        };
        let found = match source.to_ascii_lowercase().as_str() {
            "environment" => self.environment()?,
            "ecscontainer" => self.container()?,
            "ec2instancemetadata" => self.instance()?,
            _ => {
                bail!("credential_source must be Environment, EcsContainer or Ec2InstanceMetadata")
            }
        };
        found.with_context(|| format!("its credential_source, {source}, has no credentials"))
    }

    fn environment(&self) -> Result<Option<Credential>> {
        ask(EnvCredentialProvider::new(), self.context)
    }

    fn container(&self) -> Result<Option<Credential>> {
        ask(ECSCredentialProvider::new(), &without_proxy(self.timeout))
    }

    fn instance(&self) -> Result<Option<Credential>> {
        let context = without_proxy(INSTANCE_METADATA_TIMEOUT);
        ask(IMDSv2CredentialProvider::new(), &context)
    }

    fn web_identity(&self, role: &Role, token_file: &str) -> Result<Credential> {
        let provider = AssumeRoleWithWebIdentityCredentialProvider::with_config(
            role.arn.clone(),
            token_file.into(),
        )
        .with_role_session_name(session_name(role))
        .with_region(self.sts_region(role).to_owned())
        .with_regional_sts_endpoint();
        self.ask_sts(provider)
            .with_context(|| format!("cannot assume {} with a web identity", role.arn))
    }

    fn assume_role(&self, role: &Role, caller: &Credential) -> Result<Credential> {
        let mut keys =
            StaticCredentialProvider::new(&caller.access_key_id, &caller.secret_access_key);
        if let Some(token) = &caller.session_token {
            keys = keys.with_session_token(token);
        }
        let region = self.sts_region(role);
        let signer = Signer::new(
            self.context.clone(),
            keys,
            RequestSigner::new("sts", region),
        );
        let mut provider = AssumeRoleCredentialProvider::new(role.arn.clone(), signer)
            .with_role_session_name(session_name(role))
            .with_region(region.to_owned())
            .with_regional_sts_endpoint();
        if let Some(id) = &role.external_id {
            provider = provider.with_external_id(id.clone());
        }
        if let Some(seconds) = role.duration_seconds {
            provider = provider.with_duration_seconds(seconds);
        }
        self.ask_sts(provider)
            .with_context(|| format!("cannot assume {}", role.arn))
    }

    fn ask_sts(
        &self,
        provider: impl ProvideCredential<Credential = Credential>,
    ) -> Result<Credential> {
        ask(provider, self.context)?.context("STS returned no credentials")
    }

    fn sts_region<'a>(&'a self, role: &'a Role) -> &'a str {
        match role.sts_region.as_deref() {
            // This is the Java SDK's name for the global endpoint, and is not a region.
            None | Some("aws-global") => self.region,
            Some(region) => region,
        }
    }
}

impl AccessKeys {
    fn to_credential(&self) -> Credential {
        Credential {
            access_key_id: self.id.clone(),
            secret_access_key: self.secret.clone(),
            session_token: self.session_token.clone(),
            expires_in: None,
        }
    }
}

fn role_in(profile: &Profile) -> Result<Option<Role>> {
    let Some(arn) = profile.get("role_arn") else {
        return Ok(None);
    };
    let duration_seconds = profile
        .get("duration_seconds")
        .map(str::parse)
        .transpose()
        .map_err(|_| anyhow!("duration_seconds is not a number"))?;
    Ok(Some(Role {
        arn: arn.to_owned(),
        session_name: profile.get("role_session_name").map(str::to_owned),
        external_id: profile.get("external_id").map(str::to_owned),
        sts_region: profile.region().map(str::to_owned),
        duration_seconds,
    }))
}

fn session_name(role: &Role) -> String {
    let name = role.session_name.as_deref();
    name.unwrap_or(DEFAULT_SESSION_NAME).to_owned()
}

/// Instance and container credentials come from an address that is local to this machine. A proxy
/// would see them, or would answer with the credentials of its own machine.
fn without_proxy(timeout: Duration) -> Context {
    context::new(HttpClient {
        trusted: Vec::new(),
        timeout,
        may_use_proxy: false,
    })
}

fn ask(
    provider: impl ProvideCredential<Credential = Credential>,
    context: &Context,
) -> Result<Option<Credential>> {
    block_on(provider.provide_credential(context)).map_err(without_sources)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, Sender};

    use bytes::Bytes;
    use reqsign_core::{Error, HttpSend, StaticEnv};

    use super::*;

    /// Reports the host of each request instead of sending it.
    #[derive(Debug)]
    struct NoNetwork(Sender<String>);

    impl HttpSend for NoNetwork {
        async fn http_send(
            &self,
            request: http::Request<Bytes>,
        ) -> reqsign_core::Result<http::Response<Bytes>> {
            self.0.send(request.uri().host().unwrap().into()).unwrap();
            Err(Error::unexpected("no network"))
        }
    }

    #[test]
    fn a_role_profile_is_assumed_in_its_own_region_or_else_in_the_clusters() {
        for (region_line, host) in [
            ("", "sts.eu-west-1.amazonaws.com"),
            ("region = us-east-2", "sts.us-east-2.amazonaws.com"),
        ] {
            let home = tempfile::tempdir().unwrap();
            let profiles = format!(
                "[msk]\nrole_arn = arn:aws:iam::123456789012:role/msk\nsource_profile = keys\n\
                 {region_line}\n[keys]\naws_access_key_id = ID\naws_secret_access_key = secret"
            );
            std::fs::create_dir(home.path().join(".aws")).unwrap();
            std::fs::write(home.path().join(".aws/credentials"), profiles).unwrap();
            let (sender, hosts) = mpsc::channel();
            let context = without_proxy(Duration::ZERO)
                .with_http_send(NoNetwork(sender))
                .with_env(StaticEnv {
                    home_dir: Some(home.path().to_owned()),
                    envs: Default::default(),
                });
            let chain = CredentialChain {
                context: &context,
                region: "eu-west-1",
                timeout: Duration::ZERO,
            };
            assert!(chain.resolve(&IamPrincipal::Profile("msk".into())).is_err());
            assert_eq!(hosts.try_iter().collect::<Vec<_>>(), [host]);
        }
    }
}
