//! Translates the settings that say where OAUTHBEARER tokens come from.

use anyhow::{Result, bail};
use openssl::x509::X509;

use super::jvm::JvmStores;
use super::properties::Properties;
use super::{msk, tls};
use crate::auth::{ClientCredentials, Extension, TokenSource, Tokens};

const USE_A_COMMAND: &str = "set sasl.oauthbearer.token.command to a command that prints a token";

/// Whose login callback handler Java would run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handler {
    Kafka,
    Strimzi,
}

pub fn translate(
    properties: &mut Properties,
    bootstrap: &[String],
    jvm: &JvmStores,
) -> Result<Tokens> {
    let extensions = extensions(properties)?;
    if let Some(command) = properties.take_secret(&["sasl.oauthbearer.token.command"])? {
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
    let handler = properties.take_text(&["sasl.login.callback.handler.class"])?;
    let source = match &handler {
        None => standard_source(properties, Handler::Kafka, jvm)?,
        Some(handler) => match handler.class_name() {
            "OAuthBearerLoginCallbackHandler" | "OAuthBearerUnsecuredLoginCallbackHandler" => {
                standard_source(properties, Handler::Kafka, jvm)?
            }
            "JaasClientOauthLoginCallbackHandler" => {
                standard_source(properties, Handler::Strimzi, jvm)?
            }
            "IAMOAuthBearerLoginCallbackHandler" => {
                return msk::translate(properties, bootstrap, jvm);
            }
            "GcpLoginCallbackHandler" => TokenSource::Google,
            _ => return Err(handler.unsupported(USE_A_COMMAND)),
        },
    };
    // These keys tell a broker how to validate a token, and mean nothing to a client.
    properties.discard(&[
        "sasl.oauthbearer.jwks.",
        "sasl.oauthbearer.expected.",
        "sasl.oauthbearer.allow.",
        "sasl.oauthbearer.clock.skew.seconds",
        "sasl.oauthbearer.scope.claim.name",
        "sasl.oauthbearer.sub.claim.name",
        "sasl.oauthbearer.jwt.validator.class",
    ]);
    // These are Strimzi's timers and its ways of finding a user name in a token, which kcg never needs.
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

fn standard_source(
    properties: &mut Properties,
    handler: Handler,
    jvm: &JvmStores,
) -> Result<TokenSource> {
    let supported_values: [(&str, &[&str]); 4] = [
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
    for (key, supported) in supported_values {
        if let Some(choice) = properties.take_text(&[key])?
            && !supported.contains(&choice.class_name())
        {
            return Err(choice.unsupported(USE_A_COMMAND));
        }
    }
    if let Some(token) = properties.take_secret(&["JAAS option oauth.access.token"])? {
        return Ok(TokenSource::Fixed(token.value));
    }
    if let Some(file) = properties.take_text(&["JAAS option oauth.access.token.location"])? {
        return Ok(TokenSource::File(file.path()));
    }
    let endpoint = properties.take_secret(&[
        "sasl.oauthbearer.token.endpoint.url",
        "JAAS option oauth.token.endpoint.uri",
        "oauth.token.endpoint.uri",
    ])?;
    let Some(endpoint) = endpoint else {
        return match properties.take_text(&["JAAS option unsecuredLoginStringClaim_sub"])? {
            Some(subject) => Ok(TokenSource::Unsigned {
                subject: subject.value,
            }),
            None => bail!(
                "OAUTHBEARER needs a token; set sasl.oauthbearer.token.endpoint.url, or {USE_A_COMMAND}"
            ),
        };
    };
    if let Some(path) = endpoint.path_after_file_prefix() {
        return Ok(TokenSource::File(path));
    }
    let url = match endpoint.value.parse::<http::Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("https" | "http")) => url,
        _ => return Err(endpoint.error("expected an https:// or file: URL")),
    };
    let client = client_credentials(properties, url, handler, jvm)?;
    Ok(TokenSource::ClientCredentials(Box::new(client)))
}

fn client_credentials(
    properties: &mut Properties,
    endpoint: http::Uri,
    handler: Handler,
    jvm: &JvmStores,
) -> Result<ClientCredentials> {
    // Another kind of grant needs no client secret, so it is refused before the secret is missed.
    properties.refuse_remaining(&[
        "sasl.oauthbearer.assertion.",
        "JAAS option oauth.client.assertion",
        "JAAS option oauth.refresh.token",
        "JAAS option oauth.password.",
    ])?;
    let id = properties.take_text(&[
        "sasl.oauthbearer.client.credentials.client.id",
        "sasl.oauthbearer.client.id",
        "JAAS option clientId",
        "JAAS option oauth.client.id",
        "oauth.client.id",
    ])?;
    let secret = properties.take_secret(&[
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
    let scope = properties.take_text(&[
        "sasl.oauthbearer.scope",
        "JAAS option scope",
        "JAAS option oauth.scope",
        "oauth.scope",
    ])?;
    let audience = properties.take_text(&["JAAS option oauth.audience", "oauth.audience"])?;
    // Kafka's handler and librdkafka send the id, secret and scope as they were written, unless
    // sasl.oauthbearer.header.urlencode is set. Strimzi's handler encodes all three
    // (https://github.com/strimzi/strimzi-kafka-oauth/pull/312).
    let is_strimzi = handler == Handler::Strimzi;
    let url_encode = properties.take_bool(&["sasl.oauthbearer.header.urlencode"])?;
    Ok(ClientCredentials {
        id: id.value.trim_ascii().to_owned(),
        secret: secret.value.trim_ascii().to_owned(),
        scope: scope.map(|scope| scope.value.trim_ascii().to_owned()),
        audience: audience.map(|audience| audience.value),
        encode_credentials: url_encode.unwrap_or(is_strimzi),
        encode_scope: is_strimzi || url_encode == Some(true),
        trusted: endpoint_trust(properties, &endpoint, jvm)?,
        endpoint,
    })
}

/// As in Java, the brokers' `ssl.*` settings do not apply to the token endpoint. It has a trust
/// store of its own, or else the JVM's.
fn endpoint_trust(
    properties: &mut Properties,
    endpoint: &http::Uri,
    jvm: &JvmStores,
) -> Result<Vec<X509>> {
    let chosen = properties.choose(&[
        "JAAS option ssl.truststore.certificates",
        "JAAS option ssl.truststore.location",
        "JAAS option oauth.ssl.truststore.certificates",
        "JAAS option oauth.ssl.truststore.location",
        "https.ca.pem",
        "https.ca.location",
    ]);
    let mut trusted = Vec::new();
    if let Some(key) = chosen {
        let password_key = if key.contains("oauth.") {
            "JAAS option oauth.ssl.truststore.password"
        } else {
            "JAAS option ssl.truststore.password"
        };
        if let Some(store) = tls::take_store(properties, key)?
            && store.value != "probe"
        {
            trusted = tls::trusted_certificates(&store, properties, password_key)?;
        }
    } else if endpoint.scheme_str() == Some("https") {
        trusted = jvm.trusted_certificates()?;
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
            if let Some(option) = properties.take_secret(&[&key])? {
                extensions.push(Extension {
                    name: key[prefix.len()..].to_owned(),
                    value: option.value,
                });
            }
        }
    }
    if let Some(list) = properties.take_secret(&["sasl.oauthbearer.extensions"])? {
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
