//! An AMQP URL, with what it says about TLS.

use lapin::tcp::OwnedTLSConfig;
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{Connection, ConnectionProperties};

use crate::BrokerError;

/// RabbitMQ's default of a minute would hide a cut cable for two.
const HEARTBEAT_SECONDS: u16 = 10;

/// With `amqps`, the certificate and the host name are always verified.
#[derive(Clone)]
pub(crate) struct ServerUrl {
    uri: AMQPUri,
    /// CA certificates in PEM, which are trusted beside the system's.
    roots: Option<String>,
}

impl ServerUrl {
    /// No error repeats any of the password.
    pub fn parse(url: &str) -> Result<Self, BrokerError> {
        // Those signs cut a password short, and its pieces would show as the port or the virtual host.
        let after_host = url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?', '#']));
        if after_host
            .is_some_and(|(_, rest)| rest.split("cacertfile=").next().is_some_and(|it| it.contains('@')))
        {
            let remedy = "write / ? # in the password as %2F %3F %23, and @ in the virtual host as %40";
            return Err(BrokerError::Url(remedy.into()));
        }
        let mut uri: AMQPUri = url.parse().map_err(BrokerError::Url)?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        let query = url.trim().split_once('?').map_or("", |(_, query)| query);
        let file = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "cacertfile");
        if file.is_some() && uri.scheme != AMQPScheme::AMQPS {
            return Err(BrokerError::Url(
                "cacertfile needs amqps://, or the connection would not be encrypted".into(),
            ));
        }
        let roots = file.map(|(_, path)| {
            std::fs::read_to_string(&*path)
                .map_err(|error| BrokerError::Url(format!("cacertfile {path}: {error}")))
        });
        Ok(Self { uri, roots: roots.transpose()? })
    }

    pub async fn connect(&self, properties: ConnectionProperties) -> lapin::Result<Connection> {
        let tls = OwnedTLSConfig { identity: None, cert_chain: self.roots.clone() };
        let runtime = lapin::runtime::default_runtime()?;
        Connection::connect_uri_with_config(self.uri.clone(), properties, tls, runtime).await
    }

    /// Where the server is, without the credentials.
    pub fn server(&self) -> String {
        format!("{}:{}", self.uri.authority.host, self.uri.authority.port)
    }
}
