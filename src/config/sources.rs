//! Gathers settings from the environment, files and flags, and picks the cluster among them.

use std::env;
use std::path::{Path, absolute};

use anyhow::Result;

use super::properties::Properties;
use super::setting::{Setting, Source};
use super::{ConnectionFlags, bootstrap, jvm, profiles, properties_file};
use crate::model::exit::{Exit, ExitError};

const BOOTSTRAP_KEYS: [&str; 2] = ["bootstrap.servers", "metadata.broker.list"];
const BOOTSTRAP_VARIABLE: &str = "KCG_BOOTSTRAP_SERVER";

pub struct Sources<'a> {
    flags: &'a ConnectionFlags,
    profile: Option<String>,
    overrides: Vec<Setting>,
    pub properties: Properties,
}

/// The cluster to reach.
pub struct Target {
    pub bootstrap: Vec<String>,
    /// The profile in use. It is `None` if the brokers are not the profile's own, because the
    /// profile's name would then mislead.
    pub profile: Option<String>,
}

impl<'a> Sources<'a> {
    pub fn gather(flags: &'a ConnectionFlags) -> Result<Self> {
        let profile = match (&flags.profile, &flags.command_config) {
            (Some(name), _) => Some(name.clone()),
            // A file on the command line must not be mixed with another cluster's credentials.
            (None, Some(_)) => None,
            (None, None) => variable("KCG_PROFILE"),
        };
        let overrides = flags
            .overrides()
            .iter()
            .map(|word| parse_override(word))
            .collect::<Result<Vec<_>, _>>()?;

        let mut settings = jvm::options();
        if let Some(name) = &profile {
            let file = profiles::file(name)?;
            settings.extend(read(&file, Source::Profile(file.clone()))?);
        }
        if let Some(file) = &flags.command_config {
            settings.extend(read(file, Source::CommandConfig(file.clone()))?);
        }
        let mut properties = Properties::default();
        for setting in settings.into_iter().chain(overrides.clone()) {
            properties.insert(setting);
        }
        Ok(Self {
            flags,
            profile,
            overrides,
            properties,
        })
    }

    pub fn target(&mut self) -> Result<Target> {
        let source = self
            .properties
            .choose(&BOOTSTRAP_KEYS)
            .and_then(|key| self.properties.peek(key))
            .map(|setting| setting.source.clone());
        let replacement = self.replacement_bootstrap(source.as_ref())?;
        let configured = self.configured_bootstrap();

        if let Some(bootstrap) = replacement {
            // An error in the file's value, such as a placeholder, does no harm when it is replaced.
            let is_same_cluster = match configured {
                Ok(Some(list)) => list == bootstrap,
                Ok(None) => true,
                Err(_) => false,
            };
            return Ok(self.target_at(bootstrap, is_same_cluster));
        }
        let Some(bootstrap) = configured? else {
            let hint = format!(
                "pass -b HOST:PORT, set {BOOTSTRAP_VARIABLE}, or put bootstrap.servers in a profile \
                 or --command-config file"
            );
            let error = Exit::Usage.because("no bootstrap server");
            return Err(error.with_hint(hint).into());
        };
        Ok(self.target_at(bootstrap, matches!(source, Some(Source::Profile(_)))))
    }

    /// The addresses from `-b` or the environment, if they beat a `bootstrap.servers` from `source`.
    fn replacement_bootstrap(&self, source: Option<&Source>) -> Result<Option<Vec<String>>> {
        if let Some(list) = &self.flags.bootstrap_server {
            return Ok(Some(bootstrap::parse(list, "--bootstrap-server")?));
        }
        let beats_the_variable = match source {
            // A profile from KCG_PROFILE is weaker than KCG_BOOTSTRAP_SERVER.
            Some(Source::Profile(_)) => self.flags.profile.is_some(),
            Some(_) => true,
            None => false,
        };
        if !beats_the_variable && let Some(list) = variable(BOOTSTRAP_VARIABLE) {
            return Ok(Some(bootstrap::parse(&list, BOOTSTRAP_VARIABLE)?));
        }
        Ok(None)
    }

    fn configured_bootstrap(&mut self) -> Result<Option<Vec<String>>> {
        let Some(setting) = self.properties.take_text(&BOOTSTRAP_KEYS)? else {
            return Ok(None);
        };
        Ok(Some(bootstrap::parse(
            &setting.value,
            &setting.to_string(),
        )?))
    }

    fn target_at(&self, bootstrap: Vec<String>, is_profiles_cluster: bool) -> Target {
        let profile = if is_profiles_cluster {
            self.profile.clone()
        } else {
            None
        };
        Target { bootstrap, profile }
    }

    /// The flags that repeat this connection from any directory. Call this after the translation,
    /// which decides which values are secrets.
    pub fn connection_words(&self, target: &Target) -> Result<Vec<String>> {
        // The address is always given, because the file or the environment may name another cluster
        // by the time that the command is run.
        let mut words = vec!["-b".to_owned(), target.bootstrap.join(",")];
        if let Some(name) = &self.profile {
            words.extend(["--profile".to_owned(), name.clone()]);
        }
        if let Some(file) = &self.flags.command_config {
            words.extend([
                "--command-config".to_owned(),
                absolute(file)?.display().to_string(),
            ]);
        }
        for (index, Setting { key, value, .. }) in self.overrides.iter().enumerate() {
            let replaced = self.overrides[index + 1..]
                .iter()
                .any(|later| later.key == *key);
            if replaced || BOOTSTRAP_KEYS.contains(&key.as_str()) {
                continue;
            }
            let shown = value.is_empty() || self.properties.is_public(key);
            words.extend([
                "-X".to_owned(),
                format!("{key}={}", if shown { value } else { "REDACTED" }),
            ]);
        }
        Ok(words)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(file: &Path, source: Source) -> Result<Vec<Setting>> {
    let entries = properties_file::read_latin1(file)?;
    let settings = entries.into_iter().map(|entry| Setting {
        key: entry.key,
        value: entry.value,
        source: source.clone(),
        line: Some(entry.line),
    });
    Ok(settings.collect())
}

fn parse_override(word: &str) -> Result<Setting, ExitError> {
    let is_key = |key: &str| {
        !key.is_empty()
            && key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match word.split_once('=') {
        Some((key, value)) if is_key(key.trim()) => Ok(Setting {
            key: key.trim().to_owned(),
            value: value.to_owned(),
            source: Source::Flag,
            line: None,
        }),
        _ => Err(Exit::Usage.because("-X takes KEY=VALUE, such as -X security.protocol=SSL")),
    }
}
