//! One group commit: lock, fence, run the engine, write.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use diesel_async::{AsyncConnection, AsyncPgConnection};
use futures_util::future::try_join3;
use jiff::Timestamp;
use weir_engine::{Command, Identity, InstanceId, Pick, StepBudget, Variables};

use super::tally::Tally;
use super::writes::{Stepped, Writes};
use super::{
    Accepted, Action, CommitError, Fence, NewInstance, News, Refusal, Reply, Request, fences, idempotency,
    unreadable,
};
use crate::query::Instance;
use crate::sql::sql;
use crate::states::{Pace, State, contain_panic, replace_lost_states, with_parts};
use crate::{Definition, DefinitionId, DefinitionRef, IdempotencyKey, SignalId, Store, StoreError, parked};

pub(super) enum Outcome {
    Done(Reply),
    /// Somebody else holds its instance or its idempotency key, its model is still being loaded, or an
    /// earlier request of its line was rejected.
    Deferred,
}

type Resolved<'a> = HashMap<&'a DefinitionRef, Arc<Definition>>;

/// Returns an outcome per request. After an error nothing is committed, unless Postgres became
/// unavailable during the commit itself.
pub(super) async fn commit(
    store: &Store,
    requests: &[&Request],
    locked_elsewhere: &HashSet<InstanceId>,
) -> Result<(Vec<Outcome>, News), StoreError> {
    let began = Instant::now();
    let mut batch = Batch { requests, outcomes: requests.iter().map(|_| None).collect() };
    let mut connection = store.job_path().await?;
    let (news, tally) = loop {
        match connection
            .transaction(async |connection| batch.run(store, connection, locked_elsewhere).await)
            .await
        {
            Ok(done) => break done,
            Err(Abort::Store(error)) => return Err(error),
            Err(Abort::RowMustStay) => batch.reopen(),
        }
    };
    tally.record();
    metrics::histogram!("weir_commit_batch_size").record(requests.len() as f64);
    metrics::histogram!("weir_commit_duration_seconds").record(began.elapsed());
    Ok((batch.outcomes.into_iter().map(|outcome| outcome.unwrap_or(Outcome::Deferred)).collect(), news))
}

/// Returns the instance that the request has started or changed, if it was accepted.
pub(crate) async fn commit_alone(store: &Store, request: &Request) -> Result<Option<InstanceId>, StoreError> {
    loop {
        match commit(store, &[request], &HashSet::new()).await?.0.pop() {
            Some(Outcome::Done(Ok(accepted))) => return Ok(accepted.instances.first().copied()),
            Some(Outcome::Deferred) => tokio::time::sleep(Duration::from_millis(5)).await,
            _ => return Ok(None),
        }
    }
}

/// Why a transaction is rolled back.
#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The batch runs again without that request, whose row the relay then parks.
    #[error("a request was refused after its row had been used up")]
    RowMustStay,
}

impl From<diesel::result::Error> for Abort {
    fn from(error: diesel::result::Error) -> Self {
        Self::Store(error.into())
    }
}

pub(super) struct Batch<'a> {
    requests: &'a [&'a Request],
    outcomes: Vec<Option<Outcome>>,
}

impl<'a> Batch<'a> {
    async fn run(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        locked_elsewhere: &HashSet<InstanceId>,
    ) -> Result<(News, Tally), Abort> {
        let (states, definitions) = self.lock(store, connection, locked_elsewhere).await?;
        let (mut writes, new_ids) = self.fence(connection, &states).await?;
        let fenced = self.open();
        let budgets =
            StepBudgets::of(definitions.values().chain(states.iter().map(|state| &state.definition)));
        let retrying = self.retry_parked(connection, &states, &mut writes).await?;
        self.start_instances(connection, &definitions, new_ids, &budgets, &mut writes).await?;
        self.step_instances(store, connection, states, &budgets, &mut writes).await?;
        if fenced.iter().any(|(index, _)| self.must_keep_row(*index)) {
            return Err(Abort::RowMustStay);
        }
        self.accept_events(connection, &mut writes).await?;
        let parts = writes.stepped.iter().flat_map(|one| &one.step.parts.put);
        store.renewal.note_transfer(parts.map(|(_, content)| content.len()).sum());
        let mut news = writes.write(connection).await?;
        retrying.iter().for_each(|tenant| news.note_relay_in(&tenant.0, Duration::ZERO));
        Ok((news, Tally::of(&writes)))
    }

