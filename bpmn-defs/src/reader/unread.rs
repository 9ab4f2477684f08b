//! Checks the XML that the reader did not ask for. What would change a run is refused, what is known to
//! change nothing passes, and the rest gets a warning.

use super::Reader;
use crate::fault::quote;
use crate::xml::{Item, Namespace, Progress};

/// BPMN elements that describe a process and take no part in running it.
const DESCRIPTIVE_ELEMENTS: &str = "documentation incoming outgoing laneSet textAnnotation group \
    categoryValueRef auditing monitoring performer resourceRole resourceParameterBinding rendering supports \
    supportedInterfaceRef property ioSpecification ioBinding dataInput dataOutput inputSet outputSet \
    dataState dataObjectReference dataStoreReference source target operationRef outputDataItem";

const DESCRIPTIVE_ATTRIBUTES: &str = "id name isExecutable processType isClosed \
    definitionalCollaborationRef gatewayDirection isImmediate implementation operationRef messageRef \
    evaluatesToTypeRef textFormat itemSubjectRef itemRef structureRef isCollection associationDirection \
    parallelMultiple method protocol language";

/// Extensions that change nothing in Weir. Transaction hints have little to decide, since Weir commits at
/// every wait. The rest are notes for modellers, task lists and history viewers.
const INERT_EXTENSIONS: &str = "async asyncBefore asyncAfter asyncLeave asyncLeaveExclusive exclusive \
    completeAsync noWaitStatesAsyncLeave parallelInSameTransaction isEagerExecutionFetching \
    fallbackToDefaultTenant properties modelerTemplate modelerTemplateVersion modelerTemplateIcon \
    diagramRelationId isStartableInTasklist history historyLevel includeInHistory localization \
    formRefBinding formRefVersion formFieldValidation sameDeployment extensionId element-name sourceType \
    targetType task-candidates-type work-form-field-validation fourEyeGroup packageName metaData";

/// Attributes that Weir runs at the one value that they have by default.
const DEFAULTS: [(&str, &str); 11] = [
    ("startQuantity", "1"),
    ("completionQuantity", "1"),
    ("instantiate", "false"),
    ("triggeredByEvent", "false"),
    ("eventGatewayType", "Exclusive"),
    ("behavior", "All"),
    ("calledElementType", "key"),
    ("autoStoreVariables", "false"),
    ("triggerable", "false"),
    ("terminateMultiInstance", "false"),
    ("doNotIncludeVariables", "false"),
];

/// What changes a run in BPMN or in a vendor's engine and is not run by Weir, with what to use instead.
const REFUSED: [(&str, &str); 13] = [
    ("variableMappingClass variableMappingDelegateExpression", "Use in and out mappings."),
    ("targetExpression", "Give the mapping a fixed target."),
    ("mapException errorEventDefinition", "Have the job's handler answer with a BPMN error."),
    ("eventListener", "Use execution listeners or task listeners."),
    ("loopDataOutputRef variableAggregation", "Collect the results in a list, with an end listener."),
    ("formHandlerClass", "Use a form key or form fields."),
    ("businessCalendarName", "Compute the time with a bean call: ${calendar.due(...)}."),
    ("customResource", "Use candidate users or candidate groups."),
    ("rules ruleVariablesInput", "Run the rules in a service, and call that by a topic or a class."),
    ("idVariableName taskIdVariableName taskCompleterVariableName", "Set the variable with a listener."),
    (
        "onTransaction customPropertiesResolverClass customPropertiesResolverExpression \
         customPropertiesResolverDelegateExpression",
        "Remove it: a listener's job always starts after the commit.",
    ),
    (
        "httpRequestHandler httpResponseHandler externalWorkerInParameter externalWorkerOutParameter",
        "Prepare the input and read the result with start and end listeners.",
    ),
    (
        "eventType eventInParameter eventOutParameter eventCorrelationParameter \
         variableListenerEventDefinition",
        "Use a message, a signal or a conditional event.",
    ),
];

/// Modellers leave these behind when an element's type or implementation is changed, and the
/// vendors' engines pass over them too.
const STRAY_EXTENSIONS: &str = "class delegateExpression expression resultVariable resultVariableName type \
    topic assignee candidateUsers candidateGroups dueDate followUpDate priority formKey initiator \
    errorCodeVariable errorMessageVariable escalationCodeVariable connector field in out taskListener \
    executionListener inputOutput formData formProperty failedJobRetryTimeCycle";

