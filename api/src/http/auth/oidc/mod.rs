//! Bearer tokens from an OpenID Connect issuer.

mod claims;
mod issuer;

use std::sync::Arc;

use jiff::Timestamp;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde_json::Value;
use tokio::task::JoinSet;
use weir_runtime::use_cases::Caller;

use self::issuer::{Issuer, KeySet};
use super::api_tokens::digest;
use crate::http::problem::Problem;

pub use claims::{ClaimRules, RoleRule};

/// An issuer whose clock runs ahead must not make a new token useless.
const SECONDS_OF_SKEW: f64 = 60.0;

pub struct OidcConfig {
    pub issuer: String,
    pub audience: String,
    pub claims: ClaimRules,
}

pub struct Oidc {
    issuer: Issuer,
    audience: String,
    claims: ClaimRules,
}

impl Oidc {
    pub fn start(config: OidcConfig, services: &mut JoinSet<()>) -> Result<Self, String> {
        Ok(Self {
            issuer: Issuer::follow(&config.issuer, services)?,
            audience: config.audience,
            claims: config.claims,
        })
    }

    pub async fn identify(&self, token: &str) -> Result<Caller, Problem> {
        let header = jsonwebtoken::decode_header(token).ok();
        let header =
            header.filter(|header| header.alg.family() != AlgorithmFamily::Hmac).ok_or_else(|| {
                Problem::invalid_token(
                    "it is neither an API token nor a JWT with an RSA, ECDSA or Ed25519 signature",
                )
            })?;
        let mut claims = self.verify(token, &header, &self.issuer.keys())?;
        if claims.is_none() {
            let keys = self.issuer.fresh_keys().await.ok_or_else(|| {
                let detail = "the OIDC issuer's keys can't be read; the dispatcher's log has the cause";
                Problem::unavailable("issuer_unavailable", detail)
            })?;
            claims = self.verify(token, &header, &keys)?;
        }
        let claims = claims.ok_or_else(|| Problem::invalid_token("no key of the issuer signed it"))?;
        check_times(&claims)?;
        self.claims.caller(&claims)
    }

    /// `None` if none of these keys signed it.
    fn verify(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Option<Arc<Value>>, Problem> {
        if let Some(claims) = keys.verified.get(&digest(token)) {
            return Ok(Some(claims));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&keys.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.set_required_spec_claims(&["iss", "aud"]);
        validation.validate_exp = false;
        for key in keys.matching(header) {
            let cause = match jsonwebtoken::decode(token, key, &validation).map_err(|error| error.into_kind())
            {
                Ok(verified) => {
                    let claims = Arc::new(verified.claims);
                    keys.verified.insert(digest(token), Arc::clone(&claims));
                    return Ok(Some(claims));
                }
                // A key on another curve did not sign it either.
                Err(
                    ErrorKind::InvalidSignature | ErrorKind::InvalidEcdsaKey | ErrorKind::InvalidEddsaKey,
                ) => continue,
                Err(ErrorKind::InvalidIssuer) => format!("its `iss` is not {}", keys.issuer),
                Err(ErrorKind::InvalidAudience) => format!("its `aud` doesn't name {}", self.audience),
                Err(ErrorKind::MissingRequiredClaim(name)) => format!("it has no `{name}`"),
                Err(_) => "it is malformed".into(),
            };
            return Err(Problem::invalid_token(cause));
        }
        Ok(None)
    }
}

/// The library's own check can't read a time with a fraction while JSON numbers are kept exact.
fn check_times(claims: &Value) -> Result<(), Problem> {
    let now = Timestamp::now().as_duration().as_secs_f64();
    let has_begun = |start: &Value| start.as_f64().is_some_and(|start| start <= now + SECONDS_OF_SKEW);
    match claims["exp"].as_f64() {
        None => Err(Problem::invalid_token("it has no `exp`")),
        Some(end) if end <= now => Err(Problem::invalid_token("it has expired")),
        _ if !claims.get("nbf").is_none_or(has_begun) => {
            Err(Problem::invalid_token("its `nbf` is still to come"))
        }
        _ => Ok(()),
    }
}
