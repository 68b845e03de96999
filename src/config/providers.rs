//! Kafka's config providers: `${file:PATH:KEY}`, `${dir:PATH:NAME}` and `${env:NAME}`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::bytes::RegexBuilder;

use super::properties_file;
use super::setting::Setting;
use crate::small_file;

#[derive(Clone, Copy)]
enum ProviderKind {
    File,
    Directory,
    Environment,
}

/// The `config.providers.*` settings.
#[derive(Default)]
pub struct Providers(BTreeMap<String, Setting>);

impl Providers {
    pub fn declare(&mut self, setting: Setting) {
        self.0.insert(setting.key.clone(), setting);
    }

    /// The value with each reference replaced. Any other `$` is literal.
    pub fn expand(&self, setting: &Setting) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = setting.value.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            let reference = after
                .split_once('}')
                .and_then(|(inside, tail)| Some((inside.split_once(':')?, tail)));
            if let Some(((name, address), tail)) = reference
                && let Some(kind) = self.kind(name)?
            {
                let value = self.fetch(name, kind, address, setting);
                expanded.push_str(&value.map_err(|error| setting.error(error))?);
                rest = tail;
            } else {
                expanded.push_str("${");
                rest = after;
            }
        }
        Ok((expanded + rest).trim_ascii().to_owned())
    }

    fn kind(&self, name: &str) -> Result<Option<ProviderKind>> {
        let class = self.0.get(&format!("config.providers.{name}.class"));
        let kind = match class {
            Some(class) => match class.class_name() {
                "FileConfigProvider" => ProviderKind::File,
                "DirectoryConfigProvider" => ProviderKind::Directory,
                "EnvVarConfigProvider" => ProviderKind::Environment,
                _ => {
                    return Err(
                        class.error("kcg has only the file, directory and environment providers")
                    );
                }
            },
            // The usual names work without being declared.
            None => match name {
                "file" => ProviderKind::File,
                "dir" | "directory" => ProviderKind::Directory,
                "env" => ProviderKind::Environment,
                _ => return Ok(None),
            },
        };
        Ok(Some(kind))
    }

    fn parameter(&self, name: &str, parameter: &str) -> Option<&Setting> {
        self.0
            .get(&format!("config.providers.{name}.param.{parameter}"))
    }

    fn fetch(
        &self,
        name: &str,
        kind: ProviderKind,
        address: &str,
        setting: &Setting,
    ) -> Result<String> {
        // A reference without its closing brace extends to some later brace, and an error that quoted
        // it would show any secret in between.
        ensure!(
            !address.contains(['"', '\'', '=']),
            "a ${{{name}:…}} is not closed"
        );
        match (kind, address.rsplit_once(':')) {
            (ProviderKind::Environment, _) => self.variable(name, address.trim_start_matches(':')),
            (ProviderKind::File, Some((file, key))) => {
                let file = setting.locate(file);
                self.ensure_allowed(name, &file)?;
                let entry = properties_file::read_utf8(&file)?
                    .into_iter()
                    .rfind(|entry| entry.key == key)
                    .with_context(|| format!("{} has no key {key:?}", file.display()))?;
                Ok(entry.value)
            }
            (ProviderKind::Directory, Some((directory, file))) => {
                let file = setting.locate(directory).join(file);
                self.ensure_allowed(name, &file)?;
                Ok(small_file::read_text(&file)?
                    .trim_end_matches(['\r', '\n'])
                    .to_owned())
            }
            (_, None) => bail!("write the reference as ${{{name}:PATH:KEY}}"),
        }
    }

    fn variable(&self, name: &str, variable: &str) -> Result<String> {
        // Kafka has no ${env:NAME:-default}. It is refused without being quoted, because the default
        // may be a secret.
        ensure!(
            !variable.contains(':'),
            "write the reference as ${{{name}:NAME}}, with no default"
        );
        if let Some(allowed) = self.parameter(name, "allowlist.pattern") {
            let pattern = RegexBuilder::new(&format!("^(?:{})$", allowed.value))
                .unicode(false)
                .build();
            let pattern =
                pattern.map_err(|_| anyhow!("{} is not a regular expression", allowed.key))?;
            ensure!(
                pattern.is_match(variable.as_bytes()),
                "{} does not allow {variable}",
                allowed.key
            );
        }
        // The standard library's error is dropped, because it quotes a value that is not Unicode.
        std::env::var(variable)
            .map_err(|_| anyhow!("the environment variable {variable} is not set"))
    }

    fn ensure_allowed(&self, name: &str, file: &Path) -> Result<()> {
        let Some(allowed) = self.parameter(name, "allowed.paths") else {
            return Ok(());
        };
        let real = file
            .canonicalize()
            .with_context(|| format!("cannot read {}", file.display()))?;
        let mut roots = allowed
            .value
            .split(',')
            .flat_map(|root| Path::new(root.trim()).canonicalize());
        ensure!(
            roots.any(|root| real.starts_with(root)),
            "{} does not allow {}",
            allowed.key,
            file.display()
        );
        Ok(())
    }
}
