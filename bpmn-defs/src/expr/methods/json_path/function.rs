//! The functions with which a path may end, such as `$.lines.length()`.

use super::filter::Operand;
use super::{Query, WORK_PER_MATCH};
use crate::Json;
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::number::Number;
use crate::expr::view::{View, entries, items, members};
use crate::fault::quote;

pub(super) struct Function {
    pub name: String,
    pub arguments: Vec<Operand>,
}

impl Function {
    /// After `..`, a function takes all matches together.
    pub(super) fn apply_to_all(&self, matches: &[&str], query: &mut Query) -> Evaluated {
        let all = match self.name.as_str() {
            "length" | "size" => Value::from_items(matches.iter().flat_map(|json| members(json))),
            _ => Value::from_items(matches),
        };
        self.apply(all?.list()?, query)
    }

    pub(super) fn apply(&self, json: &str, query: &mut Query) -> Evaluated {
        let mut arguments = Vec::new();
        for argument in &self.arguments {
            arguments.extend(argument.value(json, query)?);
        }
        let receiver = Value::from_part(json);
        query.work.add(WORK_PER_MATCH * (1 + self.arguments.len()))?;
        query.work.add_processing(arguments.iter().chain([&receiver]))?;
        let given: Vec<Json> = arguments.iter().map(Value::to_json).collect();
        let own = || items(receiver.list().unwrap_or("[]"));
        let spread = given.iter().map(Json::as_str).flat_map(|json| match View::of(json) {
            View::List(_) => members(json),
            _ => Box::new(std::iter::once(json)),
        });
        let item = |index: i64| {
            let index = if index < 0 { index + own().count() as i64 } else { index };
            let item = usize::try_from(index).ok().and_then(|index| own().nth(index));
            item.map_or_else(|| fail("the list has no such item"), |json| Ok(Value::from_part(json)))
        };
        match (self.name.as_str(), receiver.view(), &arguments[..]) {
            ("length" | "size", View::List(_) | View::Map(_), []) => {
                Ok(Value::from_integer(members(json).count()))
            }
            ("length" | "size", _, []) => Ok(Value::NULL),
            ("keys", View::Map(_), []) => Value::from_texts(entries(json).map(|(key, _)| key)),
            ("first", _, []) => item(0),
            ("last", _, []) => item(-1),
            ("index", _, [index]) => item(index.to_integer()?),
            ("append", View::List(_), _) => Value::from_items(own().chain(given.iter().map(Json::as_str))),
            ("concat", ..) => Value::from_text(
                &own().chain(spread).map(|json| View::of(json).into_text()).collect::<String>(),
            ),
            (name @ ("sum" | "avg" | "min" | "max" | "stddev"), ..) => {
                let numbers = own().chain(spread).filter(|json| matches!(View::of(json), View::Number(_)));
                let result = aggregate(name, numbers, query)?.to_string();
                // Jayway's result is a double.
                Ok(Value::from_part(&if result.contains('.') { result } else { result + ".0" }))
            }
            (name, view, _) => {
                fail(format!("a JSON path has no function {} for {}", quote(name), view.describe()))
            }
        }
    }
}

fn aggregate<'a>(name: &str, numbers: impl Iterator<Item = &'a str>, query: &mut Query) -> Evaluated<Number> {
    let (mut count, mut squares, mut result) = (0, Number::from(0), None::<Number>);
    for json in numbers {
        let number = Number::parse(json)?;
        query.work.add(WORK_PER_MATCH + number.digits())?;
        count += 1;
        if name == "stddev" {
            squares = squares.plus(&number.times(&number)?)?;
        }
        result = Some(match (name, result) {
            (_, None) => number,
            ("min", Some(least)) => least.min(number),
            ("max", Some(most)) => most.max(number),
            (_, Some(sum)) => sum.plus(&number)?,
        });
    }
    let Some(result) = result else { return fail(format!("`{name}` in a JSON path found no numbers")) };
    let mean = |sum: &Number| sum.divided_by(&count.into());
    match name {
        "avg" => mean(&result),
        "stddev" => {
            let variance = mean(&squares.minus(&mean(&result.times(&result)?)?)?)?;
            Number::parse(&variance.to_string().parse::<f64>().unwrap_or_default().abs().sqrt().to_string())
        }
        _ => Ok(result),
    }
}
