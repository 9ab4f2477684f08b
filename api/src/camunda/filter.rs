//! Camunda's filters, order and paging, applied to the items that a list shows. A route narrows
//! its search by the filters that have an index, and offers what it finds here.

use std::cmp::Ordering;
use std::mem::{Discriminant, discriminant};

use axum::Json;
use jiff::Timestamp;
use serde_json::{Value, json};
use weir_runtime::use_cases::Caller;

use super::errors::{Result, invalid, unsupported};
use super::params::{Comparison, Direction, Params, flag};
use super::scalars::{scalar_text, stored_time, time};

const MAX_LOOKED_AT: usize = 100_000;
const MAX_SHOWN: usize = 10_000;
/// Camunda's flags that no list here has. Clients send every flag that they know, and one that is
/// off asks for nothing.
const OTHER_FLAGS: [&str; 15] = [
    "executable",
    "latest",
    "leafProcessInstances",
    "likePatternIgnoreCase",
    "notStartableInTasklist",
    "startableInTasklist",
    "startablePermissionCheck",
    "variableNamesIgnoreCase",
    "variableValuesIgnoreCase",
    "withCandidateUsers",
    "withCommentAttachmentInfo",
    "withTaskLocalVariablesInReturn",
    "withTaskVariablesInReturn",
    "withoutCandidateGroups",
    "withoutCandidateUsers",
];

/// What a filter asks of a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    /// The field, or an item of it, is among the values.
    Is,
    IsNot,
    Like,
    NotLike,
    AtLeast,
    AtMost,
    Above,
    Below,
    /// For times.
    After,
    Before,
    /// A flag: the field is true, or has a value.
    Has,
    Lacks,
}

/// A list's filters and sort keys, by the fields that they are about. Fields whose names begin with
/// an underscore are not shown.
pub struct Fields {
    pub filters: &'static [(&'static str, Test, &'static str)],
    pub sort_keys: &'static [(&'static str, &'static str)],
}

/// The field in which an item lists its variables, if it can be filtered by them.
pub const VARIABLES: &str = "_variables";

/// A variable as [`VARIABLES`] holds it. A list or a map equals nothing.
pub fn comparable(variable: &weir_engine::Json) -> Value {
    match variable.parse().unwrap_or_default() {
        Value::Array(_) | Value::Object(_) => json!({}),
        Value::String(date) if variable.value_type().is_date() => json!({ "date": date }),
        scalar => scalar,
    }
}

struct Condition {
    /// A JSON pointer.
    field: String,
    test: Test,
    values: Vec<String>,
    /// Of the value, if the request has given it a type.
    kind: Option<Discriminant<Value>>,
}

pub struct ListFilter {
    conditions: Vec<Condition>,
    order: Vec<(&'static str, Direction)>,
    first: usize,
    /// The place after the page's last item.
    end: usize,
    counts: bool,
    kept: Vec<Value>,
    matched: usize,
    looked_at: usize,
    is_other_tenant: bool,
}

impl ListFilter {
    pub fn new(caller: &Caller, mut params: Params, fields: &Fields) -> Result<Self> {
        let (first, most) =
            (params.take_count("firstResult")?.unwrap_or(0), params.take_count("maxResults")?);
        let tenants = params.values.remove("tenantIdIn");
        // "No tenant" is the token's own.
        let tenantless = params.values.extract_if(.., |name, _| name.contains("ithoutTenantId"));
        let is_widened =
            tenantless.filter(|(name, values)| name.starts_with("include") && values[0] == "true").count()
                > 0;
        let mut conditions = Vec::new();
        for (name, values) in params.values {
            match fields.filters.iter().find(|(known, ..)| *known == name) {
                Some(&(_, test, field)) => conditions.extend(Condition::new(&name, test, field, values)?),
                None if OTHER_FLAGS.contains(&name.as_str()) && !flag(&name, &values[0])? => {}
                None => return Err(unsupported(format_args!("the filter {name}"))),
            }
        }
        for comparison in params.variables {
            conditions.push(Condition::on_variable(comparison, fields)?);
        }
        let order = params.sorting.iter().map(|sorting| {
            let field = fields.sort_keys.iter().find(|(key, _)| *key == sorting.sort_by);
            field
                .map(|(_, field)| (*field, sorting.sort_order))
                .ok_or_else(|| unsupported(format_args!("sorting by {}", sorting.sort_by)))
        });
        Ok(Self {
            conditions,
            order: order.collect::<Result<_, _>>()?,
            first,
            end: first.saturating_add(most.unwrap_or(usize::MAX)),
            counts: params.counts,
            kept: Vec::new(),
            matched: 0,
            looked_at: 0,
            is_other_tenant: !is_widened
                && tenants.is_some_and(|names| !names.iter().any(|it| it == caller.tenant.as_str())),
        })
    }

