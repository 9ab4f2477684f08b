//! A TCP proxy between one process and one server. A fault can cut it, block it or intercept a frame.

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use reqwest::Url;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use super::frame::{Direction, Frame, Server};
use super::interceptor::Interceptor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Open,
    /// Connections stay open, and nothing passes.
    Hanging,
    Refusing,
}

pub struct Proxy {
    /// The server's URL, by way of the proxy.
    pub url: String,
    shared: Arc<Shared>,
    accepting: JoinHandle<()>,
}

struct Shared {
    port: AtomicU16,
    interceptor: Arc<Interceptor<Frame>>,
    flow: watch::Sender<Flow>,
    connections: Mutex<JoinSet<std::io::Result<()>>>,
    attempts: AtomicUsize,
}

impl Proxy {
    /// `url` is that of a server on loopback.
    pub async fn start(
        member: usize,
        server: Server,
        url: &str,
        interceptor: Arc<Interceptor<Frame>>,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let mut url = Url::parse(url).unwrap();
        let shared = Arc::new(Shared {
            port: url.port().unwrap().into(),
            interceptor,
            flow: watch::Sender::new(Flow::Open),
            connections: Mutex::default(),
            attempts: AtomicUsize::new(0),
        });
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let accepting = tokio::spawn(shared.clone().accept(listener, member, server));
        Self { url: url.into(), shared, accepting }
    }

    pub fn set(&self, flow: Flow) {
        self.shared.flow.send_replace(flow);
        if flow == Flow::Refusing {
            self.cut();
        }
    }

    /// Sends new connections to another port, and returns the former one.
    pub fn lead_to(&self, port: u16) -> u16 {
        self.shared.port.swap(port, Ordering::Relaxed)
    }

    /// Closes the connections that are open now.
    pub fn cut(&self) {
        self.shared.connections.lock().unwrap().abort_all();
    }

    /// How often the process has connected or tried to.
    pub fn attempts(&self) -> usize {
        self.shared.attempts.load(Ordering::Relaxed)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
        self.cut();
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener, member: usize, server: Server) {
        loop {
            let Ok((client, _)) = listener.accept().await else { continue };
            let connection = self.attempts.fetch_add(1, Ordering::Relaxed);
            let mut connections = self.connections.lock().unwrap();
            while connections.try_join_next().is_some() {}
            if *self.flow.borrow() != Flow::Refusing {
                let outbound = Direction { member, server, connection, is_inbound: false };
                connections.spawn(self.clone().relay(client, outbound));
            }
        }
    }

    async fn relay(self: Arc<Self>, mut client: TcpStream, outbound: Direction) -> std::io::Result<()> {
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port.load(Ordering::Relaxed))).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        tokio::select! {
            ended = self.pump(outbound, from_client, to_server) => ended,
            ended = self.pump(Direction { is_inbound: true, ..outbound }, from_server, to_client) => ended,
        }
    }

    /// Passes on whole frames. One that is caught holds up those behind it.
    async fn pump(
        &self,
        direction: Direction,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
    ) -> std::io::Result<()> {
        let (mut buffer, mut is_first) = (Vec::with_capacity(64 << 10), true);
        let mut flow = self.flow.subscribe();
        loop {
            let read = from.read_buf(&mut buffer).await;
            let _ = flow.wait_for(|flow| *flow == Flow::Open).await;
            if read? == 0 {
                return Ok(());
            }
            let (mut sent, mut seen) = (0, 0);
            while let Some(length) = direction.frame_length(&buffer[seen..], is_first) {
                if let Some(released) =
                    self.interceptor.offer(|| Frame { direction, bytes: buffer[seen..][..length].to_vec() })
                {
                    to.write_all(&buffer[sent..seen]).await?;
                    sent = seen;
                    released.await.map_err(|_| ErrorKind::ConnectionAborted)?;
                }
                (seen, is_first) = (seen + length, false);
            }
            to.write_all(&buffer[sent..seen]).await?;
            buffer.drain(..seen);
        }
    }
}
