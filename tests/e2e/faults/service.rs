//! The service that serves the jobs. It notes each call, and answers with the note's number as a
//! receipt, so that the store shows which call's result it took.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use axum::Json;
use axum::http::StatusCode;
use serde_json::{Value, json};
use weir_tests::Handler;

use super::interceptor::Interceptor;
use super::models::Model;
use super::record::Call;

/// One first attempt in so many fails.
const FAILING: usize = 50;

#[derive(Default)]
pub struct JobService {
    calls: Mutex<Vec<Call>>,
    pub interceptor: Interceptor<Call>,
}

impl JobService {
    /// The handler for one worker.
    pub async fn handler(self: &Arc<Self>, node: &'static str) -> Handler {
        let service = self.clone();
        Handler::start(move |job| service.clone().serve(node, job)).await
    }

    pub fn calls(&self) -> MutexGuard<'_, Vec<Call>> {
        self.calls.lock().unwrap()
    }

    async fn serve(self: Arc<Self>, node: &'static str, job: Value) -> Result<Json<Value>, StatusCode> {
        let call = self.note(node, &job);
        if Model::Poison.work().contains(&call.element.as_str()) {
            std::future::pending::<()>().await;
        }
        if call.has_failed {
            return Err(StatusCode::INTERNAL_SERVER_ERROR);
        }
        if let Some(released) = self.interceptor.offer(|| call.clone()) {
            let _ = released.await;
        }
        Ok(Json(json!({ "variables": { call.element: call.receipt } })))
    }

    fn note(&self, node: &'static str, job: &Value) -> Call {
        let text = |field: &str| job[field].as_str().unwrap().to_owned();
        let (mut calls, attempt) = (self.calls(), job["attempt"].as_u64().unwrap());
        let call = Call {
            receipt: calls.len(),
            job: text("id"),
            attempt,
            instance: text("instanceId"),
            element: text("elementId"),
            review: job["variables"]["review"].as_u64(),
            node,
            at: SystemTime::now(),
            has_failed: attempt == 1 && calls.len().is_multiple_of(FAILING),
            is_void: false,
        };
        calls.push(call.clone());
        call
    }
}
