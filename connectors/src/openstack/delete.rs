//! Deletes a server or a volume, and waits until it is gone.

use weir_worker::{Failure, Job, completed};

use super::OpenStack;
use super::resource::Kind;
use crate::inputs::Inputs;
use crate::polling::Progress;
use crate::services::Outcome;

pub async fn server(openstack: &OpenStack, job: &Job) -> Outcome {
    delete(openstack, job, Kind::Server).await
}

pub async fn volume(openstack: &OpenStack, job: &Job) -> Outcome {
    delete(openstack, job, Kind::Volume).await
}

async fn delete(openstack: &OpenStack, job: &Job, kind: Kind) -> Outcome {
    let (id, timeout) = (Inputs(job).id(kind.id_name())?, Inputs(job).timeout()?);
    let (session, progress) = (openstack.cloud_of(job)?, Progress::or_new(job, ())?);
    let polled = async {
        let Some(resource) = session.get(kind, &id).await? else { return Ok(Some(completed())) };
        let obstacle = session.delete(kind, &resource).await?;
        match progress.waited() > timeout {
            true => Err(Failure::incident(format_args!("it is not deleted after {timeout:?}: {obstacle}"))),
            false => Ok(None),
        }
    };
    let polled = polled.await;
    progress.into_outcome(polled, job, None)
}
