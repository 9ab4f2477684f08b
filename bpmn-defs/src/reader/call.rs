//! Call activities, and the `in` and `out` mappings that signals share with them.

use super::Reader;
use super::definitions::look_up;
use crate::expr::Expression;
use crate::fault::quote;
use crate::model::{BusinessKey, Call, CallBinding, Parameter, Transfer, Transferred};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, xml: &'a Item) -> Option<Call> {
        if let Some(case) = xml.vendor("caseRef") {
            xml.mark_done();
            let what = format!("the CMMN case {}", quote(&case.text));
            self.unsupported(case, &what, "Model the case as a process, and call that.");
            return None;
        }
        let inherits = self.flag(xml.vendor("inheritVariables"), false);
        let mut inputs =
            Vec::from_iter(inherits.then_some(Transfer { what: Transferred::All, local: false }));
        let inherits_key = self.flag(xml.vendor("inheritBusinessKey"), false);
        let mut business_key = xml.vendor("businessKey");
        for input in xml.extensions("in") {
            match input.attribute("businessKey") {
                Some(key) => business_key = Some(key),
                None => inputs.extend(self.transfer(input)),
            }
        }
        let local_outputs = self.flag(xml.vendor("useLocalScopeForOutParameters"), false);
        let outputs = xml.extensions("out").filter_map(|output| self.transfer(output));
        Some(Call {
            outputs: outputs
                .map(|output| Transfer { local: output.local || local_outputs, ..output })
                .collect(),
            inputs,
            tenant: self.called_tenant(xml),
            binding: self.binding(xml).unwrap_or(CallBinding::Latest),
            business_key: (self.optional_expression(business_key).map(BusinessKey::Given))
                .or(inherits_key.then_some(BusinessKey::Inherit)),
            key: self.called_element(xml).map(|key| self.name(key))?,
        })
    }

    fn called_element(&mut self, xml: &'a Item) -> Option<&'a Item> {
        let key = self.required(xml, "calledElement")?;
        if look_up(&self.definitions, key).is_some_and(|called| called.name().starts_with("global")) {
            self.unsupported(key, "a call of a global task", "Put the task itself in the process.");
        }
        Some(key)
    }

    fn called_tenant(&mut self, xml: &Item) -> Option<Expression> {
        let tenant = xml.vendor("calledElementTenantId")?;
        self.warn(
            tenant,
            "a call never leaves its caller's tenant: if this names another, it raises an incident",
            "Deploy the calling process in each tenant, and remove the attribute.",
        );
        self.expression(tenant)
    }

    fn binding(&mut self, xml: &Item) -> Option<CallBinding> {
        let (version, tag) = (xml.vendor("calledElementVersion"), xml.vendor("calledElementVersionTag"));
        let same_deployment = self.flag(xml.vendor("sameDeployment"), false);
        let Some(binding) = xml.vendor("calledElementBinding") else {
            return same_deployment.then_some(CallBinding::Deployment);
        };
        match (binding.text.as_str(), version, tag) {
            ("latest", ..) => Some(CallBinding::Latest),
            ("deployment", ..) => Some(CallBinding::Deployment),
            ("version", Some(version), _) => self.number(version).map(CallBinding::Version),
            ("versionTag", _, Some(tag)) => Some(CallBinding::VersionTag(self.name(tag))),
            _ => {
                let expected = "latest, deployment, version with a calledElementVersion, \
                                or versionTag with a calledElementVersionTag";
                self.unexpected(binding, expected);
                None
            }
        }
    }

    pub(super) fn transfer(&mut self, mapping: &'a Item) -> Option<Transfer> {
        let local = self.flag(mapping.attribute("local"), false);
        let (source, expression) = (mapping.attribute("source"), mapping.attribute("sourceExpression"));
        let target = mapping.attribute("target").map(Item::to_text);
        let what = match (mapping.attribute("variables"), source, expression, target) {
            (Some(all), ..) => self.choice(Some(all), &[("all", ())]).map(|()| Transferred::All)?,
            (None, Some(source), None, Some(target)) => {
                Transferred::Variable { source: source.to_text(), target }
            }
            (None, None, Some(expression), Some(name)) => {
                Transferred::Computed(Parameter { name, value: self.template(expression)? })
            }
            // Modellers leave these behind, and they map nothing.
            (None, None, None, None) => return None,
            _ => {
                self.refuse(
                    mapping,
                    format!("the {} mapping is incomplete or ambiguous", mapping.label()),
                    "Give it a target and either a source or a sourceExpression, or variables=\"all\".",
                );
                return None;
            }
        };
        Some(Transfer { what, local })
    }
}
