//! Loading instances' saved state, and its parts as the engine asks for them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use weir_engine::{InstanceId, LoadError, PartId, Saved};

use crate::sql::sql;
use crate::{Definition, DefinitionId, Store, StoreError};

pub(crate) struct State {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub started_at: Timestamp,
    pub saved: Saved,
}

/// An instance's id, its definition, its start and its head.
type Row = (i64, i32, Timestamp, Vec<u8>);

impl State {
    fn of(definition: Arc<Definition>, (id, _, started_at, head): Row) -> Self {
        Self { id: InstanceId(id), definition, started_at, saved: Saved { head, ..Saved::default() } }
    }
}

async fn fetch_rows(
    connection: &AsyncPgConnection,
    statement: &'static str,
    ids: &[InstanceId],
) -> Result<Vec<Row>, StoreError> {
    sql(statement).column(ids, |id| id.0).rows_if_any(connection).await
}

/// A row with an empty head for each running instance whose row is gone.
macro_rules! lost_states {
    () => {
        "SELECT id, definition_id, started_at, ''::bytea FROM instances i
         WHERE id = ANY($1) AND coalesce(ended_at, 'infinity') = 'infinity'
           AND NOT EXISTS (SELECT FROM instance_states WHERE id = i.id OFFSET 0)"
    };
}

/// Gives running instances whose state is gone a row to lock, so that they can have an incident and be
/// cancelled. Returns those instances.
pub(crate) async fn replace_lost_states(
    connection: &AsyncPgConnection,
    ids: &[InstanceId],
) -> Result<Vec<InstanceId>, StoreError> {
    let lost: Vec<i64> = sql(concat!(
        "WITH lost AS (",
        lost_states!(),
        "), replaced AS (
            INSERT INTO instance_states (id, definition_id, started_at, head) SELECT * FROM lost ORDER BY id
            ON CONFLICT DO NOTHING)
        SELECT id FROM lost"
    ))
    .column(ids, |id| id.0)
    .rows_if_any(connection)
    .await?;
    Ok(lost.into_iter().map(InstanceId).collect())
}

/// What the engine made of each state. One that is damaged doesn't spoil the others.
pub(crate) type Results<R> = Vec<Result<R, StoreError>>;

impl Store {
    /// Locks and loads those of the instances that nobody else has locked, and whose models are at hand.
    pub(crate) async fn lock_states(
        &self,
        connection: &AsyncPgConnection,
        ids: &[InstanceId],
    ) -> Result<Vec<State>, StoreError> {
        const LOCK: &str = "
            SELECT id, definition_id, started_at, head FROM instance_states
            WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED";
        let rows = fetch_rows(connection, LOCK, ids).await?;
        let wanted = rows.iter().map(|row| DefinitionId(row.1)).collect();
        let definitions = self.definitions_at_hand(connection, wanted).await?;
        let state = |row: Row| Some(State::of(definitions.get(&DefinitionId(row.1))?.clone(), row));
        Ok(rows.into_iter().filter_map(state).collect())
    }

    pub(crate) async fn load_states(
        &self,
        connection: &AsyncPgConnection,
        ids: &[InstanceId],
    ) -> Result<Vec<State>, StoreError> {
        const LOAD: &str =
            "SELECT id, definition_id, started_at, head FROM instance_states WHERE id = ANY($1)";
        let mut rows = fetch_rows(connection, LOAD, ids).await?;
        if rows.len() < ids.len() {
            rows.extend(fetch_rows(connection, lost_states!(), ids).await?);
        }
        let wanted = rows.iter().map(|row| DefinitionId(row.1)).collect();
        let definitions = self.definitions.get_or_blank(connection, wanted).await?;
        Ok(rows.into_iter().map(|row| State::of(definitions[&DefinitionId(row.1)].clone(), row)).collect())
    }

    /// Reads instances without locking them. Most need no parts, and so no transaction to keep
    /// head and parts of one moment.
    pub(crate) async fn read_states<R: Send>(
        &self,
        connection: &mut AsyncPgConnection,
        ids: &[InstanceId],
        read: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<HashMap<InstanceId, Result<R, StoreError>>, StoreError> {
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
                let read = with_parts(self, connection, &mut states, &read).await?;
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
    connection: &AsyncPgConnection,
    states: &mut [State],
    call: &(impl Fn(&State) -> Result<R, LoadError> + Sync),
) -> Result<Results<R>, StoreError> {
    let mut results: Vec<Option<Result<R, StoreError>>> = states.iter().map(|_| None).collect();
    let mut pace = Pace::default();
    loop {
        let mut wanted: Vec<(usize, InstanceId, PartId)> = Vec::new();
        for (index, (state, result)) in states.iter().zip(&mut results).enumerate() {
            if result.is_none() {
                match attempt(state, call) {
                    Attempt::Done(done) => *result = Some(done),
                    Attempt::Needs(parts) => {
                        wanted.extend(parts.into_iter().map(|part| (index, state.id, part)))
                    }
                }
                pace.keep(connection).await?;
            }
        }
        if wanted.is_empty() {
            return Ok(results.into_iter().flatten().collect());
        }
        let contents: Vec<Option<Vec<u8>>> = sql("
            SELECT (SELECT content FROM instance_parts p WHERE (p.instance_id, p.id) = (w.instance_id, w.id))
            FROM unnest($1, $2) WITH ORDINALITY AS w(instance_id, id, place) ORDER BY place")
        .column(&wanted, |(_, instance, _)| instance.0)
        .column(&wanted, |(.., part)| part.0)
        .rows(connection)
        .await?;
        store.renewal.note_transfer(contents.iter().flatten().map(Vec::len).sum());
        for ((index, instance, part), content) in wanted.into_iter().zip(contents) {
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
    Done(Result<R, StoreError>),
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
pub(crate) fn contain_panic<R>(instance: InstanceId, call: impl FnOnce() -> R) -> Result<R, StoreError> {
    catch_unwind(AssertUnwindSafe(call))
        .map_err(|_| StoreError::Instance { instance, reason: "the engine hit a bug; see the log".into() })
}

/// Keeps a long run of engine calls from starving other tasks, or from looking to Postgres like a
/// frozen transaction.
pub(crate) struct Pace {
    yielded: Instant,
    spoke: Instant,
}

impl Default for Pace {
    fn default() -> Self {
        Self { yielded: Instant::now(), spoke: Instant::now() }
    }
}

impl Pace {
    pub(crate) async fn keep(&mut self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        if self.yielded.elapsed() > Duration::from_millis(5) {
            tokio::task::yield_now().await;
            self.yielded = Instant::now();
            if self.spoke.elapsed() > Duration::from_secs(1) {
                sql("SELECT").execute(connection).await?;
                self.spoke = Instant::now();
            }
        }
        Ok(())
    }
}
