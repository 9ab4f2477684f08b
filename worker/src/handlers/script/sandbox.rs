//! Runs a script in a QuickJS runtime of its own, within the limits on time and memory.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Persistent, Runtime, Value};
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

/// A runtime that is set up for one script.
pub(super) struct Sandbox {
    /// What `prelude.js` has returned. It has to be dropped before its context.
    prelude: Persistent<Object<'static>>,
    /// Once the sandbox is frozen, the function that removes what a run has left.
    clean: Option<Persistent<Function<'static>>>,
    host: Rc<RefCell<Host>>,
    context: Context,
}

impl Sandbox {
    pub fn new(request: &Rc<Request>) -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(MAX_MEMORY_BYTES);
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        let (context, host) = (Context::full(&runtime)?, Rc::new(RefCell::new(Host::new(request.clone()))));
        let prelude = context.with(|context| {
            let prelude: Object = prelude::load(&context)?.call((Host::bind(&host, &context)?,))?;
            rquickjs::Result::Ok(Persistent::save(&context, prelude))
        })?;
        Ok(Self { prelude, clean: None, host, context })
    }

    /// One in which everything that outlasts a run is read-only, so that it can serve many runs.
    pub fn frozen(request: &Rc<Request>) -> rquickjs::Result<Self> {
        let mut sandbox = Self::new(request)?;
        sandbox.clean = Some(sandbox.context.with(|context| {
            let freeze: Function = sandbox.prelude.clone().restore(&context)?.get("freeze")?;
            freeze.call((&*request.source,)).map(|clean: Function| Persistent::save(&context, clean))
        })?);
        Ok(sandbox)
    }

    /// Blocks until the script has ended, or the thread's CPU time has passed the deadline.
    pub fn run(&self, request: &Rc<Request>, deadline: Duration) -> Reply {
        self.host.replace(Host::new(request.clone()));
        let (runtime, is_overdue) = (self.context.runtime(), move || used(ClockId::ThreadCPUTime) > deadline);
        runtime.set_interrupt_handler(Some(Box::new(is_overdue)));
        let outcome = self.context.with(|context| {
            self.execute(&context, &request.source)
                .unwrap_or_else(|error| failure(&context, &error, &request.source))
        });
        let outcome = match (is_overdue(), runtime.is_job_pending()) {
            (true, _) => too_slow(),
            (_, true) => non_retryable("scripts can't wait for promises"),
            _ => outcome,
        };
        let mut host = self.host.borrow_mut();
        Reply { outcome, printed: std::mem::take(&mut host.printed), lacks_variables: host.lacks_variables }
    }

    /// Returns whether the sandbox is as it was before the run.
    pub fn clean(&self) -> bool {
        self.host.replace(Host::new(Rc::default()));
        let call = |clean: Persistent<Function<'static>>| {
            self.context.with(|context| clean.restore(&context)?.call(()))
        };
        self.clean.clone().is_some_and(|clean| call(clean).unwrap_or(false))
    }

    fn execute(&self, context: &Ctx, source: &str) -> rquickjs::Result<JobOutcome> {
        let (prelude, names) = (self.prelude.clone().restore(context)?, self.host.borrow().names());
        prelude.get::<_, Function>("begin")?.call::<_, ()>(names)?;
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (false, Some(FILE_NAME.into()));
        let evaluated = match self.clean {
            // Unlike the declarations of a script, those of an `eval` can be removed.
            Some(_) => prelude.get::<_, Function>("evaluate")?.call((source,)),
            None => context.eval_with_options::<Value, _>(source, options),
        };
        let (has_returned, value) = match evaluated {
            Ok(value) => (true, value),
            Err(rquickjs::Error::Exception) => (false, context.catch()),
            Err(error) => return Err(error),
        };
        let packed: Vec<String> =
            prelude.get::<_, Function>(if has_returned { "returned" } else { "threw" })?.call((value,))?;

        let mut host = self.host.borrow_mut();
        let (result, changes) = (host.accept(context, &packed)?, std::mem::take(&mut host.changes));
        if has_returned {
            return Ok(JobOutcome::Scripted { changes, result });
        }
        let error = |(code, message)| JobOutcome::ScriptThrew { changes, code, message };
        Ok(result.parse().map_or_else(non_retryable, error))
    }
}

pub(super) fn used(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

pub(super) fn too_slow() -> JobOutcome {
    non_retryable(format!("the script used more than its time limit of {MAX_CPU_TIME:?} of CPU time"))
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
