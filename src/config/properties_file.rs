//! Java's properties syntax, of which librdkafka's is a subset.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use java_properties::{LineContent, PropertiesIter};

use crate::small_file;

/// A key and its value, with the line on which they start.
pub struct Entry {
    pub line: usize,
    pub key: String,
    pub value: String,
}

/// Reads a settings file as ISO-8859-1. The Java tool does so, and a password must mean the same
/// to both.
pub fn read_latin1(path: &Path) -> Result<Vec<Entry>> {
    parse_latin1(&small_file::read(path)?).with_context(|| path.display().to_string())
}

/// Reads a file as Kafka's `FileConfigProvider` does.
pub fn read_utf8(path: &Path) -> Result<Vec<Entry>> {
    parse(&small_file::read_text(path)?).with_context(|| path.display().to_string())
}

fn parse_latin1(bytes: &[u8]) -> Result<Vec<Entry>> {
    // Java would take a byte order mark as part of the first key, and lose that setting.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    parse(&encoding_rs::mem::decode_latin1(bytes))
}

fn parse(text: &str) -> Result<Vec<Entry>> {
    ensure!(
        !text.contains('\0'),
        "it holds NUL bytes, as a binary or UTF-16 file does; save it as plain lines of KEY=VALUE"
    );
    let text = text.replace("\r\n", "\n");
    // A space after a backslash is invisible, but would end the value and turn the rest into keys.
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim_ascii_end).collect();
    // Without a last empty line the parser drops a value that ends in a backslash.
    let text = lines.join("\n") + "\n";

    let mut entries = Vec::new();
    for parsed in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        match parsed {
            Ok(parsed) => {
                let line = parsed.line_number();
                if let LineContent::KVPair(key, value) = parsed.consume_content() {
                    entries.push(Entry { line, key, value });
                }
            }
            Err(error) => {
                let number = error.line_number().unwrap_or(1);
                // The parser also unescapes comments, which Java does not, so it trips over a
                // comment such as "# C:\users".
                ensure!(
                    lines[number - 1].trim_start().starts_with(['#', '!']),
                    "line {number} has a malformed \\uXXXX escape; write a backslash as \\\\"
                );
            }
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_entry() {
        let spellings: [&[u8]; 10] = [
            b"k=a b\xe4",
            b"k : a b\\u00e4\n",
            b"  k a b\xe4\r\n",
            b"# x\rk=a b\xe4\r",
            b"k=a \\\r\n   b\xe4\r\n",
            b"k=a \\ \t\n   b\xe4  \n",
            b"k=a b\xe4\\",
            b"# C:\\users\\me\n! x\\\nk=a b\xe4",
            b"\xef\xbb\xbfk=a b\\u00e4\r\n",
            "# 生产集群\nk=a b\\u00e4".as_bytes(),
        ];
        for bytes in spellings {
            let entries = parse_latin1(bytes).unwrap();
            let entries: Vec<_> = entries.iter().map(|it| [&it.key, &it.value]).collect();
            assert_eq!(entries, [["k", "a bä"]], "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn each_byte_is_the_character_of_that_number() {
        for byte in 0x80..=0xff {
            let entries = parse_latin1(&[b'k', b'=', byte, b'x', byte]).unwrap();
            let character = char::from(byte);
            assert_eq!(entries[0].value, format!("{character}x{character}"));
        }
    }

    #[test]
    fn a_bad_escape_is_located_but_not_quoted() {
        let error = parse("a=1\nsasl.password=hunter\\uzzzz").err().unwrap();
        assert_eq!(
            format!("{error:#}"),
            "line 2 has a malformed \\uXXXX escape; write a backslash as \\\\"
        );
    }
}
