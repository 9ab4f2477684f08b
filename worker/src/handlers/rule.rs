//! `TYPE=HANDLER`, as operators write it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use url::Url;
use weir_engine::SCRIPT_JOB_TYPE;

use super::program::Program;
use super::stream::Stream;
use super::{Handlers, built_in, exec};
use crate::handler_api::Handler;

#[derive(Clone)]
pub struct HandlerRule {
    pattern: String,
    target: Target,
}

#[derive(Clone)]
enum Target {
    BuiltIn(Handler),
    /// A name that must be among the services of the `Handlers` that get the rule.
    Service(String),
    Url(Url),
    Exec(Program),
    Stream(Program),
}

/// No message repeats a URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error("expected TYPE=HANDLER, such as 'com.acme.*=http://127.0.0.1:9000/jobs'")]
    Shape,
    #[error(
        "the handler for {0:?} must be a built-in, such as weir.noop or weir.http, an http(s):// URL, exec:PROGRAM or stream:PROGRAM"
    )]
    Unknown(String),
    #[error("the URL for {0:?} is not valid: {1}")]
    Url(String, url::ParseError),
    #[error(
        "{0:?} is not a program that can be run; expected a path or a name on PATH, and then any arguments, with their quotes closed"
    )]
    Program(String),
    #[error("can't set up an HTTP client: {0}")]
    Client(#[from] reqwest::Error),
}

impl FromStr for HandlerRule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let (pattern, handler) = text.split_once('=').ok_or(RuleError::Shape)?;
        let (pattern, handler) = (pattern.trim().to_owned(), handler.trim());
        let scheme = handler.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest));
        let built_in =
            built_in::all().into_iter().find(|(name, _)| *name == handler && *name != SCRIPT_JOB_TYPE);
        let target = match scheme.as_ref().map(|(scheme, rest)| (scheme.as_str(), *rest)) {
            _ if pattern.is_empty() || pattern.contains('\0') => return Err(RuleError::Shape),
            Some(("http" | "https", _)) => {
                Target::Url(handler.parse().map_err(|error| RuleError::Url(pattern.clone(), error))?)
            }
            Some(("exec", program)) => {
                Target::Exec(Program::find(program.trim()).map_err(RuleError::Program)?)
            }
            Some(("stream", program)) => {
                Target::Stream(Program::find(program.trim()).map_err(RuleError::Program)?)
            }
            _ => match built_in {
                Some((_, handler)) => Target::BuiltIn(handler),
                // A URL with no type before it, cut at the `=` of its query.
                None if pattern.contains("://") => return Err(RuleError::Shape),
                None => Target::Service(handler.into()),
            },
        };
        Ok(Self { pattern, target })
    }
}

impl Handlers {
    /// `timeout` limits each attempt of a URL or a program whose type has no limit of its own. A rule
    /// that names one of the services needs [`Self::with_services`] first.
    pub fn with_rule(mut self, rule: HandlerRule, timeout: Duration) -> Result<Self, RuleError> {
        let handler = match rule.target {
            Target::BuiltIn(handler) => handler,
            Target::Service(name) => {
                self.service(&name).ok_or(RuleError::Unknown(rule.pattern.clone()))?.clone()
            }
            Target::Url(url) => super::url::handler(url)?.with_timeout(timeout),
            Target::Exec(program) => exec::handler(program.into()).with_timeout(timeout),
            Target::Stream(program) => self.stream_of(program).handler().with_timeout(timeout),
        };
        Ok(self.serve(&rule.pattern, handler))
    }

    /// Rules that name the same program share its process.
    fn stream_of(&mut self, program: Program) -> Arc<Stream> {
        let known = self.streams.iter().find(|stream| stream.program == program).cloned();
        known.unwrap_or_else(|| self.streams.push_mut(Arc::new(Stream::new(program))).clone())
    }
}
