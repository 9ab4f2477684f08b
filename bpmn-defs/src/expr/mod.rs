//! The `${...}` and `#{...}` language: Jakarta EL over JSON variables.

mod environment;
mod error;
mod evaluator;
mod functions;
mod host;
mod lexer;
mod limits;
mod methods;
mod number;
mod operators;
mod parser;
mod path;
mod place;
mod print;
mod replay;
pub mod scripting;
mod session;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod view;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use environment::{Change, Environment, NotLoaded, Property, Scope, TaskChange};
pub use error::{BeanCall, EvalError, ParseError};
pub use replay::Replay;
pub use value::Value;

use crate::fault::quote;
use evaluator::Evaluator;
use session::Session;
use syntax::Expr;

/// Text in which `${...}` and `#{...}` are evaluated. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Expression(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: Box<str>,
    root: Expr,
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source() && self.as_literal() == other.as_literal()
    }
}

impl Expression {
    /// White space counts as text, so trim what the model does not mean as text.
    pub fn parse(source: &str) -> Result<Self, ParseError> {
        let root = parser::parse(source)?;
        Ok(Self(Arc::new(Parsed { source: source.into(), root })))
    }

    /// Text that stands for itself, even if it holds `${`.
    pub fn literal(text: &str) -> Self {
        Self(Arc::new(Parsed { source: text.into(), root: Expr::Text(text.into()) }))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The text, if there is nothing in it to evaluate.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.0.root {
            Expr::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The name, if the expression is just `${name}`.
    pub fn as_variable(&self) -> Option<&str> {
        self.0.root.as_name()
    }

    /// The text that the model's author wrote, with `gap` for each part that is computed.
    pub fn outline(&self, gap: &str) -> String {
        let parts = match &self.0.root {
            Expr::Template(parts) => parts,
            only => std::slice::from_ref(only),
        };
        parts.iter().map(|part| if let Expr::Text(text) = part { text } else { gap }).collect()
    }

    /// The variables that evaluation may read, or `None` if it computes their names.
    pub fn variables_read(&self) -> Option<BTreeSet<&str>> {
        self.0.root.variables_read()
    }

    /// The `name.method` of each call that is a job unless `name` is a variable at run time.
    pub fn bean_calls(&self) -> Vec<String> {
        self.0.root.bean_calls()
    }

    /// A lone `${...}` keeps its value's type; anything else gives text.
    pub fn evaluate(
        &self,
        environment: &mut dyn Environment,
        replay: &mut Replay,
    ) -> Result<Value, EvalError> {
        let mut evaluator =
            Evaluator { session: Session::new(environment, replay), work: Default::default() };
        let result = evaluator.evaluate(&self.0.root);
        let work = evaluator.work.bytes();
        if matches!(result, Ok(_) | Err(EvalError::NeedsCall(_))) {
            evaluator.session.commit();
        }
        environment.note_work(work);
        result.map_err(|error| match error {
            EvalError::Failed(cause) => EvalError::Failed(format!("{cause}, in {}", quote(self.source()))),
            other => other,
        })
    }
}
