//! The parameters of a query, from its URL and, for a POST, its body.

use std::collections::BTreeMap;

use axum::extract::{FromRequest, Request};
use axum::http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::errors::{CamundaError, Result, invalid, unsupported};
use super::scalars::scalar_text;
use crate::http::{body, null_as_default};

/// The body of a search or a fetch is parsed whole, with no limit on its lists, so it must be small.
const MAX_QUERY_BYTES: usize = 1 << 20;

/// The filters that list comparisons of a time. Each comparison becomes a filter of its own, such
/// as `dueDates_gt`.
const TIME_RANGES: [&str; 2] = ["dueDates", "createTimes"];

#[derive(Default)]
pub struct Params {
    pub values: BTreeMap<String, Vec<String>>,
    pub sorting: Vec<Sorting>,
    pub variables: Vec<Comparison>,
    /// The route ends in `/count`.
    pub counts: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sorting {
    pub sort_by: String,
    pub sort_order: Direction,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Direction {
    Asc,
    Desc,
}

#[derive(Deserialize)]
pub struct Comparison {
    pub name: String,
    pub operator: String,
    pub value: Value,
    /// A URL can't say what type its text has.
    #[serde(skip)]
    pub is_untyped: bool,
}

#[derive(Deserialize)]
struct Nested {
    #[serde(default, deserialize_with = "null_as_default")]
    sorting: Vec<Sorting>,
    #[serde(default, deserialize_with = "null_as_default")]
    variables: Vec<Comparison>,
}

impl<S: Send + Sync> FromRequest<S> for Params {
    type Rejection = CamundaError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let mut params = Self { counts: request.uri().path().ends_with("/count"), ..Self::default() };
        params.read_query(request.uri().query().unwrap_or_default())?;
        if request.method() == Method::POST {
            params.read_body(query_body(request).await?)?;
        }
        match params.values.iter().find(|(_, values)| values.iter().any(|value| value.contains('\0'))) {
            Some((name, _)) => Err(invalid(format!("{name}: expected text without NUL"))),
            None => Ok(params),
        }
    }
}

impl Params {
    fn read_query(&mut self, query: &str) -> Result<()> {
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let is_list = name.ends_with("In") || name.ends_with("Ids") || name.ends_with("Groups");
            let values = value.split(|letter| letter == ',' && (is_list || name == "variables"));
            self.values.entry(name.to_string()).or_default().extend(values.map(str::to_owned));
        }
        for text in self.values.remove("variables").into_iter().flatten() {
            let [name, operator, value] = text.splitn(3, '_').collect::<Vec<_>>()[..] else {
                return Err(invalid("variables: expected NAME_OPERATOR_VALUE"));
            };
            self.variables.push(Comparison {
                name: name.into(),
                operator: operator.into(),
                value: value.into(),
                is_untyped: true,
            });
        }
        for name in TIME_RANGES {
            let ranges = self.values.remove(name).unwrap_or_default();
            for comparison in ranges.iter().flat_map(|range| range.split(',')) {
                self.add_time_bound(name, comparison.split_once('_'))?;
            }
        }
        let sort_order = match self.take("sortOrder").as_deref() {
            Some("asc") => Some(Direction::Asc),
            Some("desc") => Some(Direction::Desc),
            _ => None,
        };
        if let Some(sort_by) = self.take("sortBy") {
            let sort_order =
                sort_order.ok_or_else(|| invalid("sortOrder: expected asc or desc beside sortBy"))?;
            self.sorting.push(Sorting { sort_by, sort_order });
        }
        Ok(())
    }

    fn add_time_bound(&mut self, name: &str, comparison: Option<(&str, &str)>) -> Result<()> {
        let Some((operator @ ("gt" | "lt"), time)) = comparison else {
            return Err(invalid(format!("{name}: expected the operator gt or lt, and a time")));
        };
        match self.values.insert(format!("{name}_{operator}"), vec![time.to_owned()]) {
            Some(_) => Err(invalid(format!("{name}: expected the operator {operator} only once"))),
            None => Ok(()),
        }
    }

    fn read_body(&mut self, mut body: serde_json::Map<String, Value>) -> Result<()> {
        let nested =
            ["sorting", "variables"].into_iter().filter_map(|name| body.remove_entry(name)).collect();
        let nested: Nested =
            serde_json::from_value(Value::Object(nested)).map_err(|error| invalid(error.to_string()))?;
        self.sorting.extend(nested.sorting);
        self.variables.extend(nested.variables);
        for (name, value) in body {
            let items = match value {
                Value::Null => Vec::new(),
                // As in Camunda, which ignores its other lists when they are empty.
                Value::Array(items) if items.is_empty() && name.ends_with("Ids") => {
                    return Err(invalid(format!("{name}: expected at least one id")));
                }
                Value::Array(items) => items,
                scalar => vec![scalar],
            };
            for item in items {
                if TIME_RANGES.contains(&name.as_str()) {
                    self.add_time_bound(&name, item["operator"].as_str().zip(item["value"].as_str()))?;
                    continue;
                }
                let text = scalar_text(&item.into())
                    .ok_or_else(|| unsupported(format_args!("the filter {name}")))?;
                self.values.entry(name.clone()).or_default().push(text);
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.values.get(name)?.first().cloned()
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.values.remove(name)?.into_iter().next()
    }

    pub fn take_flag(&mut self, name: &str, default: bool) -> Result<bool> {
        self.take(name).map_or(Ok(default), |text| flag(name, &text))
    }

    pub fn take_count(&mut self, name: &str) -> Result<Option<usize>> {
        let count = self.take(name).map(|text| text.parse());
        count.transpose().map_err(|_| invalid(format!("{name}: expected a whole number from 0")))
    }
}

/// Python's clients write `True`.
pub fn flag(name: &str, text: &str) -> Result<bool> {
    text.trim().to_ascii_lowercase().parse().map_err(|_| invalid(format!("{name}: expected true or false")))
}

/// Reads the body of a search or a fetch.
pub async fn query_body<T: DeserializeOwned>(request: Request) -> Result<T> {
    let bytes = body::read_bytes(request).await?;
    if bytes.len() > MAX_QUERY_BYTES {
        return Err(invalid(format!("a query holds at most {} MiB", MAX_QUERY_BYTES >> 20)));
    }
    Ok(body::parse(&bytes)?)
}
