//! The variables that decide who gets the tasks of an instance, of the processes that it may call,
//! and of its callers.

use std::collections::HashSet;
use std::sync::Arc;

use bpmn_defs::assignment::{VariablesRead, assigning_variables};
use bpmn_defs::model::{Call, CallBinding, Setting};
use weir_store::Result;
use weir_store::definitions::{Definition, DefinitionRef, Version};

use super::{Instance, Repository};

/// Any further process counts as unknown, and so as reading all that it is given.
const MOST_CALLEES: usize = 100;

impl Repository {
    pub async fn assigning_variables(&self, instance: &Instance) -> Result<VariablesRead> {
        let callers = self.callers_with_outputs(instance).await?;
        let chain: Vec<&Instance> = callers.iter().rev().chain([instance]).collect();
        let callees = self.callees(chain.iter().map(|it| it.definition.clone()).collect()).await?;
        let callees: Vec<_> = callees.iter().map(|callee| &callee.process).collect();
        let assigning = |of: &Instance, returned| {
            assigning_variables(&of.definition.process, &of.view.variables, &callees, returned)
        };
        let mut returned = VariablesRead::default();
        for (caller, called) in chain.iter().zip(&chain[1..]) {
            let mut assigning = assigning(caller, std::mem::take(&mut returned));
            // A mapping of all variables lets a new one of the called instance overwrite the caller's.
            let set = caller.view.variables.iter().filter(|(_, value)| value.as_str() != "null");
            let taken: Vec<_> = set.filter(|(name, value)| assigning.contains(name, value)).collect();
            assigning.reserved.extend(taken.into_iter().map(|(name, _)| name.clone()));
            let may_call = |call: &&Call| match &call.key {
                Setting::Fixed(key) => **key == called.definition.process.key,
                Setting::Computed(_) => true,
            };
            for call in caller.definition.process.calls().filter(may_call) {
                returned.add(assigning.before(&call.outputs));
            }
        }
        Ok(assigning(instance, returned))
    }

    /// Innermost first, as far as variables can go back.
    async fn callers_with_outputs(&self, instance: &Instance) -> Result<Vec<Instance>> {
        let mut callers: Vec<Instance> = Vec::new();
        while let Some(id) = callers.last().unwrap_or(instance).parent
            && let Some(caller) = self.instance(&instance.definition.tenant, id).await?
            && caller.definition.process.calls().any(|call| !call.outputs.is_empty())
        {
            callers.push(caller);
        }
        Ok(callers)
    }

    async fn callees(&self, mut callers: Vec<Arc<Definition>>) -> Result<Vec<Arc<Definition>>> {
        let (mut found, mut asked) = (Vec::new(), HashSet::new());
        while let Some(caller) = callers.pop() {
            let named = caller.process.calls().filter_map(|call| callee(&caller, call));
            let new: Vec<_> =
                named.filter(|it| asked.len() < MOST_CALLEES && asked.insert(it.clone())).collect();
            if !new.is_empty() {
                let resolved =
                    self.models.resolve(&*self.store.job_path().await?, new.iter().collect()).await?;
                callers.extend(resolved.values().cloned());
                found.extend(resolved.into_values());
            }
        }
        Ok(found)
    }
}

/// `None` if an expression says what is called.
fn callee(caller: &Definition, call: &Call) -> Option<DefinitionRef> {
    let Setting::Fixed(key) = &call.key else { return None };
    let version = match &call.binding {
        CallBinding::Latest => Version::Latest,
        CallBinding::Deployment => Version::AsOf(caller.deployment),
        CallBinding::Version(Setting::Fixed(number)) => Version::Number(*number),
        CallBinding::VersionTag(Setting::Fixed(tag)) => Version::Tagged(tag.to_string()),
        CallBinding::Version(Setting::Computed(_)) | CallBinding::VersionTag(Setting::Computed(_)) => {
            return None;
        }
    };
    Some(DefinitionRef::Key { tenant: caller.tenant.clone(), key: key.to_string(), version })
}
