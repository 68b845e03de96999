//! Bootstrap addresses.

use std::net::Ipv6Addr;

use crate::model::exit::{Exit, ExitError};

const DEFAULT_PORT: u16 = 9092;

/// Splits a list of addresses into `host:port` each. `source` names where the list came from.
pub fn parse(list: &str, source: &str) -> Result<Vec<String>, ExitError> {
    let mut addresses = Vec::new();
    for word in list.split(',').flat_map(str::split_whitespace) {
        let address = host_and_port(word).ok_or_else(|| {
            // What precedes an @ is a user and password pasted from a URL.
            let shown = if list.contains('@') {
                "an address with an @".into()
            } else {
                format!("{word:?}")
            };
            Exit::Usage
                .because(format!("{source}: {shown} is not a broker address"))
                .with_hint("write HOST:PORT, such as kafka-1:9092 or [::1]:9092")
        })?;
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    if addresses.is_empty() {
        let error = Exit::Usage.because(format!("{source} is empty"));
        return Err(error.with_hint("write HOST:PORT, such as kafka-1:9092"));
    }
    Ok(addresses)
}

fn host_and_port(word: &str) -> Option<String> {
    // Java ignores a listener prefix such as SASL_SSL://, while librdkafka fails on a mismatch.
    let address = word.split_once("://").map_or(word, |(_, rest)| rest);
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port.parse().ok()?),
        _ => (address, DEFAULT_PORT),
    };
    if port == 0 {
        return None;
    }
    let is_made_of = |text: &str, marks: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let bracketed = host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    // Java resolves an empty host to the local one, and does not need brackets around IPv6.
    match bracketed {
        Some("") => None,
        Some(ipv6) if is_made_of(ipv6, ":.%") => Some(format!("{host}:{port}")),
        None if host.is_empty() && !address.is_empty() => Some(format!("localhost:{port}")),
        None if host.parse::<Ipv6Addr>().is_ok() => Some(format!("[{host}]:{port}")),
        None if !host.is_empty() && is_made_of(host, ".-_") => Some(format!("{host}:{port}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_become_host_and_port() {
        for (list, expected) in [
            ("a:1", "a:1"),
            ("a:1, b:2,", "a:1,b:2"),
            ("SASL_SSL://a.example:9093", "a.example:9093"),
            ("kafka_1", "kafka_1:9092"),
            ("[::1]:9093,[::1]", "[::1]:9093,[::1]:9092"),
            ("a:1,a:1", "a:1"),
            (":9092,PLAINTEXT://:9093", "localhost:9092,localhost:9093"),
            ("::1:9092", "[::1]:9092"),
            ("a:1,\nb:2\r", "a:1,b:2"),
        ] {
            assert_eq!(parse(list, "-b").unwrap().join(","), expected);
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for list in [
            "", ",", "a:", ":", "x://", "a:0", "a:65536", "a:b", "::1", "a:1/path", "a:1;b:2",
        ] {
            assert!(parse(list, "-b").is_err(), "{list}");
        }
    }

    #[test]
    fn a_password_in_an_address_is_not_repeated() {
        let error = parse("kafka://alice:hunter2@a:1", "-b").unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
