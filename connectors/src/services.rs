//! What the operator lets connectors reach: hosts, credentials, and the tenants that may use them.

use std::path::Path;
use std::sync::Arc;

use weir_engine::JobOutcome;
use weir_protocol::TypePattern;
use weir_worker::outbound::Clients;
use weir_worker::{Failure, Job};

use crate::credentials::{self, Credential, Credentials};
use crate::error::ServicesError;
use crate::hosts::HostRule;
use crate::mail::Mailer;

/// This tenant may use every credential and cloud.
const DEFAULT_TENANT: &str = "default";

pub(crate) type Outcome = Result<JobOutcome, Failure>;

/// By default no host may be called and there are no credentials. Clouds are found as OpenStack's own
/// tools find them.
#[derive(Default)]
pub struct Services {
    pub(crate) hosts: Vec<HostRule>,
    credentials: Credentials,
    /// Names of credentials or clouds, and tenants.
    grants: Vec<(TypePattern, TypePattern)>,
    pub(crate) clients: Clients,
    pub(crate) mailer: Option<Arc<Mailer>>,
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

    /// Serves mail tasks through this SMTP server. `from` is the sender of those that name none.
    pub fn with_mail(self, smtp_url: &str, from: Option<&str>) -> Result<Self, ServicesError> {
        Ok(Self { mailer: Some(Mailer::new(smtp_url, from)?.into()), ..self })
    }

    /// Lets a tenant other than `default` use a credential, a cloud or `mail`. Both may hold `*`.
    pub fn grant(mut self, name: &str, tenant: &str) -> Self {
        self.grants.push((TypePattern::new(name), TypePattern::new(tenant)));
        self
    }

    /// Any tenant can name any credential in its models, so using one takes a grant.
    pub(crate) fn check_grant(&self, name: &str, job: &Job) -> Result<(), Failure> {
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

    pub(crate) fn credential(&self, name: &str, job: &Job) -> Result<&Credential, Failure> {
        self.check_grant(name, job)?;
        self.credentials.get(name).ok_or_else(|| {
            Failure::incident(format_args!(
                "this worker has no credential `{name}`; add it to the --credentials file"
            ))
        })
    }
}
