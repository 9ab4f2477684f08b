//! Who may do what.

mod forms;
mod issuer;
mod oidc;
mod people;
mod routes;
mod tenants;
mod tokens;
mod walk;

use super::*;
