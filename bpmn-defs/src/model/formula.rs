//! Ways to compute a value, and to get something done.

use std::sync::Arc;

use super::Name;
use crate::Json;
use crate::expr::Expression;

#[derive(Debug)]
pub enum Formula {
    /// Text with no expression in it, an empty parameter (null), or a data object's typed value.
    Constant(Json),
    /// An expression, a text template or a JUEL script.
    Expression(Expression),
    /// Source for a worker to run.
    JavaScript(Arc<str>),
    List(Vec<Formula>),
    Map(Vec<(Name, Formula)>),
}

impl Formula {
    pub(crate) fn constant(value: impl Into<serde_json::Value>) -> Self {
        Self::Constant(value.into().into())
    }
}

/// A named value: a mapping, an injected field or a data object.
#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub value: Formula,
}

/// What a service, send or script task, a message throw event or a listener does.
#[derive(Debug)]
pub enum Action {
    Job(Job),
    /// An `expression` or a script. Bean calls in it, and JavaScript, run as jobs.
    Evaluate(Formula),
}

impl Action {
    /// Whether the Activiti family runs it inside its transaction, where Weir doesn't have it built in.
    pub fn is_code(&self) -> bool {
        !matches!(self, Self::Job(Job { is_code: false, .. }))
    }
}

/// Work for the handler that serves `job_type`.
#[derive(Debug)]
pub struct Job {
    pub job_type: Name,
    /// A class, a delegate or a bean, and not a topic or a call that Weir has built in.
    pub is_code: bool,
    /// Injected fields or a connector's inputs. The handler sees them over the variables; they are
    /// not variables themselves.
    pub fields: Vec<Parameter>,
    /// Set for a connector: the variables that the handler returns are visible to these mappings
    /// only, and just what they map is kept.
    pub connector_outputs: Option<Vec<Parameter>>,
}
