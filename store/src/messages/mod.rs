//! Finding who a message, or a set of variables, is for.

mod races;

use std::time::Duration;

use bpmn_defs::ElementIndex;
use diesel::prelude::*;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use futures_util::future::{try_join, try_join_all};
use jiff::Timestamp;
use weir_engine::{Envelope, EventKind, InstanceId, SubscriptionId, Variables};

pub(crate) use self::races::Races;
use crate::schema::start_events;
use crate::sql::{json_list, sql};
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
    StartEvent { definition: DefinitionId, node: ElementIndex },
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
        let (tenant, name) = (address.tenant.as_str().into(), address.name.clone());
        let look_up =
            |sought: Vec<Sought>| async move { subscribers(&*self.queries().await?, &sought).await };
        let sought = Sought { tenant, name, keys: address.keys(), limit };
        if address.instance.is_some() || address.business_key.is_some() {
            self.lookups.of(&address.tenant).subscribers.ask(sought, look_up).await
        } else {
            // A variable's value may be that of thousands of instances, which other messages must not wait for.
            Ok(look_up(vec![sought]).await?.pop().unwrap_or_default())
        }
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
            node: ElementIndex(node.cast_unsigned()),
        };
        Ok(starts.into_iter().map(receiver).collect())
    }

    /// The conditional start events whose conditions hold for these variables.
    pub async fn conditional_starts(
        &self,
        tenant: &Tenant,
        variables: &Variables,
    ) -> Result<Vec<(DefinitionId, ElementIndex)>, StoreError> {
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

/// Up to `limit` subscriptions to a message, of instances that have all of the keys.
#[derive(Clone)]
pub(crate) struct Sought {
    pub tenant: String,
    pub name: String,
    pub keys: Vec<String>,
    pub limit: i64,
}

/// Needs a connection of the query pool: a GIN index is read by bitmap scans only.
pub(crate) async fn subscribers(
    connection: &AsyncPgConnection,
    sought: &[Sought],
) -> Result<Vec<Vec<Receiver>>, StoreError> {
    let (unkeyed, keyed): (Vec<_>, Vec<_>) = (0..).zip(sought).partition(|(_, one)| one.keys.is_empty());
    // A statement each, since the best plan depends on how many subscriptions share the name.
    let by_name = unkeyed.iter().map(|(place, one)| {
        sql("
            SELECT $1, instance_id, id, element_id FROM subscriptions
            WHERE (name, kind, tenant) = ($2, 'message', $3) LIMIT $4")
        .bind::<i64>(*place)
        .bind(&one.name)
        .bind(&one.tenant)
        .bind(one.limit)
        .rows(connection)
    });
    // The offsets keep the planner from starting at a name that many thousands may share.
    let by_keys = sql("
        SELECT place, found.* FROM (
            SELECT place, name, tenant, most, ARRAY(SELECT json_array_elements_text(keys::json)) AS keys
            FROM unnest($1, $2, $3, $4, $5) AS given(place, name, tenant, most, keys) OFFSET 0) sought,
        LATERAL (
            SELECT s.* FROM (SELECT instance_id FROM listeners WHERE keys @> sought.keys OFFSET 0) l,
            LATERAL (SELECT instance_id, id, element_id FROM (
                SELECT * FROM subscriptions WHERE instance_id = l.instance_id OFFSET 0) own
                WHERE (name, kind, tenant) = (sought.name, 'message', sought.tenant)) s
            LIMIT most) found")
    .column(&keyed, |(place, _)| *place)
    .column(&keyed, |(_, one)| &one.name)
    .column(&keyed, |(_, one)| &one.tenant)
    .column(&keyed, |(_, one)| one.limit)
    .column(&keyed, |(_, one)| json_list(&one.keys))
    .rows_if_any::<(i64, i64, i64, String)>(connection);
    let (by_name, by_keys) = try_join(try_join_all(Vec::from_iter(by_name)), by_keys).await?;
    let mut receivers = vec![Vec::new(); sought.len()];
    for (place, instance, subscription, element_id) in by_name.into_iter().flatten().chain(by_keys) {
        let (instance, subscription) = (InstanceId(instance), SubscriptionId(subscription));
        receivers[place as usize].push(Receiver::Waiting { instance, subscription, element_id });
    }
    Ok(receivers)
}
