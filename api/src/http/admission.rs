//! How much of a dispatcher one tenant may take up, and for how long. An authenticated request is counted
//! as open, has its body read, waits for a permit of its cost class, and then runs against a deadline.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};
use weir_protocol::Tenant;
use weir_runtime::{Overloaded, QuotaPermit, TenantQuota};

use super::deadline::Deadline;
use super::problem::Problem;

pub const MAX_BODY_BYTES: usize = 64 << 20;
/// Bodies up to this size never wait behind large ones. The number of open requests bounds them.
const SMALL_BYTES: usize = 16 << 10;
/// A body that arrives at least this fast is never too slow.
const SLOWEST_BYTES_PER_SECOND: f64 = 128.0 * 1024.0;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Unanswered requests of one tenant.
    pub open_requests: NonZeroU32,
    /// How long a client may take over a request's head, fall behind with its body, or leave its answer unread.
    pub client_timeout: Duration,
    /// How long Weir may take over a request, beside the time that it was asked to wait.
    pub request_timeout: Duration,
}

/// What a route costs. Each class has a quota of its own, so that cheap requests never wait behind others.
#[derive(Clone, Copy)]
pub enum Cost {
    /// Reads one thing by its id.
    Lookup,
    /// A list, a search or a deployment.
    Expensive,
    /// Changes something.
    Command,
}

pub struct Admission {
    pub limits: Limits,
    open: TenantQuota,
    /// Bytes of large bodies. Answers have their own quota, so that slow uploads hold up no answer.
    bodies: TenantQuota,
    answers: TenantQuota,
    /// A tenant's expensive requests and lookups together are fewer than the connections for queries.
    expensive: TenantQuota,
    lookups: TenantQuota,
    /// Enough to fill a group commit.
    commands: TenantQuota,
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            open: TenantQuota::new("requests are open", limits.open_requests.get(), 3),
            bodies: TenantQuota::new("large bodies are on their way", 128 << 20, 3),
            answers: TenantQuota::new("large answers are on their way", 128 << 20, 3),
            expensive: TenantQuota::new("searches and deployments are running", 6, 4),
            lookups: TenantQuota::new("reads are running", 16, 4),
            commands: TenantQuota::new("commands are running", 1_024, 4),
        }
    }

    /// Waits until the tenant may run one more request of this cost.
    pub async fn permit(&self, tenant: &Tenant, cost: Cost) -> Result<QuotaPermit, Overloaded> {
        let quota = match cost {
            Cost::Lookup => &self.lookups,
            Cost::Expensive => &self.expensive,
            Cost::Command => &self.commands,
        };
        quota.take(tenant, 1).await
    }

    pub(super) async fn serve(
        &self,
        tenant: &Tenant,
        cost: Cost,
        request: Request,
        handler: impl AsyncFnOnce(Request) -> Response,
    ) -> Result<Response, Problem> {
        let _open = self.open.try_take(tenant)?;
        let (mut parts, body) = request.into_parts();
        let (body, _room) = receive(self, tenant, body).await?;
        let deadline = Deadline::new(self.limits.request_timeout, self.permit(tenant, cost).await?);
        parts.extensions.insert(deadline.clone());
        let only_reads = parts.method == Method::GET;
        let work = async {
            let answer = handler(Request::from_parts(parts, body.into())).await;
            if only_reads { hold_room_for(self, tenant, answer).await } else { Ok(answer) }
        };
        deadline.run(work).await.unwrap_or_else(|| {
            let detail = format!(
                "the request took over {} s and may still take effect; repeat it with its Idempotency-Key",
                self.limits.request_timeout.as_secs()
            );
            Err(Problem::unavailable("timed_out", detail))
        })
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
