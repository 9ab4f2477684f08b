//! The operator's SMTP server.

use std::time::Duration;

use lettre::Message;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{self, SMTP_PORT, SUBMISSIONS_PORT};
use percent_encoding::percent_decode_str;
use tokio::time::timeout;
use url::Url;
use weir_worker::outbound::Secrets;
use weir_worker::{Failure, host_name, install_tls};

/// For connecting, TLS and the login together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// RFC 5321 lets a server take this long to accept a message, and giving up earlier may send it twice.
const SEND_TIMEOUT: Duration = Duration::from_mins(10);
const QUIT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Server {
    host: String,
    port: u16,
    encryption: Encryption,
    login: Option<Credentials>,
    secrets: Secrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encryption {
    None,
    StartTls,
    FromTheStart,
}

pub enum NotSent {
    /// The server has seen nothing of the message.
    Unreachable(String),
    Failed(Failure),
}

impl Server {
    pub fn parse(url: &str) -> Option<Self> {
        let url =
            Url::parse(url).ok().filter(|url| matches!(url.path(), "" | "/") && url.fragment().is_none())?;
        let host = url.host_str()?.trim_matches(['[', ']']).to_ascii_lowercase();
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let encryption = match (url.scheme(), url.query()) {
            ("smtps", None) => Encryption::FromTheStart,
            ("smtp", Some("tls=none")) => Encryption::None,
            ("smtp", None) if is_loopback => Encryption::None,
            ("smtp", None | Some("tls=required")) => Encryption::StartTls,
            _ => return None,
        };
        let decoded = |text| percent_decode_str(text).decode_utf8().ok().map(String::from);
        let mut secrets = Secrets::default();
        let login = match (url.username(), url.password()) {
            ("", None) => None,
            (user, password) => {
                Some(Credentials::new(decoded(user)?, secrets.add(&decoded(password?)?).into()))
            }
        };
        let usual_port = if encryption == Encryption::FromTheStart { SUBMISSIONS_PORT } else { SMTP_PORT };
        Some(Self { host, port: url.port().unwrap_or(usual_port), encryption, login, secrets })
    }

    pub async fn send(&self, message: &Message) -> Result<(), NotSent> {
        let mut connection = match timeout(CONNECT_TIMEOUT, self.connect()).await {
            Ok(connected) => connected.map_err(|error| NotSent::Unreachable(self.describe(error)))?,
            Err(_) => return Err(NotSent::Unreachable(self.describe("it did not answer in time"))),
        };
        let failure =
            match timeout(SEND_TIMEOUT, connection.send(message.envelope(), &message.formatted())).await {
                Ok(Ok(_)) => {
                    let _ = timeout(QUIT_TIMEOUT, connection.quit()).await;
                    return Ok(());
                }
                Ok(Err(error)) if error.is_permanent() || error.is_client() => {
                    Failure::incident(self.describe(error))
                }
                Ok(Err(error)) => Failure::attempt(self.describe(error)),
                Err(_) => Failure::attempt(self.describe("it did not accept the message in time")),
            };
        Err(NotSent::Failed(failure))
    }

    async fn connect(&self) -> Result<AsyncSmtpConnection, smtp::Error> {
        install_tls();
        let own_name = host_name().map_or_else(ClientId::default, ClientId::Domain);
        let tls = || TlsParameters::new(self.host.clone());
        let from_the_start = (self.encryption == Encryption::FromTheStart).then(tls).transpose()?;
        let address = (&*self.host, self.port);
        let mut connection =
            AsyncSmtpConnection::connect_tokio1(address, None, &own_name, from_the_start, None).await?;
        if self.encryption == Encryption::StartTls {
            connection.starttls(tls()?, &own_name).await?;
        }
        if let Some(login) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, login).await?;
        }
        Ok(connection)
    }

    fn describe(&self, error: impl ToString) -> String {
        let error = self.secrets.excerpt(error.to_string().as_bytes());
        format!("can't send mail through {}:{}: {error}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::Encryption::*;
    use super::*;

    #[test]
    fn only_loopback_is_unencrypted_by_default() {
        for (url, expected) in [
            ("smtp://mail.example.com", Some((StartTls, 25))),
            ("smtp://u:p%40ss@mail.example.com:587/", Some((StartTls, 587))),
            ("smtps://mail.example.com", Some((FromTheStart, 465))),
            ("smtp://mail.example.com?tls=none", Some((None, 25))),
            ("smtp://[::1]:2525", Some((None, 2525))),
            ("smtp://localhost?tls=required", Some((StartTls, 25))),
            ("smtp://mail.example.com?tls=maybe", Option::None),
            ("smtp://user@mail.example.com", Option::None),
            ("smtp://u:1/2@mail.example.com", Option::None),
            ("mail.example.com:25", Option::None),
        ] {
            assert_eq!(Server::parse(url).map(|server| (server.encryption, server.port)), expected, "{url}");
        }
    }
}
