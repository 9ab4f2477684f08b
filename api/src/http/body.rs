//! Request bodies, and the idempotency key that a request may carry.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Multipart, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use weir_runtime::use_cases::{Caller, Upload};
use weir_store::idempotency::IdempotencyKey;

use super::problem::Problem;
use super::routes;
use super::values::Name;

const MAX_FILES: usize = 1_000;

/// A JSON body. An empty one counts as `{}`.
pub struct Body<T> {
    pub content: T,
    pub key: Option<IdempotencyKey>,
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let key = KeyHeader::from_request_parts(&mut parts, state).await?;
        let bytes = read_bytes(Request::from_parts(parts, body)).await?;
        Ok(Self { content: parse(&bytes)?, key: key.for_content([&*bytes]) })
    }
}

pub async fn read_bytes(request: Request) -> Result<Bytes, Problem> {
    Bytes::from_request(request, &()).await.map_err(|error| unreadable(error.body_text()))
}

/// Reads multipart form data. Each part is named by its file name, or else by its field name.
pub async fn read_form(request: Request) -> Result<Vec<Upload>, Problem> {
    let mut form =
        Multipart::from_request(request, &()).await.map_err(|error| unreadable(error.body_text()))?;
    let broken = |error: axum::extract::multipart::MultipartError| unreadable(error.body_text());
    let mut uploads = Vec::new();
    while let Some(part) = form.next_field().await.map_err(broken)? {
        if uploads.len() == MAX_FILES {
            return Err(Problem::invalid(format!("a deployment takes at most {MAX_FILES} files")));
        }
        let name = part.file_name().or(part.name()).map(|name| Name::try_from(name.to_owned())).transpose();
        let name = name.map_err(|cause| Problem::invalid(format!("a file's name: {cause}")))?;
        uploads
            .push(Upload { name: name.map(Into::into), content: part.bytes().await.map_err(broken)?.into() });
    }
    if uploads.is_empty() {
        return Err(Problem::invalid("the form holds no file"));
    }
    Ok(uploads)
}

fn unreadable(cause: String) -> Problem {
    Problem::malformed("malformed_body", cause)
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    if is_garbled {
        return Err(Problem::malformed("malformed_json", "the body is not UTF-8"));
    }
    let text = if text.trim_ascii().is_empty() { "{}" } else { &text };
    // Serde would fill a struct from a list, field by field.
    if text.trim_ascii_start().starts_with('[') {
        return Err(Problem::invalid("expected a JSON object, found a list"));
    }
    // Tracking the path costs time, so only a body that failed pays for it.
    serde_json::from_str(text).map_err(|error| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
            Err(located) if error.is_data() => Problem::invalid(located.to_string()),
            _ => Problem::malformed("malformed_json", format!("the body is not JSON: {error}")),
        }
    })
}

/// The `Idempotency-Key` header, bound to the caller and the request's path.
pub struct KeyHeader(Option<(IdempotencyKey, Sha256)>);

impl<S: Sync> FromRequestParts<S> for KeyHeader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let Some(value) = parts.headers.get("idempotency-key") else { return Ok(Self(None)) };
        let key = str::from_utf8(value.as_bytes()).ok().filter(|key| !key.is_empty());
        let Some(Name(key)) = key.and_then(|key| Name::try_from(key.to_owned()).ok()) else {
            let detail = "an Idempotency-Key takes 1 to 255 characters";
            return Err(Problem::malformed("malformed_header", detail));
        };
        Ok(Self::new(&routes::caller(parts)?, &key, parts.uri.path()))
    }
}

impl KeyHeader {
    pub fn new(caller: &Caller, key: &str, path: &str) -> Self {
        // Each user has keys of their own. The digest keeps the two names within an index entry.
        let key = digest_of(Sha256::new(), [caller.user.as_bytes(), key.as_bytes()]).finalize();
        let key = key.iter().map(|byte| format!("{byte:02x}")).collect();
        // A repeat skips the checks, so one role must not be shown what another was allowed.
        let request = digest_of(Sha256::new(), [caller.role.to_string().as_bytes(), path.as_bytes()]);
        Self(Some((IdempotencyKey { tenant: caller.tenant.clone(), key, fingerprint: Vec::new() }, request)))
    }

    pub fn for_content<'a>(self, pieces: impl IntoIterator<Item = &'a [u8]>) -> Option<IdempotencyKey> {
        let (key, request) = self.0?;
        Some(IdempotencyKey { fingerprint: digest_of(request, pieces).finalize().to_vec(), ..key })
    }
}

fn digest_of<'a>(before: Sha256, pieces: impl IntoIterator<Item = &'a [u8]>) -> Sha256 {
    pieces.into_iter().fold(before, |digest, piece| {
        digest.chain_update((piece.len() as u64).to_be_bytes()).chain_update(piece)
    })
}
