//! What external workers' requests change in job rows, once the step has written those.

use diesel_async::AsyncPgConnection;
use weir_engine::{Command, Ending};

use super::AGEING_STEP_MICROS;
use super::writes::Writes;
use crate::StoreError;
use crate::sql::sql;

impl Writes<'_> {
    pub(super) async fn write_external(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let (mut paused, mut moved) = (Vec::new(), Vec::new());
        for &(instance, command) in &self.external {
            match command {
                Command::ReportJob { job, report } if let Ending::Failed { pause, .. } = report.ending => {
                    paused.push((instance.0, job.0, &*report.worker, pause.as_secs_f64()));
                }
                Command::SetPriority { job, priority } => {
                    moved.push((instance.0, job.0, i64::from(*priority)))
                }
                _ => {}
            }
        }
        // As in Camunda 7, the pause before a retry is a lock, which `unlock` can end.
        sql("
            UPDATE jobs j SET node_id = -1, worker = n.worker, locked_until = $5 + make_interval(secs => seconds)
            FROM unnest($1, $2, $3, $4) AS n(instance_id, id, worker, seconds)
            WHERE j.instance_id = ANY(ARRAY[n.instance_id]) AND j.id = n.id")
        .column(&paused, |row| row.0)
        .column(&paused, |row| row.1)
        .column(&paused, |row| row.2)
        .column(&paused, |row| row.3)
        .bind(self.now)
        .execute_if_any(connection)
        .await?;
        sql("
            UPDATE jobs j
            SET rank = rank + (floor((extract(epoch FROM ready_at) * 1000000 - rank) / $4)::bigint - priority) * $4
            FROM unnest($1, $2, $3) AS n(instance_id, id, priority)
            WHERE j.instance_id = ANY(ARRAY[n.instance_id]) AND j.id = n.id")
        .column(&moved, |row| row.0)
        .column(&moved, |row| row.1)
        .column(&moved, |row| row.2)
        .bind(AGEING_STEP_MICROS)
        .execute_if_any(connection)
        .await
    }
}
