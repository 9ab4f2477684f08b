//! The commands that retry the incidents of parked rows.

use std::collections::HashMap;

use diesel_async::AsyncPgConnection;
use weir_engine::Rejection;

use super::transaction::Batch;
use super::writes::Writes;
use super::{Accepted, Action, Refusal, Request};
use crate::sql::sql;
use crate::states::State;
use crate::{StoreError, Tenant, parked};

impl<'a> Batch<'a> {
    /// Retries the incidents of parked rows, which needs no engine. Returns the tenants that they belong to.
    pub(super) async fn retry_parked(
        &mut self,
        connection: &AsyncPgConnection,
        states: &[State],
        writes: &mut Writes<'a>,
    ) -> Result<Vec<Tenant>, StoreError> {
        let retry = |(index, request): (usize, &Request)| match &request.action {
            Action::Command { instance, command, .. } => {
                Some((index, *instance, parked::retried_incident(command)?))
            }
            _ => None,
        };
        let retries: Vec<_> = self.open().into_iter().filter_map(retry).collect();
        let open: Vec<(i64, i64, bool)> = sql("
            SELECT instance_id, id, (SELECT state = 'suspended' FROM instances WHERE id = instance_id)
            FROM incidents WHERE instance_id = ANY($1) AND id >= $2")
        .column(&retries, |(_, instance, _)| instance.0)
        .bind(parked::FIRST_INCIDENT_ID)
        .rows_if_any(connection)
        .await?;
        let mut open: HashMap<_, _> =
            open.into_iter().map(|(instance, id, state)| ((instance, id), state)).collect();
        let mut tenants = Vec::new();
        for (index, instance, incident) in retries {
            let definition = states.iter().find(|state| state.id == instance).map(|state| &state.definition);
            match open.remove(&(instance.0, incident.0)).zip(definition) {
                None => self.refuse(
                    index,
                    Refusal::Rejected(Rejection::NotOpen(format!("incident {incident} is not open"))),
                ),
                Some((true, _)) => self.refuse(index, Refusal::Rejected(Rejection::Suspended)),
                Some((false, definition)) => {
                    writes.retried.push(instance);
                    tenants.push(definition.tenant.clone());
                    // A stand-in's request stays open, for the step that ends it.
                    if !parked::is_stand_in(definition) {
                        self.accept(
                            index,
                            Accepted { instances: vec![instance], ..Accepted::default() },
                            writes,
                        );
                    }
                }
            }
        }
        Ok(tenants)
    }
}
