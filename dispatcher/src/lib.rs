//! Weir's REST API, job placement and upkeep.
