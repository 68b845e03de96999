//! Translates the settings that say where OAUTHBEARER tokens come from.

use anyhow::{Result, bail};

use super::properties::Properties;
use super::tls;
use crate::auth::{ClientCredentials, Extension, MskIam, Role, TokenSource, Tokens};

const USE_A_COMMAND: &str = "set sasl.oauthbearer.token.command to a command that prints a token";

pub fn translate(properties: &mut Properties, bootstrap: &[String]) -> Result<Tokens> {
    let extensions = extensions(properties)?;
    if let Some(command) = properties.secret(&["sasl.oauthbearer.token.command"])? {
        // The command stands in for whatever Java would have run.
        properties.discard(&[
            "sasl.oauthbearer.",
            "sasl.login.",
            "sasl.client.",
            "oauth.",
            "https.ca.",
            "JAAS option ",
        ]);
        return Ok(Tokens::new(TokenSource::Command(command.value), extensions));
    }
    let handler = properties.text(&["sasl.login.callback.handler.class"])?;
    let source = match &handler {
        None => standard_source(properties)?,
        Some(handler) => match handler.class_name() {
            "OAuthBearerLoginCallbackHandler"
            | "JaasClientOauthLoginCallbackHandler"
            | "OAuthBearerUnsecuredLoginCallbackHandler" => standard_source(properties)?,
            "IAMOAuthBearerLoginCallbackHandler" => {
                return translate_msk_iam(properties, bootstrap);
            }
            "GcpLoginCallbackHandler" => TokenSource::Google,
            _ => return Err(handler.refusal(USE_A_COMMAND)),
        },
    };
    // These tell brokers how to check a token.
    properties.discard(&[
        "sasl.oauthbearer.jwks.",
        "sasl.oauthbearer.expected.",
        "sasl.oauthbearer.allow.",
        "sasl.oauthbearer.clock.skew.seconds",
        "sasl.oauthbearer.scope.claim.name",
        "sasl.oauthbearer.sub.claim.name",
        "sasl.oauthbearer.jwt.validator.class",
    ]);
    // Strimzi's timers, and its ways to find a name in a token.
    for name in [
        "username.",
        "fallback.username.",
        "access.token.is.jwt",
        "max.token.",
        "connect.timeout.",
        "read.timeout.",
        "http.retr",
        "include.accept.header",
    ] {
        properties.discard(&[
            &format!("JAAS option oauth.{name}"),
            &format!("oauth.{name}"),
        ]);
    }
    Ok(Tokens::new(source, extensions))
}

fn standard_source(properties: &mut Properties) -> Result<TokenSource> {
    let plain_choices: [(&str, &[&str]); 4] = [
        ("sasl.oauthbearer.method", &["oidc", "OIDC", "default"]),
        ("sasl.oauthbearer.grant.type", &["client_credentials"]),
        ("sasl.oauthbearer.metadata.authentication.type", &["none"]),
        (
            "sasl.oauthbearer.jwt.retriever.class",
            &[
                "DefaultJwtRetriever",
                "ClientCredentialsJwtRetriever",
                "FileJwtRetriever",
            ],
        ),
    ];
    for (key, supported) in plain_choices {
        if let Some(choice) = properties.text(&[key])?
            && !supported.contains(&choice.class_name())
        {
            return Err(choice.refusal(USE_A_COMMAND));
        }
    }
    if let Some(token) = properties.secret(&["JAAS option oauth.access.token"])? {
        return Ok(TokenSource::Fixed(token.value));
    }
    if let Some(file) = properties.text(&["JAAS option oauth.access.token.location"])? {
        return Ok(TokenSource::File(file.path()));
    }
    let endpoint = properties.secret(&[
        "sasl.oauthbearer.token.endpoint.url",
        "JAAS option oauth.token.endpoint.uri",
        "oauth.token.endpoint.uri",
    ])?;
    let Some(endpoint) = endpoint else {
        return match properties.text(&["JAAS option unsecuredLoginStringClaim_sub"])? {
            Some(subject) => Ok(TokenSource::Unsigned {
                subject: subject.value,
            }),
            None => bail!(
                "OAUTHBEARER needs a token; set sasl.oauthbearer.token.endpoint.url, or {USE_A_COMMAND}"
            ),
        };
    };
    if let Some(path) = endpoint.value.strip_prefix("file:") {
        return Ok(TokenSource::File(
            endpoint.locate(path.strip_prefix("//").unwrap_or(path)),
        ));
    }
    let url = endpoint.value.parse::<http::Uri>().ok();
    let url = url.filter(|url| matches!(url.scheme_str(), Some("https" | "http")));
    let url = url.ok_or_else(|| endpoint.error("expected an https:// or file: URL"))?;
    Ok(TokenSource::ClientCredentials(Box::new(
        client_credentials(properties, url)?,
    )))
}

