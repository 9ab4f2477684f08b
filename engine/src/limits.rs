//! What one instance may hold and do. Past a limit a command is rejected, and a model gets an incident.

/// The JSON text of one variable.
pub const MAX_VARIABLE_BYTES: usize = 16 << 20;
/// Variables in one scope.
pub const MAX_VARIABLES: usize = 10_000;
/// Iterations of one multi-instance activity.
pub const MAX_ITERATIONS: u32 = 100_000;
/// Tokens directly in one scope. They are stored together, so every step in that scope pays for them.
pub const MAX_SCOPE_TOKENS: usize = 5_000;
/// Tokens in one instance, armed events and the iterations of loops included.
pub const MAX_TOKENS: u32 = 1_000_000;
/// Callers above one instance.
pub const MAX_CALL_DEPTH: u32 = 100;
/// Visits without a wait, after which a token that goes in circles gets an incident.
pub const MAX_VISITS_WITHOUT_WAIT: i64 = 100_000;
/// Candidate users, or candidate groups, of one task.
pub const MAX_CANDIDATES: usize = 1_000;
/// Longer descriptions of tasks lose their middle.
pub const MAX_DESCRIPTION_CHARS: usize = 65_536;
/// The JSON text of a job's checkpoint, which every step of its instance rewrites.
pub const MAX_CHECKPOINT_BYTES: usize = 4096;
/// Longer incident messages lose their middle.
pub const MAX_MESSAGE_CHARS: usize = 1_000;

/// Larger values are stored as parts. Postgres starts to compress rows at about twice this size.
pub(crate) const INLINE_BYTES: usize = 1024;
/// Iterations of a parallel loop that are stored together.
pub(crate) const PAGE_ITERATIONS: u32 = 32;
