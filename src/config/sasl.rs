//! Translates the SASL mechanism and its credentials.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::jvm::JvmStores;
use super::properties::{JAAS_OPTION, Properties};
use super::setting::{Setting, Source};
use super::{Native, jaas, msk, oauth};
use crate::auth::Tokens;
use crate::small_file;

const MECHANISMS: &str = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI";

/// How kcg proves who it is, beyond what librdkafka's properties say.
#[derive(Clone)]
pub enum Login {
    Password { user: String },
    Token(Tokens),
    Kerberos(Kerberos),
}

#[derive(Clone)]
#[cfg_attr(not(feature = "kerberos"), expect(dead_code))]
pub struct Kerberos {
    pub principal: Option<String>,
    pub keytab: Option<PathBuf>,
    pub ticket_cache: Option<PathBuf>,
    /// The `krb5.conf` that `KAFKA_OPTS` names.
    pub configuration: Option<PathBuf>,
}

pub fn translate(
    properties: &mut Properties,
    native: &mut Native,
    bootstrap: &[String],
    jvm: &JvmStores,
) -> Result<Login> {
    let module = unpack_jaas(properties)?;
    let given = properties.text(&["sasl.mechanism", "sasl.mechanisms"])?;
    let mechanism = match (&given, module.as_deref()) {
        (Some(given), _) => given.value.to_uppercase(),
        (None, Some("PlainLoginModule")) => "PLAIN".into(),
        (None, Some("OAuthBearerLoginModule")) => "OAUTHBEARER".into(),
        (None, Some("IAMLoginModule")) => "AWS_MSK_IAM".into(),
        (None, Some("ScramLoginModule")) => {
            bail!("sasl.mechanism is not set; use SCRAM-SHA-256 or SCRAM-SHA-512")
        }
        (None, None) if properties.peek("sasl.username").is_some() => {
            bail!("sasl.mechanism is not set; use {MECHANISMS}")
        }
        (None, _) => "GSSAPI".into(),
    };
    let login = match (mechanism.as_str(), given) {
        ("PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512", _) => {
            password(properties, native, &mechanism)?
        }
        ("OAUTHBEARER", _) => Login::Token(oauth::translate(properties, bootstrap, jvm)?),
        ("AWS_MSK_IAM", _) => Login::Token(msk::translate(properties, bootstrap, jvm)?),
        ("GSSAPI", _) | (_, None) => Login::Kerberos(kerberos(properties, native)?),
        (_, Some(given)) => return Err(given.unsupported(&format!("use {MECHANISMS}"))),
    };
    let on_the_wire = if matches!(login, Login::Token(_)) {
        "OAUTHBEARER"
    } else {
        &mechanism
    };
    native.set("sasl.mechanisms", on_the_wire);

    // Timers of the JVM's login thread, brokers' settings, and those of mechanisms not in use.
    properties.discard(&[
        "sasl.login.refresh.",
        "sasl.login.retry.",
        "sasl.login.connect.timeout.ms",
        "sasl.login.read.timeout.ms",
        "sasl.enabled.mechanisms",
        "sasl.mechanism.",
        "sasl.server.",
        "sasl.kerberos.",
        "sasl.username",
        "sasl.password",
    ]);
    if !matches!(login, Login::Token(_)) {
        properties.discard(&[
            "sasl.oauthbearer.",
            "enable.sasl.oauthbearer.",
            "https.ca.",
            "oauth.",
        ]);
    }
    Ok(login)
}

