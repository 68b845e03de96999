//! Keeps names that strangers chose from acting on a terminal or a shell.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, line separators, and the marks that reorder the text around them.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_plain_ascii(text: &str) -> bool {
    // The compiler vectorises `fold`, but not `all`, which may exit early.
    text.bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

/// Escapes the text to one line that a terminal displays without acting on it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// Cuts the text to that many characters, and adds an ellipsis if there were more.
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
    if !word.contains(is_unsafe)
        && let Ok(quoted) = shlex::try_quote(word)
    {
        return quoted.into();
    }
    // Ordinary quotes would carry the control characters to the terminal, so bash's $'…' is used.
    let mut escaped = String::new();
    for byte in word.bytes() {
        if byte.is_ascii_alphanumeric() {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "\\x{byte:02x}");
        }
    }
    format!("$'{escaped}'")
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
