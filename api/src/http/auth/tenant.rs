//! Tenants' names.

use std::str::FromStr;

use serde::Deserialize;
use utoipa::ToSchema;
use weir_protocol::Tenant;

/// Letters, digits, `-` and `_`, so that it is one word of a routing key.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = "^[A-Za-z0-9_-]{1,64}$")]
pub struct TenantName(pub(crate) Tenant);

impl FromStr for TenantName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if is_word && (1..=64).contains(&text.len()) {
            Ok(Self(Tenant(text.into())))
        } else {
            Err("expected a tenant's name of 1 to 64 ASCII letters, digits, `-` and `_`".into())
        }
    }
}

impl TryFrom<String> for TenantName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
