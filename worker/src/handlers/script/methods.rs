//! The host's side of `values.js`: the methods and the types of values, as `bpmn_defs` defines them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use bpmn_defs::ValueType;
use bpmn_defs::expr::scripting::{self, Operands, Operation};
use bpmn_defs::expr::{EvalError, Value};
use jiff::Timestamp;
use rquickjs::{Ctx, FromJs, Function, IntoJs, Object, Result};
use weir_engine::Json;

use super::host::throw;

/// A list, a map, text, a number and a boolean, in the order in which `values.js` takes their methods.
const SAMPLES: [&str; 5] = ["[]", "{}", "\"\"", "0", "true"];
const MAX_REMEMBERED_METHODS: usize = 10_000;
const MAX_METHOD_BYTES: usize = 200;
/// Above what `/engine-rest` lets an Object's type take.
const MAX_TYPE_BYTES: usize = 32 << 10;

thread_local! {
    /// For each name, which of [`SAMPLES`] have it. Finding that out would slow the start of every script.
    static OWNERS: RefCell<HashMap<String, [bool; SAMPLES.len()]>> = RefCell::default();
}

/// A value as it crosses to a script.
pub(super) fn pack(json: &Json) -> Vec<String> {
    vec![json.value_type().to_string(), json.as_str().into()]
}

/// A script can replace the built-in functions that pack its values, so nothing here is trusted.
pub(super) fn unpack(context: &Ctx, packed: &[String]) -> Result<Json> {
    match packed {
        [name, json]
            if name.len() <= MAX_TYPE_BYTES
                && let Some(value_type) = ValueType::parse(name) =>
        {
            Ok(serde_json::from_str::<Json>(json)
                .map_err(|error| throw(context, error))?
                .with_type(value_type))
        }
        _ => Err(throw(context, "the value has no valid type")),
    }
}

pub(super) fn bind(host: &Object, source: &str) -> Result<()> {
    let context = host.ctx();
    use ValueType::{Date, Double, Jackson, JacksonList, Long, Spin, SpinList};
    for value_type in [Long, Double, Date, Jackson, JacksonList, Spin, SpinList] {
        host.set(format!("{value_type:?}"), value_type.to_string())?;
    }

    host.set("viewIsReadOnly", scripting::VIEW_IS_READ_ONLY)?;
    let called = called_names(source);
    host.set("calledMethods", by_owner(&called))?;
    let is_called =
        move |name: rquickjs::Value| name.get::<String>().is_ok_and(|name| called.contains(&name));
    host.set("isCalled", Function::new(context.clone(), is_called)?)?;

    host.set("isNode", Function::new(context.clone(), |name: String| type_named(&name).is_node())?)?;
    host.set("isDate", Function::new(context.clone(), |name: String| type_named(&name).is_date())?)?;
    let object_type = |class: String| ValueType::object(&class).to_string();
    host.set("objectType", Function::new(context.clone(), object_type)?)?;
    let member_types =
        |of: String| Vec::from(["[", "{"].map(|start| type_named(&of).of_member(start).to_string()));
    host.set("memberTypes", Function::new(context.clone(), member_types)?)?;

    let is_decimal = |it: &[u8]| it[0].is_ascii_digit() && it[1] == b'.' && it[2].is_ascii_digit();
    host.set("hasDecimalLiteral", source.as_bytes().windows(3).any(is_decimal))?;
    host.set("isDouble", Function::new(context.clone(), |number: rquickjs::Value| number.is_float())?)?;

    host.set("call", Function::new(context.clone(), call)?)?;
    host.set("keysToFound", Function::new(context.clone(), keys_to_found)?)?;
    host.set("operation", Function::new(context.clone(), operation)?)
}

fn type_named(name: &str) -> ValueType {
    ValueType::parse(name).unwrap_or_default()
}

/// Each `name` in `.name(`, unless the script also has `prototype.name` and so defines it itself.
fn called_names(source: &str) -> BTreeSet<String> {
    let (mut called, mut defined, mut before) = (BTreeSet::new(), BTreeSet::new(), "");
    for piece in source.split('.') {
        let rest = piece.trim_start();
        let (name, after) =
            rest.split_at(rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()));
        if before == "prototype" {
            defined.insert(name);
        } else if after.trim_start().starts_with('(') && name.len() <= MAX_METHOD_BYTES {
            called.insert(name);
        }
        before = piece;
    }
    called.difference(&defined).map(|name| (*name).to_owned()).collect()
}

