//! The phase of a group commit in which the engine runs.

use std::collections::HashMap;

use jiff::Timestamp;
use weir_engine::{
    CallEvent, Command, Identity, IncidentId, InstanceId, Pick, Rejection, Sent, StepBudget, Variables,
};
use weir_protocol::{DefinitionId, Tenant};
use weir_store::commit::{Fence, Stepped, Writes, cancel_by_tables, cancels};
use weir_store::definitions::{Definition, DefinitionRef};
use weir_store::{Connection, Result, StoreError, parked};

use super::batch::Batch;
use super::keeping::keep_jobs;
use super::{Accepted, Action, NewInstance, Request};
use crate::Refusal;
use crate::repository::{Breaks, Instance, Resolved, State, contain_panic, with_parts};

type Budgets = HashMap<DefinitionId, StepBudget>;

/// The instances of one definition share a budget, so those that spin slow down no others.
pub(super) fn budgets(to_start: &Resolved, states: &[State]) -> Budgets {
    let definitions = to_start.values().chain(states.iter().map(|state| &state.definition));
    definitions.map(|definition| (definition.id, StepBudget::default())).collect()
}

impl<'a> Batch<'a> {
    /// Retries the incidents of parked rows, which needs no engine. Returns the tenants that they belong to.
    pub async fn retry_parked(
        &mut self,
        connection: &Connection,
        states: &[State],
        writes: &mut Writes<'a>,
    ) -> Result<Vec<Tenant>> {
        let retry = |(index, request): (usize, &Request)| match &request.action {
            Action::Command { instance, command, .. } => Some((index, *instance, retried_incident(command)?)),
            _ => None,
        };
        let retries: Vec<_> = self.open().into_iter().filter_map(retry).collect();
        let instances = Vec::from_iter(retries.iter().map(|(_, instance, _)| *instance));
        let mut open = parked::incidents(connection, &instances).await?;
        let summaries = weir_store::instances::summaries(connection, &instances).await?;
        let mut tenants = Vec::new();
        for (index, instance, incident) in retries {
            let is_open = open.get(&instance).is_some_and(|open| open.id == incident);
            match states.iter().find(|state| state.id == instance).filter(|_| is_open) {
                None => {
                    let rejection = Rejection::NotOpen(format!("incident {incident} is not open"));
                    self.refuse(index, Refusal::Rejected(rejection));
                }
                Some(_) if summaries.get(&instance).is_some_and(|summary| summary.is_suspended) => {
                    self.refuse(index, Refusal::Rejected(Rejection::Suspended));
                }
                Some(State { definition, .. }) => {
                    open.remove(&instance);
                    writes.retried.push(instance);
                    tenants.push(definition.tenant.clone());
                    // A stand-in's request stays open, for the step that ends it.
                    if definition.process.key != parked::STAND_IN_KEY {
                        self.accept(index, Accepted::of(vec![instance]), writes);
                    }
                }
            }
        }
        Ok(tenants)
    }

