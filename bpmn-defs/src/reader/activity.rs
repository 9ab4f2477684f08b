//! Tasks and subprocesses.

use super::Reader;
use crate::model::{Activity, ActivityKind, Scope, Subprocess, SubprocessKind};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn activity(&mut self, element: &'a Item) -> Activity {
        Activity {
            kind: self.activity_kind(element).unwrap_or(ActivityKind::Pass),
            repeat: self.repeat(element),
            boundary_events: Vec::new(),
            compensation_handler: None,
            skip: self.optional_expression(skip_expression(element)),
        }
    }

    fn activity_kind(&mut self, element: &'a Item) -> Option<ActivityKind> {
        Some(match element.name() {
            "task" | "manualTask" => ActivityKind::Pass,
            "serviceTask" | "sendTask" | "businessRuleTask" => {
                ActivityKind::Service(self.service_task(element)?)
            }
            "scriptTask" => ActivityKind::Service(self.script_task(element)?),
            "userTask" => ActivityKind::User(Box::new(self.user_task(element))),
            "receiveTask" => ActivityKind::Receive {
                message: element.attribute("messageRef").map(|_| self.event_name(element, "message").0),
            },
            "callActivity" => ActivityKind::Call(self.call(element)?),
            "transaction" => self.subprocess(element, SubprocessKind::Transaction),
            "subProcess" if self.flag(element.attribute("triggeredByEvent"), false) => {
                self.subprocess(element, SubprocessKind::Event)
            }
            "subProcess" => self.subprocess(element, SubprocessKind::Embedded),
            other => {
                let (what, remedy) = match other {
                    "complexGateway" => {
                        ("a complex gateway", "Use an inclusive, a parallel or an exclusive gateway.")
                    }
                    "adHocSubProcess" => (
                        "an ad-hoc subprocess",
                        "Use a subprocess with an inclusive gateway, or event subprocesses that messages start.",
                    ),
                    _ => ("an implicit throw event", "Use an intermediate throw event."),
                };
                self.unsupported(element, what, remedy);
                return None;
            }
        })
    }

    fn subprocess(&mut self, element: &'a Item, kind: SubprocessKind) -> ActivityKind {
        let scope = Scope { data_objects: self.data_objects(element), ..Scope::default() };
        ActivityKind::Subprocess(Subprocess { kind, scope })
    }
}

/// Flowable's schema also allows it with no prefix.
pub fn skip_expression(element: &Item) -> Option<&Item> {
    element.vendor("skipExpression").or(element.attribute("skipExpression"))
}
