//! Java's date patterns, such as `yyyy-MM-dd'T'HH:mm`.

use crate::fault::quote;

/// The `strftime` format that prints and reads what the pattern does.
pub(crate) fn strftime_format(pattern: &str) -> Result<String, String> {
    let (mut format, mut quoted, mut rest) = (String::new(), false, pattern);
    while let Some(letter) = rest.chars().next() {
        let run = &rest[..rest.len() - rest.trim_start_matches(letter).len()];
        rest = &rest[run.len()..];
        if letter == '\'' {
            quoted ^= run.len() % 2 == 1;
            format.push_str(&run[..run.len() / 2]);
        } else if quoted || !letter.is_ascii_alphabetic() {
            format.push_str(&run.replace('%', "%%"));
        } else {
            format.push_str(directive(letter, run.len()).ok_or_else(|| {
                format!("{} means nothing in a date pattern; put text in single quotes", quote(run))
            })?);
        }
    }
    Ok(format)
}

fn directive(letter: char, count: usize) -> Option<&'static str> {
    let forms: &[&str] = match letter {
        'y' | 'Y' | 'u' => &["%Y", "%y", "%Y"],
        'M' => &["%-m", "%m", "%b", "%B"],
        'w' => &["%-V", "%V"],
        'D' => &["%-j", "%-j", "%j"],
        'd' => &["%-d", "%d"],
        'E' => &["%a", "%a", "%a", "%A"],
        'e' => &["%u"],
        'a' => &["%p"],
        'H' => &["%-H", "%H"],
        'h' => &["%-I", "%I"],
        'm' => &["%-M", "%M"],
        's' => &["%-S", "%S"],
        'S' => &["%1f", "%2f", "%3f"],
        'Z' => &["%z", "%:z", "%:Q"],
        'X' => &["%z", "%z", "%:z"],
        'z' => &["%Z"],
        _ => return None,
    };
    forms.get(count - 1).or(forms.last()).copied()
}
