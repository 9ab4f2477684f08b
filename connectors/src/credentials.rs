//! Secrets that tasks use by name. Each goes only to its own URL, and comes back in no answer.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::RequestBuilder;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;
use weir_worker::outbound::Secrets;

use crate::error::ServicesError;

pub(super) type Credentials = HashMap<String, Credential>;

pub(super) struct Credential {
    pub url: Url,
    headers: HeaderMap,
    pub secrets: Secrets,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    url: String,
    token: Option<String>,
    header: Option<String>,
    user: Option<String>,
    password: Option<String>,
}

pub(super) fn parse(text: &str) -> Result<Credentials, ServicesError> {
    // The parser's own message may quote a secret.
    let entries: HashMap<String, Entry> = toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        ServicesError::Syntax(before.matches('\n').count() + 1)
    })?;
    let credential = |(name, entry): (String, Entry)| match Credential::new(entry) {
        Ok(credential) => Ok((name, credential)),
        Err(fault) => Err(ServicesError::Credential(name, fault)),
    };
    entries.into_iter().map(credential).collect()
}

impl Credential {
    fn new(Entry { url, token, header, user, password }: Entry) -> Result<Self, &'static str> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && !url.authority().contains('@')
                && url.query().is_none()
        };
        let url =
            url.parse().ok().filter(is_plain).ok_or("needs an http(s) `url` with no user and no query")?;
        let mut secrets = Secrets::default();
        let sent = match (token.as_deref().map(str::trim), header, user, password) {
            (None, None, None, None) => None,
            (Some(token), None, None, None) => {
                Some((AUTHORIZATION, format!("Bearer {}", secrets.add(token))))
            }
            (Some(token), Some(header), None, None) => {
                let name =
                    HeaderName::try_from(header).map_err(|_| "has a `header` that is no header's name")?;
                Some((name, secrets.add(token).to_owned()))
            }
            (None, None, Some(user), Some(password)) => {
                let pair = BASE64_STANDARD.encode(format!("{user}:{}", secrets.add(&password)));
                Some((AUTHORIZATION, format!("Basic {}", secrets.add(&pair))))
            }
            _ => return Err("takes `token`, `header` and `token`, or `user` and `password`"),
        };
        let mut headers = HeaderMap::new();
        if let Some((name, value)) = sent {
            let mut value =
                HeaderValue::try_from(value).map_err(|_| "has a `token` with control characters")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { url, headers, secrets })
    }

    /// Whether a URL is its own, or below that.
    pub fn is_for(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.url.path().trim_end_matches('/'));
        self.url.origin() == url.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Replaces a header of the same name.
    pub fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        request.headers(self.headers.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_windows_saves_it() {
        let file = "\u{feff}[shop]\r\nurl = 'https://shop.example/api'\r\nuser = 'weir'\r\npassword = 'a/b\"c d+e'\r\n";
        let shop = &parse(file).unwrap()["shop"];
        assert_eq!(shop.headers[AUTHORIZATION], "Basic d2VpcjphL2IiYyBkK2U=");
        let echo = r#"a/b"c d+e a\/b\"c d+e a%2Fb%22c+d%2Be d2VpcjphL2IiYyBkK2U="#;
        assert_eq!(shop.secrets.hide(echo), ["[hidden]"; 4].join(" "));
    }

    #[test]
    fn a_faulty_file_is_refused_without_its_secrets() {
        for (rest, expected) in [
            ("url = 'https://a.example'\ntoken = hunter2", "line 3"),
            ("url = 'https://a.example'\ntokn = 'hunter2'", "line 3"),
            ("url = 'https://a.example'\npassword = 'hunter2'", "`user` and `password`"),
            ("url = 'https://a.example'\ntoken = \"hun\\nter2\"", "control characters"),
            ("url = 'https://u:hunter2@a.example'", "no user"),
        ] {
            let error = parse(&format!("[a]\n{rest}")).err().unwrap().to_string();
            assert!(error.contains(expected) && !error.contains("ter2"), "{error}");
        }
    }
}
