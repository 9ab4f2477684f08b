//! Tasks and subprocesses.

use super::Reader;
use crate::model::{Activity, ActivityKind, Scope, Subprocess, SubprocessKind};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn activity(&mut self, xml: &'a Item) -> Activity {
        Activity {
            kind: self.activity_kind(xml).unwrap_or(ActivityKind::Pass),
            repeat: self.repeat(xml),
            boundary_events: Vec::new(),
            compensation_handler: None,
            skip: self.optional_expression(skip_expression(xml)),
        }
    }

    fn activity_kind(&mut self, xml: &'a Item) -> Option<ActivityKind> {
        Some(match xml.name() {
            "task" | "manualTask" => ActivityKind::Pass,
            "serviceTask" | "sendTask" | "businessRuleTask" => ActivityKind::Service(self.service_task(xml)?),
            "scriptTask" => ActivityKind::Service(self.script_task(xml)?),
            "userTask" => ActivityKind::User(Box::new(self.user_task(xml))),
            "receiveTask" => ActivityKind::Receive {
                message: xml.attribute("messageRef").map(|_| self.event_name(xml, "message").0),
            },
            "callActivity" => ActivityKind::Call(self.call(xml)?),
            "transaction" => self.subprocess(xml, SubprocessKind::Transaction),
            "subProcess" if self.flag(xml.attribute("triggeredByEvent"), false) => {
                self.subprocess(xml, SubprocessKind::Event)
            }
            "subProcess" => self.subprocess(xml, SubprocessKind::Embedded),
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
                self.unsupported(xml, what, remedy);
                return None;
            }
        })
    }

    fn subprocess(&mut self, xml: &'a Item, kind: SubprocessKind) -> ActivityKind {
        let scope = Scope { data_objects: self.data_objects(xml), ..Scope::default() };
        ActivityKind::Subprocess(Subprocess { kind, scope })
    }
}

/// Flowable's schema also allows it with no prefix.
pub fn skip_expression(xml: &Item) -> Option<&Item> {
    xml.vendor("skipExpression").or(xml.attribute("skipExpression"))
}
