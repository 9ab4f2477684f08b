//! The two servers of a local cluster: those that the user names, and private ones for the rest.

use futures_util::future::try_join;
use rustix::process::Signal;

use crate::error::Result;
use crate::{DataDir, Postgres, Process, RabbitMq};

/// The URLs of a cluster's servers.
#[derive(Clone)]
pub struct Servers {
    pub database_url: String,
    pub amqp_url: String,
}

impl Servers {
    /// The variables that lead a dispatcher or a worker to them.
    pub fn variables(&self) -> [(&str, &str); 2] {
        [("WEIR_DATABASE_URL", &self.database_url), ("WEIR_AMQP_URL", &self.amqp_url)]
    }
}

/// The URLs of servers that already run. For each that is `None`, a private one is started.
#[derive(Default)]
pub struct GivenServers {
    pub database_url: Option<String>,
    pub amqp_url: Option<String>,
}

pub struct PrivateServers {
    pub urls: Servers,
    pub postgres: Option<Postgres>,
    pub rabbitmq: Option<RabbitMq>,
}

impl PrivateServers {
    pub async fn start(dir: &DataDir, given: &GivenServers) -> Result<Self> {
        let postgres = Postgres::unless_given(dir, given.database_url.clone());
        let rabbitmq = async {
            match &given.amqp_url {
                Some(url) => Ok((url.clone(), None)),
                None => RabbitMq::start(dir).await.map(|server| (server.url.clone(), Some(server))),
            }
        };
        let ((database_url, postgres), (amqp_url, rabbitmq)) = try_join(postgres, rabbitmq).await?;
        Ok(Self { urls: Servers { database_url, amqp_url }, postgres, rabbitmq })
    }

    /// Stops them without their saving anything, because their data is about to be removed.
    pub fn discard(&mut self) {
        self.postgres.iter().for_each(|server| server.process.signal(Signal::QUIT));
        self.rabbitmq.iter_mut().for_each(|server| server.process.kill());
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        let postgres = self.postgres.iter_mut().map(|server| &mut server.process);
        postgres.chain(self.rabbitmq.iter_mut().map(|server| &mut server.process))
    }
}

impl Drop for PrivateServers {
    fn drop(&mut self) {
        self.processes().for_each(Process::ask_to_stop);
    }
}
