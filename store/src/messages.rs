//! Finding who a message, or a set of variables, is for.

use std::time::Duration;

use bpmn_defs::NodeIndex;
use diesel::prelude::*;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use jiff::Timestamp;
use weir_engine::{Envelope, EventKind, InstanceId, SubscriptionId, Variables};

use crate::schema::start_events;
use crate::sql::sql;
use crate::{DefinitionId, Store, StoreError, Tenant};

/// What a message says about its receiver. All of it must hold.
#[derive(Clone, Debug)]
pub struct Address {
    pub tenant: Tenant,
    pub name: String,
    pub instance: Option<InstanceId>,
    pub business_key: Option<String>,
    /// [`weir_engine::correlation_key`]s of process variables.
    pub correlation: Vec<String>,
}

impl Address {
    /// In the spelling of `listeners.keys`, the most telling first. Variable keys begin with a
    /// quote, so they can't be mistaken for the others.
    pub(crate) fn keys(&self) -> Vec<String> {
        let instance = self.instance.map(|id| format!("i{id}"));
        let business_key = self.business_key.as_ref().map(|key| format!("b{key}"));
        instance.into_iter().chain(business_key).chain(self.correlation.iter().cloned()).collect()
    }

    /// For a message that is sent at `now`.
    pub fn envelope(&self, now: Timestamp, ttl: Duration) -> Envelope {
        let expires_at = now.checked_add(ttl).unwrap_or(Timestamp::MAX);
        Envelope { name: self.name.clone(), keys: self.keys(), expires_at }
    }
}

#[derive(Clone, Debug)]
pub enum Receiver {
    Waiting { instance: InstanceId, subscription: SubscriptionId, element_id: String },
    StartEvent { definition: DefinitionId, node: NodeIndex },
}

impl Receiver {
    pub fn subscription(&self) -> Option<(InstanceId, SubscriptionId)> {
        match *self {
            Self::Waiting { instance, subscription, .. } => Some((instance, subscription)),
            Self::StartEvent { .. } => None,
        }
    }
}

pub(crate) fn kind_name(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Message => "message",
        EventKind::Signal => "signal",
    }
}

impl Store {
    /// Up to `limit` of the subscriptions that match.
    pub async fn subscribers(&self, address: &Address, limit: i64) -> Result<Vec<Receiver>, StoreError> {
        subscribers(&*self.queries().await?, address.tenant.as_str(), &address.name, &address.keys(), limit)
            .await
    }

    /// The start events for messages of this name.
    pub async fn message_starts(&self, address: &Address) -> Result<Vec<Receiver>, StoreError> {
        let mut connection = self.queries().await?;
        let starts: Vec<(i32, i32)> = start_events::table
            .filter(start_events::tenant.eq(address.tenant.as_str()))
            .filter(start_events::kind.eq("message").and(start_events::name.eq(&address.name)))
            .select((start_events::definition_id, start_events::node))
            .load(&mut connection)
            .await?;
        let receiver = |(definition, node): (i32, i32)| Receiver::StartEvent {
            definition: DefinitionId(definition),
            node: NodeIndex(node.cast_unsigned()),
        };
        Ok(starts.into_iter().map(receiver).collect())
    }

    /// The conditional start events whose conditions hold for these variables.
    pub async fn conditional_starts(
        &self,
        tenant: &Tenant,
        variables: &Variables,
    ) -> Result<Vec<(DefinitionId, NodeIndex)>, StoreError> {
        let mut connection = self.queries().await?;
        let candidates: Vec<i32> = start_events::table
            .filter(start_events::tenant.eq(tenant.as_str()).and(start_events::kind.eq("condition")))
            .select(start_events::definition_id)
            .distinct()
            .load(&mut connection)
            .await?;
        let mut starts = Vec::new();
        for id in candidates.into_iter().map(DefinitionId) {
            let definition = self.definitions.get(&connection, id).await?;
            let nodes = weir_engine::started_by_condition(&definition.process, variables, Timestamp::now());
            starts.extend(nodes.into_iter().map(|node| (id, node)));
        }
        Ok(starts)
    }
}

/// Needs a connection of the query pool: a GIN index is read by bitmap scans only.
pub(crate) async fn subscribers(
    connection: &AsyncPgConnection,
    tenant: &str,
    name: &str,
    keys: &Vec<String>,
    limit: i64,
) -> Result<Vec<Receiver>, StoreError> {
    const BY_NAME: &str = "
        SELECT instance_id, id, element_id FROM subscriptions
        WHERE (name, kind, tenant) = ($2, 'message', $1) AND cardinality($3) = 0 LIMIT $4";
    // The offsets keep the planner from starting at a name that many thousands may share.
    const BY_KEYS: &str = "
        SELECT s.* FROM (SELECT instance_id FROM listeners WHERE keys @> $3 OFFSET 0) l,
        LATERAL (SELECT instance_id, id, element_id FROM (
            SELECT * FROM subscriptions WHERE instance_id = l.instance_id OFFSET 0) own
            WHERE (name, kind, tenant) = ($2, 'message', $1)) s
        LIMIT $4";
    let rows: Vec<(i64, i64, String)> = sql(if keys.is_empty() { BY_NAME } else { BY_KEYS })
        .bind(tenant)
        .bind(name)
        .bind(keys)
        .bind(limit)
        .rows(connection)
        .await?;
    let receiver = |(instance, subscription, element_id)| Receiver::Waiting {
        instance: InstanceId(instance),
        subscription: SubscriptionId(subscription),
        element_id,
    };
    Ok(rows.into_iter().map(receiver).collect())
}
