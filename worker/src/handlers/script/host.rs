//! What a script reads and changes, as `prelude.js` sees it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use bpmn_defs::expr::{Change, Environment, Expression, NotLoaded, Property, Replay, Scope};
use jiff::Timestamp;
use rquickjs::{Ctx, Exception, Function, Object, Result};
use weir_engine::{Json, Variables};

use super::Request;
use super::methods::{self, pack, unpack};

/// These lie outside the script's heap, so its memory limit does not cover them.
const MAX_CHANGES: usize = 10_000;
const MAX_OUTPUT_BYTES: usize = 32 << 20;
const MAX_PRINTED_LINES: usize = 100;
const MAX_PRINTED_CHARACTERS: usize = 1_000;

pub(super) struct Host {
    request: Rc<Request>,
    pub changes: Vec<Change>,
    pub printed: Vec<String>,
    pub lacks_variables: bool,
    output_bytes: usize,
    /// The arguments of the call that is being evaluated.
    values: Json,
}

impl Host {
    pub(super) fn new(request: Rc<Request>) -> Self {
        Self {
            request,
            changes: Vec::new(),
            printed: Vec::new(),
            lacks_variables: false,
            output_bytes: 0,
            values: Json::null(),
        }
    }

    /// The names of all variables, and of the local ones.
    pub(super) fn names(&self) -> (Vec<String>, Vec<String>) {
        let Request { variables, withheld, locals, .. } = &*self.request;
        let names = BTreeSet::from_iter(variables.keys().chain(withheld));
        (names.into_iter().cloned().collect(), locals.iter().cloned().collect())
    }

    /// Takes a value that leaves the script.
    pub(super) fn accept(&mut self, context: &Ctx, packed: &[String]) -> Result<Json> {
        self.count(context, packed.iter().map(String::len).sum())?;
        unpack(context, packed)
    }

    fn count(&mut self, context: &Ctx, bytes: usize) -> Result<()> {
        self.output_bytes += bytes;
        if self.changes.len() >= MAX_CHANGES || self.output_bytes > MAX_OUTPUT_BYTES {
            let limits = format!("{MAX_CHANGES} changes, and {} MiB of values", MAX_OUTPUT_BYTES >> 20);
            return Err(Exception::throw_range(context, &format!("a script may give back at most {limits}")));
        }
        Ok(())
    }

    fn evaluate(&mut self, context: &Ctx, code: &str, values: &[String]) -> Result<Vec<String>> {
        self.values = self.accept(context, values)?;
        let expression = Expression::parse(&format!("${{{code}}}")).map_err(|error| throw(context, error))?;
        let value =
            expression.evaluate(self, &mut Replay::default()).map_err(|error| throw(context, error))?;
        Ok(pack(&value.to_json()))
    }

    pub(super) fn bind<'js>(shared: &Rc<RefCell<Self>>, context: &Ctx<'js>) -> Result<Object<'js>> {
        let object = Object::new(context.clone())?;
        {
            let host = shared.borrow();
            object.set("hasTask", host.property(Property::TaskId).is_some())?;
            methods::bind(&object, &host.request.source)?;
        }
        let host = shared.clone();
        let variable = move |context: Ctx, name: String| {
            let mut host = host.borrow_mut();
            if host.request.withheld.contains(&name) {
                host.lacks_variables = true;
                return Err(throw(&context, "the variable is not loaded"));
            }
            Ok(host.request.variables.get(&name).map(pack))
        };
        object.set("variable", Function::new(context.clone(), variable)?)?;

        let host = shared.clone();
        let set = move |context: Ctx, name: String, local: bool, packed: Vec<String>| {
            let mut host = host.borrow_mut();
            host.count(&context, name.len())?;
            host.accept(&context, &packed)
                .map(|value| host.apply(Change::SetVariable { scope: scope(local), name, value }))
        };
        object.set("set", Function::new(context.clone(), set)?)?;

        let host = shared.clone();
        let remove = move |context: Ctx, name: String, local: bool| {
            let mut host = host.borrow_mut();
            host.count(&context, name.len())
                .map(|()| host.apply(Change::RemoveVariable { scope: scope(local), name }))
        };
        object.set("remove", Function::new(context.clone(), remove)?)?;

        let host = shared.clone();
        let evaluate = move |context: Ctx, code: String, values: Vec<String>| {
            host.borrow_mut().evaluate(&context, &code, &values)
        };
        object.set("evaluate", Function::new(context.clone(), evaluate)?)?;

        let host = shared.clone();
        let print = move |text: String| {
            let printed = &mut host.borrow_mut().printed;
            if printed.len() < MAX_PRINTED_LINES {
                printed.push(text.chars().take(MAX_PRINTED_CHARACTERS).collect());
            }
        };
        object.set("print", Function::new(context.clone(), print)?)?;
        Ok(object)
    }
}

fn scope(local: bool) -> Scope {
    if local { Scope::Local } else { Scope::Visible }
}

pub(super) fn throw(context: &Ctx, error: impl ToString) -> rquickjs::Error {
    Exception::throw_type(context, &error.to_string())
}

/// The script's own variables stay in the prelude until it ends, so expressions see none of them.
impl Environment for Host {
    fn variable(&self, _: Scope, name: &str) -> std::result::Result<Option<Json>, NotLoaded> {
        Ok((name == "values").then(|| self.values.clone()))
    }

    fn variables(&self, _: Scope) -> std::result::Result<Variables, NotLoaded> {
        Err(NotLoaded)
    }

    fn property(&self, property: Property) -> Option<Json> {
        let changed = self.changes.iter().rev().find_map(|change| change.new_value_of(property));
        changed.or_else(|| self.request.properties.get(&property).cloned())
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn apply(&mut self, change: Change) {
        self.changes.push(change);
    }
}