    /// Passes on where the route's next page begins, unless further items can't change the answer.
    pub fn next_page<P>(&self, next: Option<P>) -> Result<Option<P>> {
        let is_full = !self.counts && (self.end == 0 || (self.order.is_empty() && self.matched >= self.end));
        if next.is_none() || is_full || self.is_other_tenant {
            Ok(None)
        } else if self.looked_at > MAX_LOOKED_AT {
            Err(invalid(format!(
                "the query has to look at more than {MAX_LOOKED_AT} items; narrow it, or use /v1"
            )))
        } else {
            self.check_size().map(|()| next)
        }
    }

    fn check_size(&self) -> Result<()> {
        match self.kept.len() > MAX_SHOWN {
            true => {
                Err(invalid(format!("a list holds at most {MAX_SHOWN} items; set maxResults, or use /v1")))
            }
            false => Ok(()),
        }
    }

    /// Takes a page of what the route has found. `None` stands for something that is not of this list.
    pub fn offer(&mut self, page: impl IntoIterator<Item = Option<Value>>) {
        for item in page {
            self.looked_at += 1;
            let Some(item) = item.filter(|item| self.conditions.iter().all(|it| it.holds(item))) else {
                continue;
            };
            if !self.counts && (!self.order.is_empty() || (self.first..self.end).contains(&self.matched)) {
                self.kept.push(without_hidden_fields(item));
            }
            self.matched += 1;
        }
        if !self.order.is_empty() {
            self.kept.sort_by(|one, other| {
                let by = |&(field, direction): &(&str, Direction)| match direction {
                    Direction::Asc => sort_order(&one[field], &other[field]),
                    Direction::Desc => sort_order(&other[field], &one[field]),
                };
                self.order.iter().map(by).fold(Ordering::Equal, Ordering::then)
            });
            self.kept.truncate(self.end);
        }
    }

    pub fn answer(self) -> Result<Json<Value>> {
        self.check_size()?;
        let skipped = if self.order.is_empty() { 0 } else { self.first };
        Ok(Json(if self.counts {
            json!({ "count": self.matched })
        } else {
            self.kept.into_iter().skip(skipped).collect()
        }))
    }
}

pub fn without_hidden_fields(mut item: Value) -> Value {
    item.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| !name.starts_with('_')));
    item
}

impl Condition {
    /// `None` for a flag that is off.
    fn new(name: &str, test: Test, field: &str, mut values: Vec<String>) -> Result<Option<Self>> {
        let misfit = |expected| invalid(format!("{name}: expected {expected}"));
        match test {
            Test::Has | Test::Lacks if !flag(name, &values[0])? => return Ok(None),
            Test::AtLeast | Test::AtMost if values[0].parse::<i64>().is_err() => {
                return Err(misfit("a whole number"));
            }
            Test::After | Test::Before => {
                let bound = parse_time(&values[0])
                    .ok_or_else(|| misfit("a time such as 2030-01-31T09:00:00.000+0000"))?;
                values = vec![time(bound)];
            }
            _ => {}
        }
        Ok(Some(Self { field: format!("/{field}"), test, values, kind: None }))
    }

