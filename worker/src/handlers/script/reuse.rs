//! Keeps the sandboxes of small scripts that run often, since setting one up costs far more than such a run.
//!
//! A sandbox serves one script of one tenant. It is frozen, so that no run can leave anything for the next.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::expr::Property;
use quick_cache::unsync::Cache;
use rustix::time::ClockId;
use weir_engine::JobOutcome;

use super::sandbox::{Sandbox, used};
use super::{Reply, Request};
use crate::handler_api::failed;

const MOST_SCRIPTS: usize = 32;
/// Freezing a sandbox costs as much as a few new ones, so a script earns it by this many brief runs in a row.
const RUNS_BEFORE_REUSE: u32 = 8;
/// A longer run gains little, and may have grown its sandbox's memory.
const BRIEF: Duration = Duration::from_millis(20);
/// With these, a script could notice that its sandbox is frozen, or hide an error that freezing has caused.
const TELLING_WORDS: [&str; 14] = [
    "catch",
    "finally",
    "delete",
    "this",
    "globalThis",
    "eval",
    "Function",
    "constructor",
    "prototype",
    "__proto__",
    "Reflect",
    "Object",
    "Promise",
    "strict",
];

/// The tenant, the source, and whether the script has a `task`.
type Key = (String, Arc<str>, bool);

enum Known {
    BriefRuns(u32),
    Frozen(Sandbox),
}

thread_local! {
    static SCRIPTS: RefCell<Cache<Key, Known>> = RefCell::new(Cache::new(MOST_SCRIPTS));
}

/// Blocks until the script has ended.
pub(super) fn run(request: Request, cpu_time: Duration) -> Reply {
    let key =
        (request.tenant.clone(), request.source.clone(), request.properties.contains_key(&Property::TaskId));
    let (request, began) = (Rc::new(request), used(ClockId::ThreadCPUTime));
    let (mut brief_runs, frozen) = match SCRIPTS.with_borrow_mut(|scripts| scripts.remove(&key)) {
        Some((_, Known::Frozen(sandbox))) => (0, Some(sandbox)),
        Some((_, Known::BriefRuns(RUNS_BEFORE_REUSE))) => (0, Sandbox::frozen(&request).ok()),
        Some((_, Known::BriefRuns(runs))) => (runs, None),
        None => (0, None),
    };
    let has_failed = |reply: &Reply| matches!(reply.outcome, JobOutcome::Failed { .. });
    let remember = |known| {
        if used(ClockId::ThreadCPUTime) - began < BRIEF {
            SCRIPTS.with_borrow_mut(|scripts| scripts.insert(key, known));
        }
    };
    if let Some(sandbox) = frozen {
        let reply = sandbox.run(&request, used(ClockId::ThreadCPUTime) + BRIEF);
        // A script has no effects, so after a failure it runs again, in case freezing was the cause.
        if !has_failed(&reply) {
            if sandbox.clean() {
                remember(Known::Frozen(sandbox));
            }
            return reply;
        }
    }
    let reply = Sandbox::new(&request).map_or_else(
        |error| failed(error).into(),
        |it| it.run(&request, used(ClockId::ThreadCPUTime) + cpu_time),
    );
    brief_runs += 1;
    if !has_failed(&reply) && (brief_runs > 1 || runs_alike_when_frozen(&request.source)) {
        remember(Known::BriefRuns(brief_runs));
    }
    reply
}

/// JavaScript ignores an assignment to a frozen property in silence, so a script must assign only to plain names.
/// Strings and comments are taken for code, which errs on the safe side.
pub(super) fn runs_alike_when_frozen(source: &str) -> bool {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_' || it == '$';
    let ends_in_plain_name = |text: &str| {
        let text = text.trim_end();
        let before = text.trim_end_matches(is_in_name);
        before.len() < text.len() && !before.trim_end().ends_with(['.', '/'])
    };
    let assigns_plainly = |(at, _): (usize, &str)| {
        let (before, after) = (&source[..at], &source[at + 1..]);
        let is_shift = before.ends_with("<<") || before.ends_with(">>");
        after.starts_with(['=', '>'])
            || (before.ends_with(['=', '!', '<', '>']) && !is_shift)
            || ends_in_plain_name(before.trim_end_matches(|it| "+-*/%&|^?<>".contains(it)))
    };
    let counts_plainly = |(at, _): (usize, &str)| {
        ends_in_plain_name(&source[..at]) && source[at + 2..].trim_start().starts_with([';', ')'])
    };
    let words =
        source.replace("Object.keys(", "").replace("Object.values(", "").replace("Object.entries(", "");
    !words.split(|it| !is_in_name(it)).any(|word| TELLING_WORDS.contains(&word))
        && source.match_indices('=').all(assigns_plainly)
        && source.match_indices("++").chain(source.match_indices("--")).all(counts_plainly)
}
