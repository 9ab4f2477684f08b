//! The `in` and `out` mappings by which variables cross between instances.

use bpmn_defs::expr::Scope;
use bpmn_defs::model::{Formula, Transfer, Transferred};
use bpmn_defs::{Json, Variables};

use crate::run::{Evaluation, Progress, Stop};

/// What a call or a signal takes along.
pub(super) fn gather(evaluation: &mut Evaluation, inputs: &[Transfer]) -> Result<Variables, Stop> {
    let mut variables = Variables::new();
    for Transfer { what, local } in inputs {
        let (state, depth) = (&evaluation.run.state, if *local { 1 } else { usize::MAX });
        match what {
            Transferred::All => variables.extend(state.variables(evaluation.token, depth, |_| true)?),
            Transferred::Variable { source, target } => {
                let mut found = state.variables(evaluation.token, depth, |name| name == source)?;
                variables.insert(target.clone(), found.remove(source).unwrap_or_else(Json::null));
            }
            Transferred::Computed(input) => {
                variables.insert(input.name.clone(), evaluation.json(&input.value)?);
            }
        }
    }
    Ok(variables)
}

/// Maps one output from the called instance's variables, which are the evaluation's overlay.
pub(super) fn bring_back(evaluation: &mut Evaluation, output: &Transfer) -> Progress {
    let returned = &evaluation.overlay.variables;
    let variables = match &output.what {
        Transferred::All => returned.clone(),
        Transferred::Variable { source, target } => {
            Variables::from([(target.clone(), returned.get(source).cloned().unwrap_or_else(Json::null))])
        }
        Transferred::Computed(output) => Variables::from([(output.name.clone(), evaluation.output(output)?)]),
    };
    let scope = if output.local { Scope::Local } else { Scope::Visible };
    variables
        .into_iter()
        .try_for_each(|(name, value)| evaluation.run.set_variable(evaluation.token, scope, &name, value))
}

/// The variables that outputs read, or `None` if they may read any.
pub(super) fn sources(outputs: &[Transfer]) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for output in outputs {
        match &output.what {
            Transferred::All => return None,
            Transferred::Variable { source, .. } => names.push(source.clone()),
            Transferred::Computed(output) => match &output.value {
                Formula::Constant(_) => {}
                Formula::Expression(expression) if expression.bean_calls().is_empty() => {
                    names.extend(expression.variables_read()?.into_iter().map(str::to_owned));
                }
                _ => return None,
            },
        }
    }
    Some(names)
}
