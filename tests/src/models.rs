//! Generated BPMN: what the benchmarks have, and timers.

pub use weir_bench::models::*;

pub fn timer(duration: &str) -> String {
    format!("<timerEventDefinition><timeDuration>{duration}</timeDuration></timerEventDefinition>")
}

/// An event that waits this long.
pub fn pause(id: &str, duration: &str) -> String {
    format!(r#"<intermediateCatchEvent id="{id}">{}</intermediateCatchEvent>"#, timer(duration))
}