    /// Whether the relay's request was refused in a way that nobody would hear of.
    fn must_keep_row(&self, index: usize) -> bool {
        let Some(Outcome::Done(Err(CommitError::Refused(refusal)))) = &self.outcomes[index] else {
            return false;
        };
        let Request { action, fence, .. } = self.requests[index];
        let tells_caller =
            matches!(action, Action::Start(starts) if starts.iter().any(|new| new.start.caller.is_some()));
        matches!(fence, Fence::Outbox(..) | Fence::Timer { .. } | Fence::StartTimer { .. })
            && !refusal.is_harmless()
            && !tells_caller
    }

    fn reopen(&mut self) {
        let mut broken = HashSet::new();
        for index in 0..self.outcomes.len() {
            let line = self.requests[index].line;
            if line.is_some_and(|line| broken.contains(&line)) {
                self.outcomes[index] = Some(Outcome::Deferred);
            } else if self.must_keep_row(index) {
                broken.extend(line);
            } else {
                self.outcomes[index] = None;
            }
        }
    }

    pub(super) fn accept(&mut self, index: usize, accepted: Accepted, writes: &mut Writes<'a>) {
        writes.accept(self.requests[index], &accepted.instances);
        self.outcomes[index] = Some(Outcome::Done(Ok(accepted)));
    }

    /// Signals and messages to hold, which need no instance.
    async fn accept_events(
        &mut self,
        connection: &AsyncPgConnection,
        writes: &mut Writes<'a>,
    ) -> Result<(), StoreError> {
        let mut signals = self.open();
        signals.retain(|(_, request)| matches!(request.action, Action::Signal { .. }));
        let ids: Vec<i64> = sql("SELECT nextval('signals_id_seq') FROM unnest($1)")
            .column(&signals, |_| true)
            .rows_if_any(connection)
            .await?;
        for ((index, request), id) in signals.into_iter().zip(ids.into_iter().map(SignalId)) {
            writes.accept_signal(request, id);
            self.outcomes[index] =
                Some(Outcome::Done(Ok(Accepted { signal: Some(id), ..Accepted::default() })));
        }
        for (index, request) in self.open() {
            if matches!(request.action, Action::HoldMessage { .. }) {
                writes.messages.push(&request.action);
                self.accept(index, Accepted::default(), writes);
            }
        }
        Ok(())
    }

    /// The requests that have no outcome yet.
    pub(super) fn open(&self) -> Vec<(usize, &'a Request)> {
        self.requests
            .iter()
            .copied()
            .enumerate()
            .filter(|(index, _)| self.outcomes[*index].is_none())
            .collect()
    }

    fn open_keys(&self) -> (Vec<usize>, Vec<&'a IdempotencyKey>) {
        let keyed = self.open().into_iter().filter_map(|(index, request)| match &request.fence {
            Fence::Key(key) => Some((index, key)),
            _ => None,
        });
        keyed.unzip()
    }

