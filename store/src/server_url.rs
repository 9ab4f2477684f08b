//! A database URL as libpq's users write it, with what it says about TLS.

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::StoreError;
use crate::error::root_cause;

/// No error of it repeats any of the password.
pub(crate) struct ServerUrl {
    pub config: Config,
    /// If the URL asks for TLS. The certificate and the host name are then always verified.
    pub tls: Option<MakeRustlsConnect>,
}

impl ServerUrl {
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let url = url.trim();
        check_shape(url).map_err(|remedy| StoreError::Url(remedy.into()))?;
        let (url, roots) = take_roots(url);
        let url = ["sslmode=verify-full", "sslmode=verify-ca"]
            .iter()
            .fold(url, |url, mode| url.replace(mode, "sslmode=require"));
        let mut config: Config = url.parse().map_err(|error| StoreError::Url(root_cause(&error)))?;
        if roots.is_some() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        let tls = (config.get_ssl_mode() == SslMode::Require).then(|| match roots.as_deref() {
            None | Some("system") => trusting_the_system(),
            Some(path) => trusting_only(path),
        });
        Ok(Self { config, tls: tls.transpose()? })
    }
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

/// Takes out `sslrootcert`, which the driver doesn't know.
fn take_roots(url: &str) -> (String, Option<String>) {
    let Some((server, query)) = url.rsplit_once('?') else { return (url.into(), None) };
    let (roots, others): (Vec<_>, Vec<_>) =
        query.split('&').partition(|pair| pair.starts_with("sslrootcert="));
    match roots.last().and_then(|pair| form_urlencoded::parse(pair.as_bytes()).next()) {
        Some((_, path)) => (format!("{server}?{}", others.join("&")), Some(path.into_owned())),
        None => (url.into(), None),
    }
}

fn trusting_the_system() -> Result<MakeRustlsConnect, StoreError> {
    let found = MakeRustlsConnect::with_native_certs().map(|(tls, _unreadable)| tls);
    found.map_err(|_| StoreError::Url("the system has no CA certificates; add sslrootcert=FILE".into()))
}

fn trusting_only(path: &str) -> Result<MakeRustlsConnect, StoreError> {
    let unusable = |cause: &dyn std::fmt::Display| StoreError::Url(format!("sslrootcert {path}: {cause}"));
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(path).map_err(|error| unusable(&error))?.flatten(),
    );
    if roots.is_empty() {
        return Err(unusable(&"it holds no PEM certificate"));
    }
    let provider =
        CryptoProvider::get_default().ok_or_else(|| unusable(&"the program has not set up TLS"))?;
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| unusable(&error))?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}
