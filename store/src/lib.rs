//! Weir's state in Postgres: migrations, the commit path and the read models.
