//! SQL text as a cached prepared statement, for the batch statements that Diesel's DSL can't
//! express. `diesel::sql_query` would have Postgres parse and plan them on every call.
//!
//! Statements borrow the connection immutably, so futures that are joined share one round trip.
//!
//! Frequent statements turn arrays into rows with `SELECT unnest($1), unnest($2)`. The shorter
//! `FROM unnest($1, $2)` first copies each array into a buffer of rows, which costs more than a one-row insert.

use std::marker::PhantomData;
use std::sync::Arc;

use diesel::QueryResult;
use diesel::deserialize::FromSqlRow;
use diesel::pg::Pg;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::serialize::ToSql;
use diesel::sql_types::{self as types, HasSqlType};
use diesel_async::{AsyncConnectionCore, AsyncPgConnection};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;

use crate::{Result, StoreError};

pub type Connection = AsyncPgConnection;

/// The SQL type of a Rust value, or of a row of them.
pub(crate) trait Typed {
    type Sql: 'static;
}

macro_rules! typed {
    ($($rust:ty => $sql:ty),* $(,)?) => {$(impl Typed for $rust { type Sql = $sql; })*};
}

typed! {
    bool => types::Bool,
    i16 => types::SmallInt,
    i32 => types::Integer,
    i64 => types::BigInt,
    f64 => types::Double,
    str => types::Text,
    String => types::Text,
    Arc<str> => types::Text,
    [u8] => types::Binary,
    Vec<u8> => types::Binary,
    jiff::Timestamp => types::Timestamptz,
}

impl<T: Typed + ?Sized> Typed for &T {
    type Sql = T::Sql;
}

impl<T: Typed> Typed for Option<T> {
    type Sql = types::Nullable<T::Sql>;
}

impl<T: Typed> Typed for Vec<T> {
    type Sql = types::Array<T::Sql>;
}

macro_rules! typed_rows {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: Typed, $($rest: Typed),+> Typed for ($first, $($rest),+) {
            type Sql = ($first::Sql, $($rest::Sql),+);
        }
        typed_rows!($($rest)+);
    };
}

typed_rows!(A B C D E F G H I J K L);

/// Lets a statement return a struct that derives `Queryable`, given the types of its fields.
macro_rules! row_of {
    ($row:ty: $fields:ty) => {
        impl crate::sql::Typed for $row {
            type Sql = <$fields as crate::sql::Typed>::Sql;
        }
    };
}
pub(crate) use row_of;

struct Bind<T>(T);

impl<T: Typed + ToSql<T::Sql, Pg>> QueryFragment<Pg> for Bind<T>
where
    Pg: HasSqlType<T::Sql>,
{
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        pass.push_bind_param_value_only::<T::Sql, T>(&self.0)
    }
}

pub(crate) struct Statement<'a> {
    text: &'static str,
    binds: Vec<Box<dyn QueryFragment<Pg> + Send + 'a>>,
    has_empty_column: bool,
}

pub(crate) fn sql<'a>(text: &'static str) -> Statement<'a> {
    Statement { text, binds: Vec::new(), has_empty_column: false }
}

impl<'a> Statement<'a> {
    /// Binds the next `$n`.
    pub(crate) fn bind<T: Typed + ToSql<T::Sql, Pg> + Send + 'a>(mut self, value: T) -> Self
    where
        Pg: HasSqlType<T::Sql>,
    {
        self.binds.push(Box::new(Bind(value)));
        self
    }

    /// Binds the next `$n` to an array with one field of each row, for `unnest`.
    pub(crate) fn column<R, T: Typed + Send + 'a>(mut self, rows: &'a [R], field: impl Fn(&'a R) -> T) -> Self
    where
        Vec<T>: ToSql<types::Array<T::Sql>, Pg>,
        Pg: HasSqlType<types::Array<T::Sql>>,
    {
        self.has_empty_column |= rows.is_empty();
        self.bind(rows.iter().map(field).collect::<Vec<T>>())
    }

    /// Binds an array for each of several fields.
    pub(crate) fn columns<R, Fields: Columns<'a>>(
        self,
        rows: &'a [R],
        fields: impl Fn(&'a R) -> Fields,
    ) -> Self {
        self.owned_columns(rows.iter().map(fields))
    }

    pub(crate) fn owned_columns<Row: Columns<'a>>(
        mut self,
        rows: impl ExactSizeIterator<Item = Row>,
    ) -> Self {
        self.has_empty_column |= rows.len() == 0;
        Row::bind_all(self, rows)
    }

