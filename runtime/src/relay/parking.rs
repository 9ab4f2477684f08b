//! Decides which instance shows the incident for a row that has failed, and parks the row.

use std::collections::HashMap;
use std::sync::Arc;

use weir_engine::InstanceId;
use weir_protocol::Tenant;
use weir_store::Result;
use weir_store::parked::{Cause, Parked, Row, ToPark};
use weir_store::relay::OrderingKey;

use crate::repository::{Repository, State};
use crate::stand_in::{Subject, stand_in};

/// Who shows the incident if a row is parked.
#[derive(Clone, Copy, Debug)]
pub(super) enum Owner {
    /// The instance that waits for it, at the wait of this id. Once that has ended, the row has no use.
    Waiter(InstanceId, Option<i64>),
    /// Its receiver is unknown. It is most likely the sender or, after the sender's end, its caller.
    Sender(InstanceId),
    /// No running instance waits for it.
    StandIn(Subject),
}

/// The row behind a request, and what is needed to park it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub row: Row,
    pub owner: Owner,
    pub key: Option<OrderingKey>,
    /// What an incident calls it, such as "a timer".
    pub what: &'static str,
}

pub(super) struct Failed {
    pub source: Source,
    /// The incident's message.
    pub cause: String,
}

impl Source {
    pub fn failed(self, verb: &str, cause: impl std::fmt::Display) -> Failed {
        Failed { source: self, cause: format!("{} {verb}: {cause}", self.what) }
    }
}

pub(super) async fn park(repository: &Repository, tenant: &Tenant, failed: &[Failed]) -> Result<Parked> {
    let owners = owners_of(repository, tenant, failed).await?;
    let elements = waiting_elements(repository, failed).await?;
    let to_park = |(Failed { source, cause }, instance): (&Failed, InstanceId)| ToPark {
        row: source.row,
        cause: Cause { instance, element_id: elements.get(&instance).cloned(), message: cause.clone() },
        is_only_for_owner: matches!(source.owner, Owner::Waiter(..)),
        call: source.key.map(|key| key.call),
    };
    let mut parked = repository.store.park(&Vec::from_iter(failed.iter().zip(owners).map(to_park))).await?;
    repository.record(std::mem::take(&mut parked.raised));
    Ok(parked)
}

/// Raises the incidents for rows that stay in their queues.
pub(super) async fn report(repository: &Repository, tenant: &Tenant, failed: &[Failed]) {
    match owners_of(repository, tenant, failed).await {
        Ok(owners) => {
            repository
                .report_stuck(owners.into_iter().zip(failed.iter().map(|one| one.cause.clone())).collect())
                .await
        }
        Err(error) => tracing::error!(%error, "an incident can't be stored"),
    }
}

async fn owners_of(repository: &Repository, tenant: &Tenant, failed: &[Failed]) -> Result<Vec<InstanceId>> {
    let mut stand_ins: HashMap<Subject, InstanceId> = HashMap::new();
    let mut owners = Vec::with_capacity(failed.len());
    for one in failed {
        let (owner, subject) = match one.source.owner {
            Owner::Waiter(instance, _) => (Some(instance), Subject::Unknown),
            Owner::Sender(sender) => (repository.store.sender_or_caller(sender).await?, Subject::Unknown),
            Owner::StandIn(subject) => (None, subject),
        };
        owners.push(match owner.or_else(|| stand_ins.get(&subject).copied()) {
            Some(owner) => owner,
            None => {
                let owner = stand_in(repository, tenant, subject).await?;
                *stand_ins.entry(subject).or_insert(owner)
            }
        });
    }
    Ok(owners)
}

/// For each owner whose state can be read, the element that waits for its first row.
async fn waiting_elements(
    repository: &Repository,
    failed: &[Failed],
) -> Result<HashMap<InstanceId, Arc<str>>> {
    let wait = |one: &Failed| match one.source.owner {
        Owner::Waiter(instance, wait) => Some((instance, wait?)),
        _ => None,
    };
    let waits: HashMap<InstanceId, i64> = failed.iter().rev().filter_map(wait).collect();
    let element = |state: &State| {
        weir_engine::waiting_element(&state.definition.process, &state.saved, waits[&state.id])
    };
    let mut connection = repository.store.job_path().await?;
    match repository.read_states(&mut connection, &Vec::from_iter(waits.keys().copied()), element).await {
        Ok(read) => Ok(read.into_iter().filter_map(|(id, element)| Some((id, element.ok()??))).collect()),
        Err(error) if error.is_unavailable() => Err(error),
        Err(_) => Ok(HashMap::new()),
    }
}
