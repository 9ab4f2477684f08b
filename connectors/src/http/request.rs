//! Builds a request from a task's inputs, so that no variable can change the host or route that the model names.

use std::time::Duration;

use reqwest::Method;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::{ParseError, Url};
use weir_protocol::TypePattern;
use weir_worker::Failure;

use crate::credentials::Credential;
use crate::inputs::Inputs;
use crate::services::Services;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
/// A task can't set these headers: they describe the connection, which the HTTP client manages.
const LEFT_OUT: [HeaderName; 5] = [
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    header::ACCEPT_ENCODING,
];
/// The headers that follow a redirect to another host. Any other may hold a secret of the first host.
const KEPT_FOR_ANOTHER_HOST: [HeaderName; 4] =
    [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, IDEMPOTENCY_KEY];

pub(super) struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Vec<u8>>,
    pub credential: Option<&'a Credential>,
    pub follows_redirects: bool,
}

impl<'a> Request<'a> {
    /// `url` and `method` name the inputs. Without a method it is a POST if it has a body, or else a GET.
    pub fn new(
        services: &'a Services,
        inputs: Inputs,
        [url, method]: [&str; 2],
        body: Option<Vec<u8>>,
    ) -> Result<Self, Failure> {
        let job = inputs.0;
        let credential =
            inputs.text("credential").map(|name| services.credential(name.trim(), job)).transpose()?;
        let known = |text: &str| text.to_ascii_uppercase().parse().ok().filter(|it| *it != Method::CONNECT);
        let method = inputs.parsed(method, "a method, such as GET or POST", known)?;
        let mut request = Self {
            method: method.unwrap_or(if body.is_some() { Method::POST } else { Method::GET }),
            url: address(inputs, url, credential)?,
            headers: job.trace_headers(),
            body,
            credential,
            follows_redirects: true,
        };
        request.headers.insert(IDEMPOTENCY_KEY, format!("{}-{}", job.cluster_id, job.id).parse()?);
        Ok(request)
    }

    /// They replace the defaults of the same names.
    pub fn add_headers(
        &mut self,
        headers: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), Failure> {
        let mut added = HeaderMap::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| Failure::incident("a header's name may hold only letters, digits and dashes"))?;
            let value = HeaderValue::try_from(value.trim_matches(' ')).map_err(|_| {
                Failure::incident(format_args!("the header {name} holds a line break or a control character"))
            })?;
            if name == header::HOST {
                return Err(Failure::incident("a task can't set the header Host; its URL names the host"));
            } else if !LEFT_OUT.contains(&name) {
                added.append(name, value);
            }
        }
        self.headers.extend(added);
        Ok(())
    }

    pub fn redirect(&mut self, url: Url, as_get: bool) {
        if url.origin() != self.url.origin() {
            let kept = self.headers.iter().filter(|(name, _)| KEPT_FOR_ANOTHER_HOST.contains(name));
            self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        if as_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(header::CONTENT_TYPE);
        }
        self.url = url;
    }
}

/// `own` is what the dialect's own input says, in milliseconds.
pub(super) fn timeout(inputs: Inputs, own: Option<&str>) -> Result<Duration, Failure> {
    let own =
        own.and_then(|text| text.trim().parse().ok()).filter(|millis| *millis > 0).map(Duration::from_millis);
    Ok(inputs.duration("timeout")?.or(own).unwrap_or(DEFAULT_TIMEOUT))
}

pub(super) fn is_callable(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
}

