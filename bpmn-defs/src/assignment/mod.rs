//! Works out which variables decide who gets a process's user tasks.
//!
//! The analysis goes by names, and ignores scopes and the order of elements. So it may name a variable
//! that has no such effect. It can't see what a handler reads beside its inputs.

mod data_flow;
mod source_text;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::data_flow::DataFlow;

use crate::expr::Expression;
use crate::model::{Call, CallBinding, Formula, Process, Setting, Transfer, Transferred};
use crate::{Json, Variables};

/// The variables that some part of a model reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariablesRead {
    pub names: BTreeSet<String>,
    /// It computes a variable's name, so it may read any.
    pub reads_any: bool,
    /// It has a loop whose collection may be the name of any list.
    #[serde(default)]
    pub reads_lists: bool,
    /// Names that matter even while no such variable exists: a new one would take the place of a
    /// bean, or of a caller's variable.
    pub reserved: BTreeSet<String>,
}

/// The variables that decide who gets the tasks of an instance of `process`, which has these `variables`.
///
/// `callees` are the processes that it may call, at any depth. `returned` are the variables that go
/// back to a caller which assigns tasks by them.
pub fn assigning_variables(
    process: &Process,
    variables: &Variables,
    callees: &[&Process],
    returned: VariablesRead,
) -> VariablesRead {
    let mut flow = DataFlow::default();
    flow.assigning.add(returned);
    let (mut pending, mut unseen) = (vec![process], callees.to_vec());
    while let Some(caller) = pending.pop() {
        flow.process(caller);
        for call in caller.calls() {
            flow.assigning.add_setting(&call.key);
            pending.extend(unseen.extract_if(.., |callee| is_call_of(call, callee)));
            if !callees.iter().any(|callee| is_call_of(call, callee)) {
                flow.assigning.add(VariablesRead::any().before(&call.inputs));
            }
        }
    }
    flow.with_sources(variables)
}

/// False if an expression says what is called.
fn is_call_of(call: &Call, callee: &Process) -> bool {
    use Setting::Computed;
    matches!(&call.key, Setting::Fixed(key) if **key == callee.key)
        && !matches!(call.binding, CallBinding::Version(Computed(_)) | CallBinding::VersionTag(Computed(_)))
}

impl VariablesRead {
    pub fn any() -> Self {
        Self { reads_any: true, ..Self::default() }
    }

    /// Whether the variable may be read. Its value tells only whether it is a list.
    pub fn contains(&self, name: &str, value: &Json) -> bool {
        self.reads_any || self.names.contains(name) || (self.reads_lists && value.as_str().starts_with('['))
    }

    /// The same for a variable whose value is not known.
    pub fn may_contain(&self, name: &str) -> bool {
        self.reads_any || self.reads_lists || self.names.contains(name)
    }

    pub fn add(&mut self, other: Self) {
        self.names.extend(other.names);
        self.reserved.extend(other.reserved);
        self.reads_any |= other.reads_any;
        self.reads_lists |= other.reads_lists;
    }

    /// The variables from which these mappings between two instances make the ones in `self`.
    pub fn before(&self, mappings: &[Transfer]) -> Self {
        let mut sources = Self::default();
        for mapping in mappings {
            match &mapping.what {
                Transferred::All => sources.add(self.clone()),
                Transferred::Variable { source, target } if self.may_contain(target) => {
                    sources.names.insert(source.clone());
                }
                Transferred::Computed(computed) if self.may_contain(&computed.name) => {
                    sources.add_formula(&computed.value);
                }
                Transferred::Variable { .. } | Transferred::Computed(_) => {}
            }
        }
        sources
    }

    fn add_names<'a>(&mut self, names: Option<impl IntoIterator<Item = &'a str>>) {
        self.reads_any |= names.is_none();
        self.names.extend(names.into_iter().flatten().map(str::to_owned));
    }

    fn add_expression(&mut self, expression: &Expression) {
        self.add_names(expression.variables_read());
        let calls = expression.bean_calls();
        self.reserved.extend(calls.iter().filter_map(|call| Some(call.split_once('.')?.0.to_owned())));
    }

    fn add_setting<T>(&mut self, setting: &Setting<T>) {
        if let Setting::Computed(expression) = setting {
            self.add_expression(expression);
        }
    }

    fn add_formula(&mut self, formula: &Formula) {
        match formula {
            Formula::Constant(_) => {}
            Formula::Expression(expression) => self.add_expression(expression),
            Formula::JavaScript(source) => self.add_names(source_text::variables_read(source)),
            Formula::List(items) => items.iter().for_each(|item| self.add_formula(item)),
            Formula::Map(entries) => entries.iter().for_each(|(key, value)| {
                self.add_setting(key);
                self.add_formula(value);
            }),
        }
    }
}
