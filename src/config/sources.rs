//! Gathers settings from the environment, files and flags, and picks the cluster among them.

use std::env;
use std::path::{Path, absolute};

use anyhow::Result;

use super::properties::Properties;
use super::setting::{Setting, Source};
use super::{ConnectionFlags, UsageError, bootstrap, jvm, profiles, properties_file};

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
    /// The profile in use, unless its brokers were replaced, when its name would mislead.
    pub profile: Option<String>,
}

impl<'a> Sources<'a> {
    pub fn gather(flags: &'a ConnectionFlags) -> Result<Self> {
        // A file named on the command line is not mixed with another cluster's credentials.
        let inherited = variable("KCG_PROFILE").filter(|_| flags.command_config.is_none());
        let profile = flags.profile.clone().or(inherited);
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
        let key = self.properties.choose(&BOOTSTRAP_KEYS);
        let source = key
            .and_then(|key| self.properties.peek(key))
            .map(|setting| setting.source.clone());
        let named_by_flags = match source {
            Some(Source::Profile(_)) => self.flags.profile.is_some(),
            _ => source.is_some(),
        };
        let replacement = match (&self.flags.bootstrap_server, variable(BOOTSTRAP_VARIABLE)) {
            (Some(list), _) => Some(bootstrap::parse(list, "--bootstrap-server")?),
            (None, Some(list)) if !named_by_flags => {
                Some(bootstrap::parse(&list, BOOTSTRAP_VARIABLE)?)
            }
            _ => None,
        };
        let configured = self.properties.text(&BOOTSTRAP_KEYS).and_then(|setting| {
            Ok(setting
                .map(|setting| bootstrap::parse(&setting.value, &setting.to_string()))
                .transpose()?)
        });
        let (bootstrap, replaced) = match (replacement, configured) {
            // A placeholder in the file does no harm when it is not used.
            (Some(given), configured) => {
                let same = configured.is_ok_and(|list| list.is_none_or(|list| list == given));
                (given, !same)
            }
            (None, configured) => {
                let missing = format!(
                    "no bootstrap server; pass -b HOST:PORT, set {BOOTSTRAP_VARIABLE}, or put \
                     bootstrap.servers in a profile or --command-config file"
                );
                (
                    configured?.ok_or(UsageError(missing))?,
                    !matches!(source, Some(Source::Profile(_))),
                )
            }
        };
        Ok(Target {
            bootstrap,
            profile: self.profile.clone().filter(|_| !replaced),
        })
    }

    /// The flags that repeat this connection from any directory. Call it after translation,
    /// which decides what may be shown.
    pub fn words(&self, target: &Target) -> Result<Vec<String>> {
        // Always the address, as the file or the environment may name another cluster by then.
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

fn parse_override(word: &str) -> Result<Setting, UsageError> {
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
        _ => Err(UsageError(
            "-X takes KEY=VALUE, such as -X security.protocol=SSL".into(),
        )),
    }
}
