//! Tasks of `type="mail"`, with the fields of Activiti, Flowable and Camunda 7.

mod message;
mod smtp;
mod template;

use std::sync::Arc;

use lettre::message::Mailbox;
use weir_engine::{JobOutcome, Reads};
use weir_worker::{Ended, Failure, Handler, Job, Unavailable, Wiring, completed, completed_with};

use crate::error::ServicesError;
use crate::inputs::Inputs;
use crate::services::Services;
use smtp::{NotSent, Server};

/// It is also the name that a grant gives.
pub const JOB_TYPE: &str = "mail";

pub struct Mailer {
    server: Server,
    /// For tasks that name no sender.
    from: Option<Mailbox>,
}

impl Mailer {
    pub fn new(url: &str, from: Option<&str>) -> Result<Self, ServicesError> {
        let from = from.map(|from| from.trim().parse().map_err(|_| ServicesError::Sender)).transpose()?;
        Ok(Self { server: Server::parse(url.trim()).ok_or(ServicesError::SmtpUrl)?, from })
    }
}

pub fn handler(services: Arc<Services>, mailer: Arc<Mailer>) -> Handler {
    let call = move |job, wiring| run(services.clone(), mailer.clone(), job, wiring);
    Handler::wired(call).reading(Reads::InputsAnd(""))
}

async fn run(services: Arc<Services>, mailer: Arc<Mailer>, mut job: Job, wiring: Wiring) -> Ended {
    if let Err(Failure(outcome)) = services.check_grant(JOB_TYPE, &job) {
        return outcome.into();
    }
    // A template may read any variable.
    if ["textVar", "htmlVar"].iter().any(|field| Inputs(&job).json(field).is_some()) {
        job.input = match wiring.reload(Reads::All, &[]).await {
            Ok(input) => input,
            Err(ended) => return ended,
        };
    }
    let inputs = Inputs(&job);
    let sent = match message::compose(inputs, mailer.from.as_ref()) {
        Ok(message) => mailer.server.send(&message).await,
        Err(failure) => Err(NotSent::Failed(failure)),
    };
    match sent {
        Ok(()) => completed().into(),
        Err(NotSent::Failed(failure)) => unless_ignored(inputs, failure).into(),
        // A model that ignores errors would rather go on than wait for the server.
        Err(NotSent::Unreachable(cause)) if inputs.flag("ignoreException") => {
            unless_ignored(inputs, Failure::attempt(cause)).into()
        }
        Err(NotSent::Unreachable(cause)) => {
            Ended::Unavailable(Unavailable { failure: Failure::attempt(&cause).0, cause, retry_after: None })
        }
    }
}

fn unless_ignored(inputs: Inputs, failure: Failure) -> JobOutcome {
    match failure.0 {
        JobOutcome::Failed { message, .. } if inputs.flag("ignoreException") => {
            let name = inputs.text("exceptionVariableName").map(|name| name.trim().to_owned());
            let variables = serde_json::Map::from_iter(name.map(|name| (name, message.into())));
            completed_with(&variables).unwrap_or_else(JobOutcome::from)
        }
        outcome => outcome,
    }
}
