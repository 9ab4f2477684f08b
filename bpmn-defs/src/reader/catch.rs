//! Start, intermediate catch and boundary events.

use super::Reader;
use super::outline::Placed;
use super::values::no_name;
use crate::model::{Boundary, CodeFilter, Condition, ElementKind, Setting, StartEvent, Timer, Trigger};
use crate::time::TimerKind;
use crate::xml::{Item, Namespace};

const TIMERS: [(&str, TimerKind); 3] =
    [("timeDate", TimerKind::Date), ("timeDuration", TimerKind::Duration), ("timeCycle", TimerKind::Cycle)];

/// Stands in for an invalid trigger. It is legal everywhere, so it causes no further faults.
fn no_trigger() -> Trigger {
    Trigger::Message(no_name())
}

impl<'a> Reader<'a> {
    pub(super) fn start_event(&mut self, xml: &'a Item) -> ElementKind {
        let trigger = self.event_definition(xml).map(|definition| self.trigger(definition));
        ElementKind::Start(StartEvent {
            interrupting: self.interrupts(xml.attribute("isInterrupting"), trigger.as_ref()),
            trigger,
            initiator: xml.vendor("initiator").map(Item::to_text),
            form: self.form(xml),
        })
    }

    pub(super) fn catch_event(&mut self, xml: &'a Item) -> ElementKind {
        match self.required_definition(xml) {
            Some(link) if link.name() == "linkEventDefinition" => ElementKind::LinkCatch,
            Some(definition) => ElementKind::Catch(self.trigger(definition)),
            None => ElementKind::Catch(no_trigger()),
        }
    }

    pub(super) fn boundary_event(&mut self, placed: Placed<'a>) -> ElementKind {
        let xml = placed.xml;
        let trigger = self.required_definition(xml).map_or_else(no_trigger, |found| self.trigger(found));
        let interrupting = self.interrupts(xml.attribute("cancelActivity"), Some(&trigger));
        let host = self.required(xml, "attachedToRef");
        match host.and_then(|host| self.sibling(host, placed.parent)) {
            Some(attached_to) => ElementKind::Boundary(Boundary { attached_to, interrupting, trigger }),
            None => ElementKind::Catch(no_trigger()),
        }
    }