/// Adds the login module's options to `properties`, and returns the module's short name.
fn unpack_jaas(properties: &mut Properties) -> Result<Option<String>> {
    let native_keys = [
        "sasl.username",
        "sasl.kerberos.keytab",
        "sasl.kerberos.principal",
        "sasl.oauthbearer.client.id",
        "sasl.oauthbearer.token.command",
    ];
    let (module, origin) = if let Some(inline) = properties.secret(&["sasl.jaas.config"])? {
        (
            jaas::parse_inline(&inline.value).map_err(|error| inline.error(error))?,
            inline,
        )
    } else if native_keys.iter().all(|key| properties.peek(key).is_none())
        && let Some(option) = properties.text(&["java.security.auth.login.config"])?
    {
        // A second '=' tells the JVM to use this file alone.
        let file = Path::new(
            option
                .value
                .trim_start_matches('=')
                .trim_start_matches("file:"),
        );
        let text = small_file::read_text(file).map_err(|error| option.error(error))?;
        let module = jaas::parse_file(&text).with_context(|| file.display().to_string())?;
        (
            module,
            Setting {
                key: "KafkaClient".into(),
                source: Source::JaasFile(file.to_owned()),
                ..option
            },
        )
    } else {
        return Ok(None);
    };

    let name = module.class.rsplit('.').next().unwrap_or_default();
    let known = ["Plain", "Scram", "OAuthBearer", "Krb5", "IAM"];
    if !name
        .strip_suffix("LoginModule")
        .is_some_and(|kind| known.contains(&kind))
    {
        return Err(origin.error(format_args!(
            "kcg cannot run the login module {}; use Kafka's own for {MECHANISMS}",
            module.class
        )));
    }
    for option in module.options {
        let key = format!("{JAAS_OPTION}{}", option.name);
        properties.insert(Setting {
            key,
            value: option.value,
            ..origin.clone()
        });
    }
    Ok(Some(name.to_owned()))
}

fn password(properties: &mut Properties, native: &mut Native, mechanism: &str) -> Result<Login> {
    const TOKEN_AUTH: &str = "JAAS option tokenauth";
    if let Some(delegation) = properties.text(&[TOKEN_AUTH])?
        && delegation.is_true()?
    {
        return Err(delegation.error("kcg cannot log in with a delegation token; use a SCRAM user"));
    }
    let user = properties.text(&["JAAS option username", "sasl.username"])?;
    let password = properties.secret(&["JAAS option password", "sasl.password"])?;
    let (Some(user), Some(password)) = (user, password) else {
        bail!(
            "{mechanism} needs a username and a password; set them in sasl.jaas.config (where each \
             line but the last ends in a backslash), or set sasl.username and sasl.password"
        );
    };
    native.set("sasl.username", &user.value);
    native.set("sasl.password", &password.value);
    Ok(Login::Password { user: user.value })
}

fn kerberos(properties: &mut Properties, native: &mut Native) -> Result<Kerberos> {
    let service = properties.text(&["sasl.kerberos.service.name", "JAAS option serviceName"])?;
    native.set(
        "sasl.kerberos.service.name",
        service.as_ref().map_or("kafka", |name| &name.value),
    );
    // Otherwise librdkafka runs kinit through a shell, and overwrites the user's tickets.
    native.set("sasl.kerberos.min.time.before.relogin", "0");

    if properties.is_true(&["JAAS option useKeyTab"])? == Some(false) {
        properties.discard(&["JAAS option keyTab"]);
    }
    let keytab = properties.text(&["JAAS option keyTab", "sasl.kerberos.keytab"])?;
    let principal = properties.text(&["JAAS option principal", "sasl.kerberos.principal"])?;
    let ticket_cache = properties.text(&["JAAS option ticketCache"])?;
    let configuration = properties.text(&["java.security.krb5.conf"])?;
    Ok(Kerberos {
        principal: principal.map(|principal| principal.value),
        keytab: keytab.as_ref().map(readable_keytab).transpose()?,
        ticket_cache: ticket_cache.as_ref().map(kerberos_file),
        configuration: configuration.map(|file| file.path()),
    })
}

/// The Kerberos library would report an unreadable keytab as one that has no credentials.
fn readable_keytab(setting: &Setting) -> Result<PathBuf> {
    let path = kerberos_file(setting);
    small_file::read(&path).map_err(|error| setting.error(error))?;
    Ok(path)
}

/// Kerberos tools write a keytab or ticket cache as `FILE:/path`, and Java accepts that too.
fn kerberos_file(setting: &Setting) -> PathBuf {
    setting
        .path_after_file_prefix()
        .unwrap_or_else(|| setting.path())
}
