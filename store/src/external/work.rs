//! Jobs, timers and incidents as the engine knows them. A job that has no retries left, or whose
//! instance is suspended, has no row, so the tables only say in which instances to look.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use weir_engine::{InstanceId, LoadError, Selection, Variables, Work};

use super::Lock;
use crate::connect::Connection;
use crate::query::split_unreadable;
use crate::sql::sql;
use crate::states::State;
use crate::{Definition, Store, StoreError, Tenant};

const PAGE_INSTANCES: i64 = 250;

#[derive(Debug)]
pub struct FoundWork {
    pub instance: InstanceId,
    pub definition: Arc<Definition>,
    pub work: Work,
    pub variables: Variables,
    /// The last lock, which may have expired.
    pub lock: Option<Lock>,
}

/// Something within an instance, and which of its variables to read.
pub type Wanted<'a, Id> = (InstanceId, Id, &'a Selection);

/// Which instances to look in, beside those that have incidents or are suspended.
#[derive(Debug, Default)]
pub struct WorkScope {
    pub instance: Option<InstanceId>,
    pub with_jobs: bool,
    pub job_type: Option<String>,
    pub with_timers: bool,
}

impl FoundWork {
    fn new(state: &State, work: Work, variables: Variables) -> Self {
        Self { instance: state.id, definition: state.definition.clone(), work, variables, lock: None }
    }
}

