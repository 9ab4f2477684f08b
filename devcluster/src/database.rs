//! Databases that last for one benchmark or test.

use tokio_postgres::Client;
use url::Url;

use crate::error::Result;

pub async fn connect(url: &str) -> Result<Client> {
    Ok(weir_store::connect_client(url).await?)
}

/// An empty database beside an existing one. Dropping it drops the database.
pub struct ScratchDatabase {
    pub url: String,
    name: String,
    neighbour: String,
}

impl ScratchDatabase {
    pub async fn create(neighbour: &str) -> Result<Self> {
        let name = format!("weir_scratch_{:016x}", rand::random::<u64>());
        let mut url = Url::parse(neighbour)?;
        url.set_path(&name);
        connect(neighbour).await?.batch_execute(&format!("CREATE DATABASE {name}")).await?;
        Ok(Self { url: url.into(), name, neighbour: neighbour.into() })
    }

    fn remove(&self) -> Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
            Ok(connect(&self.neighbour).await?.batch_execute(&statement).await?)
        })
    }
}

impl Drop for ScratchDatabase {
    fn drop(&mut self) {
        // On a thread of its own, since a runtime's thread can't block on a future.
        if let Ok(Err(error)) = std::thread::scope(|scope| scope.spawn(|| self.remove()).join()) {
            tracing::warn!("the database {} is left behind: {error:?}", self.name);
        }
    }
}
