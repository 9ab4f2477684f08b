//! The check before a job starts: it still exists, is still this node's, and takes these inputs.

use std::collections::HashMap;

use diesel_async::AsyncPgConnection;
use weir_engine::{InstanceId, JobId, JobInput, Needs};

use crate::sql::sql;
use crate::{NodeId, Store, StoreError};

/// A job as it was placed on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeasedJob {
    pub instance: InstanceId,
    pub job: JobId,
    pub node: NodeId,
    pub lease: i64,
}

impl Store {
    /// One answer per job: its input, `None` if it was cancelled or moved, or why its instance
    /// can't be read.
    pub async fn job_inputs(
        &self,
        asked: &[(LeasedJob, Needs)],
    ) -> Result<Vec<Result<Option<JobInput>, StoreError>>, StoreError> {
        let jobs: Vec<LeasedJob> = asked.iter().map(|(job, _)| *job).collect();
        let mut connection = self.job_path().await?;
        let mut by_instance: HashMap<InstanceId, (Vec<usize>, Vec<_>)> = HashMap::new();
        for place in held(&connection, &jobs).await? {
            let (places, ids) = by_instance.entry(jobs[place].instance).or_default();
            places.push(place);
            ids.push((jobs[place].job, &asked[place].1));
        }
        let instances: Vec<InstanceId> = by_instance.keys().copied().collect();
        let read = self.read_states(&mut connection, &instances, |state| {
            weir_engine::job_inputs(&state.definition.process, &state.saved, &by_instance[&state.id].1)
        });

        let mut inputs = vec![Ok(None); jobs.len()];
        for (instance, result) in read.await? {
            let places = &by_instance[&instance].0;
            match result {
                Ok(found) => places.iter().zip(found).for_each(|(place, input)| inputs[*place] = Ok(input)),
                Err(error) => places.iter().for_each(|place| inputs[*place] = Err(error.clone())),
            }
        }
        Ok(inputs)
    }

    /// The places in `jobs` of those that were neither cancelled nor moved.
    pub async fn held_jobs(&self, jobs: &[LeasedJob]) -> Result<Vec<usize>, StoreError> {
        held(&*self.job_path().await?, jobs).await
    }
}

async fn held(connection: &AsyncPgConnection, jobs: &[LeasedJob]) -> Result<Vec<usize>, StoreError> {
    let places: Vec<i64> = sql("
        SELECT place - 1 FROM unnest($1, $2, $3, $4) WITH ORDINALITY AS l(instance_id, id, node_id, lease, place)
        JOIN jobs j ON j.instance_id = ANY(ARRAY[l.instance_id]) AND (j.id, j.node_id, j.lease) = (l.id, l.node_id, l.lease)")
    .leased(jobs)
    .rows(connection)
    .await?;
    Ok(places.into_iter().map(|place| place as usize).collect())
}
