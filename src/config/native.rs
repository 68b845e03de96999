//! The settings that are passed to librdkafka, in its own keys.

use std::collections::BTreeMap;

use anyhow::Result;

use super::properties::Properties;

#[derive(Clone, Default)]
pub struct NativeConfig(BTreeMap<String, String>);

impl NativeConfig {
    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// Takes keys that need no translation out of `properties`.
    pub fn copy(&mut self, properties: &mut Properties, keys: &[impl AsRef<str>]) -> Result<()> {
        for key in keys {
            if let Some(setting) = properties.take_text(&[key.as_ref()])? {
                self.0.insert(setting.key, setting.value);
            }
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }
}
