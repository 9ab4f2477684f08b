//! HTTP connections, bounded in number and in how long a client can sit on one. `axum::serve` has neither bound.

use std::io::{self};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Uri;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: u64 = 32_768;
/// File descriptors that clients can't have, so that Postgres and RabbitMQ stay within reach.
const SPARE_FILES: u64 = 128;
/// A request's head has to fit. The longest OIDC tokens are half of it.
const BUFFER_BYTES: usize = 64 << 10;
/// Closing on unread data resets the connection, and the client would never see why it was refused.
const LINGER: Duration = Duration::from_secs(5);

/// As [`TcpListener::bind`], whose queue holds 128 connections. A client that finds the queue full tries
/// again only after a second, which a burst of requests would cost.
pub async fn listen(address: &str) -> io::Result<TcpListener> {
    let mut listener = Err(io::Error::new(io::ErrorKind::InvalidInput, "the host has no address"));
    for address in lookup_host(address).await? {
        listener = listener.or_else(|_| {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(MAX_CONNECTIONS as u32)
        });
    }
    listener
}

/// Returns once `stopping` is cancelled and the requests in flight are answered. `rewrite_uri` runs
/// before a route is chosen.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    rewrite_uri: fn(&mut Uri),
    client_timeout: Duration,
    stopping: CancellationToken,
) {
    let most = room_for_connections();
    let room = Arc::new(Semaphore::new(most as usize));
    // Past the bound, connections wait in the kernel's queue.
    let mut accept = async || (room.clone().acquire_owned().await, Listener::accept(&mut listener).await.0);
    while let Some((permit, stream)) = stopping.run_until_cancelled(accept()).await {
        let serving = serve_connection(stream, router.clone(), rewrite_uri, client_timeout, stopping.clone());
        tokio::spawn(async move {
            serving.await;
            drop(permit);
        });
    }
    drop(listener);
    drop(room.acquire_many(most).await);
}

/// The usual soft limit is 1,024 files, which a process is meant to raise for itself.
fn room_for_connections() -> u32 {
    let (Rlimit { current, maximum }, wanted) = (getrlimit(Resource::Nofile), MAX_CONNECTIONS + SPARE_FILES);
    let [current, allowed] = [current, maximum].map(|limit| limit.map_or(wanted, |limit| limit.min(wanted)));
    let is_raised =
        current < allowed && setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum }).is_ok();
    (if is_raised { allowed } else { current }).saturating_sub(SPARE_FILES).max(1) as u32
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    rewrite_uri: fn(&mut Uri),
    client_timeout: Duration,
    stopping: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let mut socket = pin!(TimeoutWriter::new(stream));
    socket.as_mut().set_timeout_pinned(Some(client_timeout));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(client_timeout).max_buf_size(BUFFER_BYTES);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        rewrite_uri(request.uri_mut());
        router.call(request)
    });
    {
        let mut connection = pin!(http.serve_connection(TokioIo::new(socket.as_mut()), service));
        match stopping.run_until_cancelled(&mut connection).await {
            Some(Err(error)) if !error.is_parse() => return,
            Some(_) => {}
            None => {
                connection.as_mut().graceful_shutdown();
                return drop(connection.await);
            }
        }
    }
    let mut nowhere = tokio::io::sink();
    stopping.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut socket, &mut nowhere))).await;
}