    fn on_variable(
        Comparison { name, operator, value, is_untyped }: Comparison,
        fields: &Fields,
    ) -> Result<Self> {
        let test = match operator.as_str() {
            _ if fields.filters.iter().all(|(.., field)| *field != VARIABLES) => {
                return Err(unsupported("the filter variables"));
            }
            "eq" => Test::Is,
            "neq" => Test::IsNot,
            "gt" => Test::Above,
            "gteq" => Test::AtLeast,
            "lt" => Test::Below,
            "lteq" => Test::AtMost,
            "like" => Test::Like,
            "notLike" => Test::NotLike,
            _ => return Err(invalid(format!("variables: there is no operator {operator:?}"))),
        };
        let field = format!("/{VARIABLES}/{}", name.replace('~', "~0").replace('/', "~1"));
        let kind = (!is_untyped).then(|| discriminant(&value));
        let text = scalar_text(&value.into())
            .ok_or_else(|| invalid("variables: expected text, a number or a boolean"))?;
        Ok(Self { field, test, values: vec![text], kind })
    }

    fn holds(&self, item: &Value) -> bool {
        let (field, bound) = (item.pointer(&self.field).unwrap_or(&Value::Null), &self.values[0]);
        let fits = |one: &Value| one.is_object() || self.kind.is_none_or(|kind| kind == discriminant(one));
        let compare = |one: &Value, text: &str| compare(one, text).filter(|_| fits(one));
        let is_given =
            |one: &Value| self.values.iter().any(|text| compare(one, text) == Some(Ordering::Equal));
        let is = |expected: fn(Ordering) -> bool| compare(field, bound).is_some_and(expected);
        let is_set = !field.is_null() && *field != false && *field != json!([]);
        match self.test {
            Test::Is => field.as_array().map_or_else(|| is_given(field), |items| items.iter().any(is_given)),
            Test::IsNot => !field.is_null() && !is_given(field),
            Test::Like => field.as_str().is_some_and(|text| is_like(text, bound)),
            Test::NotLike => field.as_str().is_some_and(|text| !is_like(text, bound)),
            Test::AtLeast => is(Ordering::is_ge),
            Test::AtMost => is(Ordering::is_le),
            Test::Above | Test::After => is(Ordering::is_gt),
            Test::Below | Test::Before => is(Ordering::is_lt),
            Test::Has => is_set,
            Test::Lacks => !is_set,
        }
    }
}

/// The text is read as what the field is.
fn compare(field: &Value, text: &str) -> Option<Ordering> {
    match field {
        Value::String(own) => Some(own.as_str().cmp(text)),
        Value::Bool(own) => Some(own.cmp(&text.parse().ok()?)),
        Value::Number(own) => match own.as_i64().zip(text.parse::<i64>().ok()) {
            Some((own, other)) => Some(own.cmp(&other)),
            None => own.as_f64()?.partial_cmp(&text.parse().ok()?),
        },
        Value::Object(own) => Some(parse_time(own.get("date")?.as_str()?)?.cmp(&parse_time(text)?)),
        _ => None,
    }
}

/// The `+` of an offset that was typed into a URL arrives as a space.
fn parse_time(text: &str) -> Option<Timestamp> {
    stored_time(&text.replace(' ', "+"))
}

/// Nulls come last, as in Postgres.
fn sort_order(one: &Value, other: &Value) -> Ordering {
    (one.is_null(), one.as_i64(), one.as_str()).cmp(&(other.is_null(), other.as_i64(), other.as_str()))
}

/// SQL's `LIKE`: `%` is any text, `_` any character, and a backslash takes their meaning away.
fn is_like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut last_run = None;
    loop {
        let fits = match pattern.next() {
            Some('%') => {
                last_run = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => text.next().is_some_and(|letter| Some(letter) == pattern.next()),
            Some(letter) => text.next() == Some(letter),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !fits {
            let Some((rest, after)) = &mut last_run else { return false };
            if rest.next().is_none() {
                return false;
            }
            (text, pattern) = (rest.clone(), after.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_like;

    #[test]
    fn patterns_match_as_in_sql() {
        for pattern in ["order-10%", "%", "%-1_%", "o%r%0\\%", "%%order%"] {
            assert!(is_like("order-10%", pattern), "{pattern}");
        }
        for pattern in ["", "order", "%x%", "order\\_10%", "order-10%_____", "%1"] {
            assert!(!is_like("order-10%", pattern), "{pattern}");
        }
    }
}
