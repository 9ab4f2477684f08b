//! Works out which variables decide who gets a process's user tasks.
//!
//! The analysis goes by names, and ignores scopes and the order of elements. So it may name a variable
//! that has no such effect. It can't see what a handler reads beside its inputs.

mod changes_in_place;
mod data_flow;
mod source_text;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::data_flow::DataFlow;
use crate::Process;
use crate::expr::Expression;
use crate::model::{Call, Formula, Setting, Transfer, Transferred};

/// The variables that some part of a model reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariablesRead {
    pub names: BTreeSet<String>,
    /// It computes a variable's name, so it may read any.
    pub reads_any: bool,
    /// Names that matter even while no such variable exists: a new one would take the place of a
    /// bean, or of a caller's variable.
    pub reserved: BTreeSet<String>,
}

/// The variables that decide who gets the tasks of `process` and of the processes that it calls.
///
/// `of_callee` gives the same for a called process, or `None` if that is unknown. `returned` are
/// the variables that go back to a caller which assigns tasks by them.
pub fn assigning_variables<'a>(
    process: &Process,
    of_callee: impl Fn(&Call) -> Option<&'a VariablesRead>,
    returned: VariablesRead,
) -> VariablesRead {
    let mut flow = DataFlow::of(process);
    flow.assigning.add(returned);
    let unknown = VariablesRead::any();
    for call in process.calls() {
        flow.assigning.add(of_callee(call).unwrap_or(&unknown).before(&call.inputs));
        flow.assigning.add_setting(&call.key);
    }
    flow.with_sources()
}

impl VariablesRead {
    pub fn any() -> Self {
        Self { reads_any: true, ..Self::default() }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.reads_any || self.names.contains(name)
    }

    pub fn add(&mut self, other: Self) {
        self.names.extend(other.names);
        self.reserved.extend(other.reserved);
        self.reads_any |= other.reads_any;
    }

    /// The variables from which these mappings between two instances make the ones in `self`.
    pub fn before(&self, mappings: &[Transfer]) -> Self {
        let mut sources = Self::default();
        for mapping in mappings {
            match &mapping.what {
                Transferred::All => sources.add(self.clone()),
                Transferred::Variable { source, target } if self.contains(target) => {
                    sources.names.insert(source.clone());
                }
                Transferred::Computed(computed) if self.contains(&computed.name) => {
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
