//! A database URL as libpq's users write it: its hosts, and what it says about TLS.

use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::{Captures, Regex};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Check, Roots};
use crate::error::root_cause;
use crate::{Result, StoreError};

/// No error of it repeats any of the password.
pub(super) struct ServerUrl {
    /// At least one.
    pub endpoints: Vec<Endpoint>,
    pub load_balance: LoadBalanceHosts,
    pub tls: MakeRustlsConnect,
}

/// One host of a URL.
pub(super) struct Endpoint {
    /// Its host and port.
    pub name: String,
    /// A second attempt, if there is one, differs from the first in whether it encrypts.
    pub attempts: Vec<Config>,
}

impl ServerUrl {
    pub fn parse(url: &str, wanted: TargetSessionAttrs) -> Result<Self> {
        let mut url = url.trim().to_owned();
        check_shape(&url).map_err(invalid)?;
        // The driver lacks some of libpq's values for these. Which server is wanted is Weir's to say.
        let [mode, roots, _] =
            ["sslmode", "sslrootcert", "target_session_attrs"].map(|name| take_option(&mut url, name));
        let given: Config = url.parse().map_err(|error| StoreError::Url(root_cause(&error)))?;
        let (modes, check) = encryption(mode.as_deref(), roots.as_deref())?;

        let (hosts, addresses) = (given.get_hosts().len(), given.get_hostaddrs().len());
        let (count, ports) = (hosts.max(addresses), given.get_ports().len());
        if count == 0 {
            return Err(invalid("it names no host"));
        }
        if [hosts, addresses].iter().any(|it| ![0, count].contains(it)) || ![0, 1, count].contains(&ports) {
            return Err(invalid("its lists of hosts, addresses and ports differ in length"));
        }
        let shared = without_hosts(&given, wanted);
        Ok(Self {
            endpoints: (0..count).map(|index| endpoint(&given, index, shared.clone(), modes)).collect(),
            load_balance: given.get_load_balance_hosts(),
            tls: tls::connector(check)?,
        })
    }
}

fn invalid(remedy: &str) -> StoreError {
    StoreError::Url(remedy.into())
}

/// The driver's modes to try in turn, and what to check of a certificate.
fn encryption(mode: Option<&str>, roots: Option<&str>) -> Result<(&'static [SslMode], Check)> {
    // Whoever names a CA and no mode means it to be checked, though libpq would fall back to plain text.
    let mode = mode.unwrap_or(if roots.is_some() { "verify-full" } else { "prefer" });
    let modes: &[SslMode] = match mode {
        "disable" => return Ok((&[SslMode::Disable], Check::Nothing)),
        "allow" => &[SslMode::Disable, SslMode::Require],
        "prefer" => &[SslMode::Prefer, SslMode::Disable],
        "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
        _ => {
            return Err(invalid("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"));
        }
    };
    Ok(match (mode, roots) {
        // Anybody can get a certificate from a public CA, so only the name makes it mean something.
        (_, Some("system")) => (&[SslMode::Require], Check::IssuerAndName(Roots::load(None)?)),
        ("verify-full", _) | ("verify-ca", None) => (modes, Check::IssuerAndName(Roots::load(roots)?)),
        (_, Some(_)) => (modes, Check::Issuer(Roots::load(roots)?)),
        _ => (modes, Check::Nothing),
    })
}

/// The settings that all hosts share. The driver has no way to remove a host from a `Config`.
fn without_hosts(given: &Config, wanted: TargetSessionAttrs) -> Config {
    let mut config = Config::new();
    given.get_user().map(|user| config.user(user));
    given.get_password().map(|password| config.password(password));
    given.get_dbname().map(|name| config.dbname(name));
    given.get_options().map(|options| config.options(options));
    given.get_keepalives_retries().map(|retries| config.keepalives_retries(retries));
    // Frozen sessions are ended by this name, so it must differ from that of a `pg_dump` with the same URL.
    let program = if wanted == TargetSessionAttrs::Any { "weir-tool" } else { "weir" };
    let name = given.get_application_name().map_or(program.into(), |given| format!("{program} {given}"));
    config
        .application_name(name)
        .target_session_attrs(wanted)
        .ssl_negotiation(given.get_ssl_negotiation())
        .channel_binding(given.get_channel_binding())
        .load_balance_hosts(given.get_load_balance_hosts())
        // It counts for each address of a name, so a silent one leaves time for the next.
        .connect_timeout(given.get_connect_timeout().copied().unwrap_or(Duration::from_secs(4)))
        .keepalives(given.get_keepalives())
        .keepalives_idle(Duration::from_secs(10))
        .keepalives_interval(given.get_keepalives_interval().unwrap_or(Duration::from_secs(5)))
        .tcp_user_timeout(Duration::from_secs(20));
    config
}

