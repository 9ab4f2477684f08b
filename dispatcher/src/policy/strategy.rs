//! The names of the placement strategies.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How jobs are given to nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    #[default]
    Adaptive,
    RoundRobin,
    WeightedRoundRobin,
    Random,
    LeastConnections,
    FastestResponse,
    Hash,
    /// What competing consumers on one queue do when each prefetches as many jobs as it has slots.
    SharedQueue,
}

impl FromStr for Strategy {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
