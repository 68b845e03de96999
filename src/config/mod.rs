//! Turns flags and the environment into client settings.

mod bootstrap;
mod flags;

use std::{env, fmt};

use anyhow::{Result, ensure};

pub use flags::ConnectionFlags;

/// A mistake in how kcg was called.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// All that a client needs to reach one cluster. It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// `host:port` each.
    pub bootstrap: Vec<String>,
    pub profile: Option<String>,
    properties: Vec<(String, String)>,
}

impl Settings {
    /// librdkafka's keys and their values, without `bootstrap.servers`.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The flags, unquoted, that take a suggested command to the same cluster. Never a secret.
    pub fn connection_words(&self) -> Vec<String> {
        vec!["-b".into(), self.bootstrap.join(",")]
    }
}

pub fn resolve(flags: &ConnectionFlags) -> Result<Settings> {
    ensure!(
        flags.command_config.is_none() && flags.profile.is_none(),
        "this build cannot read settings files; use -b and -X"
    );
    let bootstrap = match (&flags.bootstrap_server, env::var("KCG_BOOTSTRAP_SERVER")) {
        (Some(list), _) => bootstrap::parse(list, "--bootstrap-server")?,
        (None, Ok(list)) => bootstrap::parse(&list, "KCG_BOOTSTRAP_SERVER")?,
        (None, Err(_)) => Err(UsageError(
            "no bootstrap server; pass -b HOST:PORT or --profile NAME, or set KCG_BOOTSTRAP_SERVER"
                .into(),
        ))?,
    };
    let mut properties = Vec::new();
    for word in flags.overrides() {
        let (key, value) = word
            .split_once('=')
            .ok_or(UsageError("-X takes KEY=VALUE".into()))?;
        properties.push((key.to_owned(), value.to_owned()));
    }
    Ok(Settings {
        bootstrap,
        profile: None,
        properties,
    })
}

/// The names that `--profile` accepts.
pub fn profile_names() -> Vec<String> {
    Vec::new()
}
