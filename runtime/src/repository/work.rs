//! Jobs, timers and incidents as the engine knows them. A job that has no retries left, or whose
//! instance is suspended, has no row, so the tables only say in which instances to look.

use std::collections::HashMap;
use std::sync::Arc;

use weir_engine::{InstanceId, JobId, JobInput, LoadError, Needs, Selection, Variables, Work};
use weir_protocol::Tenant;
use weir_store::definitions::Definition;
use weir_store::jobs::{self, JobFilter, JobRow, JobState, LeasedJob, Lock, WorkScope};
use weir_store::paging::{Cursor, Page, Paging};
use weir_store::{Connection, PooledConnection, Result, parked};

use super::Repository;
use super::states::{State, contain_panic};
use super::unreadable::split_unreadable;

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

impl FoundWork {
    fn new(state: &State, work: Work, variables: Variables) -> Self {
        Self { instance: state.id, definition: state.definition.clone(), work, variables, lock: None }
    }
}

impl State {
    fn job_inputs(&self, jobs: &[(JobId, &Needs)]) -> Result<Vec<Option<JobInput>>, LoadError> {
        let mut inputs = weir_engine::job_inputs(&self.definition.process, &self.saved, jobs)?;
        inputs.iter_mut().flatten().for_each(|input| input.process_version = self.definition.version);
        Ok(inputs)
    }

    /// `None` if the parts that are loaded don't give it.
    pub(crate) fn job_input(&self, job: JobId, needs: &Needs) -> Option<JobInput> {
        contain_panic(self.id, || self.job_inputs(&[(job, needs)])).ok()?.ok()?.pop()?
    }
}