fn by_owner(names: &BTreeSet<String>) -> Vec<Vec<&str>> {
    let mut methods = vec![Vec::new(); SAMPLES.len()];
    OWNERS.with_borrow_mut(|known| {
        if known.len() > MAX_REMEMBERED_METHODS {
            known.clear();
        }
        for name in names {
            let owners = known.entry(name.clone());
            let owners = owners.or_insert_with(|| SAMPLES.map(|sample| scripting::has_method(sample, name)));
            methods.iter_mut().zip(owners).filter(|(_, has)| **has).for_each(|(list, _)| list.push(&**name));
        }
    });
    methods
}

/// `packed` holds the receiver, and then the arguments.
fn operands(context: &Ctx, packed: &[String]) -> Result<(Value, Vec<Value>)> {
    let mut values = packed.chunks(2).map(|packed| Ok(Value::from_json(&unpack(context, packed)?)));
    let receiver = values.next().unwrap_or_else(|| Err(throw(context, "the call has no receiver")))?;
    Ok((receiver, values.collect::<Result<_>>()?))
}

fn call(context: Ctx, method: String, packed: Vec<String>) -> Result<Vec<String>> {
    let (receiver, arguments) = operands(&context, &packed)?;
    let result = scripting::call(&receiver, &method, &arguments, Timestamp::now());
    Ok(pack(&result.map_err(|error| throw(&context, error))?.to_json()))
}

fn keys_to_found(context: Ctx, method: String, packed: Vec<String>) -> Result<Vec<Vec<String>>> {
    let (receiver, arguments) = operands(&context, &packed)?;
    scripting::keys_to_found(&receiver, &method, &arguments).map_err(|error| throw(&context, error))
}

/// The [`Operation`] as JSON, if the method is one.
fn operation(
    method: String,
    is_list: bool,
    value_type: String,
    argument_count: usize,
    ask: Function,
) -> Result<Option<String>> {
    let call =
        Call { is_list, value_type: type_named(&value_type), argument_count, ask, thrown: Cell::default() };
    let operation = Operation::of(&method, &call);
    if let Some(error) = call.thrown.take() {
        return Err(error);
    }
    let operation = operation.map_err(|error| throw(call.ask.ctx(), error))?;
    operation.map(|it| serde_json::to_string(&it).map_err(|error| throw(call.ask.ctx(), error))).transpose()
}

/// A call on a list or a map that stays in the script. Only what the method asks about crosses to the host,
/// so a loop over a long list takes linear time.
struct Call<'js> {
    is_list: bool,
    value_type: ValueType,
    argument_count: usize,
    ask: Function<'js>,
    /// What the script threw while it answered.
    thrown: Cell<Option<rquickjs::Error>>,
}

#[derive(Clone, Copy)]
enum Question {
    Size,
    Has,
    Find,
    Argument,
}

type Answered<T> = std::result::Result<T, EvalError>;

impl<'js> Call<'js> {
    fn ask<T: FromJs<'js>>(&self, question: Question, detail: impl IntoJs<'js>) -> Answered<T> {
        self.keep_error(self.ask.call((question as u8, detail)))
    }

    fn keep_error<T>(&self, result: Result<T>) -> Answered<T> {
        result.map_err(|error| {
            self.thrown.set(Some(error));
            EvalError::Failed("the script threw".into())
        })
    }
}

impl Operands for Call<'_> {
    fn is_list(&self) -> bool {
        self.is_list
    }

    fn value_type(&self) -> ValueType {
        self.value_type.clone()
    }

    fn size(&self) -> Answered<usize> {
        self.ask(Question::Size, ())
    }

    fn has(&self, name: &str) -> Answered<bool> {
        self.ask(Question::Has, name)
    }

    fn find(&self, last: bool) -> Answered<Option<usize>> {
        self.ask::<i32>(Question::Find, last).map(|index| index.try_into().ok())
    }

    fn argument_count(&self) -> usize {
        self.argument_count
    }

    fn argument(&self, place: usize) -> Answered<Value> {
        let packed: Vec<String> = self.ask(Question::Argument, place)?;
        self.keep_error(unpack(self.ask.ctx(), &packed)).map(|json| Value::from_json(&json))
    }
}
