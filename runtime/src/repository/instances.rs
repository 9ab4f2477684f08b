//! Instances as readers see them, running and ended.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use weir_engine::{Actor, InstanceId, LoadError, Saved, Status, View};
use weir_protocol::Tenant;
use weir_store::commit::Stepped;
use weir_store::definitions::Definition;
use weir_store::instances::search::{InstanceFilter, how_many_fit, matching};
use weir_store::instances::{self, InstanceRow, Summary};
use weir_store::paging::Page;
use weir_store::search::{Criteria, Place, Window};
use weir_store::{Result, StoreError, parked};

use super::Repository;
use super::states::{Attempt, State, attempt, with_parts};
use super::unreadable::split_unreadable;

#[derive(Debug)]
pub struct Instance {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub business_key: Option<String>,
    pub priority: i32,
    pub parent: Option<InstanceId>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub view: View,
}

impl Instance {
    fn new(row: InstanceRow, (definition, view): (Arc<Definition>, View)) -> Self {
        Self {
            id: InstanceId(row.id),
            definition,
            business_key: row.business_key,
            priority: row.priority,
            parent: row.parent_id.map(InstanceId),
            started_at: row.started_at,
            ended_at: row.ended_at.filter(|_| view.status != Status::Active),
            view,
        }
    }

    pub(crate) fn just_started(stepped: &Stepped) -> Option<Self> {
        let (Stepped { definition, step, .. }, start, now) = (stepped, stepped.start?, stepped.started_at);
        let saved = Saved { head: step.head.clone(), parts: step.parts.put.iter().cloned().collect() };
        Some(Self {
            id: stepped.id,
            definition: definition.clone(),
            business_key: step.business_key.as_ref().unwrap_or(&start.business_key).clone(),
            priority: start.priority,
            parent: start.caller.as_ref().map(|caller| caller.instance),
            started_at: now,
            ended_at: (step.status != Status::Active).then_some(now),
            view: weir_engine::view(&definition.process, &saved, now).ok()?,
        })
    }
}

impl Repository {
    pub async fn instance(&self, tenant: &Tenant, id: InstanceId) -> Result<Option<Instance>> {
        let loader = self.instances.get(tenant.clone());
        let found = loader.load(id, |ids| self.store.rows_with_small_states(ids)).await?;
        let Some((row, state)) = found else { return Ok(None) };
        // Loading a model is left to the full read, which holds up nobody else.
        let state = state.and_then(|state| Some(State::new(self.models.cached(state.definition)?, state)));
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
    ) -> Result<Option<(Instance, Option<BTreeSet<String>>)>> {
        let unreadable = |state: &State| {
            weir_engine::unreadable_variables(&state.definition.process, &state.saved, reader)
        };
        Ok(self
            .read_in_full(id, unreadable)
            .await?
            .filter(|(instance, _)| instance.definition.tenant == *tenant))
    }

    async fn read_in_full<R: Send + Default>(
        &self,
        id: InstanceId,
        also: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<Option<(Instance, R)>> {
        let mut connection = self.store.job_path().await?;
        let both = |state: &State| Ok((view_now(state)?, also(state)?));
        let (mut read, errors) = split_unreadable(self.read_states(&mut connection, &[id], both).await?);
        let mut blank =
            self.views_without_state(&connection, &Vec::from_iter(errors.keys().copied())).await?;
        let Some((view, more)) = read.remove(&id).or_else(|| Some((blank.remove(&id)?, R::default()))) else {
            return Ok(None);
        };
        let mut parked = parked::incidents(&connection, &[id]).await?;
        // Read second, so that an instance whose state has ended has its end time.
        let row = instances::row(&mut connection, id).await?;
        drop(connection);
        // Retention may have deleted it in between.
        let Some(row) = row else { return Ok(None) };
        parked.extend(self.report_unreadable(errors).await?);
        let mut instance = Instance::new(row, view);
        instance.add_parked(&mut parked);
        Ok(Some((instance, more)))
    }

    /// What the tables say of each of a tenant's instances. Requests that ask at the same time share a statement.
    pub async fn summaries(
        &self,
        tenant: &Tenant,
        ids: &[InstanceId],
    ) -> Result<HashMap<InstanceId, Summary>> {
        let load = |asked: Vec<Vec<InstanceId>>| async move {
            let all = instances::summaries(&*self.store.queries().await?, &asked.concat()).await?;
            let of = |ids: &Vec<InstanceId>| {
                ids.iter().filter_map(|id| Some((*id, all.get(id)?.clone()))).collect()
            };
            Ok(asked.iter().map(of).collect())
        };
        self.summaries.get(tenant.clone()).load(ids.to_vec(), load).await
    }

    /// In the order in which they started, or ended if the filter asks when, and all as of one moment.
    pub async fn search_instances(
        &self,
        criteria: &Criteria,
        filter: &InstanceFilter,
        window: Window,
    ) -> Result<Page<Instance, Place>> {
        let mut connection = self.store.reader().await?;
        let mut snapshot = connection.build_transaction().repeatable_read().read_only();
        let page = snapshot.run(async |connection| {
            let rows = matching(connection, criteria, filter, window).await?;
            let ids: Vec<InstanceId> = rows.iter().map(|row| InstanceId(row.id)).collect();
            let limit = window.limit.min(how_many_fit(connection, &ids).await?);
            let Page { items: rows, next } = Page::first(limit, rows, |row| filter.place(row));
            let mut states = self.load_states(connection, &ids[..rows.len()]).await?;
            let views = with_parts(&self.store, connection, &mut states, &view_now).await?;
            let (mut views, errors) = split_unreadable(states.iter().map(|state| state.id).zip(views));
            views
                .extend(self.views_without_state(connection, &Vec::from_iter(errors.keys().copied())).await?);
            let parked = parked::incidents(connection, &ids[..rows.len()]).await?;
            let shown =
                |row: InstanceRow| views.remove(&InstanceId(row.id)).map(|view| Instance::new(row, view));
            let page = Page { items: rows.into_iter().filter_map(shown).collect(), next };
            Ok::<_, StoreError>((page, parked, errors))
        });
        let (mut page, mut parked, errors) = page.await?;
        parked.extend(self.report_unreadable(errors).await?);
        page.items.iter_mut().for_each(|instance: &mut Instance| instance.add_parked(&mut parked));
        Ok(page)
    }
}

fn view_now(state: &State) -> Result<(Arc<Definition>, View), LoadError> {
    let view = weir_engine::view(&state.definition.process, &state.saved, Timestamp::now())?;
    Ok((state.definition.clone(), view))
}
