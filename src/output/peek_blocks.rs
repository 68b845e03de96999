//! `peek` on a terminal: a block for each record, with hex for what is not text.

use jiff::Timestamp;

use super::prose::Prose;
use super::table::Tone;
use super::text::shortened;
use crate::model::cluster::names::{GroupId, TopicPartition, counted};
use crate::model::record::RecordCopy;
use crate::model::record::peek::schema_id;
use crate::model::time::{elapsed, show_age};

const CHARACTERS_SHOWN: usize = 600;
const BYTES_SHOWN: usize = 96;
const BYTES_IN_A_LINE: usize = 16;
const HEADERS_SHOWN: usize = 20;

/// Names the group only if it is given, which it need not be when there is only one.
pub(super) fn add(
    prose: &mut Prose,
    group: Option<&GroupId>,
    tp: &TopicPartition,
    record: &RecordCopy,
    now: Timestamp,
) {
    let mut heading = format!("{tp}, offset {}", record.metadata.offset);
    if let Some(group) = group {
        heading = format!("{group}: {heading}");
    }
    if let Some(time) = record.metadata.time {
        heading += &format!(", {time:.3}");
        if time <= now {
            heading += &format!(" ({} ago)", show_age(elapsed(time, now)));
        }
    }
    prose.heading(heading, Tone::Plain);

    match record.key.as_deref() {
        None => prose.paragraph("Key", "(null)".into()),
        Some(key) => match as_text(key) {
            Some(text) if !text.is_empty() => {
                prose.paragraph("Key", shortened(text, CHARACTERS_SHOWN));
            }
            _ => add_bytes(prose, "Key", key),
        },
    }
    for header in record.headers.iter().take(HEADERS_SHOWN) {
        let value = header.value.as_deref().map_or("(null)".into(), inline);
        let name = shortened(&header.name, CHARACTERS_SHOWN);
        prose.paragraph("Header", format!("{name}: {value}"));
    }
    if record.headers.len() > HEADERS_SHOWN {
        let more = counted(record.headers.len() - HEADERS_SHOWN, "more header");
        prose.paragraph("", format!("… and {more}; -o json has them all"));
    }
    match record.value.as_deref() {
        None => prose.paragraph("Value", "(null: a tombstone)".into()),
        Some(value) => add_bytes(prose, "Value", value),
    }
}

/// Returns `None` for bytes that are not UTF-8, or hold control characters other than white space.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    let is_binary = text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    if is_binary { None } else { Some(text) }
}

fn inline(bytes: &[u8]) -> String {
    match as_text(bytes) {
        Some(text) => shortened(text, CHARACTERS_SHOWN),
        None if bytes.len() <= BYTES_SHOWN => format!("hex {}", hex(bytes)),
        None => format!("hex {} …", hex(&bytes[..BYTES_SHOWN])),
    }
}

fn hex(bytes: &[u8]) -> String {
    let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    pairs.join(" ")
}

fn add_bytes(prose: &mut Prose, label: &'static str, bytes: &[u8]) {
    prose.paragraph(label, summary(bytes));
    let mut shown = bytes.len();
    if let Some(text) = as_text(bytes) {
        let beginning: String = text.chars().take(CHARACTERS_SHOWN).collect();
        shown = beginning.len();
        if shown > 0 {
            prose.paragraph("", beginning);
        }
    } else {
        shown = shown.min(BYTES_SHOWN);
        for line in bytes[..shown].chunks(BYTES_IN_A_LINE) {
            let letter = |&byte: &u8| match byte {
                b' '..=b'~' => char::from(byte),
                _ => '.',
            };
            let letters: String = line.iter().map(letter).collect();
            let width = BYTES_IN_A_LINE * 3;
            prose.verbatim("", format!("{:width$} {letters}", hex(line)));
        }
    }
    if shown < bytes.len() {
        let more = counted(bytes.len() - shown, "more byte");
        prose.paragraph("", format!("… and {more}; -o json has them all"));
    }
}

fn summary(bytes: &[u8]) -> String {
    let size = counted(bytes.len(), "byte");
    // What Kafka's LongSerializer writes often begins with a zero byte too.
    let as_long = bytes.try_into().ok().map(i64::from_be_bytes);
    match (schema_id(bytes), as_long) {
        (Some(id), Some(long)) => format!("{size}: the long {long}, or schema {id}"),
        (Some(id), None) => format!("{size}, schema {id} (Schema Registry wire format)"),
        (None, _) => size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::names::Offset;
    use crate::model::record::{Header, RecordMetadata};
    use crate::model::testing::tp;

    #[test]
    fn a_schema_is_named_only_for_what_could_be_the_wire_format() {
        let cases: [(&[u8], &str); 6] = [
            (
                b"\0\0\0\0*\x0eorder",
                "11 bytes, schema 42 (Schema Registry wire format)",
            ),
            (b"\0\0\0\0*abc", "8 bytes: the long 711025251, or schema 42"),
            (&7_i64.to_be_bytes(), "8 bytes"),
            (b"\0\xff\0\0\0x", "6 bytes"),
            (b"\0\0\0*", "4 bytes"),
            (b"plain", "5 bytes"),
        ];
        for (bytes, expected) in cases {
            assert_eq!(summary(bytes), expected);
        }
    }

    #[test]
    fn binary_data_is_hex_and_a_long_value_says_what_is_left_out() {
        let record = RecordCopy {
            metadata: RecordMetadata {
                offset: Offset(7),
                time: None,
            },
            key: Some(b"\x1b[2J".into()),
            value: Some(vec![b'x'; CHARACTERS_SHOWN + 5]),
            headers: vec![Header {
                name: "trace".into(),
                value: Some(vec![0xff, 1]),
            }],
        };
        let mut prose = Prose::default();
        add(
            &mut prose,
            None,
            &tp("t", 0),
            &record,
            Timestamp::UNIX_EPOCH,
        );
        let lines: Vec<_> = prose
            .lines(None)
            .into_iter()
            .map(|line| line.text)
            .collect();
        let expected = [
            "t:0, offset 7",
            "  Key    4 bytes",
            "         1b 5b 32 4a                                      .[2J",
            "  Header trace: hex ff 01",
            "  Value  605 bytes",
            &format!("         {}", "x".repeat(CHARACTERS_SHOWN)),
            "         … and 5 more bytes; -o json has them all",
        ];
        assert_eq!(lines, expected);
    }
}