    fn open_starts(&self) -> impl Iterator<Item = (usize, &'a Request, &'a [NewInstance])> + use<'a> {
        self.open().into_iter().filter_map(|(index, request)| match &request.action {
            Action::Start(starts) => Some((index, request, starts.as_slice())),
            _ => None,
        })
    }

    pub(super) fn refuse(&mut self, index: usize, refusal: Refusal) {
        self.outcomes[index] = Some(Outcome::Done(Err(refusal.into())));
    }

    async fn lock(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        locked_elsewhere: &HashSet<InstanceId>,
    ) -> Result<(Vec<State>, Resolved<'a>), StoreError> {
        let mut ids: Vec<InstanceId> =
            self.open().iter().filter_map(|(_, request)| request.instance()).collect();
        ids.retain(|id| !locked_elsewhere.contains(id));
        let (keyed, keys) = self.open_keys();
        let wanted: HashSet<&DefinitionRef> =
            self.open_starts().flat_map(|(.., starts)| starts).map(|new| &new.definition).collect();
        let (states, own_keys, (definitions, loading)) = try_join3(
            store.lock_states(connection, &ids),
            idempotency::try_lock(connection, &keys),
            store.resolve_at_hand(connection, wanted.into_iter().collect()),
        )
        .await?;

        for (index, _, starts) in self.open_starts() {
            if starts.iter().any(|new| loading.contains(&new.definition)) {
                self.outcomes[index] = Some(Outcome::Deferred);
            }
        }
        let mut seen = HashSet::new();
        for ((index, key), is_ours) in keyed.into_iter().zip(keys).zip(own_keys) {
            if !is_ours || !seen.insert((&key.tenant, &key.key)) {
                self.outcomes[index] = Some(Outcome::Deferred);
            }
        }

        let ours: HashMap<InstanceId, &State> = states.iter().map(|state| (state.id, state)).collect();
        ids.retain(|id| !ours.contains_key(id));
        let busy: Vec<i64> = sql("SELECT id FROM instance_states WHERE id = ANY($1)")
            .column(&ids, |id| id.0)
            .rows_if_any(connection)
            .await?;
        let mut busy: HashSet<InstanceId> = busy.into_iter().map(InstanceId).collect();
        ids.retain(|id| !busy.contains(id));
        busy.extend(replace_lost_states(connection, &ids).await?);
        for (index, request) in self.open() {
            let Action::Command { instance, tenant, .. } = &request.action else { continue };
            match ours.get(instance) {
                Some(state) if tenant.as_ref().is_none_or(|tenant| *tenant == state.definition.tenant) => {}
                None if busy.contains(instance) || locked_elsewhere.contains(instance) => {
                    self.outcomes[index] = Some(Outcome::Deferred);
                }
                _ => self.refuse(index, Refusal::UnknownInstance(*instance)),
            }
        }
        Ok((states, definitions))
    }

    /// Also reads the clock: after the locks, so that an instance's time never runs backwards.
    async fn fence(
        &mut self,
        connection: &AsyncPgConnection,
        states: &[State],
    ) -> Result<(Writes<'a>, Vec<i64>), StoreError> {
        let (keyed, keys) = self.open_keys();
        let starts: usize = self.open_starts().map(|(.., starts)| starts.len()).sum();
        let clock = sql("
            SELECT clock_timestamp(), oldest_first, event_tenants,
                   ARRAY(SELECT nextval('instance_ids') FROM generate_series(1, $1)),
                   ARRAY(SELECT instance_id FROM incidents WHERE instance_id = ANY($2) AND id >= $3)
            FROM cluster")
        .bind(starts as i64)
        .column(states, |state| state.id.0)
        .bind(parked::FIRST_INCIDENT_ID);
        let open = self.open();
        let (stale, replays, (now, oldest_first, event_tenants, new_ids, with_parked)) = try_join3(
            fences::stale(connection, &open),
            idempotency::replays(connection, &keys),
            clock.row::<(Timestamp, bool, Vec<String>, Vec<i64>, Vec<i64>)>(connection),
        )
        .await?;
        stale.into_iter().for_each(|index| self.refuse(index, Refusal::Stale));
        for (index, replay) in keyed.into_iter().zip(replays) {
            self.outcomes[index] = replay.map(|replay| {
                Outcome::Done(match (&self.requests[index].action, replay) {
                    (Action::Signal { .. }, Ok(ids)) => {
                        Ok(Accepted { signal: ids.first().copied().map(SignalId), ..Accepted::default() })
                    }
                    (_, replay) => idempotency::reply(replay),
                })
            });
        }
        let mut writes = Writes::new(now, oldest_first, event_tenants);
        writes.with_parked = with_parked.into_iter().map(InstanceId).collect();
        Ok((writes, new_ids))
    }

    async fn start_instances(
        &mut self,
        connection: &AsyncPgConnection,
        definitions: &Resolved<'a>,
        new_ids: Vec<i64>,
        budgets: &StepBudgets,
        writes: &mut Writes<'a>,
    ) -> Result<(), StoreError> {
        let mut new_ids = new_ids.into_iter().map(InstanceId);
        let mut pace = Pace::default();
        'requests: for (index, request, starts) in self.open_starts() {
            let mut started = Vec::with_capacity(starts.len());
            for (item, (new, id)) in starts.iter().zip(&mut new_ids).enumerate() {
                match contain_panic(id, || start_one(definitions, budgets, item, new, id, writes.now))? {
                    Ok(stepped) => started.push(Stepped { origin: request.fence.origin(), ..stepped }),
                    Err(refusal) => {
                        writes.tell_caller(new, &refusal);
                        self.refuse(index, refusal);
                        continue 'requests;
                    }
                }
                pace.keep(connection).await?;
            }
            let instances: Vec<InstanceId> = started.iter().map(|stepped| stepped.id).collect();
            let shown = match (&request.fence, started.as_slice(), starts) {
                (Fence::None | Fence::Key(_), [stepped], [new]) => Instance::just_started(
                    stepped.id,
                    &stepped.definition,
                    &new.start,
                    &stepped.step,
                    writes.now,
                ),
                _ => None,
            };
            writes.stepped.extend(started);
            self.accept(index, Accepted { instances, started: shown.map(Box::new), signal: None }, writes);
        }
        Ok(())
    }

    async fn step_instances(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        mut states: Vec<State>,
        budgets: &StepBudgets,
        writes: &mut Writes<'a>,
    ) -> Result<(), StoreError> {
        let end_stand_in =
            Command::Next { at: Pick::default(), variables: Variables::new(), by: Box::default() };
        let mut asked: HashMap<InstanceId, (Vec<usize>, Vec<&Command>)> =
            HashMap::with_capacity(states.len());
        for (index, request) in self.open() {
            if let Action::Command { instance, command, .. } = &request.action {
                let (indexes, commands) = asked.entry(*instance).or_default();
                indexes.push(index);
                commands.push(if parked::retried_incident(command).is_some() {
                    &end_stand_in
                } else {
                    command
                });
                if let Command::FinishJob { job, .. } = command {
                    writes.deleted_jobs.insert((*instance, *job));
                }
            }
        }
        states.retain(|state| asked.contains_key(&state.id));
        let now = writes.now;
        let step = |state: &State| {
            budgets.0[&state.definition.id].step(
                &state.definition.process,
                &state.saved,
                &asked[&state.id].1,
                now,
            )
        };
        let results = with_parts(store, connection, &mut states, &step).await?;

        for (state, result) in states.into_iter().zip(results) {
            let (step, verdicts) = match (result, asked[&state.id].1.as_slice()) {
                (Err(StoreError::Instance { .. }), [command]) if unreadable::cancels(command) => {
                    let (step, verdict) = unreadable::cancel(connection, &state, now).await?;
                    (step, vec![verdict])
                }
                (result, _) => result?,
            };
            if verdicts.iter().any(Result::is_ok) {
                let State { id, definition, started_at, .. } = state;
                writes.stepped.push(Stepped { id, definition, started_at, start: None, origin: None, step });
            }
            for (&index, verdict) in asked[&state.id].0.iter().zip(verdicts) {
                match verdict {
                    Ok(()) => self.accept(
                        index,
                        Accepted { instances: vec![state.id], ..Accepted::default() },
                        writes,
                    ),
                    Err(rejection) => self.refuse(index, Refusal::Rejected(rejection)),
                }
            }
        }
        Ok(())
    }
}

