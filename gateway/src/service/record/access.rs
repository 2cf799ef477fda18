//! One attempt's use of the store: a reader when it needs one, or else the workspace's lock.

use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection};

use crate::store::{Outcome, Result, Store, Tx, Write};

pub(super) struct Access<'a> {
    store: &'a Store,
    reader: Option<Box<PoolConnection<Any>>>,
    locked: Option<Box<Tx>>,
}

impl<'a> Access<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, reader: None, locked: None }
    }

    pub async fn connection(&mut self) -> Result<&mut AnyConnection> {
        if let Some(tx) = &mut self.locked {
            return Ok(tx.connection());
        }
        let reader = match self.reader.take() {
            Some(reader) => reader,
            None => Box::new(Box::pin(self.store.reader()).await?),
        };
        Ok(self.reader.insert(reader))
    }

    /// Gives the reader back, as must be done before any wait.
    pub fn release(&mut self) {
        self.reader = None;
    }

    /// Takes the workspace's lock, and returns its epoch.
    pub async fn lock(&mut self, workspace: &str) -> Result<i64> {
        self.release();
        Ok(self.locked.insert(Box::new(Box::pin(self.store.lock(workspace)).await?)).epoch())
    }

    pub async fn write(mut self, workspace: &str, write: Box<Write>) -> Result<Outcome> {
        self.release();
        match self.locked.take() {
            Some(tx) => Box::pin(tx.commit_event(&write)).await,
            None => self.store.write(workspace, write).await,
        }
    }
}
