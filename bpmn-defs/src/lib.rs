//! BPMN 2.0 XML read into a validated model, and its expression language.
