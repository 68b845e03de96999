//! The user's settings from every source, waiting to be translated.
//!
//! Translation takes each key that it understands, so whatever security key is left at the end
//! is one that kcg would otherwise have dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use super::providers::Providers;
use super::setting::{Setting, Source};

/// The options of a JAAS login module are stored as settings whose keys have this prefix.
pub const JAAS_OPTION: &str = "JAAS option ";

/// Matches a secret that a stray backslash or a lost line break has joined to another value.
static JOINED_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?:password|secret|passphrase|token|jaas\.config|user\.info)";
    Regex::new(&format!(r"(?i-u){word}\s*=|\.{word}[:\s]|PRIVATE KEY")).expect("a fixed pattern")
});

#[derive(Default)]
pub struct Properties {
    entries: BTreeMap<String, Setting>,
    providers: Providers,
    public_keys: BTreeSet<String>,
}

impl Properties {
    /// Replaces an earlier value, so insert the weakest source first.
    pub fn insert(&mut self, mut setting: Setting) {
        // Java trims values, but not inside the quotes of a JAAS option.
        if !setting.key.starts_with(JAAS_OPTION) {
            setting.value = setting.value.trim_ascii().to_owned();
        }
        if setting.key.starts_with("config.providers") {
            self.providers.declare(setting);
        } else {
            self.entries.insert(setting.key.clone(), setting);
        }
    }

    /// Takes a value that messages may quote. `keys` are the spellings of one setting, and an empty
    /// value counts as unset.
    pub fn take_text(&mut self, keys: &[&str]) -> Result<Option<Setting>> {
        let setting = self.take_secret(keys)?;
        if let Some(setting) = &setting {
            if JOINED_SECRET.is_match(setting.value.as_bytes()) {
                return Err(setting.error_with_hint(
                    "the value runs on into a secret",
                    "look for a stray backslash, a missing quote or a lost line break",
                ));
            }
            self.public_keys.insert(setting.key.clone());
        }
        Ok(setting)
    }

    /// Takes a value that must never be shown.
    pub fn take_secret(&mut self, keys: &[&str]) -> Result<Option<Setting>> {
        let mut given = Vec::new();
        for key in keys {
            given.extend(self.entries.remove(*key));
        }
        given.retain(|setting| !setting.value.is_empty());
        let strongest = given.iter().map(|setting| setting.source.clone()).max();
        given.retain(|setting| Some(&setting.source) == strongest.as_ref());

        let mut chosen: Option<Setting> = None;
        for mut setting in given {
            if !setting.key.starts_with(JAAS_OPTION) {
                setting.value = self.providers.expand(&setting)?;
            }
            if setting.value.contains('\0') {
                return Err(setting.error("the value holds a NUL character"));
            }
            match &chosen {
                Some(first) if first.value != setting.value => {
                    let problem = format!("it differs from {}", first.key);
                    return Err(setting.error_with_hint(problem, "keep one"));
                }
                Some(_) => {}
                None => chosen = Some(setting),
            }
        }
        Ok(chosen)
    }

    pub fn take_bool(&mut self, keys: &[&str]) -> Result<Option<bool>> {
        self.take_text(keys)?
            .map(|setting| setting.to_bool())
            .transpose()
    }

    /// Chooses among keys that are alternatives, and drops the others. The strongest source wins,
    /// and within it the first key. A file that Java and librdkafka clients share may, for example,
    /// name a trust store for each.
    pub fn choose<'a>(&mut self, keys: &[&'a str]) -> Option<&'a str> {
        let mut chosen = None;
        let mut strongest = None;
        for &key in keys {
            let source = self.peek(key).map(|setting| &setting.source);
            if source > strongest {
                chosen = Some(key);
                strongest = source;
            }
        }
        for key in keys.iter().filter(|key| Some(**key) != chosen) {
            self.entries.remove(*key);
        }
        chosen
    }

    pub fn peek(&self, key: &str) -> Option<&Setting> {
        self.entries
            .get(key)
            .filter(|setting| !setting.value.is_empty())
    }

    pub fn is_blank(&self, key: &str) -> bool {
        self.entries
            .get(key)
            .is_some_and(|setting| setting.value.is_empty())
    }

    /// Forgets the keys that start with any of `prefixes`, since they do not apply.
    pub fn discard(&mut self, prefixes: &[&str]) {
        self.entries
            .retain(|key, _| !prefixes.iter().any(|prefix| key.starts_with(prefix)));
    }

    /// Fails on any key still here that starts with one of `prefixes`.
    pub fn refuse_remaining(&self, prefixes: &[&str]) -> Result<()> {
        for setting in self.entries.values() {
            if !setting.value.is_empty() && prefixes.iter().any(|it| setting.key.starts_with(it)) {
                let shown = Setting {
                    key: without_joined_secret(&setting.key),
                    ..setting.clone()
                };
                return Err(shown.error_with_hint(
                    "kcg cannot honour this security setting",
                    "check its spelling, or remove it",
                ));
            }
        }
        Ok(())
    }

    /// The keys given with `-X` that nothing has taken.
    pub fn remaining_flags(&self) -> Vec<String> {
        let flags = self
            .entries
            .values()
            .filter(|setting| setting.source == Source::Flag);
        flags
            .map(|setting| setting.key.clone())
            .filter(|key| !key.starts_with(JAAS_OPTION))
            .collect()
    }

    pub fn keys_under(&self, prefix: &str) -> Vec<String> {
        self.entries
            .keys()
            .filter(|key| key.starts_with(prefix))
            .cloned()
            .collect()
    }

    /// Whether `key` was taken as text, so that its value may be shown.
    pub fn is_public(&self, key: &str) -> bool {
        self.public_keys.contains(key)
    }
}

/// When the `=` of a line is missing, the start of the secret becomes the end of the key. This cuts
/// the key off before it.
fn without_joined_secret(key: &str) -> String {
    let words = [
        "password",
        "secret",
        "passphrase",
        "access.token",
        "refresh.token",
    ];
    let end = words
        .iter()
        .filter_map(|word| Some(key.find(word)? + word.len()))
        .min();
    match end {
        Some(end) if end < key.len() => format!("{}…", &key[..end]),
        _ => key.to_owned(),
    }
}
