//! Who is calling, and what they may do.

mod caller;
mod role;
mod routes;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use weir_store::Tenant;

pub use caller::{Caller, Reach};
pub use role::{Role, Who};
pub use routes::Routes;

use super::{AppState, Problem};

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

async fn authenticate(State(app): AppState, mut request: Request, next: Next) -> Result<Response, Problem> {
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
    request.extensions_mut().insert(Caller {
        tenant: Tenant::default(),
        user: "admin".into(),
        groups: Vec::new(),
        role: Role::Admin,
        reach: Reach::Everything,
    });
    Ok(next.run(request).await)
}

fn token_required() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "token_required", "send a token as `Authorization: Bearer TOKEN`")
}
