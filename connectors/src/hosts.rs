//! The allow-list's entries.

use url::{Host, Url};
use weir_protocol::TypePattern;

pub(super) struct HostRule {
    host: TypePattern,
    port: Option<u16>,
}

impl HostRule {
    /// Also takes the start of a URL, which is how hosts are often copied.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (scheme_port, text) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (Some(80), rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (Some(443), rest),
            _ => (None, text),
        };
        let text = text.strip_suffix('/').unwrap_or(text);
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (text, scheme_port),
        };
        // Spelt as a URL's host is, so that case and the forms of an address don't matter.
        let spelt = |name: &str| Some(Host::parse(name).ok()?.to_string()).filter(|name| !name.contains('*'));
        let host = match host.strip_prefix("*.") {
            _ if host == "*" => host.to_owned(),
            Some(domain) => format!("*.{}", spelt(domain).filter(|name| name.contains(char::is_alphabetic))?),
            None => spelt(host)?,
        };
        Some(Self { host: TypePattern::new(host), port })
    }

    pub fn allows(&self, url: &Url) -> bool {
        url.host_str().is_some_and(|host| self.host.matches_text(host))
            && self.port.is_none_or(|port| Some(port) == url.port_or_known_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_allows_its_host_however_it_is_spelt_and_nothing_near_it() {
        for (rule, url, expected) in [
            ("API.example.com", "https://api.EXAMPLE.com:8443/x", true),
            (" https://api.example.com/ ", "https://api.example.com/x", true),
            ("https://api.example.com", "http://api.example.com/x", false),
            ("api.example.com", "https://api.example.com.evil.example/", false),
            ("api.example.com", "https://api.example.com@evil.example/", false),
            ("*.example.com", "https://weir.a.example.com/", true),
            ("*.example.com", "https://example.com/", false),
            ("*.example.com", "https://evilexample.com/", false),
            ("127.0.0.1:9000", "http://0x7f.1:9000/", true),
            ("127.0.0.1:9000", "http://127.0.0.1:9001/", false),
            ("[::1]", "http://[0::1]:1/", true),
            ("[::1]:80", "http://[::1]/", true),
            ("bücher.example", "http://xn--bcher-kva.example/", true),
            ("*:443", "https://weir.example/", true),
        ] {
            let allows = HostRule::parse(rule).unwrap().allows(&url.parse().unwrap());
            assert_eq!(allows, expected, "{rule} {url}");
        }
        for rule in
            ["", "api*", "10.0.*", "*.0.0.1", "a.example/path", "u:p@a.example", "a.example:x", "ftp://a"]
        {
            assert!(HostRule::parse(rule).is_none(), "{rule}");
        }
    }
}
