//! Query strings, and lists that come in pages.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weir_store::paging::{Cursor, Page, Paging};

use crate::http::Problem;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        read(parts, |_| true).map(Self)
    }
}

/// A list route's filters and its page. A filter that `F` doesn't know must be refused, not
/// ignored: the caller would take the whole list for the matches.
pub struct Listing<F>(pub F, pub Paging);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageParams {
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

impl PageParams {
    pub fn has(name: &str) -> bool {
        matches!(name, "limit" | "cursor")
    }

    /// The limit, and what `place` makes of the numbers in the cursor.
    pub fn read<P>(parts: &Parts, place: fn(&[i64]) -> Option<P>) -> Result<(usize, Option<P>), Problem> {
        let Self { limit, cursor } = read(parts, Self::has)?;
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(malformed(format!("limit: expected 1 to {MAX_LIMIT}, found {limit}")));
        }
        let after = cursor.filter(|text| !text.is_empty()).map(|text| {
            let numbers: Option<Vec<i64>> = text.split('-').map(|number| number.parse().ok()).collect();
            let after = numbers.as_deref().and_then(place);
            after.ok_or_else(|| malformed("cursor: expected the `next` of an earlier page".into()))
        });
        Ok((limit, after.transpose()?))
    }
}

impl<F: DeserializeOwned, S: Sync> FromRequestParts<S> for Listing<F> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let cursor =
            |numbers: &[i64]| numbers.try_into().ok().map(|[first, second]: [i64; 2]| Cursor(first, second));
        let (limit, after) = PageParams::read(parts, cursor)?;
        Ok(Self(
            read(parts, |name| !PageParams::has(name))?,
            Paging { after: after.unwrap_or_default(), limit },
        ))
    }
}

pub fn read<T: DeserializeOwned>(parts: &Parts, wanted: impl Fn(&str) -> bool) -> Result<T, Problem> {
    let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.filter(|(name, _)| wanted(name)))
        .finish();
    let wanted = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(wanted).map_err(|error| malformed(error.to_string()))
}

fn malformed(detail: String) -> Problem {
    Problem::malformed("malformed_query", detail)
}

#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the following page, if there is one.
    #[schema(required)]
    pub next: Option<String>,
}

impl<T> List<T> {
    pub fn of<R: Into<T>>(page: Page<R, impl ToString>) -> Self {
        let next = page.next.map(|next| next.to_string());
        Self { items: page.items.into_iter().map(Into::into).collect(), next }
    }
}