impl Repository {
    /// Each that is open, without its lock.
    pub async fn read_work(&self, wanted: &[Wanted<'_, i64>]) -> Result<Vec<Option<FoundWork>>> {
        self.read_work_on(self.store.job_path().await?, wanted).await
    }

    async fn read_work_on(
        &self,
        connection: PooledConnection,
        wanted: &[Wanted<'_, i64>],
    ) -> Result<Vec<Option<FoundWork>>> {
        self.read_open(connection, wanted, |state, wanted| {
            let found = weir_engine::work_with_variables(&state.definition.process, &state.saved, wanted)?;
            let open = |(work, variables)| FoundWork::new(state, work, variables);
            Ok(found.into_iter().map(|found| found.map(open)).collect())
        })
        .await
    }

    /// The variables of each open task or subscription, or of the process for no id.
    pub async fn read_variables(&self, wanted: &[Wanted<'_, Option<i64>>]) -> Result<Vec<Option<Variables>>> {
        self.read_open(self.store.job_path().await?, wanted, |state, wanted| {
            weir_engine::variables_at(&state.definition.process, &state.saved, wanted)
        })
        .await
    }

    /// One answer per job: its input, `None` if it was cancelled or moved, or why its instance can't be read.
    pub async fn job_inputs(&self, asked: &[(LeasedJob, Needs)]) -> Result<Vec<Result<Option<JobInput>>>> {
        let mut connection = self.store.job_path().await?;
        let leased =
            jobs::still_leased(&connection, &Vec::from_iter(asked.iter().map(|(job, _)| *job))).await?;
        let wanted = leased
            .into_iter()
            .map(|place| (place, asked[place].0.instance, (asked[place].0.job, &asked[place].1)));
        let read = self.read_each(&mut connection, asked.len(), wanted.collect(), State::job_inputs);
        read.await
    }

    /// Asks the engine once about each instance. Each question comes with its place among the `count` answers.
    async fn read_each<Question: Send + Sync, R: Send>(
        &self,
        connection: &mut Connection,
        count: usize,
        questions: Vec<(usize, InstanceId, Question)>,
        read: impl Fn(&State, &[Question]) -> Result<Vec<Option<R>>, LoadError> + Send + Sync,
    ) -> Result<Vec<Result<Option<R>>>> {
        let mut by_instance: HashMap<InstanceId, (Vec<usize>, Vec<Question>)> = HashMap::new();
        for (place, instance, question) in questions {
            by_instance.entry(instance).or_default().extend([(place, question)]);
        }
        let instances: Vec<InstanceId> = by_instance.keys().copied().collect();
        let results =
            self.read_states(connection, &instances, |state| read(state, &by_instance[&state.id].1));
        let mut answers: Vec<_> = (0..count).map(|_| Ok(None)).collect();
        for (instance, result) in results.await? {
            let places = by_instance[&instance].0.iter();
            match result {
                Ok(found) => places.zip(found).for_each(|(place, answer)| answers[*place] = Ok(answer)),
                Err(error) => places.for_each(|place| answers[*place] = Err(error.clone())),
            }
        }
        Ok(answers)
    }

    /// An instance that can't be read gets an incident and has nothing open, so that it doesn't spoil the others.
    async fn read_open<Id: Copy + Send + Sync, R: Send>(
        &self,
        mut connection: PooledConnection,
        wanted: &[Wanted<'_, Id>],
        read: impl Fn(&State, &[(Id, &Selection)]) -> Result<Vec<Option<R>>, LoadError> + Send + Sync,
    ) -> Result<Vec<Option<R>>> {
        let questions =
            (0..).zip(wanted).map(|(place, &(instance, id, names))| (place, instance, (id, names)));
        let answers = self.read_each(&mut connection, wanted.len(), questions.collect(), read).await?;
        drop(connection);
        let errors = wanted
            .iter()
            .zip(&answers)
            .filter_map(|(it, answer)| Some((it.0, answer.as_ref().err()?.to_string())));
        self.report_stuck(errors.collect()).await;
        Ok(answers.into_iter().map(Result::unwrap_or_default).collect())
    }

    /// In the order of their instances.
    pub async fn list_jobs(
        &self,
        tenant: &Tenant,
        filter: &JobFilter,
        paging: Paging,
    ) -> Result<Page<JobRow>> {
        let connection = self.store.reader().await?;
        let rows = jobs::list(&connection, tenant, filter, paging).await?;
        let Page { items: rows, next } = paging.page(rows, |row| Cursor(row.instance.0, row.id));
        let nothing = Selection::nothing();
        let wanted: Vec<_> = rows.iter().map(|row| (row.instance, row.id, &nothing)).collect();
        let found = self.read_work_on(connection, &wanted).await?;
        let complete = |(mut job, found): (JobRow, Option<FoundWork>)| {
            if job.state == JobState::Waiting {
                let Work { id, job_type, element_id, attempt, pending_until, .. } = &found.as_ref()?.work;
                (job.id, job.attempt) = (*id, *attempt);
                job.state = pending_until.map_or(JobState::Waiting, |_| JobState::Pending);
                (job.job_type, job.element_id) = (job_type.as_ref()?.to_string(), element_id.to_string());
            }
            let is_wanted = filter.job_type.as_ref().is_none_or(|wanted| *wanted == job.job_type)
                && filter.state.is_none_or(|wanted| wanted == job.state);
            is_wanted.then(|| JobRow { work: found.map(|found| found.work), ..job })
        };
        Ok(Page { items: rows.into_iter().zip(found).filter_map(complete).collect(), next })
    }

    /// With its lock, and no variables.
    pub async fn find_work(
        &self,
        tenant: &Tenant,
        instance: InstanceId,
        id: i64,
    ) -> Result<Option<FoundWork>> {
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
    ) -> Result<(Vec<FoundWork>, Option<InstanceId>)> {
        let mut connection = self.store.queries().await?;
        let (own, last) = jobs::instances_with_work(&connection, tenant, scope, after).await?;
        let read = self.read_states(&mut connection, &own, |state| {
            let all = weir_engine::open_work(&state.definition.process, &state.saved)?;
            Ok(all.into_iter().map(|work| FoundWork::new(state, work, Variables::new())).collect::<Vec<_>>())
        });
        let (found, errors) = split_unreadable(read.await?);
        let mut found: Vec<FoundWork> = found.into_values().flatten().collect();
        let mut parked = parked::incidents(&connection, &own).await?;
        parked.extend(self.report_unreadable(errors).await?);
        let owners: Vec<InstanceId> = parked.keys().copied().collect();
        for (instance, (definition, view)) in self.views_without_state(&connection, &owners).await? {
            let work = parked
                .remove(&instance)
                .map(|incident| Work::of_incident(instance, incident, view.suspended));
            let variables = Variables::new();
            found.extend(work.map(|work| FoundWork { instance, definition, work, variables, lock: None }));
        }
        drop(connection);
        found.sort_by_key(|open| (open.instance, open.work.id));
        self.add_locks(&own, &mut found).await?;
        Ok((found, last))
    }

    async fn add_locks(&self, instances: &[InstanceId], found: &mut [FoundWork]) -> Result<()> {
        let mut locks = self.store.locks_in(instances).await?;
        found.iter_mut().for_each(|open| open.lock = locks.remove(&(open.instance, open.work.id)));
        Ok(())
    }
}
