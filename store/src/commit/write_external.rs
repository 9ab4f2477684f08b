//! What external workers' requests change in job rows, before and after the step writes those.

use weir_engine::{InstanceId, JobId};

use super::writes::Writes;
use crate::Result;
use crate::jobs::AGEING_STEP_MICROS;
use crate::sql::{Connection, sql};

pub(super) async fn delete_reported(connection: &Connection, jobs: &[(InstanceId, JobId)]) -> Result<()> {
    sql(delete_from!("jobs"))
        .columns(jobs, |(instance, job)| (instance.0, job.0))
        .execute_if_any(connection)
        .await
}

impl Writes<'_> {
    pub(super) async fn write_external(&self, connection: &Connection) -> Result<()> {
        let paused = self.each(|step| &step.pauses);
        // As in Camunda 7, the pause before a retry shows as a lock, which `unlock` can end.
        sql("
            UPDATE jobs j SET state = 'paused', worker = n.worker, locked_until = $5 + make_interval(secs => seconds)
            FROM unnest($1, $2, $3, $4) AS n(instance_id, id, worker, seconds)
            WHERE j.instance_id = ANY(ARRAY[n.instance_id]) AND j.id = n.id")
        .columns(&paused, |(one, pause)| (one.id.0, pause.job.0, &*pause.worker))
        .column(&paused, |(_, pause)| pause.duration.as_secs_f64())
        .bind(self.now)
        .execute_if_any(connection)
        .await?;
        sql("
            UPDATE jobs j
            SET rank = rank + (floor((extract(epoch FROM ready_at) * 1000000 - rank) / $4)::bigint - priority) * $4
            FROM unnest($1, $2, $3) AS n(instance_id, id, priority)
            WHERE j.instance_id = ANY(ARRAY[n.instance_id]) AND j.id = n.id")
        .columns(&self.priorities, |(instance, job, priority)| (instance.0, job.0, i64::from(*priority)))
        .bind(AGEING_STEP_MICROS)
        .execute_if_any(connection)
        .await
    }
}
