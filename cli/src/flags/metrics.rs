//! The flags for metrics, and the port on which a worker serves them.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, ensure};
use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use tokio::net::{TcpListener, UdpSocket, lookup_host};
use url::Url;
use weir_api::Exporter;

use crate::output::terminal;

#[derive(clap::Args)]
pub struct MetricsToken {
    /// The token with which Prometheus finds workers, and sees tenants, processes and job types apart
    #[arg(long, value_name = "TOKEN", help_heading = "Metrics")]
    pub metrics_token: Option<String>,
}

impl MetricsToken {
    /// Call it once, before anything is measured.
    pub fn install(&self) -> anyhow::Result<Exporter> {
        Ok(Exporter::install(self.metrics_token.as_deref())?)
    }
}

#[derive(clap::Args)]
pub struct MetricsPortFlags {
    /// Serve /metrics and /readyz at this host and port
    #[arg(long, value_name = "ADDR", help_heading = "Metrics")]
    metrics_listen: Option<String>,
    /// Where Prometheus reaches that port [default: its own address, or for 0.0.0.0 the one that leads to RabbitMQ]
    #[arg(long, value_name = "HOST:PORT", help_heading = "Metrics", value_parser = host_and_port)]
    metrics_advertise: Option<String>,
}

/// A port that is taken, and answers once the worker has joined its cluster.
pub struct MetricsPort {
    /// The address that the operator has given for it.
    pub advertised: Option<String>,
    listener: TcpListener,
}

impl MetricsPortFlags {
    pub async fn open(self) -> anyhow::Result<Option<MetricsPort>> {
        let Some(address) = self.metrics_listen else {
            ensure!(self.metrics_advertise.is_none(), "--metrics-advertise needs --metrics-listen");
            return Ok(None);
        };
        let listener =
            TcpListener::bind(&address).await.with_context(|| format!("can't listen on {address}"))?;
        terminal::print(format_args!("metrics on http://{}/metrics", listener.local_addr()?))?;
        Ok(Some(MetricsPort { advertised: self.metrics_advertise, listener }))
    }
}

impl MetricsPort {
    pub async fn address_for_prometheus(&self, amqp_url: &str) -> anyhow::Result<String> {
        let mut bound = self.listener.local_addr()?;
        if bound.ip().is_unspecified() && self.advertised.is_none() {
            let own = address_towards(amqp_url, bound.ip()).await;
            bound.set_ip(own.context("can't tell which address leads to RabbitMQ; set --metrics-advertise")?);
        }
        Ok(self.advertised.clone().unwrap_or_else(|| bound.to_string()))
    }

    pub fn serve(self, exporter: Exporter, is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static) {
        let scrape = async move |headers: HeaderMap| exporter.answer("", exporter.knows(&headers));
        let probe = async move || match is_ready() {
            true => (StatusCode::OK, "ready\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "out of touch with Postgres or RabbitMQ\n"),
        };
        let router = Router::new().route("/metrics", get(scrape)).route("/readyz", get(probe));
        tokio::spawn(axum::serve(self.listener, router).into_future());
    }
}

/// Unlike a host name, this works in both Docker and Kubernetes. Connecting a UDP socket sends nothing.
async fn address_towards(amqp_url: &str, any: IpAddr) -> anyhow::Result<IpAddr> {
    let url = Url::parse(amqp_url.trim())?;
    let mut servers = lookup_host(format!("{}:5672", url.host_str().unwrap_or("localhost"))).await?;
    let server =
        servers.find(|server| any.is_ipv6() || server.is_ipv4()).context("it has no IPv4 address")?;
    let unspecified = if server.is_ipv4() { IpAddr::from([0_u8; 4]) } else { any };
    let socket = UdpSocket::bind(SocketAddr::new(unspecified, 0)).await?;
    socket.connect(server).await?;
    Ok(socket.local_addr()?.ip())
}

fn host_and_port(text: &str) -> Result<String, &'static str> {
    let is_valid =
        |(host, port): &(&str, &str)| url::Host::parse(host).is_ok() && port.parse::<u16>().is_ok();
    let found = text.rsplit_once(':').filter(is_valid);
    found.map(|_| text.into()).ok_or("expected a host and a port, such as worker-1.example.com:9464")
}
