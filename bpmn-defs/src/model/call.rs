//! Call activities, and the variables that cross between instances.

use super::{Name, Parameter, Setting};
use crate::expr::Expression;

#[derive(Debug)]
pub struct Call {
    /// The key of the called process.
    pub key: Name,
    pub binding: CallBinding,
    /// Has to give the caller's own tenant, or null.
    pub tenant: Option<Expression>,
    pub business_key: Option<BusinessKey>,
    /// From the caller to the called instance, in order.
    pub inputs: Vec<Transfer>,
    /// From the called instance's last variables to the caller, in order.
    pub outputs: Vec<Transfer>,
}

/// Which version of the called process runs.
#[derive(Debug)]
pub enum CallBinding {
    Latest,
    Deployment,
    Version(Setting<i32>),
    VersionTag(Name),
}

#[derive(Debug)]
pub enum BusinessKey {
    Inherit,
    Given(Expression),
}

/// One `in` or `out` mapping.
#[derive(Debug)]
pub struct Transfer {
    pub what: Transferred,
    /// An input reads only the element's own local variables. An output is written to them.
    pub local: bool,
}

impl Transfer {
    /// The variable that it sets, or `None` if it copies all.
    pub fn target(&self) -> Option<&str> {
        match &self.what {
            Transferred::All => None,
            Transferred::Variable { target, .. } => Some(target),
            Transferred::Computed(computed) => Some(&computed.name),
        }
    }
}

#[derive(Debug)]
pub enum Transferred {
    All,
    /// An absent `source` gives null.
    Variable {
        source: String,
        target: String,
    },
    Computed(Parameter),
}
