//! Java's properties syntax, of which librdkafka's is a subset.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};

use crate::small_file;

/// One key of a properties file.
pub struct Line {
    pub number: usize,
    pub key: String,
    pub value: String,
}

/// A file in Java's properties syntax, of which librdkafka's is a part.
/// A byte order mark beats `encoding`.
pub fn read_properties(path: &Path, encoding: &'static Encoding) -> Result<Vec<Line>> {
    parse_properties(&small_file::read(path)?, encoding).with_context(|| path.display().to_string())
}

fn parse_properties(bytes: &[u8], encoding: &'static Encoding) -> Result<Vec<Line>> {
    let text = encoding.decode(bytes).0.replace("\r\n", "\n");
    ensure!(
        !text.contains('\0'),
        "this is not a text file; expected lines of KEY=VALUE"
    );
    // An unseen space after a backslash would end the value and turn its rest into stray keys.
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim_ascii_end).collect();
    // Without a last empty line the parser drops a value that ends in a backslash.
    let text = lines.join("\n") + "\n";

    let mut found = Vec::new();
    for line in java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
        match line {
            Ok(line) => {
                let number = line.line_number();
                if let java_properties::LineContent::KVPair(key, value) = line.consume_content() {
                    found.push(Line { number, key, value });
                }
            }
            Err(error) => {
                let number = error.line_number().unwrap_or(1);
                // The parser also unescapes comments, where Java lets C:\users pass.
                ensure!(
                    lines[number - 1].trim_start().starts_with(['#', '!']),
                    "line {number} has a malformed \\uXXXX escape; write a backslash as \\\\"
                );
            }
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_entry() {
        let spellings: [&[u8]; 11] = [
            b"k=a b\xe4",
            b"k : a b\\u00e4\n",
            b"  k a b\xe4\r\n",
            b"# x\rk=a b\xe4\r",
            b"k=a \\\r\n   b\xe4\r\n",
            b"k=a \\ \t\n   b\xe4  \n",
            b"k=a b\xe4\\",
            b"# C:\\users\\me\n! x\\\nk=a b\xe4",
            "\u{feff}k=a bä".as_bytes(),
            "# 生产集群\nk=a b\\u00e4".as_bytes(),
            b"\xff\xfek\0=\0a\0 \0b\0\xe4\0",
        ];
        for bytes in spellings {
            let lines = parse_properties(bytes, encoding_rs::WINDOWS_1252).unwrap();
            let entries: Vec<_> = lines.iter().map(|line| [&line.key, &line.value]).collect();
            assert_eq!(entries, [["k", "a bä"]], "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn a_bad_escape_is_located_but_not_quoted() {
        let error = parse_properties(b"a=1\nsasl.password=hunter\\uzzzz", UTF_8)
            .err()
            .unwrap();
        assert_eq!(
            format!("{error:#}"),
            "line 2 has a malformed \\uXXXX escape; write a backslash as \\\\"
        );
    }
}
