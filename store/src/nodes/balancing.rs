//! How the cluster balances its load.

use weir_protocol::LoadScale;

use crate::sql::{Connection, sql};
use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq)]
pub struct Balancing {
    pub strategy: String,
    pub low_load: f64,
    pub heavy_load: f64,
    pub coefficient: f64,
    pub oldest_first: bool,
    pub keep_jobs: bool,
    pub push_back: bool,
}

impl Balancing {
    pub fn nodes_keep_jobs(&self) -> bool {
        self.keep_jobs && self.strategy == "adaptive"
    }

    pub fn scale(&self) -> LoadScale {
        LoadScale { low: self.low_load, heavy: self.heavy_load, coefficient: self.coefficient }
    }
}

pub(crate) async fn read(connection: &Connection) -> Result<Balancing> {
    let (strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back) = sql(
        "SELECT strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back FROM cluster",
    )
    .row(connection)
    .await?;
    Ok(Balancing { strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back })
}

impl Store {
    pub async fn balancing(&self) -> Result<Balancing> {
        read(&*self.queries().await?).await
    }

    pub async fn set_balancing(&self, balancing: &Balancing) -> Result<()> {
        sql("
            UPDATE cluster SET (strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back)
                = ($1, $2, $3, $4, $5, $6, $7)")
            .bind(balancing.strategy.as_str())
            .bind(balancing.low_load)
            .bind(balancing.heavy_load)
            .bind(balancing.coefficient)
            .bind(balancing.oldest_first)
.bind(balancing.keep_jobs)
.bind(balancing.push_back)
            .execute(&*self.queries().await?)
            .await
            .map(drop)
    }
}
