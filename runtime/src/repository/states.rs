//! Runs the engine on instances' saved states, and loads their parts as it asks for them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use weir_engine::{InstanceId, LoadError, PartId, Saved};
use weir_store::definitions::Definition;
use weir_store::instances::states::{self, StateRow};
use weir_store::{Connection, Result, Store, StoreError};

use super::Repository;

pub(crate) struct State {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub started_at: Timestamp,
    pub saved: Saved,
}

impl State {
    pub(super) fn new(definition: Arc<Definition>, StateRow { id, started_at, head, .. }: StateRow) -> Self {
        Self { id, definition, started_at, saved: Saved { head, ..Saved::default() } }
    }
}

/// What the engine made of each state. One that is damaged doesn't spoil the others.
pub(crate) type Results<R> = Vec<Result<R>>;

impl Repository {
    /// Locks and loads those of the instances that nobody else has locked, and whose models are cached.
    pub(crate) async fn lock_states(
        &self,
        connection: &Connection,
        ids: &[InstanceId],
    ) -> Result<Vec<State>> {
        let rows = states::lock(connection, ids).await?;
        let definitions =
            self.cached_definitions(connection, rows.iter().map(|row| row.definition).collect()).await?;
        let state = |row: StateRow| Some(State::new(definitions.get(&row.definition)?.clone(), row));
        Ok(rows.into_iter().filter_map(state).collect())
    }

    pub(crate) async fn load_states(
        &self,
        connection: &Connection,
        ids: &[InstanceId],
    ) -> Result<Vec<State>> {
        let rows = states::load(connection, ids).await?;
        let definitions =
            self.models.get_or_blank(connection, rows.iter().map(|row| row.definition).collect()).await?;
        Ok(rows.into_iter().map(|row| State::new(definitions[&row.definition].clone(), row)).collect())
    }

    /// Reads instances without locking them. Most need no parts, and so no transaction to keep
    /// head and parts of one moment.
    pub(crate) async fn read_states<R: Send>(
        &self,
        connection: &mut Connection,
        ids: &[InstanceId],
        read: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<HashMap<InstanceId, Result<R>>> {
        let mut results = HashMap::with_capacity(ids.len());
        let mut with_more = Vec::new();
        for state in self.load_states(connection, ids).await? {
            match attempt(&state, &read) {
                Attempt::Done(result) => drop(results.insert(state.id, result)),
                Attempt::Needs(_) => with_more.push(state.id),
            }
        }
        if !with_more.is_empty() {
            let mut snapshot = connection.build_transaction().repeatable_read().read_only();
            let more = snapshot.run(async |connection| {
                let mut states = self.load_states(connection, &with_more).await?;
                let read = with_parts(&self.store, connection, &mut states, &read).await?;
                Ok::<Vec<_>, StoreError>(states.iter().map(|state| state.id).zip(read).collect())
            });
            results.extend(more.await?);
        }
        Ok(results)
    }
}

/// Calls the engine on each state, loading what it misses for all of them at once, until it has
/// what it needs.
pub(crate) async fn with_parts<R: Send>(
    store: &Store,
    connection: &Connection,
    states: &mut [State],
    call: &(impl Fn(&State) -> Result<R, LoadError> + Sync),
) -> Result<Results<R>> {
    let mut results: Vec<Option<Result<R>>> = states.iter().map(|_| None).collect();
    let mut breaks = Breaks::default();
    loop {
        let mut wanted: Vec<(usize, (InstanceId, PartId))> = Vec::new();
        for (index, (state, result)) in states.iter().zip(&mut results).enumerate() {
            if result.is_none() {
                match attempt(state, call) {
                    Attempt::Done(done) => *result = Some(done),
                    Attempt::Needs(parts) => {
                        wanted.extend(parts.into_iter().map(|part| (index, (state.id, part))))
                    }
                }
                breaks.take_if_due(connection).await?;
            }
        }
        if wanted.is_empty() {
            return Ok(results.into_iter().flatten().collect());
        }
        let (indexes, wanted): (Vec<usize>, Vec<_>) = wanted.into_iter().unzip();
        let contents = states::parts(connection, &wanted).await?;
        store.note_transfer(contents.iter().flatten().map(Vec::len).sum());
        for ((index, (instance, part)), content) in indexes.into_iter().zip(wanted).zip(contents) {
            match content {
                Some(content) => drop(states[index].saved.parts.insert(part, content)),
                None => {
                    let reason = format!("part {part} of its state is gone");
                    results[index] = Some(Err(StoreError::Instance { instance, reason }));
                }
            }
        }
    }
}

pub(crate) enum Attempt<R> {
    Done(Result<R>),
    Needs(Vec<PartId>),
}

pub(crate) fn attempt<R>(state: &State, call: &impl Fn(&State) -> Result<R, LoadError>) -> Attempt<R> {
    let lost = state.saved.head.is_empty().then(|| "its state is gone".to_owned());
    if let Some(reason) = lost.or_else(|| state.definition.fault.clone()) {
        return Attempt::Done(Err(StoreError::Instance { instance: state.id, reason }));
    }
    match contain_panic(state.id, || call(state)) {
        Ok(Ok(result)) => Attempt::Done(Ok(result)),
        Ok(Err(LoadError::Missing(parts)))
            if parts.iter().any(|part| !state.saved.parts.contains_key(part)) =>
        {
            Attempt::Needs(parts)
        }
        Ok(Err(error)) => {
            Attempt::Done(Err(StoreError::Instance { instance: state.id, reason: error.to_string() }))
        }
        Err(error) => Attempt::Done(Err(error)),
    }
}

/// A bug that one instance runs into must not take down the process that serves the rest.
pub(crate) fn contain_panic<R>(instance: InstanceId, call: impl FnOnce() -> R) -> Result<R> {
    catch_unwind(AssertUnwindSafe(call))
        .map_err(|_| StoreError::Instance { instance, reason: "the engine hit a bug; see the log".into() })
}

/// Keeps a long run of engine calls from starving other tasks, or from looking to Postgres like a
/// frozen transaction.
pub(crate) struct Breaks {
    yielded: Instant,
    last_statement: Instant,
}

impl Default for Breaks {
    fn default() -> Self {
        Self { yielded: Instant::now(), last_statement: Instant::now() }
    }
}

impl Breaks {
    pub(crate) async fn take_if_due(&mut self, connection: &Connection) -> Result<()> {
        if self.yielded.elapsed() > Duration::from_millis(5) {
            tokio::task::yield_now().await;
            self.yielded = Instant::now();
            if self.last_statement.elapsed() > Duration::from_secs(1) {
                states::keep_alive(connection).await?;
                self.last_statement = Instant::now();
            }
        }
        Ok(())
    }
}
