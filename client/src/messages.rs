//! Messages and signals.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Call, InstanceId, Variables};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub name: String,
    pub instance_id: Option<InstanceId>,
    pub business_key: Option<String>,
    pub correlation_keys: Variables,
    pub variables: Variables,
    /// How long to hold it if nothing waits for it yet.
    pub ttl: Option<String>,
    /// If several instances wait for it, deliver it to one of them.
    pub any: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// `None` if the message is held.
    pub instance_id: Option<InstanceId>,
}

pub fn send(message: &Message) -> Call<Receipt> {
    Call::post(&["messages"]).json(message)
}

pub fn signal(name: &str, variables: &Variables) -> Call<IgnoredAny> {
    Call::post(&["signals"]).json(serde_json::json!({ "name": name, "variables": variables }))
}
