//! The subscriptions that a message could go to, and the messages that are held until there is one.

pub mod held;

use std::time::Duration;

use bpmn_defs::ElementIndex;
use futures_util::future::{try_join, try_join_all};
use jiff::Timestamp;
use weir_engine::{Envelope, InstanceId, SubscriptionId};
use weir_protocol::{DefinitionId, Tenant};

use crate::Result;
use crate::sql::{Connection, json_list, sql};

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
    /// In the spelling of `listeners.keys`, the most selective first. Variable keys begin with a
    /// quote, so they can't be mistaken for the others.
    pub fn keys(&self) -> Vec<String> {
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
    StartEvent { definition: DefinitionId, element: ElementIndex },
}

impl Receiver {
    pub fn subscription(&self) -> Option<(InstanceId, SubscriptionId)> {
        match *self {
            Self::Waiting { instance, subscription, .. } => Some((instance, subscription)),
            Self::StartEvent { .. } => None,
        }
    }
}

/// Up to `limit` subscriptions to a message, of instances that have all of the keys.
#[derive(Clone)]
pub struct SubscriberQuery {
    pub tenant: String,
    pub name: String,
    pub keys: Vec<String>,
    pub limit: i64,
}

/// Needs a connection of the query pool: a GIN index is read by bitmap scans only.
pub async fn subscribers(connection: &Connection, sought: &[SubscriberQuery]) -> Result<Vec<Vec<Receiver>>> {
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
            FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5))
                 AS given(place, name, tenant, most, keys) OFFSET 0) sought,
        LATERAL (
            SELECT s.* FROM (SELECT instance_id FROM listeners WHERE keys @> sought.keys OFFSET 0) l,
            LATERAL (SELECT instance_id, id, element_id FROM (
                SELECT * FROM subscriptions WHERE instance_id = l.instance_id OFFSET 0) own
                WHERE (name, kind, tenant) = (sought.name, 'message', sought.tenant)) s
            LIMIT most) found")
    .columns(&keyed, |(place, one)| (*place, &one.name, &one.tenant, one.limit, json_list(&one.keys)))
    .rows_if_any::<(i64, i64, i64, String)>(connection);
    let (by_name, by_keys) = try_join(try_join_all(Vec::from_iter(by_name)), by_keys).await?;
    let mut receivers = vec![Vec::new(); sought.len()];
    for (place, instance, subscription, element_id) in by_name.into_iter().flatten().chain(by_keys) {
        let (instance, subscription) = (InstanceId(instance), SubscriptionId(subscription));
        receivers[place as usize].push(Receiver::Waiting { instance, subscription, element_id });
    }
    Ok(receivers)
}