    pub async fn start_instances(
        &mut self,
        connection: &Connection,
        definitions: &Resolved<'a>,
        new_ids: Vec<InstanceId>,
        budgets: &Budgets,
        writes: &mut Writes<'a>,
    ) -> Result<()> {
        let mut new_ids = new_ids.into_iter();
        let mut breaks = Breaks::default();
        'requests: for (index, request, starts) in self.open_starts() {
            let mut started = Vec::with_capacity(starts.len());
            for (item, (new, id)) in starts.iter().zip(&mut new_ids).enumerate() {
                match contain_panic(id, || start_one(definitions, budgets, item, new, id, writes.now))? {
                    Ok(stepped) => started.push(Stepped { origin: request.fence.origin(), ..stepped }),
                    Err(refusal) => {
                        tell_caller(new, &refusal, writes);
                        self.refuse(index, refusal);
                        continue 'requests;
                    }
                }
                breaks.take_if_due(connection).await?;
            }
            let instances: Vec<InstanceId> = started.iter().map(|stepped| stepped.id).collect();
            let shown = match (&request.fence, started.as_slice()) {
                (Fence::None | Fence::Key(_), [stepped]) => Instance::just_started(stepped),
                _ => None,
            };
            writes.stepped.extend(started);
            self.accept(index, Accepted { started: shown.map(Box::new), ..Accepted::of(instances) }, writes);
        }
        Ok(())
    }

    pub async fn step_instances(
        &mut self,
        connection: &Connection,
        mut states: Vec<State>,
        budgets: &Budgets,
        writes: &mut Writes<'a>,
    ) -> Result<()> {
        let end_stand_in =
            Command::Next { at: Pick::default(), variables: Variables::new(), by: Box::default() };
        let mut asked: HashMap<InstanceId, (Vec<usize>, Vec<&Command>)> =
            HashMap::with_capacity(states.len());
        for (index, request) in self.open() {
            if let Action::Command { instance, command, .. } = &request.action {
                let (indexes, commands) = asked.entry(*instance).or_default();
                indexes.push(index);
                commands.push(if retried_incident(command).is_some() { &end_stand_in } else { command });
                if let Command::FinishJob { job, .. } = command {
                    writes.deleted_jobs.insert((*instance, *job));
                }
            }
        }
        states.retain(|state| asked.contains_key(&state.id));
        let now = writes.now;
        let step = |State { id, definition, saved, .. }: &State| {
            budgets[&definition.id].step(&definition.process, saved, &asked[id].1, now)
        };
        let results = with_parts(&self.repository.store, connection, &mut states, &step).await?;

        for (State { id, definition, started_at, saved }, result) in states.into_iter().zip(results) {
            let (indexes, commands) = &asked[&id];
            let stepped = |step| Stepped::new(id, definition.clone(), started_at, step);
            let (mut stepped, verdicts) = match (result, commands.as_slice()) {
                (Err(StoreError::Instance { .. }), [command]) if cancels(command) => {
                    let mut stepped =
                        stepped(weir_engine::cancelled(&definition.process, identity(&definition, id), now));
                    let was_running = cancel_by_tables(connection, &mut stepped).await?;
                    (stepped, vec![was_running.then_some(()).ok_or(Rejection::Ended)])
                }
                (result, _) => result.map(|(step, verdicts)| (stepped(step), verdicts))?,
            };
            let accepted = indexes.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_ok());
            let accepted = accepted.map(|(&index, _)| (index, self.requests[index]));
            let mut kept = keep_jobs(&mut stepped, saved, accepted, writes).into_iter().peekable();
            if verdicts.iter().any(Result::is_ok) {
                writes.stepped.push(stepped);
            }
            for (&index, verdict) in indexes.iter().zip(verdicts) {
                match verdict {
                    Ok(()) => {
                        let kept = kept.next_if(|(keeper, _)| *keeper == index).map(|(_, job)| job);
                        self.accept(index, Accepted { kept, ..Accepted::of(vec![id]) }, writes);
                    }
                    Err(rejection) => self.refuse(index, Refusal::Rejected(rejection)),
                }
            }
        }
        Ok(())
    }
}

/// The incident for parked rows that a command retries, if it does.
fn retried_incident(command: &Command) -> Option<IncidentId> {
    match *command {
        Command::RetryIncident { incident: IncidentId(id) }
        | Command::SetRetries { work: id, retries: 1.. } => {
            Some(IncidentId(id)).filter(|id| parked::is_parked_incident(*id))
        }
        _ => None,
    }
}

fn identity(definition: &Definition, instance: InstanceId) -> Identity<'_> {
    Identity { instance, definition: definition.id.0.into(), tenant: definition.tenant.as_str() }
}

fn tell_caller<'a>(new: &'a NewInstance, refusal: &Refusal, writes: &mut Writes<'a>) {
    if let (Some(caller), DefinitionRef::Key { tenant, .. }) = (&new.start.caller, &new.definition) {
        let event = CallEvent::NotStarted { reason: refusal.to_string() };
        let command = Command::Called { call: caller.call, event };
        writes.not_started.push((tenant, Sent::To { instance: caller.instance, command }));
    }
}

fn start_one<'a>(
    definitions: &Resolved<'a>,
    budgets: &Budgets,
    item: usize,
    new: &'a NewInstance,
    id: InstanceId,
    now: Timestamp,
) -> Result<Stepped<'a>, Refusal> {
    let definition = definitions
        .get(&new.definition)
        .ok_or_else(|| Refusal::UnknownDefinition { item, wanted: new.definition.clone() })?;
    let step = budgets[&definition.id]
        .start(&definition.process, identity(definition, id), &new.start, now)
        .map_err(|rejection| Refusal::NotStarted { item, rejection })?;
    Ok(Stepped { start: Some(&new.start), ..Stepped::new(id, definition.clone(), now, step) })
}
