//! Deletes a server or a volume, and waits until it is gone.

use super::resource::Kind;
use crate::handlers::completed;
use crate::services::inputs::Inputs;
use crate::services::progress::Progress;
use crate::services::{Outcome, Services};
use crate::{Failure, Job};

pub async fn server(services: &Services, job: &Job) -> Outcome {
    delete(services, job, Kind::Server).await
}

pub async fn volume(services: &Services, job: &Job) -> Outcome {
    delete(services, job, Kind::Volume).await
}

async fn delete(services: &Services, job: &Job, kind: Kind) -> Outcome {
    let (id, patience) = (Inputs(job).id(kind.id_name())?, Inputs(job).patience()?);
    let (session, progress) = (services.cloud_of(job)?, Progress::or_new(job, ())?);
    let look = async {
        let Some(resource) = session.get(kind, &id).await? else { return Ok(Some(completed())) };
        let obstacle = session.delete(kind, &resource).await?;
        match progress.waited() > patience {
            true => Err(Failure::incident(format_args!("it is not deleted after {patience:?}: {obstacle}"))),
            false => Ok(None),
        }
    };
    let look = look.await;
    progress.conclude(look, job, None)
}
