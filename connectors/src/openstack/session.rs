//! A Keystone token, its catalogue, and requests that carry it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::{Certificate, Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use weir_worker::Failure;
use weir_worker::outbound::{Answer, Clients, Secrets, Trust, exchange, with_segments};

use super::clouds::Cloud;
use super::resource::Kind;
use crate::polling::REQUEST_TIMEOUT;

const RENEWED_BEFORE: SignedDuration = SignedDuration::from_mins(2);
/// How long a job waits for another job's login before it gives up its slot.
const WAIT_FOR_LOGIN: Duration = Duration::from_secs(1);

/// The session of each cloud, by its name.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

pub(super) struct Session {
    pub cloud: Cloud,
    clients: Clients,
    /// Held while logging in, so that a burst of jobs logs in once.
    token: tokio::sync::Mutex<Option<Arc<Token>>>,
}

#[derive(Deserialize)]
struct Token {
    #[serde(skip)]
    id: String,
    expires_at: Timestamp,
    #[serde(default)]
    catalog: Vec<CatalogEntry>,
}

#[derive(Deserialize)]
struct CatalogEntry {
    r#type: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    url: String,
}

/// A request to the service that has resources of this kind.
pub(super) struct Call<'a> {
    pub kind: Kind,
    pub method: Method,
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, String)],
    pub body: Option<&'a Value>,
    pub microversion: &'static str,
}

impl<'a> Call<'a> {
    pub fn new(kind: Kind, method: Method, path: &'a [&'a str]) -> Self {
        Self { kind, method, path, query: &[], body: None, microversion: kind.microversion() }
    }
}

/// An answer, with its error message if it has one.
pub(super) struct Reply {
    pub answer: Answer,
    pub message: String,
}

impl Reply {
    pub fn status(&self) -> u16 {
        self.answer.status.as_u16()
    }

    pub fn failure(&self) -> Failure {
        self.answer.failure(&self.message)
    }

    pub fn accepted(self) -> Result<Answer, Failure> {
        if self.answer.status.is_success() { Ok(self.answer) } else { Err(self.failure()) }
    }
}

impl Sessions {
    pub(super) fn of(&self, cloud: Cloud) -> Result<Arc<Session>, Failure> {
        let mut sessions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(session) = sessions.get(&cloud.name).filter(|session| session.cloud == cloud) {
            return Ok(session.clone());
        }
        let session =
            Arc::new(Session { clients: Clients::new(trust(&cloud)?), cloud, token: Default::default() });
        sessions.insert(session.cloud.name.clone(), session.clone());
        Ok(session)
    }
}

fn trust(cloud: &Cloud) -> Result<Trust, Failure> {
    if cloud.get(&["insecure"]).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true")) {
        return Ok(Trust::Any);
    }
    let Some(path) = cloud.get(&["cacert"]) else { return Ok(Trust::System) };
    let unusable =
        |cause: &dyn std::fmt::Display| Failure::incident(format_args!("can't use {path}: {cause}"));
    let bundle = std::fs::read(path).map_err(|error| unusable(&error))?;
    Certificate::from_pem_bundle(&bundle).map(Trust::Only).map_err(|error| unusable(&error))
}

impl Session {
    /// Returns the answer whatever its status. If the token is refused, it logs in again once.
    pub async fn send(&self, call: Call<'_>) -> Result<Reply, Failure> {
        let token = self.token(None).await?;
        let reply = self.send_with(&token, &call).await?;
        if reply.answer.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        self.send_with(&*self.token(Some(&token)).await?, &call).await
    }

    async fn send_with(&self, token: &Token, call: &Call<'_>) -> Result<Reply, Failure> {
        let url = with_segments(&self.endpoint(token, call.kind)?, call.path);
        let mut request = (self.clients.request(call.method.clone(), url)?.query(call.query))
            .header("X-Auth-Token", &token.id)
            .header("OpenStack-API-Version", call.microversion);
        if let Some(body) = call.body {
            request = request.json(body);
        }
        Ok(self.reply(exchange(request.timeout(REQUEST_TIMEOUT)).await?, &token.id))
    }

    /// The services wrap `message` in a key that varies.
    fn reply(&self, answer: Answer, token: &str) -> Reply {
        if answer.status.is_success() {
            return Reply { answer, message: String::new() };
        }
        let mut secrets = Secrets::default();
        let configured = ["password", "application_credential_secret"].map(|name| self.cloud.get(&[name]));
        configured.into_iter().flatten().chain([token]).for_each(|secret| _ = secrets.add(secret));
        let wrapped: HashMap<String, Value> = answer.json().unwrap_or_default();
        let said = wrapped.values().find_map(|error| error["message"].as_str());
        Reply { message: secrets.excerpt(said.map_or(&answer.body, str::as_bytes)), answer }
    }

