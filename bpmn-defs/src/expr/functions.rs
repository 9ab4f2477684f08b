//! Functions: Camunda's and Spin's, Flowable's `variables:` ones, and a few of Java's static methods.

use serde_json::value::RawValue;

use super::error::{Evaluated, fail};
use super::limits::Work;
use super::methods::list::contains_each;
use super::operators::Operator;
use super::session::Session;
use super::syntax::{Expr, Step};
use super::view::View;
use super::{ParseError, Property, Scope, Value};
use crate::ValueType;
use crate::fault::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Now,
    DateTime,
    CurrentUser,
    Json,
    /// Asks about the variable that the first argument names.
    Variable(Question),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Get,
    Exists,
    IsEmpty,
    IsNotEmpty,
    ContainsAll,
    ContainsAny,
    Compare(Operator),
}

impl Function {
    pub(super) fn is_namespace(word: &str, separator: &str) -> bool {
        matches!(
            (word, separator),
            ("variables" | "vars" | "var", ":")
                | ("Math" | "Integer" | "Long" | "Double" | "Boolean" | "String", ".")
        )
    }

    pub(super) fn reads_variable(self) -> bool {
        matches!(self, Self::Variable(_))
    }

    /// The syntax tree of `name(arguments)`.
    pub(super) fn call(name: &str, mut arguments: Vec<Expr>, offset: usize) -> Result<Expr, ParseError> {
        let count = arguments.len();
        if let Some(method) = static_method(name, count) {
            let receiver = arguments.remove(0);
            return Ok(Expr::Path(receiver.into(), vec![Step::Call(method.into(), arguments)]));
        }
        let function = match (name, count) {
            ("now", 0) => Self::Now,
            ("dateTime", 0 | 1) => Self::DateTime,
            ("currentUser", 0) => Self::CurrentUser,
            ("S" | "JSON", 1) => Self::Json,
            _ if let Some(question) =
                name.split_once(':').and_then(|(_, local)| Question::named(local, count)) =>
            {
                // Flowable takes a bare name as the name itself.
                if let Some(Ok(name)) = arguments[0].as_name().map(Value::from_text) {
                    arguments[0] = Expr::Constant(name);
                }
                Self::Variable(question)
            }
            _ => {
                let remedy = match name {
                    "XML" => "Spin reads only JSON here: handle XML in a job handler.",
                    "currentUserGroups" => "Pass the groups in a variable.",
                    _ => "Check its name, or call it as `bean.method(...)`, which runs as a job.",
                };
                let message = format!("there is no function {} with {count} argument(s)", quote(name));
                return Err(ParseError::new(offset, message, remedy));
            }
        };
        Ok(Expr::Function(function, arguments))
    }

    pub(super) fn apply(self, session: &mut Session, arguments: &[Value], work: &mut Work) -> Evaluated {
        match (self, arguments) {
            (Self::CurrentUser, _) => session.property(Property::AuthenticatedUser),
            (Self::Now, _) => session.now().map(Value::from_java_date),
            (_, []) => session.now().map(Value::from),
            (Self::DateTime, [date, ..]) => date.date().map(Value::from),
            (Self::Json, [value, ..]) if value.is_null() => Ok(Value::NULL),
            (Self::Json, [value, ..]) => {
                let node = read_json(value)?.with_type(ValueType::Spin);
                Ok(Value::from_part(&node.printed()).with_type(ValueType::Spin))
            }
            (Self::Variable(question), [name, others @ ..]) => {
                let variable = Value::from(session.variable(Scope::Visible, &name.text())?);
                work.add(variable.bytes())?;
                question.answer(variable, others, work)
            }
        }
    }
}

/// The method of the first argument that does what a static method does.
fn static_method(name: &str, arguments: usize) -> Option<&str> {
    Some(match (name, arguments) {
        ("Math.abs" | "Math.round" | "Math.floor" | "Math.ceil", 1) | ("Math.min" | "Math.max", 2) => {
            &name[5..]
        }
        ("Integer.parseInt" | "Integer.valueOf", 1) => "intValue",
        ("Long.parseLong" | "Long.valueOf", 1) => "longValue",
        ("Double.parseDouble" | "Double.valueOf", 1) => "doubleValue",
        ("Boolean.parseBoolean" | "Boolean.valueOf", 1) => "booleanValue",
        ("String.valueOf" | "Integer.toString" | "Long.toString", 1) => "toString",
        _ => return None,
    })
}

/// Spin's `S`. A variable that already is a list or a map needs no reading.
fn read_json(value: &Value) -> Evaluated {
    let View::Text(text) = value.view() else { return Ok(value.clone()) };
    match serde_json::from_str::<&RawValue>(&text) {
        Ok(json) => Ok(Value::from_part(json.get())),
        Err(error) => fail(format!("{} is not JSON: {error}", quote(&text))),
    }
}

impl Question {
    fn named(name: &str, arguments: usize) -> Option<Self> {
        Some(match (name, arguments) {
            ("get", 1) | ("getOrDefault", 2) => Self::Get,
            ("exists" | "exist", 1) => Self::Exists,
            ("isEmpty" | "empty", 1) => Self::IsEmpty,
            ("isNotEmpty" | "notEmpty", 1) => Self::IsNotEmpty,
            ("contains" | "containsAll", 2..) => Self::ContainsAll,
            ("containsAny", 2..) => Self::ContainsAny,
            ("equals" | "eq", 2) => Self::Compare(Operator::Equal),
            ("notEquals" | "ne", 2) => Self::Compare(Operator::NotEqual),
            ("lowerThan" | "lessThan" | "lt", 2) => Self::Compare(Operator::Less),
            ("lowerThanOrEquals" | "lessThanOrEquals" | "lte", 2) => Self::Compare(Operator::AtMost),
            ("greaterThan" | "gt", 2) => Self::Compare(Operator::Greater),
            ("greaterThanOrEquals" | "gte", 2) => Self::Compare(Operator::AtLeast),
            _ => return None,
        })
    }

    fn answer(self, variable: Value, others: &[Value], work: &mut Work) -> Evaluated {
        let other = others.first().cloned().unwrap_or(Value::NULL);
        let truth = match self {
            Self::Get => return Ok(if variable.is_null() { other } else { variable }),
            Self::IsEmpty => variable.is_empty(),
            Self::IsNotEmpty => !variable.is_empty(),
            _ if variable.is_null() => false,
            Self::Exists => true,
            Self::Compare(operator) => return operator.apply(&variable, &other, work),
            Self::ContainsAll | Self::ContainsAny => {
                work.add_processing(others.iter().chain([&variable]))?;
                work.add(variable.bytes().saturating_mul(others.len()))?;
                let found = match variable.view() {
                    View::Text(text) => others.iter().map(|other| text.contains(&*other.text())).collect(),
                    _ => contains_each(variable.list()?, others.iter().map(Value::view))?,
                };
                if self == Self::ContainsAll { !found.contains(&false) } else { found.contains(&true) }
            }
        };
        Ok(truth.into())
    }
}
