//! Ids, and references to messages, signals, errors and escalations.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Reader;
use super::values::no_name;
use crate::expr::Expression;
use crate::fault::quote;
use crate::model::Name;
use crate::xml::Item;

/// A top-level message, signal, error or escalation.
#[derive(Default)]
pub struct Shared {
    /// The name of a message or a signal, or the code of an error or an escalation.
    pub key: Option<Name>,
    pub error_message: Option<Expression>,
    pub within_instance: bool,
}

/// Looks up a reference, which may be a qualified name such as `tns:order`.
pub fn look_up<T: Copy>(by_id: &HashMap<&str, T>, reference: &Item) -> Option<T> {
    let id = reference.text.as_str();
    by_id.get(id).or_else(|| by_id.get(id.split_once(':')?.1)).copied()
}

impl<'a> Reader<'a> {
    pub(super) fn claim_id(&mut self, id: &'a Item) {
        if !self.ids.insert(&id.text) {
            let message = format!("the id {} is used more than once", quote(&id.text));
            self.refuse(id, message, "Give each element an id of its own.");
        }
    }

    pub(super) fn id(&mut self, xml: &'a Item) -> Arc<str> {
        self.required(xml, "id").map_or_else(|| "".into(), |id| self.short(id, &id.text))
    }

    /// The name of the message or the signal that an event definition or a task refers to.
    pub(super) fn event_name(&mut self, xml: &'a Item, kind: &str) -> (Name, Rc<Shared>) {
        let reference = xml.attribute(&format!("{kind}Ref"));
        if let Some(expression) = xml.vendor(&format!("{kind}Expression")).filter(|_| reference.is_none()) {
            return (self.name(expression), Rc::default());
        }
        let Some(reference) = reference else {
            let remedy = format!("Add a <{kind}> with a name, and set {kind}Ref to its id.");
            self.refuse(xml, format!("the event names no {kind}"), remedy);
            return (no_name(), Rc::default());
        };
        let shared = self.shared(reference, kind).unwrap_or_else(|| {
            self.dangling(reference, kind);
            Rc::default()
        });
        (shared.key.clone().unwrap_or_else(no_name), shared)
    }

    /// The error or the escalation that an event definition refers to, if any.
    pub(super) fn coded(&mut self, definition: &'a Item, kind: &str) -> Rc<Shared> {
        let Some(reference) = definition.attribute(&format!("{kind}Ref")) else { return Rc::default() };
        self.shared(reference, kind).unwrap_or_else(|| {
            // The Activiti family lets the reference stand for the code.
            let message =
                format!("no <{kind}> has the id {}, so that is taken as the code", quote(&reference.text));
            self.warn(reference, message, format!("Declare the <{kind}> with its {kind}Code."));
            Rc::new(Shared { key: Some(self.name(reference)), ..Shared::default() })
        })
    }

    pub(super) fn dangling(&mut self, reference: &Item, expected: &str) {
        let message =
            format!("{} is {}, but no {expected} has that id", reference.label(), quote(&reference.text));
        self.refuse(reference, message, format!("Correct the id, or add the missing {expected}."));
    }

    fn shared(&mut self, reference: &Item, kind: &str) -> Option<Rc<Shared>> {
        let xml = look_up(&self.definitions, reference).filter(|xml| xml.name() == kind)?;
        if !self.shared.contains_key(&xml.offset) {
            let shared = self.read_shared(xml, kind);
            self.shared.insert(xml.offset, Rc::new(shared));
        }
        self.shared.get(&xml.offset).cloned()
    }

    fn read_shared(&mut self, xml: &'a Item, kind: &str) -> Shared {
        let key = match kind {
            "message" | "signal" => self.required(xml, "name"),
            _ => xml.attribute(&format!("{kind}Code")),
        };
        let shared = Shared {
            key: key.map(|key| self.name(key)),
            error_message: self.optional_expression(xml.vendor("errorMessage")),
            within_instance: self
                .choice(xml.vendor("scope"), &[("global", false), ("processInstance", true)])
                .unwrap_or(false),
        };
        self.check_unread(xml);
        shared
    }
}
