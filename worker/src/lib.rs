//! A Weir node: load sensing, slots and job handlers.
