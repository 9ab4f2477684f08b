//! One group commit: lock, fence, run the engine, write.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use diesel_async::{AsyncConnection, AsyncPgConnection};
use futures_util::future::try_join3;
use jiff::Timestamp;
use weir_engine::{Command, Identity, InstanceId};

use super::tally::Tally;
use super::writes::{Stepped, Writes};
use super::{Accepted, Action, Fence, NewInstance, News, Refusal, Reply, Request, fences, idempotency};
use crate::query::Instance;
use crate::sql::sql;
use crate::states::{Pace, State, contain_panic, with_parts};
use crate::{Definition, DefinitionRef, IdempotencyKey, Store, StoreError};

pub(super) enum Outcome {
    Done(Reply),
    /// Somebody else holds its instance or its idempotency key.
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
    let (news, tally) = connection
        .transaction(async |connection| batch.run(store, connection, locked_elsewhere).await)
        .await?;
    tally.record();
    metrics::histogram!("weir_commit_batch_size").record(requests.len() as f64);
    metrics::histogram!("weir_commit_duration_seconds").record(began.elapsed());
    Ok((batch.outcomes.into_iter().map(|outcome| outcome.unwrap_or(Outcome::Deferred)).collect(), news))
}

struct Batch<'a> {
    requests: &'a [&'a Request],
    outcomes: Vec<Option<Outcome>>,
}

impl<'a> Batch<'a> {
    async fn run(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        locked_elsewhere: &HashSet<InstanceId>,
    ) -> Result<(News, Tally), StoreError> {
        let (states, definitions) = self.lock(store, connection, locked_elsewhere).await?;
        let (mut writes, new_ids) = self.fence(connection).await?;
        self.start_instances(connection, &definitions, new_ids, &mut writes).await?;
        self.step_instances(store, connection, states, &mut writes).await?;
        for (index, request) in self.open() {
            if matches!(request.action, Action::Signal { .. } | Action::HoldMessage { .. }) {
                writes.events.push(&request.action);
                self.outcomes[index] = Some(Outcome::Done(Ok(Accepted::default())));
                writes.accept(request, &[]);
            }
        }
        let parts = writes.stepped.iter().flat_map(|one| &one.step.parts.put);
        store.renewal.note_transfer(parts.map(|(_, content)| content.len()).sum());
        Ok((writes.write(connection).await?, Tally::of(&writes)))
    }

