//! BPMN's rules on what may stand where, checked on the finished graph.

use std::collections::HashSet;
use std::mem::discriminant;

use super::Reader;
use super::wiring::compensation_handlers;
use crate::fault::quote;
use crate::model::{
    Boundary, Element, ElementIndex, ElementKind, Gateway, Process, Scope, Setting, SubprocessKind, Throw,
    Trigger,
};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn check_structure(&mut self, process: &Process, xml: &Item) {
        self.check_scope(process, &process.scope, None, xml);
        let is_handler = compensation_handlers(process);
        // A flow that is at fault is missing from the graph, and would cause false alarms.
        let all_connected = process.flows.len() == self.outline.flows.len();
        for index in process.indices() {
            let (element, xml) = (&process[index], self.outline.element(index).xml);
            self.check_connections(element, xml);
            match &element.kind {
                ElementKind::Activity(activity) => {
                    self.check_distinct(process, activity.boundary_events.iter().copied());
                    if let Some(scope) = element.scope() {
                        self.check_scope(process, scope, element.subprocess_kind(), xml);
                    }
                }
                ElementKind::Gateway(gateway) if all_connected => self.check_gateway(process, element, *gateway, xml),
                ElementKind::Boundary(boundary) => self.check_boundary(process, boundary, xml),
                ElementKind::Catch(trigger) if !awaits_outside(trigger) => self.refuse(
                    xml,
                    "an intermediate event can't catch an error, an escalation, a cancellation or a compensation",
                    "Use a boundary event or an event subprocess.",
                ),
                ElementKind::End(thrown) | ElementKind::Throw(thrown) => self.check_throw(process, element, thrown, xml),
                _ => {}
            }
            if !is_handler[index.0 as usize] && is_unreachable(process, index) {
                self.warn(xml, "nothing leads to this element, so it never runs", "Connect it or remove it.");
            }
        }
    }

    fn check_scope(&mut self, process: &Process, scope: &Scope, kind: Option<SubprocessKind>, xml: &Item) {
        let is_embedded = matches!(kind, Some(SubprocessKind::Embedded | SubprocessKind::Transaction));
        if scope.start_events.is_empty() && !is_embedded {
            self.refuse(xml, format!("the {} has no start event", xml.label()), "Add one.");
        }
        let mut has_entry = false;
        for &start in &scope.start_events {
            let (trigger, at) = (process[start].trigger(), self.outline.element(start).xml);
            if (trigger.is_none() || kind.is_some()) && std::mem::replace(&mut has_entry, true) {
                let remedy = "Keep one start event, and branch after it with a gateway.";
                self.refuse(at, "another start event already begins this scope", remedy);
            }
            let fault = match (kind, trigger) {
                (None, Some(trigger)) if !awaits_outside(trigger) => {
                    Some(("a process can't start with this kind of event", "Put it in an event subprocess."))
                }
                (_, Some(_)) if is_embedded => Some((
                    "a subprocess's start event can't have a trigger",
                    "Use a plain start event, or make this an event subprocess (triggeredByEvent=\"true\").",
                )),
                (Some(SubprocessKind::Event), None | Some(Trigger::Cancel)) => Some((
                    "an event subprocess can't start with this kind of event",
                    "Start it with a message, signal, timer, condition, error, escalation or compensation.",
                )),
                (_, Some(Trigger::Compensation))
                    if process[start].parent.is_some_and(|handler| process[handler].parent.is_none()) =>
                {
                    Some((
                        "a whole process can't be compensated, so this event would never fire",
                        "Move the event subprocess into the embedded subprocess that it undoes.",
                    ))
                }
                _ => None,
            };
            if let Some((message, remedy)) = fault {
                self.refuse(at, message, remedy);
            }
        }
        self.check_distinct(process, scope.start_events.iter().copied());
        let inner_starts = scope.event_subprocesses.iter().filter_map(|&inner| process[inner].scope());
        self.check_distinct(process, inner_starts.filter_map(|inner| inner.start_events.first().copied()));
    }

    /// One message, error or escalation goes to one event, so events that wait together must differ.
    fn check_distinct(&mut self, process: &Process, events: impl Iterator<Item = ElementIndex>) {
        let (mut names, mut codes) = (HashSet::new(), HashSet::new());
        for event in events {
            if let Some(trigger @ (Trigger::Error(filter) | Trigger::Escalation(filter))) =
                process[event].trigger()
                && !codes.insert((discriminant(trigger), &filter.code))
            {
                let message = "another event here catches the same code, and only one of them fires";
                self.warn(self.outline.element(event).xml, message, "Keep one, and branch after it.");
            }
            if let Some(Trigger::Message(Setting::Fixed(name))) = process[event].trigger()
                && !name.is_empty()
                && !names.insert(name)
            {
                let message = format!("another event waits for the message {} at the same time", quote(name));
                self.refuse(self.outline.element(event).xml, message, "Use another message, or a signal.");
            }
        }
    }

    fn check_connections(&mut self, element: &Element, xml: &Item) {
        let (may_enter, may_leave, what) = match &element.kind {
            ElementKind::Start(_) => (false, true, "a start event"),
            ElementKind::Boundary(Boundary { trigger: Trigger::Compensation, .. }) => {
                (false, false, "a compensation boundary event")
            }
            ElementKind::Boundary(_) => (false, true, "a boundary event"),
            ElementKind::End(_) => (true, false, "an end event"),
            ElementKind::Throw(Throw::Link(_)) => (true, false, "a link throw event"),
            _ if element.is_event_subprocess() => (false, false, "an event subprocess"),
            _ => return,
        };
        for (allowed, flows, verb) in
            [(may_enter, &element.incoming, "enter"), (may_leave, &element.outgoing, "leave")]
        {
            if !allowed && !flows.is_empty() {
                self.refuse(
                    xml,
                    format!("no sequence flow may {verb} {what}"),
                    "Remove or reconnect the flow.",
                );
            }
        }
        if element.is_event_subprocess() && element.repeat().is_some() {
            self.unsupported(xml, "a loop on an event subprocess", "Put a looping subprocess inside it.");
        }
    }

    fn check_gateway(&mut self, process: &Process, element: &Element, gateway: Gateway, xml: &Item) {
        let mut flows = element
            .outgoing
            .iter()
            .filter(|&&flow| Some(flow) != element.default_flow)
            .map(|&flow| &process[flow]);
        match gateway {
            Gateway::Exclusive | Gateway::EventBased if element.outgoing.is_empty() => {
                self.refuse(xml, "no flow leaves the gateway", "Connect it to what comes next.");
            }
            Gateway::Exclusive => {
                if let Some(open) = flows.find(|flow| flow.condition.is_none())
                    && flows.next().is_some()
                {
                    let message = format!(
                        "the flow {} has no condition, so later ones are never taken",
                        quote(&open.id)
                    );
                    self.warn(xml, message, "Give it a condition, or make it the default flow.");
                }
            }
            Gateway::EventBased => {
                for flow in flows.filter(|flow| !matches!(process[flow.target].kind, ElementKind::Catch(_))) {
                    self.refuse(
                        xml,
                        format!(
                            "the gateway leads to {}, which is not a catch event",
                            quote(&process[flow.target].id)
                        ),
                        "Lead each flow to a message, signal, timer or conditional catch event, or to a \
                         receive task that has a message and no boundary event.",
                    );
                }
            }
            Gateway::Parallel | Gateway::Inclusive => {}
        }
    }

    fn check_boundary(&mut self, process: &Process, boundary: &Boundary, xml: &Item) {
        let host = &process[boundary.attached_to];
        match (host.activity().filter(|_| !host.is_event_subprocess()), &boundary.trigger) {
            (None, _) => self.refuse(
                xml,
                format!("the event is attached to {}, which can't have boundary events", quote(&host.id)),
                "Attach it to a task, an embedded subprocess or a call activity.",
            ),
            (_, Trigger::Cancel) if host.subprocess_kind() != Some(SubprocessKind::Transaction) => {
                self.refuse(xml, "only a transaction can have a cancel boundary event", USE_TRANSACTION);
            }
            (Some(activity), Trigger::Compensation) if activity.compensation_handler.is_none() => self.warn(
                xml,
                "the compensation event has no handler, so it undoes nothing",
                "Draw an association from it to the activity that undoes the work.",
            ),
            _ => {}
        }
    }

    fn check_throw(&mut self, process: &Process, element: &Element, thrown: &Throw, xml: &Item) {
        let around = element.parent.and_then(|parent| process[parent].subprocess_kind());
        match *thrown {
            Throw::Cancel if around != Some(SubprocessKind::Transaction) => {
                self.refuse(xml, "a cancel end event must lie directly in a transaction", USE_TRANSACTION);
            }
            Throw::Cancel if !element.parent.is_some_and(|parent| catches_cancel(process, parent)) => self
                .warn(
                    xml,
                    "the transaction has no cancel boundary event, so this event raises an incident",
                    "Attach one to the transaction.",
                ),
            Throw::Compensation { activity: Some(target) } if process[target].activity().is_none() => self
                .refuse(
                    xml,
                    format!("{} is not an activity, and can't be compensated", quote(&process[target].id)),
                    "Set activityRef to a task or a subprocess, or remove it to compensate them all.",
                ),
            _ => {}
        }
    }
}

const USE_TRANSACTION: &str = "Make the subprocess a transaction, or use an error event.";

/// Whether the trigger comes from time, data or other instances, not from inner activities.
fn awaits_outside(trigger: &Trigger) -> bool {
    matches!(trigger, Trigger::Message(_) | Trigger::Signal(_) | Trigger::Timer(_) | Trigger::Condition(_))
}

fn catches_cancel(process: &Process, transaction: ElementIndex) -> bool {
    let mut events = process[transaction].boundary_events().iter();
    events.any(|&event| matches!(process[event].trigger(), Some(Trigger::Cancel)))
}

fn is_unreachable(process: &Process, index: ElementIndex) -> bool {
    let element = &process[index];
    let needs_flow =
        !matches!(element.kind, ElementKind::Start(_) | ElementKind::Boundary(_) | ElementKind::LinkCatch);
    needs_flow
        && element.incoming.is_empty()
        && !element.is_event_subprocess()
        && process.scope_of(element.parent).is_some_and(|scope| scope.entries.binary_search(&index).is_err())
}