fn endpoint(given: &Config, index: usize, mut config: Config, mut modes: &[SslMode]) -> Endpoint {
    let ports = given.get_ports();
    let port = *ports.get(index).or(ports.first()).unwrap_or(&5432);
    let address = given.get_hostaddrs().get(index);
    address.map(|address| config.hostaddr(*address));
    let host = match given.get_hosts().get(index) {
        Some(Host::Tcp(name)) => name.clone(),
        Some(Host::Unix(path)) if address.is_none() => {
            // Postgres never encrypts a Unix socket, and libpq doesn't ask it to.
            modes = &[SslMode::Disable];
            path.display().to_string()
        }
        // The driver starts no handshake without a name.
        _ => address.map(ToString::to_string).unwrap_or_default(),
    };
    config.host(&host).port(port);
    let attempts = modes.iter().map(|mode| config.ssl_mode(*mode).clone()).collect();
    Endpoint { name: format!("{host}:{port}"), attempts }
}

/// Refuses what the driver would misread, and then quote as a host's name or an unknown option.
fn check_shape(url: &str) -> Result<(), &'static str> {
    let Some(rest) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")) else {
        let is_key_and_value = url.split('=').next().is_some_and(|key| !key.contains([':', '@']));
        return is_key_and_value.then_some(()).ok_or("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE");
    };
    let after_password = rest.split_once('@').map_or("", |(_, after)| after);
    let (place, query) = after_password.split_once('?').unwrap_or((after_password, ""));
    if place.contains('@') || query.split('=').next().is_some_and(|name| name.contains('@')) {
        return Err("write @ as %40, but for the one before the host");
    }
    Ok(())
}

/// Removes an option from a URL or from a list of `key=value`, and returns its last value.
fn take_option(url: &mut String, name: &str) -> Option<String> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([^\s=]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)+))").expect("the pattern is valid")
    });
    let mut value = None;
    if url.starts_with("postgres://") || url.starts_with("postgresql://") {
        let (server, query) = url.rsplit_once('?')?;
        let (taken, others): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.split('=').next() == Some(name));
        value = form_urlencoded::parse(taken.last()?.as_bytes()).next().map(|(_, value)| value.into());
        *url = format!("{server}?{}", others.join("&"));
    } else {
        let rest = PAIR.replace_all(url, |pair: &Captures| {
            if &pair[1] != name {
                return pair[0].to_owned();
            }
            value = pair.get(2).or(pair.get(3)).map(|found| found.as_str().replace('\\', ""));
            String::new()
        });
        *url = rest.into();
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts(url: &str) -> Vec<(String, Vec<SslMode>)> {
        let endpoints = ServerUrl::parse(url, TargetSessionAttrs::Any).unwrap().endpoints.into_iter();
        endpoints.map(|it| (it.name, it.attempts.iter().map(Config::get_ssl_mode).collect())).collect()
    }

    #[test]
    fn each_host_gets_the_attempts_of_the_mode_and_a_unix_socket_is_never_encrypted() {
        assert_eq!(
            attempts("postgres://a:1,%2Frun/db?target_session_attrs=primary&sslmode=allow"),
            [
                ("a:1".into(), vec![SslMode::Disable, SslMode::Require]),
                ("/run:5432".into(), vec![SslMode::Disable])
            ]
        );
    }

    #[test]
    fn the_systems_cas_are_never_trusted_without_the_host_name() {
        for roots in [None, Some("system")] {
            let (modes, check) = encryption(Some("verify-ca"), roots).unwrap();
            assert!(modes == [SslMode::Require] && matches!(check, Check::IssuerAndName(_)), "{roots:?}");
        }
    }

    #[test]
    fn an_option_is_found_among_keys_and_values_but_not_inside_a_password() {
        assert_eq!(
            attempts(r"sslmode = 'require' hostaddr=127.0.0.1 password='it\'s sslmode=disable'"),
            [("127.0.0.1:5432".into(), vec![SslMode::Require])]
        );
    }
}
