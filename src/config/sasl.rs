//! Translates the SASL mechanism and its credentials.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use strum::{Display, EnumString};

use super::jaas::{self, LoginModule};
use super::jvm::JvmStores;
use super::native::NativeConfig;
use super::properties::{JAAS_OPTION, Properties};
use super::setting::{Setting, Source};
use super::{msk, oauth};
use crate::auth::Tokens;
use crate::small_file;

const MECHANISMS: &str = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI";

/// A value of `sasl.mechanism`.
#[derive(Clone, Copy, Display, EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
enum Mechanism {
    Plain,
    #[strum(serialize = "SCRAM-SHA-256")]
    ScramSha256,
    #[strum(serialize = "SCRAM-SHA-512")]
    ScramSha512,
    OAuthBearer,
    #[strum(serialize = "AWS_MSK_IAM")]
    AwsMskIam,
    Gssapi,
}

/// The login modules that kcg can stand in for, by the last part of their class name.
#[derive(Clone, Copy, EnumString)]
enum ModuleKind {
    #[strum(serialize = "PlainLoginModule")]
    Plain,
    #[strum(serialize = "ScramLoginModule")]
    Scram,
    #[strum(serialize = "OAuthBearerLoginModule")]
    OAuthBearer,
    #[strum(serialize = "IAMLoginModule")]
    Iam,
    #[strum(serialize = "Krb5LoginModule")]
    Krb5,
}

