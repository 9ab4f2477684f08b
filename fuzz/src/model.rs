//! The XML reader, and the validation behind it.

/// A file is either runnable or refused with a place and a reason.
pub fn check(bytes: &[u8]) {
    match bpmn_defs::read(bytes) {
        Ok(document) => assert!(!document.processes.is_empty()),
        Err(faults) => {
            assert!(!faults.is_empty());
            assert!(faults.iter().all(|it| it.line > 0 && it.column > 0 && !it.message.is_empty()));
        }
    }
}