    /// An event's only definition.
    pub(super) fn event_definition(&mut self, event: &'a Item) -> Option<&'a Item> {
        let mut definitions = event.children.iter().filter(|child| {
            child.namespace == Namespace::Bpmn
                && (child.name().ends_with("EventDefinition") || child.name() == "eventDefinitionRef")
        });
        let first = definitions.next()?.mark_read();
        for another in definitions {
            self.unsupported(another, "an event with several definitions", "Use one event for each of them.");
        }
        Some(first)
    }

    pub(super) fn misplaced(&mut self, definition: &Item) {
        if definition.name() == "eventDefinitionRef" {
            let remedy = "Put the definition itself inside the event.";
            self.unsupported(definition, "a reference to a shared event definition", remedy);
        } else {
            definition.mark_done();
            let message = format!("{} is not allowed in this kind of event", definition.label());
            self.refuse(definition, message, "Change the event's kind or its definition.");
        }
    }

    fn required_definition(&mut self, event: &'a Item) -> Option<&'a Item> {
        let definition = self.event_definition(event);
        if definition.is_none() {
            let remedy = "Make it a message, a timer or another kind of event.";
            self.refuse(event, "the event does not say what it waits for", remedy);
        }
        definition
    }

    fn interrupts(&mut self, attribute: Option<&Item>, trigger: Option<&Trigger>) -> bool {
        // Flowable's modeller writes cancelActivity="false" on error events, which interrupt all the same.
        self.flag(attribute, true) || matches!(trigger, Some(Trigger::Error(_) | Trigger::Cancel))
    }

    fn trigger(&mut self, definition: &'a Item) -> Trigger {
        match definition.name() {
            "messageEventDefinition" => Trigger::Message(self.event_name(definition, "message").0),
            "signalEventDefinition" => Trigger::Signal(self.event_name(definition, "signal").0),
            "timerEventDefinition" => self.timer(definition).map_or_else(no_trigger, Trigger::Timer),
            "conditionalEventDefinition" => {
                self.watch(definition).map_or_else(no_trigger, Trigger::Condition)
            }
            "errorEventDefinition" => Trigger::Error(self.code_filter(definition, "error")),
            "escalationEventDefinition" => Trigger::Escalation(self.code_filter(definition, "escalation")),
            "cancelEventDefinition" => Trigger::Cancel,
            "compensateEventDefinition" => {
                // Its attributes are for throwing.
                definition.mark_done();
                Trigger::Compensation
            }
            _ => {
                self.misplaced(definition);
                no_trigger()
            }
        }
    }

    fn timer(&mut self, definition: &'a Item) -> Option<Timer> {
        let given: Vec<_> =
            TIMERS.iter().filter_map(|&(name, kind)| Some((definition.text_child(name)?, kind))).collect();
        let [(text, kind)] = given[..] else {
            let message =
                if given.is_empty() { "the timer has no time" } else { "the timer has several times" };
            self.refuse(definition, message, "Give it one timeDate, timeDuration or timeCycle.");
            return None;
        };
        let end_date = text.vendor("endDate").and_then(|date| self.time(date, TimerKind::Date));
        let value = self.time(text, kind)?;
        let weekdays = if kind == TimerKind::Cycle { self.weekdays(text, &value) } else { None };
        let timer = Timer { kind, value, end_date, weekdays };
        if timer.value.as_literal().is_some_and(|it| timer.schedule(it).is_ok_and(|it| it.has_only_an_end()))
        {
            self.warn(
                text,
                "the cycle runs from when it is set until its end, while Camunda counts back from the end",
                "Give it a start in place of its end, as in R3/2030-01-31T09:00:00Z/P1D, to fix its times.",
            );
        }
        Some(timer)
    }

    fn watch(&mut self, definition: &'a Item) -> Option<Condition> {
        let variable = definition.vendor("variableName").map(Item::to_text);
        let events = definition.vendor("variableEvents");
        let kinds = ["create", "update", "delete"];
        let listed: Vec<_> = events.map_or(kinds.to_vec(), |list| {
            list.text.split(',').map(str::trim).filter(|kind| !kind.is_empty()).collect()
        });
        if let Some(events) = events.filter(|_| !listed.iter().all(|event| kinds.contains(event))) {
            self.unexpected(events, "create, update or delete, separated by commas");
        }
        let [on_create, on_update, on_delete] = kinds.map(|kind| listed.contains(&kind));
        let faults = self.faults.len();
        let test = definition.child("condition").and_then(|condition| self.condition(condition));
        if test.is_none() && self.faults.len() == faults {
            self.refuse(definition, "the event has no condition", "Give it one, such as ${amount > 100}.");
        }
        Some(Condition { test: test?, variable, on_create, on_update, on_delete })
    }

    fn code_filter(&mut self, definition: &'a Item, kind: &str) -> CodeFilter {
        let code = match &self.coded(definition, kind).key {
            Some(Setting::Fixed(code)) => Some(code.clone()),
            Some(Setting::Computed(_)) => {
                let what = format!("a catch event whose {kind} code is an expression");
                self.unsupported(definition, &what, "Catch a fixed code, or every code.");
                None
            }
            None => None,
        };
        let code_variable =
            definition.vendor(&format!("{kind}CodeVariable")).or(definition.vendor("errorVariableName"));
        if code_variable.is_none() {
            // Flowable's modeller writes these even with no variable for them to describe.
            definition.vendor("errorVariableTransient");
            definition.vendor("errorVariableLocalScope");
        }
        CodeFilter {
            code,
            code_variable: code_variable.map(Item::to_text),
            message_variable: definition.vendor("errorMessageVariable").map(Item::to_text),
        }
    }
}