/// The part of a SASL login that kcg carries out or explains itself, rather than librdkafka.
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
    native: &mut NativeConfig,
    bootstrap: &[String],
    jvm: &JvmStores,
) -> Result<Login> {
    let module = unpack_jaas(properties)?;
    let mechanism = mechanism(properties, module)?;
    let login = match mechanism {
        Mechanism::Plain | Mechanism::ScramSha256 | Mechanism::ScramSha512 => {
            password(properties, native, mechanism)?
        }
        Mechanism::OAuthBearer => Login::Token(oauth::translate(properties, bootstrap, jvm)?),
        Mechanism::AwsMskIam => Login::Token(msk::translate(properties, bootstrap, jvm)?),
        Mechanism::Gssapi => Login::Kerberos(kerberos(properties, native)?),
    };
    // librdkafka has no AWS_MSK_IAM, and MSK accepts the same signature as a bearer token.
    let on_the_wire = match mechanism {
        Mechanism::AwsMskIam => Mechanism::OAuthBearer,
        other => other,
    };
    native.set("sasl.mechanisms", on_the_wire.to_string());

    // These are timers of the JVM's login thread, settings for brokers, and settings for mechanisms
    // that are not in use.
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

/// The value of `sasl.mechanism`, or else the mechanism that the login module implies.
fn mechanism(properties: &mut Properties, module: Option<ModuleKind>) -> Result<Mechanism> {
    if let Some(given) = properties.take_text(&["sasl.mechanism", "sasl.mechanisms"])? {
        return given
            .value
            .parse()
            .map_err(|_| given.unsupported(&format!("use {MECHANISMS}")));
    }
    Ok(match module {
        Some(ModuleKind::Plain) => Mechanism::Plain,
        Some(ModuleKind::OAuthBearer) => Mechanism::OAuthBearer,
        Some(ModuleKind::Iam) => Mechanism::AwsMskIam,
        Some(ModuleKind::Scram) => {
            bail!("sasl.mechanism is not set; use SCRAM-SHA-256 or SCRAM-SHA-512")
        }
        None if properties.peek("sasl.username").is_some() => {
            bail!("sasl.mechanism is not set; use {MECHANISMS}")
        }
        // GSSAPI is Kafka's default.
        Some(ModuleKind::Krb5) | None => Mechanism::Gssapi,
    })
}

/// Finds the login module, inline or in a JAAS file, and adds its options to `properties`.
fn unpack_jaas(properties: &mut Properties) -> Result<Option<ModuleKind>> {
    if let Some(inline) = properties.take_secret(&["sasl.jaas.config"])? {
        let module = jaas::parse_inline(&inline.value).map_err(|error| inline.error(error))?;
        return add_options(properties, module, &inline).map(Some);
    }
    // A login in librdkafka's keys beats a JAAS file that the environment happens to name.
    let native_keys = [
        "sasl.username",
        "sasl.kerberos.keytab",
        "sasl.kerberos.principal",
        "sasl.oauthbearer.client.id",
        "sasl.oauthbearer.token.command",
    ];
    if native_keys.iter().any(|key| properties.peek(key).is_some()) {
        return Ok(None);
    }
    let Some(option) = properties.take_text(&["java.security.auth.login.config"])? else {
        return Ok(None);
    };
    // A second '=' tells the JVM to use this file alone.
    let location = option.value.trim_start_matches('=');
    let file = Path::new(location.trim_start_matches("file:"));
    let text = small_file::read_text(file).map_err(|error| option.error(error))?;
    let module = jaas::parse_file(&text).with_context(|| file.display().to_string())?;
    let origin = Setting {
        key: "KafkaClient".into(),
        source: Source::JaasFile(file.to_owned()),
        ..option
    };
    add_options(properties, module, &origin).map(Some)
}

fn add_options(
    properties: &mut Properties,
    module: LoginModule,
    origin: &Setting,
) -> Result<ModuleKind> {
    let name = module.class.rsplit('.').next().unwrap_or_default();
    let Ok(kind) = name.parse() else {
        return Err(origin.error_with_hint(
            format_args!("kcg cannot run the login module {}", module.class),
            &format!("use Kafka's own for {MECHANISMS}"),
        ));
    };
    for option in module.options {
        let key = format!("{JAAS_OPTION}{}", option.name);
        properties.insert(Setting {
            key,
            value: option.value,
            ..origin.clone()
        });
    }
    Ok(kind)
}

fn password(
    properties: &mut Properties,
    native: &mut NativeConfig,
    mechanism: Mechanism,
) -> Result<Login> {
    const TOKEN_AUTH: &str = "JAAS option tokenauth";
    if let Some(delegation) = properties.take_text(&[TOKEN_AUTH])?
        && delegation.to_bool()?
    {
        return Err(delegation.error_with_hint(
            "kcg cannot log in with a delegation token",
            "use a SCRAM user",
        ));
    }
    let user = properties.take_text(&["JAAS option username", "sasl.username"])?;
    let password = properties.take_secret(&["JAAS option password", "sasl.password"])?;
    let (Some(user), Some(password)) = (user, password) else {
        bail!(
            "{mechanism} needs a username and a password; set them in sasl.jaas.config (where each \
             line but the last ends in a backslash), or set sasl.username and sasl.password"
        );
    };
    // An empty setting counts as unset above, but a config provider can still supply an empty value.
    for setting in [&user, &password] {
        if setting.value.is_empty() {
            return Err(setting.error("the value that it refers to is empty"));
        }
    }
    native.set("sasl.username", &user.value);
    native.set("sasl.password", &password.value);
    Ok(Login::Password { user: user.value })
}

fn kerberos(properties: &mut Properties, native: &mut NativeConfig) -> Result<Kerberos> {
    let service =
        properties.take_text(&["sasl.kerberos.service.name", "JAAS option serviceName"])?;
    native.set(
        "sasl.kerberos.service.name",
        service.as_ref().map_or("kafka", |name| &name.value),
    );
    // Otherwise librdkafka runs kinit through a shell, and overwrites the user's tickets.
    native.set("sasl.kerberos.min.time.before.relogin", "0");

    if properties.take_bool(&["JAAS option useKeyTab"])? == Some(false) {
        properties.discard(&["JAAS option keyTab"]);
    }
    let keytab = properties.take_text(&["JAAS option keyTab", "sasl.kerberos.keytab"])?;
    let principal = properties.take_text(&["JAAS option principal", "sasl.kerberos.principal"])?;
    let ticket_cache = properties.take_text(&["JAAS option ticketCache"])?;
    let configuration = properties.take_text(&["java.security.krb5.conf"])?;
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
