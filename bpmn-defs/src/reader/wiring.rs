//! The links between elements that are not flows: scopes' starts, boundary events and compensation.

use super::Reader;
use super::definitions::look_up;
use crate::model::{
    Activity, ActivityKind, Boundary, Element, ElementIndex, ElementKind, Gateway, Process, Scope, Trigger,
};

impl<'a> Reader<'a> {
    pub(super) fn wire(&mut self, process: &mut Process) {
        for index in process.indices() {
            let parent = process[index].parent;
            match &process[index].kind {
                ElementKind::Start(start) => {
                    let compensates = matches!(start.trigger, Some(Trigger::Compensation));
                    edit_scope(process, parent, |scope| scope.start_events.push(index));
                    let host = parent.and_then(|handler| process[handler].parent);
                    if let Some((host, handler)) = host.zip(parent).filter(|_| compensates) {
                        self.set_handler(process, host, handler);
                    }
                }
                ElementKind::Boundary(Boundary { trigger: Trigger::Compensation, .. }) => {}
                &ElementKind::Boundary(Boundary { attached_to, .. }) => {
                    if let Some(host) = activity_mut(process, attached_to) {
                        host.boundary_events.push(index);
                    }
                }
                _ if process[index].is_event_subprocess() => {
                    edit_scope(process, parent, |scope| scope.event_subprocesses.push(index));
                }
                _ => {}
            }
        }
        self.associate_handlers(process);
        self.find_entries(process);
        start_by_timer(process);
        catch_for_receive_tasks(process);
    }

    fn associate_handlers(&mut self, process: &mut Process) {
        for association in std::mem::take(&mut self.outline.associations) {
            let ends = ["sourceRef", "targetRef"].map(|end| {
                association.attribute(end).and_then(|end| look_up(&self.outline.element_by_id, end))
            });
            let [Some(source), Some(target)] = ends else { continue };
            for (event, handler) in [(source, target), (target, source)] {
                let ElementKind::Boundary(Boundary { trigger: Trigger::Compensation, attached_to, .. }) =
                    process[event].kind
                else {
                    continue;
                };
                let element = &process[handler];
                let stands_apart =
                    element.incoming.is_empty() && element.outgoing.is_empty() && handler != attached_to;
                if element.activity().is_some()
                    && !element.is_event_subprocess()
                    && element.parent == process[event].parent
                    && stands_apart
                {
                    self.set_handler(process, attached_to, handler);
                } else {
                    self.refuse(
                        association,
                        "the association does not lead to a compensation handler",
                        "Lead it to another activity in the same scope, one that has no sequence flows.",
                    );
                }
            }
        }
    }

    fn set_handler(&mut self, process: &mut Process, host: ElementIndex, handler: ElementIndex) {
        let earlier = activity_mut(process, host).and_then(|host| host.compensation_handler.replace(handler));
        if earlier.is_some_and(|earlier| earlier != handler) {
            self.refuse(
                self.outline.element(host).xml,
                "the activity has more than one compensation handler",
                "Keep one. It may be a subprocess with several steps.",
            );
        }
    }

    fn find_entries(&mut self, process: &mut Process) {
        let handlers = compensation_handlers(process);
        for index in process.indices() {
            let element = &process[index];
            let Some(scope) = process.scope_of(element.parent) else { continue };
            let for_compensation =
                self.flag(self.outline.element(index).xml.attribute("isForCompensation"), false);
            let is_entry = match &element.kind {
                ElementKind::Start(start) => start.trigger.is_none() || scope.start_events.len() == 1,
                ElementKind::Activity(_) | ElementKind::Gateway(_) => {
                    scope.start_events.is_empty()
                        && element.incoming.is_empty()
                        && !(element.is_event_subprocess() || for_compensation || handlers[index.0 as usize])
                }
                _ => false,
            };
            if is_entry {
                edit_scope(process, element.parent, |scope| scope.entries.push(index));
            }
        }
    }
}

/// As in Camunda 7, a process with no plain start event is started by hand at its only timer.
fn start_by_timer(process: &mut Process) {
    let starts = process.scope.start_events.iter().copied();
    let timers: Vec<_> =
        starts.filter(|&start| matches!(process[start].trigger(), Some(Trigger::Timer(_)))).collect();
    if process.scope.entries.is_empty() && timers.len() == 1 {
        process.scope.entries = timers;
    }
}

/// BPMN lets a bare receive task stand for a message event after an event-based gateway.
fn catch_for_receive_tasks(process: &mut Process) {
    for index in process.indices() {
        let element = &process[index];
        if let [flow] = element.incoming[..]
            && process[process[flow].source].is_gateway(Gateway::EventBased)
            && let Some(Activity {
                kind: ActivityKind::Receive { message: Some(message) },
                repeat: None,
                boundary_events,
                compensation_handler: None,
                skip: None,
            }) = element.activity()
            && boundary_events.is_empty()
        {
            process.elements[index.0 as usize].kind = ElementKind::Catch(Trigger::Message(message.clone()));
        }
    }
}

/// For each element, whether it is some activity's compensation handler.
pub fn compensation_handlers(process: &Process) -> Vec<bool> {
    let mut is_handler = vec![false; process.elements.len()];
    for handler in process.elements.iter().filter_map(|element| element.activity()?.compensation_handler) {
        is_handler[handler.0 as usize] = true;
    }
    is_handler
}

fn activity_mut(process: &mut Process, element: ElementIndex) -> Option<&mut Activity> {
    match process.elements.get_mut(element.0 as usize)? {
        Element { kind: ElementKind::Activity(activity), .. } => Some(activity),
        _ => None,
    }
}

fn edit_scope(process: &mut Process, container: Option<ElementIndex>, edit: impl FnOnce(&mut Scope)) {
    match container {
        None => edit(&mut process.scope),
        Some(element) => {
            if let Some(Activity { kind: ActivityKind::Subprocess(subprocess), .. }) =
                activity_mut(process, element)
            {
                edit(&mut subprocess.scope);
            }
        }
    }
}
