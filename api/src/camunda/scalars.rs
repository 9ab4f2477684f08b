//! Camunda's spelling of small values, read as leniently as it reads them.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};
use weir_dispatcher::activation::DefinitionName;
use weir_engine::{InstanceId, Json};
use weir_protocol::{DefinitionId, Tenant};
use weir_runtime::use_cases::Caller;
use weir_store::definitions::Definition;

use super::errors::{Result, invalid};
use crate::http::{Name, Problem};

pub use bpmn_defs::model::spell_definition_id;

/// Keeps every due time within what can be stored and shown.
const LONGEST_SPAN: Duration = Duration::from_hours(100 * 365 * 24);

/// A name, for which clients also send numbers.
#[derive(Clone, Debug)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = scalar_text(&Json::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("expected text"))?;
        Name::try_from(text).map(|name| Self(name.0)).map_err(de::Error::custom)
    }
}

impl Text {
    /// Forms send an empty text for a field that was left blank.
    pub fn filled(text: Option<Self>) -> Option<String> {
        text.map(|text| text.0).filter(|text| !text.is_empty())
    }
}

/// `None` for null, a list or a map.
pub fn scalar_text(value: &Json) -> Option<String> {
    match value.as_str().as_bytes().first()? {
        b'"' => value.parse().ok(),
        b'n' | b'[' | b'{' => None,
        _ => Some(value.as_str().to_owned()),
    }
}

/// A whole number, which may come as text or with a fraction.
#[derive(Clone, Copy, Debug, Default)]
pub struct WholeNumber(pub i64);

impl<'de> Deserialize<'de> for WholeNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number =
            scalar_text(&Json::deserialize(deserializer)?).and_then(|text| text.trim().parse::<f64>().ok());
        let number = number.filter(|number| number.is_finite());
        number.map(|number| Self(number as i64)).ok_or_else(|| de::Error::custom("expected a whole number"))
    }
}

impl WholeNumber {
    pub fn at_least(self, least: u32, field: &str) -> Result<u64> {
        let number = u64::try_from(self.0).ok().filter(|number| *number >= least.into());
        number.ok_or_else(|| invalid(format!("{field}: expected at least {least}, found {}", self.0)))
    }

    pub fn milliseconds(self, least: u32, field: &str) -> Result<Duration> {
        Ok(Duration::from_millis(self.at_least(least, field)?).min(LONGEST_SPAN))
    }

    pub fn retries(self) -> Result<u32> {
        Ok(self.at_least(0, "retries")?.min(i32::MAX as u64) as u32)
    }
}

/// Always in UTC, so that times sort as text.
pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%.3f+0000").to_string()
}

/// The text of a Date variable. A form's date field stores a day, which is its midnight in UTC.
pub fn stored_time(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| format!("{text}T00:00Z").parse()).ok()
}

/// The default tenant stands for Camunda's absence of one.
pub fn tenant_id(tenant: &Tenant) -> Option<&str> {
    (*tenant != Tenant::default()).then(|| tenant.as_str())
}

/// A request acts in its token's tenant, and may name no other.
pub fn check_tenant(caller: &Caller, named: Option<&str>) -> Result<()> {
    let own = caller.tenant.as_str();
    let Some(name) = named.filter(|name| !name.is_empty() && *name != own) else { return Ok(()) };
    let detail = format!("the token is for the tenant {own:?}; use one for {name:?}, or name no tenant");
    Err(Problem::forbidden("other_tenant", detail).into())
}

/// In a filter, text that is no id matches nothing instead of being an error. No instance has the id 0.
pub fn lenient_instance_id(text: impl AsRef<str>) -> InstanceId {
    InstanceId(text.as_ref().parse().unwrap_or_default())
}

pub fn definition_id(definition: &Definition) -> String {
    spell_definition_id(&definition.process.key, definition.version, definition.id.0)
}

/// Weir's own id, which ends Camunda's.
pub fn definition_number(id: &str) -> Option<i32> {
    id.rsplit(':').next()?.parse().ok()
}

/// `None` for an id that no definition can have.
pub fn definition_name(id: &str) -> Option<DefinitionName> {
    let key_and_version = match id.rsplitn(3, ':').collect::<Vec<_>>()[..] {
        [_] => None,
        [_, version, key] => Some((key.to_owned(), version.parse().ok()?)),
        _ => return None,
    };
    Some(DefinitionName { id: DefinitionId(definition_number(id)?), key_and_version })
}
