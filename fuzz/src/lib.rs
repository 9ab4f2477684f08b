//! What the fuzz targets do with an input. Each `check` panics if Weir does, or if an answer is wrong.

pub mod expression;
pub mod model;
pub mod timer;
pub mod wire;
