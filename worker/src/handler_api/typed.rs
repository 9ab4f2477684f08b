//! Handlers whose inputs and outputs are Rust types.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use weir_engine::{JobOutcome, Json, Variables};

use super::{Failure, Handler, Job};

impl Handler {
    /// The fields of `I` are read from the job's variables, and those of `O` become variables.
    /// Variables that don't fit `I` are an incident. The function must not block its thread.
    pub fn typed<I: DeserializeOwned, O: Serialize, F>(
        function: impl Fn(I, Job) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        let function = Arc::new(function);
        Self::fallible(move |job| {
            let function = function.clone();
            async move {
                let call = function(read(&job.input.variables)?, job);
                completed_with(&call.await?)
            }
        })
    }
}

fn read<I: DeserializeOwned>(variables: &Variables) -> Result<I, Failure> {
    let text = serde_json::to_string(variables)?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
        .map_err(|error| Failure::incident(format_args!("the variables don't fit the handler: {error}")))
}

/// A success that sets the fields of `outputs` as variables. It is a struct, a map or `()`.
pub fn completed_with(outputs: &impl Serialize) -> Result<JobOutcome, Failure> {
    let variables: Option<Variables> =
        Json::from_value(outputs).and_then(|json| json.parse()).map_err(|error| {
            Failure::incident(format_args!("the handler's result names no variables: {error}"))
        })?;
    Ok(JobOutcome::Completed { variables: variables.unwrap_or_default(), result: None })
}
