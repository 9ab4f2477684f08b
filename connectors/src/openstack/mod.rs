//! `weir.openstack.*`: servers and volumes, through Keystone v3, Nova and Cinder.

pub(super) mod attach;
mod clouds;
pub(super) mod create;
pub(super) mod delete;
mod resource;
mod session;
mod specification;

use std::sync::Arc;
use std::time::Duration;

use weir_worker::{Failure, Job};

use crate::inputs::Inputs;
use crate::services::Services;
use session::{Session, Sessions};

/// The codes of the BPMN errors.
const QUOTA: &str = "OPENSTACK_QUOTA";
const REFUSED: &str = "OPENSTACK_REFUSED";
const FAILED: &str = "OPENSTACK_FAILED";

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

/// What the OpenStack connectors of one worker share.
pub(crate) struct OpenStack {
    services: Arc<Services>,
    sessions: Sessions,
}

impl OpenStack {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, sessions: Sessions::default() }
    }

    /// Without a name, the worker's default cloud. The settings are read for each job, so that a changed
    /// password needs no restart.
    fn cloud(&self, name: Option<&str>, job: &Job) -> Result<Arc<Session>, Failure> {
        let cloud = clouds::find(name.map(str::trim), &clouds::environment()).map_err(Failure::incident)?;
        self.services.check_grant(&cloud.name, job)?;
        self.sessions.of(cloud)
    }

    fn cloud_of(&self, job: &Job) -> Result<Arc<Session>, Failure> {
        self.cloud(Inputs(job).text("cloud").as_deref(), job)
    }
}

impl Inputs<'_> {
    /// Only a UUID, so that no value can lead a request to another route.
    fn id(self, name: &str) -> Result<String, Failure> {
        let id = self.required(name)?.to_ascii_lowercase();
        let is_uuid = id.len() >= 32 && id.bytes().all(|letter| letter.is_ascii_hexdigit() || letter == b'-');
        if is_uuid { Ok(id) } else { Err(self.wrong(name, "a UUID")) }
    }

    /// How long the task waits for the cloud.
    fn timeout(self) -> Result<Duration, Failure> {
        Ok(self.duration("timeout")?.unwrap_or(DEFAULT_TIMEOUT))
    }
}
