//! One instance by its id, which nearly every request reads.

use std::collections::BTreeSet;

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::{Actor, InstanceId, LoadError, Saved};

use super::instances::{InstanceRow, view_now};
use super::{Instance, split_unreadable};
use crate::parked::FIRST_INCIDENT_ID;
use crate::schema::instances;
use crate::sql::sql;
use crate::states::{Attempt, State, attempt};
use crate::{DefinitionId, Store, StoreError, Tenant};

/// A larger head is read on its own, so that it delays nobody else.
const LARGEST_SHARED_HEAD: i32 = 16 << 10;

/// An instance's row, and its state unless that is large or the instance has parked rows.
pub(crate) struct Glance(InstanceRow, Option<State>);

impl Store {
    pub async fn instance(&self, tenant: &Tenant, id: InstanceId) -> Result<Option<Instance>, StoreError> {
        let glance = self.lookups.of(tenant).instances.ask(id, |ids| self.glance_at(ids)).await?;
        let Some(Glance(row, state)) = glance else { return Ok(None) };
        let instance = match state.map(|state| attempt(&state, &view_now)) {
            Some(Attempt::Done(Ok(view))) => Some(Instance::new(row, view)),
            _ => self.read_in_full(id, |_| Ok(())).await?.map(|(instance, ())| instance),
        };
        Ok(instance.filter(|instance| instance.definition.tenant == *tenant))
    }

    /// An instance with its [`weir_engine::unreadable_variables`] for a task user, both as of one moment.
    pub async fn instance_for(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        reader: &Actor,
    ) -> Result<Option<(Instance, Option<BTreeSet<String>>)>, StoreError> {
        let unreadable = |state: &State| {
            weir_engine::unreadable_variables(&state.definition.process, &state.saved, reader)
        };
        Ok(self
            .read_in_full(id, unreadable)
            .await?
            .filter(|(instance, _)| instance.definition.tenant == *tenant))
    }

    async fn glance_at(&self, ids: Vec<InstanceId>) -> Result<Vec<Option<Glance>>, StoreError> {
        type Row =
            (i64, Timestamp, Option<Timestamp>, Option<i64>, i32, Option<String>, i32, Option<Vec<u8>>);
        let connection = self.job_path().await?;
        let rows: Vec<Row> = sql("
            SELECT place - 1, started_at, ended_at, parent_id, priority, business_key, definition_id,
                   (SELECT head FROM instance_states WHERE id = i.id AND octet_length(head) <= $2
                      AND NOT EXISTS (SELECT FROM incidents WHERE instance_id = i.id AND id >= $3))
            FROM unnest($1) WITH ORDINALITY AS wanted(id, place) JOIN instances i ON i.id = ANY(ARRAY[wanted.id])")
        .column(&ids, |id| id.0)
        .bind(LARGEST_SHARED_HEAD)
        .bind(FIRST_INCIDENT_ID)
        .rows_if_any(&connection)
        .await?;
        let mut glances: Vec<_> = ids.iter().map(|_| None).collect();
        for (place, started_at, ended_at, parent_id, priority, business_key, definition, head) in rows {
            let id = ids[place as usize];
            // Loading a model is left to the full read, which holds up nobody else.
            let definition = self.definitions.cached(DefinitionId(definition));
            let state = head.zip(definition).map(|(head, definition)| State {
                id,
                definition,
                started_at,
                saved: Saved { head, ..Saved::default() },
            });
            let row = InstanceRow { id: id.0, started_at, ended_at, parent_id, priority, business_key };
            glances[place as usize] = Some(Glance(row, state));
        }
        Ok(glances)
    }

    async fn read_in_full<R: Send + Default>(
        &self,
        id: InstanceId,
        also: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<Option<(Instance, R)>, StoreError> {
        let mut connection = self.job_path().await?;
        let both = |state: &State| Ok((view_now(state)?, also(state)?));
        let (mut read, errors) = split_unreadable(self.read_states(&mut connection, &[id], both).await?);
        let mut blank =
            self.views_without_state(&connection, &Vec::from_iter(errors.keys().copied())).await?;
        let Some((view, more)) = read.remove(&id).or_else(|| Some((blank.remove(&id)?, R::default()))) else {
            return Ok(None);
        };
        let mut parked = Self::parked_incidents(&connection, &[id]).await?;
        // Read second, so that an instance whose state has ended has its end time.
        let row =
            instances::table.find(id.0).select(InstanceRow::as_select()).get_result(&mut connection).await;
        drop(connection);
        // Retention may have deleted it in between.
        let Some(row) = row.optional()? else { return Ok(None) };
        parked.extend(self.report_unreadable(errors).await?);
        let mut instance = Instance::new(row, view);
        instance.add_parked(&mut parked);
        Ok(Some((instance, more)))
    }
}
