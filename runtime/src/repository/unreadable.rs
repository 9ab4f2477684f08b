//! What readers show of an instance whose state can't be read.

use std::collections::HashMap;
use std::sync::Arc;

use weir_engine::{Incident, InstanceId, View};
use weir_store::definitions::Definition;
use weir_store::instances::{self, Summary};
use weir_store::parked::{self, Raised};
use weir_store::{Connection, Result, StoreError};

use super::{Instance, Repository};
use crate::meters::record_incident;

impl Instance {
    /// Adds the incident that the engine doesn't know of, if it is among these.
    pub(super) fn add_parked(&mut self, incidents: &mut HashMap<InstanceId, Incident>) {
        if let Some(incident) = incidents.remove(&self.id) {
            self.view.at_rest = true;
            self.view.incidents.push(incident);
        }
    }
}

impl Repository {
    /// What the tables say of each instance, with its definition.
    pub async fn describe(
        &self,
        connection: &Connection,
        ids: &[InstanceId],
    ) -> Result<HashMap<InstanceId, (Arc<Definition>, Summary)>> {
        let summaries = instances::summaries(connection, ids).await?;
        let wanted = summaries.values().map(|summary| summary.definition).collect();
        let definitions = self.models.get_or_blank(connection, wanted).await?;
        Ok(summaries.into_iter().map(|(id, it)| (id, (definitions[&it.definition].clone(), it))).collect())
    }

    pub(super) async fn views_without_state(
        &self,
        connection: &Connection,
        ids: &[InstanceId],
    ) -> Result<HashMap<InstanceId, (Arc<Definition>, View)>> {
        let described = self.describe(connection, ids).await?.into_iter();
        Ok(described
            .map(|(id, (definition, it))| (id, (definition, View::blank(it.status, it.is_suspended))))
            .collect())
    }

    /// Gives running instances an incident that says why they can't be read or changed. A failure to do
    /// so is only logged: whoever next comes upon the instance tries again.
    pub(crate) async fn report_stuck(&self, stuck: Vec<(InstanceId, String)>) {
        match self.store.raise_incidents(stuck).await {
            Ok(raised) => self.record(raised),
            Err(error) => tracing::error!(%error, "an incident can't be stored"),
        }
    }

    pub(crate) fn record(&self, raised: Vec<Raised>) {
        for Raised { instance, definition, incident } in raised {
            match self.models.cached(definition) {
                Some(definition) => record_incident(instance, &definition, &incident, None),
                None => tracing::warn!(%instance, cause = incident.message, "an incident was raised"),
            }
        }
    }

    /// Raises an incident for each running instance that could not be read, and returns those incidents.
    /// The caller must hold no connection of the job path.
    pub(crate) async fn report_unreadable(
        &self,
        errors: HashMap<InstanceId, StoreError>,
    ) -> Result<HashMap<InstanceId, Incident>> {
        if errors.is_empty() {
            return Ok(HashMap::new());
        }
        let ids: Vec<InstanceId> = errors.keys().copied().collect();
        self.report_stuck(errors.into_iter().map(|(id, error)| (id, error.to_string())).collect()).await;
        parked::incidents(&*self.store.job_path().await?, &ids).await
    }
}

/// Separates what was read of instances from the errors of those that can't be read.
pub(crate) fn split_unreadable<R>(
    results: impl IntoIterator<Item = (InstanceId, Result<R>)>,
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
