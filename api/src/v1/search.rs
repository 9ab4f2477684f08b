//! The query string of a search: what all searches take, a route's own filters, and the page.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, de};
use utoipa::{IntoParams, ToSchema};
use weir_store::search::{Criteria, Place, Window};

use super::paging::{PageParams, read};
use crate::http::{Id, Name, Problem, routes};

pub struct Search<F> {
    pub criteria: Criteria,
    pub filter: F,
    pub window: Window,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct SearchParams {
    instance_id: Option<Id>,
    /// The id of the process.
    key: Option<Name>,
    version: Option<i32>,
    business_key: Option<Name>,
    element_id: Option<Name>,
    /// A person who has to do with it.
    user: Option<Name>,
    /// Words, or their beginnings, that must all occur.
    q: Option<Name>,
    #[param(inline)]
    order: Option<Order>,
}

const SHARED: [&str; 8] = ["instanceId", "key", "version", "businessKey", "elementId", "user", "q", "order"];

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Order {
    Oldest,
    Newest,
}

impl<F: DeserializeOwned, S: Sync> FromRequestParts<S> for Search<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let tenant = routes::caller(parts)?.tenant;
        let shared: SearchParams = read(parts, |name| SHARED.contains(&name))?;
        let (limit, after) = PageParams::read(parts, place)?;
        let criteria = Criteria {
            tenant,
            instance: shared.instance_id.map(Id::instance),
            key: shared.key.map(Into::into),
            version: shared.version,
            business_key: shared.business_key.map(Into::into),
            element_id: shared.element_id.map(Into::into),
            user: shared.user.map(Into::into),
            keyword: shared.q.map(Into::into),
        };
        let window =
            Window { after, limit, newest_first: shared.order == Some(Order::Newest), ..Window::default() };
        let filter = read(parts, |name| !SHARED.contains(&name) && !PageParams::has(name))?;
        Ok(Self { criteria, filter, window })
    }
}

fn place(numbers: &[i64]) -> Option<Place> {
    let &[time, instance, inner] = numbers else { return None };
    Some(Place(Timestamp::from_microsecond(time).ok()?, instance, inner))
}

/// A bound of a time range: RFC 3339, or a date for its midnight in UTC.
#[derive(Clone, Copy, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Bound(Timestamp);

impl Bound {
    pub fn time(bound: Option<Self>) -> Option<Timestamp> {
        // Postgres has no time as early as the earliest that can be written.
        bound.map(|Self(time)| time.max(Timestamp::UNIX_EPOCH))
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        // The `+` of an offset that was typed into a URL arrives as a space.
        let spellings = [text.clone(), text.replace(' ', "+"), format!("{text}T00:00Z")];
        let time = spellings.iter().find_map(|text| text.parse().ok());
        time.map(Self).ok_or_else(|| {
            de::Error::custom("expected a date, or a time with its offset such as 2030-01-31T08:00:00Z")
        })
    }
}
