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

/// Starts the key of each option of a JAAS login module.
pub const JAAS_OPTION: &str = "JAAS option ";

/// A secret inside another value, as a stray backslash or a lost line break leaves it.
static RUN_ON: LazyLock<Regex> = LazyLock::new(|| {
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
        match setting.key.starts_with("config.providers") {
            true => self.providers.declare(setting),
            false => drop(self.entries.insert(setting.key.clone(), setting)),
        }
    }

    /// Takes a value that messages may quote. `keys` are its spellings; empty counts as unset.
    pub fn text(&mut self, keys: &[&str]) -> Result<Option<Setting>> {
        let setting = self.secret(keys)?;
        if let Some(setting) = &setting {
            if RUN_ON.is_match(setting.value.as_bytes()) {
                return Err(setting.error(
                    "the value runs on into a secret; look for a stray backslash, a missing quote \
                     or a lost line break",
                ));
            }
            self.public_keys.insert(setting.key.clone());
        }
        Ok(setting)
    }

    /// Takes a value that must never be shown.
    pub fn secret(&mut self, keys: &[&str]) -> Result<Option<Setting>> {
        let mut given: Vec<Setting> = keys
            .iter()
            .filter_map(|key| self.entries.remove(*key))
            .collect();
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
                    return Err(
                        setting.error(format_args!("it differs from {}; keep one", first.key))
                    );
                }
                Some(_) => {}
                None => chosen = Some(setting),
            }
        }
        Ok(chosen)
    }

    pub fn is_true(&mut self, keys: &[&str]) -> Result<Option<bool>> {
        self.text(keys)?
            .map(|setting| setting.is_true())
            .transpose()
    }

    /// Of keys that do one job in different ways, keeps the strongest source's, and among its
    /// keys the first. A file shared by Java and native clients may name a store for each.
    pub fn choose<'a>(&mut self, keys: &[&'a str]) -> Option<&'a str> {
        let set = keys.iter().filter_map(|key| Some((*key, self.peek(key)?)));
        let chosen = set
            .rev()
            .max_by_key(|(_, setting)| &setting.source)
            .map(|(key, _)| key);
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
        let mut remaining = self
            .entries
            .values()
            .filter(|setting| !setting.value.is_empty());
        let found = remaining.find(|setting| prefixes.iter().any(|p| setting.key.starts_with(p)));
        match found {
            None => Ok(()),
            Some(setting) => {
                let named = Setting {
                    key: without_run_on(&setting.key),
                    ..setting.clone()
                };
                Err(named.error(
                    "kcg cannot honour this security setting; check its spelling, or remove it",
                ))
            }
        }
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

    /// Whether `key` was taken as text.
    pub fn is_public(&self, key: &str) -> bool {
        self.public_keys.contains(key)
    }
}

/// Without its `=`, the start of a secret becomes the end of the key.
fn without_run_on(key: &str) -> String {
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
