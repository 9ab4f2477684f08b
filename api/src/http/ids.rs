//! Ids as clients see them: strings.

use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};
use weir_engine::{InstanceId, JobId, TaskId};

use super::problem::Problem;

/// The id of an instance, a definition or a deployment.
#[derive(Clone, Copy, Debug, ToSchema)]
#[schema(value_type = String, example = "42")]
pub struct Id(pub i64);

/// The id of a task, an incident or a job. It begins with the id of its instance.
#[derive(Clone, Copy, Debug)]
pub struct InnerId {
    pub instance: InstanceId,
    pub number: i64,
}

impl ToSchema for InnerId {}

impl PartialSchema for InnerId {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(Type::String).examples(["42-7"]).into()
    }
}

impl Id {
    pub fn instance(self) -> InstanceId {
        InstanceId(self.0)
    }
}

impl InnerId {
    pub fn new(instance: i64, number: i64) -> Self {
        Self { instance: InstanceId(instance), number }
    }

    pub fn task(self) -> (InstanceId, TaskId) {
        (self.instance, TaskId(self.number))
    }

    pub fn job(self) -> (InstanceId, JobId) {
        (self.instance, JobId(self.number))
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self).map_err(|_| "expected an id such as \"42\"")
    }
}

impl FromStr for InnerId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.split_once('-').and_then(|(first, second)| first.parse().ok().zip(second.parse().ok()));
        parts.map(|(instance, number)| Self::new(instance, number)).ok_or("expected an id such as \"42-7\"")
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl Serialize for InnerId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}-{}", self.instance, self.number))
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for InnerId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// The id in a route's path. What can't be an id names nothing, so it is a 404.
pub struct PathId<T>(pub T);

impl<T: FromStr<Err = &'static str>, S: Send + Sync> FromRequestParts<S> for PathId<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let text =
            Path::<String>::from_request_parts(parts, state).await.map(|path| path.0).unwrap_or_default();
        text.parse().map(Self).map_err(|expected| {
            Problem::not_found("unknown_id", format!("nothing has the id {text:?}: {expected}"))
        })
    }
}
