//! A process's own start events, which are evaluated with no instance to hold variables or run jobs.

use super::Reader;
use crate::expr::Expression;
use crate::fault::quote;
use crate::model::{Condition, Formula, Process, Setting, Trigger};
use crate::xml::Item;

impl Reader<'_> {
    pub(super) fn check_start_triggers(&mut self, process: &Process) {
        for &start in &process.scope.start_events {
            let xml = self.outline.element(start).xml;
            if process[start].trigger().is_some_and(|trigger| self.lacks_instance(trigger, xml)) {
                self.refuse(
                    xml,
                    "the start event is evaluated before there is an instance, so it can't use a variable, \
                     a bean or a script",
                    "Write the time or the name itself, or a condition as a ${...} expression.",
                );
            }
        }
    }

    fn lacks_instance(&mut self, trigger: &Trigger, xml: &Item) -> bool {
        match trigger {
            Trigger::Message(Setting::Computed(name)) | Trigger::Signal(Setting::Computed(name)) => {
                needs_instance(name)
            }
            Trigger::Timer(timer) => timer.end_date.iter().chain([&timer.value]).any(needs_instance),
            Trigger::Condition(Condition { test: Formula::Expression(test), .. }) => {
                for call in test.bean_calls() {
                    let message =
                        format!("if {} is a bean's method, the condition never holds", quote(&call));
                    self.warn(xml, message, "Use only the variables that are sent with the request.");
                }
                false
            }
            Trigger::Condition(condition) => matches!(condition.test, Formula::JavaScript(_)),
            _ => false,
        }
    }
}

fn needs_instance(expression: &Expression) -> bool {
    expression.variables_read().is_none_or(|names| !names.is_empty()) || !expression.bean_calls().is_empty()
}
