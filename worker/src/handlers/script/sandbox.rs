//! One run of one script, in a QuickJS runtime of its own.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Runtime, Value};
use rustix::time::{ClockId, clock_gettime};
use weir_engine::JobOutcome;

use super::host::Host;
use super::{Reply, Request, prelude};
use crate::handler_api::{failed, non_retryable};

/// Not wall time, so a busy machine fails no script.
pub(super) const MAX_CPU_TIME: Duration = Duration::from_secs(5);
/// QuickJS counts this only with its own allocator: keep rquickjs's `rust-alloc` feature off.
const MAX_MEMORY_BYTES: usize = 256 << 20;
/// Half of what a thread gets by default.
const MAX_STACK_BYTES: usize = 1 << 20;
const MAX_MESSAGE_CHARACTERS: usize = 500;
const MAX_LINE_CHARACTERS: usize = 120;
const FILE_NAME: &str = "model";

/// Blocks until the script has ended.
pub(super) fn run(request: Request, cpu_time: Duration) -> Reply {
    let source = request.source.clone();
    let host = Rc::new(RefCell::new(Host::new(request)));
    let deadline = used(ClockId::ThreadCPUTime) + cpu_time;
    let is_overdue = move || used(ClockId::ThreadCPUTime) > deadline;
    let outcome = Runtime::new().and_then(|runtime| {
        runtime.set_memory_limit(MAX_MEMORY_BYTES);
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        runtime.set_interrupt_handler(Some(Box::new(is_overdue)));
        let outcome = Context::full(&runtime)?.with(|context| {
            execute(&context, &source, &host).unwrap_or_else(|error| failure(&context, &error, &source))
        });
        Ok(if runtime.is_job_pending() { non_retryable("scripts can't wait for promises") } else { outcome })
    });
    let outcome = if is_overdue() { too_slow() } else { outcome.unwrap_or_else(failed) };
    let mut host = host.borrow_mut();
    Reply { outcome, printed: std::mem::take(&mut host.printed), lacks_variables: host.lacks_variables }
}

pub(super) fn used(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

pub(super) fn too_slow() -> JobOutcome {
    non_retryable(format!("the script used more than its time limit of {MAX_CPU_TIME:?} of CPU time"))
}

fn execute(context: &Ctx, source: &str, host: &Rc<RefCell<Host>>) -> rquickjs::Result<JobOutcome> {
    let ending: Object = prelude::load(context)?.call((Host::bind(host, context)?,))?;
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(FILE_NAME.into()));
    let (has_returned, value) = match context.eval_with_options::<Value, _>(source, options) {
        Ok(value) => (true, value),
        Err(rquickjs::Error::Exception) => (false, context.catch()),
        Err(error) => return Err(error),
    };
    let packed: Vec<String> =
        ending.get::<_, Function>(if has_returned { "returned" } else { "threw" })?.call((value,))?;

    let mut host = host.borrow_mut();
    let (result, changes) = (host.accept(context, &packed)?, std::mem::take(&mut host.changes));
    if has_returned {
        return Ok(JobOutcome::Scripted { changes, result });
    }
    let error = |(code, message)| JobOutcome::ScriptThrew { changes, code, message };
    Ok(result.parse().map_or_else(non_retryable, error))
}

fn failure(context: &Ctx, error: &rquickjs::Error, source: &str) -> JobOutcome {
    if !error.is_exception() {
        return non_retryable(format!("the script failed: {error}"));
    }
    let thrown = context.catch();
    // With no memory left for an error, QuickJS throws null.
    let text =
        thrown.get::<Coerced<String>>().map_or_else(|_| "a value that has no text".into(), |text| text.0);
    if thrown.is_null() || text == "InternalError: out of memory" {
        return non_retryable(format!(
            "the script used more than its memory limit of {} MiB",
            MAX_MEMORY_BYTES >> 20
        ));
    }
    let stack = thrown.as_exception().and_then(|exception| exception.stack()).unwrap_or_default();
    let place = place(&stack, source).unwrap_or_default();
    let message = format!("the script failed{place}: {text:.MAX_MESSAGE_CHARACTERS$}");
    // A `throw new Error()` follows the model's retry cycle. A slip in the script would only recur.
    if text.starts_with("Error") { failed(message) } else { non_retryable(message) }
}

/// The innermost line of the script in a stack trace. It is quoted, because QuickJS's messages,
/// such as "not a function", often name nothing.
fn place(stack: &str, source: &str) -> Option<String> {
    let (_, position) = stack.split_once(&format!("{FILE_NAME}:"))?;
    let number: usize = position.split(':').next()?.parse().ok()?;
    let line = source.lines().nth(number.checked_sub(1)?)?.trim();
    Some(format!(" in line {number}, `{line:.MAX_LINE_CHARACTERS$}`"))
}
