//! Whatever the reader did not ask for. It is refused unless it is known to change nothing.

use super::Reader;
use crate::fault::quote;
use crate::xml::{Item, Namespace, Progress};

/// BPMN elements that describe a process and take no part in running it.
const DESCRIPTIVE_ELEMENTS: &str = "documentation incoming outgoing laneSet textAnnotation group \
    categoryValueRef auditing monitoring performer rendering supports property ioSpecification dataInput \
    dataOutput inputSet outputSet dataState dataObjectReference dataStoreReference source target \
    operationRef outputDataItem";

const DESCRIPTIVE_ATTRIBUTES: &str = "id name isExecutable processType isClosed \
    definitionalCollaborationRef gatewayDirection isImmediate implementation operationRef messageRef \
    evaluatesToTypeRef textFormat itemSubjectRef itemRef structureRef isCollection associationDirection \
    parallelMultiple method protocol language";

/// Weir commits at every wait and runs every job apart, which leaves transaction and locking hints
/// nothing to decide. The rest are notes for modellers, task lists and history viewers.
const INERT_VENDOR_NAMES: &str = "async asyncBefore asyncAfter asyncLeave asyncLeaveExclusive exclusive \
    completeAsync noWaitStatesAsyncLeave isEagerExecutionFetching fallbackToDefaultTenant properties \
    modelerTemplate modelerTemplateVersion diagramRelationId isStartableInTasklist historyLevel \
    includeInHistory localization formRefBinding formRefVersion formFieldValidation sameDeployment \
    task-candidates-type work-form-field-validation fourEyeGroup";

/// Attributes that Weir runs at the one value that they have by default.
const DEFAULTS: [(&str, &str); 15] = [
    ("startQuantity", "1"),
    ("completionQuantity", "1"),
    ("instantiate", "false"),
    ("triggeredByEvent", "false"),
    ("eventGatewayType", "Exclusive"),
    ("behavior", "All"),
    ("calledElementType", "key"),
    ("autoStoreVariables", "false"),
    ("triggerable", "false"),
    ("storeResultVariableAsTransient", "false"),
    ("terminateMultiInstance", "false"),
    ("doNotIncludeVariables", "false"),
    ("errorVariableTransient", "false"),
    ("errorVariableLocalScope", "false"),
    ("transient", "false"),
];

/// Modellers leave these behind when an element's type or implementation is changed, and the
/// vendors' engines pass over them too.
const STRAY_ATTRIBUTES: &str = "class delegateExpression expression resultVariable resultVariableName topic \
    assignee candidateUsers candidateGroups dueDate followUpDate priority formKey initiator \
    errorCodeVariable errorMessageVariable escalationCodeVariable";

/// These take no part in the vendors' engines' runs either, but applications may read them.
const UNKEPT_ATTRIBUTES: &str =
    "candidateStarterUsers candidateStarterGroups owner category processInstanceName";

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

impl<'a> Reader<'a> {
    pub(super) fn leftovers(&mut self, element: &'a Item) {
        if element.progress.get() == Progress::Settled {
            return;
        }
        for attribute in &element.attributes {
            if attribute.progress.get() == Progress::Unread && !attribute.text.is_empty() {
                self.unread_attribute(attribute);
            }
        }
        for child in &element.children {
            match child.progress.get() {
                Progress::Unread => self.unread_element(child),
                Progress::Read | Progress::Settled => self.leftovers(child),
            }
        }
    }

    fn unread_attribute(&mut self, attribute: &'a Item) {
        let name = attribute.name();
        let default = DEFAULTS.iter().find(|(known, _)| *known == name).map(|(_, default)| default);
        match (attribute.namespace, default) {
            (Namespace::Bpmn, _) if listed(DESCRIPTIVE_ATTRIBUTES, name) => {}
            (Namespace::Bpmn | Namespace::Vendor, Some(default)) => {
                if !attribute.text.eq_ignore_ascii_case(default) {
                    let what = format!("{} set to {}", attribute.label(), quote(&attribute.text));
                    self.unsupported(attribute, &what, &format!("Remove it, or set it to {default}."));
                }
            }
            (Namespace::Vendor, _) if listed(STRAY_ATTRIBUTES, name) => {
                self.warn(
                    attribute,
                    format!("{} has no effect on this element", attribute.label()),
                    "Remove it.",
                );
            }
            (Namespace::Vendor, _) if listed(UNKEPT_ATTRIBUTES, name) => self.warn(
                attribute,
                format!("Weir neither keeps nor enforces {}", attribute.label()),
                "If your application relies on it, move it into a variable or into the application.",
            ),
            _ => self.unknown(attribute),
        }
    }

    fn unread_element(&mut self, element: &'a Item) {
        match (element.namespace, element.name()) {
            (Namespace::Bpmn, "extensionElements") => self.leftovers(element),
            (Namespace::Bpmn, name) if listed(DESCRIPTIVE_ELEMENTS, name) => {}
            (Namespace::Bpmn, "dataInputAssociation" | "dataOutputAssociation") => {
                self.data_association(element)
            }
            _ => self.unknown(element),
        }
    }

    fn data_association(&mut self, association: &'a Item) {
        const REMEDY: &str = "Move data with input and output mappings.";
        if let Some(logic) = association.child("assignment").or(association.child("transformation")) {
            self.unsupported(logic, &format!("{} in a data association", logic.label()), REMEDY);
        } else if self.warned.insert("data associations") {
            self.warn(association, "data associations are only drawn: they move no data", REMEDY);
        }
    }

    fn unknown(&mut self, item: &'a Item) {
        match item.namespace {
            Namespace::Decoration => {}
            Namespace::Vendor if listed(INERT_VENDOR_NAMES, item.name()) => {}
            Namespace::Bpmn | Namespace::Vendor => {
                self.unsupported(item, &format!("{} on this element", item.label()), remedy_for(item.name()));
            }
            Namespace::OtherEngine(engine) => self.unsupported(
                item,
                &format!("{}, an extension of {engine}", item.label()),
                "Use the Camunda 7, Flowable or Activiti extensions instead.",
            ),
            Namespace::Unknown => {
                if self.warned.insert(item.prefix()) {
                    self.warn(
                        item,
                        format!(
                            "{} and all else with its prefix is ignored: the namespace is unknown",
                            item.label()
                        ),
                        "If it is meant for the engine, correct the namespace's URI.",
                    );
                }
            }
        }
    }
}

fn remedy_for(name: &str) -> &'static str {
    match name {
        "calledElementTenantId" => "Remove it: a call never leaves its caller's tenant.",
        "variableMappingClass" | "variableMappingDelegateExpression" => "Use in and out mappings.",
        "mapException" | "errorEventDefinition" => "Have the job's handler answer with a BPMN error.",
        "eventListener" => "Use execution listeners or task listeners.",
        "loopDataOutputRef" | "variableAggregation" => "Collect the results in a list, with an end listener.",
        "formHandlerClass" => "Use a form key or form fields.",
        _ => "Check its spelling, its prefix and its place, or remove it. docs/bpmn.md lists what Weir runs.",
    }
}
