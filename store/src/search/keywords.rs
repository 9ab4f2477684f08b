//! Splitting text into the words by which it is found. Postgres's own parsers depend on the
//! database's locale, and take a whole Chinese sentence for one word.

use std::collections::BTreeSet;

/// Characters of one instance, task or incident that are searched.
const MAX_CHARS: usize = 8_192;
/// Longer words are indexed by their beginning.
const MAX_WORD_CHARS: usize = 32;

/// What is stored of some texts.
pub(crate) struct Document {
    pub content: String,
    /// Separated by spaces.
    pub words: String,
}

impl Document {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let content: String =
            texts.into_iter().flat_map(|text| fold(text).chain([' '])).take(MAX_CHARS).collect();
        let words: BTreeSet<&str> = words(&content).into_iter().collect();
        Self { words: Vec::from_iter(words).join(" "), content }
    }
}

/// What somebody searches for. The index finds candidates by `tsquery`, and each of the `terms`
/// must then occur in their content.
pub(crate) struct Keyword {
    pub tsquery: String,
    pub terms: Vec<String>,
}

impl Keyword {
    pub fn new(text: &str) -> Self {
        let terms: Vec<String> = fold(text).collect::<String>().split_whitespace().map(Into::into).collect();
        let mut lexemes = Vec::new();
        for term in &terms {
            let mut words = words(term);
            // A pair already holds the last character of its run, which may go on in the text.
            words.dedup_by(|last, pair| {
                pair.len() > last.len() && pair.ends_with(*last) && last.starts_with(is_unspaced)
            });
            lexemes.extend(words.pop().map(|last| format!("'{last}':*")));
            lexemes.extend(words.into_iter().map(|word| format!("'{word}'")));
        }
        Self { tsquery: lexemes.join(" & "), terms }
    }
}

/// Lower case, with the full-width forms that Chinese input methods type as plain ASCII.
fn fold(text: &str) -> impl Iterator<Item = char> {
    let plain = |character| match character {
        '\0' => ' ',
        'ς' => 'σ',
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
        _ => character,
    };
    text.chars().map(plain).flat_map(char::to_lowercase)
}

/// Runs of letters and digits. In scripts without spaces, each character with the one after it.
fn words(text: &str) -> Vec<&str> {
    let characters: Vec<(usize, char)> = text.char_indices().collect();
    let kind = |character: char| (character.is_alphanumeric(), is_unspaced(character));
    let word = |run: &[(usize, char)], most: usize| {
        let (at, last) = run[run.len().min(most) - 1];
        &text[run[0].0..at + last.len_utf8()]
    };
    let mut words = Vec::new();
    for run in characters.chunk_by(|one, other| kind(one.1) == kind(other.1)) {
        match kind(run[0].1) {
            (true, true) => words.extend((0..run.len()).map(|first| word(&run[first..], 2))),
            (true, false) => words.push(word(run, MAX_WORD_CHARS)),
            (false, _) => {}
        }
    }
    words
}

/// Thai, Lao, Myanmar, Khmer, kana, ideographs and Hangul, whose particles cling to their words.
fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character),
        0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x9fff | 0xac00..=0xd7af
        | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x3ffff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_split_into_words_and_pairs() {
        assert_eq!(Document::of(["Köln's ＰＯ-17", "采购单A\0"]).words, "17 a köln po s 单 购单 采购");
    }

    #[test]
    fn a_term_may_stop_in_the_middle_of_a_word_or_run() {
        assert_eq!(Keyword::new("PO-1 采购单").tsquery, "'1':* & 'po' & '购单':* & '采购'");
        assert_eq!(Keyword::new("单").tsquery, "'单':*");
        assert_eq!(Keyword::new("' & !").tsquery, "");
    }
}
