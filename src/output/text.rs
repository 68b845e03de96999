//! Keeps names that strangers chose from acting on a terminal or a shell.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, line separators, and the marks that reorder the text around them.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_plain_ascii(text: &str) -> bool {
    // Without an early exit, this is vectorised.
    text.bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

/// One line that a terminal only displays.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    text.chars().for_each(|c| {
        if is_unsafe(c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    });
    escaped.into()
}

/// At most so many characters, and a mark if there were more.
pub fn shortened(text: &str, characters: usize) -> String {
    text.char_indices()
        .nth(characters)
        .map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A command to paste into a shell.
pub fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words
        .into_iter()
        .map(|word| quoted(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

fn quoted(word: &str) -> String {
    match shlex::try_quote(word) {
        Ok(quoted) if !word.contains(is_unsafe) => quoted.into(),
        // Ordinary quotes would carry the raw characters to the terminal.
        _ => {
            let escaped = word.bytes().fold(String::new(), |mut escaped, byte| {
                let _ = match byte.is_ascii_alphanumeric() {
                    true => escaped.write_char(byte.into()),
                    false => write!(escaped, "\\x{byte:02x}"),
                };
                escaped
            });
            format!("$'{escaped}'")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(
            printable("a\u{1b}[2J\n订单\u{9b}\u{202e}"),
            r"a\u{1b}[2J\n订单\u{9b}\u{202e}"
        );
    }

    #[test]
    fn a_shell_reads_each_word_back() {
        let words = [
            "plain",
            "",
            "a b",
            "$(x)`y`",
            "it's",
            "!*",
            "\u{1b}a\nb",
            "订单",
        ];
        let script = format!("printf '%s\\0' {}", command_line(words));
        assert_eq!(printable(&script), script);
        let output = std::process::Command::new("bash")
            .args(["-c", &script])
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(output.stdout).unwrap(),
            words.join("\0") + "\0"
        );
    }
}
