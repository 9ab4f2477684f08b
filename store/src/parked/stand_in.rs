//! The instance that shows the incident for rows that belong to no running instance, such as starts.

use weir_engine::{InstanceId, Start};

use crate::commit::commit_alone;
use crate::sql::sql;
use crate::{Action, Definition, DefinitionRef, NewInstance, Request, Store, StoreError, Tenant};

const KEY: &str = "weir.undelivered";

pub(crate) fn is_stand_in(definition: &Definition) -> bool {
    *definition.process.key == *KEY
}

impl Store {
    /// The tenant's running stand-in for a subject, which is its business key. Starts one if need be.
    pub(super) async fn stand_in(&self, tenant: &Tenant, subject: &str) -> Result<InstanceId, StoreError> {
        let running: Vec<i64> = sql("
            SELECT id FROM instances WHERE (tenant, key, business_key) = ($1, $2, $3) AND ended_at IS NULL LIMIT 1")
        .bind(tenant.as_str())
        .bind(KEY)
        .bind(subject)
        .rows(&*self.queries().await?)
        .await?;
        if let Some(id) = running.first() {
            return Ok(InstanceId(*id));
        }
        let definition = self.deploy_built_in(tenant, include_bytes!("stand_in.bpmn")).await?;
        let start = Start { business_key: Some(subject.to_owned()), ..Start::default() };
        let start = Action::Start(vec![NewInstance { definition: DefinitionRef::Id(definition), start }]);
        let started = commit_alone(self, &Request::new(start, None)).await?;
        started.ok_or_else(|| StoreError::Unsuitable(format!("the process {KEY} did not start")))
    }
}