fn client_credentials(
    properties: &mut Properties,
    endpoint: http::Uri,
) -> Result<ClientCredentials> {
    // Name another kind of grant before missing the secret that it does not need.
    properties.refuse_remaining(&[
        "sasl.oauthbearer.assertion.",
        "JAAS option oauth.client.assertion",
        "JAAS option oauth.refresh.token",
        "JAAS option oauth.password.",
    ])?;
    let id = properties.text(&[
        "sasl.oauthbearer.client.credentials.client.id",
        "sasl.oauthbearer.client.id",
        "JAAS option clientId",
        "JAAS option oauth.client.id",
        "oauth.client.id",
    ])?;
    let secret = properties.secret(&[
        "sasl.oauthbearer.client.credentials.client.secret",
        "sasl.oauthbearer.client.secret",
        "JAAS option clientSecret",
        "JAAS option oauth.client.secret",
        "oauth.client.secret",
    ])?;
    let (Some(id), Some(secret)) = (id, secret) else {
        bail!(
            "the token endpoint needs a client id and secret; set clientId and clientSecret in \
             sasl.jaas.config, or sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret"
        );
    };
    let scope = properties.text(&[
        "sasl.oauthbearer.scope",
        "JAAS option scope",
        "JAAS option oauth.scope",
        "oauth.scope",
    ])?;
    let audience = properties.text(&["JAAS option oauth.audience", "oauth.audience"])?;
    Ok(ClientCredentials {
        endpoint,
        id: id.value,
        encoding_hint: secret.encoding_hint(),
        secret: secret.value,
        scope: scope.map(|scope| scope.value),
        audience: audience.map(|audience| audience.value),
        url_encode: properties
            .is_true(&["sasl.oauthbearer.header.urlencode"])?
            .unwrap_or(false),
        trusted: endpoint_trust(properties)?,
    })
}

/// The token endpoint has trust of its own; none means the system's.
fn endpoint_trust(properties: &mut Properties) -> Result<Vec<openssl::x509::X509>> {
    let chosen = properties.choose(&[
        "JAAS option ssl.truststore.certificates",
        "JAAS option ssl.truststore.location",
        "JAAS option oauth.ssl.truststore.certificates",
        "JAAS option oauth.ssl.truststore.location",
        "https.ca.pem",
        "https.ca.location",
    ]);
    let mut trusted = Vec::new();
    if let Some(key) = chosen
        && let Some(store) = tls::take_store(properties, key)?
        && store.value != "probe"
    {
        let password_key = match key.contains("oauth.") {
            true => "JAAS option oauth.ssl.truststore.password",
            false => "JAAS option ssl.truststore.password",
        };
        trusted = tls::trusted_certificates(&store, properties, password_key)?;
    }
    properties.discard(&[
        "JAAS option ssl.truststore.",
        "JAAS option ssl.protocol",
        "JAAS option oauth.ssl.truststore.",
    ]);
    Ok(trusted)
}

fn extensions(properties: &mut Properties) -> Result<Vec<Extension>> {
    let mut extensions = Vec::new();
    for prefix in [
        "JAAS option extension_",
        "JAAS option oauth.sasl.extension.",
        "JAAS option unsecuredLoginExtension_",
    ] {
        for key in properties.keys_under(prefix) {
            if let Some(option) = properties.secret(&[&key])? {
                extensions.push(Extension {
                    name: key[prefix.len()..].to_owned(),
                    value: option.value,
                });
            }
        }
    }
    if let Some(list) = properties.secret(&["sasl.oauthbearer.extensions"])? {
        for pair in list.value.split(',') {
            let (name, value) = pair
                .trim()
                .split_once('=')
                .ok_or_else(|| list.error("expected NAME=VALUE,NAME=VALUE"))?;
            extensions.retain(|extension| extension.name != name);
            extensions.push(Extension {
                name: name.to_owned(),
                value: value.to_owned(),
            });
        }
    }
    Ok(extensions)
}

pub fn translate_msk_iam(properties: &mut Properties, bootstrap: &[String]) -> Result<Tokens> {
    if let Some(handler) = properties.text(&["sasl.client.callback.handler.class"])?
        && ![
            "IAMClientCallbackHandler",
            "IAMOAuthBearerLoginCallbackHandler",
        ]
        .contains(&handler.class_name())
    {
        return Err(handler.refusal("use Amazon's IAMClientCallbackHandler"));
    }
    properties.discard(&["JAAS option awsDebugCreds", "JAAS option awsMax"]);
    let external_id = properties
        .secret(&["JAAS option awsRoleExternalId"])?
        .map(|id| id.value);
    let mut option = |name: &str| {
        anyhow::Ok(
            properties
                .text(&[&format!("JAAS option {name}")])?
                .map(|option| option.value),
        )
    };
    let (session_name, sts_region) = (option("awsRoleSessionName")?, option("awsStsRegion")?);
    let source = MskIam {
        region: MskIam::region_of(bootstrap),
        profile: option("awsProfileName")?,
        role: option("awsRoleArn")?.map(|arn| Role {
            arn,
            session_name,
            external_id,
            sts_region,
        }),
    };
    Ok(Tokens::new(TokenSource::MskIam(source), Vec::new()))
}
