//! What readers show of an instance whose state can't be read.

use std::collections::HashMap;
use std::sync::Arc;

use diesel_async::AsyncPgConnection;
use weir_engine::{Incident, InstanceId, Status, View};

use super::Instance;
use crate::sql::sql;
use crate::{Definition, DefinitionId, Store, StoreError};

impl Instance {
    /// Adds the incident that the engine doesn't know of, if it is among these.
    pub(super) fn add_parked(&mut self, incidents: &mut HashMap<InstanceId, Incident>) {
        if let Some(incident) = incidents.remove(&self.id) {
            self.view.at_rest = true;
            self.view.incidents.push(incident);
        }
    }
}

impl Store {
    /// What the read model alone says of each instance.
    pub(crate) async fn views_without_state(
        &self,
        connection: &AsyncPgConnection,
        instances: &[InstanceId],
    ) -> Result<HashMap<InstanceId, (Arc<Definition>, View)>, StoreError> {
        let rows: Vec<(i64, i32, String)> =
            sql("SELECT id, definition_id, state FROM instances WHERE id = ANY($1)")
                .column(instances, |id| id.0)
                .rows_if_any(connection)
                .await?;
        let wanted = rows.iter().map(|row| DefinitionId(row.1)).collect();
        let definitions = self.definitions.get_or_blank(connection, wanted).await?;
        let mut views = HashMap::new();
        for (id, definition, state) in rows {
            let status = match state.as_str() {
                "completed" => Status::Completed,
                "cancelled" => Status::Cancelled,
                _ => Status::Active,
            };
            let definition = definitions[&DefinitionId(definition)].clone();
            views.insert(InstanceId(id), (definition, View::blank(status, state == "suspended")));
        }
        Ok(views)
    }

    /// Raises an incident for each running instance that could not be read, and returns those incidents.
    /// The caller must hold no connection of the job path.
    pub(crate) async fn report_unreadable(
        &self,
        errors: HashMap<InstanceId, StoreError>,
    ) -> Result<HashMap<InstanceId, Incident>, StoreError> {
        if errors.is_empty() {
            return Ok(HashMap::new());
        }
        let ids: Vec<InstanceId> = errors.keys().copied().collect();
        self.report_stuck(errors.into_iter().map(|(id, error)| (id, error.to_string())).collect()).await;
        Self::parked_incidents(&*self.job_path().await?, &ids).await
    }
}

/// Parts what was read of instances from the errors of those that can't be read.
pub(crate) fn split_unreadable<R>(
    results: impl IntoIterator<Item = (InstanceId, Result<R, StoreError>)>,
) -> (HashMap<InstanceId, R>, HashMap<InstanceId, StoreError>) {
    let (mut read, mut errors) = (HashMap::new(), HashMap::new());
    for (id, result) in results {
        match result {
            Ok(value) => drop(read.insert(id, value)),
            Err(error) => drop(errors.insert(id, error)),
        }
    }
    (read, errors)
}