/// These take no part in the vendors' engines' runs either, but applications may read them.
const UNKEPT_EXTENSIONS: &str =
    "candidateStarterUsers candidateStarterGroups potentialStarter owner category processInstanceName";

const TRANSIENT_FLAGS: &str = "transient storeResultVariableAsTransient errorVariableTransient \
    errorVariableLocalScope";

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

impl<'a> Reader<'a> {
    pub(super) fn check_unread(&mut self, element: &'a Item) {
        if element.progress.get() == Progress::Done {
            return;
        }
        for attribute in &element.attributes {
            if attribute.progress.get() == Progress::Unread && !attribute.text.is_empty() {
                self.unread_attribute(attribute, element);
            }
        }
        for child in &element.children {
            match child.progress.get() {
                Progress::Unread => self.unread_element(child),
                Progress::Read | Progress::Done => self.check_unread(child),
            }
        }
    }

    fn unread_attribute(&mut self, attribute: &'a Item, element: &Item) {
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
            // With no prefix, an attribute belongs to whoever defines its element.
            (Namespace::Bpmn, None) => self.unknown(attribute, element.namespace),
            (namespace, _) => self.unknown(attribute, namespace),
        }
    }

    fn unread_element(&mut self, element: &'a Item) {
        match (element.namespace, element.name()) {
            (Namespace::Bpmn, "extensionElements") => self.check_unread(element),
            (Namespace::Bpmn, name) if listed(DESCRIPTIVE_ELEMENTS, name) => {}
            (Namespace::Bpmn, "dataInputAssociation" | "dataOutputAssociation") => {
                self.data_association(element)
            }
            (Namespace::Bpmn, "humanPerformer" | "potentialOwner") => self.stray(element),
            (namespace, _) => self.unknown(element, namespace),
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

    fn unknown(&mut self, item: &'a Item, namespace: Namespace) {
        let refused = REFUSED.iter().find(|(names, _)| listed(names, item.name()));
        match (namespace, refused) {
            (Namespace::Decoration, _) => {}
            (Namespace::Vendor | Namespace::OtherEngine(_), _) if listed(INERT_EXTENSIONS, item.name()) => {}
            (Namespace::Bpmn | Namespace::Vendor, Some((_, remedy))) => {
                self.unsupported(item, &item.label(), remedy)
            }
            (Namespace::Bpmn, None) => self.unsupported(
                item,
                &format!("{} on this element", item.label()),
                "Check its spelling, its prefix and its place, or remove it. docs/reference/bpmn.md lists what Weir runs.",
            ),
            (Namespace::Vendor, None) => self.unread_extension(item),
            (Namespace::OtherEngine(engine), _) => self.unsupported(
                item,
                &format!("{}, an extension of {engine}", item.label()),
                "Use the Camunda 7, Flowable or Activiti extensions instead.",
            ),
            (Namespace::Unknown, _) => {
                if self.warned.insert(item.prefix()) {
                    let message = format!(
                        "{} and all else with its prefix is ignored: the namespace is unknown",
                        item.label()
                    );
                    self.warn(item, message, "If it is meant for the engine, correct the namespace's URI.");
                }
            }
        }
    }

    fn unread_extension(&mut self, item: &'a Item) {
        let (name, label) = (item.name(), item.label());
        if listed(STRAY_EXTENSIONS, name) {
            self.stray(item);
        } else if listed(UNKEPT_EXTENSIONS, name) {
            self.warn(
                item,
                format!("Weir neither keeps nor enforces {label}"),
                "If your application relies on it, move it into a variable or into the application.",
            );
        } else if listed(TRANSIENT_FLAGS, name) {
            if !item.text.eq_ignore_ascii_case("false") {
                let message = format!("{label} is not followed: the variable is stored like any other");
                self.warn(item, message, "Remove the variable with a listener if it must not stay.");
            }
        } else if self.warned.insert(name) {
            // Applications keep their own settings in the vendors' namespaces, and the engines let them.
            self.warn(
                item,
                format!("{label} is ignored: Camunda 7, Flowable and Activiti give it no meaning here"),
                "Check its spelling and its place. If your application reads it, it can stay.",
            );
        }
    }

    fn stray(&mut self, item: &Item) {
        self.warn(item, format!("{} has no effect on this element", item.label()), "Remove it.");
    }
}