fn address(inputs: Inputs, name: &str, credential: Option<&Credential>) -> Result<Url, Failure> {
    let text = match credential {
        Some(credential) if inputs.json(name).is_none() => return Ok(credential.url.clone()),
        _ => inputs.required(name)?,
    };
    if let Some(outline) = inputs.outline(name) {
        let changed = |part| {
            Failure::incident(format_args!(
                "a value in `{name}` would change the {part} that the model names"
            ))
        };
        if !keeps_host(outline.trim(), &text) {
            return Err(changed("host"));
        } else if !keeps_route(outline.trim(), &text) {
            return Err(changed("route"));
        }
    }
    let url = match (text.parse::<Url>(), credential) {
        (Err(ParseError::RelativeUrlWithoutBase), Some(Credential { url, .. })) => {
            format!("{}/{}", url.as_str().trim_end_matches('/'), text.trim_start_matches('/')).parse()
        }
        (parsed, _) => parsed,
    };
    let expected = "an http(s) URL without a user and password, or a path below that of its `credential`";
    let url = url.ok().filter(is_callable).ok_or_else(|| inputs.wrong(name, expected))?;
    match credential.filter(|credential| !credential.is_for(&url)) {
        Some(credential) => Err(Failure::incident(format_args!(
            "the task's credential is for {} and what is below it, and the task's URL is not",
            credential.url
        ))),
        None => Ok(url),
    }
}

/// Whether what the model says of the host still holds once its expressions, each a `*` in `outline`,
/// have their values.
fn keeps_host(outline: &str, url: &str) -> bool {
    let Some(written) = authority(outline) else { return true };
    // Straight after a whole name or port, an expression begins the path.
    let whole = Some(written.trim_end_matches('*'))
        .filter(|it| it.ends_with(|last: char| last.is_alphanumeric() || last == ']'));
    authority(url).is_some_and(|actual| TypePattern::new(whole.unwrap_or(written)).matches_text(actual))
}

/// The same for the path: no value climbs out of it with `..`, or cuts it short with `?` or `#`.
fn keeps_route(outline: &str, url: &str) -> bool {
    // As the URL's parser reads it.
    let path = |url: &str| {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        path.replace(['\t', '\n', '\r'], "").replace('\\', "/").to_ascii_lowercase().replace("%2e", ".")
    };
    let climbs = |path: &str| path.split('/').filter(|segment| matches!(*segment, "." | "..")).count();
    let (written, actual) = (path(outline), path(url));
    written == "*" || (climbs(&actual) <= climbs(&written) && TypePattern::new(written).matches_text(&actual))
}

fn authority(url: &str) -> Option<&str> {
    const ENDS: [char; 4] = ['/', '\\', '?', '#'];
    let (_, rest) = url.split_once("://").filter(|(scheme, _)| !scheme.contains(ENDS))?;
    rest.split(ENDS).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_neither_climbs_out_of_its_path_nor_cuts_it_short() {
        for (outline, value, expected) in [
            ("/charges/*/refund", "ch-1.2", true),
            ("/charges/*/refund", "../../admin", false),
            ("/charges/*/refund", "%2E.\\.\t.", false),
            ("/charges/*/refund", "1?x=", false),
            ("/charges/*/refund", "1#", false),
            ("https://a.example*", "/a/b?c=../d", true),
            ("https://a.example/?to=*", "../?#", true),
            ("*", "https://a.example/b/../c", true),
        ] {
            let is_kept = keeps_route(outline, &outline.replace('*', value));
            assert_eq!(is_kept, expected, "{outline} with {value}");
        }
    }

    #[test]
    fn a_value_fills_its_place_in_a_url_and_changes_no_host() {
        for (outline, value, expected) in [
            ("https://a.example/*", "@b.example/../x", true),
            ("https://a.example*", "/orders?next=http://b.example", true),
            ("https://a.example*", ".b.example/", false),
            ("https://a.example*", "@b.example/", false),
            ("https://a.example*", ":8443/", false),
            ("http://127.0.0.1:80*", "80/", false),
            ("https://*.a.example/x", "eu", true),
            ("https://*.a.example/x", "b.example/", false),
            ("https://*.a.example/x", "b.example\\", false),
            ("https://*.a.example/x", "b.example#", false),
            ("http://a.example:*/x", "8080", true),
            ("*://a.example/", "https", true),
            ("*://a.example/", "https://b.example/?", false),
            ("*/orders", "https://b.example", true),
        ] {
            assert_eq!(keeps_host(outline, &outline.replace('*', value)), expected, "{outline} with {value}");
        }
    }
}
