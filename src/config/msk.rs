//! Translates the options of Amazon's `IAMLoginModule`.

use anyhow::{Result, bail};

use super::jvm::JvmStores;
use super::properties::{JAAS_OPTION, Properties};
use crate::auth::{AccessKeys, IamPrincipal, MskIam, Role, TokenSource, Tokens};

/// With these system properties the AWS SDK for Java would log in as someone else than kcg.
const JVM_CREDENTIAL_KEYS: [&str; 5] = [
    "aws.accessKeyId",
    "aws.profile",
    "aws.webIdentityTokenFile",
    "aws.configFile",
    "aws.sharedCredentialsFile",
];

pub fn translate(
    properties: &mut Properties,
    bootstrap: &[String],
    jvm: &JvmStores,
) -> Result<Tokens> {
    if let Some(handler) = properties.take_text(&["sasl.client.callback.handler.class"])?
        && !matches!(
            handler.class_name(),
            "IAMClientCallbackHandler" | "IAMOAuthBearerLoginCallbackHandler"
        )
    {
        return Err(handler.unsupported("use Amazon's IAMClientCallbackHandler"));
    }
    let source = MskIam {
        region: MskIam::region_of(bootstrap),
        principal: principal(properties)?,
        trusted: jvm.trusted_certificates()?,
    };
    // kcg never falls back from a named profile or role, whatever awsAddDefaultProviders says.
    properties.discard(&[
        "JAAS option awsAddDefaultProviders",
        "JAAS option awsDebugCreds",
        "JAAS option awsMax",
        "JAAS option awsRole",
        "JAAS option awsStsRegion",
    ]);
    Ok(Tokens::new(
        TokenSource::MskIam(Box::new(source)),
        Vec::new(),
    ))
}

fn principal(properties: &mut Properties) -> Result<IamPrincipal> {
    // Java asks the profile first, so a role beside it is not assumed.
    if let Some(name) = option(properties, "awsProfileName")? {
        return Ok(IamPrincipal::Profile(name));
    }
    for key in JVM_CREDENTIAL_KEYS {
        if let Some(setting) = properties.peek(key)
            && setting.is_jvm_option()
        {
            return Err(setting.error_with_hint(
                "kcg does not read the AWS SDK's system properties",
                "use awsProfileName, or the matching AWS_* environment variable",
            ));
        }
    }
    let Some(arn) = option(properties, "awsRoleArn")? else {
        properties.refuse_remaining(&["JAAS option awsRoleAccessKeyId"])?;
        return Ok(IamPrincipal::Default);
    };
    let role = Role {
        session_name: option(properties, "awsRoleSessionName")?,
        external_id: option(properties, "awsRoleExternalId")?,
        sts_region: option(properties, "awsStsRegion")?,
        ..Role::new(arn)
    };
    let keys = match (
        option(properties, "awsRoleAccessKeyId")?,
        option(properties, "awsRoleSecretAccessKey")?,
    ) {
        (Some(id), Some(secret)) => Some(AccessKeys {
            id,
            secret,
            session_token: option(properties, "awsRoleSessionToken")?,
        }),
        (None, None) => None,
        _ => bail!("awsRoleAccessKeyId and awsRoleSecretAccessKey must be set together"),
    };
    Ok(IamPrincipal::Role { role, keys })
}

fn option(properties: &mut Properties, name: &str) -> Result<Option<String>> {
    let key = format!("{JAAS_OPTION}{name}");
    let setting = match name {
        "awsRoleExternalId" | "awsRoleSecretAccessKey" | "awsRoleSessionToken" => {
            properties.take_secret(&[&key])?
        }
        _ => properties.take_text(&[&key])?,
    };
    Ok(setting.map(|setting| setting.value))
}
