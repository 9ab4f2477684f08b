//! The job types that a node says it serves.

use std::cmp::Reverse;

/// Whether a job type is Weir's own, which only a node can run.
fn is_built_in(job_type: &str) -> bool {
    job_type.starts_with("weir.")
}

/// A job type in which each `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TypePattern(String);

impl TypePattern {
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, job_type: &str) -> bool {
        // A catch-all must not swallow a misspelt built-in, or one that only newer nodes have.
        (is_built_in(&self.0) || !is_built_in(job_type)) && self.matches_text(job_type)
    }

    /// For names other than job types.
    pub fn matches_text(&self, text: &str) -> bool {
        let Some((head, rest)) = self.0.split_once('*') else {
            return self.0 == text;
        };
        let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
        text.strip_prefix(head)
            .and_then(|text| text.strip_suffix(tail))
            .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
            .is_some()
    }

    /// Greater for the more specific pattern: an exact name, then more literal text, then fewer stars.
    pub fn specificity(&self) -> impl Ord + use<> {
        let stars = self.0.matches('*').count();
        (stars == 0, self.0.len() - stars, Reverse(stars))
    }
}

/// The job types that one node serves, or that several serve together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypePatterns(Vec<TypePattern>);

impl TypePatterns {
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(patterns.into_iter().map(TypePattern::new).collect())
    }

    pub fn matches(&self, job_type: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(job_type))
    }

    /// Whether a job type is kept from external workers, if these are the types that nodes serve.
    pub fn is_for_nodes(&self, job_type: &str) -> bool {
        is_built_in(job_type) || self.matches(job_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stand_for_any_text() {
        for (pattern, job_type, expected) in [
            ("mail", "mail", true),
            ("mail", "mail.send", false),
            ("*", "mail", true),
            ("com.acme.*", "com.acme.Bill", true),
            ("com.acme.*", "com.acmeXBill", false),
            ("*.send", "mail.send", true),
            ("a*b*c", "a-b-b-c", true),
            ("a*b*c", "a-c", false),
            ("ab*ba", "aba", false),
            ("ü**ß", "üß", true),
            ("*", "weir.noop", false),
            ("w*", "weir.nop", false),
            ("weir.custom.*", "weir.custom.a", true),
        ] {
            assert_eq!(TypePattern::new(pattern).matches(job_type), expected, "{pattern} on {job_type}");
        }
    }

    #[test]
    fn exact_names_and_longer_literals_are_more_specific() {
        let ascending = ["*", "com.*", "com.*.B*", "com.acme.*", "com.acme.Bill*", "com.acme.Bill"];
        assert!(ascending.map(|text| TypePattern::new(text).specificity()).is_sorted_by(|a, b| a < b));
    }
}