    fn endpoint(&self, token: &Token, kind: Kind) -> Result<Url, Failure> {
        let interface =
            self.cloud.get(&["interface", "endpoint_type"]).unwrap_or("public").trim_end_matches("URL");
        let region = self.cloud.get(&["region_name"]);
        let entries =
            kind.service_types().iter().flat_map(|name| token.catalog.iter().filter(|it| it.r#type == *name));
        let fits = |it: &&Endpoint| {
            it.interface == interface && region.is_none_or(|region| it.region_id.as_deref() == Some(region))
        };
        let endpoints = Vec::from_iter(entries.flat_map(|entry| &entry.endpoints).filter(fits));
        let (cloud, service) = (&self.cloud.name, kind.service_types()[0]);
        if endpoints.iter().any(|endpoint| endpoint.region_id != endpoints[0].region_id) {
            return Err(Failure::incident(format_args!(
                "the cloud `{cloud}` has several regions, and needs a region_name"
            )));
        }
        endpoints.first().and_then(|endpoint| endpoint.url.parse().ok()).ok_or_else(|| {
            let region = region.unwrap_or("any");
            Failure::incident(format_args!(
                "the cloud `{cloud}` has no {interface} {service} endpoint in region {region}"
            ))
        })
    }

    async fn token(&self, refused: Option<&Token>) -> Result<Arc<Token>, Failure> {
        let held = tokio::time::timeout(WAIT_FOR_LOGIN, self.token.lock()).await;
        let mut held = held.map_err(|_| Failure::attempt("Keystone has not answered a login yet"))?;
        let is_good = |token: &&Arc<Token>| {
            token.expires_at.duration_since(Timestamp::now()) > RENEWED_BEFORE
                && refused.is_none_or(|refused| refused.id != token.id)
        };
        match held.as_ref().filter(is_good) {
            Some(token) => Ok(token.clone()),
            None => Ok(held.insert(Arc::new(self.log_in().await?)).clone()),
        }
    }

    async fn log_in(&self) -> Result<Token, Failure> {
        #[derive(Deserialize)]
        struct Issued {
            token: Token,
        }
        let lacks = |what| Failure::incident(format_args!("the cloud `{}` needs {what}", self.cloud.name));
        let base =
            self.cloud.get(&["auth_url"]).map(|url| url.trim().trim_end_matches('/').trim_end_matches("/v3"));
        let base: Url = base
            .and_then(|url| url.parse().ok())
            .ok_or_else(|| lacks("an auth_url of its own; a `profile` is not read"))?;
        let auth = authentication(&self.cloud).map_err(lacks)?;
        let request = self.clients.request(Method::POST, with_segments(&base, &["v3", "auth", "tokens"]))?;
        let answer = exchange(request.json(&json!({ "auth": auth })).timeout(REQUEST_TIMEOUT)).await?;
        let answer = self.reply(answer, "").accepted()?;
        let id = answer.header("X-Subject-Token").ok_or_else(|| lacks("an auth_url that is Keystone's"))?;
        Ok(Token { id: id.to_owned(), ..answer.json::<Issued>()?.token })
    }
}

/// The error says what the settings lack.
fn authentication(cloud: &Cloud) -> Result<Value, &'static str> {
    let domain = |of: &str| {
        let given = |prefix: &str| {
            let by =
                |field: &str| cloud.get(&[&format!("{prefix}domain_{field}")]).map(|it| json!({ field: it }));
            by("name").or_else(|| by("id"))
        };
        let fallback = || json!({ "id": cloud.get(&["default_domain"]).unwrap_or("default") });
        [&format!("{of}_"), "", "default_"].into_iter().find_map(given).unwrap_or_else(fallback)
    };
    let named = |of: &str, ids: &[&str], names: &[&str]| {
        let by_name = || cloud.get(names).map(|name| json!({ "name": name, "domain": domain(of) }));
        cloud.get(ids).map(|id| json!({ "id": id })).or_else(by_name)
    };
    let user = named("user", &["user_id"], &["username"]);
    if let Some(secret) = cloud.get(&["application_credential_secret"]) {
        let (id, name) =
            (cloud.get(&["application_credential_id"]), cloud.get(&["application_credential_name"]));
        let credential = match (id, name, user) {
            (Some(id), ..) => json!({ "id": id, "secret": secret }),
            (None, Some(name), Some(user)) => json!({ "name": name, "user": user, "secret": secret }),
            _ => return Err("an application_credential_id"),
        };
        // An application credential is bound to its project, and Keystone refuses a scope beside it.
        let identity = json!({ "methods": ["application_credential"], "application_credential": credential });
        return Ok(json!({ "identity": identity }));
    }
    let mut user = user.ok_or("a username, or an application credential")?;
    user["password"] = cloud.get(&["password"]).ok_or("a password")?.into();
    let project = named("project", &["project_id", "tenant_id"], &["project_name", "tenant_name"]);
    let scope = json!({ "project": project.ok_or("a project_name or a project_id")? });
    Ok(json!({ "identity": { "methods": ["password"], "password": { "user": user } }, "scope": scope }))
}
