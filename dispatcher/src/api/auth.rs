//! Who is calling.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use weir_store::Tenant;

use super::{AppState, Name, Problem};

/// Kept as a digest, so that the time a comparison takes says nothing about the token.
pub struct AdminToken([u8; 32]);

impl AdminToken {
    /// `None` for a token that no header could carry. One read from a file often ends in a newline.
    pub fn new(token: &str) -> Option<Self> {
        let token = token.trim();
        let usable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        usable.then(|| Self(Sha256::digest(token).into()))
    }

    fn matches(&self, token: &str) -> bool {
        Self::new(token).is_some_and(|given| given.0 == self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Tenant,
    pub user: String,
}

impl Caller {
    /// The person whom a request names, or else the token's own user.
    pub fn acting_for(&self, named: Option<Name>) -> String {
        named.map_or_else(|| self.user.clone(), Into::into)
    }
}

pub async fn require_token(
    State(app): AppState,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match credentials.and_then(|text| text.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            if !app.admin_token.matches(token) {
                return Err(Problem::new(
                    StatusCode::UNAUTHORIZED,
                    "invalid_token",
                    "the token is not valid",
                ));
            }
        }
        _ => return Err(token_required()),
    }
    request.extensions_mut().insert(Caller { tenant: Tenant::default(), user: "admin".into() });
    Ok(next.run(request).await)
}

fn token_required() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "token_required", "send a token as `Authorization: Bearer TOKEN`")
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.get().cloned().ok_or_else(token_required)
    }
}
