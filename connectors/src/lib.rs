//! Connectors: the built-in handlers that call other systems over HTTP, mail servers, OpenStack and other clusters.
//!
//! A worker gets them with `Handlers::with_services`. A new connector is a function from the
//! [`Services`] and a job to an outcome, and a line in the list below.

mod credentials;
mod error;
mod hosts;
mod http;
mod inputs;
mod mail;
mod openstack;
mod polling;
mod remote;
mod services;

use std::sync::Arc;

use weir_engine::Reads;
use weir_worker::Handler;

pub use error::ServicesError;
pub use services::Services;

/// The handler that calls `$function(&context, &job)`. It loads only the task's inputs and its checkpoint.
macro_rules! connector {
    ($context:ident, $function:path) => {{
        let context = $context.clone();
        let call = move |job| {
            let context = context.clone();
            async move { $function(&context, &job).await }
        };
        Handler::fallible(call).reading(Reads::InputsAnd(polling::CHECKPOINT_VARIABLE))
    }};
}

/// A handler for each connector, by job type.
impl From<Services> for Vec<(&'static str, Handler)> {
    fn from(services: Services) -> Self {
        let services = Arc::new(services);
        let openstack = Arc::new(openstack::OpenStack::new(services.clone()));
        let mut handlers = vec![
            ("weir.http", connector!(services, http::own::call)),
            ("http-connector", connector!(services, http::camunda::call)),
            ("http", connector!(services, http::flowable::call)),
            ("weir.openstack.createServer", connector!(openstack, openstack::create::server)),
            ("weir.openstack.createVolume", connector!(openstack, openstack::create::volume)),
            ("weir.openstack.deleteServer", connector!(openstack, openstack::delete::server)),
            ("weir.openstack.deleteVolume", connector!(openstack, openstack::delete::volume)),
            ("weir.openstack.attachVolume", connector!(openstack, openstack::attach::attach)),
            ("weir.openstack.detachVolume", connector!(openstack, openstack::attach::detach)),
            (openstack::create::CLEANUP, connector!(openstack, openstack::create::clean_up)),
            ("weir.remote", connector!(services, remote::call)),
            (remote::CLEANUP, connector!(services, remote::clean_up)),
        ];
        handlers.extend(
            services.mailer.clone().map(|mailer| (mail::JOB_TYPE, mail::handler(services.clone(), mailer))),
        );
        handlers
    }
}
