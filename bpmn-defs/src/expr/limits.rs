//! Bounds that keep one expression from holding up the batch that it runs in.

use super::Value;
use super::error::{Evaluated, fail};

const MIB: usize = 1 << 20;

pub(super) const MAX_SOURCE_BYTES: usize = MIB;
pub(super) const MAX_TOKENS: usize = 20_000;
/// The parser and the evaluator recurse this deep, which fits a thread's stack in any build.
pub(super) const MAX_DEPTH: usize = 64;
/// On either side of the decimal point, in a number that is computed with.
pub(super) const MAX_DIGITS: usize = 1_000;
const MAX_VALUE_BYTES: usize = 16 * MIB;
const MAX_WORK_BYTES: usize = 256 * MIB;
/// How much slower it is to compare or rebuild a value than to look through it.
const PROCESSING_FACTOR: usize = 10;

/// Refuses to build a value of this size. Values that are only passed on have no limit here.
pub(super) fn check_size(bytes: usize) -> Evaluated<()> {
    if bytes > MAX_VALUE_BYTES {
        return fail(format!("the result would be larger than {} MiB", MAX_VALUE_BYTES / MIB));
    }
    Ok(())
}

/// The bytes that one evaluation has gone through. Unlike time, it is the same on every machine.
#[derive(Default)]
pub(super) struct Work(usize);

impl Work {
    pub(super) fn bytes(&self) -> usize {
        self.0.min(MAX_WORK_BYTES)
    }

    pub(super) fn add(&mut self, bytes: usize) -> Evaluated<()> {
        self.0 = self.0.saturating_add(bytes);
        if self.0 > MAX_WORK_BYTES {
            return fail("the expression does too much work on large values; use a script or a job");
        }
        Ok(())
    }

    pub(super) fn add_processing<'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a Value>,
    ) -> Evaluated<()> {
        values.into_iter().try_for_each(|value| self.add(value.bytes() * PROCESSING_FACTOR))
    }
}
