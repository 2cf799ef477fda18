//! A statement with its values, which either driver can run.

use std::borrow::Cow;
use std::fmt::Write as _;

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use super::Backend;

/// Rows in one statement. To sqlx each count up to this is a statement of its own, and it keeps 100 prepared.
pub(super) const ROWS: usize = 64;
/// In sqlx a prepared statement keeps its last values in memory, so one with a larger value is not kept.
const LARGEST_KEPT: usize = 8 * 1024;

/// A null has a type too, since PostgreSQL asks for it.
pub enum Value<'a> {
    Number(Option<i64>),
    Text(Option<Cow<'a, str>>),
    Bytes(Option<Cow<'a, [u8]>>),
}

macro_rules! values_from {
    ($($variant:ident($type:ty)),+) => {$(
        impl<'a> From<Option<$type>> for Value<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }

        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}
values_from!(Number(i64), Text(&'a str), Text(String), Bytes(&'a [u8]), Bytes(Vec<u8>));

/// Every placeholder is written `?`, since SQLite finds a numbered one by a linear search.
pub struct Statement<'a> {
    sql: Cow<'static, str>,
    values: Vec<Value<'a>>,
    rows: usize,
    columns: usize,
}

impl<'a> Statement<'a> {
    pub fn new(sql: &'static str) -> Self {
        Self { sql: sql.into(), values: Vec::new(), rows: 1, columns: 0 }
    }

    /// The `parts` joined, where `{rows}` stands for `rows` groups of `columns` placeholders, which come last.
    /// It must mean the same to run it once for each row.
    pub(super) fn with_rows(parts: &[&'static str], (rows, columns): (usize, usize)) -> Self {
        Self { sql: parts.concat().into(), values: Vec::with_capacity(rows * columns + 8), rows, columns }
    }

    #[must_use]
    pub fn bind(mut self, value: impl Into<Value<'a>>) -> Self {
        self.values.push(value.into());
        self
    }

    /// The text for `rows` rows.
    pub(super) fn text(&self, rows: usize) -> String {
        let row = format!("({}?)", "?,".repeat(self.columns.saturating_sub(1)));
        self.sql.replacen("{rows}", &vec![row.as_str(); rows].join(","), 1)
    }

    /// The values for each run of the text for one row.
    pub(super) fn each_row(&self) -> impl Iterator<Item = impl Iterator<Item = &Value<'a>>> {
        let (shared, rows) = self.values.split_at(self.values.len().saturating_sub(self.rows * self.columns));
        (0..self.rows).map(move |row| shared.iter().chain(rows.iter().skip(row * self.columns).take(self.columns)))
    }

    /// All rows at once, for sqlx.
    pub(super) fn query(&self, backend: Backend) -> Query<'static, Any, AnyArguments> {
        let sql = self.text(self.rows);
        let query = sqlx::query(AssertSqlSafe(if backend == Backend::Postgres { numbered(&sql) } else { sql }));
        let is_large = |value: &Value<'_>| matches!(value, Value::Bytes(Some(bytes)) if bytes.len() > LARGEST_KEPT);
        let query = query.persistent(backend == Backend::Postgres || !self.values.iter().any(is_large));
        self.values.iter().fold(query, |query, value| match value {
            Value::Number(number) => query.bind(*number),
            Value::Text(text) => query.bind(text.as_deref()),
            Value::Bytes(bytes) => query.bind(bytes.as_deref()),
        })
    }
}

fn numbered(sql: &str) -> String {
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (1..).zip(pieces) {
        let _ = write!(numbered, "${number}{piece}");
    }
    numbered
}

impl Backend {
    /// On any error we undo the whole transaction, so SQLite need keep no journal for the statement.
    pub(super) fn insert(self) -> &'static str {
        match self {
            Self::Sqlite => "INSERT OR FAIL INTO ",
            Self::Postgres => "INSERT INTO ",
        }
    }

    /// How many rows to send where spare ones do no harm, so that a few prepared statements serve every size.
    pub(super) fn padded(self, rows: usize) -> usize {
        match self {
            Self::Sqlite => rows,
            Self::Postgres if rows > 16 => rows.next_multiple_of(16),
            Self::Postgres => rows.next_power_of_two(),
        }
    }
}
