//! BPMN semantics as a pure function of model, state, command and time.