    /// Returns the number of rows changed.
    pub(crate) async fn execute(self, mut connection: &AsyncPgConnection) -> Result<usize> {
        Ok(connection.execute_returning_count(Returning::<types::Bool>(self, PhantomData)).await?)
    }

    pub(crate) async fn rows<R>(self, mut connection: &AsyncPgConnection) -> Result<Vec<R>>
    where
        R: Typed + FromSqlRow<R::Sql, Pg> + Send,
    {
        let rows = connection.load(Returning::<R::Sql>(self, PhantomData)).await?;
        let mut rows = std::pin::pin!(rows);
        let mut read = Vec::new();
        while let Some(row) = rows.try_next().await? {
            read.push(R::build_from_row(&row).map_err(|error| StoreError::Corrupt(error.to_string()))?);
        }
        Ok(read)
    }

    /// Saves the round trip when the columns have no rows.
    pub(crate) async fn execute_if_any(self, connection: &AsyncPgConnection) -> Result<()> {
        if self.has_empty_column { Ok(()) } else { self.execute(connection).await.map(drop) }
    }

    pub(crate) async fn rows_if_any<R>(self, connection: &AsyncPgConnection) -> Result<Vec<R>>
    where
        R: Typed + FromSqlRow<R::Sql, Pg> + Send,
    {
        if self.has_empty_column { Ok(Vec::new()) } else { self.rows(connection).await }
    }

    /// For statements that always return one row.
    pub(crate) async fn row<R>(self, connection: &AsyncPgConnection) -> Result<R>
    where
        R: Typed + FromSqlRow<R::Sql, Pg> + Send,
    {
        self.rows(connection).await?.pop().ok_or_else(|| diesel::result::Error::NotFound.into())
    }
}

/// Executes those of the statements whose columns have rows, in one round trip.
pub(crate) async fn execute_all<const N: usize>(
    connection: &Connection,
    statements: [Statement<'_>; N],
) -> Result<()> {
    try_join_all(statements.map(|statement| statement.execute_if_any(connection))).await.map(drop)
}

/// A tuple of values that can each go into an array.
pub(crate) trait Columns<'a>: Sized {
    fn bind_all(statement: Statement<'a>, rows: impl Iterator<Item = Self>) -> Statement<'a>;
}

macro_rules! columns {
    ($last:ident $_:ident) => {};
    ($first:ident $array:ident $($rest:ident $arrays:ident)+) => {
        columns!(@impl $first $array $($rest $arrays)+);
        columns!($($rest $arrays)+);
    };
    (@impl $($field:ident $array:ident)+) => {
        impl<'a, $($field: Typed + Send + 'a),+> Columns<'a> for ($($field),+)
        where
            $(Vec<$field>: ToSql<types::Array<$field::Sql>, Pg>, Pg: HasSqlType<types::Array<$field::Sql>>),+
        {
            fn bind_all(statement: Statement<'a>, rows: impl Iterator<Item = Self>) -> Statement<'a> {
                let ($($array),+): ($(Vec<$field>),+) = rows.collect();
                statement$(.bind($array))+
            }
        }
    };
}

columns!(A a B b C c D d E e F f);

struct Returning<'a, Sql>(Statement<'a>, PhantomData<fn() -> Sql>);

impl<Sql> QueryFragment<Pg> for Returning<'_, Sql> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        pass.push_sql(self.0.text);
        self.0.binds.iter().try_for_each(|bind| bind.walk_ast(pass.reborrow()))
    }
}

/// Without a static id, Diesel caches the statement under its text.
impl<Sql> QueryId for Returning<'_, Sql> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Sql> Query for Returning<'_, Sql> {
    type SqlType = Sql;
}

/// A list of texts as one element of an `unnest` column, which can't hold arrays.
pub(crate) fn json_list(texts: &[String]) -> String {
    serde_json::Value::from(texts).to_string()
}

/// The earliest time that Weir stores.
pub(crate) const YEAR_ONE: jiff::Timestamp = jiff::Timestamp::constant(-62_135_596_800, 0);

/// A list of numbers as one element of an `unnest` column, which `string_to_array` takes apart.
pub(crate) fn comma_list(numbers: &[impl ToString]) -> String {
    numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}