impl Store {
    /// Each that is open, without its lock.
    pub async fn read_work(&self, wanted: &[Wanted<'_, i64>]) -> Result<Vec<Option<FoundWork>>, StoreError> {
        self.read_work_on(self.job_path().await?, wanted).await
    }

    pub(crate) async fn read_work_on(
        &self,
        connection: Connection,
        wanted: &[Wanted<'_, i64>],
    ) -> Result<Vec<Option<FoundWork>>, StoreError> {
        self.read_each(connection, wanted, |state, wanted| {
            let found = weir_engine::work_with_variables(&state.definition.process, &state.saved, wanted)?;
            let open = |(work, variables)| FoundWork::new(state, work, variables);
            Ok(found.into_iter().map(|found| found.map(open)).collect())
        })
        .await
    }

    /// The variables of each open task or subscription, or of the process for no id.
    pub async fn read_variables(
        &self,
        wanted: &[Wanted<'_, Option<i64>>],
    ) -> Result<Vec<Option<Variables>>, StoreError> {
        self.read_each(self.job_path().await?, wanted, |state, wanted| {
            weir_engine::variables_at(&state.definition.process, &state.saved, wanted)
        })
        .await
    }

    /// An instance that can't be read gets an incident and has nothing open, so that it doesn't spoil the others.
    async fn read_each<Id: Copy + Send + Sync, R: Send>(
        &self,
        mut connection: Connection,
        wanted: &[Wanted<'_, Id>],
        read: impl Fn(&State, &[(Id, &Selection)]) -> Result<Vec<Option<R>>, LoadError> + Send + Sync,
    ) -> Result<Vec<Option<R>>, StoreError> {
        let mut by_instance: HashMap<InstanceId, (Vec<usize>, Vec<_>)> = HashMap::new();
        for (place, &(instance, id, selection)) in wanted.iter().enumerate() {
            let (places, within) = by_instance.entry(instance).or_default();
            places.push(place);
            within.push((id, selection));
        }
        let instances: Vec<InstanceId> = by_instance.keys().copied().collect();
        let states =
            self.read_states(&mut connection, &instances, |state| read(state, &by_instance[&state.id].1));
        let (states, errors) = split_unreadable(states.await?);
        drop(connection);
        self.report_stuck(errors.into_iter().map(|(id, error)| (id, error.to_string())).collect()).await;
        let mut found: Vec<Option<R>> = wanted.iter().map(|_| None).collect();
        for (instance, each) in states {
            by_instance[&instance].0.iter().zip(each).for_each(|(place, one)| found[*place] = one);
        }
        Ok(found)
    }

    /// With its lock, and no variables.
    pub async fn find_work(
        &self,
        tenant: &Tenant,
        instance: InstanceId,
        id: i64,
    ) -> Result<Option<FoundWork>, StoreError> {
        let nothing = Selection::nothing();
        let mut found = self.read_work(&[(instance, id, &nothing)]).await?.pop().flatten();
        found.take_if(|open| open.definition.tenant != *tenant);
        self.add_locks(&[instance], found.as_mut_slice()).await?;
        Ok(found)
    }

    /// The work of some instances after the given one, and the last of them if more may follow.
    pub async fn list_work(
        &self,
        tenant: &Tenant,
        scope: &WorkScope,
        after: InstanceId,
    ) -> Result<(Vec<FoundWork>, Option<InstanceId>), StoreError> {
        let mut connection = self.queries().await?;
        let candidates: Vec<(i64, bool)> = sql("
            SELECT id, tenant = $1 FROM (
                (SELECT DISTINCT instance_id FROM jobs
                 WHERE instance_id BETWEEN $2 AND $3 AND $5 AND job_type = coalesce($6, job_type) ORDER BY 1 LIMIT $4)
                UNION (SELECT DISTINCT instance_id FROM timers WHERE instance_id BETWEEN $2 AND $3 AND $5
                       AND job_id IS NOT NULL AND coalesce(job_type = $6, true) ORDER BY 1 LIMIT $4)
                UNION (SELECT DISTINCT instance_id FROM timers WHERE instance_id BETWEEN $2 AND $3 AND $7 ORDER BY 1 LIMIT $4)
                UNION (SELECT DISTINCT instance_id FROM incidents WHERE instance_id BETWEEN $2 AND $3 ORDER BY 1 LIMIT $4)
                UNION (SELECT id FROM instances WHERE id BETWEEN $2 AND $3 AND state = 'suspended' ORDER BY 1 LIMIT $4)
                ORDER BY 1 LIMIT $4
            ) AS candidates(id) JOIN instances USING (id) ORDER BY id")
        .bind(tenant.as_str())
        .bind(scope.instance.map_or(0, |id| id.0).max(after.0 + 1))
        .bind(scope.instance.map_or(i64::MAX, |id| id.0))
        .bind(PAGE_INSTANCES)
        .bind(scope.with_jobs)
        .bind(scope.job_type.as_ref())
        .bind(scope.with_timers)
        .rows(&connection)
        .await?;
        let last = candidates.get(PAGE_INSTANCES as usize - 1).map(|(id, _)| InstanceId(*id));
        let own: Vec<InstanceId> =
            candidates.iter().filter(|(_, is_own)| *is_own).map(|(id, _)| InstanceId(*id)).collect();
        let read = self.read_states(&mut connection, &own, |state| {
            let all = weir_engine::open_work(&state.definition.process, &state.saved)?;
            Ok(all.into_iter().map(|work| FoundWork::new(state, work, Variables::new())).collect::<Vec<_>>())
        });
        let (found, errors) = split_unreadable(read.await?);
        let mut found: Vec<FoundWork> = found.into_values().flatten().collect();
        let mut parked = Self::parked_incidents(&connection, &own).await?;
        parked.extend(self.report_unreadable(errors).await?);
        let owners: Vec<InstanceId> = parked.keys().copied().collect();
        for (instance, (definition, view)) in self.views_without_state(&connection, &owners).await? {
            let work = parked
                .remove(&instance)
                .map(|incident| Work::of_incident(instance, incident, view.suspended));
            found.extend(work.map(|work| FoundWork {
                instance,
                definition,
                work,
                variables: Variables::new(),
                lock: None,
            }));
        }
        drop(connection);
        found.sort_by_key(|open| (open.instance, open.work.id));
        self.add_locks(&own, &mut found).await?;
        Ok((found, last))
    }

    async fn add_locks(&self, instances: &[InstanceId], found: &mut [FoundWork]) -> Result<(), StoreError> {
        let rows: Vec<(i64, i64, String, Timestamp)> = sql("
            SELECT instance_id, id, worker, locked_until FROM jobs
            WHERE instance_id = ANY($1) AND worker IS NOT NULL AND coalesce(node_id, -1) = -1")
        .column(instances, |id| id.0)
        .rows_if_any(&*self.job_path().await?)
        .await?;
        let mut locks: HashMap<_, _> = rows
            .into_iter()
            .map(|(instance, id, worker, until)| ((instance, id), Lock { worker, until }))
            .collect();
        found.iter_mut().for_each(|open| open.lock = locks.remove(&(open.instance.0, open.work.id)));
        Ok(())
    }
}
