//! What keeps the database small and quick. Any number of dispatchers may do all of it at once.

mod cleaning;
mod frozen;
mod reindex;
mod retention;

pub use retention::Retention;
