//! The first two phases of a group commit: taking its locks, and using up its fences.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join3;
use weir_engine::InstanceId;
use weir_protocol::SignalId;
use weir_store::commit::{Fence, Writes, use_up_fences};
use weir_store::definitions::DefinitionRef;
use weir_store::idempotency::{self, IdempotencyKey};
use weir_store::instances::states;
use weir_store::{Connection, Result};

use super::batch::{Batch, Outcome};
use super::{Accepted, Action};
use crate::Refusal;
use crate::repository::{Resolved, State};

impl<'a> Batch<'a> {
    /// Returns the locked instances and the definitions to start. It waits for nothing: a request that would
    /// have to is deferred.
    pub async fn lock(&mut self, connection: &Connection) -> Result<(Vec<State>, Resolved<'a>)> {
        let mut ids: Vec<InstanceId> =
            self.open().iter().filter_map(|(_, request)| request.instance()).collect();
        ids.retain(|id| !self.locked_elsewhere.contains(id));
        let (keyed, keys) = self.open_keys();
        let wanted: HashSet<&DefinitionRef> =
            self.open_starts().flat_map(|(.., starts)| starts).map(|new| &new.definition).collect();
        let (states, own_keys, (definitions, loading)) = try_join3(
            self.repository.lock_states(connection, &ids),
            idempotency::try_lock(connection, &keys),
            self.repository.resolve_cached(connection, wanted.into_iter().collect()),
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
        let mut busy = HashSet::<InstanceId>::from_iter(states::existing(connection, &ids).await?);
        ids.retain(|id| !busy.contains(id));
        busy.extend(states::replace_lost(connection, &ids).await?);
        for (index, request) in self.open() {
            let Action::Command { instance, tenant, .. } = &request.action else { continue };
            match ours.get(instance) {
                Some(state) if tenant.as_ref().is_none_or(|tenant| *tenant == state.definition.tenant) => {}
                None if busy.contains(instance) || self.locked_elsewhere.contains(instance) => {
                    self.outcomes[index] = Some(Outcome::Deferred);
                }
                _ => self.refuse(index, Refusal::UnknownInstance(*instance)),
            }
        }
        Ok((states, definitions))
    }

    /// Settles the requests that are stale or repeat an earlier one. Also returns ids for the new instances.
    pub async fn use_up_fences(
        &mut self,
        connection: &Connection,
        states: &[State],
    ) -> Result<(Writes<'a>, Vec<InstanceId>)> {
        let (keyed, keys) = self.open_keys();
        let fences =
            Vec::from_iter(self.open().into_iter().map(|(index, it)| (index, it.instance(), &it.fence)));
        let locked = Vec::from_iter(states.iter().map(|state| state.id));
        let starts = self.open_starts().map(|(.., starts)| starts.len()).sum();
        let (stale, replays, begun) = try_join3(
            use_up_fences(connection, &fences),
            idempotency::replays(connection, &keys),
            Writes::begin(connection, &locked, starts),
        )
        .await?;
        stale.into_iter().for_each(|index| self.refuse(index, Refusal::Stale));
        for (index, replay) in keyed.into_iter().zip(replays) {
            self.outcomes[index] = replay.map(|replay| {
                Outcome::Done(match (&self.requests[index].action, replay) {
                    (Action::Signal { .. }, Ok(ids)) => {
                        Ok(Accepted { signal: ids.first().copied().map(SignalId), ..Accepted::default() })
                    }
                    (_, replay) => Accepted::again(replay),
                })
            });
        }
        Ok(begun)
    }

    fn open_keys(&self) -> (Vec<usize>, Vec<&'a IdempotencyKey>) {
        let keyed = self.open().into_iter().filter_map(|(index, request)| match &request.fence {
            Fence::Key(key) => Some((index, key)),
            _ => None,
        });
        keyed.unzip()
    }
}
