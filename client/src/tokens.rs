//! API tokens.

use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::{Call, Page, Time, TokenId};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: TokenId,
    pub tenant: String,
    pub user: String,
    pub role: String,
    pub groups: Vec<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// Only in the answer to [`create`].
    #[serde(rename = "token")]
    pub secret: Option<String>,
}

#[derive(Default, Serialize)]
pub struct NewToken {
    pub user: String,
    pub role: String,
    pub groups: Vec<String>,
    pub tenant: Option<String>,
    pub ttl: Option<String>,
}

pub fn create(token: &NewToken) -> Call<Token> {
    Call::post(&["tokens"]).json(token)
}

pub fn list(tenant: Option<&str>, user: Option<&str>) -> Call<Page<Token>> {
    Call::get(&["tokens"]).query([("tenant", tenant), ("user", user)])
}

pub fn revoke(id: &TokenId) -> Call<Token> {
    Call::new(Method::DELETE, &["tokens", &id.0])
}
