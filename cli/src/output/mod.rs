//! What commands show: results on standard output, and progress and the log on standard error.

pub mod excerpt;
pub mod logging;
pub mod progress;
pub mod spans;
pub mod table;
pub mod terminal;
pub mod timeline;
pub mod views;
