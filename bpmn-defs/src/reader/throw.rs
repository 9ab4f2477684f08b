//! End events and intermediate throw events.

use super::Reader;
use super::definitions::look_up;
use super::outline::{Placed, link_name};
use crate::fault::quote;
use crate::model::{SignalThrow, Throw};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn throw(&mut self, placed: Placed<'a>) -> Throw {
        let Some(definition) = self.event_definition(placed.xml) else { return Throw::None };
        let is_end = placed.xml.name() == "endEvent";
        let thrown = match definition.name() {
            "messageEventDefinition" => self.throw_message(definition, placed.xml),
            "signalEventDefinition" => Some(self.throw_signal(definition)),
            "escalationEventDefinition" => {
                Some(Throw::Escalation { code: self.coded(definition, "escalation").key.clone() })
            }
            "compensateEventDefinition" => Some(self.throw_compensation(definition, placed)),
            "linkEventDefinition" if !is_end => self.throw_link(definition, placed),
            "errorEventDefinition" if is_end => self.throw_error(definition),
            "cancelEventDefinition" if is_end => Some(Throw::Cancel),
            "terminateEventDefinition" if is_end => {
                Some(Throw::Terminate { whole_instance: self.flag(definition.vendor("terminateAll"), false) })
            }
            _ => {
                self.misplaced(definition);
                None
            }
        };
        thrown.unwrap_or(Throw::None)
    }

    fn throw_message(&mut self, definition: &'a Item, event: &'a Item) -> Option<Throw> {
        // Sending is the implementation's business, so the message itself plays no part.
        definition.attribute("messageRef");
        let service = self.service(definition, event);
        if service.is_none() {
            self.warn(
                definition,
                "the message event has no implementation, so it sends nothing",
                "Give it an external topic, a class or an expression that sends the message.",
            );
        }
        service.map(Throw::Message)
    }

    fn throw_signal(&mut self, definition: &'a Item) -> Throw {
        let (name, signal) = self.event_name(definition, "signal");
        for key in definition.extensions("in").filter_map(|input| input.attribute("businessKey")) {
            let remedy =
                "Send it as a variable, and set the business key in a start listener of the receiver.";
            self.unsupported(key, "a business key on a signal", remedy);
        }
        let payload = definition.extensions("in").filter_map(|input| self.transfer(input)).collect();
        Throw::Signal(SignalThrow { name, within_instance: signal.within_instance, payload })
    }

    fn throw_error(&mut self, definition: &'a Item) -> Option<Throw> {
        let error = self.coded(definition, "error");
        if error.key.is_none() {
            let remedy = "Set errorRef to an <error> that has an errorCode.";
            self.refuse(definition, "the error that this event throws has no code", remedy);
        }
        Some(Throw::Error { code: error.key.clone()?, message: error.error_message.clone() })
    }

    fn throw_link(&mut self, definition: &'a Item, placed: Placed<'a>) -> Option<Throw> {
        let name = link_name(definition);
        let target = self.outline.links.get(&(placed.parent, name)).copied();
        if target.is_none() {
            let message = format!("no event in this scope catches the link {}", quote(name));
            self.refuse(definition, message, "Add a link catch event with the same link name.");
        }
        target.map(Throw::Link)
    }

    fn throw_compensation(&mut self, definition: &'a Item, placed: Placed<'a>) -> Throw {
        if !self.flag(definition.attribute("waitForCompletion"), true) {
            self.warn(
                definition,
                "compensation is always waited for, as in Camunda 7",
                "Remove waitForCompletion=\"false\", or throw the event on a parallel branch.",
            );
        }
        let activity = definition.attribute("activityRef").and_then(|reference| {
            // An event subprocess may compensate the activities around it.
            let container = placed.parent.map(|parent| self.outline.element(parent));
            let around = container.filter(|outer| self.flag(outer.xml.attribute("triggeredByEvent"), false));
            let target = look_up(&self.outline.element_by_id, reference)
                .map(|target| self.outline.element(target).parent);
            let scope = around.map(|outer| outer.parent).filter(|&scope| Some(scope) == target);
            self.sibling(reference, scope.unwrap_or(placed.parent))
        });
        Throw::Compensation { activity }
    }
}
