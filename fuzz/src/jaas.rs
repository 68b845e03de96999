//! The input is both the value of `sasl.jaas.config` and a JAAS file.

use std::fmt::Write;

use crate::kcg::jaas::{LoginModule, parse_file, parse_inline};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for parsed in [parse_inline(&text), parse_file(&text)] {
        match parsed {
            Ok(module) => {
                let written = write(&module);
                assert_eq!(write(&parse_inline(&written).unwrap()), written);
                let file = format!("KafkaClient {{\n{written}\n}};");
                assert_eq!(write(&parse_file(&file).unwrap()), written);
            }
            Err(error) => {
                // No message has a Z of its own, and the secrets in the seeds are made of it.
                let message = format!("{error:#}");
                assert!(message.is_ascii() && !message.contains('Z'), "{message}");
            }
        }
    }
}

fn write(module: &LoginModule) -> String {
    let mut text = format!("{} required", module.class);
    for option in &module.options {
        write!(text, " {}=\"", option.name).unwrap();
        for character in option.value.chars() {
            match character {
                '"' | '\\' | '\n' | '\r' => write!(text, "\\{:03o}", character as u8).unwrap(),
                _ => text.push(character),
            }
        }
        text.push('"');
    }
    text + ";"
}
