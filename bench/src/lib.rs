//! The benchmarks behind `weir bench`, and the workload of `weir demo`. They run real processes, and
//! docs/reference/benchmarks.md gives their method.
//!
//! Each benchmark is a struct of parameters, with their defaults and ranges, that returns its results as data.

pub mod balancing;
pub mod demo;
pub mod measure;
pub mod models;
pub mod queries;
pub mod testbed;
pub mod throughput;
