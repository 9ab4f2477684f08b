//! A request's way in, once its caller is known: room, its body, a turn, and a time limit.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};
use weir_runtime::{QuotaPermit, TenantQuota};
use weir_store::Tenant;

use super::{App, Caller, Problem};
use crate::admission::{Admission, serve_in_time};

pub const MAX_BODY_BYTES: usize = 64 << 20;
/// Bodies up to this size never wait behind large ones. The number of open requests bounds them.
const SMALL_BYTES: usize = 16 << 10;
/// A body that arrives at least this fast is never too slow.
const SLOWEST_BYTES_PER_SECOND: f64 = 128.0 * 1024.0;

pub async fn admit(State(app): State<Arc<App>>, caller: Caller, request: Request, next: Next) -> Response {
    serve(&app.admission, &caller.tenant, request, next).await.unwrap_or_else(|problem| {
        // The rest of the body may be unread, and then the connection can't serve another request.
        ([(header::CONNECTION, "close")], problem).into_response()
    })
}

async fn serve(
    admission: &Admission,
    tenant: &Tenant,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let _open = admission.open.try_take(tenant)?;
    let (parts, body) = request.into_parts();
    let (body, _room) = receive(admission, tenant, body).await?;
    let turn = turns_for(admission, &parts).take(tenant, 1).await?;
    let only_reads = parts.method == Method::GET;
    let work = async {
        let answer = next.run(Request::from_parts(parts, body.into())).await;
        if only_reads { hold_room_for(admission, tenant, answer).await } else { Ok(answer) }
    };
    let limit = admission.limits.request_timeout;
    serve_in_time(turn, limit, work).await.unwrap_or_else(|| {
        let detail = format!(
            "the request took over {} s and may still take effect; repeat it with its Idempotency-Key",
            limit.as_secs()
        );
        Err(Problem::unavailable("timed_out", detail))
    })
}

fn turns_for<'a>(admission: &'a Admission, request: &Parts) -> &'a TenantQuota {
    let route = request.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str);
    match request.method {
        Method::GET if route.contains('{') && !route.ends_with("/statistics") => &admission.lookups,
        Method::GET => &admission.costly,
        _ if route.contains("/deployment") || super::camunda::is_search(route) => &admission.costly,
        _ => &admission.commands,
    }
}

/// Room for all of a large body is taken at once, or many that are half read could block each other.
async fn receive(
    admission: &Admission,
    tenant: &Tenant,
    body: Body,
) -> Result<(Vec<u8>, Option<QuotaPermit>), Problem> {
    let length =
        body.size_hint().exact().map_or(MAX_BODY_BYTES, |length| length.try_into().unwrap_or(usize::MAX));
    if length > MAX_BODY_BYTES {
        return Err(too_large());
    }
    let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), None);
    let mut grace = Instant::now() + admission.limits.client_timeout;
    loop {
        let deadline = grace + Duration::from_secs_f64(bytes.len() as f64 / SLOWEST_BYTES_PER_SECOND);
        let deadline = deadline.min(Instant::now() + admission.limits.client_timeout);
        let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| too_slow(admission))? else {
            room.iter_mut().for_each(|room: &mut QuotaPermit| room.shrink_to(bytes.len()));
            bytes.shrink_to_fit();
            return Ok((bytes, room));
        };
        let chunk = chunk.map_err(|error| Problem::malformed("malformed_body", error.to_string()))?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        if bytes.len() + chunk.len() > SMALL_BYTES && room.is_none() {
            room = Some(admission.bodies.take(tenant, length).await?);
            grace = Instant::now() + admission.limits.client_timeout;
            bytes.reserve_exact(length - bytes.len());
        }
        bytes.extend_from_slice(&chunk);
    }
}

/// A large answer stays in memory until its client has read it.
async fn hold_room_for(
    admission: &Admission,
    tenant: &Tenant,
    answer: Response,
) -> Result<Response, Problem> {
    struct Outgoing {
        bytes: Bytes,
        _room: QuotaPermit,
    }
    impl AsRef<[u8]> for Outgoing {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    if answer.body().size_hint().exact().is_none_or(|length| length <= SMALL_BYTES as u64) {
        return Ok(answer);
    }
    let (parts, body) = answer.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(|error| Problem::internal(&error))?;
    let room = admission.answers.take(tenant, bytes.len()).await?;
    Ok(Response::from_parts(parts, Bytes::from_owner(Outgoing { bytes, _room: room }).into()))
}

pub fn too_large() -> Problem {
    let detail = format!("a request may hold at most {} MiB", MAX_BODY_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
}

fn too_slow(admission: &Admission) -> Problem {
    let detail = format!(
        "the body paused for {} s, or fell that far behind {} KiB a second",
        admission.limits.client_timeout.as_secs(),
        SLOWEST_BYTES_PER_SECOND / 1024.0
    );
    Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", detail)
}
