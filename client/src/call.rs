//! A request that is ready to be sent.

use std::marker::PhantomData;

use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;
use url::form_urlencoded::byte_serialize;

use crate::types::Search;

/// A request whose answer is a `T`. It does no I/O, so any HTTP client can carry it.
#[must_use]
pub struct Call<T> {
    method: Method,
    /// Under `/v1`. Like `query`, it is already percent-encoded.
    path: String,
    query: String,
    idempotency_key: Option<String>,
    body: Body,
    answer: PhantomData<fn() -> T>,
}

pub(crate) enum Body {
    Empty,
    /// A JSON object to which more fields can be added.
    Object(Map<String, Value>),
    /// A media type and the content.
    Bytes(&'static str, Vec<u8>),
    /// The name and the content of each file.
    Files(Vec<(String, Vec<u8>)>),
}

impl<T> Call<T> {
    /// For a route that has no function here. The path is under `/v1`, and may have a query.
    pub fn raw(method: Method, path: &str) -> Self {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let (path, query) = (path.into(), query.into());
        Self { method, path, query, idempotency_key: None, body: Body::Empty, answer: PhantomData }
    }

    /// Each segment is encoded, so a `/` or `?` in a user's text can't lead to another route.
    pub(crate) fn new(method: Method, segments: &[&str]) -> Self {
        let encoded = |text: &&str| format!("/{}", String::from_iter(byte_serialize(text.trim().as_bytes())));
        Self::raw(method, &String::from_iter(segments.iter().map(encoded)).replace('+', "%20"))
    }

    pub(crate) fn get(segments: &[&str]) -> Self {
        Self::new(Method::GET, segments)
    }

    pub(crate) fn post(segments: &[&str]) -> Self {
        Self::new(Method::POST, segments)
    }

    /// Takes the route's own names for the search's `after` and `before`.
    pub(crate) fn search(route: &str, search: &Search, [after, before]: [&str; 2]) -> Self {
        Self::get(&[route]).query(search).query([(after, &search.after), (before, &search.before)])
    }

    /// Adds parameters to the query, except those that are `None`.
    pub(crate) fn query(mut self, parameters: impl Serialize) -> Self {
        let added = serde_urlencoded::to_string(parameters).expect("parameters are plain values");
        let separator = if self.query.is_empty() || added.is_empty() { "" } else { "&" };
        self.query.extend([separator, &added]);
        self
    }

    /// Panics if the body holds a map whose keys are not text.
    pub fn json(self, body: impl Serialize) -> Self {
        self.body(Body::Bytes("application/json", serde_json::to_vec(&body).expect("the body is JSON")))
    }

    /// Adds the fields of a struct or a map to the body.
    pub(crate) fn fields(mut self, added: impl Serialize) -> Self {
        if let Value::Object(added) = json!(added) {
            match &mut self.body {
                Body::Object(fields) => fields.extend(added),
                body => *body = Body::Object(added),
            }
        }
        self
    }

    /// For a move or an action on a task: who acts, if not the token's own user, and why.
    pub fn by(self, user: Option<&str>, comment: Option<&str>) -> Self {
        self.fields(json!({ "user": user, "comment": comment }))
    }

    pub(crate) fn body(self, body: Body) -> Self {
        Self { body, ..self }
    }

    /// Delays the answer until the instance ends or waits for something outside, or for this long, such as `10s`.
    pub fn wait<'a>(self, duration: impl Into<Option<&'a str>>) -> Self {
        self.query([("wait", duration.into())])
    }

    /// Repeating the call with the same key has no further effect.
    pub fn idempotency_key(self, key: Option<String>) -> Self {
        Self { idempotency_key: key, ..self }
    }

    /// Reads the answer as another type, such as `serde_json::Value`.
    pub fn answered_as<U>(self) -> Call<U> {
        let Self { method, path, query, idempotency_key, body, .. } = self;
        Call { method, path, query, idempotency_key, body, answer: PhantomData }
    }

    /// The same request for one page of its list.
    pub(crate) fn page(&self, cursor: Option<&str>, limit: usize) -> Self {
        let page = Self { query: self.query.clone(), ..Self::raw(self.method.clone(), &self.path) };
        page.query([("cursor", cursor)]).query([("limit", limit)])
    }

    /// The HTTP request to the dispatcher at `base`. The caller adds the token.
    pub fn into_request(self, http: &reqwest::Client, base: &Url) -> RequestBuilder {
        let mut url = base.clone();
        url.set_path(&format!("{}/v1{}", base.path().trim_end_matches('/'), self.path));
        url.set_query(Some(self.query.as_str()).filter(|query| !query.is_empty()));
        let mut request = http.request(self.method, url);
        if let Some(key) = self.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let attach = |form: Form, (name, content)| form.part("file", Part::bytes(content).file_name(name));
        match self.body {
            Body::Empty => request,
            Body::Object(fields) => request.json(&fields),
            Body::Bytes(media_type, content) => request.header(CONTENT_TYPE, media_type).body(content),
            Body::Files(files) => request.multipart(files.into_iter().fold(Form::new(), attach)),
        }
    }
}
