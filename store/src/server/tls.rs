//! What each `sslmode` checks of a server's certificate.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::certificate::TbsCertificate;
use x509_cert::der::{Decode, Encode};

use crate::{Result, StoreError};

#[derive(Debug)]
pub(super) enum Check {
    /// Encryption without a check still defeats whoever only listens.
    Nothing,
    Issuer(Roots),
    IssuerAndName(Roots),
}

/// The certificates that are trusted.
#[derive(Debug)]
pub(super) struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
}

impl Roots {
    /// Reads a PEM file, or else the system's CAs.
    pub fn load(file: Option<&str>) -> Result<Self> {
        let unusable = |cause: String| match file {
            Some(path) => StoreError::Url(format!("sslrootcert {path}: {cause}")),
            None => StoreError::Url("the system has no CA certificates; add sslrootcert=FILE".into()),
        };
        let certificates = match file.map(CertificateDer::pem_file_iter) {
            Some(opened) => opened.map_err(|error| unusable(error.to_string()))?.flatten().collect(),
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        if anchors.is_empty() {
            return Err(unusable("it holds no PEM certificate".into()));
        }
        Ok(Self { certificates, anchors })
    }
}

pub(super) fn connector(check: Check) -> Result<MakeRustlsConnect> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one that Weir builds")]
    let provider = (CryptoProvider::get_default().cloned())
        .unwrap_or_else(|| rustls::crypto::ring::default_provider().into());
    let verifier = Verifier { check, algorithms: provider.signature_verification_algorithms };
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| StoreError::Url(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    // Postgres demands it with `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok(MakeRustlsConnect::new(config))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (Check::Issuer(roots) | Check::IssuerAndName(roots)) = &self.check else {
            return Ok(ServerCertVerified::assertion());
        };
        if roots.certificates.contains(certificate) {
            // A self-signed certificate is its own CA, which rustls refuses in a server and libpq accepts.
            check_dates(certificate, now)?;
        } else {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots.anchors, intermediates, now, all)?;
        }
        if matches!(self.check, Check::IssuerAndName(_)) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = read(certificate)?.subject_public_key_info.subject_public_key;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_valid = of_scheme.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok()
        });
        is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = read(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Unlike rustls's parser, this reads X.509 version 1, which the recipe in Postgres's manual can produce.
/// With such a certificate `prefer` would otherwise fall back to plain text.
fn read(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    let parsed = x509_cert::Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn check_dates(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let validity = read(certificate)?.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}
