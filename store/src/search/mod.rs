//! What all searches share: their criteria, their order, and building their SQL. They are text
//! because the DSL has neither row comparisons, which make a page one index range, nor text search.

pub(crate) mod keywords;

use diesel::pg::Pg;
use diesel::query_builder::{BoxedSqlQuery, SqlQuery};
use diesel::serialize::ToSql;
use diesel::sql_types::HasSqlType;
use diesel::{QueryableByName, sql_query};
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::InstanceId;
use weir_protocol::Tenant;

use self::keywords::Keyword;
use crate::Result;
use crate::paging::Page;
use crate::sql::{Connection, Typed, sql};

/// A keyword that this many of the latest thousand texts hold fills a page sooner by looking at rows
/// in their order than by fetching every match.
const COMMON: i64 = 5;

#[derive(Clone, Debug, Default)]
pub struct Criteria {
    pub tenant: Tenant,
    pub instance: Option<InstanceId>,
    pub key: Option<String>,
    pub version: Option<i32>,
    pub business_key: Option<String>,
    pub element_id: Option<String>,
    pub user: Option<String>,
    pub keyword: Option<String>,
}

/// A row's place in a search's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub Timestamp, pub i64, pub i64);

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}-{}-{}", self.0.as_microsecond(), self.1, self.2)
    }
}

/// The part of a search's order that one page is taken from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub after: Option<Place>,
    pub newest_first: bool,
    pub limit: usize,
    /// Inclusive.
    pub from: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
}

/// Something about an instance that the table `marks` lists it under.
#[derive(Clone, Copy)]
pub(crate) enum Mark<'a> {
    /// It waits at this element, for anything but a job.
    Step(&'a str),
    /// This person started it, or was given or completed one of its tasks.
    Person(&'a str),
}

impl Mark<'_> {
    pub(crate) fn text(self) -> String {
        match self {
            Self::Step(element) => format!("s{element}"),
            Self::Person(user) => format!("p{user}"),
        }
    }
}

/// The columns that a search is ordered by: a time, the instance's id, and any id within it.
pub(crate) struct Order(pub &'static str, pub &'static str, pub Option<&'static str>);

/// A `SELECT` that has reached its `WHERE`. Users' values only ever enter it as parameters.
pub(crate) struct Search<'a> {
    query: BoxedSqlQuery<'a, Pg, SqlQuery>,
    parameters: usize,
}

impl<'a> Search<'a> {
    pub fn new(select: &str) -> Self {
        Self { query: sql_query(format!("{select} WHERE true")).into_boxed(), parameters: 0 }
    }

    /// If there is a value, adds the condition, in which each `?` stands for it.
    pub fn and<T: Typed + ToSql<T::Sql, Pg> + Send + 'a>(self, condition: &str, value: Option<T>) -> Self
    where
        Pg: HasSqlType<T::Sql>,
        T::Sql: Send,
    {
        match value {
            Some(value) => self.push(&format!(" AND {condition}"), value),
            None => self,
        }
    }

    /// Goes on with the condition before.
    pub fn push<T: Typed + ToSql<T::Sql, Pg> + Send + 'a>(self, text: &str, value: T) -> Self
    where
        Pg: HasSqlType<T::Sql>,
        T::Sql: Send,
    {
        let parameters = self.parameters + 1;
        let query = self.query.sql(text.replace('?', &format!("${parameters}")));
        Self { query: query.bind::<T::Sql, _>(value), parameters }
    }

    /// The criteria that only the instance, named `i`, can answer.
    pub fn about_instance(self, criteria: &'a Criteria) -> Self {
        self.and("i.id = ?", criteria.instance.map(|id| id.0))
            .and("i.business_key = ?", criteria.business_key.as_ref())
            .and("i.definition_id IN (SELECT id FROM definitions WHERE version = ?)", criteria.version)
    }

    /// Keeps rows whose instance, named `i`, has this mark.
    pub fn marked(self, mark: Option<Mark>) -> Self {
        let has = "EXISTS (SELECT FROM marks WHERE (tenant, mark, started_at, instance_id) = (i.tenant, ?, i.started_at, i.id))";
        self.and(has, mark.map(Mark::text))
    }

    /// Keeps rows for which one text holds the keyword. `own` is a condition on the text's `id`, which
    /// is 0 for the instance's, -1 for the same without the variables of unreadable form fields, and
    /// otherwise that of a task or an incident.
    pub async fn with_keyword(
        mut self,
        connection: &Connection,
        keyword: Option<&str>,
        instance: &str,
        own: &str,
    ) -> Result<Self> {
        let Some(Keyword { tsquery, terms }) = keyword.map(Keyword::new).filter(|it| !it.terms.is_empty())
        else {
            return Ok(self);
        };
        if tsquery.is_empty() {
            return Ok(self.and("?", Some(false)));
        }
        // The planner can only guess how many words have a prefix, and a wrong guess reads every row.
        let sample = sql("
            SELECT count(*) FROM (SELECT words FROM keywords ORDER BY instance_id DESC LIMIT 1000) latest
            WHERE words @@ $1::tsquery");
        if sample.bind(&tsquery).row::<i64>(connection).await? < COMMON {
            let among = format!(
                "{instance} = ANY(ARRAY(SELECT instance_id FROM keywords WHERE words @@ ?::tsquery))"
            );
            self = self.and(&among, Some(tsquery.clone()));
        }
        let holds = format!(
            "EXISTS (SELECT FROM keywords k WHERE k.instance_id = {instance} AND {own} AND words @@ ?::tsquery"
        );
        let every_term =
            " AND NOT EXISTS (SELECT FROM unnest(?) term WHERE strpos(content, term) = 0) OFFSET 0)";
        Ok(self.and(&holds, Some(tsquery)).push(every_term, terms))
    }

    /// Returns one row more than the page holds, if there is one.
    pub async fn rows<R: QueryableByName<Pg> + Send + 'static>(
        mut self,
        mut connection: &Connection,
        Order(time, instance, inner): Order,
        mut window: Window,
    ) -> Result<Vec<R>> {
        let (beyond, direction) = if window.newest_first { ("<", "DESC") } else { (">", "ASC") };
        if let Some(Place(at, instance_id, inner_id)) = window.after {
            // The cursor implies the near bound. Given both, Postgres may start its scan at the wrong one.
            window.from.take_if(|from| !window.newest_first && *from <= at);
            window.until.take_if(|until| window.newest_first && *until > at);
            let reach = if inner.is_some() { format!("{beyond}=") } else { beyond.into() };
            self = self.push(&format!(" AND ({time}, {instance}) {reach} (?, "), at).push("?)", instance_id);
            if let Some(inner) = inner {
                self = self.push(&format!(" AND ({time}, {instance}, {inner}) {beyond} (?, "), at);
                self = self.push("?, ", instance_id).push("?)", inner_id);
            }
        }
        self = self.and(&format!("{time} >= ?"), window.from).and(&format!("{time} < ?"), window.until);
        let columns = [time, instance].into_iter().chain(inner).map(|column| format!("{column} {direction}"));
        let ending = format!(" ORDER BY {} LIMIT ?", columns.collect::<Vec<_>>().join(", "));
        Ok(self.push(&ending, window.limit as i64 + 1).query.load(&mut connection).await?)
    }
}

impl Window {
    pub(crate) fn page<T>(self, items: Vec<T>, place: impl Fn(&T) -> Place) -> Page<T, Place> {
        Page::first(self.limit, items, place)
    }
}
