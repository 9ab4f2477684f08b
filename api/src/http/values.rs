//! The small value types of requests and answers.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// Text that Postgres can store and index.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(max_length = 255)]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        storable(text, 255).map(Self)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}

/// Free text that a person wrote.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(max_length = 65536)]
pub struct Remark(pub String);

impl TryFrom<String> for Remark {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        storable(text, 65_536).map(Self)
    }
}

impl From<Remark> for String {
    fn from(remark: Remark) -> Self {
        remark.0
    }
}

fn storable(text: String, max_characters: usize) -> Result<String, String> {
    if text.contains('\0') {
        Err("expected text without NUL".into())
    } else if text.chars().nth(max_characters).is_some() {
        Err(format!("expected at most {max_characters} characters"))
    } else {
        Ok(text)
    }
}

/// RFC 3339 in UTC, always with microseconds, so that times sort as text.
#[derive(Clone, Copy, Debug, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.6}", self.0))
    }
}

/// A length of time: `10s`, `1h 30m`, `PT10S`, or a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl ToSchema for Period {}

impl PartialSchema for Period {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(SchemaType::from_iter([Type::String, Type::Number]))
            .description(Some("A length of time: `10s`, `1h 30m`, `PT10S`, or a number of seconds."))
            .examples(["10s"])
            .into()
    }
}

impl Period {
    fn parse(text: &str) -> Option<Duration> {
        if let Ok(seconds) = text.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Self::parse(text.trim()).map(Self).ok_or_else(|| {
            de::Error::custom("expected a length of time such as 10s, 5m or PT1H, in weeks or smaller units")
        })
    }
}

/// For fields in which clients that have nothing to say send `null`.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_write_them() {
        let read = |json| serde_json::from_str::<Period>(json).ok().map(|period| period.0.as_millis());
        for json in [r#""90s""#, r#""1m 30s""#, r#""PT1M30S""#, r#""90""#, "90", r#""90000ms""#] {
            assert_eq!(read(json), Some(90_000), "{json}");
        }
        assert_eq!(read(r#""P1D""#), Some(86_400_000));
        for json in [r#""-1s""#, "-1", r#""soon""#, r#""P1M""#, r#""NaN""#, "1e999", "true"] {
            assert_eq!(read(json), None, "{json}");
        }
    }

    #[test]
    fn a_time_on_a_full_second_keeps_its_fraction() {
        let time = Time(Timestamp::from_second(0).unwrap());
        assert_eq!(serde_json::to_string(&time).unwrap(), r#""1970-01-01T00:00:00.000000Z""#);
    }
}
