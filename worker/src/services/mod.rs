//! The built-ins that call other services, and what the operator lets them reach.

mod credentials;
mod hosts;
mod http;
mod inputs;
mod openstack;
mod progress;
mod remote;

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use weir_broker::TypePattern;
use weir_engine::{JobOutcome, Reads};

use crate::net::Clients;
use crate::{Failure, Handler, Job};
use credentials::{Credential, Credentials};
use hosts::HostRule;

/// May use every credential and cloud.
const DEFAULT_TENANT: &str = "default";

type Outcome = Result<JobOutcome, Failure>;
type Service = for<'a> fn(&'a Services, &'a Job) -> BoxFuture<'a, Outcome>;

macro_rules! services {
    ($($name:expr => $function:path,)*) => {
        const SERVICES: &[(&str, Service)] = &[$(($name, |services, job| Box::pin($function(services, job))),)*];
    };
}

services! {
    "weir.http" => http::own::call,
    "http-connector" => http::camunda::call,
    "http" => http::flowable::call,
    "weir.openstack.createServer" => openstack::create::server,
    "weir.openstack.createVolume" => openstack::create::volume,
    "weir.openstack.deleteServer" => openstack::delete::server,
    "weir.openstack.deleteVolume" => openstack::delete::volume,
    "weir.openstack.attachVolume" => openstack::attach::attach,
    "weir.openstack.detachVolume" => openstack::attach::detach,
    openstack::create::CLEANUP => openstack::create::clean_up,
    "weir.remote" => remote::call,
    remote::CLEANUP => remote::clean_up,
}

pub(crate) fn is_service(name: &str) -> bool {
    SERVICES.iter().any(|(known, _)| *known == name)
}

/// By default no host may be called and there are no credentials. Clouds are found as OpenStack's own
/// tools find them.
#[derive(Default)]
pub struct Services {
    hosts: Vec<HostRule>,
    credentials: Credentials,
    /// Names of credentials or clouds, and tenants.
    grants: Vec<(TypePattern, TypePattern)>,
    clients: Clients,
    sessions: openstack::Sessions,
}

/// No message repeats a secret.
#[derive(Debug, thiserror::Error)]
pub enum ServicesError {
    #[error(
        "expected a host with an optional port, such as api.example.com, *.example.com or 127.0.0.1:9000"
    )]
    Host,
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(
        "line {0}: expected a [NAME] table with `url`, and with `token`, `header` and `token`, or `user` and \
         `password`, each as quoted text"
    )]
    Syntax(usize),
    #[error("the credential {0:?} {1}")]
    Credential(String, &'static str),
}

impl Services {
    /// Lets `weir.http` call a host. Without a port, any port will do; `*.` stands for any subdomain.
    pub fn allow_host(mut self, host: &str) -> Result<Self, ServicesError> {
        self.hosts.push(HostRule::parse(host).ok_or(ServicesError::Host)?);
        Ok(self)
    }

    /// Reads the TOML file of credentials that tasks use by name.
    pub fn with_credentials(self, file: &Path) -> Result<Self, ServicesError> {
        Ok(Self { credentials: credentials::parse(&std::fs::read_to_string(file)?)?, ..self })
    }

    /// Lets a tenant other than `default` use a credential or a cloud. Both may hold `*`.
    pub fn grant(mut self, name: &str, tenant: &str) -> Self {
        self.grants.push((TypePattern::new(name), TypePattern::new(tenant)));
        self
    }

    pub(crate) fn into_handlers(self) -> Vec<(&'static str, Handler)> {
        let services = Arc::new(self);
        let handler = |&(name, service): &(&'static str, Service)| {
            let services = services.clone();
            let call = move |job| {
                let services = services.clone();
                async move { service(&services, &job).await }
            };
            (name, Handler::fallible(call).reading(Reads::InputsAnd(progress::CHECKPOINT_VARIABLE)))
        };
        SERVICES.iter().map(handler).collect()
    }

    /// Any tenant can deploy a model that names anything.
    fn check_grant(&self, name: &str, job: &Job) -> Result<(), Failure> {
        let tenant = &job.input.tenant;
        if tenant == DEFAULT_TENANT
            || self.grants.iter().any(|(to, by)| to.matches_text(name) && by.matches_text(tenant))
        {
            return Ok(());
        }
        Err(Failure::incident(format_args!(
            "the tenant {tenant} may not use `{name}`; start the workers with --grant {name}={tenant}"
        )))
    }

    fn credential(&self, name: &str, job: &Job) -> Result<&Credential, Failure> {
        self.check_grant(name, job)?;
        self.credentials.get(name).ok_or_else(|| {
            Failure::incident(format_args!(
                "this worker has no credential `{name}`; add it to the --credentials file"
            ))
        })
    }
}
