//! The tokens between `${` and `}`.

use super::ParseError;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 31] = [
    "===", "!==", "==", "!=", "<>", "<=", ">=", "&&", "||", "+=", "->", "<", ">", "+", "-", "*", "/", "%",
    "!", "?", ":", ".", ",", ";", "(", ")", "[", "]", "{", "}", "=",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    /// Its text includes the quotes.
    Quoted,
    /// One of [`SYMBOLS`], or a character that has no meaning.
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
}

impl<'a> Token<'a> {
    /// The first token at or after `from`.
    pub(super) fn at(source: &'a str, from: usize) -> Result<Self, ParseError> {
        let rest = source[from..].trim_start();
        let offset = source.len() - rest.len();
        let (kind, length) = match rest.chars().next() {
            None => (Kind::End, 0),
            Some(quote @ ('\'' | '"')) => {
                let unclosed =
                    || ParseError::new(offset, "the quoted text has no end", "Add the closing quote.");
                (Kind::Quoted, quoted_length(rest, quote).ok_or_else(unclosed)?)
            }
            Some(_) if digits(rest.strip_prefix('.').unwrap_or(rest)) > 0 => {
                (Kind::Number, number_length(rest))
            }
            Some(first) if is_in_word(first) => {
                (Kind::Word, rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()))
            }
            Some(first) => {
                let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                (Kind::Symbol, symbol.map_or(first.len_utf8(), |symbol| symbol.len()))
            }
        };
        Ok(Self { kind, text: &rest[..length], offset })
    }

    pub(super) fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// A backslash that escapes nothing stays, as regular expressions need it.
    pub(super) fn unquoted(&self) -> String {
        let mut text = String::new();
        let mut characters = self.text[1..self.text.len() - 1].chars();
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                None => text.push(character),
                Some(escaped @ ('\\' | '\'' | '"')) => text.push(escaped),
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some(other) => text.extend(['\\', other]),
            }
        }
        text
    }
}

fn is_in_word(character: char) -> bool {
    // Vowel and tone marks of many scripts are not alphabetic, but are part of words.
    let is_mark = matches!(character, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{eff}');
    character.is_alphanumeric() || matches!(character, '_' | '$') || is_mark
}

/// Of the quoted text with which `text` begins, with both of its quotes.
pub(super) fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (place, character) if character == quote => return Some(place + 1),
            _ => {}
        }
    }
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn number_length(text: &str) -> usize {
    let mut length = digits(text);
    if let Some(fraction) = text[length..].strip_prefix('.') {
        length += 1 + digits(fraction);
    }
    let exponent =
        text[length..].strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    match exponent {
        Some(exponent) if digits(exponent) > 0 => text.len() - exponent.len() + digits(exponent),
        _ => length,
    }
}
