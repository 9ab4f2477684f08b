//! Writing to a terminal, so that text from users can never act as a command to it.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

#[derive(Debug, thiserror::Error)]
#[error("can't write to standard output: {0}")]
pub struct Closed(pub ErrorKind);

/// Like `println!`, but a closed pipe is an error instead of a panic.
pub fn print(text: impl Display) -> Result<(), Closed> {
    writeln!(std::io::stdout(), "{text}").map_err(|error| Closed(error.kind()))
}

/// Writes the bytes as they are.
pub fn write(bytes: &[u8]) -> Result<(), Closed> {
    let mut output = std::io::stdout();
    output.write_all(bytes).and_then(|()| output.flush()).map_err(|error| Closed(error.kind()))
}

/// Whether a character can move the cursor, start an escape sequence or reorder the line.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with unsafe characters spelled out.
pub fn line(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The same, with its line breaks kept.
pub fn lines(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Indented JSON. JSON itself asks for only some of the unsafe characters to be escaped.
pub fn json(value: &serde_json::Value) -> String {
    let mut safe = String::new();
    for character in format!("{value:#}").chars() {
        if character != '\n' && is_unsafe(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out_and_other_text_is_kept() {
        assert_eq!(line("订单 é\x1b[2J\r\n\u{9b}\u{202e}"), r"订单 é\u{1b}[2J\r\n\u{9b}\u{202e}");
        assert_eq!(lines("a\x07\nb"), "a\\u{7}\nb");
    }
}