/// The instances of one definition share a budget, so those that spin slow down no others.
struct StepBudgets(HashMap<DefinitionId, StepBudget>);

impl StepBudgets {
    fn of<'d>(definitions: impl Iterator<Item = &'d Arc<Definition>>) -> Self {
        Self(definitions.map(|definition| (definition.id, StepBudget::default())).collect())
    }
}

impl Definition {
    pub(super) fn identity_of(&self, instance: InstanceId) -> Identity<'_> {
        Identity { instance, definition: self.id.0.into(), tenant: self.tenant.as_str() }
    }
}

fn start_one<'a>(
    definitions: &Resolved<'a>,
    budgets: &StepBudgets,
    item: usize,
    new: &'a NewInstance,
    id: InstanceId,
    now: Timestamp,
) -> Result<Stepped<'a>, Refusal> {
    let definition = definitions
        .get(&new.definition)
        .ok_or_else(|| Refusal::UnknownDefinition { item, wanted: new.definition.clone() })?;
    let step = budgets.0[&definition.id]
        .start(&definition.process, definition.identity_of(id), &new.start, now)
        .map_err(|rejection| Refusal::NotStarted { item, rejection })?;
    Ok(Stepped {
        id,
        definition: definition.clone(),
        started_at: now,
        start: Some(&new.start),
        origin: None,
        step,
    })
}
