//! A web server on loopback that records what it is asked.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::IntoResponse;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub at: Instant,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        let url = reqwest::Url::parse(&format!("http://site/?{}", self.uri.query()?)).unwrap();
        url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    /// Sends it on to a server of the test's, and returns the answer.
    pub async fn forward(self, url: &str) -> (axum::http::StatusCode, HeaderMap, Bytes) {
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        weir_worker::install_tls();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut answer =
            client.request(self.method, url).headers(self.headers).body(self.body).send().await.unwrap();
        answer.headers_mut().remove("transfer-encoding");
        (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap())
    }
}

pub struct Site {
    /// Without a slash at its end.
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    /// Dropping it stops the server.
    _server: JoinSet<std::io::Result<()>>,
}

impl Site {
    pub async fn start<F: Future<Output: IntoResponse> + Send + 'static>(
        answer: impl Fn(Seen) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let record = seen.clone();
        let serve = move |method, uri, headers, body| {
            let request = Seen { method, uri, headers, body, at: Instant::now() };
            record.lock().unwrap().push(request.clone());
            let answering = answer(request);
            async { answering.await.into_response() }
        };
        let server = axum::serve(listener, Router::new().fallback(serve)).into_future();
        Self { url, seen, _server: JoinSet::from_iter([server]) }
    }

    pub fn allowed(&self) -> String {
        format!("--allow-host={}", self.url)
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    pub fn count(&self, matches: impl Fn(&Seen) -> bool) -> usize {
        self.seen.lock().unwrap().iter().filter(|seen| matches(seen)).count()
    }
}
