//! A write transaction, whichever driver runs it.

use std::ops::{Deref, DerefMut};

use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, Row as _, Transaction};

use super::direct::Turn;
use super::{Backend, Database, Result, Statement};

/// A workspace's epoch, the size of its log, and the log's frontier.
pub(super) type Head = (i64, i64, Vec<u8>);

/// All that appending to the ledger asks of a database. Dropping it undoes everything.
pub(super) trait Link: Send + Sized {
    fn begin(database: &Database) -> impl Future<Output = Result<Self>> + Send;

    /// Gives the number in each row that the statement selects.
    fn run(&mut self, statement: Statement<'_>) -> impl Future<Output = Result<Vec<i64>>> + Send;

    fn head(&mut self, select: Statement<'_>) -> impl Future<Output = Result<Option<Head>>> + Send;

    fn commit(self) -> impl Future<Output = Result<()>> + Send;
}

/// One of sqlx's connections for writing, or a transaction on it.
pub struct Writing<T> {
    inner: T,
    backend: Backend,
    _turn: Option<Turn>,
}

pub type Writer = Writing<PoolConnection<Any>>;
pub type Pooled = Writing<Transaction<'static, Any>>;

impl<T> Writing<T> {
    async fn in_turn(database: &Database, acquire: impl Future<Output = sqlx::Result<T>>) -> Result<Self> {
        let turn = match &database.direct {
            Some(direct) => Some(direct.turn().await?),
            None => None,
        };
        Ok(Self { inner: acquire.await?, backend: database.backend, _turn: turn })
    }
}

impl Writer {
    pub(super) async fn acquire(database: &Database) -> Result<Self> {
        Self::in_turn(database, async { database.writers.acquire().await }).await
    }
}

// For any lifetime, since the compiler forgets that it is `'static` when it checks that a future is `Send`.
impl Link for Writing<Transaction<'_, Any>> {
    async fn begin(database: &Database) -> Result<Self> {
        let sql = if database.backend == Backend::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
        let begun = Pooled::in_turn(database, database.writers.begin_with(sql)).await?;
        Ok(begun)
    }

    async fn run(&mut self, statement: Statement<'_>) -> Result<Vec<i64>> {
        let rows = statement.query(self.backend).fetch_all(&mut *self.inner).await?;
        Ok(rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?)
    }

    async fn head(&mut self, select: Statement<'_>) -> Result<Option<Head>> {
        let row = select.query(self.backend).fetch_optional(&mut *self.inner).await?;
        Ok(row.as_ref().map(sqlx::FromRow::from_row).transpose()?)
    }

    async fn commit(self) -> Result<()> {
        Ok(self.inner.commit().await?)
    }
}

impl<T: Deref<Target = AnyConnection>> Deref for Writing<T> {
    type Target = AnyConnection;

    fn deref(&self) -> &AnyConnection {
        &self.inner
    }
}

impl<T: DerefMut<Target = AnyConnection>> DerefMut for Writing<T> {
    fn deref_mut(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }
}
