//! Takes tokens out of text that others will read.

use super::api_tokens;
use super::api_tokens::Digest;

const MARK: &str = "[token]";
/// Anything shorter that was sent as a token is no secret, and replacing it would garble the text.
const SHORTEST_SECRET: usize = 8;

pub struct Redactor<'a> {
    pub(super) admin_token: Digest,
    /// Spares a digest of every word.
    pub(super) admin_token_length: usize,
    /// What was sent as a token, valid or not.
    pub(super) sent: Option<&'a str>,
}

impl Redactor<'_> {
    pub fn redact(&self, text: &str) -> String {
        let text = match self.sent.filter(|sent| sent.len() >= SHORTEST_SECRET) {
            Some(sent) => text.replace(sent, MARK),
            None => text.to_owned(),
        };
        // The admin token may hold any printable character, and the others only those of a word.
        let text = self.redact_words(&text, |letter| letter.is_whitespace() || "\"'`\\".contains(letter));
        self.redact_words(&text, |letter| !letter.is_ascii_alphanumeric() && !"._-".contains(letter))
    }

    fn redact_words(&self, text: &str, is_border: fn(char) -> bool) -> String {
        let mut redacted = String::with_capacity(text.len());
        for piece in text.split_inclusive(is_border) {
            let word = piece.trim_end_matches(is_border);
            redacted += if self.is_token(word) { MARK } else { word };
            redacted += &piece[word.len()..];
        }
        redacted
    }

    fn is_token(&self, word: &str) -> bool {
        let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let has_api_token =
            word.split_once(api_tokens::PREFIX).is_some_and(|(_, rest)| rest.len() >= api_tokens::LETTERS);
        let has_jwt = word.split_once("eyJ").is_some_and(|(_, rest)| rest.matches('.').count() >= 2);
        (is_plain && (has_api_token || has_jwt))
            || (word.len() == self.admin_token_length && api_tokens::digest(word) == self.admin_token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_token_goes_and_the_rest_stays() {
        let redactor = Redactor {
            admin_token: api_tokens::digest("a/d+m=in"),
            admin_token_length: 8,
            sent: Some("mistyped!"),
        };
        let text = |[api, jwt, admin, sent]: [&str; 4]| {
            format!(r#"{{"token":"{api}","url":"/?t={jwt}&é=weir_1","a":"Bearer {admin}","b":"x{sent}y"}}"#)
        };
        let secrets = [&api_tokens::new_secret(), "eyJhbGc.eyJzdWI.c2ln", "a/d+m=in", "mistyped!"];
        assert_eq!(redactor.redact(&text(secrets)), text([MARK; 4]));
    }
}
