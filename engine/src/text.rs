//! Makes computed text fit for the rows that it is stored in.

use bpmn_defs::model::MAX_NAME_CHARS;

/// Text that identifies something can't be shortened, so it is rejected. `what` begins the message.
pub(crate) fn check_name(what: &str, text: &str) -> Result<(), String> {
    if text.is_empty() {
        Err(format!("{what} is empty"))
    } else if text.contains('\0') {
        Err(format!("{what} contains a NUL character"))
    } else if text.chars().nth(MAX_NAME_CHARS).is_some() {
        Err(format!("{what} is longer than {MAX_NAME_CHARS} characters"))
    } else {
        Ok(())
    }
}

/// Text for people: without NUL, and without its middle if it has more than `limit` characters.
pub(crate) fn abridge(text: &str, limit: usize) -> String {
    let kept = (limit - 1) / 2;
    let cut = text.char_indices().nth(kept).zip(text.char_indices().nth_back(kept - 1));
    match cut.filter(|_| text.chars().nth(limit).is_some()) {
        Some(((head, _), (tail, _))) => format!("{}…{}", &text[..head], &text[tail..]),
        None => text.to_owned(),
    }
    .replace('\0', "\u{FFFD}")
}