    /// The requests that have no outcome yet.
    fn open(&self) -> Vec<(usize, &'a Request)> {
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

    fn refuse(&mut self, index: usize, refusal: Refusal) {
        self.outcomes[index] = Some(Outcome::Done(Err(refusal.into())));
    }

    async fn lock(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        locked_elsewhere: &HashSet<InstanceId>,
    ) -> Result<(Vec<State>, Resolved<'a>), StoreError> {
        let mut ids: Vec<InstanceId> =
            self.requests.iter().filter_map(|request| request.instance()).collect();
        ids.retain(|id| !locked_elsewhere.contains(id));
        let (keyed, keys) = self.open_keys();
        let wanted: HashSet<&DefinitionRef> =
            self.open_starts().flat_map(|(.., starts)| starts).map(|new| &new.definition).collect();
        let (states, own_keys, definitions) = try_join3(
            store.lock_states(connection, &ids),
            idempotency::try_lock(connection, &keys),
            store.definitions.resolve(connection, wanted.into_iter().collect()),
        )
        .await?;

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
        let busy: HashSet<InstanceId> = busy.into_iter().map(InstanceId).collect();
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
    async fn fence(&mut self, connection: &AsyncPgConnection) -> Result<(Writes<'a>, Vec<i64>), StoreError> {
        let (keyed, keys) = self.open_keys();
        let starts: usize = self.open_starts().map(|(.., starts)| starts.len()).sum();
        let clock = sql("
            SELECT clock_timestamp(), oldest_first, event_tenants,
                   ARRAY(SELECT nextval('instance_ids') FROM generate_series(1, $1))
            FROM cluster")
        .bind(starts as i64);
        let open = self.open();
        let (stale, replays, (now, oldest_first, event_tenants, new_ids)) = try_join3(
            fences::stale(connection, &open),
            idempotency::replays(connection, &keys),
            clock.row::<(Timestamp, bool, Vec<String>, Vec<i64>)>(connection),
        )
        .await?;
        stale.into_iter().for_each(|index| self.refuse(index, Refusal::Stale));
        for (index, replay) in keyed.into_iter().zip(replays) {
            if let Some(replay) = replay {
                self.outcomes[index] = Some(Outcome::Done(idempotency::reply(replay)));
            }
        }
        Ok((Writes::new(now, oldest_first, event_tenants), new_ids))
    }

    async fn start_instances(
        &mut self,
        connection: &AsyncPgConnection,
        definitions: &Resolved<'a>,
        new_ids: Vec<i64>,
        writes: &mut Writes<'a>,
    ) -> Result<(), StoreError> {
        let mut new_ids = new_ids.into_iter().map(InstanceId);
        let mut pace = Pace::default();
        'requests: for (index, request, starts) in self.open_starts() {
            let mut started = Vec::with_capacity(starts.len());
            for (item, (new, id)) in starts.iter().zip(&mut new_ids).enumerate() {
                match contain_panic(id, || start_one(definitions, item, new, id, writes.now))? {
                    Ok(stepped) => started.push(stepped),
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
            writes.accept(request, &instances);
            writes.stepped.extend(started);
            self.outcomes[index] =
                Some(Outcome::Done(Ok(Accepted { instances, started: shown.map(Box::new) })));
        }
        Ok(())
    }

    async fn step_instances(
        &mut self,
        store: &Store,
        connection: &AsyncPgConnection,
        mut states: Vec<State>,
        writes: &mut Writes<'a>,
    ) -> Result<(), StoreError> {
        let mut asked: HashMap<InstanceId, (Vec<usize>, Vec<&Command>)> =
            HashMap::with_capacity(states.len());
        for (index, request) in self.open() {
            if let Action::Command { instance, command, .. } = &request.action {
                let (indexes, commands) = asked.entry(*instance).or_default();
                indexes.push(index);
                commands.push(command);
                if let Command::FinishJob { job, .. } = command {
                    writes.deleted_jobs.insert((*instance, *job));
                }
            }
        }
        states.retain(|state| asked.contains_key(&state.id));
        let now = writes.now;
        let step = |state: &State| {
            weir_engine::step(&state.definition.process, &state.saved, &asked[&state.id].1, now)
        };
        let results = with_parts(store, connection, &mut states, &step).await?;

        for (state, result) in states.into_iter().zip(results) {
            let (step, verdicts) = result?;
            if verdicts.iter().any(Result::is_ok) {
                let State { id, definition, started_at, .. } = state;
                writes.stepped.push(Stepped { id, definition, started_at, start: None, step });
            }
            for (&index, verdict) in asked[&state.id].0.iter().zip(verdicts) {
                match verdict {
                    Ok(()) => {
                        writes.accept(self.requests[index], &[state.id]);
                        let accepted = Accepted { instances: vec![state.id], started: None };
                        self.outcomes[index] = Some(Outcome::Done(Ok(accepted)));
                    }
                    Err(rejection) => self.refuse(index, Refusal::Rejected(rejection)),
                }
            }
        }
        Ok(())
    }
}

fn start_one<'a>(
    definitions: &Resolved<'a>,
    item: usize,
    new: &'a NewInstance,
    id: InstanceId,
    now: Timestamp,
) -> Result<Stepped<'a>, Refusal> {
    let definition = definitions
        .get(&new.definition)
        .ok_or_else(|| Refusal::UnknownDefinition { item, wanted: new.definition.clone() })?;
    let identity =
        Identity { instance: id, definition: definition.id.0.into(), tenant: definition.tenant.as_str() };
    let step = weir_engine::start(&definition.process, identity, &new.start, now)
        .map_err(|rejection| Refusal::NotStarted { item, rejection })?;
    Ok(Stepped { id, definition: definition.clone(), started_at: now, start: Some(&new.start), step })
}
