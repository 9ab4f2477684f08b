//! The types that several routes share.

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }
    )*};
}

ids!(DefinitionId, IncidentId, InstanceId, JobId, TaskId, TokenId);

pub type Variables = serde_json::Map<String, serde_json::Value>;

/// It is written as the API writes it, with six decimals.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Time(pub Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.6}", self.0))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// The criteria that all searches take.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    pub instance_id: Option<InstanceId>,
    pub key: Option<String>,
    pub business_key: Option<String>,
    pub element_id: Option<String>,
    pub user: Option<String>,
    /// Words that must all occur.
    pub q: Option<String>,
    /// `oldest` or `newest` first.
    pub order: Option<String>,
    /// With `before`, a range of dates or times. Each search says what it applies to.
    #[serde(skip)]
    pub after: Option<String>,
    #[serde(skip)]
    pub before: Option<String>,
}
